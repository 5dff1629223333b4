"""DL4J's reduction of a loss: summed over outputs, time and space, then divided by the batch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from dl4j_layers._base import Tensor, registered
from dl4j_layers.drivers import driver
from dl4j_layers.training.terms import TERMS, f_measure
from dl4j_layers.training.yolo import yolo_terms

_OWN_LABEL_SHAPES = ("yolo", "mixture_density", "gaussian_divergence")


def replica_count() -> int:
    """Keras adds the replicas' losses up."""
    return driver().replica_count()


@registered
class Loss(keras.losses.Loss):
    """One of DL4J's losses, as a Keras loss.

    It returns one number: the sum over outputs, time and space, divided by the batch size.
    `sample_weight` is DL4J's label mask, with a value for each example, step, position or output.
    It multiplies the terms of the sum and never changes the divisor.

    Args:
        kind: "binary_cross_entropy", "cosine", "cross_entropy", "f_measure", "gaussian_divergence",
            "gaussian_likelihood", "hinge", "huber", "kl_divergence", "l1", "l2", "mae", "mape",
            "mixture_density", "mse", "msle", "multi_label", "poisson", "sparse_cross_entropy",
            "squared_hinge", "wasserstein" or "yolo".
        constants: The constants of that loss by name, which `dl4j_import.load` takes from the
            model's file. They may include the `weights` of the outputs, and the `center` and
            `scale` that take labels and outputs to normalized units.
        axis: The axis of the classes or features.

    Raises:
        ValueError: `kind` is not among its choices. At a call, the labels do not fit the outputs.
    """

    def __init__(
        self, kind: str, constants: Mapping[str, Any] | None = None, axis: int = -1, **kwargs: Any
    ) -> None:
        super().__init__(**{"name": kind, **kwargs})
        if kind not in (*TERMS, "f_measure", "yolo"):
            raise ValueError(f"kind must be f_measure, yolo or one of {', '.join(TERMS)}: {kind!r}")
        self.kind, self.constants, self.axis = kind, dict(constants or {}), axis

    def __call__(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> Tensor:
        y, p, mask = self._aligned(y_true, y_pred, sample_weight)
        if self.kind == "f_measure":
            terms = ops.zeros_like(p[:1]) + f_measure(y, p, mask, self.constants["beta"])
            return self._reduced(terms / ops.cast(ops.size(terms), p.dtype), p)
        if self.kind == "squared_hinge":
            # DL4J masks the margins before it squares them.
            mask = mask * mask
        formula = yolo_terms if self.kind == "yolo" else TERMS[self.kind]
        terms = formula(y, p, self.constants) * self._constant("weights", 1)
        return self._reduced(ops.where(mask == 0, ops.zeros_like(terms), terms) * mask, p)

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return self(y_true, y_pred)

    @property
    def takes_logits(self) -> bool:
        return self.kind in ("cross_entropy", "sparse_cross_entropy")

    def through_logits(
        self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor, logits: Tensor
    ) -> Tensor:
        """A number whose gradient is DL4J's for softmax: p - y, whatever the labels sum to."""
        y, p, mask = self._aligned(y_true, y_pred, sample_weight)
        if "weights" in self.constants:
            y = y * self._constant("weights", 1)
            p = p * ops.sum(y, axis=-1, keepdims=True)
        return self._reduced(ops.stop_gradient((p - y) * mask) * ops.cast(logits, self.dtype), p)

    def _constant(self, name: str, default: float) -> Tensor:
        return ops.convert_to_tensor(np.array(self.constants.get(name, default), self.dtype))

    def _aligned(
        self, y_true: Tensor, y_pred: Tensor, mask: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        p, y = (ops.cast(x, self.dtype) for x in (y_pred, y_true))
        rank = len(p.shape)
        p = ops.moveaxis(p, self.axis, -1)
        y = ops.moveaxis(y, self.axis, -1) if len(y.shape) == rank else y[..., None]
        if self.kind == "sparse_cross_entropy":
            y = ops.one_hot(ops.cast(y[..., 0], "int32"), p.shape[-1], dtype=self.dtype)
        elif self.kind not in _OWN_LABEL_SHAPES and y.shape[-1] not in (None, p.shape[-1]):
            raise ValueError(f"labels of shape {y_true.shape} do not fit outputs of {y_pred.shape}")
        if "scale" in self.constants:
            y, p = ((x - self._constant("center", 0)) * self._constant("scale", 1) for x in (y, p))
        mask = ops.cast(1 if mask is None else mask, self.dtype)
        if len(mask.shape) == rank:
            return y, p, ops.moveaxis(mask, self.axis, -1)
        return y, p, mask[(..., *[None] * (rank - len(mask.shape)))]

    def _reduced(self, terms: Tensor, outputs: Tensor) -> Tensor:
        return ops.sum(terms) / ops.cast(ops.shape(outputs)[0], self.dtype) / replica_count()

    def get_config(self) -> dict[str, Any]:
        own = {"kind": self.kind, "constants": self.constants, "axis": self.axis}
        return {"name": self.name, "dtype": self.dtype, **own}
