"""The loss of DL4J's Yolo2OutputLayer."""

from __future__ import annotations

from keras import ops

from dl4j_layers._base import Tensor
from dl4j_layers.training.terms import TERMS, Constants


def yolo_terms(y: Tensor, p: Tensor, c: Constants) -> Tensor:
    """`y` is [N, H, W, 4 + classes], with each box's corners in grid units; `p` is activated."""
    batch, height, width, channels = ops.shape(p)
    boxes = ops.reshape(p, (batch, height, width, c["anchors"], channels // c["anchors"]))
    y = y[..., None, :]
    low, high, classes = y[..., :2], y[..., 2:4], y[..., 4:]
    offset, size, confidence = boxes[..., :2], boxes[..., 2:4], boxes[..., 4:5]

    cells = ops.stack(ops.meshgrid(ops.arange(width), ops.arange(height)), axis=-1)
    overlap = _overlap(offset + ops.cast(cells, p.dtype)[:, :, None], size, low, high)
    best = ops.one_hot(ops.argmax(overlap[..., 0], axis=-1), c["anchors"], dtype=p.dtype)[..., None]
    chosen = best * ops.cast(ops.sum(classes, axis=-1, keepdims=True) != 0, p.dtype)

    def total(loss: Constants, labels: Tensor, outputs: Tensor) -> Tensor:
        return ops.sum(TERMS[loss["kind"]](labels, outputs, loss), axis=-1, keepdims=True)

    centre = (low + high) / 2
    placement = total(c["position_loss"], centre - ops.floor(centre), offset)
    placement += total(c["position_loss"], ops.sqrt(high - low), ops.sqrt(size))
    found = c["lambda_coord"] * placement + total(c["class_loss"], classes, boxes[..., 5:])
    # DL4J differentiates through the overlap, although it stands as the label.
    found += ops.square(overlap - confidence)
    terms = chosen * found + (1 - chosen) * c["lambda_no_object"] * ops.square(confidence)
    return terms[..., 0]


def _overlap(centre: Tensor, size: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """Intersection over union."""

    def area(sides: Tensor) -> Tensor:
        return sides[..., :1] * sides[..., 1:]

    sides = ops.minimum(centre + size / 2, high) - ops.maximum(centre - size / 2, low)
    shared = area(ops.relu(sides))
    return ops.divide_no_nan(shared, area(size) + area(high - low) - shared)
