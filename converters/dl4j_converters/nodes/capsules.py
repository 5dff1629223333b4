"""Capsule networks. A set of capsules is [N, capsules, dimensions]."""

from __future__ import annotations

import math
from collections.abc import Sequence

from dl4j_converters.errors import ShapeError
from dl4j_converters.network.node import Hint, Layer, Parameter
from dl4j_converters.network.registry import in_package
from dl4j_converters.network.types import TensorType, format_shape, viewed
from dl4j_converters.nodes.base import LAYERS, Windowed


@in_package(LAYERS)
class PrimaryCapsules(Windowed):
    spatial_axes = 2
    input_channels: int
    channels: int
    capsules: int
    capsule_dimensions: int
    has_bias: bool = False
    use_relu: bool = False
    leak: float = 0.0

    @property
    def channels_in(self) -> int:
        return self.input_channels

    @property
    def channels_out(self) -> int:
        return self.capsule_dimensions * self.channels

    def parameters(self) -> Sequence[Parameter]:
        area, filters = math.prod(self.window.kernel), self.channels_out
        fans = (self.input_channels * area, filters * area / math.prod(self.window.stride))
        kernel = self.weight(
            "weight", (*self.window.kernel, self.input_channels, filters), "C", fans
        )
        return [kernel, *([Parameter("bias", (filters,))] if self.has_bias else [])]

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        convolved, shape = super().output_type(inputs), (self.capsules, self.capsule_dimensions)
        if convolved.size not in (None, math.prod(shape)):
            raise ShapeError(f"cannot arrange {convolved} as capsules of {format_shape(shape)}")
        return convolved.with_shape(shape)


@in_package(LAYERS)
class CapsuleLayer(Layer):
    input_capsules: int
    input_capsule_dimensions: int
    capsules: int
    capsule_dimensions: int
    routings: int = 3
    has_bias: bool = False

    @property
    def _taken(self) -> tuple[int, int]:
        return self.input_capsules, self.input_capsule_dimensions

    def parameters(self) -> Sequence[Parameter]:
        outputs = self.capsules * self.capsule_dimensions
        shape = (self.input_capsules, outputs, self.input_capsule_dimensions)
        bias = [Parameter("bias", (self.capsules, self.capsule_dimensions))]
        weight = self.weight("weight", shape, "C", (math.prod(self._taken), outputs))
        return [weight, *(bias if self.has_bias else [])]

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        if inputs[0].shape != self._taken:
            raise ShapeError(f"takes {format_shape(self._taken)}, but is given {inputs[0]}")
        return viewed(inputs[0], 1).with_shape((self.capsules, self.capsule_dimensions))

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return [TensorType(self._taken)]


@in_package(LAYERS)
class CapsuleStrengthLayer(Layer):
    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        return viewed(inputs[0], 1).with_spatial(())

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return [TensorType((output.channels if output and output.shape else None, None))]
