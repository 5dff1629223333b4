"""The adaptive Dormand-Prince 5(4) method, as a loop inside the graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from keras import ops

from dl4j_layers._base import Tensor
from dl4j_layers._checks import constant

# The slope at a time, which is a scalar, and a state.
Slope = Callable[[Tensor, Tensor], Tensor]

# Stages 2 to 7: how far into the step each lies, and its weights on the slopes before it.
_STAGES = (
    (1 / 5, (1 / 5,)),
    (3 / 10, (3 / 40, 9 / 40)),
    (4 / 5, (44 / 45, -56 / 15, 32 / 9)),
    (8 / 9, (19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729)),
    (1, (9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656)),
    (1, (35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84)),
)
_ERROR = (71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40)
_TWICE_MIDPOINT = (
    6025192743 / 30085553152,
    0,
    51252292925 / 65400821598,
    -2691868925 / 45128329728,
    187940372067 / 1594534317056,
    -1776094331 / 19743644256,
    11237099 / 235043384,
)
_SAFETY, _LEAST_GROWTH, _MOST_GROWTH = 0.9, 0.2, 10.0
_FALLBACK_STEP = 1e-6


@dataclass(frozen=True)
class Solver:
    abs_tol: float
    rel_tol: float
    min_step: float
    max_step: float
    max_steps: int
    # With neuralODE4j's stage times, first step and interpolation.
    like_java: bool = False
    # Zeros that count in the error's mean, without being part of the state.
    padding: int = 0
    # Takes each step again for the gradient, which a rejected attempt's NaN would otherwise spoil.
    replays: bool = False

    def __post_init__(self) -> None:
        if not (min(self.abs_tol, self.rel_tol) >= 0 and self.abs_tol + self.rel_tol > 0):
            raise ValueError(f"the tolerances must be positive: {self.abs_tol}, {self.rel_tol}")
        if not 0 <= self.min_step < self.max_step or self.max_steps < 1:
            raise ValueError(
                "expected 0 <= min_step < max_step and a positive max_steps, not "
                f"{self.min_step}, {self.max_step} and {self.max_steps}"
            )

    @property
    def failure(self) -> str:
        return (
            f"did not converge within max_steps={self.max_steps} steps no shorter than "
            f"min_step={self.min_step:g}. The state is NaN or unbounded, or the system is stiff, "
            "or the tolerances are too tight for the dtype"
        )


class _Progress(NamedTuple):
    t: Tensor
    # The length of the next attempt, without its sign.
    size: Tensor
    y: Tensor
    slope: Tensor
    # The states at the wanted times; only a placeholder if there are none.
    found: Tensor
    attempts: Tensor
    has_moved: Tensor
    has_arrived: Tensor
    is_stuck: Tensor


def solve(
    f: Slope, y0: Tensor, start: Tensor, end: Tensor, solver: Solver, wanted: Tensor = None
) -> tuple[Tensor, Tensor]:
    """The state at `end`, or at each `wanted` time along a new first axis, and if it converged."""
    if not solver.like_java:
        # Time is counted from the start, since a short step would vanish beside a large time.
        origin, absolute = start, f

        def f(t: Tensor, y: Tensor) -> Tensor:
            return absolute(origin + t, y)

        start, end = ops.zeros_like(origin), end - origin
        wanted = None if wanted is None else wanted - origin
    sign = ops.where(end > start, constant(1, y0), constant(-1, y0))
    slope, no = f(start, y0), ops.convert_to_tensor(False)
    found = constant(0, y0) if wanted is None else repeated(y0, wanted)
    size = ops.stop_gradient(_first_size(f, start, y0, slope, sign, solver))

    def goes_on(*values: Tensor) -> Tensor:
        now = _Progress(*values)
        return ~(now.has_arrived | now.is_stuck) & (now.attempts < solver.max_steps)

    def attempt(*values: Tensor) -> tuple[Tensor, ...]:
        return tuple(_attempt(f, _Progress(*values), end, sign, solver, wanted))

    first = (start, size, y0, slope, found, ops.zeros((), "int32"), no, no, no)
    last = _Progress(*ops.while_loop(goes_on, attempt, first))
    return last.y if wanted is None else last.found, last.has_arrived


def repeated(y: Tensor, times: Tensor) -> Tensor:
    return ops.broadcast_to(y[None], (ops.shape(times)[0], *ops.shape(y)))


def _attempt(
    f: Slope, now: _Progress, end: Tensor, sign: Tensor, solver: Solver, wanted: Tensor
) -> _Progress:
    is_last = sign * (now.t + sign * now.size - end) >= 0
    h = ops.where(is_last, end - now.t, sign * now.size)
    tried, t = ops.stop_gradient(ops.abs(h)), ops.where(is_last, end, now.t + h)
    # The state must advance by as much as the rounded time does.
    h = h if solver.like_java else t - now.t
    y, slopes = _step(f, now, h, solver)
    scale = _scale(ops.maximum(ops.abs(now.y), ops.abs(y)), solver)
    error = ops.stop_gradient(ops.sqrt(_mean_square(h * _weighted(_ERROR, slopes), scale, solver)))
    is_finite = ops.isfinite(error) & ops.all(ops.isfinite(y))
    is_good = is_finite & (error < 1)
    growth = _within(_SAFETY * error**-0.2, _LEAST_GROWTH, _MOST_GROWTH)
    growth = ops.where(is_finite, growth, constant(_LEAST_GROWTH, h))
    if solver.replays:
        y, slopes = _step(f, now, ops.where(is_good, h, constant(0, h)), solver)
    found = now.found
    if wanted is not None:
        times = wanted[(slice(None), *[None] * len(y.shape))]
        is_here = is_good & (sign * (times - now.t) > 0) & (sign * (times - t) <= 0)
        shares = ops.where(is_here, times - now.t, constant(0, h)) / _nonzero(h)
        # neuralODE4j has overwritten the first step's start by the time that it interpolates.
        before = ops.where(now.has_moved, now.y, y) if solver.like_java else now.y
        found = ops.where(is_here, _quartic(before, y, slopes, h, shares), found)
    return _Progress(
        t=ops.where(is_good, t, now.t),
        size=_within(tried * growth, solver.min_step, solver.max_step),
        y=ops.where(is_good, y, now.y),
        slope=ops.where(is_good, slopes[-1], now.slope),
        found=found,
        attempts=now.attempts + 1,
        has_moved=now.has_moved | is_good,
        has_arrived=is_good & is_last,
        is_stuck=~is_good & (tried <= solver.min_step),
    )


def _step(f: Slope, now: _Progress, h: Tensor, solver: Solver) -> tuple[Tensor, list[Tensor]]:
    slopes = [now.slope]
    for share, weights in _STAGES:
        y = now.y + h * _weighted(weights, slopes)
        slopes.append(f(now.t + (h if solver.like_java else h * share), y))
    return y, slopes


def _quartic(y0: Tensor, y1: Tensor, slopes: Sequence[Tensor], h: Tensor, x: Tensor) -> Tensor:
    """Through a step's ends, their slopes and its estimated midpoint; `x` runs from 0 to 1."""
    whole, half = y1 - y0, h / 2 * _weighted(_TWICE_MIDPOINT, slopes)
    parts = (h * slopes[0], h * slopes[-1], whole, half)
    fourth, third, second = (
        _weighted(weights, parts)
        for weights in ((-2, 2, -8, 16), (5, -3, 14, -32), (-4, 1, -5, 16))
    )
    return y0 + x * (parts[0] + x * (second + x * (third + x * fourth)))


def _first_size(
    f: Slope, t: Tensor, y: Tensor, slope: Tensor, sign: Tensor, solver: Solver
) -> Tensor:
    """Hairer's estimate. neuralODE4j takes sums where he takes means."""
    scale, fallback = _scale(ops.abs(y), solver), constant(_FALLBACK_STEP, y)

    def norm(x: Tensor) -> Tensor:
        total = _sum_square(x, scale) if solver.like_java else _mean_square(x, scale, solver)
        return ops.sqrt(total)

    of_state, of_slope = norm(y), norm(slope)
    is_flat = (of_state < 1e-5) | (of_slope < 1e-5)
    trial = ops.where(is_flat, fallback, 0.01 * of_state / of_slope)
    bend = norm(f(t + sign * trial, y + sign * trial * slope) - slope) / trial
    # neuralODE4j divides by the signed step, so that backwards in time the bend drops out.
    steepest = ops.maximum(of_slope, bend * sign if solver.like_java else bend)
    size = ops.where(
        steepest < 1e-15, ops.maximum(fallback, trial / 1000), (0.01 / steepest) ** 0.2
    )
    size = ops.maximum(ops.minimum(100 * trial, size), ops.abs(t) * 1e-12)
    size = ops.where(ops.isfinite(size) & (size > 0), size, fallback)
    return _within(size, solver.min_step, solver.max_step)


def _weighted(weights: Sequence[float], arrays: Sequence[Tensor]) -> Any:
    first, *others = (x * weight for weight, x in zip(weights, arrays, strict=True) if weight)
    return sum(others, first)


def _scale(magnitude: Tensor, solver: Solver) -> Tensor:
    scale = magnitude * solver.rel_tol + solver.abs_tol
    return scale if solver.abs_tol > 1e-30 else _nonzero(scale)


def _nonzero(x: Tensor) -> Tensor:
    return ops.where(x == 0, constant(1, x), x)


def _sum_square(x: Tensor, scale: Tensor) -> Tensor:
    return ops.sum(ops.square(x / scale))


def _mean_square(x: Tensor, scale: Tensor, solver: Solver) -> Tensor:
    return _sum_square(x, scale) / _nonzero(ops.cast(ops.size(x), x.dtype) + solver.padding)


def _within(x: Tensor, least: float, most: float) -> Tensor:
    return ops.minimum(ops.maximum(x, constant(least, x)), constant(most, x))
