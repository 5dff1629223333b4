"""Output and loss layers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from dl4j_converters.errors import FileFormatError, ShapeError
from dl4j_converters.nd4j_arrays import json_array
from dl4j_converters.network.node import Activation, Hint, Layer, Loss, Parameter
from dl4j_converters.network.registry import in_package
from dl4j_converters.network.types import TensorType
from dl4j_converters.nodes.activations import ActivationIdentity
from dl4j_converters.nodes.base import (
    CONF,
    LAYERS,
    FeedForward,
    FixedRank,
    ImageFormat,
    SameShape,
    SequenceFormat,
    VolumeFormat,
)


@in_package(LAYERS)
class OutputLayer(FeedForward):
    loss_fn: Loss | None = None


@in_package(LAYERS)
class CenterLossOutputLayer(OutputLayer):
    def parameters(self) -> Sequence[Parameter]:
        return [*super().parameters(), Parameter("cL", (self.n_out, self.n_in), used=False)]


@in_package(LAYERS)
class RnnOutputLayer(OutputLayer):
    spatial_axes = 1
    rnn_data_format: SequenceFormat = "NCW"


@in_package(f"{CONF}.ocnn")
class OCNNOutputLayer(OutputLayer):
    hidden_size: int = 0
    initial_r_value: float = 0.1

    def parameters(self) -> Sequence[Parameter]:
        return [
            self.weight("w", (self.hidden_size,), fans=(1, self.hidden_size)),
            self.weight("v", (self.n_in, self.hidden_size)),
            Parameter("r", (1,), initial=self.initial_r_value, used=False),
        ]

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        return super().output_type(inputs).with_shape(())


class ActivationOnly(Layer):
    activation_fn: Activation = ActivationIdentity()
    loss_fn: Loss | None = None


@in_package(LAYERS)
class LossLayer(SameShape, ActivationOnly):
    n_in: int = 0

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return [output or (TensorType((self.n_in,)) if self.n_in > 0 else None)]


@in_package(LAYERS)
class RnnLossLayer(FixedRank, ActivationOnly):
    spatial_axes = 1
    rnn_data_format: SequenceFormat = "NCW"


@in_package(LAYERS)
class CnnLossLayer(FixedRank, ActivationOnly):
    spatial_axes = 2
    format: ImageFormat = "NCHW"


@in_package(LAYERS)
class Cnn3DLossLayer(FixedRank, ActivationOnly):
    spatial_axes = 3
    data_format: VolumeFormat = "NCDHW"


@in_package(f"{LAYERS}.objdetect")
class Yolo2OutputLayer(FixedRank):
    spatial_axes = 2
    bounding_boxes: Mapping[str, Any]
    format: ImageFormat = "NCHW"

    @cached_property
    def priors(self) -> list[list[float]]:
        """Each anchor box's width and height."""
        boxes = json_array(self.bounding_boxes)
        if boxes.shape[1:] != (2,):
            raise FileFormatError(f"boundingBoxes must be [boxes, 2], not {list(boxes.shape)}")
        return [[float(width), float(height)] for width, height in boxes]

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        value, boxes = super().output_type(inputs), len(self.priors)
        if (
            value.channels is None
            or not boxes
            or value.channels % boxes
            or value.channels < 5 * boxes
        ):
            raise ShapeError(f"takes {boxes} x (5 + classes) channels, but is given {value}")
        return value
