"""Holds a pipeline's loader and normalizer to the arrays that a network got in Java.

Examples are matched by their values, since a program may have shuffled them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from dl4j_converters.errors import ModelError
from dl4j_converters.network.scaling import Scaling
from dl4j_import.pipeline.evidence import Evidence, Example, unpadded
from dl4j_import.pipeline.hints import Hint, hint_for
from dl4j_import.pipeline.item import Item

# Of the largest value in a feature's column, or in an image.
_RELATIVE = 1e-5
_ROUNDING = 2 * float(np.finfo(np.float32).eps)
_MOST_RIVALS = 2000


@dataclass(frozen=True)
class Difference:
    example: Example
    # What kind of difference it is. This holds no value and no name, so a report may show it.
    kind: str
    # The file, the place and both values.
    details: str


@dataclass(frozen=True)
class Outcome:
    difference: Difference | None
    # How many examples were equal to the whole of one of the loader's.
    whole: int


@dataclass
class _Loaded:
    """What the loader and the normalizer make of one file."""

    name: str
    arrays: list[np.ndarray] = field(default_factory=list)
    error: ModelError | None = None

    @cached_property
    def sums(self) -> np.ndarray:
        return np.array([_finite(array).sum() for array in self.arrays])


def compared(items: Callable[[Path], Iterable[Item]], evidence: Evidence) -> Outcome:
    """Stops at the first example that the loader makes of none of the files."""
    load, whole = cache(partial(_load, items, evidence)), 0
    for example, allowed in zip(evidence.examples, _allowances(evidence), strict=True):
        # A program that reads ahead has used another file than the last one that it opened.
        names = dict.fromkeys([*example.files, *evidence.files])
        rivals = (x for name in names for x in _likely(load(name), example, allowed))
        for ours in rivals:
            aligned = _aligned(ours, example, evidence.step_axis)
            if aligned is not None and not _differs(aligned, example.features, allowed).any():
                whole += aligned.size == ours.size
                break
        else:
            files = list(map(load, example.files))
            return Outcome(_difference(example, files, allowed, evidence), whole)
    return Outcome(None, whole)


def _load(items: Callable[[Path], Iterable[Item]], evidence: Evidence, name: str) -> _Loaded:
    loaded = _Loaded(name)
    for item in items(evidence.files[name]):
        try:
            examples = list(item.examples())
        except ModelError as error:
            loaded.error = loaded.error or error
            continue
        for _, (features, *masks) in examples:
            example = unpadded(features[0], masks[0][0] if masks else None, evidence.step_axis)
            loaded.arrays.append(_scaled(example.astype(np.float64), evidence.scaling))
    return loaded


def _along(values: np.ndarray, example: np.ndarray) -> np.ndarray | None:
    """A normalizer's statistics, shaped for one example. None if they do not fit it."""
    if values.ndim and values.size != len(example):
        return None
    return values.reshape(-1, *[1] * (example.ndim - 1))


def _scaled(example: np.ndarray, scaling: Scaling | None) -> np.ndarray:
    # One that does not fit has another shape than Java's too, which is then reported.
    if scaling is None or (center := _along(scaling.center, example)) is None:
        return example
    return np.asarray((example - center) / _along(scaling.spread, example) + scaling.floor)


def _finite(array: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(array), array, 0).astype(np.float64)


def _allowances(evidence: Evidence) -> Iterator[np.ndarray]:
    """How far rounding can move each value. A large column must not hide a small one's change."""
    peaks: dict[tuple[int, ...], np.ndarray] = {}
    for row in (each.features for each in evidence.examples if each.features.ndim == 1):
        peaks[row.shape] = np.maximum(peaks.get(row.shape, 0), np.abs(_finite(row)))
    for features in (each.features for each in evidence.examples):
        sizes, scaling = np.abs(_finite(features)), evidence.scaling
        if features.ndim == 1:
            peak = peaks[features.shape]
        else:
            axis = evidence.step_axis if features.ndim == 2 else None
            peak = sizes.max(axis, keepdims=True, initial=0)
        allowed = _RELATIVE * peak + _ROUNDING * min(sizes.max(initial=0), 1)
        if features.dtype == np.float16:
            allowed = allowed + 2 * float(np.finfo(np.float16).eps) * peak
        if scaling is None and (sizes == sizes.round()).all():
            # These may be indices, of which the next one is another word.
            allowed = np.minimum(allowed, np.maximum(0.25, _ROUNDING * sizes))
        elif scaling and (shift := _along(scaling.center / scaling.spread, features)) is not None:
            allowed = allowed + _ROUNDING * (np.abs(shift) + abs(scaling.floor))
        yield np.broadcast_to(allowed, features.shape)


def _likely(loaded: _Loaded, example: Example, allowed: np.ndarray) -> list[np.ndarray]:
    """Sums rule out most of a long table's rows at once."""
    if example.may_be_cut:
        return loaded.arrays
    is_near = np.abs(loaded.sums - _finite(example.features).sum()) <= 2 * allowed.sum()
    return [loaded.arrays[index] for index in np.flatnonzero(is_near)]


def _aligned(ours: np.ndarray, example: Example, step_axis: int | None) -> np.ndarray | None:
    """In the shape of Java's, if the network takes the two shapes for the same."""
    shape = example.features.shape
    if example.may_be_cut and step_axis is not None and ours.ndim == len(shape):
        ours = ours.take(range(min(shape[step_axis], ours.shape[step_axis])), step_axis)
    is_flat = 1 in (ours.ndim, len(shape)) and ours.size == example.features.size
    return ours.reshape(shape) if is_flat or ours.shape == shape else None


def _differs(ours: np.ndarray, java: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        is_near = np.abs(ours - java) <= allowed
    return np.asarray(~(is_near | (ours == java) | (np.isnan(ours) & np.isnan(java))))


def _difference(
    example: Example, files: list[_Loaded], allowed: np.ndarray, evidence: Evidence
) -> Difference:
    java = example.features
    rivals = [(file, number) for file in files for number in range(len(file.arrays))]
    if not rivals:
        error = next((file.error for file in files if file.error), "it gives no example")
        return Difference(example, "the loader cannot read a file", f"{files[0].name}: {error}")
    if len(files) == 1 and example.row is not None and 0 <= example.row < len(rivals):
        rivals = [rivals[example.row]]
    # Of several, it was most likely made from the one that a hint explains, or else the nearest.
    scored: list[tuple[bool, float, _Loaded, int, np.ndarray, Hint | None]] = []
    for file, number in rivals[:_MOST_RIVALS]:
        if (ours := _aligned(file.arrays[number], example, evidence.step_axis)) is not None:
            hint = hint_for(_finite(ours), _finite(java), allowed)
            distance = float(np.abs(_finite(ours) - _finite(java)).sum())
            scored.append((hint is None, distance, file, number, ours, hint))
    if not scored:
        file, number = rivals[0]
        details = (
            f"{file.name}, example {number}: the loader gives the shape "
            f"{file.arrays[number].shape}, but the network got {java.shape}"
        )
        return Difference(example, "an example has another shape", details)
    _, _, file, number, ours, hint = min(scored, key=lambda each: each[:2])
    wrong = _differs(ours, java, allowed)
    index = tuple(np.argwhere(wrong)[0].tolist())
    subject = "the loader and the normalizer give" if evidence.scaling else "the loader gives"
    details = (
        f"{file.name}, example {number}, index {list(index)}: {subject} {ours[index]:.7g}, but "
        f"the network got {java[index]:.7g}. {wrong.sum()} of its {wrong.size} values differ."
    )
    if hint is None:
        ranges = (f"from {x.min():.4g} to {x.max():.4g}" for x in (ours, java))
        details += " Yours go {}, and Java's {}.".format(*ranges)
        return Difference(example, "an example has other values", details)
    return Difference(example, hint.kind, f"{details} {hint.advice}")
