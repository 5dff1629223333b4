"""Gradients by the adjoint method: a second solve, backwards, in place of stored steps."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from dl4j_layers._base import Tensor
from dl4j_layers._checks import required
from dl4j_layers.ode.solver import Slope, Solver, solve


@dataclass(frozen=True)
class Adjoint:
    f: Slope
    variables: Sequence[Any]
    solver: Solver
    has_time_gradient: bool
    name: str

    def attached(self, states: Tensor, y0: Tensor, times: Tensor) -> Tensor:
        """`states`, one for each time and solved without a gradient, with this one."""

        # The weights are arguments, so that TensorFlow need not find them itself.
        @tf.custom_gradient
        def unchanged(solved: Tensor, y0: Tensor, times: Tensor, *weights: Tensor) -> Any:
            def gradients(upstream: Tensor) -> list[Tensor]:
                found = self._gradients(solved, times, tf.convert_to_tensor(upstream))
                return [None, *self._final(found, [y0, times, *weights])]

            return tf.identity(solved), gradients

        weights = [tf.convert_to_tensor(variable.value) for variable in self.variables]
        return unchanged(tf.stop_gradient(states), y0, times, *weights)

    def _final(self, gradients: Sequence[Tensor], sources: Sequence[Tensor]) -> Any:
        """Differentiating these again would miss how the solved states depend on `sources`."""

        def refuse(*_: Tensor) -> None:
            raise LookupError(f"{self.name}: second derivatives need gradient='direct'")

        @tf.custom_gradient
        def unchanged(*tensors: Tensor) -> Any:
            return tf.identity_n(tensors[: len(gradients)]), refuse

        return unchanged(*gradients, *sources)

    def _gradients(self, states: Tensor, times: Tensor, upstream: Tensor) -> list[Tensor]:
        """Of the first state, the times and each variable."""
        shape, dtype = tf.shape(states)[1:], states.dtype
        size, sizes = tf.reduce_prod(shape), [math.prod(v.shape) for v in self.variables]
        # DL4J's loss is a sum over the batch, and its tolerances were chosen for that scale.
        scale = tf.cast(shape[0] if self.solver.like_java else 1, dtype)
        upstream = upstream * scale

        def slope(t: Tensor, flat: Tensor) -> Tensor:
            y, a = (tf.reshape(flat[i * size : (i + 1) * size], shape) for i in (0, 1))
            for part in (y, a):
                part.set_shape(states.shape[1:])
            return tf.reshape(_flat(self._slopes(t, y, a), dtype), tf.shape(flat))

        def interval(index: Tensor, adjoints: Tensor, by_time: Tensor, converged: Tensor) -> Any:
            y, t, pull = states[index], times[index], upstream[index]
            # neuralODE4j integrates the time's adjoint even where it does not use it.
            of_time = tf.zeros([], dtype)
            if self.has_time_gradient:
                own = tf.reduce_sum(pull * self.f(t, y))
                by_time = tf.tensor_scatter_nd_update(by_time, [[index]], [own])
                of_time = adjoints[-1] - own
            parts = [y, adjoints[:size] + tf.reshape(pull, [-1]), adjoints[size:-1], of_time]
            flat, arrived = solve(slope, _flat(parts, dtype), t, times[index - 1], self.solver)
            return index - 1, tf.reshape(flat[size:], tf.shape(adjoints)), by_time, arrived

        start = tf.zeros([size + sum(sizes) + 1], dtype)
        _, adjoints, by_time, converged = tf.while_loop(
            lambda index, _, __, converged: (index > 0) & converged,
            interval,
            (tf.shape(times)[0] - 1, start, tf.zeros_like(times), tf.constant(True)),
        )
        failure = f"{self.name}: the backward solve {self.solver.failure}"
        adjoints = required(converged, adjoints, failure) / scale
        of_y0, *of_weights, of_start = tf.split(adjoints, [size, *sizes, 1])
        pairs = zip(of_weights, self.variables, strict=True)
        return [
            tf.reshape(of_y0, shape) + upstream[0] / scale,
            tf.concat([of_start, by_time[1:] / scale], 0) if self.has_time_gradient else by_time,
            *(tf.cast(tf.reshape(flat, v.shape), v.dtype) for flat, v in pairs),
        ]

    def _slopes(self, t: Tensor, y: Tensor, a: Tensor) -> list[Tensor]:
        """Of the state, and of the adjoints of the state, the variables and the time."""
        sources = [y, *(v.value for v in self.variables), t]
        with tf.GradientTape() as tape:
            tape.watch([y, t])
            slope = self.f(t, y)
        return [slope, *tape.gradient(slope, sources, -a, unconnected_gradients="zero")]


def _flat(parts: Sequence[Tensor], dtype: Any) -> Tensor:
    return tf.concat([tf.cast(tf.reshape(part, [-1]), dtype) for part in parts], 0)
