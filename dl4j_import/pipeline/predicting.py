"""Runs items through the model in batches, so that none changes another's result."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from dl4j_converters.errors import Choice, ModelError, ShapeError, located, require_settled
from dl4j_import.pipeline.boxes import Box
from dl4j_import.pipeline.deciding import Decider
from dl4j_import.pipeline.feed import Feed
from dl4j_import.pipeline.items import Item

OnError = Callable[[ModelError], object]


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


def _listed(array: np.ndarray) -> Any:
    """JSON has no NaN and no infinity."""
    return np.where(np.isfinite(array), array, np.array(None)).tolist()


def predictions(
    feed: Feed,
    decider: Decider,
    items: Iterator[Item],
    batch_size: int,
    on_error: OnError | None,
) -> Iterator[Prediction]:
    if decider.labels:
        # A detector's labels serve only its boxes.
        require_settled(decider.open_choices)
    while chunk := list(islice(items, batch_size)):
        # Padding would change a sentence's scores even under a mask, so only equal shapes meet.
        by_shape: dict[Any, dict[int, list[np.ndarray]]] = defaultdict(dict)
        regions = {}
        for index, item in enumerate(chunk):
            try:
                arrays = item.read()
                with located(item.name):
                    feed.require_fit(arrays[0].shape[1:])
                if decider.anchors and not decider.open_choices:
                    regions[index] = item.region() if item.region else _whole(feed, arrays[0])
                by_shape[arrays[0].shape][index] = arrays
            except ModelError as error:
                if on_error is None:
                    raise
                on_error(error)
        answers = {}
        for group in by_shape.values():
            outputs = _run(feed, [np.concatenate(x) for x in zip(*group.values(), strict=True)])
            for row, index in enumerate(group):
                answers[index] = {name: array[row] for name, array in outputs.items()}
        for index, named in sorted(answers.items()):
            scores = named[feed.output_name]
            boxes = decider.boxes(scores, regions[index]) if index in regions else None
            label = decider.label(scores)
            yield Prediction(chunk[index].name, scores, label, named, boxes, decider.open_choices)


def _whole(feed: Feed, batch: np.ndarray) -> tuple[int, int, int, int]:
    """Only a user's function knows how it cut an image, so its boxes lie on the array it made."""
    if batch.ndim != 4:
        raise ShapeError("a detector's boxes need an image, but the loader gives none")
    height, width = batch.shape[1:3] if feed.input.channels_last else batch.shape[2:]
    return 0, 0, width, height


def _run(feed: Feed, arrays: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    outputs = feed.model.predict_on_batch(feed.typed_inputs(arrays))
    return feed.answers(outputs if isinstance(outputs, list | tuple) else [outputs])
