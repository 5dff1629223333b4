"""Asks a registered node for its own Keras layer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import keras

from dl4j_converters.errors import ModelError
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.builder import Builder
from dl4j_converters.network.node import Activation, Operation, label
from dl4j_converters.network.tensors import (
    Value,
    one_or_list,
    order_for,
)
from dl4j_converters.network.types import TensorType


class Context:
    """What `keras_layer` is given."""

    def __init__(
        self,
        build: Builder,
        node: Operation,
        inputs: Sequence[TensorType],
        activation_layer: Callable[[Builder, Activation, TensorType], Any],
    ) -> None:
        self._build, self._node, self._activation_layer = build, node, activation_layer
        self.inputs = tuple(inputs)
        self.dtype = build.dtype

    def keras_layer(self, node: Operation, inputs: Sequence[TensorType] | None = None) -> Any:
        """A Keras layer for a node that this one holds, in this one's layout.

        `inputs` defaults to this node's own. The inner node's parameters are bound by name.
        """
        build = replace(self._build, names_vertex=False)
        if isinstance(node, Activation):
            return self._activation_layer(build, node, self.inputs[0])
        values = []
        for kind in self.inputs if inputs is None else inputs:
            order = order_for(kind, self._node.keras_channels_last)
            shape = [kind.shape[axis] for axis in order]
            values.append(
                Value(keras.Input(shape, dtype=self.dtype, name=build.name("in")), kind, order)
            )
        result = build.lower(node, *values)
        output = layout.arranged(
            build, result, order_for(result.type, self._node.keras_channels_last)
        ).tensor
        return build.layer(
            keras.Model, one_or_list([x.tensor for x in values]), output, role="inner", dtype=None
        )


def own_layer(context: Context, role: str | None) -> Any:
    build, node = context._build, context._node
    layer = node.keras_layer(context)
    if not isinstance(layer, keras.layers.Layer):
        raise ModelError(f"{label(node)}.keras_layer must return a Keras layer, not {layer!r}")
    layer.name = build.name(role, "custom")
    if layer.dtype_policy.name != build.dtype and not layer.built:
        layer.dtype_policy = build.dtype
    if build.frozen:
        layer.trainable = False
    return layer
