"""Tells which networks in Java source a saved file holds. The source may have changed since."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from dl4j_converters.errors import ModelError
from dl4j_converters.formats.java.format import as_read, configurations
from dl4j_converters.formats.java.project import Project
from dl4j_converters.formats.java.proposals import saved_files
from dl4j_converters.formats.java.values import Call, Instance, parts
from dl4j_converters.formats.table import read_network
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Activation, Node, Operation, label
from dl4j_converters.network.parameters import layout
from dl4j_converters.network.support import is_supported
from dl4j_converters.network.traversal import computation, named_nodes, walk
from dl4j_import.migration.found import FoundModel, Location

_LAYER_ENDINGS = ("Layer", "LSTM", "Rnn", "Normalization", "Encoder", "encoder", "RBM")
_TELLING_FIELDS = ("kernel_size", "stride", "padding", "dilation", "pooling_type", "op")
_SIZES = {"nIn": "n_in", "nOut": "n_out"}


@dataclass(frozen=True, eq=False)
class Coded:
    """A network in the source."""

    location: Location
    # There is none if the file could not be read.
    builders: Sequence[Instance]
    build_releases: Mapping[str, str]
    refusal: str | None = None


@dataclass(frozen=True)
class _Built:
    # Its whole configuration, as text.
    tree: str
    network: Network


def saved_near(
    root: Path, project: Path, projects: Collection[Path], models: Sequence[FoundModel]
) -> list[FoundModel]:
    """Leaves out the models that lie in another project that builds networks."""

    def is_near(location: Location) -> bool:
        above = (each for each in (root / location.path).parents if each in projects)
        return project.is_relative_to(next(above, root))

    return [each for each in models if any(map(is_near, (each.location, *each.copies)))]


def holders(
    root: Path, project: Project, coded: Sequence[Coded], models: Sequence[FoundModel]
) -> dict[Coded, FoundModel]:
    """A file holds one network, which the source may spell several times. In doubt it has none."""
    if not (coded and models):
        return {}
    paths = _saved_paths(project, coded)
    built = {each: made for each in coded if (made := _built(each))}
    held: dict[Coded, FoundModel] = {}
    for model in models:
        if not (saved := _network_in(root, model)):
            continue
        fits = {each: _likeness(paths[each], model) for each in coded}
        named = [each for each, fit in fits.items() if fit == max(fits.values()) > 0]
        outline = _outline(saved)
        same = [each for each in built if _outline(built[each].network) == outline]
        possible = [each for each in coded if each not in built and _may_be(each, saved)]
        # From the strongest evidence to the weakest.
        suspects = (
            [each for each in same if each in named]
            or [each for each in possible if each in named]
            or same
            or [each for each in possible if _kinds_in_source(each) == _kinds_in(saved)]
        )
        if not suspects:
            continue
        copies = [suspects[0]]
        if first := built.get(suspects[0]):
            copies = [each for each in same if built[each].tree == first.tree]
        if set(suspects) <= set(copies):
            held = dict.fromkeys(copies, model) | held
    return held


def _saved_paths(project: Project, coded: Sequence[Coded]) -> dict[Coded, list[str]]:
    saves = []
    # The other evidence remains, and the proposals report the fault.
    with suppress(ModelError):
        saves = saved_files(project)
    places = {each: {builder.place for builder in each.builders} for each in coded}
    return {each: [path for at, path in saves if path and at in places[each]] for each in coded}


def _likeness(paths: Sequence[str], model: FoundModel) -> int:
    """In how many names, from the file's own upwards, one of the paths agrees with the model's."""

    def shared(path: str, location: Location) -> int:
        names = (reversed(x.replace("\\", "/").split("/")) for x in (path, str(location)))
        return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(*names, strict=False))))

    places = (model.location, *model.copies)
    return max((shared(path, place) for path in paths for place in places), default=0)


def _network_in(root: Path, model: FoundModel) -> Network | None:
    with suppress(ModelError, MemoryError):
        return read_network(model.location.source(root))
    return None


def _built(coded: Coded) -> _Built | None:
    # The worker meets the same fault, whatever it is, and reports it.
    with suppress(Exception):
        for builder in coded.builders:
            release, tree = max(configurations(builder, list(coded.build_releases)).items())
            return _Built(repr(tree), as_read(tree, release).network)
    return None


def _outline(network: Network) -> Any:
    """The layers, their wiring and their sizes, which every release spells alike."""
    with suppress(ModelError):
        if is_supported(network):
            vertices, outputs = computation(network)
            layers = [(_sketch(vertex), sources) for vertex, sources in vertices]
            return layers, outputs, [slot.parameter.size for slot in layout(network)]
    return object()


def _sketch(vertex: Node) -> list[Any]:
    return [
        (label(node), [getattr(node, name, None) for name in _TELLING_FIELDS])
        for node in walk(vertex)
        if isinstance(node, Operation | Activation)
    ]


def _may_be(coded: Coded, saved: Network) -> bool:
    """For a network that cannot be built: whether the file has each layer and size that it has."""
    nodes = [node for _, node in named_nodes(saved)]
    sizes = {(name, getattr(node, key, None)) for node in nodes for name, key in _SIZES.items()}
    calls = (each for each in parts(list(coded.builders)) if isinstance(each, Call))
    stated = {
        (each.name, size)
        for each in calls
        for size in each.arguments
        if each.name in _SIZES and isinstance(size, int)
    }
    return stated <= sizes and _kinds_in_source(coded) <= _kinds_in(saved)


def _kinds_in(network: Network) -> Counter[str]:
    kinds = {(vertex, label(node)) for vertex, node in named_nodes(network)}
    return Counter(kind for _, kind in kinds if kind.endswith(_LAYER_ENDINGS))


def _kinds_in_source(coded: Coded) -> Counter[str]:
    made = (each for each in parts(list(coded.builders[:1])) if isinstance(each, Instance))
    names = (each.kind.removesuffix(".Builder").rpartition(".")[2] for each in made)
    return Counter(name for name in names if name.endswith(_LAYER_ENDINGS))
