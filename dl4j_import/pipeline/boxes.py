"""A YOLO model's output as boxes, the way DL4J's YoloUtils finds them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from dl4j_converters.errors import ShapeError

# Before its classes, each anchor has x, y, width, height and a confidence.
BOX_NUMBERS = 5


@dataclass(frozen=True)
class Box:
    """An object that a detector found. As in DL4J, a box may reach beyond the image.

    Attributes:
        label: The name of its class, or the class's number from 0 if there are no labels.
        confidence: How sure the model is that an object is there, from 0 to 1.
        x1: The left edge, in pixels of the original image.
        y1: The top edge.
        x2: The right edge.
        y2: The bottom edge.
    """

    label: str
    confidence: float
    x1: float
    y1: float
    x2: float
    y2: float

    def to_dict(self) -> dict[str, Any]:
        """Give the box as plain data.

        Returns:
            A dict of the attributes. A number that is NaN or infinite becomes None.
        """
        return {
            name: value if name == "label" or math.isfinite(value) else None
            for name, value in asdict(self).items()
        }


def find_boxes(
    scores: np.ndarray,
    *,
    anchors: int,
    threshold: float,
    overlap: float,
    region: Sequence[float],
    labels: Sequence[str] | None = None,
    channels_last: bool = False,
) -> list[Box]:
    """Find the boxes in a YOLO model's output, as DL4J's `YoloUtils.getPredictedObjects` does.

    Args:
        scores: The output for one image, without the batch axis.
        anchors: The number of the model's anchor boxes.
        threshold: The lowest confidence that a box may have.
        overlap: A box is dropped if its intersection over union with a more confident box of its
            class is above this. With 0, none is dropped.
        region: The left, top, width and height of the part of the image that the model saw, as
            `Images.region` gives them.
        labels: The class names in order.
        channels_last: Whether `scores` is `[rows, columns, channels]` and not
            `[channels, rows, columns]`.

    Returns:
        The boxes in DL4J's order, which is by column of the grid, then by row, then by anchor.

    Raises:
        ShapeError: `scores` does not fit the anchors and the labels.

    Examples:
        >>> import numpy as np
        >>> scores = np.reshape([0.5, 0.5, 0.5, 1, 0.75, 0.1, 0.9], (7, 1, 1))
        >>> dl4j_import.find_boxes(
        ...     scores, anchors=1, threshold=0.5, overlap=0.4, region=(0, 0, 80, 60)
        ... )
        [Box(label='1', confidence=0.75, x1=20.0, y1=0.0, x2=60.0, y2=60.0)]
    """
    grid = _by_cell(np.asarray(scores, np.float64), anchors, labels, channels_last)
    # As in DL4J, a confidence that is NaN passes, and so does not look like an empty image.
    column, row, anchor = np.nonzero(~(grid[..., 4] < threshold))
    found = grid[column, row, anchor]
    centres, halves = found[:, :2] + np.column_stack([column, row]), found[:, 2:4] / 2
    corners = np.stack([centres - halves, centres + halves], axis=1)
    confidences = found[:, 4]
    has_classes = found.shape[1] > BOX_NUMBERS
    classes = found[:, BOX_NUMBERS:].argmax(axis=1) if has_classes else np.zeros_like(anchor)
    pixels = corners * np.divide(region[2:], grid.shape[:2]) + region[:2]
    return [
        Box(
            labels[int(classes[index])] if labels else str(classes[index]),
            float(confidences[index]),
            *map(float, pixels[index].flat),
        )
        for index in _survivors(corners, confidences, classes, overlap)
    ]


def _by_cell(
    scores: np.ndarray, anchors: int, labels: Sequence[str] | None, channels_last: bool
) -> np.ndarray:
    """[columns, rows, anchors, numbers]"""
    if scores.ndim != 3:
        raise ShapeError(f"one image's output has 3 axes, but this has shape {scores.shape}")
    grid = scores.transpose((1, 0, 2) if channels_last else (2, 1, 0))
    numbers, rest = divmod(grid.shape[2], anchors)
    if rest or numbers < BOX_NUMBERS or (labels and len(labels) != numbers - BOX_NUMBERS):
        classes = len(labels) if labels else "classes"
        raise ShapeError(f"expected {anchors} x (5 + {classes}) channels, not {grid.shape[2]}")
    return grid.reshape(*grid.shape[:2], anchors, numbers)


def _survivors(
    corners: np.ndarray, confidences: np.ndarray, classes: np.ndarray, overlap: float
) -> np.ndarray:
    """Unlike the usual suppression, a box can remove earlier ones before it is removed itself."""
    is_kept = np.ones(len(corners), bool)
    if overlap > 0:
        for index, box in enumerate(corners):
            rivals = is_kept & (classes == classes[index]) & (confidences > confidences[index])
            is_kept[index] = not (_intersection_over_union(box, corners[rivals]) > overlap).any()
    return np.flatnonzero(is_kept)


def _intersection_over_union(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        sides = np.minimum(box[1], others[:, 1]) - np.maximum(box[0], others[:, 0])
        shared = sides.clip(min=0).prod(axis=1)
        areas = (box[1] - box[0]).prod() + (others[:, 1] - others[:, 0]).prod(axis=1)
        return np.asarray(shared / (areas - shared))
