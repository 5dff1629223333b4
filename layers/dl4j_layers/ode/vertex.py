"""The layer that solves an ordinary differential equation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import keras
from keras import ops

from dl4j_layers._base import Layer, Shape, Tensor, registered
from dl4j_layers._checks import constant, required, shared_row
from dl4j_layers.keras_internals import all_layers
from dl4j_layers.ode.adjoint import Adjoint
from dl4j_layers.ode.solver import Slope, Solver, repeated, solve


@registered
class OdeVertex(Layer):
    """Solves `dy/dt = dynamics(y)` by the adaptive Dormand-Prince 5(4) method.

    It takes the state at the first time, `[batch, ...]`, and returns the state at the last time. A
    solve that meets NaN, or cannot finish within `min_step` and `max_steps`, raises an error. Each
    argument is also an attribute, which you can change before the first `fit`, `predict` or export.

    Args:
        dynamics: A layer or model whose result has the state's shape. It runs in inference mode, so
            dropout is off. Batch norm in it must be frozen, or replaced by `BatchStandardize`.
        times: Two or more times, rising or falling. With None, the layer takes the list
            `[state, times]`, where `times` is one row for the whole batch or the same row for each
            example.
        takes_time: Calls `dynamics([y, t])`, with `t` of shape `[batch, 1]`.
        return_sequences: Returns the state at every time, as `[batch, times, ...]`.
        interpolate: Reads the states at the inner times from the steps of one solve, and does not
            stop at each. The times must then be sorted.
        abs_tol: The absolute tolerance for a step's root mean square error over the batch.
        rel_tol: The relative tolerance for that error.
        min_step: The smallest size of a step.
        max_step: The largest size of a step.
        max_steps: The most steps that one solve may attempt.
        gradient: "adjoint" finds the gradient by solving backwards, and keeps no steps in memory.
            "direct" differentiates through the steps, which JAX can do only with `iterations`.
        time_gradient: Whether times that are an input get a gradient.
        backward: A dict of those among the two tolerances and the three step limits that are to
            differ when solving backwards.
        method: "textbook", or "neuralODE4j" to copy that library's stage times and interpolation.
        iterations: Repeats `y = dynamics(y)` this often for each interval and solves nothing, as
            neuralODE4j's DummyIteration does.

    Raises:
        ValueError: A setting is out of range. At the first call, the inputs or `dynamics` are not
            as described.

    Examples:
        >>> import keras
        >>> import numpy as np
        >>> decay = keras.layers.Rescaling(-1.0)  # dy/dt = -y
        >>> ode = dl4j_layers.OdeVertex(decay, times=[0, 1, 2], return_sequences=True)
        >>> np.allclose(ode(np.ones((1, 1)))[0, :, 0], np.exp([0, -1, -2]), atol=1e-4)
        True
    """

    def __init__(
        self,
        dynamics: Any,
        times: Sequence[float] | None = (0.0, 1.0),
        takes_time: bool = False,
        return_sequences: bool = False,
        interpolate: bool = True,
        abs_tol: float = 1e-6,
        rel_tol: float = 1e-5,
        min_step: float = 1e-10,
        max_step: float = 100.0,
        max_steps: int = 10_000,
        gradient: Literal["adjoint", "direct"] = "adjoint",
        time_gradient: bool = True,
        backward: Mapping[str, Any] | None = None,
        method: Literal["textbook", "neuralODE4j"] = "textbook",
        iterations: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.dynamics, self.takes_time = dynamics, takes_time
        self.times = None if times is None else [float(time) for time in times]
        self.return_sequences, self.interpolate = return_sequences, interpolate
        self.abs_tol, self.rel_tol = abs_tol, rel_tol
        self.min_step, self.max_step, self.max_steps = min_step, max_step, max_steps
        self.gradient, self.time_gradient = gradient, time_gradient
        self.backward, self.method, self.iterations = dict(backward or {}), method, iterations
        # Under XLA, only JAX keeps the assertion that the solve converged.
        self.supports_jit = keras.backend.backend() == "jax"
        self._mode_keeper = keras.layers.Identity(name="mode_keeper", dtype=self.dtype_policy)
        self._solvers()

    def _solvers(self) -> tuple[Solver, Solver]:
        """Forward and backward. Checked at each call, since the attributes may be changed."""
        if self.gradient not in ("adjoint", "direct"):
            raise ValueError(f"gradient must be 'adjoint' or 'direct', not {self.gradient!r}")
        if self.method not in ("textbook", "neuralODE4j"):
            raise ValueError(f"method must be 'textbook' or 'neuralODE4j', not {self.method!r}")
        if self.times is not None and len(self.times) < 2:
            raise ValueError(f"times must hold a start and an end, not {list(self.times)}")
        limits = (self.abs_tol, self.rel_tol, self.min_step, self.max_step, self.max_steps)
        forward = Solver(*limits, like_java=self.method == "neuralODE4j")
        return forward, replace(forward, **self.backward)

    def build(self, input_shape: Any) -> None:
        is_list = isinstance(input_shape[0], list | tuple)
        if is_list != (self.times is None) or (is_list and len(input_shape) != 2):
            wanted = "[state, times]" if self.times is None else "one state, as its times are fixed"
            raise ValueError(f"OdeVertex takes {wanted}, not {input_shape}")
        if is_list and (len(input_shape[1]) != 2 or input_shape[1][1] == 1):
            raise ValueError(f"the times must be [batch, 2 or more], not {input_shape[1]}")
        shape = tuple(input_shape[0] if is_list else input_shape)
        y, t = (keras.KerasTensor(each, self.compute_dtype) for each in (shape, (shape[0], 1)))
        result = tuple(self.dynamics([y, t] if self.takes_time else y).shape)
        pairs = zip(result[1:], shape[1:], strict=False)
        if len(result) != len(shape) or any(a and b and a != b for a, b in pairs):
            raise ValueError(f"dynamics must keep the state's shape {shape}, but gives {result}")
        for layer in all_layers(self.dynamics):
            if isinstance(layer, keras.layers.BatchNormalization) and layer.trainable:
                raise ValueError(
                    f"{layer.name!r} would never learn its statistics inside a solver; freeze it, "
                    "or use dl4j_layers.BatchStandardize"
                )

    def compute_output_shape(self, input_shape: Any) -> Shape:
        batch, *sizes = input_shape[0] if self.times is None else input_shape
        count = input_shape[1][1] if self.times is None else len(self.times)
        return (batch, count, *sizes) if self.return_sequences else (batch, *sizes)

    def call(self, inputs: Any, training: bool | None = None) -> Tensor:
        forward, backward = self._solvers()
        y0, times = self._start(inputs)
        # Where no gradient is expected, an export is spared the adjoint's graph.
        if self.gradient == "adjoint" and self.iterations is None and training is not False:
            by_time = self.time_gradient and self.times is None
            adjoint = Adjoint(self._slope, self.dynamics, backward, by_time, self.name)
            states = adjoint.solved(partial(self._states, solver=forward), y0, times)
        else:
            if training and self.iterations is None and keras.backend.backend() == "jax":
                raise ValueError(
                    f"{self.name}: JAX cannot differentiate a loop of unknown length, so it trains "
                    "only with gradient='adjoint'"
                )
            replays = self.gradient == "direct" and training is not False
            states = self._states(self._slope, y0, times, replace(forward, replays=replays))
        result = ops.swapaxes(states, 0, 1) if self.return_sequences else states[-1]
        # Keras hands the last `training` that it saw, that of `dynamics`, on to later layers.
        return self._mode_keeper(ops.cast(result, self.compute_dtype), training=training)

    def _start(self, inputs: Any) -> tuple[Tensor, Tensor]:
        # Half precision is too coarse to estimate an error in.
        dtype = "float64" if self.compute_dtype == "float64" else "float32"
        y0 = ops.cast(inputs[0] if self.times is None else inputs, dtype)
        if self.times is not None:
            return y0, constant([time - self._origin for time in self.times], y0)
        message = f"{self.name}: the whole batch must have the same times, and two or more of them"
        times = shared_row(ops.cast(inputs[1], dtype), message)
        times = required(ops.size(times) > 1, times, message)
        return y0, times if self.time_gradient else ops.stop_gradient(times) + 0 * times

    @property
    def _origin(self) -> float:
        """Taken off fixed times before they are rounded, so that their differences survive."""
        return self.times[0] if self.times and self.method == "textbook" else 0.0

    def _slope(self, t: Tensor, y: Tensor) -> Tensor:
        inputs = y
        if self.takes_time:
            inputs = [y, ops.broadcast_to(t + self._origin, (ops.shape(y)[0], 1))]
        return ops.reshape(ops.cast(self.dynamics(inputs, training=False), y.dtype), ops.shape(y))

    def _states(self, f: Slope, y0: Tensor, times: Tensor, solver: Solver) -> Tensor:
        """The state at each time, along a new first axis."""
        advance = partial(solve, f, solver=solver)
        if self.iterations is not None:
            advance = partial(_iterate, f, count=self.iterations)
        if times.shape[0] == 2:
            y1, converged = advance(y0, times[0], times[1])
            states = ops.stack([y0, y1])
        elif self.iterations is not None and keras.backend.backend() == "jax":
            # JAX differentiates only loops of known length.
            _, later = ops.scan(lambda y, t: (advance(y, t, t)[0],) * 2, y0, times[:-1])
            return ops.concatenate([y0[None], later])
        elif self.interpolate and self.iterations is None:
            gaps = times[1:] - times[:-1]
            is_sorted = ops.all(gaps >= 0) | ops.all(gaps <= 0)
            times = required(is_sorted, times, f"{self.name}: interpolation needs sorted times")
            states, converged = advance(y0, times[0], times[-1], wanted=times)
        else:
            states, converged = _by_interval(advance, y0, times)
        return required(converged, states, f"{self.name}: the solve {solver.failure}")


def _iterate(f: Slope, y: Tensor, start: Tensor, end: Tensor, count: int) -> tuple[Tensor, Tensor]:
    return ops.fori_loop(0, count, lambda _, y: f(start, y), y), ops.convert_to_tensor(True)


def _by_interval(advance: Any, y0: Tensor, times: Tensor) -> tuple[Tensor, Tensor]:
    def interval(index: Tensor, y: Tensor, states: Tensor, _: Tensor) -> tuple[Tensor, ...]:
        y, converged = advance(y, times[index - 1], times[index])
        return index + 1, y, ops.scatter_update(states, index[None, None], y[None]), converged

    def goes_on(index: Tensor, y: Tensor, states: Tensor, converged: Tensor) -> Tensor:
        return (index < ops.shape(times)[0]) & converged

    start = (ops.ones((), "int32"), y0, repeated(y0, times), ops.convert_to_tensor(True))
    _, _, states, converged = ops.while_loop(goes_on, interval, start)
    return states, converged
