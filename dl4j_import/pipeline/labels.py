"""Labels, checked against the model whose classes they name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from dl4j_converters.errors import ShapeError, first_few
from dl4j_converters.loaders.labels import LabelSource, read_labels
from dl4j_import.models.facts import facts_of, lacks_training
from dl4j_import.models.signature import signature_of
from dl4j_import.pipeline.boxes import BOX_NUMBERS


def scores_of(model: Any) -> int | None:
    """How many scores the first output has for one example, step or place."""
    port = signature_of(model).outputs[0]
    axis = next((port.axes.index(x) for x in ("features", "channels") if x in port.axes), -1)
    return port.shape[axis]


def labels_for(
    model: Any, source: LabelSource, encoding: str | None = None, of_sentences: bool = False
) -> tuple[str, ...]:
    facts = facts_of(model)
    # DL4J's providers of sentences sort their labels, and an untrained model has no order yet.
    releases = () if of_sentences or lacks_training(model) else facts.releases
    count = scores_of(model)
    if count and facts.anchors:
        labels, classes = (
            read_labels(source, None, encoding, releases),
            count // facts.anchors - BOX_NUMBERS,
        )
        if len(labels) != classes:
            raise ShapeError(
                f"there are {len(labels)} labels ({first_few(labels)}), but the detector tells "
                f"{classes} classes apart; give one label for each, with no header"
            )
        return labels
    labels = read_labels(source, count, encoding, releases)
    if (count, len(labels)) == (1, 2) and facts.activation != "sigmoid":
        raise ShapeError(
            "the model gives one number, which is no sigmoid's, so it does not choose between two "
            "labels; leave them out"
        )
    return labels


def class_scores(scores: Any, labels: Sequence[str], ops: Any) -> Any:
    """One score for each label. A single sigmoid is the probability of the second."""
    is_binary = (scores.shape[-1], len(labels)) == (1, 2)
    return ops.concatenate([1 - scores, scores], axis=-1) if is_binary else scores


def best_class(scores: np.ndarray, threshold: float | None = None) -> np.ndarray:
    """The class that DL4J's Evaluation chooses, for scores along the last axis."""
    if threshold is None and scores.shape[-1] > 1:
        return np.asarray(scores.argmax(axis=-1))
    if scores.shape[-1] > 2:
        raise ValueError(f"a threshold chooses between two classes, not {scores.shape[-1]}")
    # DL4J rounds the threshold to the scores' type, as NumPy does with a plain float.
    return np.asarray(scores[..., -1:] > (0.5 if threshold is None else float(threshold)), int)[
        ..., 0
    ]


def best_label(
    scores: np.ndarray, labels: Sequence[str] | None, threshold: float | None = None
) -> str | None:
    """Name the class that one example's scores choose.

    Args:
        scores: One score for each label, or a single one for the second of two labels.
        labels: The class names in order.
        threshold: With two labels, the second is chosen if its score is above this. By default the
            highest score wins, and a single score must be above 0.5.

    Returns:
        The label. It is None if there are fewer than two labels, if `scores` is not one row, or if
        a score is NaN.

    Raises:
        ValueError: There is a threshold, and there are more than two scores.

    Examples:
        >>> import numpy as np
        >>> dl4j_import.best_label(np.array([0.53, 0.47]), ["stays", "leaves"], threshold=0.45)
        'leaves'
    """
    return best_labels(scores[None], labels, threshold)[0]


def best_labels(
    scores: np.ndarray, labels: Sequence[str] | None, threshold: float | None
) -> list[str | None]:
    """`best_label` for each example of a batch."""
    if not labels or len(labels) == 1 or scores.ndim != 2:
        return [None] * len(scores)
    chosen = np.array(list(labels), object)[best_class(scores, threshold)]
    chosen[np.isnan(scores).any(axis=1)] = None
    return list(chosen.tolist())
