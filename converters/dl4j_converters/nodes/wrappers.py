"""Layers that hold other layers, and the mask layers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field
from typing import Literal

from dl4j_converters.errors import ShapeError
from dl4j_converters.network.node import BY_RELEASE, Hint, Layer, Memory, Parameter
from dl4j_converters.network.parameters import prefixed
from dl4j_converters.network.registry import in_package
from dl4j_converters.network.types import TensorType, product, viewed, with_rows
from dl4j_converters.nodes.base import LAYERS, SameShape, SequenceFormat


class Wrapper(Layer):
    underlying: Layer
    hides_state: bool = field(default=False, metadata=BY_RELEASE)

    def parameters(self) -> Sequence[Parameter]:
        return self.underlying.parameters()

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        return self.underlying.output_type(inputs)

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return self.underlying.input_types(inputs, output)

    def memory(self, inputs: Sequence[TensorType]) -> Memory:
        return self.underlying.memory(inputs)


@in_package(f"{LAYERS}.misc")
class FrozenLayer(Wrapper):
    underlying: Layer = field(metadata={"key": "layer"})


@in_package(f"{LAYERS}.misc")
class FrozenLayerWithBackprop(Wrapper):
    pass


@in_package(f"{LAYERS}.util")
class MaskZeroLayer(Wrapper):
    masking_value: float = 0.0


@in_package(f"{LAYERS}.util")
class MaskLayer(SameShape, Layer):
    pass


@in_package(f"{LAYERS}.recurrent")
class LastTimeStep(Wrapper):
    imposes_mask: bool = field(default=True, metadata=BY_RELEASE)

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        return viewed(super().output_type(inputs), 1, is_time_first(self)).with_spatial(())

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        channels = output.channels if output and output.shape else None
        return super().input_types(inputs, TensorType.of(channels, [None], is_time_first(self)))


@in_package(f"{LAYERS}.recurrent")
class TimeDistributed(Wrapper):
    rnn_data_format: SequenceFormat = "NCW"

    def step_type(self, value: TensorType) -> TensorType:
        sequence = viewed(value, 1, is_time_first(self))
        return with_rows(sequence.with_spatial(()), product([value.rows, *sequence.spatial]))

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        step = viewed(super().output_type([self.step_type(inputs[0])]), 0)
        return viewed(inputs[0], 1, is_time_first(self)).with_channels(step.channels)

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        (step,) = super().input_types([None], None)
        channels = step.channels if step else None
        return [TensorType.of(channels, [None], is_time_first(self))]

    def memory(self, inputs: Sequence[TensorType]) -> Memory:
        return super().memory([self.step_type(inputs[0])])


@in_package(f"{LAYERS}.recurrent")
class Bidirectional(Layer):
    fwd: Layer
    bwd: Layer
    mode: Literal["CONCAT", "ADD", "MUL", "AVERAGE"] = "CONCAT"

    def parameters(self) -> Sequence[Parameter]:
        return [*prefixed("f", self.fwd.parameters()), *prefixed("b", self.bwd.parameters())]

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        forward, backward = self.fwd.output_type(inputs), self.bwd.output_type(inputs)
        if forward != backward:
            raise ShapeError(f"its directions give different shapes, {forward} and {backward}")
        factor = 2 if self.mode == "CONCAT" else 1
        return forward.with_channels(product([forward.channels, factor]))

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return self.fwd.input_types(inputs, output)


def is_time_first(layer: Layer) -> bool:
    """Whether the layer, or the one that it wraps, holds sequences as [N, time, features]."""
    if hasattr(layer, "rnn_data_format"):
        return bool(layer.rnn_data_format == "NWC")
    if isinstance(layer, Bidirectional):
        return is_time_first(layer.fwd)
    return isinstance(layer, Wrapper) and is_time_first(layer.underlying)
