"""Nodes that bring their own Keras layer, through `register`."""

from __future__ import annotations

from typing import Any

from dl4j_converters.errors import ModelError
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.lowering.rules.activations import activation_layer
from dl4j_converters.lowering.rules.context import Context, own_layer
from dl4j_converters.lowering.rules.dropout import dropped
from dl4j_converters.network.node import Layer, Operation, label
from dl4j_converters.network.tensors import (
    Value,
    is_image_mask,
    one_or_list,
    order_for,
)
from dl4j_converters.network.types import common_shape


@rule(Operation)
def lower_registered(node: Operation, build: Builder, *inputs: Value) -> Value:
    types = [x.type for x in inputs]
    values = [
        layout.arranged(build, x, order_for(x.type, node.keras_channels_last)) for x in inputs
    ]
    if isinstance(node, Layer):
        values[0] = dropped(build, node, values[0])
    first_inner = len(build.graph.bindings)
    layer = own_layer(Context(build, node, types, activation_layer), None)
    tensor = layer(one_or_list([x.tensor for x in values]))
    _bind_in_order(build, node, layer, first_inner)
    kind = node.output_type(types)
    order = order_for(kind, node.keras_channels_last)
    if common_shape(tuple(tensor.shape[1:]), tuple(kind.shape[axis] for axis in order)) is None:
        raise ModelError(f"{label(node)} declares {kind}, but its Keras layer gives {tensor.shape}")
    if tensor.dtype != build.dtype:
        raise ModelError(f"{label(node)}'s layer gives {tensor.dtype}; pass it dtype=context.dtype")
    if is_image_mask(values[0].mask):
        keeps_mask = node.keeps_mask and len(order) == 3
    else:
        keeps_mask = node.keeps_mask and (len(order) == 2 or kind.rows != 1)
    return Value(tensor, kind, order, values[0].mask if keeps_mask else None)


def _bind_in_order(build: Builder, node: Operation, layer: Any, first_inner: int) -> None:
    inner = build.graph.bindings[first_inner:]
    bound = {id(binding.variable) for binding in inner}
    taken = {binding.slot.parameter.name.removeprefix(build.prefix) for binding in inner}
    variables = [variable for variable in layer.weights if id(variable) not in bound]
    parameters = [p for p in node.parameters() if p.used and p.name not in taken]
    declared = [tuple(size for size in p.shape if size != 1) for p in parameters]
    if declared != [tuple(size for size in v.shape if size != 1) for v in variables]:
        raise ModelError(
            f"{label(node)} declares parameters of shapes {[p.shape for p in parameters]}, but its "
            f"Keras layer's weights are {[tuple(v.shape) for v in variables]}; "
            "they must agree, in order"
        )
    for variable, parameter in zip(variables, parameters, strict=True):
        build.bind(variable, parameter.name)
