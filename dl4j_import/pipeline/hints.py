"""Guesses why a loader's example differs from the one that a network got in Java."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

# With fewer different values, a line would fit by chance.
_FEWEST_VALUES = 3


@dataclass(frozen=True)
class Hint:
    # This holds no value, so a report may show it.
    kind: str
    advice: str


def hint_for(ours: np.ndarray, java: np.ndarray, allowed: np.ndarray) -> Hint | None:
    """The arrays are finite and have one shape. `allowed` is how far rounding can move a value."""
    for change, moved in _rearrangements(ours):
        if change and (np.abs(moved - java) <= allowed).all():
            return Hint(f"an example has {change}", f"Java's has {change}.")
        if formula := _formula(moved, java, allowed):
            also = f", and has {change}" if change else ""
            return Hint(f"an example is scaled otherwise{also}", f"Java's is {formula}{also}.")
    if ours.size > _FEWEST_VALUES and np.allclose(np.sort(ours, None), np.sort(java, None)):
        return Hint("an example has its values in another order", "Only their order differs.")
    return None


def _rearrangements(ours: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    yield "", ours
    if ours.ndim == 3:
        for axis in (0, 2):
            if ours.shape[axis] == 3:
                yield "red and blue swapped", np.flip(ours, axis)
    if ours.ndim > 1 and ours.shape[-1] == ours.shape[-2]:
        yield "its last two axes swapped", ours.swapaxes(-1, -2)


def _formula(ours: np.ndarray, java: np.ndarray, allowed: np.ndarray) -> str | None:
    """Java's values as a line through ours, if they are one."""
    if ours.size < _FEWEST_VALUES or not np.ptp(java) or not np.ptp(ours):
        return None
    centred = ours - ours.mean()
    factor = (centred * java).sum() / np.square(centred).sum()
    offset, slack = java.mean() - factor * ours.mean(), 4 * allowed.max()
    if np.abs(ours * factor + offset - java).max() > slack or len(np.unique(ours)) < _FEWEST_VALUES:
        return None
    formula = f"yours / {1 / factor:.5g}" if 0 < abs(factor) < 1 else f"yours * {factor:.5g}"
    formula = formula.removesuffix(" * 1").removesuffix(" / 1")
    if abs(offset) > slack:
        formula += f" {'+' if offset > 0 else '-'} {abs(offset):.5g}"
    return None if formula == "yours" else formula
