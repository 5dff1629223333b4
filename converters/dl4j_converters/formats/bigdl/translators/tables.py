"""Modules that take or give a table of tensors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dl4j_converters.errors import ShapeError, UnsupportedError
from dl4j_converters.formats.bigdl.arrays import (
    Activity,
    Array,
    Gaps,
    as_arrays,
    as_table,
    batch_error,
    leaves,
)
from dl4j_converters.formats.bigdl.modules import Module
from dl4j_converters.formats.bigdl.trace import Trace, translates
from dl4j_converters.formats.bigdl.translators.activations import powered, scaled
from dl4j_converters.formats.bigdl.translators.steps import (
    narrowed,
    reduced,
    reshaped,
    selected,
    squeezed,
    unsqueezed,
)
from dl4j_converters.network.types import Shape, common_shape
from dl4j_converters.nodes import operations
from dl4j_converters.nodes.pooling import GlobalPoolingLayer
from dl4j_converters.nodes.vertices import ElementWiseVertex, MergeVertex

ANY_COUNT = {
    "CAddTable": "Add",
    "InternalCAddTable": "Add",
    "CMulTable": "Product",
    "InternalCMulTable": "Product",
    "CAveTable": "Average",
    "CMaxTable": "Max",
    "CMinTable": "Min",
}
PAIRS = ("CSubTable", "CDivTable", "DotProduct", "CosineDistance", "PairwiseDistance")


def _require_same_rows(parts: Sequence[Array]) -> None:
    if len({part.type.rows for part in parts}) > 1:
        raise batch_error("its inputs have different numbers of rows for each example")


def joined(trace: Trace, module: Module, parts: Sequence[Array], axis: int) -> Array:
    _require_same_rows(parts)
    if len({part.rank for part in parts}) > 1:
        raise ShapeError(f"it cannot join {' and '.join(str(part.type) for part in parts[:8])}")
    return trace.add(module, MergeVertex(merge_axis=axis + 1), *parts)


def combined(trace: Trace, module: Module, op: Any, parts: Sequence[Array]) -> Array:
    """BigDL pairs equally many values in order, whatever their shapes, and else broadcasts."""
    _require_same_rows(parts)
    first, *others = parts
    total, broadcasts = first, op in ("Add", "Subtract", "Product")
    if len({part.is_fixed for part in parts}) > 1 and len({part.shape for part in parts}) > 1:
        shapes = " and ".join(str(part.type) for part in parts[:8])
        raise batch_error(
            "how BigDL pairs a parameter's or constant's values with those of the examples, here "
            f"{shapes}, depends on the size of the batch"
        )
    for index, other in enumerate(others):
        if total.shape != other.shape and total.type.size and total.type.size == other.type.size:
            others[index] = reshaped(trace, module, other, total.sizes(), role="shaped")
            continue
        fit = common_shape if op in ("Max", "Min") else _broadcast
        if (shape := fit(total.shape, other.shape)) is None:
            raise ShapeError(f"it cannot combine {total.type} and {other.type}")
        total = replace(total, type=replace(total.type, shape=shape))
    if op == "Min":
        return trace.add(module, operations.Minimum(), first, *others)
    node = ElementWiseVertex(op=op)
    return trace.add(module, node, first, *others, shape=total.shape, broadcasts=broadcasts)


def _broadcast(first: Shape, second: Shape) -> Shape | None:
    if len(first) != len(second):
        return None
    pairs = list(zip(first, second, strict=True))
    return common_shape(
        tuple(b if a == 1 else a for a, b in pairs), tuple(a if b == 1 else b for a, b in pairs)
    )


@translates(*ANY_COUNT, takes_table=True)
def element_wise(trace: Trace, module: Module, x: Activity) -> Activity:
    parts = as_arrays(x)
    y = combined(trace, module, ANY_COUNT[module.kind], parts)
    if not module.flag("inplace", False):
        return y
    if any(old == 1 != new for old, new in zip(parts[0].shape, y.shape, strict=True)):
        # BigDL moves a first tensor that must grow to new memory, but only when it must.
        if len(parts) > 2:
            raise UnsupportedError(
                "it works in place on a tensor that it broadcasts; turn the in-place option off "
                "and save the model again"
            )
        return y
    if any(part.buffer == parts[0].buffer for part in parts[2:]):
        raise UnsupportedError(
            "it works in place on a tensor that it also adds later; turn the in-place option off "
            "and save the model again"
        )
    return trace.buffers.write(module, y, parts[0])


@translates("CSubTable", takes_table=True)
def subtract(trace: Trace, module: Module, x: Activity) -> Activity:
    return combined(trace, module, "Subtract", as_arrays(x, 2)[:2])


@translates("CDivTable", takes_table=True)
def divide(trace: Trace, module: Module, x: Activity) -> Activity:
    first, second = as_arrays(x, 2)[:2]
    return combined(
        trace, module, "Product", [first, powered(trace, module, second, -1, "inverse")]
    )


def _vectors(x: Activity) -> list[Array]:
    pair = as_arrays(x, 2)[:2]
    for part in pair:
        part.require_rank(2)
    return pair


def _dot(trace: Trace, module: Module, first: Array, second: Array) -> Array:
    return reduced(trace, module, combined(trace, module, "Product", [first, second]), "SUM", 0)


@translates("DotProduct", takes_table=True)
def dot_product(trace: Trace, module: Module, x: Activity) -> Activity:
    return _dot(trace, module, *_vectors(x))


@translates("CosineDistance", takes_table=True)
def cosine(trace: Trace, module: Module, x: Activity) -> Activity:
    pair = _vectors(x)
    squares = (scaled(trace, module, _dot(trace, module, v, v), shift=1e-12) for v in pair)
    gains = [powered(trace, module, square, -0.5, "gain") for square in squares]
    return combined(trace, module, "Product", [_dot(trace, module, *pair), *gains])


@translates("PairwiseDistance", takes_table=True)
def distance(trace: Trace, module: Module, x: Activity) -> Activity:
    power, gaps = module.integer("norm", least=1), combined(trace, module, "Subtract", _vectors(x))
    norm = GlobalPoolingLayer(pooling_type="PNORM", pnorm=power, pooling_dimensions=(1,))
    y = trace.add(module, norm, unsqueezed(trace, module, gaps, 1, "column"))
    return squeezed(trace, module, y, 0)


@translates("JoinTable", takes_table=True)
def join_table(trace: Trace, module: Module, x: Activity) -> Activity:
    parts, dimension = as_arrays(x), module.integer("dimension")
    unbatched_rank = module.integer("nInputDims")
    dimension += dimension > 0 and 0 < unbatched_rank == parts[0].rank - 1
    return joined(trace, module, parts, parts[0].axis(dimension))


@translates("Pack", takes_table=True)
def pack(trace: Trace, module: Module, x: Activity) -> Activity:
    parts = as_arrays([x] if isinstance(x, Array) else x)
    axis = parts[0].axis(module.integer("dimension"), extra=1)
    return joined(trace, module, [unsqueezed(trace, module, p, axis, "item") for p in parts], axis)


@translates("SelectTable", takes_table=True)
def select_table(trace: Trace, module: Module, x: Activity) -> Activity:
    items, index = as_table(x), module.integer("index")
    # In BigDL, -1 is the last item but one.
    position = len(items) + index if index < 0 else index
    if not 1 <= position <= len(items):
        raise ShapeError(f"a table of {len(items)} has no item {index}")
    return items[position - 1]


@translates("NarrowTable", takes_table=True)
def narrow_table(trace: Trace, module: Module, x: Activity) -> Activity:
    items, offset, length = as_table(x), module.integer("offset", least=1), module.integer("length")
    count = len(items) - offset + 2 + length if length < 0 else length
    if count < 1 or offset + count - 1 > len(items):
        raise ShapeError(f"a table of {len(items)} has no {length} items from item {offset} on")
    return items[offset - 1 : offset - 1 + count]


@translates("FlattenTable", takes_table=True)
def flatten_table(trace: Trace, module: Module, x: Activity) -> Activity:
    return list(leaves(as_table(x)))


@translates("SplitTable")
def split_table(trace: Trace, module: Module, x: Array) -> Activity:
    dimension = module.integer("dimension")
    axis = x.axis(dimension + (dimension > 0 and module.integer("nInputDims") == x.rank - 1))
    keeps_axis = module.flag("keepDim", False)
    parts = (
        narrowed(trace, module, x, axis, i, 1)
        if keeps_axis
        else selected(trace, module, x, axis, i)
        for i in range(x.size(axis))
    )
    gaps = Gaps.NONE if module.flag("contiguousOutput", False) else x.gaps_of_parts(axis)
    return [trace.buffers.view(part, x, gaps) for part in parts]


@translates("InternalSplitTensor")
def split_tensor(trace: Trace, module: Module, x: Array) -> Activity:
    dimension, count = module.sizes("dimension", "num")
    size = x.size(axis := x.axis(dimension))
    if not (length := size // count):
        raise ShapeError(f"dimension {dimension} of {x.type} has no {count} parts")
    # What is left over makes further parts.
    spans = ((start, min(length, size - start)) for start in range(0, size, length))
    parts = (narrowed(trace, module, x, axis, *span) for span in spans)
    gaps = x.gaps_of_parts(axis) if count > 1 else Gaps.NONE
    return [trace.buffers.view(part, x, gaps) for part in parts]


@translates("BifurcateSplitTable")
def bifurcate(trace: Trace, module: Module, x: Array) -> Activity:
    axis = x.axis(module.integer("dimension", least=1))
    half, rest = x.size(axis) // 2, -(-x.size(axis) // 2)
    return [narrowed(trace, module, x, axis, *part) for part in ((0, half), (half, rest))]
