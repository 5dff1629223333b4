"""What quantization cost, and whether that is too much."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dl4j_converters.errors import ExportError, Remedy
from dl4j_import.checking.compare import tolerance_for
from dl4j_import.checking.difference import relative_error
from dl4j_import.checking.given_arrays import Array

_NO_CHECK = Remedy("set", "check", False)
_MOST_CHANGED = 0.05
# A column is lost at an error of this share of its standard deviation.
_LOST_AT, _MOST_LOST = 0.5, 0.05


@dataclass(frozen=True)
class Quantization:
    """What `export` found when it compared a quantized file with the float32 export.

    `str()` of it gives the sizes and errors in words.

    Attributes:
        size: The size of the quantized file, in bytes.
        float32_size: The size of the float32 export, in bytes.
        error: The root mean square of the differences, divided by that of the values. With several
            outputs, it is the largest of their errors.
        answers: How many top answers were compared. A top answer is the position of the first
            output's highest score or, for a single probability, its side of 0.5.
        changed_answers: How many of those answers differ.
        calibrated: True if the files were compared on the calibration data, and False if on random
            input.
        notes: What the file needs of its runtime, in sentences.
    """

    size: int
    float32_size: int
    error: float
    answers: int
    changed_answers: int
    calibrated: bool
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        data = "the calibration data" if self.calibrated else "random input"
        changed = f", and {self.changed_answers} of {self.answers} top answers changed"
        return (
            f"{self.size:,} bytes, {self.size / self.float32_size:.0%} of the float32 file. "
            f"On {data} the error is {self.error:.2%}{changed if self.answers else ''}"
        )


def mean_error(actual: Sequence[Array], expected: Sequence[Array]) -> float:
    """Gives the relative root mean square error of one output, over all batches."""
    if any(math.isinf(relative_error(*pair)) for pair in zip(actual, expected, strict=True)):
        return math.inf
    ours, theirs = (np.concatenate(y, axis=None, dtype=np.float64) for y in (actual, expected))
    finite = np.isfinite(theirs)
    size = np.linalg.norm(theirs[finite])
    return float(np.linalg.norm(ours[finite] - theirs[finite]) / (size or 1))


def top_answers(scores: Sequence[Array], axis: int) -> Array:
    """Gives each best class, or yes or no for a single score between 0 and 1, or else nothing."""
    if scores[0].ndim > 1 and scores[0].shape[axis] > 1:
        return np.concatenate([y.argmax(axis) for y in scores], axis=None)
    flat = np.concatenate(scores, axis=None)
    return flat > 0.5 if np.all((flat >= 0) & (flat <= 1)) else flat[:0]


def as_rows(batches: Sequence[Array], axis: int) -> Array:
    """A row for each example, step or pixel, and a column for each class or feature."""
    moved = (np.moveaxis(y, axis, -1) if y.ndim > 1 else y.reshape(-1, 1) for y in batches)
    return np.concatenate([y.reshape(-1, y.shape[-1]) for y in moved], dtype=np.float64)


def require_varied(answers: Array) -> None:
    """Refuses calibration data with one answer. A comparison on that data would not show it."""
    if len(np.unique(answers)) == 1:
        raise ExportError(
            "the model gives one answer to all of the calibration data, so the file would clip "
            "what leads to the others. Give examples of several classes, scaled as the export "
            "takes them: unscaled, if the normalizer is built in. To keep the file anyway, pass "
            "--no-check (check=False)",
            _NO_CHECK,
        )


def require_unsaturated(probabilities: Sequence[Array], axis: int) -> None:
    """Refuses exact zeros, which a softmax gives only for inputs about a hundred apart."""
    scores = (y for y in probabilities if y.ndim > 1 and y.shape[axis] > 1)
    counts = [np.count_nonzero(y, axis) for y in scores]
    if sum((n == 1).sum() for n in counts) > sum((n > 0).sum() for n in counts) / 2:
        raise ExportError(
            "on most of the calibration data, the model gives all classes but one a probability "
            "of exactly 0. Its values are probably too large, such as pixels up to 255 where the "
            "model takes 0 to 1, and the file would then be wrong on other data. Scale them as the "
            "export takes them. To keep the file anyway, pass --no-check (check=False)",
            _NO_CHECK,
        )


def require_columns_kept(name: str, actual: Array, expected: Array) -> None:
    """Refuses an output whose small columns are lost to the one scale that serves them all."""
    if np.all((expected >= 0) & (expected <= 1)) or are_probabilities(expected, -1):
        return
    # Neither a masked step nor an infinity is part of the spread.
    counts = expected.any(1) & np.isfinite(expected).all(1)
    if not counts.any():
        return
    actual, expected = actual[counts], expected[counts]
    spread, error = expected.std(0), np.sqrt(np.square(actual - expected).mean(0))
    varies = spread > 1e-6 * np.abs(expected).max(0)
    lost = np.flatnonzero(varies & (error > _LOST_AT * spread))
    if len(lost) > _MOST_LOST * varies.sum():
        raise ExportError(
            f"the int8 file is too far off, so nothing was kept. Column {lost[0]} of output "
            f"{name!r} is off by {error[lost[0]]:.3g}, and varies by only {spread[lost[0]]:.3g} "
            "on the calibration data. Leave the calibration data out, or choose float16, or pass "
            "--no-check (check=False) and measure it on your own data",
            _NO_CHECK,
        )


def are_probabilities(scores: Array, axis: int) -> bool:
    """Whether the scores are probabilities or their logarithms, so that the largest answers."""
    if scores.ndim < 2 or scores.shape[axis] == 1:
        return bool(np.all((scores >= 0) & (scores <= 1)))
    totals = (np.exp(scores) if np.all(scores <= 0) else scores).sum(axis)
    # A masked step is all zeros.
    return bool(np.allclose(totals[scores.any(axis)], 1, atol=1e-3))


def require_close(result: Quantization, kind: str, classifies: bool) -> None:
    # Random input leaves many scores nearly tied, so only real examples are held to their answers.
    counts_answers = result.calibrated and classifies
    tolerance = tolerance_for("quantization", kind)
    allowed = max(1, _MOST_CHANGED * result.answers) if counts_answers else math.inf
    if result.error <= tolerance and result.changed_answers <= allowed:
        return
    limit = f"an error of {tolerance:.0%}"
    limit += f" and {_MOST_CHANGED:.0%} of the answers" if counts_answers else ""
    if result.calibrated:
        way_out = "Leave the calibration data out, or choose float16"
    else:
        way_out = "Choose float16" if kind == "int8" else "Export it unquantized"
    raise ExportError(
        f"the {kind} file is too far off, so nothing was kept. It has {result}; the limit is "
        f"{limit}. {way_out}, or pass --no-check (check=False) and measure it on your own data",
        _NO_CHECK,
    )
