"""Layers that pad, slice or rearrange within each example."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from dl4j_layers._base import Layer, Shape, Tensor, registered

Margins = Sequence[Sequence[Any]]


def pad_spatial(x: Tensor, margins: Margins, lowest: bool = False) -> Tensor:
    """Pads with zeros, or with the lowest finite number, which never wins a maximum."""
    fill = float(np.finfo(keras.backend.standardize_dtype(x.dtype)).min) if lowest else 0
    return ops.pad(x, [(0, 0), *map(tuple, margins), (0, 0)], constant_values=fill)


def same_margins(x: Tensor, extent: Sequence[int], strides: Sequence[int]) -> Margins:
    """The padding that gives ceil(size / stride) outputs, with the odd cell at the end."""
    margins = []
    for size, span, stride in zip(ops.shape(x)[1:-1], extent, strides, strict=True):
        total = span - 1 - (size - 1) % stride
        total = max(total, 0) if isinstance(total, int) else ops.maximum(total, 0)
        margins.append((total // 2, total - total // 2))
    return margins


def padded_shape(shape: Shape, margins: Margins) -> Shape:
    """Layers state their shapes, since only TensorFlow can work open sizes out by tracing."""
    sizes = (size and size + sum(pair) for size, pair in zip(shape[1:-1], margins, strict=True))
    return shape[0], *sizes, shape[-1]


def same_padded_shape(shape: Shape, extent: Sequence[int], strides: Sequence[int]) -> Shape:
    axes = zip(shape[1:-1], extent, strides, strict=True)
    totals = [(max(span - 1 - (size - 1) % step, 0) if size else 0,) for size, span, step in axes]
    return padded_shape(shape, totals)


@registered
class Pad(Layer):
    """Pads with the lowest finite number, so that the padding never wins in max pooling.

    It takes `[batch, *sizes, channels]`, and each of the sizes grows by its margins.

    Args:
        margins: The cells to add, as `(before, after)` for each time or space axis.
    """

    def __init__(self, margins: Margins, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.margins = [list(margin) for margin in margins]

    def call(self, inputs: Tensor) -> Tensor:
        return pad_spatial(inputs, self.margins, lowest=True)


@registered
class SamePad(Layer):
    """Adds the zeros that `padding="same"` would add, also where the sizes vary between calls.

    It takes `[batch, *sizes, channels]`. Each size grows so that a window has `ceil(size / stride)`
    positions, and an odd cell goes at the end.

    Args:
        extent: How many cells the window spans on each time or space axis, with its dilation.
        strides: The window's stride on each of those axes.
    """

    def __init__(self, extent: Sequence[int], strides: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.extent, self.strides = list(extent), list(strides)

    def call(self, inputs: Tensor) -> Tensor:
        return pad_spatial(inputs, same_margins(inputs, self.extent, self.strides))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return same_padded_shape(input_shape, self.extent, self.strides)


@registered
class Slice(Layer):
    """Takes a slice of each example. The output keeps all of the input's axes.

    Args:
        slices: `(start, stop, step)` for each axis after the batch, as in Python's `slice`.
    """

    def __init__(self, slices: Sequence[Sequence[int | None]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.slices = [list(bounds) for bounds in slices]

    def call(self, inputs: Tensor) -> Tensor:
        for axis, (start, stop, step) in enumerate(self.slices, start=1):
            if stop is not None and inputs.shape[axis] is None:
                # Unlike a slice, this has a known size, and fails on an input that is too short.
                inputs = ops.take(inputs, np.arange(start or 0, stop, step), axis=axis)
            elif (step or 1) < 0 and keras.backend.backend() == "torch":
                # PyTorch slices forwards only.
                cells = np.arange(inputs.shape[axis])[start:stop:step]
                inputs = ops.take(inputs, cells.copy(), axis=axis)
            else:
                inputs = inputs[(*[slice(None)] * axis, slice(start, stop, step))]
        return inputs

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        shape = list(input_shape)
        for axis, (start, stop, step) in enumerate(self.slices, start=1):
            if shape[axis] is not None:
                shape[axis] = len(range(shape[axis])[start:stop:step])
            elif stop is not None:
                shape[axis] = len(range(start or 0, stop, step or 1))
        return tuple(shape)


def split_blocks(x: Tensor, blocks: Sequence[int]) -> Tensor:
    """[N, H, W, C] as [N, rows of blocks, block height, columns of blocks, block width, C]."""
    batch, height, width, channels = ops.shape(x)
    rows, columns = height // blocks[0], width // blocks[1]
    return ops.reshape(x, (batch, rows, blocks[0], columns, blocks[1], channels))


@registered
class SpaceToDepth(Layer):
    """Moves each square block of an image into the channels, as TensorFlow does.

    It takes `[batch, height, width, channels]`. The height and width are divided by `block_size`,
    and the channels are multiplied by its square.

    Args:
        block_size: The side of a block.
    """

    def __init__(self, block_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.block_size = block_size

    def call(self, inputs: Tensor) -> Tensor:
        blocks = ops.transpose(split_blocks(inputs, [self.block_size] * 2), (0, 1, 3, 2, 4, 5))
        channels = self.block_size**2 * ops.shape(inputs)[-1]
        return ops.reshape(blocks, (*ops.shape(blocks)[:3], channels))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        batch, *sizes, channels = input_shape
        blocks = (size and size // self.block_size for size in sizes)
        return batch, *blocks, channels and channels * self.block_size**2
