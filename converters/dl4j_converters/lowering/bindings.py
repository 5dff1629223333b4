"""Ties each Keras variable to its place in DL4J's flat parameter vector."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters import progress
from dl4j_converters.errors import ModelError
from dl4j_converters.network.parameters import Slot

Arrange = Callable[[NDArray[Any]], NDArray[Any]]


@dataclass(frozen=True)
class Conversion:
    to_keras: Arrange
    to_source: Arrange


@dataclass(frozen=True, eq=False)
class Binding:
    variable: Any
    slot: Slot
    # Only selects and moves elements, so that it applies to anything laid out like the vector.
    arrange: Arrange | None = None
    # Changes the values; only batch norm's statistics have one.
    conversion: Conversion | None = None

    def rearranged(self, values: NDArray[Any]) -> NDArray[Any]:
        """An array of the parameter's shape, laid out like the variable."""
        return np.reshape(self.arrange(values) if self.arrange else values, self.variable.shape)


def assign(bindings: Sequence[Binding], flat: NDArray[Any]) -> None:
    for done, binding in enumerate(bindings):
        progress.report("Copying parameters", done, len(bindings))
        values = binding.rearranged(binding.slot.view(flat))
        if binding.conversion:
            values = binding.conversion.to_keras(values.astype(np.float64))
        binding.variable.assign(np.ascontiguousarray(values, binding.variable.dtype))


def check_complete(slots: Sequence[Slot], bindings: Sequence[Binding]) -> None:
    bound = Counter[int]()
    for binding in bindings:
        bound[binding.slot.offset] += int(np.prod(binding.variable.shape))
    for slot in slots:
        if slot.parameter.used and bound[slot.offset] != slot.parameter.size:
            raise ModelError(
                f"vertex {slot.vertex!r}: parameter {slot.parameter.name} has "
                f"{slot.parameter.size} values, but its Keras variables take {bound[slot.offset]}"
            )
