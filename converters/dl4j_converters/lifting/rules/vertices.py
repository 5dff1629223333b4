"""Layers that join several tensors."""

from __future__ import annotations

from typing import Any

import keras

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lifting import layout
from dl4j_converters.lifting.arithmetic import affine, combined, joined, least
from dl4j_converters.lifting.builder import Lift, rule
from dl4j_converters.lifting.held import Held
from dl4j_converters.lifting.rules.batch import stacked
from dl4j_converters.lifting.rules.normalization import unit_length
from dl4j_converters.lifting.rules.operations import expanded
from dl4j_converters.lifting.rules.pooling import reduced
from dl4j_converters.lowering.rules.vertices import ELEMENT_WISE

_OPS = {cls: op for op, cls in ELEMENT_WISE.items()}


def _tensors(inputs: Any) -> list[Held]:
    if not all(isinstance(x, Held) for x in inputs):
        raise UnsupportedError("one of its inputs is a constant; use keras.ops for that")
    return list(inputs)


@rule(*_OPS)
def lift_element_wise(layer: Any, lift: Lift, inputs: Any) -> Held:
    return combined(lift, _OPS[type(layer)], _tensors(inputs))


@rule(keras.layers.Minimum)
def lift_minimum(layer: Any, lift: Lift, inputs: Any) -> Held:
    return least(lift, _tensors(inputs))


@rule("CustomScaleLayer")
def lift_scaled_residual(layer: Any, lift: Lift, inputs: Any) -> Held:
    """InceptionResNetV2's."""
    return combined(lift, "Add", [inputs[0], affine(lift, inputs[1], layer.scale)])


@rule("Stack")
def lift_stack(operation: Any, lift: Lift, inputs: Any) -> Held:
    values = [expanded(lift, x, operation.axis) for x in _tensors(inputs)]
    return joined(lift, values, values[0].axis(operation.axis))


@rule(keras.layers.Concatenate, "Concatenate")
def lift_concatenate(operation: Any, lift: Lift, inputs: Any) -> Held:
    values = _tensors(inputs)
    if operation.axis % (values[0].rank + 1) == 0:
        return stacked(lift, values)
    return joined(lift, values, values[0].axis(operation.axis))


@rule(keras.layers.Dot)
def lift_dot(layer: Any, lift: Lift, inputs: Any) -> Held:
    """DL4J has no product of two matrices, so one side must hold a single vector."""
    stated = [layer.axes] * 2 if isinstance(layer.axes, int) else layer.axes
    values, shape = [], list[int | None]()
    for x, axis in zip(_tensors(inputs), stated, strict=True):
        x = unit_length(lift, x, axis, keras.config.epsilon()) if layer.normalize else x
        x = x.permuted((*(other for other in range(x.rank) if other != x.axis(axis)), x.axis(axis)))
        shape += x.shape[:-1]
        is_vector = all(size == 1 for size in x.shape[:-1])
        values.append(layout.reshaped(lift, x, x.shape[-1:]) if is_vector else x)
    if all(x.rank > 1 for x in values):
        raise UnsupportedError(
            "DL4J has no product of two matrices; it can multiply by a vector. For attention, use "
            "MultiHeadAttention"
        )
    product = combined(lift, "Product", values, "product")
    return layout.reshaped(lift, reduced(lift, product, "sum", [product.rank - 1], True), shape)
