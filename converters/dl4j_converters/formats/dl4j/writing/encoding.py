"""A network as the tree that DL4J 1.0.0-M2.1 reads."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.codec import java_name
from dl4j_converters.formats.dl4j.legacy.spellings import folded_key
from dl4j_converters.network import registry
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import (
    Distribution,
    Node,
    Unknown,
    key_spellings,
    kind_of,
    label,
    stored_class,
    unread_fields,
)
from dl4j_converters.nodes.local import LocallyConnected1D
from dl4j_converters.nodes.vertices import LayerVertex

# The fields of LocallyConnected1D that DL4J writes as a number instead of a list.
_SINGLE_NUMBERS = ("kernel", "stride", "padding", "padding_br", "input_size", "output_size")

_DTYPES = {"float16": "HALF", "float32": "FLOAT", "float64": "DOUBLE"}
# Jackson is strict about case, and lowers a getter's leading capitals.
_SPELLINGS = """
    nin nout nheads nqueries ninQueries ninKeys ninValues idropout iupdater cnn2dDataFormat
    cnn2DFormat pschedule
"""
_BY_FOLDED_KEY = {folded_key(key): key for key in _SPELLINGS.split()}


def json_key(name: str) -> str:
    """DL4J's key for a Python name."""
    first, *rest = name.split("_")
    return _BY_FOLDED_KEY.get(folded_key(name), first + "".join(word.title() for word in rest))


def encode_network(network: Network) -> dict[str, Any]:
    tree = {network.spellings.get(key, key): value for key, value in network.settings.items()}
    tree["dataType"] = _DTYPES[network.dtype]
    if not network.is_sequential:
        numbers = {name: index for index, name in enumerate([*network.inputs, *network.vertices])}
        order = [*network.inputs, *network.order]
        return tree | {
            "networkInputs": list(network.inputs),
            "networkOutputs": list(network.outputs),
            # Written out, so that the parameters' order no longer depends on the JVM.
            "topologicalOrder": [numbers[name] for name in order],
            "topologicalOrderStr": order,
            "vertexInputs": {name: list(sources) for name, sources in network.links.items()},
            "vertices": {name: encode(vertex) for name, vertex in network.vertices.items()},
        }
    layers = [encode(network.vertices[name]) for name in network.order]
    steps = {str(i): each["preProcessor"] for i, each in enumerate(layers) if each["preProcessor"]}
    # The layers come first: DL4J hands `epochCount` on to them as it reads it.
    return {"confs": [each["layerConf"] for each in layers], "inputPreProcessors": steps} | tree


def encode(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, tuple | list):
        return [encode(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): encode(item) for key, item in value.items()}
    if isinstance(value, Network):
        return encode_network(value)
    if not isinstance(value, Node):
        return value
    tree: dict[str, Any] = (
        {}
        if kind_of(value) == kind_of(Node)
        else {"type" if isinstance(value, Distribution) else "@class": class_name(value)}
    )
    tree |= {
        key_spellings(value).get(key, key): encode(item)
        for key, item in unread_fields(value).items()
    }
    for slot in () if isinstance(value, Unknown) else fields(value):
        item = getattr(value, slot.name)
        if slot.name.startswith("_") or slot.metadata.get("by_release"):
            continue
        # An empty list stands for a key that was absent.
        if item != () or slot.default != ():
            single = isinstance(value, LocallyConnected1D) and slot.name in _SINGLE_NUMBERS and item
            tree[json_key(java_name(slot))] = encode(item[0] if single else item)
    if isinstance(value, LayerVertex) and not any(isinstance(n, Unknown) for n in value.steps):
        # DL4J tells from this list how batch norm stores its variance.
        tree["layerConf"]["variables"] = [each.name for each in value.parameters()]
    # In DL4J's order, on which some of its setters rely.
    keys = sorted(tree, key=lambda key: (key not in ("@class", "type"), key))
    return {key: tree[key] for key in keys if tree[key] is not None or key == "preProcessor"}


def class_name(node: Node) -> str:
    names = [name for name, cls in registry.registered() if cls is type(node) and "." in name]
    # The Keras-import preprocessors have moved; their newest name is registered last.
    newest = [name for name in names if name.startswith("org.deeplearning4j.preprocessors.")]
    name = next(
        iter(newest or ([stored_class(node)] if "." in stored_class(node) else names)), None
    )
    if name is None:
        raise UnsupportedError(
            f"the file names {stored_class(node) or label(node)} without a Java package, which the "
            "current dialect needs; register a class under that name and its full one"
        )
    return name
