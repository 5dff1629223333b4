"""Reads a whole saved model: its network, parameters and normalizer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from dl4j_converters.containers.entries import Entry, FileSource, loose_file, source_name
from dl4j_converters.containers.search import Container, Place, find_model
from dl4j_converters.errors import (
    FileFormatError,
    located,
)
from dl4j_converters.formats.dl4j import extras, text, trees
from dl4j_converters.formats.dl4j.codec import decode_network
from dl4j_converters.formats.dl4j.entry_names import CONFIGURATION, LAYOUT
from dl4j_converters.formats.dl4j.legacy.arithmetic import as_release, doubt, open_differences
from dl4j_converters.formats.dl4j.legacy.embeddings import with_reading
from dl4j_converters.formats.dl4j.legacy.helper_faults import helper_faults
from dl4j_converters.formats.dl4j.legacy.key_order import key_order_warning
from dl4j_converters.formats.dl4j.legacy.releases import (
    likeliest_release,
    possible_releases,
    release_index,
)
from dl4j_converters.formats.dl4j.legacy.rewiring import rewired
from dl4j_converters.formats.dl4j.legacy.unknown_keys import (
    unknown_key_warnings,
    with_unreleased_settings,
)
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.other_kinds import refuse_foreign
from dl4j_converters.formats.dl4j.vectors import StoredVector
from dl4j_converters.formats.interface import Parsed, Request
from dl4j_converters.formats.stored import not_finite
from dl4j_converters.network.graph import Network
from dl4j_converters.network.parameters import check_parameter_count, layout, parameter_count
from dl4j_converters.network.structure import link_faults, listed
from dl4j_converters.network.support import cautions, holds_plugin, is_supported, unknown_classes
from dl4j_converters.validation import Switches, find_problems, lesser_problems

_LISTED_VERTICES = 20
# Fewer parameters are read at once, so that damage is found before Keras is imported.
_STREAMED_FROM = 1 << 21


def read(source: Place | Parsed, request: Request) -> Dl4jModel:
    options, stack = request.options, request.stack
    stated = None if options.dl4j_version is None else release_index(options.dl4j_version)
    container = files_of(source, stack)
    tree, network = _configuration(source, container)
    _check_links(network, Switches(allow_no_output=tree is None))
    network = network if tree is None else with_unreleased_settings(network)
    vector = _vector(container.entries, options.weights, stack)
    model = Dl4jModel(network, None, name=request.name, tree=tree, written=container.written)
    model = _with_contents(_as_its_release(model, vector, stated), container, vector, request)
    if vector is None or tree is None:
        return model
    network, warnings = with_reading(model.network, options.pretrained_embeddings)
    return replace(model, network=network, warnings=(*model.warnings, *warnings))


def read_network(source: Place | Parsed, stack: ExitStack) -> Network:
    return _configuration(source, files_of(source, stack))[1]


def files_of(source: Place | Parsed, stack: ExitStack) -> Container:
    """A loose file stands as the configuration entry, whatever it holds."""
    if not isinstance(source, Place):
        return Container()
    if source.file and source.is_loose_file:
        refuse_foreign(source.head)
        return Container({CONFIGURATION: source.file})
    return find_model(source, LAYOUT, stack)


def _configuration(source: Place | Parsed, container: Container) -> tuple[Any, Network]:
    """The parsed tree, which a Network does not have, and the network."""
    if isinstance(source, Network):
        return None, source
    entries = container.entries
    tree = text.read_configuration(entries[CONFIGURATION]) if entries else source
    trees.check_tree(tree)
    return tree, decode_network(tree)


def _check_links(network: Network, switches: Switches) -> None:
    if not network.outputs or any(link_faults(network.inputs, network.outputs, network.links)):
        problems = find_problems(network, None, switches)
        if fatal := [each.message for each in problems if each.is_fatal]:
            raise FileFormatError(listed(fatal))


def _vector(
    entries: Mapping[str, Entry], weights: FileSource | None, stack: ExitStack
) -> StoredVector | None:
    if weights is not None:
        name = source_name(weights) or "weights"
        with located(name):
            return StoredVector(replace(loose_file(weights), name=name), stack)
    entry = entries.get("coefficients.bin")
    return None if entry is None or "noParams.marker" in entries else StoredVector(entry, stack)


def _as_its_release(
    checkpoint: Dl4jModel, vector: StoredVector | None, stated: int | None
) -> Dl4jModel:
    """The network as the release that wrote it computes, with any doubt about which that is."""
    array = None if vector is None else vector.outline
    if array is not None:
        checkpoint = replace(checkpoint, array_mode=array.mode, array_info=array.info)
    if checkpoint.tree is None:
        return checkpoint
    network = checkpoint.network
    possible = possible_releases(checkpoint.tree, array, checkpoint.written)
    releases = possible if vector is None else _fitting(network, possible, vector.size)
    release = likeliest_release(releases, checkpoint.written) if stated is None else stated
    # Without parameters there is no trained result to stay true to.
    differences = open_differences(network, releases) if stated is None and vector else []
    doubts = [(d, doubt(d, f"vertex {name!r}", releases, release)) for d, name in differences]
    as_written = as_release(network, release)
    network, surprises = rewired(as_written, release)
    if vector and is_supported(as_written):
        surprises = [*surprises, *key_order_warning(checkpoint.tree, as_written)]
    return replace(
        checkpoint,
        network=network,
        releases=tuple(releases),
        release=release,
        is_release_stated=stated is not None,
        warnings=(*(words for each, words in doubts if not each.needs_masks), *surprises),
        mask_warnings=tuple(words for each, words in doubts if each.needs_masks),
        is_rewired=network != as_written,
    )


def _with_contents(
    checkpoint: Dl4jModel,
    container: Container,
    vector: StoredVector | None,
    request: Request,
) -> Dl4jModel:
    """Reads the arrays, but only once their sizes are known to suit the network."""
    network, entries, is_file = checkpoint.network, container.entries, checkpoint.tree is not None
    streams, with_state = request.streams, request.with_state
    has_own_parameters = request.options.weights is None
    network.order  # noqa: B018  (a wrong stored order is refused here, with the file's name)
    count = vector.size if vector else 0
    if is_supported(network):
        count = _checked_count(network, vector)
        if is_file:
            check_parameter_count(count)
    parameters: Any = vector
    if vector and not (streams and vector.is_plain and vector.size >= _STREAMED_FROM):
        parameters = vector.whole()
    others, faults = extras.other_entries(entries) if with_state and not streams else ({}, [])
    normalizer = extras.stored_normalizer(entries)
    if isinstance(normalizer, FileFormatError) and "normalizer.bin" in others:
        faults.append(f"the normalizer is damaged: {normalizer}")
    state = extras.updater_state(entries, count, with_state) if has_own_parameters else None
    return replace(
        checkpoint,
        parameters=parameters,
        normalizer=normalizer,
        warnings=(
            *checkpoint.warnings,
            *container.warnings,
            *(unknown_key_warnings(network, vector is not None) if is_file else ()),
            *_notes(network, parameters, entries),
            *_helper_warnings(checkpoint, parameters),
            *(lesser_problems(network, _own_switches(network)) if is_file else ()),
            *extras.warnings_about(normalizer, state),
            *faults,
        ),
        other_entries=others,
        extra_entries=extras.object_names(entries),
        updater_state=state if with_state else None,
    )


def _helper_warnings(checkpoint: Dl4jModel, parameters: Any) -> Iterator[str]:
    network, release = checkpoint.network, checkpoint.release
    if release is not None and parameters is not None and is_supported(network):
        releases = [release] if checkpoint.is_release_stated else checkpoint.releases
        yield from helper_faults(network, releases, parameters.dtype.name)


def _own_switches(network: Network) -> Switches:
    return Switches(
        check_output_layers=network.settings.get("validateoutputlayerconfig") is not False
    )


def _fitting(network: Network, releases: list[int], count: int) -> list[int]:
    """The vector's length rules out releases that store other arrays."""
    if not is_supported(network) or not open_differences(network, releases):
        return releases
    return [r for r in releases if parameter_count(as_release(network, r)) == count] or releases


def _checked_count(network: Network, parameters: StoredVector | None) -> int:
    counts = Counter[str]()
    for slot in layout(network):
        counts[slot.vertex] += slot.parameter.size
    if parameters is not None and parameters.size != counts.total():
        rows = [f"\n  {name!r}: {count}" for name, count in counts.items()]
        more = "\n  ..." if len(rows) > _LISTED_VERTICES else ""
        has_plugin = any(map(holds_plugin, network.vertices.values()))
        suspect = (
            "`parameters` in your plugin" if has_plugin else "that both come from the same model"
        )
        raise FileFormatError(
            f"the configuration needs {counts.total()} parameters, but the file holds "
            f"{parameters.size}. Check {suspect}. Needed by vertex:"
            f"{''.join(rows[:_LISTED_VERTICES])}{more}"
        )
    return counts.total()


def _notes(network: Network, parameters: Any, entries: Mapping[str, Entry]) -> Iterator[str]:
    for unknown in unknown_classes(network):
        if not unknown.changes_output and unknown.kind != "weight initialiser":
            yield f"{unknown} is not registered; outputs do not depend on it, but training would"
    if "preprocessor.bin" in entries:
        yield "preprocessor.bin is a Java-serialized object; it is not opened and not applied"
    if not is_supported(network):
        return
    yield from cautions(network)
    if parameters is None:
        if parameter_count(network):
            yield (
                "there are no parameters, so the model is untrained: its weights are drawn anew. "
                "If they are in a separate file, pass it as --weights (weights= in Python)"
            )
    elif not isinstance(parameters, StoredVector):
        yield from not_finite(network, parameters)
