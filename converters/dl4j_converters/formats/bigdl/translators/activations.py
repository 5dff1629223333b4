"""Element-wise functions, softmax and noise."""

from __future__ import annotations

from typing import Any

from dl4j_converters.errors import FileFormatError, UnsupportedError
from dl4j_converters.formats.bigdl.arrays import Activity, Array
from dl4j_converters.formats.bigdl.modules import Module
from dl4j_converters.formats.bigdl.trace import Trace, translates
from dl4j_converters.network.node import Activation, Operation
from dl4j_converters.nodes import activations as dl4j
from dl4j_converters.nodes import operations
from dl4j_converters.nodes.dense import ActivationLayer
from dl4j_converters.nodes.vertices import ScaleVertex, ShiftVertex

_AS_IN_DL4J: dict[str, Activation] = {
    "ReLU": dl4j.ActivationReLU(),
    "ReLU6": dl4j.ActivationReLU6(),
    "Tanh": dl4j.ActivationTanH(),
    "Sigmoid": dl4j.ActivationSigmoid(),
    "SoftSign": dl4j.ActivationSoftSign(),
    "Abs": dl4j.Transform(_class_name="abs"),
}
_FUNCTIONS = {
    "Exp": "exponential",
    "InternalERF": "erf",
    "Log": "log",
    "LogSigmoid": "log_sigmoid",
    "TanhShrink": "tanh_shrink",
}
_WITH_CONSTANTS = (
    *("Threshold", "BinaryThreshold", "HardTanh", "Clamp", "HardSigmoid", "ELU", "LeakyReLU"),
    *("RReLU", "SoftPlus", "SoftShrink", "HardShrink", "Negative", "MulConstant", "AddConstant"),
)
ELEMENT_WISE = (*_AS_IN_DL4J, *_FUNCTIONS, *_WITH_CONSTANTS)


def is_in_place(module: Module) -> bool:
    return module.flag("ip", False) or module.flag("inplace", False)


def _function(name: str, **constants: float) -> operations.Function:
    return operations.Function(name=name, constants=constants)


def operation(module: Module, dtype: str) -> Operation:
    """An `Activation` where DL4J has the same function, so that a recurrent cell can take it."""
    match module.kind:
        case "Threshold":
            theta, value = module.number("th"), module.number("v")
            is_relu = theta == value == 0
            return (
                _AS_IN_DL4J["ReLU"] if is_relu else _function("threshold", theta=theta, value=value)
            )
        case "BinaryThreshold":
            return _function("above", theta=module.number("th"))
        case "HardTanh" | "Clamp":
            names = ("minV", "maxV") if module.kind == "Clamp" else ("minValue", "maxValue")
            low, high = map(module.number, names)
            is_stock = (low, high) == (-1, 1)
            return dl4j.ActivationHardTanH() if is_stock else _function("clip", low=low, high=high)
        case "HardSigmoid":
            # DL4J's slope is 0.2 rounded to float.
            in_double = dl4j.Transform(_class_name="double_hard_sigmoid")
            return in_double if dtype == "float64" else dl4j.ActivationHardSigmoid()
        case "ELU":
            return dl4j.ActivationELU(alpha=module.number("alpha"))
        case "LeakyReLU":
            slope = module.number("negval")
            if module.release < (0, 5) and is_in_place(module):
                return _function("threshold", theta=0.0, value=slope)
            return dl4j.ActivationLReLU(alpha=slope)
        case "RReLU":
            return dl4j.ActivationLReLU(alpha=(module.number("lower") + module.number("upper")) / 2)
        case "SoftPlus":
            beta = module.number("beta")
            is_stock = beta == 1 and dtype != "float64"
            return dl4j.ActivationSoftPlus() if is_stock else _function("softplus_beta", beta=beta)
        case "SoftShrink" | "HardShrink":
            name = "shrink_softly" if module.kind == "SoftShrink" else "shrink_hard"
            return _function(name, limit=module.number("lambda"))
        case "Negative":
            return ScaleVertex(scale_factor=-1.0)
        case "MulConstant":
            return ScaleVertex(scale_factor=module.number("constant"))
        case "AddConstant":
            return ShiftVertex(shift_factor=module.number("constant_scalar"))
    return _AS_IN_DL4J.get(module.kind) or _function(_FUNCTIONS[module.kind])


@translates(*ELEMENT_WISE, keeps_shape=True)
def element_wise(trace: Trace, module: Module, x: Array) -> Activity:
    node = operation(module, trace.dtype)
    if module.kind == "InternalERF" and module.release >= (2, 0):
        x.require_contiguous()
    if module.kind == "RReLU":
        trace.warn(module, "it keeps its mean slope in training too, where BigDL draws the slopes")
    node = ActivationLayer(activation_fn=node) if isinstance(node, Activation) else node
    y = trace.add(module, node, x)
    return trace.buffers.write(module, y, x) if is_in_place(module) else y


def scaled(trace: Trace, module: Module, x: Array, scale: float = 1.0, shift: float = 0.0) -> Array:
    if scale != 1:
        x = trace.add(module, ScaleVertex(scale_factor=scale), x, role="scaled")
    return trace.add(module, ShiftVertex(shift_factor=shift), x, role="shifted") if shift else x


def powered(trace: Trace, module: Module, x: Array, power: float, role: str | None = None) -> Array:
    node = _function("linear") if power == 1 else _function("power", exponent=float(power))
    return trace.add(module, node, x, role=role)


@translates("Power", "Sqrt", "Square", keeps_shape=True)
def power(trace: Trace, module: Module, x: Array) -> Activity:
    if module.kind != "Power":
        return powered(trace, module, x, 0.5 if module.kind == "Sqrt" else 2)
    x = scaled(trace, module, x, module.number("scale"), module.number("shift"))
    return powered(trace, module, x, module.number("power"))


@translates("SoftMax", "SoftMin", "InternalSoftMax", keeps_shape=True)
def softmax(trace: Trace, module: Module, x: Array) -> Activity:
    if module.kind == "InternalSoftMax" or (module.kind == "SoftMax" and module.release >= (2, 0)):
        return trace.add(module, operations.Softmax(axis=x.axis(-1)), x)
    x.require_rank(1, 2, 3, 4)
    if (position := module.integer("pos", 1)) not in (1, 1 - x.rank):
        raise UnsupportedError(
            f"with pos {position}, BigDL computes only the first example of a batch; use pos 1"
        )
    # An odd rank is taken for a single example, whose first dimension holds the classes.
    axis = x.axis(1 if x.rank % 2 else 2)
    x = scaled(trace, module, x, -1.0 if module.kind == "SoftMin" else 1.0)
    return trace.add(module, operations.Softmax(axis=axis), x)


@translates("LogSoftMax", keeps_shape=True)
def log_softmax(trace: Trace, module: Module, x: Array) -> Activity:
    x.require_rank(2)
    return trace.add(module, _function("log_softmax"), x)


def rate(module: Module, name: str) -> float:
    if not 0 <= (value := module.number(name)) < 1:
        raise FileFormatError(f"attribute {name} must be at least 0 and below 1, not {value}")
    return value


@translates("Dropout", keeps_shape=True)
def dropout(trace: Trace, module: Module, x: Array) -> Activity:
    amount = rate(module, "initP")
    y = trace.add(module, operations.Noise(layer="Dropout", amount=amount), x)
    if module.flag("scale"):
        return trace.buffers.view(y, x) if is_in_place(module) else y
    # Keras scales up in training; this scales both modes back down, as BigDL has them.
    y = scaled(trace, module, y, 1 - amount)
    return trace.buffers.write(module, y, x) if is_in_place(module) else y


@translates("SpatialDropout1D", "SpatialDropout2D", "SpatialDropout3D", keeps_shape=True)
def spatial_dropout(trace: Trace, module: Module, x: Array) -> Activity:
    amount, count = rate(module, "initP"), int(module.kind[-2])
    x.require_rank(count + 2)
    first = 0 if count == 1 or module.is_channels_last() else 1
    node = operations.Noise(
        layer="Dropout", amount=amount, shared_axes=tuple(range(first, first + count))
    )
    return scaled(trace, module, trace.add(module, node, x), 1 - amount)


@translates("GaussianDropout", "GaussianNoise", keeps_shape=True)
def gaussian(trace: Trace, module: Module, x: Array) -> Activity:
    layer: Any = module.kind
    amount = rate(module, "rate") if layer == "GaussianDropout" else module.number("stddev")
    if not 0 <= amount <= 1:
        trace.warn(module, f"its noise of {amount} is left out, since Keras takes 0 to 1")
        amount = 0.0
    return trace.add(module, operations.Noise(layer=layer, amount=amount), x)


@translates("Masking", keeps_shape=True)
def masking(trace: Trace, module: Module, x: Array) -> Activity:
    x.require_rank(3)
    return trace.add(module, operations.ZeroSteps(value=module.number("maskValue")), x, x)
