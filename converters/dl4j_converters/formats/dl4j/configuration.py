"""Turns a configuration's tree into a Network."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

import dl4j_converters.nodes  # noqa: F401  (registers the built-in classes)
from dl4j_converters.errors import FileFormatError, located
from dl4j_converters.formats.dl4j.codec import decode_node, decode_value
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Node, Preprocessor, Vertex, key_spellings, unread_fields
from dl4j_converters.nodes.vertices import LayerConf, LayerVertex
from dl4j_converters.nodes.wrappers import Bidirectional, Wrapper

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
