"""A pipeline's answers, one by one and for many inputs at once."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

import numpy as np

from dl4j_converters.errors import Choice, require_settled
from dl4j_import.pipeline.boxes import Box


@dataclass(frozen=True, eq=False)
class Prediction:
    """A pipeline's answer for one image, sentence or row.

    Attributes:
        input: The image's path, the sentence, or a table's path and row number as `file:row`.
        scores: The model's first output, as an array without the batch axis.
        label: The label of the highest score, or the one that the pipeline's `threshold` chooses.
            It is None if the pipeline has no labels, if `scores` is not one score for each class,
            or if a score is NaN.
        outputs: Every output of the model, by name.
    """

    input: str
    scores: np.ndarray
    label: str | None
    outputs: Mapping[str, np.ndarray]
    _boxes: list[Box] | None = field(default=None, repr=False)
    _open_choices: Sequence[Choice] = field(default=(), repr=False)

    @property
    def boxes(self) -> list[Box] | None:
        """What a YOLO detector found in the image, or None for any other model.

        Raises:
            ChoiceError: The detector's pipeline was given no `threshold` and `overlap`.
        """
        require_settled(list(self._open_choices))
        return self._boxes

    def to_dict(self) -> dict[str, Any]:
        """Give the answer as plain data, as `dl4j-import predict --json` prints it.

        Returns:
            A dict of `input`, `scores` and `label`, with `outputs` too if the model has several,
            and a detector's `boxes`. A score that is NaN or infinite becomes None.
        """
        tree = {"input": self.input, "scores": _listed(self.scores), "label": self.label}
        if len(self.outputs) > 1:
            tree["outputs"] = {name: _listed(array) for name, array in self.outputs.items()}
        if self._boxes is not None:
            tree["boxes"] = [box.to_dict() for box in self._boxes]
        return tree


@dataclass(frozen=True)
class Answers:
    """Each field has an entry for each input, so that many are printed at the cost of few."""

    inputs: list[str]
    labels: list[str | None]
    outputs: dict[str, np.ndarray]
    boxes: list[list[Box]] | None = None
    open_choices: Sequence[Choice] = ()

    @property
    def scores(self) -> np.ndarray:
        return next(iter(self.outputs.values()))

    def __iter__(self) -> Iterator[Prediction]:
        first, *others = self.outputs
        scores = list(self.scores)
        outputs = [{first: row} for row in scores]
        for name in others:
            for named, row in zip(outputs, self.outputs[name], strict=True):
                named[name] = row
        boxes, choices = self.boxes or repeat(None), repeat(self.open_choices)
        return map(Prediction, self.inputs, scores, self.labels, outputs, boxes, choices)

    def to_dicts(self) -> list[dict[str, Any]]:
        """What each `Prediction` gives."""
        if self.boxes or len(self.outputs) > 1:
            return [each.to_dict() for each in self]
        rows = zip(self.inputs, _listed(self.scores), self.labels, strict=True)
        return [{"input": name, "scores": scores, "label": label} for name, scores, label in rows]


def _listed(array: np.ndarray) -> Any:
    """JSON has no NaN and no infinity."""
    if math.isfinite(sum(array.ravel().tolist())):
        return array.tolist()
    return np.where(np.isfinite(array), array, np.array(None)).tolist()
