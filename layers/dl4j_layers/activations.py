"""Activation functions that Keras lacks, or defines differently."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from keras import ops

from dl4j_layers._base import KeepsShape, Tensor, registered

# Constants meet tensors through Python's operators, which keep float64's precision.
# DL4J writes these as float literals, so they have that rounding in double networks too.
_FIFTH, _GELU, _TANH_GAIN, _TANH_QUARTIC = np.array([0.2, 1.702, 1.7159, 1.41645], "f4").tolist()


def _at_least(x: Tensor, floor: float) -> Tensor:
    return ops.where(x < floor, ops.zeros_like(x) + floor, x)


def _relu(x: Tensor, slope: float = 0, threshold: float = 0, most: float | None = None) -> Tensor:
    x = ops.where(x >= threshold, x, slope * (x - threshold))
    return x if most is None else -_at_least(-x, -most)


def _elu(x: Tensor, alpha: float) -> Tensor:
    return ops.where(x > 0, x, alpha * ops.elu(x))


def _rational_tanh(x: Tensor) -> Tensor:
    y = x * (2 / 3)
    return (
        _TANH_GAIN
        * ops.sign(y)
        * (1 - 1 / (1 + ops.abs(y) + y * y + _TANH_QUARTIC * ops.square(y * y)))
    )


def _precise_gelu(x: Tensor) -> Tensor:
    # DL4J has the constant inside the cube.
    return 0.5 * x * (1 + ops.tanh(math.sqrt(2 / math.pi) * (x + (0.044715 * x) ** 3)))


def _threshold(x: Tensor, theta: float, value: float) -> Tensor:
    return ops.where(x <= theta, ops.zeros_like(x) + value, x)


def _clip(x: Tensor, low: float, high: float) -> Tensor:
    return -_at_least(-_at_least(x, low), -high)


def _shrink_hard(x: Tensor, limit: float) -> Tensor:
    return ops.where(ops.abs(x) > limit, x, ops.zeros_like(x))


def _softplus_beta(x: Tensor, beta: float) -> Tensor:
    return ops.where(beta * x > 20, x, ops.softplus(beta * x) / beta)


def squash(x: Tensor) -> Tensor:
    square = ops.sum(x * x, axis=-1, keepdims=True)
    return x * square / ((1 + square) * ops.sqrt(square + 1e-5))


_FORMULAS: dict[str, Callable[..., Tensor]] = {
    "abs": ops.abs,
    "exp": ops.exp,
    "sign": ops.sign,
    "sin": ops.sin,
    "step": lambda x: ops.cast(x > 0, x.dtype),
    "cube": lambda x: x * x * x,
    "elu": _elu,
    "floor": _at_least,
    "gelu": lambda x: x * ops.sigmoid(_GELU * x),
    "hard_sigmoid": lambda x: ops.clip(_FIFTH * x + 0.5, 0, 1),
    "precise_gelu": _precise_gelu,
    "rational_tanh": _rational_tanh,
    "rectified_tanh": lambda x: ops.relu(ops.tanh(x)),
    "relu": _relu,
    "squash": squash,
    "thresholded_relu": lambda x, theta: ops.where(x > theta, x, ops.zeros_like(x)),
    # These have no class in DL4J.
    "above": lambda x, theta: ops.cast(x > theta, x.dtype),
    "clip": _clip,
    "constant": lambda x, value: ops.zeros_like(x) + value,
    "double_hard_sigmoid": lambda x: _clip(0.2 * x + 0.5, 0, 1),
    "erf": ops.erf,
    "log": ops.log,
    "power": lambda x, exponent: x * x if exponent == 2 else x**exponent,
    "shrink_hard": _shrink_hard,
    "shrink_softly": lambda x, limit: x - _clip(x, -limit, limit),
    "softplus_beta": _softplus_beta,
    "threshold": _threshold,
}


@registered
class Formula(KeepsShape):
    """Applies one of DL4J's or BigDL's activation functions. The output has the input's shape.

    Args:
        formula: The function's name. These take no constants: "abs", "cube", "double_hard_sigmoid",
            "erf", "exp", "gelu", "hard_sigmoid", "log", "precise_gelu", "rational_tanh",
            "rectified_tanh", "sign", "sin", "squash" and "step". These take the constants in
            brackets: "above" (`theta`), "clip" (`low`, `high`), "constant" (`value`), "elu"
            (`alpha`), "floor" (`floor`), "power" (`exponent`), "relu" (optionally `slope`,
            `threshold`, `most`), "shrink_hard" and "shrink_softly" (`limit`), "softplus_beta"
            (`beta`), "threshold" (`theta`, `value`) and "thresholded_relu" (`theta`).
        constants: The function's constants, by name.

    Raises:
        ValueError: No formula has this name.
    """

    def __init__(
        self, formula: str, constants: Mapping[str, float | None] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if formula not in _FORMULAS:
            raise ValueError(f"formula must be one of {', '.join(_FORMULAS)}, not {formula!r}")
        self.formula = formula
        self.constants = dict(constants or {})

    def call(self, inputs: Tensor) -> Tensor:
        return _FORMULAS[self.formula](inputs, **self.constants)
