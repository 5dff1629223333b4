"""Products of matrices, and the resizing that is made of two."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from dl4j_converters.errors import ShapeError
from dl4j_converters.formats.bigdl.arrays import Activity, Array, as_arrays, batch_error
from dl4j_converters.formats.bigdl.modules import Module
from dl4j_converters.formats.bigdl.trace import Trace, translates
from dl4j_converters.formats.bigdl.translators.steps import reshaped, squeezed, unsqueezed
from dl4j_converters.formats.bigdl.weights import Computed
from dl4j_converters.nodes import operations

MATRIX_PRODUCTS = ("MM", "InternalMM")


def _swapped(trace: Trace, module: Module, x: Array, first: int, second: int) -> Array:
    axes = list(range(len(x.shape)))
    axes[first], axes[second] = axes[second], axes[first]
    shape = tuple(x.shape[axis] for axis in axes)
    return trace.add(module, operations.Permute(axes=tuple(axes)), x, shape=shape, role="turned")


def _product(trace: Trace, module: Module, left: Array, right: Array) -> Array:
    shape = (*left.shape[:-1], right.shape[-1])
    return trace.add(module, operations.MatMul(), left, right, shape=shape, broadcasts=True)


@translates(*MATRIX_PRODUCTS, takes_table=True)
def matrix_product(trace: Trace, module: Module, x: Activity) -> Activity:
    left, right = as_arrays(x, 2)[:2]
    left.require_rank(2, 3, 4)
    right.require_rank(left.rank)
    is_flat = left.rank == 2
    if is_flat:
        if module.flag("transA") or not right.is_fixed:
            raise batch_error(f"it multiplies {left.type} and {right.type} along the batch")
        left = unsqueezed(trace, module, left, 0, "row")
        right = reshaped(trace, module, right, right.whole_sizes(), "matrix")
    elif left.type.rows != right.type.rows:
        raise batch_error("its inputs have different numbers of rows for each example")
    left, right = (
        _swapped(trace, module, part, -1, -2) if module.flag(name) else part
        for part, name in ((left, "transA"), (right, "transB"))
    )
    first, second = left.sizes(), right.sizes()
    if first[:-2] != second[:-2] or first[-1] != second[-2]:
        raise ShapeError(f"it cannot multiply {left.type} by {right.type}")
    if not is_flat and left.is_fixed != right.is_fixed:
        _require_not_stretched(*((first, second) if left.is_fixed else (second, first)))
    y = _product(trace, module, left, right)
    return squeezed(trace, module, y, 0) if is_flat else y


def _require_not_stretched(fixed: tuple[int, ...], other: tuple[int, ...]) -> None:
    """To give a parameter to each example, Zoo expands it to the whole shape of the other."""
    if any(size == 1 != wanted for size, wanted in zip(fixed, other, strict=True)):
        raise batch_error(
            f"BigDL stretches a parameter of {list(fixed)} to {list(other)} in all batches but "
            "those of one example"
        )


def _interpolation(size: int, count: int, aligns_corners: bool) -> Any:
    """The weight of each of `size` old cells in each of `count` new ones, in BigDL's floats."""
    shorter = aligns_corners and count > 1
    places = np.arange(count, dtype="f4") * (
        np.float32(size - shorter) / np.float32(count - shorter)
    )
    lower, columns, weights = places.astype(int), np.arange(count), np.zeros((size, count))
    weights[lower, columns] = 1 - (places - lower)
    weights[np.minimum(lower + 1, size - 1), columns] += places - lower
    return weights


@translates("ResizeBilinear")
def resize_bilinear(trace: Trace, module: Module, x: Array) -> Activity:
    """Keras's Resizing measures from the centres of cells, and BigDL from their corners."""
    x.require_rank(4)
    first = 0 if module.is_channels_last("dataFormat") else 1
    for axis, count in enumerate(module.sizes("outputHeight", "outputWidth"), start=first):
        shape = (1, x.size(axis), count)
        weights = Computed(partial(_interpolation, *shape[1:], module.flag("alignCorners")))
        node = operations.Constant(shape=(1, *shape))
        matrix = trace.add(
            module, node, like=x, shape=shape, rows=1, weights={"W": weights}, role="weights"
        )
        y = _product(trace, module, _swapped(trace, module, x, axis, -1), matrix)
        x = _swapped(trace, module, y, axis, -1)
    return x
