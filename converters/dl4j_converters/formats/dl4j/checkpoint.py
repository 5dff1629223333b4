"""Reads a whole saved model: its network, parameters and normalizer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.containers.search import (
    CONFIGURATION,
    Container,
    Entry,
    FileSource,
    loose_file,
    open_container,
    source_name,
)
from dl4j_converters.errors import (
    FileFormatError,
    ModelError,
    UnsupportedError,
    located,
)
from dl4j_converters.formats.dl4j import extras, text, trees
from dl4j_converters.formats.dl4j.configuration import decode_network
from dl4j_converters.formats.dl4j.legacy.arithmetic import as_release, doubt, open_differences
from dl4j_converters.formats.dl4j.legacy.embeddings import check_reading, with_reading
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
from dl4j_converters.formats.dl4j.normalizers import Normalizer
from dl4j_converters.formats.dl4j.vectors import StoredVector
from dl4j_converters.network.graph import Network
from dl4j_converters.network.parameters import check_parameter_count, layout, parameter_count
from dl4j_converters.network.structure import link_faults, listed
from dl4j_converters.network.support import cautions, is_supported, unknown_classes
from dl4j_converters.validation import Switches, find_problems, lesser_problems

Source = FileSource | Mapping[str, Any] | Network
_LISTED_VERTICES = 20
# Fewer parameters are read at once, so that damage is found before Keras is imported.
_STREAMED_FROM = 1 << 21


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A saved model. `parameters` is DL4J's flat vector, or None for a configuration alone."""

    network: Network
    parameters: NDArray[Any] | None
    name: str = ""
    # The releases that can have written the file, and the one that it is read as.
    releases: tuple[int, ...] = ()
    release: int | None = None
    is_release_stated: bool = False
    # An error stands for a normalizer that is there but cannot be read.
    normalizer: Normalizer | ModelError | None = None
    warnings: tuple[str, ...] = ()
    mask_warnings: tuple[str, ...] = ()
    # The configuration as it was parsed, and the header of its parameter array.
    tree: Any = field(default=None, repr=False)
    array_mode: str | None = None
    # DL4J's output() does something between two layers that its feedForward does not.
    is_rewired: bool = False
    other_entries: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    array_info: tuple[int, ...] = ()
    written: date | None = None
    updater_state: NDArray[Any] | ModelError | None = None


def read_checkpoint(
    source: Source,
    weights: FileSource | None = None,
    dl4j_version: str | None = None,
    with_state: bool = False,
    read_bigdl: Callable[[Entry, str], Checkpoint] | None = None,
    pretrained_embeddings: str | None = None,
) -> Checkpoint:
    """`read_bigdl` is given a BigDL file and its name; without it, such a file is refused."""
    with ExitStack() as stack:
        checkpoint = _open(stack, source, weights, dl4j_version, with_state, read_bigdl, False)
    return _with_tables(checkpoint, pretrained_embeddings)


@contextmanager
def streamed_checkpoint(
    source: Source,
    weights: FileSource | None = None,
    dl4j_version: str | None = None,
    with_state: bool = False,
    read_bigdl: Callable[[Entry, str], Checkpoint] | None = None,
    pretrained_embeddings: str | None = None,
) -> Iterator[Checkpoint]:
    """`read_checkpoint` for building a model, which should not hold the parameters twice.

    Many parameters stay in the file, as a StoredVector that can be sliced inside the block.
    """
    with ExitStack() as stack:
        checkpoint = _open(stack, source, weights, dl4j_version, with_state, read_bigdl, True)
        yield _with_tables(checkpoint, pretrained_embeddings)
        if isinstance(vector := cast(Any, checkpoint.parameters), StoredVector):
            with located(checkpoint.name):
                vector.finish()


def _with_tables(checkpoint: Checkpoint, reading: str | None) -> Checkpoint:
    check_reading(reading)
    if checkpoint.parameters is None or checkpoint.tree is None:
        return checkpoint
    network, warnings = with_reading(checkpoint.network, reading)
    return replace(checkpoint, network=network, warnings=(*checkpoint.warnings, *warnings))


def late_warnings(checkpoint: Checkpoint) -> list[str]:
    """What is known only once a streamed checkpoint's parameters have been read."""
    if not isinstance(vector := cast(Any, checkpoint.parameters), StoredVector):
        return []
    return _not_finite(checkpoint.network, vector.is_spoilt)


def _open(
    stack: ExitStack,
    source: Source,
    weights: FileSource | None,
    dl4j_version: str | None,
    with_state: bool,
    read_bigdl: Callable[[Entry, str], Checkpoint] | None,
    streams: bool,
) -> Checkpoint:
    stated = None if dl4j_version is None else release_index(dl4j_version)
    name = source_name(source)
    with located(name), _shallow():
        container = stack.enter_context(opened(source))
        if container.bigdl and read_bigdl:
            return read_bigdl(container.bigdl, name)
        tree, network = _configuration(source, container)
        _check_links(network, Switches(allow_no_output=tree is None))
        network = network if tree is None else with_unreleased_settings(network)
        vector = _vector(container.entries, weights, stack)
        checkpoint = _as_its_release(
            Checkpoint(network, None, name, tree=tree, written=container.written), vector, stated
        )
        return _with_contents(checkpoint, container, vector, streams, with_state, weights is None)


def read_network(source: Source) -> Network:
    """Only the configuration, whatever is wrong with its graph."""
    with opened(source) as container, _shallow():
        return _configuration(source, container)[1]


@contextmanager
def _shallow() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise trees.too_deep() from None


def _configuration(source: Source, container: Container) -> tuple[Any, Network]:
    """The parsed tree, which a Network does not have, and the network."""
    if isinstance(source, Network):
        return None, source
    _refuse_bigdl(container)
    entries = container.entries
    tree = text.read_configuration(entries[CONFIGURATION]) if entries else source
    trees.check_tree(tree)
    return tree, decode_network(tree)


def _refuse_bigdl(container: Container) -> None:
    if container.bigdl:
        raise UnsupportedError(
            "it is a BigDL model, and this works only with DL4J's own files. A BigDL model can be "
            "inspected (describe), converted for Keras or serving (load, export), and verified "
            "against recorded arrays"
        )


def opened(source: Source) -> AbstractContextManager[Container]:
    if isinstance(source, Mapping | Network):
        return nullcontext(Container())
    return open_container(source)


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
    checkpoint: Checkpoint, vector: StoredVector | None, stated: int | None
) -> Checkpoint:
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
    checkpoint: Checkpoint,
    container: Container,
    vector: StoredVector | None,
    streams: bool,
    with_state: bool,
    has_own_parameters: bool,
) -> Checkpoint:
    """Reads the arrays, but only once their sizes are known to suit the network."""
    network, entries, is_file = checkpoint.network, container.entries, checkpoint.tree is not None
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
        updater_state=state if with_state else None,
    )


def _helper_warnings(checkpoint: Checkpoint, parameters: Any) -> Iterator[str]:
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
        raise FileFormatError(
            f"the configuration needs {counts.total()} parameters, but the file holds "
            f"{parameters.size}. Check that both come from the same model. Needed by vertex:"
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
        yield from _not_finite(network, lambda a, b: not np.isfinite(parameters[a:b]).all())


def _not_finite(network: Network, is_spoilt: Callable[[int, int], bool]) -> list[str]:
    slots = (s for s in layout(network) if is_spoilt(s.offset, s.offset + s.parameter.size))
    names = list(dict.fromkeys(repr(slot.vertex) for slot in slots))
    more = f" and {len(names) - _LISTED_VERTICES} more" if names[_LISTED_VERTICES:] else ""
    listing = ", ".join(names[:_LISTED_VERTICES]) + more
    return [f"NaN or infinite parameters in {listing}"] if names else []
