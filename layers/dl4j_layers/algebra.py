"""Layers for arithmetic that a model's author wrote by hand."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from keras import ops

from dl4j_layers._base import Layer, Shape, Tensor, registered


@registered
class Constant(Layer):
    """Returns its one weight, whatever its input is.

    Args:
        shape: The shape of the weight and of the output, with the batch axis. A first size of 1
            broadcasts over a batch.
    """

    def __init__(self, shape: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shape = list(shape)

    def build(self, input_shape: Shape) -> None:
        self.value = self.add_weight(name="value", shape=tuple(self.shape), initializer="zeros")

    def call(self, inputs: Tensor) -> Tensor:
        return ops.convert_to_tensor(self.value)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (None, *self.shape[1:])


@registered
class Expand(Layer):
    """Repeats the axes of size 1 in each example, and returns `[batch, *shape]`.

    Args:
        shape: The shape that each example gets.
    """

    def __init__(self, shape: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shape = list(shape)

    def call(self, inputs: Tensor) -> Tensor:
        return ops.broadcast_to(inputs, (ops.shape(inputs)[0], *self.shape))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], *self.shape)


@registered
class MatMul(Layer):
    """Multiplies the matrices in the last two axes of two inputs.

    It takes a list of `[batch, ..., m, k]` and `[batch, ..., k, n]`, and returns
    `[batch, ..., m, n]`.
    """

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        left, right = inputs
        return left @ right

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        left, right = input_shape
        return (*left[:-1], right[-1])
