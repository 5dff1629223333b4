"""Pooling that Keras's layers do not cover."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product
from typing import Any

from keras import ops

from dl4j_layers._base import Layer, Shape, Tensor, registered, safe_root
from dl4j_layers.sequences import split_mask
from dl4j_layers.slicing import Margins, pad_spatial, padded_shape, same_margins, same_padded_shape


def kernel_extent(kernel: Sequence[int], dilation: Sequence[int]) -> list[int]:
    return [(cells - 1) * gap + 1 for cells, gap in zip(kernel, dilation, strict=True)]


def window_cells(
    x: Tensor, kernel: Sequence[int], strides: Sequence[int], dilation: Sequence[int]
) -> Iterator[Tensor]:
    """For each cell of the kernel, in row-major order, the input under it at every position."""
    axes = list(zip(kernel, strides, dilation, strict=True))
    for cell in product(*map(range, kernel)):
        slices = (
            slice(at * gap, -(size - 1 - at) * gap or None, stride)
            for at, (size, stride, gap) in zip(cell, axes, strict=True)
        )
        yield x[(slice(None), *slices)]


def first_largest(best: Tensor, cell: Tensor) -> Tensor:
    """Of equal cells only the first gets the gradient; some backends' `maximum` shares it out."""
    return ops.where(ops.logical_or(cell > best, ops.isnan(cell)), cell, best)


@registered
class WindowPooling(Layer):
    """Pools over windows in any number of dimensions, with dilation and any padding.

    It takes `[batch, *sizes, channels]`, and returns `[batch, *window positions, channels]`.

    Args:
        kind: "max", "mean", "padded_mean" or "pnorm". "mean" leaves the padding out, and
            "padded_mean" counts it as zeros.
        pool_size: The window's size on each time or space axis.
        strides: The stride on each of those axes.
        dilation_rate: The distance between the window's cells on each of those axes.
        padding: "same", or `(before, after)` for each of those axes.
        pnorm: The exponent of the norm, for "pnorm".

    Raises:
        ValueError: `kind` is not among its choices.
    """

    def __init__(
        self,
        kind: str,
        pool_size: Sequence[int],
        strides: Sequence[int],
        dilation_rate: Sequence[int],
        padding: str | Margins,
        pnorm: int = 2,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if kind not in ("max", "mean", "padded_mean", "pnorm"):
            raise ValueError(f"kind must be max, mean, padded_mean or pnorm, not {kind!r}")
        self.kind, self.pnorm = kind, pnorm
        self.pool_size, self.strides = list(pool_size), list(strides)
        self.dilation_rate = list(dilation_rate)
        self.padding = padding if isinstance(padding, str) else [list(pair) for pair in padding]

    def call(self, inputs: Tensor) -> Tensor:
        if self.kind == "max":
            return reduce(first_largest, self._cells(inputs, lowest=True))
        if self.kind == "pnorm":
            return safe_root(sum(self._cells(ops.abs(inputs) ** self.pnorm)), self.pnorm)
        cells = self._cells(inputs)
        if self.kind == "padded_mean":
            return sum(cells) / len(cells)
        return sum(cells) / sum(self._cells(ops.ones_like(inputs[:1, ..., :1])))

    def _cells(self, x: Tensor, lowest: bool = False) -> list[Tensor]:
        extent = kernel_extent(self.pool_size, self.dilation_rate)
        margins = same_margins(x, extent, self.strides) if self.padding == "same" else self.padding
        padded = pad_spatial(x, margins, lowest)
        return list(window_cells(padded, self.pool_size, self.strides, self.dilation_rate))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        extent = kernel_extent(self.pool_size, self.dilation_rate)
        batch, *sizes, channels = (
            same_padded_shape(input_shape, extent, self.strides)
            if self.padding == "same"
            else padded_shape(input_shape, self.padding)
        )
        axes = zip(sizes, extent, self.strides, strict=True)
        return batch, *(size and (size - span) // step + 1 for size, span, step in axes), channels


@registered
class Reduce(Layer):
    """Pools over whole axes, and leaves masked positions out.

    It takes `x`, or the list `[x, mask]`. The output has the shape of `x` without `axes`.

    Args:
        kind: "max", "mean", "sum" or "pnorm".
        axes: The axes to pool over. The batch is axis 0.
        pnorm: The exponent of the norm, for "pnorm".

    Raises:
        ValueError: `kind` is not among its choices.
    """

    def __init__(self, kind: str, axes: Sequence[int], pnorm: int = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if kind not in ("max", "mean", "sum", "pnorm"):
            raise ValueError(f"kind must be max, mean, sum or pnorm, not {kind!r}")
        self.kind, self.axes, self.pnorm = kind, list(axes), pnorm

    def call(self, inputs: Tensor | Sequence[Tensor]) -> Tensor:
        x, mask = split_mask(inputs)
        axes = tuple(self.axes)
        if self.kind == "max":
            kept = x if mask is None else ops.where(mask != 0, x, ops.zeros_like(x) - float("inf"))
            return ops.max(kept, axis=axes)
        x = x if mask is None else x * mask
        if self.kind == "pnorm":
            return safe_root(ops.sum(ops.abs(x) ** self.pnorm, axis=axes), self.pnorm)
        if self.kind == "sum":
            return ops.sum(x, axis=axes)
        return ops.mean(x, axis=axes) if mask is None else ops.sum(x, axes) / ops.sum(mask, axes)


@registered
class PooledUnlessSquare(Layer):
    """Chooses between a mask and its pooled form, as DL4J does.

    It takes the list `[mask, pooled]` of two tensors with one shape. It returns `mask` if its size
    on axis 1 equals the batch size, which DL4J takes for a sign that the mask needs no pooling.
    Otherwise it returns `pooled`.
    """

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        mask, pooled = inputs
        batch, length = ops.shape(mask)[:2]
        return pooled + (mask - pooled) * ops.cast(ops.equal(batch, length), mask.dtype)

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return input_shape[0]
