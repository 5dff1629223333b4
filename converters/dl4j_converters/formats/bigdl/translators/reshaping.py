"""Modules that give the same values another shape. In BigDL most share their input's memory."""

from __future__ import annotations

import math
from dataclasses import replace

from dl4j_converters.errors import FileFormatError, ShapeError, UnsupportedError
from dl4j_converters.formats.bigdl.arrays import Activity, Array, Gaps, batch_error
from dl4j_converters.formats.bigdl.modules import Module
from dl4j_converters.formats.bigdl.trace import Trace, translates
from dl4j_converters.formats.bigdl.translators.steps import reshaped, squeezed, unsqueezed
from dl4j_converters.nodes import operations

_WHOLE_TENSOR = 1
_UNSET = -(1 << 31)


@translates("Identity", "Input", "Contiguous", "Echo", takes_table=True, keeps_shape=True)
def identity(trace: Trace, module: Module, x: Activity) -> Activity:
    return replace(x, gaps=Gaps.NONE) if module.kind == "Contiguous" and isinstance(x, Array) else x


def _each_example(trace: Trace, module: Module, x: Array, sizes: tuple[int, ...]) -> Array:
    count, stated = math.prod(x.sizes()), math.prod(size for size in sizes if size != -1)
    shape = tuple(count // stated if size == -1 else size for size in sizes)
    if math.prod(shape) != count:
        raise ShapeError(f"it cannot reshape each example of {x.type} to {list(sizes)}")
    return replace(trace.buffers.view(reshaped(trace, module, x, shape), x), gaps=Gaps.NONE)


@translates("Reshape")
def reshape(trace: Trace, module: Module, x: Array) -> Activity:
    sizes = module.integers("size", least=1)
    if module.integer("batchMode") == _WHOLE_TENSOR:
        raise batch_error(f"with batchMode false it reshapes the whole batch to {list(sizes)}")
    return _each_example(trace, module, x, sizes)


@translates("View")
def view(trace: Trace, module: Module, x: Array) -> Activity:
    sizes = module.integers("sizes", least=-1)
    if min(sizes) < 1:
        raise UnsupportedError(f"BigDL itself cannot run a View of {list(sizes)}; use InferReshape")
    return trace.buffers.view(reshaped(trace, module, x, sizes), x)


@translates("InferReshape")
def infer_reshape(trace: Trace, module: Module, x: Array) -> Activity:
    stated, keeps_batch = module.integers("size", least=-1), module.flag("batchMode")
    if stated.count(-1) > 1:
        raise FileFormatError(f"only one size may be -1, not {list(stated)}")
    first = stated[0]
    if first == 0 if keeps_batch else first > 0:
        raise batch_error(f"its sizes {list(stated)} tie the batch to another size")
    # A 0 copies the input's size at its own position, which counts the batch in either mode.
    rest = tuple(size or x.size(x.axis(at)) for at, size in enumerate(stated[1:], start=2))
    if keeps_batch or first == 0:
        return _each_example(trace, module, x, (first, *rest) if keeps_batch else rest)
    return trace.buffers.view(reshaped(trace, module, x, rest), x)


@translates("Transpose")
def transpose(trace: Trace, module: Module, x: Array) -> Activity:
    order = list(range(1, x.rank + 1))
    for index in range(module.integer("size")):
        first, second = module.integers(f"permutation_{index}", count=2, least=1)
        if max(first, second) > x.rank:
            raise ShapeError(f"it swaps dimensions {first} and {second}, but is given {x.type}")
        order[first - 1], order[second - 1] = order[second - 1], order[first - 1]
    if order[0] != 1:
        raise batch_error(f"it moves the batch axis of {x.type}")
    axes = tuple(dimension - 2 for dimension in order[1:])
    return trace.add(
        module, operations.Permute(axes=axes), x, shape=tuple(x.shape[a] for a in axes)
    )


@translates("Squeeze")
def squeeze(trace: Trace, module: Module, x: Array) -> Activity:
    if not module.get("dims", tuple, ()):
        dimensions = [axis + 2 for axis, size in enumerate(x.sizes()) if size == 1][::-1]
    else:
        # Up to 0.5 the saved dimensions have the batch added already.
        shift = module.flag("batchMode") and module.release >= (0, 6)
        dimensions = [dimension + shift for dimension in module.integers("dims", least=1)]
    y = x
    for dimension in dimensions:
        if y.size(axis := y.axis(dimension)) == 1:
            y = trace.buffers.view(squeezed(trace, module, y, axis), x)
    return y


@translates("Unsqueeze")
def unsqueeze(trace: Trace, module: Module, x: Array) -> Activity:
    is_single = isinstance(module.attributes.get("pos"), int)
    stated = (module.integer("pos"),) if is_single else module.integers("pos")
    unbatched_rank = module.integer("numInputDims")
    shift = 0 if unbatched_rank == _UNSET else x.rank - unbatched_rank
    if shift < 0:
        raise ShapeError(f"it takes {unbatched_rank} or more dimensions, not {x.type}")
    if x.is_fixed and (stated, shift) == ((1,), 0):
        # Autograd's way to give a parameter an axis for the batch.
        return trace.buffers.view(reshaped(trace, module, x, x.whole_sizes()), x)
    axes = [x.axis(max((p if p > 0 else x.rank + p + 1) + shift, 0), extra=1) for p in stated]
    y = x
    while axes:
        axis, *later = axes
        y = unsqueezed(trace, module, y, axis)
        axes = [each + (each > axis) for each in later]
    return replace(y, gaps=x.gaps) if module.release >= (0, 10) else trace.buffers.view(y, x)
