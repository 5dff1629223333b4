"""How far two runs of the same training steps are apart, parameter by parameter."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dl4j_converters.network.parameters import Slot
from dl4j_import.checking.given_arrays import Array
from dl4j_import.checking.results import Drift

# Each step rounds the parameter itself, by up to this many units in the last place.
_ROUNDINGS = 2
# Beside the network's largest move, a move this small may be nothing but a gradient's rounding.
_NOISE = 1e-6


@dataclass(frozen=True)
class Distances:
    """Each array has a row for each step and a column for each slot."""

    slots: Sequence[Slot]
    difference: Array
    # The larger of the two sides' distances from the start.
    moved: Array
    # A difference up to this says nothing.
    rounding: Array

    def errors(self, tolerance: float) -> Array:
        scale = np.maximum(self.moved, self.rounding / (tolerance or math.inf))
        return np.asarray(self.difference / np.where(scale > 0, scale, 1))

    def rows(self, tolerance: float) -> tuple[Drift, ...]:
        """Each parameter at the first step where it is off, or else at its worst."""
        rows = []
        for slot, errors in zip(self.slots, self.errors(tolerance).T, strict=True):
            is_off = errors > tolerance
            step = int(is_off.argmax() if is_off.any() else errors.argmax())
            shape, error = tuple(slot.parameter.shape), float(errors[step])
            rows.append(Drift(name_of(slot), shape, step + 1, error, not is_off.any()))
        return tuple(rows)

    @property
    def is_still(self) -> Array:
        """For each slot, whether it never moved by more than rounding."""
        return np.asarray((self.moved <= self.rounding).all(axis=0))


def name_of(slot: Slot) -> str:
    return f"{slot.vertex}/{slot.parameter.name}"


def distances(
    slots: Sequence[Slot], start: Array, ours: Iterable[Array], theirs: Iterable[Array]
) -> Distances:
    """`ours` and `theirs` give the flat vector after each step."""
    spans = [slice(slot.offset, slot.offset + slot.parameter.size) for slot in slots]

    def largest(flat: Array) -> Array:
        return np.array([np.abs(flat[span]).max() for span in spans], float)

    difference, moved, rounding = [], [], []
    with np.errstate(all="ignore"):
        for step, (first, second) in enumerate(zip(ours, theirs, strict=False), 1):
            apart = largest(first - second)
            difference.append(np.where(np.isfinite(apart), apart, math.inf))
            both = np.maximum(largest(first - start), largest(second - start))
            moved.append(np.where(np.isfinite(both), both, 0))
            own = _ROUNDINGS * step * float(np.finfo(start.dtype).eps) * largest(start)
            rounding.append(own + _NOISE * moved[-1].max())
    return Distances(slots, np.array(difference), np.array(moved), np.array(rounding))
