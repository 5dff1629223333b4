"""What a file tells about the classes that a plugin would have to supply."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from dl4j_converters.errors import ModelError
from dl4j_converters.formats.description import CustomClass, CustomField, CustomUse
from dl4j_converters.formats.dl4j.codec import NO_CLASS, decode_node
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import (
    Activation,
    Layer,
    Loss,
    Node,
    Preprocessor,
    Unknown,
    Vertex,
    inner_graph,
    key_spellings,
    kind_of,
    stored_class,
    unread_fields,
)
from dl4j_converters.network.traversal import walk
from dl4j_converters.nodes.vertices import LayerVertex

_BASES = (Activation, Loss, Preprocessor, Vertex, Layer)
# Every DL4J layer has these. `Layer` and training read them, and a plugin's field would take
# them away from training.
_COMMON_LAYER_KEYS = frozenset(
    """adammeandecay adamvardecay biasinit biaslearningrate biasupdater constraints dist dropout
    gaininit gradientnormalization gradientnormalizationthreshold idropout iupdater l1 l1bias l2
    l2bias layername learningrate learningrateschedule momentumschedule regularization
    regularizationbias rmsdecay updater weightinit weightinitfn weightnoise""".split()  # noqa: SIM905
)
# Up to 0.9.1 a layer holds its updater's numbers too; later these names are free for its own.
_OLD_UPDATER_KEYS = frozenset({"epsilon", "momentum", "rho"})
_SAMEDIFF_VERTEX_KEYS = frozenset(
    """biasupdater datatype gradientnormalization gradientnormalizationthreshold layername name
    regularization regularizationbias updater""".split()  # noqa: SIM905
)
_DEEPEST_TYPE = 2


@dataclass(frozen=True)
class _Sighting:
    node: Node
    use: CustomUse


def custom_classes(model: Dl4jModel) -> tuple[CustomClass, ...]:
    groups: dict[tuple[str, str], list[_Sighting]] = {}
    for seen in _sightings(model.network):
        groups.setdefault((kind_of(seen.node), stored_class(seen.node)), []).append(seen)
    left = _parameters_left(model) if groups else None
    return tuple(
        CustomClass(
            kind=kind,
            name=name,
            fields=_fields([seen.node for seen in group]),
            uses=tuple(seen.use for seen in group),
            parameters_left=left if isinstance(group[0].node, Layer | Vertex) else 0,
        )
        for (kind, name), group in groups.items()
    )


def _parameters_left(model: Dl4jModel) -> int | None:
    if model.parameters is not None:
        with suppress(ModelError):
            known = (p.size for each in model.network.vertices.values() for p in each.parameters())
            left = model.parameters.size - sum(known)
            return left if left >= 0 else None
    return None


def _sightings(network: Network) -> Iterator[_Sighting]:
    for name, vertex in network.vertices.items():
        names = vertex.layer_conf.variables if isinstance(vertex, LayerVertex) else ()
        count = len(network.vertex_inputs.get(name, ()))
        for node in _unknown_nodes(vertex):
            values = {key_spellings(node)[key]: item for key, item in _own_values(node).items()}
            # YAML has dates and NaN, which JSON lacks.
            plain = json.loads(json.dumps(values, default=str, skipkeys=True), parse_constant=str)
            inputs = count if isinstance(node, Vertex) else 1
            yield _Sighting(
                node, CustomUse(name, plain, inputs, names if isinstance(node, Layer) else ())
            )
        for inner in filter(None, map(inner_graph, walk(vertex))):
            yield from _sightings(inner)


def _unknown_nodes(root: Node) -> Iterator[Node]:
    """Also those inside an unknown class, which the reader leaves as they were parsed."""
    for node in walk(root):
        if isinstance(node, Unknown) and isinstance(node, _BASES):
            if stored_class(node) != NO_CLASS:
                yield node
            for key, value in _own_values(node).items():
                for item in value if isinstance(value, list) else [value]:
                    if held := _held_node(key, item):
                        yield from _unknown_nodes(held)


def _own_values(node: Node) -> dict[str, Any]:
    values = unread_fields(node)
    inherited = _inherited_keys(node, values)
    return {key: value for key, value in values.items() if key not in inherited}


def _inherited_keys(node: Node, values: Mapping[str, Any]) -> frozenset[str]:
    if isinstance(node, Layer):
        return _COMMON_LAYER_KEYS | (_OLD_UPDATER_KEYS if "updater" in values else frozenset())
    if isinstance(shapes := values.get("vertexparams"), Mapping):
        # A plugin needs the shapes of the parameters, if there are any.
        has_parameters = shapes.get("weightParams") or shapes.get("biasParams")
        return _SAMEDIFF_VERTEX_KEYS | (set() if has_parameters else {"vertexparams"})
    return frozenset()


def _held_node(key: str, value: Any) -> Node | None:
    """The node that a field holds: a known class, or one whose key or name tells its kind."""
    if not isinstance(value, Mapping):
        return None
    named = []
    for base in _BASES:
        with suppress(ModelError):
            node = decode_node(base, value)
            name = stored_class(node)
            is_hinted = kind_of(base) in key or kind_of(base) in name.rpartition(".")[2].lower()
            if not isinstance(node, Unknown) and (is_hinted or "@class" in value):
                return node
            if is_hinted and name != NO_CLASS:
                named.append(node)
    # An ActivationLayer is a layer: the end of a name tells more than the rest.
    named.sort(key=lambda node: not stored_class(node).lower().endswith(kind_of(node)))
    return named[0] if named else None


def _fields(nodes: Sequence[Node]) -> tuple[CustomField, ...]:
    rows = [_own_values(node) for node in nodes]
    keys = {key: key_spellings(node)[key] for node in nodes for key in _own_values(node)}
    return tuple(
        CustomField(spelling, _type(key, [row.get(key) for row in rows]))
        for key, spelling in keys.items()
    )


def _type(key: str, values: Sequence[Any], depth: int = 0) -> str:
    """The annotation that reads all of these values. It holds no text of the file's."""
    present = [value for value in values if value is not None]
    name = _type_of_present(key, present, depth) if present else "Any"
    # The reader takes NaN in a plain float for a missing key.
    lacks = len(present) < len(values) or any(str(value).lower() == "nan" for value in present)
    return f"{name} | None" if lacks and (name != "Any" or depth == 0) else name


def _type_of_present(key: str, values: Sequence[Any], depth: int) -> str:
    if all(isinstance(value, bool) for value in values):
        return "bool"
    if all(type(value) is int and abs(value) <= 2**63 for value in values):
        return "int"
    if all(_is_real(value) for value in values):
        return "float"
    if all(isinstance(value, str) for value in values):
        return "str"
    held = [_held_node(key, value) for value in values]
    for base in _BASES:
        if all(isinstance(node, base) for node in held):
            return base.__name__
    if depth < _DEEPEST_TYPE and all(isinstance(value, list) for value in values):
        return f"tuple[{_type(key, [item for each in values for item in each], depth + 1)}, ...]"
    return "Mapping[str, Any]" if all(isinstance(value, Mapping) for value in values) else "Any"


def _is_real(value: Any) -> bool:
    is_small_whole = type(value) is int and abs(value) <= 2**53
    return is_small_whole or isinstance(value, float) or value in ("NaN", "Infinity", "-Infinity")
