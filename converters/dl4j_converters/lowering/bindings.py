"""Ties each Keras variable to its place in DL4J's flat parameter vector."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from dl4j_converters import progress
from dl4j_converters.errors import ModelError
from dl4j_converters.lowering import buffers
from dl4j_converters.network.parameters import Slot

Arrange = Callable[[NDArray[Any]], NDArray[Any]]
_BLOCK_VALUES = 1 << 20
_TILE_ROWS = 1000


@dataclass(frozen=True, eq=False)
class RowOrder:
    """An `Arrange` that only puts rows in another order, so that it can be applied in parts."""

    rows: NDArray[Any]

    def __call__(self, values: NDArray[Any]) -> NDArray[Any]:
        return cast(NDArray[Any], values[self.rows])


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
    """`flat` may still be in its file, so it is only sliced, and from front to back."""
    slot, stored = None, flat[:0]
    for done, binding in enumerate(sorted(bindings, key=lambda each: each.slot.offset)):
        if isinstance(flat, np.ndarray):
            progress.report("Copying parameters", done, len(bindings))
        values = buffers.zeros(binding.variable.shape, binding.variable.dtype)
        if is_large_matrix(binding):
            _copy_matrix(binding, flat, values)
        else:
            if binding.slot is not slot:
                slot, stored = binding.slot, binding.slot.view(flat)
            arranged, conversion = binding.rearranged(stored), binding.conversion
            values[...] = conversion.to_keras(arranged.astype(float)) if conversion else arranged
        binding.variable.assign(buffers.as_tensor(values))


def is_large_matrix(binding: Binding) -> bool:
    parameter = binding.slot.parameter
    keeps_rows = binding.arrange is None or isinstance(binding.arrange, RowOrder)
    return (
        keeps_rows
        and binding.conversion is None
        and parameter.size > _BLOCK_VALUES
        and len(parameter.shape) == 2
        and parameter.shape == tuple(binding.variable.shape)
    )


def row_blocks(binding: Binding) -> Iterator[tuple[slice, Any]]:
    """A large matrix in parts: some of the variable's rows, and the parameter's that they are."""
    count, length = binding.slot.parameter.shape
    step = max(_BLOCK_VALUES // length, 1)
    for start in range(0, count, step):
        rows = slice(start, start + step)
        yield rows, binding.arrange.rows[rows] if isinstance(binding.arrange, RowOrder) else rows


def _copy_matrix(binding: Binding, flat: NDArray[Any], target: NDArray[Any]) -> None:
    """Block by block: one dense kernel can be most of a model, and is then held only once."""
    slot, arrange = binding.slot, binding.arrange
    # For each stored row, its place in the variable.
    places = np.argsort(arrange.rows) if isinstance(arrange, RowOrder) else None
    by_columns = slot.parameter.order == "F"
    count, length = target.shape[::-1] if by_columns else target.shape
    step = max(_BLOCK_VALUES // length, 1)
    for start in range(0, count, step):
        stop = min(start + step, count)
        block = flat[slot.offset + start * length : slot.offset + stop * length].reshape(-1, length)
        if not by_columns:
            target[slice(start, stop) if places is None else places[start:stop]] = block
            continue
        # Transposing in tiles that fit the processor's cache is several times faster.
        for first in range(0, length, _TILE_ROWS):
            rows = slice(first, first + _TILE_ROWS)
            tile = np.ascontiguousarray(block[:, rows]).T
            target[rows if places is None else places[rows], start:stop] = tile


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
