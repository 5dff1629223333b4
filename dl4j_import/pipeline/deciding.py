"""How a pipeline turns scores into a label or into boxes, checked against its model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dl4j_converters.errors import Candidate, Choice, Remedy, ShapeError, require_settled
from dl4j_import.models.facts import facts_of
from dl4j_import.pipeline.boxes import Box, find_boxes
from dl4j_import.pipeline.feed import Feed
from dl4j_import.pipeline.labels import best_labels

_THRESHOLD_CHOICE = Choice(
    "threshold",
    "The detector's file does not record how confident a box must be.",
    (Candidate("NUMBER", "the lowest confidence, from 0 to 1", "threshold=NUMBER"),),
    "Look for the first number that the Java program passes to getPredictedObjects.",
)
_OVERLAP_CHOICE = Choice(
    "overlap",
    "The detector's file does not record how far two boxes of one class may overlap.",
    (
        Candidate("NUMBER", "the most intersection over union, up to 1", "overlap=NUMBER"),
        Candidate(0, "Java removed no overlapping boxes"),
    ),
    "Look for YoloUtils.nms, or a second number for getPredictedObjects, in the Java program.",
)


@dataclass(frozen=True)
class Decider:
    labels: tuple[str, ...] | None = None
    threshold: float | None = None
    overlap: float | None = None
    # Only a detector has anchors.
    anchors: int | None = None
    channels_last: bool = False

    @property
    def open_choices(self) -> list[Choice]:
        """What must be stated before there are boxes."""
        return detector_choices(self.threshold, self.overlap) if self.anchors else []

    def best_labels(self, scores: np.ndarray) -> list[str | None]:
        """For a batch."""
        return best_labels(scores, self.labels, self.threshold)

    def boxes(self, scores: np.ndarray, region: Sequence[float]) -> list[Box]:
        assert self.anchors is not None
        assert self.threshold is not None
        assert self.overlap is not None
        return find_boxes(
            scores,
            anchors=self.anchors,
            threshold=self.threshold,
            overlap=self.overlap,
            region=region,
            labels=self.labels,
            channels_last=self.channels_last,
        )


def detector_choices(threshold: float | None, overlap: float | None) -> list[Choice]:
    stated = ((_THRESHOLD_CHOICE, threshold), (_OVERLAP_CHOICE, overlap))
    return [choice for choice, value in stated if value is None]


def decider_for(
    feed: Feed, labels: tuple[str, ...] | None, threshold: float | None, overlap: float | None
) -> Decider:
    for name, value in (("threshold", threshold), ("overlap", overlap)):
        if value is not None and not 0 <= value <= 1:
            raise ValueError(f"{name} must be from 0 to 1, not {value}")
    if anchors := facts_of(feed.model).anchors:
        channels_last = feed.outputs[feed.output_name].axes[-1] == "channels"
        decider = Decider(labels, threshold, overlap, anchors, channels_last)
        # With neither, the user may want only the scores, or an export.
        if (threshold, overlap) != (None, None):
            require_settled(decider.open_choices)
        return decider
    if overlap is not None:
        raise ShapeError(
            "the model is no YOLO detector, so it has no boxes; leave --overlap (overlap=) out",
            Remedy("omit", "overlap"),
        )
    if threshold is None:
        return Decider(labels)
    if feed.classes not in (1, 2) or (labels and len(labels) != 2):
        raise ShapeError(
            "a threshold chooses between two classes, which is not what this model and its labels "
            "do; leave --threshold (threshold=) out",
            Remedy("omit", "threshold"),
        )
    return Decider(labels or ("0", "1"), threshold)
