"""Reads a whole saved model: its network, parameters and normalizer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from dl4j_converters.containers.entries import Entry, FileSource, loose_file, source_name
from dl4j_converters.containers.search import Container, Place, find_model, several_models
from dl4j_converters.errors import (
    Advice,
    Choice,
    FileFormatError,
    ModelError,
    Remedy,
    located,
)
from dl4j_converters.formats.description import ReleaseSource
from dl4j_converters.formats.dl4j import extras, text, trees
from dl4j_converters.formats.dl4j.beside import (
    is_same_network,
    parameters_beside,
    with_normalizer_beside,
)
from dl4j_converters.formats.dl4j.codec import decode_network
from dl4j_converters.formats.dl4j.entry_names import (
    CONFIGURATION,
    LAYOUT,
    PARAMETERS,
    UNTRAINED,
    UPDATER_STATE,
)
from dl4j_converters.formats.dl4j.legacy.arithmetic import as_release
from dl4j_converters.formats.dl4j.legacy.builds import releases_in_build
from dl4j_converters.formats.dl4j.legacy.doubts import doubt_about, network_doubts
from dl4j_converters.formats.dl4j.legacy.embeddings import with_reading
from dl4j_converters.formats.dl4j.legacy.helper_faults import as_helpers_compute, helper_faults
from dl4j_converters.formats.dl4j.legacy.key_order import key_order_warning
from dl4j_converters.formats.dl4j.legacy.releases import (
    RELEASES,
    TARGET_KEY,
    likeliest_release,
    possible_releases,
    release_index,
)
from dl4j_converters.formats.dl4j.legacy.rewiring import rewired
from dl4j_converters.formats.dl4j.legacy.spellings import folded_key
from dl4j_converters.formats.dl4j.legacy.unknown_keys import (
    unknown_key_warnings,
    with_unreleased_settings,
)
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.neighbours import normalizers_beside, trained_zip_beside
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
    model = Dl4jModel(network, None, name=request.name, tree=tree, written=container.written)
    weights = options.weights
    if weights is None and PARAMETERS not in container.entries:
        model = _with_parameters_found(model, source, container, request)
        weights = model.weights_beside
        container = with_normalizer_beside(container, model.weights_beside)
    vector = _vector(container.entries, weights, stack)
    # Without parameters there is no trained result to stay true to.
    is_trained = tree is not None and (vector is not None or bool(model.other_choices))
    model = _as_its_release(model, vector, stated, request, is_trained)
    model = _with_contents(model, container, vector, request)
    if not is_trained:
        return model
    is_open = options.normalize is None and model.normalizer is None
    if is_open and request.path:
        model = replace(model, normalizers_beside=normalizers_beside(request.path, model.network))
    if options.helpers and model.parameters is not None and model.parameters.dtype == "float32":
        model = _with_helpers(model)
    network, choices = with_reading(model.network, options.pretrained_embeddings)
    return _with_findings(replace(model, network=network), choices)


def _with_findings(model: Dl4jModel, findings: Iterable[str | Choice | ModelError]) -> Dl4jModel:
    """Adds each finding as a warning, an open choice or a refusal."""
    found = list(findings)
    return replace(
        model,
        warnings=(*model.warnings, *(each for each in found if isinstance(each, str))),
        other_choices=(*model.other_choices, *(each for each in found if isinstance(each, Choice))),
        refusals=(*model.refusals, *(each for each in found if isinstance(each, ModelError))),
    )


def _with_parameters_found(
    model: Dl4jModel, source: Place | Parsed, container: Container, request: Request
) -> Dl4jModel:
    """Pairs a configuration with the parameters beside it, or refuses a model that lost them."""
    if not isinstance(source, Place) or "noParams.marker" in container.entries:
        return model
    path = request.path
    if path and source.folder and not container.is_zipped:
        path = path / CONFIGURATION
    is_loose = path is not None and not container.is_zipped and path.is_file()
    found = parameters_beside(path) if path and is_loose else None
    if isinstance(found, Path):
        return replace(model, weights_beside=found)
    if found:
        return _with_findings(model, [found])
    if path and is_loose and (trained := trained_zip_beside(path)):
        cause = (
            f"it has no parameters, but {trained.name} beside it is a trained model of the same "
            "network. For the trained model, name that file. For an untrained one, copy the "
            "configuration to a folder of its own"
        )
        return _with_findings(model, [ModelError(cause)])
    was_saved = (
        container.is_zipped and not container.is_part
    ) or UPDATER_STATE in container.entries
    if was_saved and is_supported(model.network) and parameter_count(model.network):
        cause = (
            f"it has lost its {PARAMETERS}, which holds the trained parameters. Copy the model "
            f"again, or pass the parameters as --weights (weights=). For an untrained model, pass "
            f"its {CONFIGURATION} alone"
        )
        return _with_findings(model, [FileFormatError(cause, Remedy("set", "weights"))])
    return model


def read_network(source: Place | Parsed, stack: ExitStack) -> Network:
    return _configuration(source, files_of(source, stack))[1]


def files_of(source: Place | Parsed, stack: ExitStack) -> Container:
    """A loose file stands as the configuration entry, whatever it holds."""
    if not isinstance(source, Place):
        return Container()
    if source.file and source.is_loose_file:
        refuse_foreign(source.head)
        return Container({CONFIGURATION: source.file})
    container = find_model(source, LAYOUT, stack)
    if not (trained := container.trained_beside):
        return container
    first, *others = trained.values()
    if others or not is_same_network(
        container.entries[CONFIGURATION], first.entries[CONFIGURATION]
    ):
        raise several_models([CONFIGURATION, *trained], container.is_zipped)
    return first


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
    entry = entries.get(PARAMETERS)
    return None if entry is None or "noParams.marker" in entries else StoredVector(entry, stack)


def _as_its_release(
    checkpoint: Dl4jModel,
    vector: StoredVector | None,
    stated: int | None,
    request: Request,
    is_trained: bool,
) -> Dl4jModel:
    """The network as the release that ran it computes, with any doubt about which that is."""
    array = None if vector is None else vector.outline
    if array is not None:
        checkpoint = replace(checkpoint, array_mode=array.mode, array_info=array.info)
    if checkpoint.tree is None:
        return checkpoint
    network = checkpoint.network
    possible = possible_releases(checkpoint.tree, array, checkpoint.written)
    releases = possible if vector is None else _fitting(network, possible, vector.size)
    candidates, source = _candidates(releases, stated, request)
    release = likeliest_release(candidates, checkpoint.written)
    as_written = as_release(network, release)
    as_run, surprises = rewired(as_written, release)
    checkpoint = replace(
        checkpoint,
        network=as_run,
        releases=tuple(releases),
        candidates=tuple(candidates),
        release=release,
        release_source=source,
        doubts=tuple(network_doubts(network, candidates)) if is_trained else (),
        is_rewired=as_run != as_written,
    )
    is_checked = vector and is_supported(as_written)
    key_order = key_order_warning(checkpoint.tree, as_written) if is_checked else ()
    return _with_findings(checkpoint, [*surprises, *key_order])


def _candidates(
    releases: Sequence[int], stated: int | None, request: Request
) -> tuple[Sequence[int], ReleaseSource]:
    """The releases that remain after the user's word and the project's build, and what says so."""
    if stated is not None:
        return [stated], "stated"
    if len(releases) == 1:
        return releases, "file"
    in_build = request.options.build_releases
    if in_build is None:
        in_build = releases_in_build(request.path) if request.path else {}
    named = [release for release in releases if RELEASES[release] in in_build]
    return named or releases, "build" if len(named) == 1 else "assumed"


def _with_contents(
    checkpoint: Dl4jModel,
    container: Container,
    vector: StoredVector | None,
    request: Request,
) -> Dl4jModel:
    """Reads the arrays, but only once their sizes are known to suit the network."""
    network, entries, is_file = checkpoint.network, container.entries, checkpoint.tree is not None
    streams, with_state = request.streams, request.with_state
    has_own_parameters = request.options.weights is None and not checkpoint.weights_beside
    network.order  # noqa: B018  (a wrong stored order is refused here, with the file's name)
    count = vector.size if vector else 0
    if is_supported(network):
        count = _checked_count(network, vector)
        if is_file:
            check_parameter_count(count)
    parameters: Any = vector
    if vector and not (streams and vector.is_plain and vector.size >= _STREAMED_FROM):
        parameters = vector.whole()
    reads_all = with_state and not streams
    others, unread = extras.other_entries(container, reads_all)
    normalizer = extras.stored_normalizer(container)
    faults = []
    if reads_all and isinstance(normalizer, FileFormatError) and "normalizer.bin" in others:
        faults.append(f"the normalizer is damaged: {normalizer}")
    state = extras.updater_state(container, count, with_state) if has_own_parameters else None
    # A file that `write` or `save` made states its release itself.
    is_stated = checkpoint.release_source == "stated" or folded_key(TARGET_KEY) in network.settings
    may_be_unreleased = bool(vector) and not is_stated and len(RELEASES) - 1 in checkpoint.releases
    findings = (
        *container.warnings,
        *(unknown_key_warnings(network, may_be_unreleased) if is_file else ()),
        *_notes(checkpoint, parameters),
        *(lesser_problems(network, _own_switches(network)) if is_file else ()),
        *extras.warnings_about(normalizer, state),
        *faults,
    )
    return replace(
        _with_findings(checkpoint, findings),
        parameters=parameters,
        normalizer=normalizer,
        has_filters=container.has_filters,
        is_marked_untrained=has_own_parameters and UNTRAINED in entries,
        other_entries=others,
        unread_entries=tuple(unread),
        extra_entries=extras.object_names(entries),
        updater_state=state if with_state else None,
    )


def _with_helpers(model: Dl4jModel) -> Dl4jModel:
    """The float network as its release runs it by default, with its MKL-DNN helpers."""
    plain = model.network
    if model.release is None or not is_supported(plain):
        return model
    network, warnings = as_helpers_compute(plain, model.release)
    doubts = doubt_about(
        "what their MKL-DNN helpers compute",
        "",
        model.candidates,
        lambda release: as_helpers_compute(plain, release)[0],
    )
    model = replace(
        model,
        network=network,
        doubts=(*model.doubts, *doubts),
        follows_helpers=network is not plain,
    )
    return _with_findings(model, [*warnings, *helper_faults(plain, model.candidates)])


def _own_switches(network: Network) -> Switches:
    return Switches(
        check_output_layers=network.settings.get("validateoutputlayerconfig") is not False
    )


def _fitting(network: Network, releases: list[int], count: int) -> list[int]:
    """The vector's length rules out releases that store other arrays."""
    if not is_supported(network) or not any(network_doubts(network, releases)):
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


def _notes(checkpoint: Dl4jModel, parameters: Any) -> Iterator[str | Choice | ModelError]:
    network = checkpoint.network
    for unknown in unknown_classes(network):
        if not unknown.changes_output and unknown.kind != "weight initialiser":
            yield f"{unknown} is not registered; outputs do not depend on it, but training would"
    if not is_supported(network):
        return
    yield from cautions(network)
    if parameters is None:
        if parameter_count(network) and not (checkpoint.other_choices or checkpoint.refusals):
            yield Advice(
                "there are no parameters, so the model is untrained: its weights are drawn anew. "
                "If they are in a separate file, pass it as --weights (weights= in Python)",
                Remedy("set", "weights"),
            )
    elif not isinstance(parameters, StoredVector):
        yield from not_finite(network, parameters)
