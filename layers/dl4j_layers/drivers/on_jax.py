"""JAX: a step is a pure function, so the variables' values go in and come out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import keras

from dl4j_layers._base import Tensor
from dl4j_layers.drivers.base import Backward, BatchStep, Driver, Objective, Segment, cut
from dl4j_layers.keras_internals import compiled_parts, first_jax_batch


class OnJax(Driver):
    is_stateless = True

    def prepare(self, model: Any, test: BatchStep, iterator: Any, batch: Any) -> None:
        if model.optimizer is not None and not model.optimizer.built:
            model.optimizer.build(model.trainable_variables)
        if all(part is None or part.built for part in compiled_parts(model)):
            return
        batch = first_jax_batch(iterator) if batch is None else batch
        # The metrics' new variables get their values as this scope ends.
        with keras.StatelessScope([(each, each.value) for each in model.variables]):
            jax.eval_shape(test, batch)

    def run(self, model: Any, step: BatchStep, state: Any, data: Any) -> Any:
        groups = [model.trainable_variables, model.non_trainable_variables]
        # A test step is not given the optimizer's variables.
        groups += [model.optimizer.variables] if len(state) == 4 else []
        groups += [model.metrics_variables]
        variables, values = ([each for part in both for each in part] for both in (groups, state))
        logs, values = _purely(variables, values, step, data)
        remaining = iter(values)
        return logs, tuple([next(remaining) for _ in group] for group in groups)

    def gradients(
        self, model: Any, objective: Objective, variables: Sequence[Any]
    ) -> tuple[list[Tensor], Any]:
        others = [*model.non_trainable_variables, *model.metrics_variables]
        fixed = _values(others)

        def pure(values: list[Tensor]) -> Any:
            (loss, rest), after = _purely([*variables, *others], [*values, *fixed], objective)
            return loss, (rest, after[len(values) :])

        gradients, (rest, after) = jax.grad(pure, has_aux=True)(_values(variables))
        _assign(others, after)
        return gradients, rest

    def apply(self, optimizer: Any, gradients: Sequence[Tensor], variables: Sequence[Any]) -> None:
        own = optimizer.variables
        weights, state = optimizer.stateless_apply(_values(own), gradients, _values(variables))
        _assign([*variables, *own], [*weights, *state])

    def widest_float(self) -> str:
        return str(jax.dtypes.canonicalize_dtype("float64"))

    def repeat(self, model: Any, count: int, step: Callable[[], None]) -> None:
        _loop(model, count, lambda *_: step(), None)

    def over_segments(
        self, model: Any, total: Any, length: int, segment: Segment, states: Any
    ) -> None:
        def whole(index: Tensor, sequence: Tensor, axis: int) -> Tensor:
            # JAX would move a slice that does not fit.
            if sequence.shape[axis] < total:
                raise ValueError(
                    f"truncated back-propagation needs sequences of one length, not of {total} "
                    f"and {sequence.shape[axis]} steps"
                )
            return jax.lax.dynamic_slice_in_dim(sequence, index * length, length, axis)

        # A loop is compiled once, but cannot hold the last segment if that is shorter.
        count, rest = divmod(total, length)
        if count:
            states = _loop(model, count, lambda i, s: segment(partial(whole, i), s), states)
        if rest:
            segment(partial(cut, count * length, length), states)

    def with_gradient(
        self, value: Tensor, sources: Sequence[Tensor], backward: Backward, refusal: str
    ) -> Tensor:
        def refuse(*_: Any) -> Any:
            raise LookupError(refusal)

        final = jax.custom_jvp(lambda gradients, sources: gradients)
        final.defjvp(refuse)

        def gradients(kept: Any, upstream: Tensor) -> Any:
            value, sources = kept
            return None, final(list(backward(value, sources, upstream)), sources)

        unchanged = jax.custom_vjp(lambda value, sources: value)
        unchanged.defvjp(lambda value, sources: (value, (value, sources)), gradients)
        return unchanged(value, list(sources))

    def pulled_back(
        self, f: Callable[..., Tensor], sources: Sequence[Tensor], upstream: Tensor
    ) -> tuple[Tensor, Sequence[Tensor]]:
        result, pull = jax.vjp(f, *sources)
        return result, pull(upstream)


def _purely(
    variables: Sequence[Any], values: Sequence[Tensor], function: Callable[..., Any], *args: Any
) -> tuple[Any, list[Tensor]]:
    """The function's result where the variables have these values, and their values after it."""
    mapping = list(zip(variables, values, strict=True))
    with keras.StatelessScope(mapping, collect_losses=True, initialize_variables=False):
        return function(*args), _values(variables)


def _loop(model: Any, count: int, body: Callable[[Tensor, Any], Any], carried: Any) -> Any:
    variables = [*model.variables, *model.optimizer.variables, *model.metrics_variables]

    def once(index: Tensor, both: Any) -> Any:
        return _purely(variables, both[1], body, index, both[0])

    carried, values = jax.lax.fori_loop(0, count, once, (carried, _values(variables)))
    _assign(variables, values)
    return carried


def _values(variables: Sequence[Any]) -> list[Tensor]:
    return [variable.value for variable in variables]


def _assign(variables: Sequence[Any], values: Sequence[Tensor]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)
