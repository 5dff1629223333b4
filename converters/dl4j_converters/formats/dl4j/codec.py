"""Turns a configuration's tree into a Network, and into nodes, led by their fields' annotations."""

from __future__ import annotations

import collections.abc
import types
from collections.abc import Mapping
from dataclasses import MISSING, Field, fields
from functools import cache
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import dl4j_converters.nodes  # noqa: F401  (registers the built-in classes)
from dl4j_converters.errors import FileFormatError, located
from dl4j_converters.formats.dl4j.legacy import spellings
from dl4j_converters.formats.dl4j.legacy.spellings import folded_key
from dl4j_converters.formats.dl4j.other_kinds import refuse_transform_process
from dl4j_converters.network import registry
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import (
    Node,
    Preprocessor,
    Unknown,
    Vertex,
    key_spellings,
    kind_of,
    unread_fields,
)
from dl4j_converters.nodes.vertices import LayerConf, LayerVertex
from dl4j_converters.nodes.wrappers import Bidirectional, Wrapper

NodeT = TypeVar("NodeT", bound=Node)
NO_CLASS = "(an object with no @class)"


_DTYPES = {"HALF": "float16", "FLOAT16": "float16", "DOUBLE": "float64"}


class _Header(Node):
    """The top level of either kind of configuration."""

    data_type: Literal["FLOAT", "DOUBLE", "HALF", "FLOAT16", "BFLOAT16"] = "FLOAT"
    confs: tuple[Any, ...] | None = None
    input_pre_processors: Mapping[int, Any] | None = None
    vertices: Mapping[str, Any] | None = None
    vertex_inputs: Mapping[str, tuple[str, ...]] | None = None
    network_inputs: tuple[str, ...] = ()
    network_outputs: tuple[str, ...] = ()
    topological_order: tuple[int, ...] | None = None
    topological_order_str: tuple[str, ...] | None = None


def decode_network(tree: Any) -> Network:
    keys = {str(key).lower() for key in tree} if isinstance(tree, Mapping) else set()
    if not keys & {"confs", "vertices"}:
        refuse_transform_process(keys)
        is_keras = bool(keys & {"class_name", "keras_version"})
        found = "a Keras configuration" if is_keras else "not a DL4J model"
        raise FileFormatError(
            f"it is {found}; expected a zip from ModelSerializer, or JSON or YAML with the key "
            "'confs' (MultiLayerNetwork) or 'vertices' (ComputationGraph)"
        )
    header = decode_node(_Header, tree)
    return _graph(header) if header.confs is None else _chain(header, header.confs)


def _graph(header: _Header) -> Network:
    vertices = {}
    for name, tree in (header.vertices or {}).items():
        with located(f"vertex {name!r}"):
            vertices[name] = decode_node(Vertex, tree)
    seeds = (v.layer_conf.seed for v in vertices.values() if isinstance(v, LayerVertex))
    return Network(
        header.network_inputs,
        header.network_outputs,
        vertices,
        header.vertex_inputs or {},
        stored_order=None if header.topological_order is None else header.topological_order_str,
        dtype=_DTYPES.get(header.data_type, "float32"),
        seed=next(seeds, 0),
        settings=unread_fields(header),
        spellings=key_spellings(header),
    )


def _chain(header: _Header, trees: tuple[Any, ...]) -> Network:
    if not trees:
        raise FileFormatError("the network has no layers")
    preprocessors = header.input_pre_processors or {}
    layers = []
    for index, tree in enumerate(trees):
        with located(f"layer {index}"):
            before = decode_value(Preprocessor | None, preprocessors.get(index))
            layers.append(
                LayerVertex(layer_conf=decode_node(LayerConf, tree), pre_processor=before)
            )
    wanted = [_layer_name(v.layer_conf.layer) or f"layer{i}" for i, v in enumerate(layers)]
    *names, input_name = _distinct([*wanted, "input"])
    return Network(
        (input_name,),
        (names[-1],),
        dict(zip(names, layers, strict=True)),
        {name: (before,) for name, before in zip(names, [input_name, *names], strict=False)},
        is_sequential=True,
        dtype=_DTYPES.get(header.data_type, "float32"),
        seed=layers[0].layer_conf.seed,
        settings=unread_fields(header),
        spellings=key_spellings(header),
    )


def _layer_name(layer: Any) -> str | None:
    name = layer.layer_name or unread_fields(layer).get("layername")
    if not name and isinstance(layer, Wrapper | Bidirectional):
        return _layer_name(layer.underlying if isinstance(layer, Wrapper) else layer.fwd)
    return str(name) if name else None


def _distinct(wanted: list[str]) -> list[str]:
    """A MultiLayerNetwork may repeat a name; repeats get their layer's index."""
    reserved, names = set(wanted), dict[str, None]()
    for index, name in enumerate(wanted):
        if name in names:
            while name in reserved:
                name = f"{name}_{index}"
            reserved.add(name)
        names[name] = None
    return list(names)


def decode_node(kind: type[NodeT], tree: Any) -> NodeT:
    if kind_of(kind) == kind_of(Node):
        return _fill(kind, "", _as_mapping(tree))
    name, is_full_name, body = spellings.split_type(kind, tree)
    cls = registry.find(kind, name)
    if cls is None and not is_full_name:
        candidates = (registry.full_name(kind, each) for each in spellings.class_names(kind, name))
        name = next(filter(None, candidates), name)
        cls = registry.find(kind, name)
    found = cls or registry.unknown_class(cast(Any, kind))
    return cast(NodeT, _fill(found, name or NO_CLASS, _as_mapping(body)))


def _fill(cls: type[NodeT], name: str, body: Mapping[Any, Any]) -> NodeT:
    by_key = {folded_key(key): value for key, value in body.items()}
    keys = {folded_key(key): str(key) for key in body}
    if issubclass(cls, Unknown):
        return cls(_class_name=name, _extra=by_key, _spellings=keys)
    if len(by_key) < len(body):
        by_key = _without_second_spellings(cls, body)
    by_key = spellings.upgrade_fields(cls, by_key)
    values: dict[str, Any] = {}
    for key, (slot, annotation) in _readable_fields(cast(Any, cls)).items():
        value = by_key.pop(key, None)
        # DL4J writes NaN for a number that was never set.
        if value is not None and not (annotation is float and str(value).lower() == "nan"):
            with located(java_name(slot)):
                values[slot.name] = decode_value(annotation, value)
        elif slot.default is MISSING and slot.default_factory is MISSING:
            raise FileFormatError(f"{cls.__name__} lacks its field {java_name(slot)}")
    # Null says no more than an absent key, and a key that an upgrade added is not the file's.
    extra = {key: value for key, value in by_key.items() if value is not None and key in keys}
    return cls(_class_name=name, _extra=extra, _spellings=keys, **values)


def _without_second_spellings(cls: type[Node], body: Mapping[Any, Any]) -> dict[str, Any]:
    """A user's class may have fields such as `k` and `K`, which do no harm unless one is read."""
    by_key: dict[str, Any] = {}
    for key, value in body.items():
        earlier = by_key.get(folded := folded_key(key))
        by_key[folded] = earlier if value is None else value
        if earlier is None or value is None or earlier == value or str(earlier) == str(value):
            continue
        if registry.is_built_in(cls) or folded in _readable_fields(cast(Any, cls)):
            first = next(other for other in body if folded_key(other) == folded)
            raise FileFormatError(
                f"{first!r} and {key!r} are read as one key, but have two values; remove one"
            )
    return by_key


@cache
def _readable_fields(cls: type[Node]) -> dict[str, tuple[Field[Any], Any]]:
    annotations = _annotations(cls)
    return {
        folded_key(slot.metadata.get("key", slot.name)): (slot, annotations[slot.name])
        for slot in fields(cls)
        if not slot.name.startswith("_") and not slot.metadata.get("by_release")
    }


def _annotations(cls: type[Node]) -> dict[str, Any]:
    return get_type_hints(cls) if registry.is_built_in(cls) else registry.annotations_of(cls)


def java_name(slot: Field[Any]) -> str:
    first, *rest = slot.name.split("_")
    return str(slot.metadata.get("key", first + "".join(word.title() for word in rest)))


def decode_value(annotation: Any, value: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation is Any:
        return value
    if origin in (Union, types.UnionType):
        return None if value is None else decode_value(arguments[0], value)
    if origin is Literal:
        return _choice(arguments, value)
    if origin in (tuple, list, collections.abc.Sequence):
        # Several sizes were single numbers before they became lists.
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(decode_value(arguments[0], item) for item in items)
    if origin in (dict, collections.abc.Mapping):
        pairs = _as_mapping(value).items()
        return {decode_value(arguments[0], k): decode_value(arguments[1], v) for k, v in pairs}
    if isinstance(annotation, type) and issubclass(annotation, Node):
        return decode_node(annotation, value)
    if annotation is Network:
        return decode_network(value)
    if annotation in _SCALARS:
        description, convert = _SCALARS[annotation]
        try:
            return convert(value)
        except (TypeError, ValueError, LookupError, OverflowError):
            raise _wrong(description, value) from None
    raise TypeError(f"a node's field cannot have the type {annotation!r}")


def _choice(choices: tuple[Any, ...], value: Any) -> Any:
    for choice in choices:
        if str(choice).lower() == str(value).lower():
            return choice
    raise _wrong("one of " + ", ".join(map(str, choices)), value)


def _as_mapping(value: Any) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise _wrong("an object", value)
    return value


def _wrong(wanted: str, value: Any) -> FileFormatError:
    return FileFormatError(f"must be {wanted}, not {repr(value)[:60]}")


def _number(value: Any) -> float:
    """Jackson quotes NaN and Infinity."""
    if isinstance(value, bool):
        raise TypeError
    return float(value)


def _whole_number(value: Any) -> int:
    if not _number(value).is_integer() or abs(_number(value)) > 2**63:
        raise ValueError
    return value if isinstance(value, int) else int(_number(value))


def _text(value: Any) -> str:
    if not isinstance(value, str | int | float):
        raise TypeError
    # JSON can spell half of a surrogate pair, which no file can hold.
    return str(value).encode("utf-8", "backslashreplace").decode()


_SCALARS: dict[type, tuple[str, collections.abc.Callable[[Any], Any]]] = {
    int: ("a whole number", _whole_number),
    float: ("a number", _number),
    str: ("text", _text),
    bool: ("true or false", lambda value: {"true": True, "false": False}[str(value).lower()]),
}
