"""Tells which networks in Java source a saved file holds. The source may have changed since."""

from __future__ import annotations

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
from dl4j_converters.formats.java.values import Instance, parts
from dl4j_converters.formats.table import read_network
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import label
from dl4j_converters.network.parameters import layout
from dl4j_converters.network.support import is_supported
from dl4j_converters.network.traversal import named_nodes
from dl4j_import.migration.found import FoundModel, Location

_LAYER_ENDINGS = ("Layer", "LSTM", "Rnn", "Normalization", "Encoder", "encoder", "RBM")


@dataclass(frozen=True, eq=False)
class Coded:
    """A network in the source."""

    location: Location
    # There is none if the file could not be read.
    builders: Sequence[Instance]
    build_releases: Mapping[str, str]
    refusal: str | None = None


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
    """The evidence is, in this order: the file's name, its arrays, and its kinds of layer."""
    if not (coded and models):
        return {}
    paths = _saved_paths(project, coded)
    held: dict[Coded, FoundModel] = {}
    for model in models:
        fits = {each: _likeness(paths[each], model) for each in coded}
        held |= {each: model for each, fit in fits.items() if fit == max(fits.values()) > 0}
    if len(held) == len(coded):
        return held
    saved = {model: network for model in models if (network := _network_in(root, model))}
    built = {each: _built(each) for each in coded if each not in held}
    for each, network in built.items():
        for model, other in saved.items():
            if network and _outline(network) == _outline(other):
                held.setdefault(each, model)
    free = {model: network for model, network in saved.items() if model not in held.values()}
    for each, network in built.items():
        # One that can be built, and is saved under another name, is a network of its own.
        if not (network and paths[each]):
            for model, other in free.items():
                is_only = len(coded) == 1 and not (network or paths[each])
                if is_only or _kinds_in_source(each) == _kinds_in(other):
                    held.setdefault(each, model)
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


def _built(coded: Coded) -> Network | None:
    # The worker meets the same fault, whatever it is, and reports it.
    with suppress(Exception):
        for builder in coded.builders:
            release, tree = max(configurations(builder, list(coded.build_releases)).items())
            return as_read(tree, release).network
    return None


def _outline(network: Network) -> Any:
    with suppress(ModelError):
        if is_supported(network):
            return _kinds_in(network), [slot.parameter.size for slot in layout(network)]
    return object()


def _kinds_in(network: Network) -> set[str]:
    return {
        name for _, node in named_nodes(network) if (name := label(node)).endswith(_LAYER_ENDINGS)
    }


def _kinds_in_source(coded: Coded) -> set[str]:
    made = (each for each in parts(list(coded.builders)) if isinstance(each, Instance))
    names = (each.kind.removesuffix(".Builder").rpartition(".")[2] for each in made)
    return {name for name in names if name.endswith(_LAYER_ENDINGS)}
