"""The arithmetic of DL4J's Evaluation and RegressionEvaluation, on running sums."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dl4j_converters.loaders.releases import is_between

# By the true class and the predicted one. Most pairs of many classes never occur.
Counts = Mapping[tuple[int, int], int]
# Below this, RegressionEvaluation takes the labels for constant.
_EPSILON = 1e-5


class ClassFigures(NamedTuple):
    accuracy: float
    precision: float
    recall: float
    f1: float


class ByClass(NamedTuple):
    """A share is NaN for a class that is never predicted, or that never occurs."""

    occurring: np.ndarray
    right: np.ndarray
    precision: np.ndarray
    recall: np.ndarray


def by_class(counts: Counts, classes: int) -> ByClass:
    occurring, predicted, right = np.zeros((3, classes), np.int64)
    for (actual, guess), count in counts.items():
        occurring[actual] += count
        predicted[guess] += count
        right[actual] += count if actual == guess else 0
    with np.errstate(invalid="ignore"):
        return ByClass(occurring, right, right / predicted, right / occurring)


def class_figures(counts: Counts, classes: int, release: str, is_one_score: bool) -> ClassFigures:
    each = by_class(counts, classes)
    accuracy = float(each.right.sum() / each.occurring.sum())
    precision, recall = _mean(each.precision), _mean(each.recall)
    if is_between(release, last="0.8.0"):
        # For a single score, these releases count each miss as a false alarm too.
        precision = recall if is_one_score else precision
        return ClassFigures(accuracy, precision, recall, _f1(precision, recall))
    if classes > 2:
        f1 = np.array(list(map(_f1, each.precision, each.recall)))
        is_known = np.isfinite(each.precision + each.recall)
        return ClassFigures(accuracy, precision, recall, _mean(f1[is_known]))
    second = float(each.precision[1]), float(each.recall[1])
    if is_between(release, last="0.9.1"):
        return ClassFigures(accuracy, precision, recall, _f1(*second))
    precision, recall = np.nan_to_num(second).tolist()
    return ClassFigures(accuracy, precision, recall, _f1(precision, recall))


def _mean(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if known.size else float("nan")


def _f1(precision: float, recall: float) -> float:
    return 2 * precision * recall / (precision + recall) if precision and recall else 0.0


class Tally:
    """Counts both classes and errors, since only the last target shows which the data has."""

    def __init__(self) -> None:
        self.rows = 0
        self.counts: Counter[tuple[int, int]] = Counter()
        self.are_classes = True
        self._origin: np.ndarray | None = None
        self._sums = np.zeros((7, 1))

    def add(self, scores: np.ndarray, targets: np.ndarray, guesses: np.ndarray) -> None:
        if not len(scores):
            return
        is_one = targets.shape[1] == 1
        is_one_hot = is_one or bool((targets.sum(axis=1) == 1).all())
        self.are_classes &= is_one_hot and bool(((targets == 0) | (targets == 1)).all())
        actual = (targets[:, 0] == 1).astype(int) if is_one else targets.argmax(axis=1)
        self.counts.update(zip(actual.tolist(), guesses.tolist(), strict=True))
        self.rows += len(scores)
        pair = np.stack([targets, scores]).astype(np.float64)
        # Sums around the first row stay exact for large values, and are 0 for a constant column.
        self._origin = pair[:, :1] if self._origin is None else self._origin
        error, (x, y) = pair[1] - pair[0], pair - self._origin
        terms = (error**2, np.abs(error), x, y, x * x, y * y, x * y)
        self._sums = self._sums + np.sum(terms, axis=1)

    def errors(self) -> dict[str, tuple[float, ...]]:
        """Each figure of a regression, by column."""
        mse, mae, x, y, xx, yy, xy = self._sums / self.rows
        variance = xx - x * x
        with np.errstate(divide="ignore", invalid="ignore"):
            figures = {
                "mse": mse,
                "mae": mae,
                "rmse": np.sqrt(mse),
                "rse": np.where(variance * self.rows > _EPSILON, mse / variance, np.inf),
                "correlation": (xy - x * y) / np.sqrt(variance * (yy - y * y)),
                "r2": 1 - mse / variance,
            }
        return {name: tuple(values.tolist()) for name, values in figures.items()}
