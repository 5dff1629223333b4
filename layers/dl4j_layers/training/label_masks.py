"""Refuses weights other than 0 and 1, where DL4J's label mask and Keras's sample weight differ."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from dl4j_layers._base import Tensor
from dl4j_layers._checks import required
from dl4j_layers.masks import is_binary
from dl4j_layers.training.rows import per_output
from dl4j_layers.training.updaters import UPDATER_NAME

_MESSAGE = (
    "sample_weight holds other values than 0 and 1. With such a label mask, DL4J also scales the "
    "output layer's values or its gradient, and that fault is not copied. To multiply each term of "
    "the loss once, as Keras does, set `model.takes_sample_weights = True`"
)


class MaskCheck:
    """Checks arrays before training starts, and a data set's batches inside the step."""

    def __init__(self, model: Any, plan: Mapping[str, Any]) -> None:
        self._model, self._is_in_step = model, False
        self._masks_logits = [output.get("masks_logits") for output in plan["outputs"]]

    def call(self, train: Any, *args: Any, **kwargs: Any) -> Any:
        """Runs `fit` or `train_on_batch`."""
        model, given = self._model, inspect.signature(train).bind(*args, **kwargs).arguments
        is_dl4j = getattr(getattr(model, "optimizer", None), "name", None) == UPDATER_NAME
        is_checked = is_dl4j and not model.takes_sample_weights and not given.get("class_weight")
        if is_checked:
            for index, mask in enumerate(self._masks(given.get("sample_weight"))):
                if self._is_ambiguous(index, mask) and not np.isin(mask, (0, 1)).all():
                    raise ValueError(_MESSAGE)
        is_in_step = is_checked and given.get("y") is None
        if is_in_step != self._is_in_step:
            # A compiled step keeps the check, or its absence.
            self._is_in_step = is_in_step
            model.train_function = None
        return train(*args, **kwargs)

    def in_step(self, weights: Any) -> Any:
        if not self._is_in_step or weights is None:
            return weights
        masks = enumerate(self._masks(weights))
        suspects = {id(mask) for index, mask in masks if self._is_ambiguous(index, mask)}

        def checked(mask: Tensor) -> Tensor:
            if id(mask) not in suspects:
                return mask
            mask = mask if keras.backend.is_float_dtype(mask.dtype) else ops.cast(mask, "float32")
            return required(is_binary(mask), mask, _MESSAGE)

        return keras.tree.map_structure(checked, weights)

    def _masks(self, weights: Any) -> list[Any]:
        count = len(self._masks_logits)
        is_listed = isinstance(weights, list | tuple) and len(weights) == count
        if is_listed or isinstance(weights, Mapping):
            return per_output(self._model, weights)
        return [weights] * count

    def _is_ambiguous(self, index: int, mask: Any) -> bool:
        """DL4J applies any mask before an output layer's activation, and one per output twice."""
        if mask is None:
            return False
        shape = mask.shape if hasattr(mask, "shape") else np.shape(mask)
        axis = getattr(per_output(self._model, self._model.loss)[index], "axis", -1)
        is_per_output = len(shape) == len(self._model.outputs[index].shape) and shape[axis] != 1
        return bool(self._masks_logits[index] or is_per_output)
