"""Dense, element-wise and embedding layers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import field

from dl4j_converters.errors import ShapeError
from dl4j_converters.network.node import BY_RELEASE, Activation, Hint, Layer, Parameter
from dl4j_converters.network.registry import in_package
from dl4j_converters.network.types import TensorType, common_shape, format_shape, viewed, with_rows
from dl4j_converters.nodes.activations import ActivationIdentity
from dl4j_converters.nodes.base import LAYERS, FeedForward, SameShape, SequenceFormat


@in_package(LAYERS)
class DenseLayer(FeedForward):
    has_layer_norm: bool = False
    gain_init: float = 1.0

    def parameters(self) -> Sequence[Parameter]:
        gain = [Parameter("g", (self.n_out,), initial=self.gain_init)]
        return [*super().parameters(), *(gain if self.has_layer_norm else [])]


@in_package(LAYERS)
class ActivationLayer(SameShape, Layer):
    activation_fn: Activation = ActivationIdentity()
    applies_dropout: bool = field(default=False, repr=False, metadata=BY_RELEASE)
    softmax_needs_vectors: bool = field(default=False, metadata=BY_RELEASE)


@in_package(LAYERS)
class DropoutLayer(SameShape, Layer):
    pass


@in_package(f"{LAYERS}.misc")
class ElementWiseMultiplicationLayer(FeedForward):
    def parameters(self) -> Sequence[Parameter]:
        scale = self.weight("W", (self.n_in,), fans=(self.n_in, self.n_out))
        return [scale, self.bias("b", self.n_in)]


@in_package(LAYERS)
class PReLULayer(Layer):
    input_shape: tuple[int, ...] = ()
    shared_axes: tuple[int, ...] = ()
    reorders_twice: bool = field(default=False, metadata=BY_RELEASE)

    def parameters(self) -> Sequence[Parameter]:
        shape = tuple(size or 1 for size in self._taken.shape) or (0,)
        # DL4J has fans of 0 here, which make most schemes infinite; ours start those at 0.
        return [self.weight("W", shape, fans=(math.inf, math.inf))]

    @property
    def _taken(self) -> TensorType:
        sizes = enumerate(self.input_shape, start=1)
        return TensorType(tuple(None if axis in self.shared_axes else n for axis, n in sizes))

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        # DL4J reshapes the slopes to fit, which beta2 relies on by flattening images first.
        if inputs[0].shape == (self._taken.size or 0,):
            return inputs[0]
        shape = common_shape(inputs[0].shape, self._taken.shape)
        if shape is None:
            raise ShapeError(f"takes {format_shape(self.input_shape)}, but is given {inputs[0]}")
        return inputs[0].with_shape(shape)

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        shape = output and common_shape(output.shape, self._taken.shape)
        return [output.with_shape(shape) if output and shape else self._taken]


class Embedding(FeedForward):
    def parameters(self) -> Sequence[Parameter]:
        table = self.weight("W", (self.n_in, self.n_out), fans=(1, self.n_out))
        return [table, *self.biases(self.n_out)]


@in_package(LAYERS)
class EmbeddingLayer(Embedding):
    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        return viewed(inputs[0], 0, channels=1).with_channels(self.n_out)

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return [TensorType((1,), indices="single")]


@in_package(LAYERS)
class EmbeddingSequenceLayer(Embedding):
    has_bias: bool = False
    input_length: int = 1
    infer_input_length: bool = False
    output_format: SequenceFormat = "NCW"

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        (indices,) = inputs
        if not indices.shape or indices.shape[:-1] not in ((), (1,)):
            raise ShapeError(f"takes indices as [N, time] or [N, 1, time], but is given {indices}")
        steps = indices.shape[-1]
        if not self.infer_input_length and steps not in (None, self.input_length):
            raise ShapeError(f"takes {self.input_length} time steps, but is given {steps}")
        return with_rows(TensorType.of(self.n_out, [steps], self.channels_last), indices.rows)

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        steps = None if self.infer_input_length else self.input_length
        return [TensorType((steps,), indices="sequence")]
