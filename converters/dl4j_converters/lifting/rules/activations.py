"""Activation functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import keras

import dl4j_layers
from dl4j_converters.authoring.factory import node
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lifting import layout
from dl4j_converters.lifting.arithmetic import affine, combined, joined
from dl4j_converters.lifting.builder import Lift, rule, rule_for
from dl4j_converters.lifting.held import Held, known
from dl4j_converters.lifting.rules.capsules import squashed
from dl4j_converters.lifting.rules.resizing import sliced
from dl4j_converters.lowering.rules.activations import FORMULAS, STOCK
from dl4j_converters.network.node import Activation
from dl4j_converters.nodes import activations as nodes

# Where two of DL4J's have one name in Keras, the first is the plainer.
_BY_NAME: dict[str, Activation] = {
    **{name: activation for activation, name in reversed(STOCK.items())},
    "leaky_relu": nodes.ActivationLReLU(alpha=0.2),
    "celu": nodes.ActivationELU(),
    "abs": nodes.ActivationLReLU(alpha=-1.0),
}
_REPLACEMENTS = {
    "gelu": "DL4J's GELU is an approximation; use keras.ops.gelu(x, approximate=True), or silu",
}


def name_of(function: Any) -> str | None:
    """Keras's name for one of its own functions. A user's may be named alike."""
    name = getattr(function, "__name__", "") if not isinstance(function, str) else function
    is_stock = isinstance(function, str) or getattr(keras.activations, name, None) is function
    return name if is_stock else None


def single(function: Any) -> Activation | None:
    """DL4J's one activation that computes a function, a name or an activation layer."""
    if not isinstance(function, keras.layers.Layer):
        return _BY_NAME.get(name_of(function) or "")
    cls = type(function)
    if cls is keras.layers.Activation:
        return single(function.activation)
    if cls is keras.layers.LeakyReLU:
        return nodes.ActivationLReLU(alpha=float(function.negative_slope))
    if cls is keras.layers.ELU:
        return nodes.ActivationELU(alpha=float(function.alpha))
    if cls is keras.layers.ReLU:
        return _relu(function.negative_slope, function.threshold, function.max_value)
    return _formula(function.formula, function.constants) if cls is dl4j_layers.Formula else None


def _relu(slope: float, threshold: float, most: float | None) -> Activation | None:
    """At the threshold itself Keras gives 0, and DL4J's ReLU the threshold."""
    if threshold:
        is_plain = not slope and most is None
        return nodes.ActivationThresholdedReLU(theta=float(threshold)) if is_plain else None
    if most is None:
        return nodes.ActivationLReLU(alpha=float(slope)) if slope else nodes.ActivationReLU()
    if most == 6 and not slope:
        return nodes.ActivationReLU6()
    return nodes.ActivationReLU(max=float(most), negative_slope=float(slope) or None)


def _formula(name: str, constants: dict[str, Any]) -> Activation | None:
    match name:
        case "relu" if not constants.get("threshold"):
            return _relu(constants.get("slope", 0), 0, constants.get("most"))
        case "relu":
            slope, threshold = constants.get("slope"), constants["threshold"]
            return nodes.ActivationReLU(
                max=constants.get("most"), threshold=threshold, negative_slope=slope
            )
        case "floor":
            return nodes.ActivationRReLU(l=constants["floor"], u=constants["floor"])
        case "thresholded_relu" | "threshold" if not constants.get("value"):
            return nodes.ActivationThresholdedReLU(theta=constants["theta"])
        case "elu":
            return nodes.ActivationELU(alpha=constants["alpha"])
        case "gelu" | "precise_gelu":
            return nodes.ActivationGELU(precise=name != "gelu")
        case "abs":
            return _BY_NAME[name]
    return next((cls() for cls, formula in FORMULAS.items() if formula == name), None)


def then_activated(
    lift: Lift, function: Any, make: Callable[[Activation], Held], takes_softmax: bool = False
) -> Held:
    """`make` adds a layer with the activation that it is given; what that cannot do follows it."""
    fused = single(function)
    if fused and (takes_softmax or not isinstance(fused, nodes.ActivationSoftmax)):
        return make(fused)
    return activated(lift, function, make(nodes.ActivationIdentity()), "activation")


def activated(lift: Lift, function: Any, x: Held, role: str | None = None) -> Held:
    if found := single(function):
        if isinstance(found, nodes.ActivationSoftmax):
            return softmax(lift, x, -1, role)
        return through(lift, found, x, role)
    if isinstance(function, keras.layers.Layer):
        result: Held = rule_for(function)(function, lift.inside(function), x)
        return result
    name = name_of(function)
    if name in _COMPOSED:
        return _COMPOSED[name](lift, x)
    if name is None:
        raise UnsupportedError("its activation is Python code; use one of Keras's own")
    advice = f"; {_REPLACEMENTS[name]}" if name in _REPLACEMENTS else ""
    raise UnsupportedError(f"DL4J has no exact form of the activation {name}{advice}")


def through(lift: Lift, activation: Activation, x: Held, role: str | None = "activation") -> Held:
    if isinstance(activation, nodes.ActivationIdentity):
        return x
    return lift.add(node("ActivationLayer", activation=activation), lift.writable(x), role=role)


def softmax(lift: Lift, x: Held, axes: Any, role: str | None = None) -> Held:
    """DL4J's runs over the last axis of its array."""
    if len(axes := keras.tree.flatten(axes)) != 1:
        raise UnsupportedError("DL4J's softmax runs over one axis; reshape the tensor first")
    axis, function = x.axis(axes[0]), nodes.ActivationSoftmax()
    if x.rank == 1:
        return through(lift, function, x, role)
    if x.rank == 2 and not x.is_folded:
        x = layout.arranged(lift, x, layout.leading(2, axis))
        return layout.per_channel(lift, x, lambda rows: through(lift, function, rows, role))
    order = (*(other for other in range(x.rank) if other != axis), axis)
    return through(lift, function, layout.arranged(lift, x, order), role)


def log_softmax(lift: Lift, x: Held, keras_axis: int = -1) -> Held:
    """DL4J has no logarithm, but log(e^a + e^b) is max(a, b) + softplus(-|a - b|)."""
    axis = x.axis(keras_axis)
    total = x = layout.arranged(lift, x, layout.leading(x.rank, axis))
    while (size := known((total.shape[axis],))[0]) > 1:
        half = size // 2
        pair = [sliced(lift, total, axis, slice(start, start + half)) for start in (0, half)]
        gap = through(lift, _BY_NAME["abs"], combined(lift, "Subtract", pair, "gap"))
        excess = through(lift, nodes.ActivationSoftPlus(), affine(lift, gap, -1))
        parts = [combined(lift, "Add", [combined(lift, "Max", pair, "larger"), excess], "sum")]
        parts += [sliced(lift, total, axis, slice(-1, None))] if size % 2 else []
        total = joined(lift, parts, axis, "sums")
    return combined(lift, "Subtract", [x, total])


def clipped(lift: Lift, x: Held, low: Any, high: Any) -> Held:
    """A bound may be None. One by itself may be an array."""
    low, high = (None if each in (math.inf, -math.inf) else each for each in (low, high))
    if (low, high) == (-1, 1):
        return through(lift, nodes.ActivationHardTanH(), x)
    if low == 0 and high is not None and high > 0:
        return through(lift, nodes.ActivationReLU(max=float(high)), x)
    x = x if low is None else at_least(lift, x, low)
    return x if high is None else affine(lift, at_least(lift, affine(lift, x, -1), -high), -1)


def at_least(lift: Lift, x: Held, floor: Any) -> Held:
    above = through(lift, nodes.ActivationReLU(), affine(lift, x, shift=-floor))
    return affine(lift, above, shift=floor)


def power(lift: Lift, x: Held, exponent: Any) -> Held:
    if exponent not in (1, 2, 3):
        raise UnsupportedError("DL4J has only the powers 1, 2 and 3")
    if exponent == 3:
        return through(lift, nodes.ActivationCube(), x)
    return combined(lift, "Product", [x] * int(exponent))


def _hard_sigmoid(lift: Lift, x: Held) -> Held:
    """Keras's has the slope 1/6, and DL4J's 1/5."""
    return affine(lift, through(lift, nodes.ActivationReLU6(), affine(lift, x, shift=3)), 1 / 6)


def tanh_gelu(lift: Lift, x: Held) -> Held:
    """(1 + tanh(z)) / 2 is sigmoid(2z). Neither of DL4J's own GELUs is this formula."""
    cubic = combined(lift, "Add", [x, affine(lift, power(lift, x, 3), 0.044715)], "cubic")
    gate = through(lift, nodes.ActivationSigmoid(), affine(lift, cubic, math.sqrt(8 / math.pi)))
    return combined(lift, "Product", [x, gate])


def hard_shrink(lift: Lift, x: Held, limit: float = 0.5) -> Held:
    beyond = nodes.ActivationThresholdedReLU(theta=limit)
    sides = [through(lift, beyond, side) for side in (x, affine(lift, x, -1))]
    return combined(lift, "Subtract", sides)


def soft_shrink(lift: Lift, x: Held, limit: float = 0.5) -> Held:
    return combined(lift, "Subtract", [x, clipped(lift, x, -limit, limit)])


def _scaled_softplus(lift: Lift, x: Held, beta: float) -> Held:
    return affine(lift, through(lift, nodes.ActivationSoftPlus(), affine(lift, x, beta)), 1 / beta)


_COMPOSED: dict[str | None, Callable[[Lift, Held], Held]] = {
    "hard_sigmoid": _hard_sigmoid,
    "hard_silu": lambda lift, x: combined(lift, "Product", [x, _hard_sigmoid(lift, x)]),
    "hard_shrink": hard_shrink,
    "soft_shrink": soft_shrink,
    "log_sigmoid": lambda lift, x: _scaled_softplus(lift, x, -1),
    "log_softmax": log_softmax,
    "sparse_sigmoid": lambda lift, x: affine(lift, clipped(lift, x, -1, 1), 0.5, 0.5),
    "tanh_shrink": lambda lift, x: combined(
        lift, "Subtract", [x, through(lift, nodes.ActivationTanH(), x)]
    ),
}


@rule(keras.layers.Activation)
def lift_activation(layer: Any, lift: Lift, x: Held) -> Held:
    return activated(lift, layer.activation, x)


@rule(keras.layers.LeakyReLU, keras.layers.ELU)
def lift_activation_with_constant(layer: Any, lift: Lift, x: Held) -> Held:
    return activated(lift, layer, x)


@rule(keras.layers.ReLU)
def lift_relu(layer: Any, lift: Lift, x: Held) -> Held:
    if found := single(layer):
        return through(lift, found, x, None)
    threshold = float(layer.threshold)
    y = through(lift, nodes.ActivationThresholdedReLU(theta=threshold), x, None)
    y = y if layer.max_value is None else clipped(lift, y, 0, layer.max_value)
    if not layer.negative_slope:
        return y
    below = through(lift, nodes.ActivationReLU(), affine(lift, x, -1, threshold))
    return combined(lift, "Add", [y, affine(lift, below, -layer.negative_slope)], "slope")


@rule(keras.layers.Softmax)
def lift_softmax(layer: Any, lift: Lift, x: Held) -> Held:
    return softmax(lift, x, layer.axis)


@rule(dl4j_layers.Formula)
def lift_formula(layer: Any, lift: Lift, x: Held) -> Held:
    constants = layer.constants
    if found := single(layer):
        return through(lift, found, x, None)
    match layer.formula:
        case "clip":
            return clipped(lift, x, constants["low"], constants["high"])
        case "constant":
            return affine(lift, x, 0, constants["value"])
        case "double_hard_sigmoid":
            return clipped(lift, affine(lift, x, 0.2, 0.5), 0, 1)
        case "power":
            return power(lift, x, constants["exponent"])
        case "shrink_hard":
            return hard_shrink(lift, x, constants["limit"])
        case "shrink_softly":
            return soft_shrink(lift, x, constants["limit"])
        case "softplus_beta":
            return _scaled_softplus(lift, x, constants["beta"])
        case "squash":
            return squashed(lift, x)
        case "threshold":
            theta, value = constants["theta"], constants["value"]
            above = nodes.ActivationThresholdedReLU(theta=theta - value)
            return affine(lift, through(lift, above, affine(lift, x, shift=-value)), shift=value)
    raise UnsupportedError(f"DL4J has no activation with the formula {layer.formula}")
