"""Gradient normalization and constraints."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from keras import ops

from dl4j_layers._base import Tensor


def normalized(gradients: Sequence[Tensor], kind: str, threshold: float) -> list[Tensor]:
    """`kind` is "clamp" (each element), or "clip" or "renormalize" (the norm of them all)."""
    limit = ops.zeros((), gradients[0].dtype) + threshold
    if kind == "clamp":
        return [ops.minimum(ops.maximum(gradient, -limit), limit) for gradient in gradients]
    norm = ops.sqrt(sum(ops.sum(gradient * gradient) for gradient in gradients))
    if kind == "clip":
        divisor = ops.where(norm > limit, norm / limit, ops.ones_like(norm))
    else:
        divisor = ops.where(norm == 0, norm + 1e-5, norm)
    return [gradient / divisor for gradient in gradients]


def constrained(w: Tensor, constraint: Mapping[str, Any]) -> Tensor:
    """DL4J applies each constraint twice in a row."""
    seen = ops.reshape(w, constraint.get("shape", w.shape))
    return ops.reshape(_constrained_once(_constrained_once(seen, constraint), constraint), w.shape)


def _constrained_once(w: Tensor, c: Mapping[str, Any]) -> Tensor:
    if c["kind"] == "non_negative":
        return ops.relu(w)
    norm = (
        ops.sqrt(ops.sum(w * w, axis=tuple(c["axes"]), keepdims=True)) if c["axes"] else ops.abs(w)
    )
    if c["kind"] == "unit_norm":
        return w / norm
    zeros, padded = ops.zeros_like(norm), norm + c["epsilon"]
    wanted = ops.minimum(ops.maximum(norm, zeros + c["least"]), zeros + c["most"])
    return w * (c["rate"] * wanted / padded + (1 - c["rate"]) * padded)
