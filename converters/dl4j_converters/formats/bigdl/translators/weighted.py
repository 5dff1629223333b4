"""Linear, lookup tables, and weights that apply element by element."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from dl4j_converters.errors import FileFormatError, ShapeError, UnsupportedError
from dl4j_converters.formats.bigdl.arrays import Activity, Array, batch_error
from dl4j_converters.formats.bigdl.modules import Module, StoredTensor
from dl4j_converters.formats.bigdl.trace import Trace, translates
from dl4j_converters.formats.bigdl.translators.activations import scaled
from dl4j_converters.formats.bigdl.weights import Computed
from dl4j_converters.network.types import common_shape, viewed
from dl4j_converters.nodes import operations
from dl4j_converters.nodes.activations import ActivationIdentity
from dl4j_converters.nodes.dense import DenseLayer, PReLULayer

_TABLE_AND_LINEAR = ("LookupTable", "Linear")


def along(x: Array, axis: int, size: int) -> tuple[int, ...]:
    """The shape of a weight that varies along only this axis."""
    return tuple(size if each == axis else 1 for each in range(len(x.shape)))


def weighted(
    trace: Trace,
    module: Module,
    x: Array,
    shape: tuple[int, ...],
    role: str | None = None,
    **weights: StoredTensor,
) -> Array:
    """Multiplies by the weight `W` and adds `b`, where they are given."""
    if common_shape(tuple(None if n == 1 else n for n in shape), x.shape) is None:
        raise ShapeError(f"its weights of shape {list(shape)} do not fit {x.type}")
    varying = [x.size(axis) for axis, size in enumerate(shape) if size > 1]
    if len(varying) != 1 and x.shape.count(None) > 1:
        x.sizes()
    node = operations.Weighted(shape=shape, multiplies="W" in weights, adds="b" in weights)
    return trace.add(module, node, x, weights=weights, role=role)


@translates("Linear")
def linear(trace: Trace, module: Module, x: Array) -> Activity:
    n_in, n_out = module.sizes("inputSize", "outputSize")
    kernel, *bias = module.kernel_and_bias((n_out, n_in), (n_out,), module.flag("withBias"))
    viewed(x.type, 0, channels=n_in)
    if trace.ties.joins(kernel, *_TABLE_AND_LINEAR):
        table = operations.Lookup(rows=n_out, columns=n_in, is_reversible=True, reverse=True)
        y = trace.add(module, table, x, shape=(n_out,), weights={"W": kernel})
    else:
        weights: dict[str, Any] = {"W": Computed(np.transpose, (kernel,))}
        if bias and not trace.ties.is_partial(module):
            weights["b"] = bias.pop()
        node = DenseLayer(
            n_in=n_in, n_out=n_out, has_bias="b" in weights, activation_fn=ActivationIdentity()
        )
        y = trace.add(module, node, x, weights=weights)
    return weighted(trace, module, y, (n_out,), "bias", b=bias[0]) if bias else y


@translates("LookupTable")
def lookup_table(trace: Trace, module: Module, x: Array) -> Activity:
    rows, columns = module.sizes("nIndex", "nOutput")
    (table,) = module.tensors((rows, columns))
    x.require_rank(1, 2)
    most, power = module.number("maxNorm"), module.number("normType")
    padding = module.number("paddingValue") if module.flag("maskZero", False) else 0
    is_bounded = most < sys.float_info.max
    if padding and not 1 <= padding < rows + 1:
        raise FileFormatError(f"paddingValue must be an id from 1 to {rows}, not {padding}")
    if is_bounded and not 0 < power < math.inf:
        raise FileFormatError(f"normType must be positive and finite, not {power}")
    is_reversible = trace.ties.joins(table, *_TABLE_AND_LINEAR)
    if is_bounded or padding:
        if not trace.ties.is_used_alike(module, "maxNorm", "normType", "maskZero", "paddingValue"):
            raise UnsupportedError(
                "maxNorm or maskZero changes its weights, which a module with other settings "
                "shares; give it weights of its own and save the model again"
            )
        trace.warn(module, "maxNorm and maskZero are applied to its rows now, but not in training")

    def as_looked_up(stored: Any) -> Any:
        values = stored.reshape(rows, columns).astype(np.float64)
        if padding:
            values[int(padding) - 1] = 0
        if is_bounded:
            norms = np.sum(np.abs(values) ** power, axis=1, keepdims=True) ** (1 / power)
            values *= np.where(norms > most, most / (norms + 1e-7), 1)
        return values

    # Zoo's Embedding says so if it froze its table.
    is_trained = all(each.flag("trainable", True) for each in module.lineage)
    node = operations.Lookup(
        rows=rows, columns=columns, is_reversible=is_reversible, is_trained=is_trained
    )
    weights: Any = {"W": Computed(as_looked_up, (table,)) if is_bounded or padding else table}
    return trace.add(module, node, x, shape=(*x.shape, columns), weights=weights)


@translates("WordEmbedding")
def word_embedding(trace: Trace, module: Module, x: Array) -> Activity:
    """The module that this layer holds is an Identity, which it never runs."""
    rows, columns = module.sizes("inputDim", "outputDim")
    (table,) = module.tensors((rows, columns))
    x.require_rank(2)
    node = operations.Lookup(rows=rows, columns=columns, is_trained=False)
    ids = scaled(trace, module, x, shift=1.0)
    return trace.add(module, node, ids, shape=(*x.shape, columns), weights={"W": table})


@translates("InternalParameter", "InternalConstant")
def parameter(trace: Trace, module: Module, x: Array) -> Activity:
    if not module.parameters:
        raise UnsupportedError(
            "it holds no values: saveModule empties it once the model has run in the same "
            "process; build the model again, set its weights, and save it before it runs"
        )
    if [bool(tensor.shape) for tensor in module.parameters] != [True]:
        raise FileFormatError("it must hold one tensor with at least one dimension")
    (tensor,) = module.parameters
    node = operations.Constant(shape=tensor.shape, is_trained=module.flag("trainable", False))
    rows, *shape = tensor.shape
    return trace.add(module, node, like=x, shape=tuple(shape), rows=rows, weights={"W": tensor})


def _only_wide_axis(sizes: tuple[int, ...]) -> int | None:
    wide = [axis for axis, size in enumerate(sizes) if size > 1]
    return wide[0] if len(wide) == 1 else None


def _with_batch(x: Array, sizes: tuple[int, ...]) -> tuple[int, ...]:
    if len(sizes) == x.rank and sizes[0] != 1:
        raise batch_error(f"its weights of shape {list(sizes)} span the batch of {x.type}")
    return sizes if len(sizes) == x.rank else (1, *sizes)


def multiplier_shape(module: Module, x: Array, sizes: tuple[int, ...]) -> tuple[int, ...]:
    expanded, count = _with_batch(x, sizes), math.prod(sizes)
    if (wide := _only_wide_axis(expanded)) is None:
        return expanded[1:]
    if len(expanded) <= x.rank and module.release >= (0, 9):
        return along(x, wide - 1, count)
    # BigDL takes the first dimension that has as many items as the weight.
    axis = next((axis for axis in range(len(x.shape)) if x.size(axis) == count), None)
    if axis is None:
        raise ShapeError(f"no dimension of {x.type} has the {count} items of its weights")
    return along(x, axis, count)


def addend_shape(x: Array, sizes: tuple[int, ...]) -> tuple[int, ...]:
    # BigDL counts this position from the batch, even if the sizes leave the batch out.
    if wide := _only_wide_axis(sizes):
        return along(x, x.axis(wide + 1), sizes[wide])
    return _with_batch(x, sizes)[1:]


@translates("CMul", keeps_shape=True)
def multiply(trace: Trace, module: Module, x: Array) -> Activity:
    sizes = module.integers("size", least=1)
    return weighted(
        trace, module, x, multiplier_shape(module, x, sizes), W=module.tensors(sizes)[0]
    )


@translates("CAdd", keeps_shape=True)
def add(trace: Trace, module: Module, x: Array) -> Activity:
    sizes = module.integers("size", least=1)
    return weighted(trace, module, x, addend_shape(x, sizes), b=module.tensors(sizes)[0])


@translates("Scale", keeps_shape=True)
def scale(trace: Trace, module: Module, x: Array) -> Activity:
    sizes = module.integers("size", least=1)
    multiplier, addend = module.tensors(sizes, sizes)
    first, second = multiplier_shape(module, x, sizes), addend_shape(x, sizes)
    if first == second:
        return weighted(trace, module, x, first, W=multiplier, b=addend)
    y = weighted(trace, module, x, first, W=multiplier)
    return weighted(trace, module, y, second, "bias", b=addend)


@translates("Mul", keeps_shape=True)
def multiply_by_one_number(trace: Trace, module: Module, x: Array) -> Activity:
    return weighted(trace, module, x, (1,) * len(x.shape), W=module.tensors((1,))[0])


@translates("Add", keeps_shape=True)
def add_to_each_value(trace: Trace, module: Module, x: Array) -> Activity:
    (bias,) = module.tensors(module.sizes("inputSize"))
    if math.prod(x.sizes()) != bias.size:
        raise ShapeError(f"it takes {bias.size} values for each example, but is given {x.type}")
    return weighted(trace, module, x, x.sizes(), b=bias)


@translates("PReLU", keeps_shape=True)
def prelu(trace: Trace, module: Module, x: Array) -> Activity:
    channels = module.integer("nOutputPlane", least=0)
    (slopes,) = module.tensors((channels or 1,))
    x.require_rank(*((2, 3, 4, 5) if not channels else (2, 4)))
    if channels:
        viewed(x.type, x.rank - 2, channels=channels)
    shared = tuple(range(2 if channels else 1, x.rank))
    node = PReLULayer(input_shape=along(x, 0, slopes.size), shared_axes=shared)
    return trace.add(module, node, x, weights={"W": slopes})
