"""neuralODE4j's ShapeMatchVertex."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import keras
from keras import ops

from dl4j_layers._base import Layer, Shape, Tensor, registered


@registered
class ShapeMatchVertex(Layer):
    """Spreads its last input over the shape of its first, and then calls a layer on all inputs.

    This is neuralODE4j's vertex of the same name. It takes a list of two or more tensors. The last
    is one number for the whole batch, `[1, 1]`, or one for each example, `[batch, 1]`. It returns
    what `vertex` returns.

    Args:
        vertex: A Keras layer that takes a list, such as `keras.layers.Concatenate`.
        override_size_dims: A dict from an axis to the size that the spread input has there, in
            place of the first input's size. The batch is axis 0.

    Raises:
        ValueError: At the first call, the inputs are not as described, or lack such an axis.

    Examples:
        >>> import keras
        >>> import numpy as np
        >>> with_time = dl4j_layers.ShapeMatchVertex(keras.layers.Concatenate(), {1: 1})
        >>> np.array(with_time([np.zeros((2, 2)), np.array([[7.0]])])).tolist()
        [[0.0, 0.0, 7.0], [0.0, 0.0, 7.0]]
    """

    def __init__(
        self, vertex: Any, override_size_dims: Mapping[Any, int] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.vertex = vertex
        # Text keys, as JSON and TensorFlow's checkpoints need.
        self.override_size_dims = {str(a): size for a, size in (override_size_dims or {}).items()}

    def _spread_shape(self, first: Sequence[Any]) -> Shape:
        shape = list(first)
        for axis, size in self.override_size_dims.items():
            if not -len(shape) <= int(axis) < len(shape):
                raise ValueError(
                    f"override_size_dims names axis {axis} of a rank {len(shape)} input"
                )
            shape[int(axis)] = size
        return tuple(shape)

    def _vertex_shapes(self, input_shape: Sequence[Shape]) -> list[Shape]:
        if len(input_shape) < 2 or not isinstance(input_shape[0], list | tuple):
            raise ValueError(
                f"ShapeMatchVertex takes a list of 2 or more inputs, not {input_shape}"
            )
        *data, number = input_shape
        if math.prod(size or 1 for size in number[1:]) != 1:
            raise ValueError(f"the last input must be one number, or one per example, not {number}")
        return [*map(tuple, data), self._spread_shape(data[0])]

    def build(self, input_shape: Sequence[Shape]) -> None:
        shapes = self._vertex_shapes(input_shape)
        if not self.vertex.built:
            self.vertex([keras.KerasTensor(shape, self.compute_dtype) for shape in shapes])

    def call(self, inputs: Sequence[Tensor], training: bool | None = None) -> Tensor:
        *data, number = inputs
        shape = self._spread_shape(ops.shape(data[0]))
        column = ops.reshape(ops.cast(number, self.compute_dtype), (-1,) + (1,) * (len(shape) - 1))
        return self.vertex([*data, ops.broadcast_to(column, shape)], training=training)

    def compute_output_spec(self, inputs: Sequence[Tensor], training: bool | None = None) -> Any:
        shapes = self._vertex_shapes([x.shape for x in inputs])
        return self.vertex.compute_output_spec(
            [keras.KerasTensor(shape, self.compute_dtype) for shape in shapes]
        )
