"""Keras's own functional model, whose clones and files keep a mask check and a faster `fit`."""

from __future__ import annotations

from functools import cached_property, wraps
from typing import Any

import keras

from dl4j_layers._base import Tensor
from dl4j_layers.keras_internals import Functional, saved_as_functional
from dl4j_layers.training.faster import FasterFit
from dl4j_layers.training.label_masks import MaskCheck


def masks_logits(model: Any) -> list[bool]:
    """For each output, whether its DL4J layer has weights. A Keras name is `vertex--role`."""
    weighted = {layer.name.partition("--")[0] for layer in model.layers if layer.weights}
    return [name.partition("--")[0] in weighted for name in model.output_names]


@keras.saving.register_keras_serializable(package="dl4j_optional", name="PlainModel")
@saved_as_functional
class PlainModel(Functional):
    takes_sample_weights = False
    _faster: FasterFit | None = None

    @cached_property
    def _mask_check(self) -> MaskCheck:
        return MaskCheck(self, {"outputs": [{"masks_logits": each} for each in masks_logits(self)]})

    def make_faster(self) -> None:
        """Call it once, before `compile`."""
        self._faster = FasterFit(self)
        self._faster.take_plain_step()

    def get_compile_config(self) -> Any:
        config = super().get_compile_config()
        return config if self._faster is None else self._faster.as_chosen(config)

    def compile_from_config(self, config: Any) -> None:
        if self._faster is None:
            self.make_faster()
        super().compile_from_config(config)

    @wraps(keras.Model.fit)
    def fit(self, *args: Any, **kwargs: Any) -> Any:
        return self._mask_check.call(super().fit, *args, **kwargs)

    def train_on_batch(self, *args: Any, **kwargs: Any) -> Any:
        return self._mask_check.call(super().train_on_batch, *args, **kwargs)

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        weights = self._mask_check.in_step(sample_weight) if training else sample_weight
        return super().compute_loss(x, y, y_pred, weights, training)
