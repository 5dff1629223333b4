"""Values that change with the iteration or the epoch.

A setting is a number, or a dict of its `kind`, `clock` ("iteration" or "epoch") and constants.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from keras import ops

from dl4j_layers._base import Tensor
from dl4j_layers._checks import constant
from dl4j_layers.drivers import driver

Setting = float | Mapping[str, Any]


def value_at(setting: Setting, iteration: Tensor, epoch: Tensor, dtype: str) -> Tensor:
    """A number stays one, so that it keeps its precision whatever it is combined with."""
    if not isinstance(setting, Mapping):
        return setting
    if setting["kind"] == "every_second_epoch":
        return value_at(setting["base"], iteration, epoch // 2, dtype)
    wide = driver().widest_float()
    count = ops.cast(epoch if setting.get("clock") == "epoch" else iteration, wide)
    if setting["kind"] == "ramp":
        share = ops.minimum((count + 1) / setting["steps"], 1)
        return ops.cast(share * value_at(setting["base"], iteration, epoch, wide), dtype)
    return ops.cast(_SCHEDULES[setting["kind"]](setting, count), dtype)


def _power(base: Any, exponent: Tensor) -> Tensor:
    return (ops.zeros_like(exponent) + base) ** exponent


def _poly(s: Any, k: Tensor) -> Tensor:
    # DL4J's has a plus sign, so that it rises.
    return ops.where(k >= s["steps"], 0 * k, s["initial"] * (1 + k / s["steps"]) ** s["power"])


def _table(s: Any, k: Tensor) -> Tensor:
    reached = ops.sum(ops.cast(k >= constant(s["starts"], k), "int32"))
    return ops.take(constant(s["values"], k), reached - 1)


def _cycle(s: Any, k: Tensor) -> Tensor:
    at, half = k % s["length"], (s["length"] - s["annealing_length"]) // 2
    slope = (s["maximum"] - s["initial"]) / max(half, 1)
    annealed = s["initial"] * _power(s["annealing_decay"], s["annealing_length"] - s["length"] + at)
    return ops.where(at < 2 * half, s["maximum"] - slope * ops.abs(at - half), annealed)


def _compounded(s: Any, k: Tensor) -> Tensor:
    """Up to 0.9.1 each iteration multiplies the rate that the one before it left."""
    factor_at = partial(_FACTORS[s["policy"]], s)
    return s["initial"] * driver().product(factor_at, s["first"], k)


_FACTORS: dict[str, Callable[[Any, Tensor], Tensor]] = {
    "exponential": lambda s, k: _power(s["gamma"], k),
    "inverse": lambda s, k: (1 + s["gamma"] * k) ** -s["power"],
    "step": lambda s, k: _power(s["gamma"], ops.floor(k / s["steps"])),
    "sigmoid": lambda s, k: ops.sigmoid(s["gamma"] * (k - s["steps"])),
    "poly": lambda s, k: (1 - k / s["steps"]) ** s["power"],
    "torchstep": lambda s, k: _power(
        s["gamma"], ops.cast((k > 1) & (s["steps"] % k == 0), k.dtype)
    ),
}


def _scaled(kind: str) -> Callable[[Any, Tensor], Tensor]:
    return lambda s, k: s["initial"] * _FACTORS[kind](s, k)


_SCHEDULES: dict[str, Callable[[Any, Tensor], Tensor]] = {
    **{kind: _scaled(kind) for kind in ("exponential", "inverse", "step", "sigmoid")},
    "poly": _poly,
    "table": _table,
    "cycle": _cycle,
    "compounded": _compounded,
}
