"""The functions of `keras.ops`, and Python's operators on tensors."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lifting import layout
from dl4j_converters.lifting.arithmetic import affine, combined, least, numbers
from dl4j_converters.lifting.builder import Lift, rule
from dl4j_converters.lifting.held import Held, known
from dl4j_converters.lifting.rules import activations, windows
from dl4j_converters.lifting.rules.dense import dense
from dl4j_converters.lifting.rules.pooling import reduced
from dl4j_converters.lifting.rules.resizing import picked, sliced
from dl4j_converters.nodes.activations import ActivationELU, ActivationLReLU

_ACTIVATIONS = {
    "Abs": "abs",
    "Absolute": "abs",
    "HardSigmoid": "hard_sigmoid",
    "HardSilu": "hard_silu",
    "HardTanh": "hard_tanh",
    "LogSigmoid": "log_sigmoid",
    "Relu": "relu",
    "Relu6": "relu6",
    "Selu": "selu",
    "Sigmoid": "sigmoid",
    "Silu": "silu",
    "Softplus": "softplus",
    "Softsign": "softsign",
    "SparseSigmoid": "sparse_sigmoid",
    "Tanh": "tanh",
    "TanhShrink": "tanh_shrink",
}
_REDUCTIONS = {"Mean": "mean", "Sum": "sum", "Max": "max", "Amax": "max"}


def _constant(value: Any) -> Any:
    if isinstance(value, Held):
        raise UnsupportedError("DL4J can do this only with a constant, not with another tensor")
    return numbers(value).astype(float)


def _number(value: Any) -> float:
    if (values := _constant(value)).size != 1:
        raise UnsupportedError("DL4J can do this only with a single number")
    return float(values.item())


@rule("Add", "Subtract", "Multiply", "Maximum", "Minimum")
def lift_arithmetic(operation: Any, lift: Lift, x1: Any, x2: Any) -> Held:
    name = type(operation).__name__
    if isinstance(x1, Held) and isinstance(x2, Held):
        if (x1.rank, x1.is_single) != (x2.rank, x2.is_single):
            raise UnsupportedError("it broadcasts along the batch axis; give both the same rank")
        op = {"Multiply": "Product", "Maximum": "Max"}.get(name, name)
        return least(lift, [x1, x2]) if name == "Minimum" else combined(lift, op, [x1, x2])
    x, other = (x1, _constant(x2)) if isinstance(x1, Held) else (x2, _constant(x1))
    match name:
        case "Add":
            return affine(lift, x, shift=other)
        case "Subtract":
            return affine(lift, x, 1, -other) if x is x1 else affine(lift, x, -1, other)
        case "Multiply":
            return affine(lift, x, other)
        case "Maximum":
            return activations.at_least(lift, x, other)
    return affine(lift, activations.at_least(lift, affine(lift, x, -1), -other), -1)


@rule("Divide", "TrueDivide")
def lift_divide(operation: Any, lift: Lift, x1: Any, x2: Any) -> Held:
    with np.errstate(divide="ignore"):
        return affine(lift, x1, 1 / _constant(x2))


@rule("Negative")
def lift_negative(operation: Any, lift: Lift, x: Held) -> Held:
    return affine(lift, x, -1)


@rule("Square", "Power")
def lift_power(operation: Any, lift: Lift, x1: Any, x2: Any = 2) -> Held:
    return activations.power(lift, x1, _number(x2))


@rule("Clip")
def lift_clip(operation: Any, lift: Lift, x: Held) -> Held:
    low, high = (None if n is None else _number(n) for n in (operation.x_min, operation.x_max))
    return activations.clipped(lift, x, low, high)


@rule("Matmul")
def lift_matmul(operation: Any, lift: Lift, x1: Any, x2: Any) -> Held:
    if (matrix := _constant(x2)).ndim != 2:
        raise UnsupportedError("DL4J can multiply only by a constant with two axes")
    return dense(lift, x1, {"W": matrix}, is_constant=True)


@rule(*_ACTIVATIONS)
def lift_activation(operation: Any, lift: Lift, x: Held) -> Held:
    return activations.activated(lift, _ACTIVATIONS[type(operation).__name__], x)


@rule("LeakyRelu")
def lift_leaky_relu(operation: Any, lift: Lift, x: Held) -> Held:
    return activations.through(lift, ActivationLReLU(alpha=operation.negative_slope), x, None)


@rule("Elu")
def lift_elu(operation: Any, lift: Lift, x: Held) -> Held:
    return activations.through(lift, ActivationELU(alpha=operation.alpha), x, None)


@rule("Gelu")
def lift_gelu(operation: Any, lift: Lift, x: Held) -> Held:
    if operation.approximate:
        return activations.tanh_gelu(lift, x)
    return activations.activated(lift, "gelu", x)


@rule("Softmax")
def lift_softmax(operation: Any, lift: Lift, x: Held) -> Held:
    return activations.softmax(lift, x, 0 if operation.axis is None else operation.axis)


@rule("LogSoftmax")
def lift_log_softmax(operation: Any, lift: Lift, x: Held) -> Held:
    return activations.log_softmax(lift, x, operation.axis or 0)


@rule("Cast")
def lift_cast(operation: Any, lift: Lift, x: Held) -> Held:
    if operation.dtype not in ("float32", "float64"):
        raise UnsupportedError(f"a DL4J network has one type throughout, and no {operation.dtype}")
    return x


@rule(*_REDUCTIONS)
def lift_reduction(operation: Any, lift: Lift, x: Held) -> Held:
    axes = list(map(x.axis, keras.tree.flatten(0 if operation.axis is None else operation.axis)))
    return reduced(lift, x, _REDUCTIONS[type(operation).__name__], axes, operation.keepdims)


@rule("Reshape")
def lift_reshape(operation: Any, lift: Lift, x: Held) -> Held:
    rows, *shape = operation.newshape
    if (
        rows not in (-1, None)
        or -1 in shape
        or (None not in x.shape and np.prod(shape) != x.type.size)
    ):
        raise UnsupportedError("it may move values between examples; use the layer Reshape")
    return layout.reshaped(lift, x, shape)


@rule("ExpandDims")
def lift_expand(operation: Any, lift: Lift, x: Held) -> Held:
    return expanded(lift, x, operation.axis)


def expanded(lift: Lift, x: Held, new_axes: Any) -> Held:
    shape = [] if x.is_single else list(x.shape)
    axes = keras.tree.flatten(new_axes)
    for axis in sorted(each % (len(shape) + len(axes) + 1) for each in axes):
        if axis == 0:
            raise UnsupportedError("it puts an axis before the batch")
        shape.insert(axis - 1, 1)
    return layout.reshaped(lift, x, shape)


@rule("Squeeze")
def lift_squeeze(operation: Any, lift: Lift, x: Held) -> Held:
    axes = list(map(x.axis, keras.tree.flatten(0 if operation.axis is None else operation.axis)))
    return layout.reshaped(lift, x, [n for axis, n in enumerate(x.shape) if axis not in axes])


@rule("Transpose")
def lift_transpose(operation: Any, lift: Lift, x: Held) -> Held:
    return x.permuted(tuple(map(x.axis, (operation.axes or (0, 0))[1:])))


@rule("Flip")
def lift_flip(operation: Any, lift: Lift, x: Held) -> Held:
    for axis in keras.tree.flatten(operation.axis or 0):
        x = sliced(lift, x, x.axis(axis), slice(None, None, -1))
    return x


@rule("Split")
def lift_split(operation: Any, lift: Lift, x: Held) -> list[Held]:
    axis = x.axis(operation.axis)
    parts = np.split(np.arange(*known((x.shape[axis],))), operation.indices_or_sections)
    if not all(map(len, parts)):
        raise UnsupportedError("one of its parts is empty")
    return [sliced(lift, x, axis, slice(int(part[0]), int(part[-1]) + 1)) for part in parts]


@rule("Pad")
def lift_pad(operation: Any, lift: Lift, x: Held, constant_values: Any = None) -> Held:
    rows, *margins = np.broadcast_to(operation.pad_width, (x.rank + 1, 2)).tolist()
    whole = [axis for axis in x.order if not any(margins[axis])]
    if operation.mode != "constant" or constant_values or any(rows) or not whole or x.rank > 4:
        raise UnsupportedError("DL4J pads only with zeros, and never every axis or the batch")
    x = layout.arranged(lift, x, layout.leading(x.rank, whole[0]))
    return windows.zero_padded(lift, x, [margins[axis] for axis in x.order[1:]], None)


@rule("GetItem")
def lift_get_item(operation: Any, lift: Lift, x: Held, key: Any) -> Held:
    # A file gives a tuple back as a list, which Keras takes for a tuple.
    parts = list(key) if isinstance(key, tuple | list) else [key]
    if not all(part is None or part is ... or isinstance(part, int | slice) for part in parts):
        raise UnsupportedError("DL4J can index only with numbers and slices")
    shape = [] if x.is_single else list(x.shape)
    rest = [slice(None)] * (len(shape) + 1 - sum(isinstance(part, int | slice) for part in parts))
    at = parts.index(...) if ... in parts else len(parts)
    parts[at : at + 1] = rest
    if parts.pop(0) != slice(None):
        raise UnsupportedError("it works along the batch axis, which DL4J's layers do not")
    for axis, part in reversed(list(enumerate(each for each in parts if each is not None))):
        x = sliced(lift, x, axis, part) if isinstance(part, slice) else picked(lift, x, axis, part)
    sizes = iter(x.shape)
    kept = [1 if part is None else next(sizes) for part in parts if not isinstance(part, int)]
    return layout.reshaped(lift, x, kept)
