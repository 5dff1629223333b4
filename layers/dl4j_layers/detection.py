"""Object detection."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from dl4j_layers._base import KeepsShape, Tensor, registered


@registered
class YoloActivation(KeepsShape):
    """Turns the channels of each anchor box into a detection, as DL4J's Yolo2OutputLayer does.

    It takes and returns `[batch, height, width, anchors * (5 + classes)]`. For each anchor, the
    output has x, y, width, height, confidence and the class probabilities. x and y are relative to
    their grid cell.

    Args:
        priors: The width and height of each anchor box.
    """

    def __init__(self, priors: Sequence[Sequence[float]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.priors = [list(prior) for prior in priors]

    def call(self, inputs: Tensor) -> Tensor:
        priors = ops.convert_to_tensor(np.array(self.priors, self.compute_dtype))
        shape = ops.shape(inputs)
        boxes = ops.reshape(inputs, (-1, len(self.priors), shape[-1] // len(self.priors)))
        classes = boxes[..., 5:]
        parts = [
            ops.sigmoid(boxes[..., :2]),
            ops.exp(boxes[..., 2:4]) * priors,
            ops.sigmoid(boxes[..., 4:5]),
            ops.softmax(classes, axis=-1) if classes.shape[-1] > 1 else ops.ones_like(classes),
        ]
        return ops.reshape(ops.concatenate(parts, axis=-1), shape)
