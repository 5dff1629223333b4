"""Gradients by the adjoint method: a second solve, backwards, in place of stored steps."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

from keras import ops

from dl4j_layers._base import Tensor
from dl4j_layers._checks import required
from dl4j_layers.drivers import driver
from dl4j_layers.drivers.base import substituted
from dl4j_layers.ode.solver import Slope, Solver, solve


class Adjoint:
    """For the slope `f`, which reads the variables of the layer `dynamics`."""

    def __init__(
        self, f: Slope, dynamics: Any, solver: Solver, has_time_gradient: bool, name: str
    ) -> None:
        self._f, self._solver, self._name = f, solver, name
        self._has_time_gradient = has_time_gradient
        trained = dynamics.trainable_weights
        frozen = [v for v in dynamics.non_trainable_weights if "float" in v.dtype]
        self._variables, self._count = [*trained, *frozen], len(trained)

    def solved(self, states_of: Callable[..., Tensor], y0: Tensor, times: Tensor) -> Tensor:
        """`states_of(f, y0, times)`, one for each time, which keeps no steps for its gradient."""
        # The backward pass may run when the variables no longer have these values.
        sources = [y0, times, *(ops.convert_to_tensor(v.value) for v in self._variables)]
        y0, times, *weights = map(ops.stop_gradient, sources)
        states = states_of(lambda t, y: self._slope(t, y, *weights), y0, times)
        refusal = f"{self._name}: second derivatives need gradient='direct'"
        return driver().with_gradient(ops.stop_gradient(states), sources, self._gradients, refusal)

    def _slope(self, t: Tensor, y: Tensor, *weights: Tensor) -> Tensor:
        with substituted(self._variables, weights):
            return self._f(t, y)

    def _gradients(self, states: Tensor, sources: Sequence[Tensor], upstream: Tensor) -> Any:
        """Of the first state, the times and each weight."""
        _, times, *weights = sources
        trained, frozen = weights[: self._count], weights[self._count :]
        shape, dtype = ops.shape(states)[1:], states.dtype
        size, sizes = math.prod(shape), [math.prod(w.shape) for w in trained]
        # DL4J's loss is a sum over the batch, and its tolerances were chosen for that scale.
        scale = ops.cast(shape[0] if self._solver.like_java else 1, dtype)
        upstream = upstream * scale

        def f(t: Tensor, y: Tensor, *trained: Tensor) -> Tensor:
            return self._slope(t, y, *trained, *frozen)

        def slope(t: Tensor, flat: Tensor) -> Tensor:
            """Of the state, and of the adjoints of the state, the weights and the time."""
            y, a = (ops.reshape(flat[i * size : (i + 1) * size], shape) for i in (0, 1))
            of_state, (of_time, *others) = driver().pulled_back(f, [t, y, *trained], -a)
            return ops.reshape(_flat([of_state, *others, of_time], dtype), ops.shape(flat))

        def interval(index: Tensor, adjoints: Tensor, by_time: Tensor, converged: Tensor) -> Any:
            y, t, pull = states[index], times[index], upstream[index]
            # neuralODE4j integrates the time's adjoint even where it does not use it.
            of_time = ops.zeros((), dtype)
            if self._has_time_gradient:
                own = ops.sum(pull * f(t, y, *trained))
                by_time = ops.scatter_update(by_time, index[None, None], own[None])
                of_time = adjoints[-1] - own
            parts = [y, adjoints[:size] + ops.reshape(pull, (-1,)), adjoints[size:-1], of_time]
            flat, arrived = solve(slope, _flat(parts, dtype), t, times[index - 1], self._solver)
            return index - 1, ops.reshape(flat[size:], ops.shape(adjoints)), by_time, arrived

        last, start = ops.shape(times)[0] - 1, ops.zeros((size + sum(sizes) + 1,), dtype)
        _, adjoints, by_time, converged = ops.while_loop(
            lambda index, _, __, converged: (index > 0) & converged,
            interval,
            (ops.cast(last, "int32"), start, ops.zeros_like(times), ops.convert_to_tensor(True)),
        )
        failure = f"{self._name}: the backward solve {self._solver.failure}"
        adjoints = required(converged, adjoints, failure) / scale
        of_y0, rest = adjoints[:size], adjoints[size:]
        if self._has_time_gradient:
            by_time = ops.concatenate([rest[-1:], by_time[1:] / scale])
        places = zip(pairwise(accumulate(sizes, initial=0)), trained, strict=True)
        return [
            ops.reshape(of_y0, shape) + upstream[0] / scale,
            by_time,
            *(ops.cast(ops.reshape(rest[a:b], tuple(w.shape)), w.dtype) for (a, b), w in places),
            *map(ops.zeros_like, frozen),
        ]


def _flat(parts: Sequence[Tensor], dtype: Any) -> Tensor:
    return ops.concatenate([ops.cast(ops.reshape(part, (-1,)), dtype) for part in parts])
