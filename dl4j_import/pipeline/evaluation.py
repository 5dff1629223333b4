"""Measures a model on labelled data, as DL4J's Evaluation and RegressionEvaluation do."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from dl4j_converters import progress
from dl4j_converters.errors import (
    Candidate,
    Choice,
    ChoiceError,
    FileFormatError,
    ModelError,
    Remedy,
    ShapeError,
)
from dl4j_converters.loaders.releases import release_names
from dl4j_import.models.facts import Facts
from dl4j_import.pipeline.evaluation_text import classes_text, errors_text, figures_text
from dl4j_import.pipeline.figures import ClassFigures, Counts, Tally, class_figures
from dl4j_import.pipeline.labels import best_class


@dataclass(frozen=True)
class Evaluation:
    """How well a model tells classes apart. `print` shows it with its confusion matrix.

    A figure is NaN where DL4J's is.

    Attributes:
        count: The number of examples, or of labelled steps in sequences.
        accuracy: The share of them whose class was predicted.
        precision: The mean precision of the classes that were ever predicted.
        recall: The mean recall of the classes that occur.
        f1: The mean F1 score of the classes that occur and were predicted. With two classes, these
            three figures are those of the second. Releases before 1.0.0-alpha differ.
        labels: The class names, or the classes' numbers as text.
    """

    count: int
    accuracy: float
    precision: float
    recall: float
    f1: float
    labels: tuple[str, ...]
    _counts: Counts = field(repr=False)

    @property
    def confusion(self) -> np.ndarray:
        """The counts, with a row for each true class and a column for each predicted one."""
        matrix = np.zeros((len(self.labels),) * 2, np.int64)
        for cell, count in self._counts.items():
            matrix[cell] = count
        return matrix

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as plain data, as `dl4j-import evaluate --json` prints them.

        Returns:
            A dict of the attributes and `confusion`. A figure that is NaN becomes None.
        """
        figures = {name: _finite(getattr(self, name)) for name in ClassFigures._fields}
        table = {"labels": list(self.labels), "confusion": self.confusion.tolist()}
        return {"count": self.count, **figures, **table}

    def __str__(self) -> str:
        figures = ClassFigures(self.accuracy, self.precision, self.recall, self.f1)
        return classes_text(figures, self._counts, self.labels)


@dataclass(frozen=True)
class RegressionEvaluation:
    """How far a model's numbers lie from the true ones. `print` shows it as a table.

    Each figure has an entry for each column of the output. Where a column's true values are all
    the same, the last three are NaN or infinite, as in DL4J.

    Attributes:
        count: The number of examples, or of labelled steps in sequences.
        columns: The pipeline's labels, or the columns' numbers as text.
        mse: The mean squared error.
        mae: The mean absolute error.
        rmse: The root of the mean squared error.
        rse: The squared error, divided by that of always answering with the mean.
        correlation: Pearson's correlation, which DL4J 0.9.1 and earlier print as R^2.
        r2: The coefficient of determination, which is DL4J's `rSquared`.
    """

    count: int
    columns: tuple[str, ...]
    mse: tuple[float, ...]
    mae: tuple[float, ...]
    rmse: tuple[float, ...]
    rse: tuple[float, ...]
    correlation: tuple[float, ...]
    r2: tuple[float, ...]

    def to_dict(self) -> dict[str, Any]:
        """Give the figures as plain data, as `dl4j-import evaluate --json` prints them.

        Returns:
            A dict of the attributes. A figure that is NaN or infinite becomes None.
        """
        figures = {name: list(map(_finite, values)) for name, values in self._figures().items()}
        return {"count": self.count, "columns": list(self.columns), **figures}

    def _figures(self) -> dict[str, tuple[float, ...]]:
        return {k: v for k, v in asdict(self).items() if k not in ("count", "columns")}

    def __str__(self) -> str:
        return errors_text(self.count, self.columns, self._figures())


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def evaluated(
    batches: Iterable[tuple[np.ndarray, np.ndarray]],
    facts: Facts,
    labels: Sequence[str] | None,
    threshold: float | None,
) -> Evaluation | RegressionEvaluation:
    """Each batch is scores and targets, with a row for each example or labelled step."""
    tally, width = Tally(), 0
    for scores, targets in batches:
        progress.report("Evaluating", tally.rows)
        if (broken := np.isnan(scores).any(axis=1)).any():
            raise ModelError(
                f"the model gives NaN for example or step {tally.rows + broken.argmax() + 1}, so "
                "nothing can be measured; check that data and its scaling"
            )
        tally.add(scores, targets, best_class(scores, threshold))
        width = scores.shape[1]
    if not tally.rows:
        raise FileFormatError("there are no labelled examples to evaluate")
    if not _classifies(tally, width, facts, threshold):
        columns = labels if labels and len(labels) == width else map(str, range(width))
        return RegressionEvaluation(tally.rows, tuple(columns), **tally.errors())
    classes = max(width, 2)
    by_release = {
        release: class_figures(tally.counts, classes, release, width == 1 and threshold is None)
        for release in release_names(facts.releases)
    }
    *others, figures = by_release.values()
    if not all(np.allclose(each, figures, rtol=1e-12, equal_nan=True) for each in others):
        raise ChoiceError([_release_choice(by_release)])
    names = labels if labels and len(labels) == classes else map(str, range(classes))
    return Evaluation(tally.rows, *figures, tuple(names), tally.counts)


def _classifies(tally: Tally, width: int, facts: Facts, threshold: float | None) -> bool:
    if width > 1 and facts.activation == "softmax":
        return True
    if threshold is not None and not tally.are_classes:
        raise ShapeError(
            "a threshold chooses between two classes, but the labels are not all 0 or 1; leave "
            "--threshold (threshold=) out",
            Remedy("omit", "threshold"),
        )
    is_probability = facts.activation == "sigmoid" or threshold is not None
    return tally.are_classes and (width > 1 or is_probability)


def _release_choice(by_release: dict[str, ClassFigures]) -> Choice:
    candidates = []
    for text, alike in groupby(by_release, lambda name: figures_text(by_release[name])):
        first, *later = alike
        meaning = f"or an earlier one back to {first}: {text}" if later else text
        candidates.append(Candidate(later[-1] if later else first, meaning))
    return Choice(
        "dl4j_version",
        "Which DL4J release ran this model? Those that fit it give different figures here.",
        tuple(candidates),
        "Look at the version of DL4J in the application's build, or in its jars' names.",
    )
