"""Layers that move values into or out of the batch axis."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

from keras import ops

from dl4j_layers._base import Layer, Shape, Tensor, registered
from dl4j_layers.slicing import Margins, pad_spatial, padded_shape, split_blocks


@registered
class FoldTime(Layer):
    """Makes a row of each time step, as DL4J does before a dense layer.

    It takes `[batch, time, features]`, and returns `[time * batch, features]`. Step `t` of example
    `n` is row `t * batch + n`.
    """

    def call(self, inputs: Tensor) -> Tensor:
        return ops.reshape(ops.transpose(inputs, (1, 0, 2)), (-1, ops.shape(inputs)[-1]))


@registered
class UnfoldTime(Layer):
    """Makes sequences of rows again, which undoes `FoldTime`.

    It takes the list `[rows, like]`, where `rows` is `[time * batch, features]` and `like` is any
    tensor with the batch size to restore. It returns `[batch, time, features]`.

    Args:
        time_major: Reads step `t` of example `n` from row `t * batch + n`. With False, it is read
            from row `n * time + t`.
    """

    def __init__(self, time_major: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.time_major = time_major

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        rows, like = inputs
        batch, features = ops.shape(like)[0], ops.shape(rows)[-1]
        if not self.time_major:
            return ops.reshape(rows, (batch, -1, features))
        return ops.transpose(ops.reshape(rows, (-1, batch, features)), (1, 0, 2))

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return input_shape[1][0], None, input_shape[0][-1]


@registered
class Stack(Layer):
    """Joins batches of sequences into one batch, and pads the shorter ones with zeros at the end.

    It takes a list of tensors with three axes. The output has the sum of their batch sizes, and the
    longest of their lengths.

    Args:
        time_axis: The axis of the time steps.
    """

    def __init__(self, time_axis: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.time_axis = time_axis

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        lengths = [ops.shape(x)[self.time_axis] for x in inputs]
        is_static = all(isinstance(length, int) for length in lengths)
        longest = max(lengths) if is_static else reduce(ops.maximum, lengths)
        padded = []
        for x, length in zip(inputs, lengths, strict=True):
            margins = [(0, longest - length if axis == self.time_axis else 0) for axis in range(3)]
            padded.append(ops.pad(x, margins))
        return ops.concatenate(padded, axis=0)

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        rows, *others = zip(*input_shape, strict=True)
        shape = [None if None in rows else sum(rows)]
        for axis, sizes in enumerate(others, start=1):
            is_open = axis == self.time_axis and None in sizes
            shape.append(None if is_open else max(filter(None, sizes), default=None))
        return tuple(shape)


@registered
class Unstack(Layer):
    """Cuts the batch into equal parts, and returns one of them. The other axes stay the same.

    Args:
        index: Which part to return, from 0.
        count: The number of parts.
    """

    def __init__(self, index: int, count: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.index, self.count = index, count

    def call(self, inputs: Tensor) -> Tensor:
        size = ops.shape(inputs)[0] // self.count
        return inputs[self.index * size : (self.index + 1) * size]

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (None, *input_shape[1:])


@registered
class ReshapeBatch(Layer):
    """Reshapes the whole batch, so that values can move between examples.

    Args:
        shape: The output's shape, with the batch axis. One size may be -1.
        order: "C" reads and writes the values in row-major order, and "F" in column-major order.
    """

    def __init__(self, shape: Sequence[int], order: str = "C", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shape, self.order = list(shape), order

    def call(self, inputs: Tensor) -> Tensor:
        if self.order == "C":
            return ops.reshape(inputs, tuple(self.shape))
        return ops.transpose(ops.reshape(ops.transpose(inputs), tuple(self.shape)[::-1]))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (None, *(None if size < 0 else size for size in self.shape[1:]))


@registered
class SpaceToBatch(Layer):
    """Pads images, and moves each position within a block to the batch, as TensorFlow does.

    It takes `[batch, height, width, channels]`. The output's batch is multiplied by the cells of a
    block, and its padded height and width are divided by the block's.

    Args:
        blocks: The height and width of a block.
        margins: The zeros to add, as `(before, after)` for the height and for the width.
    """

    def __init__(self, blocks: Sequence[int], margins: Margins, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.blocks, self.margins = list(blocks), [list(margin) for margin in margins]

    def call(self, inputs: Tensor) -> Tensor:
        blocks = split_blocks(pad_spatial(inputs, self.margins), self.blocks)
        moved = ops.transpose(blocks, (2, 4, 0, 1, 3, 5))
        return ops.reshape(moved, (-1, *ops.shape(moved)[3:]))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        _, *sizes, channels = padded_shape(input_shape, self.margins)
        pairs = zip(sizes, self.blocks, strict=True)
        return None, *(size and size // block for size, block in pairs), channels
