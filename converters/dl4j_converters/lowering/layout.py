"""Gives a rule its input in the layout that it asks for, moving data only when it must."""

from __future__ import annotations

import math
from collections.abc import Sequence

import keras
import numpy as np

import dl4j_layers
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lowering.bindings import Arrange, RowOrder
from dl4j_converters.lowering.builder import Builder
from dl4j_converters.network.tensors import Order, Tensor, Value, channels_last_order, source_order


def plain(build: Builder, x: Value) -> Value:
    """With the source's rows and columns; the axes may still be in any order."""
    x = with_source_columns(build, x)
    if not x.per_step:
        return x
    return x.laid_out(build.layer(dl4j_layers.FoldTime, role="fold")(x.tensor), (0,))


def with_source_columns(build: Builder, x: Value) -> Value:
    if x.flattened is None:
        return x
    shape, order = x.flattened
    whole = x.laid_out(reshape(build, x.tensor, [shape[axis] for axis in order]), order)
    return x.laid_out(reshape(build, as_source(build, whole).tensor, [math.prod(shape)]), (0,))


def arranged(build: Builder, x: Value, order: Order) -> Value:
    x = plain(build, x)
    if x.order == order:
        return x
    moves = tuple(x.order.index(axis) for axis in order)
    key = (id(x.tensor), moves)
    if key not in build.graph.transposed:
        # The entry holds the input too, so that its id stays taken.
        build.graph.transposed[key] = (x.tensor, _transposed(build, x.tensor, moves))
    return x.laid_out(build.graph.transposed[key][1], order)


def _transposed(build: Builder, tensor: Tensor, moves: Order) -> Tensor:
    sizes = tensor.shape[1:]
    moved = [axis for axis in moves if sizes[axis] != 1]
    if moved == sorted(moved) and None not in sizes:
        return reshape(build, tensor, [sizes[axis] for axis in moves])
    axes = [axis + 1 for axis in moves]
    return build.layer(keras.layers.Permute, axes, role="transpose", dtype=tensor.dtype)(tensor)


def as_source(build: Builder, x: Value) -> Value:
    return arranged(build, x, source_order(len(x.order)))


def channels_last(build: Builder, x: Value, source_is_channels_last: bool) -> Value:
    return arranged(build, x, channels_last_order(len(x.order), source_is_channels_last))


def alike(build: Builder, values: Sequence[Value]) -> list[Value]:
    """All in one layout, preferring one that a layer asked for to that of an untouched input."""
    if len(values) == 1 or all(x.per_step for x in values):
        return list(values)
    values = [plain(build, x) for x in values]
    order = max(x.order for x in values)
    return [arranged(build, x, order) for x in values]


def reshape(build: Builder, tensor: Tensor, sizes: Sequence[int], role: str = "reshape") -> Tensor:
    if tuple(size or -1 for size in tensor.shape[1:]) == tuple(sizes):
        return tensor
    return build.layer(keras.layers.Reshape, tuple(sizes), role=role, dtype=tensor.dtype)(tensor)


def size_checked(build: Builder, tensor: Tensor, sizes: Sequence[int]) -> Tensor:
    """The same tensor, but failing where a reshape to `sizes` would accept swapped open sizes."""
    if tensor.shape[1:].count(None) < 2:
        return tensor
    # The maximum of the two is the tensor itself, and fails unless their shapes agree.
    return build.combine(
        keras.layers.Maximum, [tensor, reshape(build, tensor, sizes)], "size_check"
    )


def with_known_sizes(build: Builder, x: Value) -> Value:
    """Tell Keras the sizes that follow from the graph, but that its own inference lost."""
    if x.per_step or x.flattened:
        return x
    pairs = zip(x.order, x.tensor.shape[1:], strict=True)
    sizes = [held or x.type.shape[axis] or -1 for axis, held in pairs]
    return x.holding(reshape(build, x.tensor, sizes)) if sizes.count(-1) < 2 else x


def kernel_rows(x: Value) -> Arrange | None:
    """Reorders a kernel's rows to match the columns of `x`, in place of a transpose."""
    if x.flattened is None:
        return None
    shape, order = x.flattened
    rows = np.arange(math.prod(shape)).reshape(shape).transpose(order).ravel()
    return RowOrder(rows)


def masked(build: Builder, x: Value) -> Value:
    """Zero the masked steps of a sequence, or of the rows that one was folded into."""
    if x.mask is None:
        return x
    mask = x.mask
    if len(x.tensor.shape) == 2:
        mask = build.layer(dl4j_layers.FoldTime, role="fold")(mask)
    return x.holding(build.combine(keras.layers.Multiply, [x.tensor, mask], "masked"))


def masked_rows(build: Builder, x: Value, rows: int | None) -> Value:
    """`masked`, for a layer on vectors whose input has `rows` rows per example."""
    if x.mask is not None and rows == 1 and not x.per_step and x.mask.shape[1] != 1:
        raise UnsupportedError(
            "a mask over time reaches this layer, whose input has no time axis, so DL4J cannot "
            "run it with masks either; convert it without masks"
        )
    return masked(build, x)
