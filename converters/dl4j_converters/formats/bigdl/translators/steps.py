"""Steps along one axis, from which several modules are made."""

from __future__ import annotations

from typing import Any

from dl4j_converters.errors import ShapeError
from dl4j_converters.formats.bigdl.arrays import Array, batch_error
from dl4j_converters.formats.bigdl.modules import Module
from dl4j_converters.formats.bigdl.trace import Trace
from dl4j_converters.network.types import TensorType
from dl4j_converters.nodes import operations
from dl4j_converters.nodes.operations import replaced
from dl4j_converters.nodes.pooling import GlobalPoolingLayer


def reshaped(
    trace: Trace, module: Module, x: Array, shape: tuple[int, ...], role: str | None = None
) -> Array:
    """Values that `shape` leaves over go into the batch axis."""
    had, size = TensorType((*x.sizes(), x.type.rows)).size or 0, TensorType(shape).size or 0
    if not size or had % size:
        if size > had and size % had == 0:
            raise batch_error(f"it merges {size // had} examples of {x.type} into {list(shape)}")
        raise ShapeError(f"it cannot reshape {x.type} to {list(shape)}")
    node = operations.Reshape(shape=shape, changes_rows=had // size != x.type.rows)
    return trace.add(module, node, x, shape=shape, rows=had // size, role=role)


def narrowed(
    trace: Trace,
    module: Module,
    x: Array,
    axis: int,
    start: int,
    count: int,
    role: str | None = None,
) -> Array:
    if start < 0 or count < 1 or start + count > (x.shape[axis] or start + count):
        raise ShapeError(
            f"dimension {axis + 2} of {x.type} has no {count} items from item {start + 1} on"
        )
    node = operations.Slice(axis=axis, start=start, stop=start + count)
    return trace.add(module, node, x, shape=replaced(x.shape, axis, count), role=role)


def selected(trace: Trace, module: Module, x: Array, axis: int, index: int) -> Array:
    """`index` counts from 0, or from -1 at the end."""
    if index == -1 and x.shape[axis] is None:
        node = operations.Slice(axis=axis, start=-1)
        part = trace.add(module, node, x, shape=replaced(x.shape, axis, 1), role="item")
    else:
        start = index + x.size(axis) if index < 0 else index
        part = narrowed(trace, module, x, axis, start, 1, "item")
    return squeezed(trace, module, part, axis)


def squeezed(trace: Trace, module: Module, x: Array, axis: int) -> Array:
    return trace.add(module, operations.Squeeze(axis=axis), x, shape=replaced(x.shape, axis))


def unsqueezed(trace: Trace, module: Module, x: Array, axis: int, role: str | None = None) -> Array:
    if x.shape.count(None) > 1:
        x.sizes()
    shape = (*x.shape[:axis], 1, *x.shape[axis:])
    return trace.add(module, operations.Unsqueeze(axis=axis), x, shape=shape, role=role)


def reduced(
    trace: Trace, module: Module, x: Array, kind: Any, axis: int, keeps_axis: bool = False
) -> Array:
    """`kind` is MAX, AVG or SUM."""
    pooling = GlobalPoolingLayer(pooling_type=kind, pooling_dimensions=(axis + 1,))
    if x.rank == 2:
        y = trace.add(module, pooling, unsqueezed(trace, module, x, 1, "column"))
        return y if keeps_axis else squeezed(trace, module, y, 0)
    y = trace.add(module, pooling, x, shape=replaced(x.shape, axis))
    return unsqueezed(trace, module, y, axis, "kept") if keeps_axis else y
