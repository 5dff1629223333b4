"""Nodes that bring their own Keras layer, through `register`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import keras

from dl4j_converters.errors import ModelError
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.lowering.rules.activations import activation_layer, registered_activation_layer
from dl4j_converters.lowering.rules.dropout import dropped
from dl4j_converters.network.node import Activation, Layer, Operation, label
from dl4j_converters.network.tensors import (
    Order,
    Value,
    channels_last_order,
    is_image_mask,
    source_order,
)
from dl4j_converters.network.types import TensorType, common_shape


class Context:
    """What `keras_layer` is given."""

    def __init__(self, build: Builder, node: Operation, inputs: Sequence[TensorType]) -> None:
        self._build, self._node = build, node
        self.inputs = tuple(inputs)
        self.dtype = build.dtype

    def keras_layer(self, node: Operation, inputs: Sequence[TensorType] | None = None) -> Any:
        """A Keras layer for a node that this one holds, in this one's layout.

        `inputs` defaults to this node's own. The inner node's parameters are bound by name.
        """
        build = replace(self._build, names_vertex=False)
        if isinstance(node, Activation):
            return activation_layer(build, node, self.inputs[0])
        values = []
        for kind in self.inputs if inputs is None else inputs:
            order = _order(self._node, kind)
            shape = [kind.shape[axis] for axis in order]
            values.append(
                Value(keras.Input(shape, dtype=self.dtype, name=build.name("in")), kind, order)
            )
        result = build.lower(node, *values)
        output = layout.arranged(build, result, _order(self._node, result.type)).tensor
        return build.layer(keras.Model, _unwrapped(values), output, role="inner", dtype=None)


def _order(node: Operation, kind: TensorType) -> Order:
    if node.keras_channels_last:
        return channels_last_order(len(kind.shape), kind.channels_last)
    return source_order(len(kind.shape))


def _unwrapped(values: Sequence[Value]) -> Any:
    return values[0].tensor if len(values) == 1 else [value.tensor for value in values]


@registered_activation_layer.register
def _activation_layer(node: Activation, build: Builder, kind: TensorType, role: str | None) -> Any:
    return _own_layer(build, node, [kind], role)


def _own_layer(
    build: Builder, node: Operation, inputs: Sequence[TensorType], role: str | None
) -> Any:
    layer = node.keras_layer(Context(build, node, inputs))
    if not isinstance(layer, keras.layers.Layer):
        raise ModelError(f"{label(node)}.keras_layer must return a Keras layer, not {layer!r}")
    layer.name = build.name(role, "custom")
    if layer.dtype_policy.name != build.dtype and not layer.built:
        layer.dtype_policy = build.dtype
    if build.frozen:
        layer.trainable = False
    return layer


@rule(Operation)
def lower_registered(node: Operation, build: Builder, *inputs: Value) -> Value:
    types = [x.type for x in inputs]
    values = [layout.arranged(build, x, _order(node, x.type)) for x in inputs]
    if isinstance(node, Layer):
        values[0] = dropped(build, node, values[0])
    first_inner = len(build.graph.bindings)
    layer = _own_layer(build, node, types, None)
    tensor = layer(_unwrapped(values))
    _bind_in_order(build, node, layer, first_inner)
    kind = node.output_type(types)
    order = _order(node, kind)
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
