"""Runs items through the model in batches, so that none changes another's result."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from dl4j_converters.errors import ModelError, located
from dl4j_import.pipeline.feed import Feed
from dl4j_import.pipeline.items import Item
from dl4j_import.pipeline.labels import best_label

OnError = Callable[[ModelError], object]


@dataclass(frozen=True, eq=False)
class Prediction:
    """A pipeline's answer for one image, sentence or row.

    Attributes:
        input: The image's path, the sentence, or a table's path and row number as `file:row`.
        scores: The model's first output, as an array without the batch axis.
        label: The label of the highest score. It is None if the pipeline has no labels, if `scores`
            is not one score for each class, or if a score is NaN.
        outputs: Every output of the model, by name.
    """

    input: str
    scores: np.ndarray
    label: str | None
    outputs: Mapping[str, np.ndarray]

    def to_dict(self) -> dict[str, Any]:
        """Give the answer as plain data, as `dl4j-import predict --json` prints it.

        Returns:
            A dict of `input`, `scores` and `label`, with `outputs` too if the model has several. A
            score that is NaN or infinite becomes None.
        """
        tree = {"input": self.input, "scores": _listed(self.scores), "label": self.label}
        if len(self.outputs) > 1:
            tree["outputs"] = {name: _listed(array) for name, array in self.outputs.items()}
        return tree


def _listed(array: np.ndarray) -> Any:
    """JSON has no NaN and no infinity."""
    return np.where(np.isfinite(array), array, np.array(None)).tolist()


def predictions(
    feed: Feed,
    labels: Sequence[str] | None,
    items: Iterator[Item],
    batch_size: int,
    on_error: OnError | None,
) -> Iterator[Prediction]:
    while chunk := list(islice(items, batch_size)):
        # Padding would change a sentence's scores even under a mask, so only equal shapes meet.
        by_shape: dict[Any, dict[int, list[np.ndarray]]] = defaultdict(dict)
        for index, item in enumerate(chunk):
            try:
                arrays = item.read()
                with located(item.name):
                    feed.require_fit(arrays[0].shape[1:])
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
            yield Prediction(chunk[index].name, scores, best_label(scores, labels), named)


def _run(feed: Feed, arrays: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    outputs = feed.model.predict_on_batch(feed.typed_inputs(arrays))
    return feed.answers(outputs if isinstance(outputs, list | tuple) else [outputs])
