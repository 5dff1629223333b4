"""What a driver does, with the answers for one device and code that runs line by line."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import keras
from keras import ops

from dl4j_layers._base import Tensor

# Takes a batch, reads and assigns the model's variables, and returns the logs.
BatchStep = Callable[[Any], Any]
# A number to differentiate, and any structure of tensors to return beside it.
Objective = Callable[[], tuple[Tensor, Any]]
# Takes `cut(tensor, axis)`, which gives one segment of a sequence, and the states; gives the next.
Segment = Callable[[Callable[[Tensor, int], Tensor], Any], Any]
# From a value, the tensors that it depends on and the value's gradient, to theirs.
Backward = Callable[[Tensor, Sequence[Tensor], Tensor], Sequence[Tensor]]
_BLOCK = 4096


class Driver:
    # Whether a step is compiled as a function of the variables that `model.variables` lists.
    is_stateless = False

    def prepare(self, model: Any, test: BatchStep, iterator: Any, batch: Any) -> None:
        """Builds the losses and metrics, where the first step cannot."""

    def run(self, model: Any, step: BatchStep, *args: Any, **kwargs: Any) -> Any:
        """Takes and returns what the backend's `train_step` and `test_step` do."""
        return step(*args, **kwargs)

    def gradients(
        self, model: Any, objective: Objective, variables: Sequence[Any]
    ) -> tuple[list[Tensor], Any]:
        """A dense gradient for each variable, and what else `objective` returns."""
        raise _untrainable()

    def in_order(self, results: Any, updates: Any) -> tuple[Any, Any]:
        """The same tensors, but no update is known before all results and all updates are."""
        return results, updates

    def apply(self, optimizer: Any, gradients: Sequence[Tensor], variables: Sequence[Any]) -> None:
        optimizer.apply(gradients, variables)

    def snapshot(self, variable: Any) -> Tensor:
        """The present value, which a later assignment leaves as it is."""
        return ops.copy(variable.value)

    def widest_float(self) -> str:
        return "float64"

    def replica_count(self) -> int:
        return 1

    def has_workers(self) -> bool:
        """Whether the replicas are in several processes."""
        return False

    def summed(self, values: Any) -> Any:
        """Over the replicas."""
        return values

    def repeat(self, model: Any, count: int, step: Callable[[], None]) -> None:
        for _ in range(count):
            step()

    def over_segments(
        self, model: Any, total: Any, length: int, segment: Segment, states: Any
    ) -> None:
        for start in range(0, total, length):
            states = segment(partial(cut, start, length), states)

    def product(self, factor_at: Callable[[Tensor], Tensor], first: int, last: Tensor) -> Tensor:
        """Of the factors at the whole numbers from `first` to `last`, which are given as floats."""

        # In blocks: if an array's size depended on the count, XLA would compile each step anew.
        def block(index: Tensor, total: Tensor) -> Tensor:
            start = first + index * _BLOCK
            numbers = ops.cast(start + ops.arange(_BLOCK, dtype="int32"), last.dtype)
            return total * ops.prod(ops.where(numbers <= last, factor_at(numbers), 1))

        count = (ops.cast(last, "int32") - first) // _BLOCK + 1
        return ops.fori_loop(0, count, block, ops.ones_like(last))

    def with_gradient(
        self, value: Tensor, sources: Sequence[Tensor], backward: Backward, refusal: str
    ) -> Tensor:
        """`value`, differentiated by `backward`. A second derivative raises `refusal`."""
        return value

    def pulled_back(
        self, f: Callable[..., Tensor], sources: Sequence[Tensor], upstream: Tensor
    ) -> tuple[Tensor, Sequence[Tensor]]:
        """`f(*sources)`, and the gradient of each source if `upstream` is that of the result."""
        raise _untrainable()


def cut(start: Any, length: int, sequence: Tensor, axis: int) -> Tensor:
    return sequence[(*[slice(None)] * axis, slice(start, start + length))]


def substituted(variables: Sequence[Any], values: Sequence[Tensor]) -> AbstractContextManager[Any]:
    """Inside, the variables have these values. List all that are read: scopes do not nest."""
    mapping = list(zip(variables, values, strict=True))
    return keras.StatelessScope(mapping, initialize_variables=False) if mapping else nullcontext()


def _untrainable() -> NotImplementedError:
    return NotImplementedError(f"Keras's {keras.backend.backend()} backend cannot train")
