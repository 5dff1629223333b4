"""Dot-product attention. Like every SameDiff layer, it stores weights in C order, then biases."""

from __future__ import annotations

from collections.abc import Sequence

from dl4j_converters.errors import ShapeError
from dl4j_converters.network.node import (
    Activation,
    DefaultWeightInit,
    Hint,
    Node,
    Parameter,
    Vertex,
    WeightInit,
)
from dl4j_converters.network.registry import in_package
from dl4j_converters.network.types import Shape, TensorType, common_shape, viewed
from dl4j_converters.nodes.activations import ActivationIdentity
from dl4j_converters.nodes.base import CONF, LAYERS, Sized


class Heads(Node):
    n_out: int = 0
    n_heads: int = 1
    head_size: int = 0
    project_input: bool = False
    weight_init_fn: WeightInit | None = None

    def projections(self, queries: int, keys: int, values: int) -> list[Parameter]:
        if not self.project_input:
            return []
        scheme = self.weight_init_fn or DefaultWeightInit()
        heads = (self.n_heads, self.head_size)
        shapes = {"Wq": (*heads, queries), "Wk": (*heads, keys), "Wv": (*heads, values)}
        shapes_and_output = {**shapes, "Wo": (self.n_heads * self.head_size, self.n_out)}
        return [
            Parameter(name, shape, "C", scheme, *self.fans(name, shape))
            for name, shape in shapes_and_output.items()
        ]

    def fans(self, name: str, shape: tuple[int, ...]) -> tuple[int, int]:
        return (shape[0], shape[1]) if name == "Wo" else (shape[-1], self.head_size)


class AttentionLayer(Heads, Sized):
    spatial_axes = 1

    @property
    def channels_out(self) -> int:
        return self.n_out if self.project_input else self.n_in

    def fans(self, name: str, shape: tuple[int, ...]) -> tuple[int, int]:
        # DL4J's layers, unlike its vertex, have the two cases the wrong way round.
        if name == "Wo":
            return self.n_in, self.head_size
        return self.n_heads * self.head_size, self.n_out


@in_package(LAYERS)
class SelfAttentionLayer(AttentionLayer):
    def parameters(self) -> Sequence[Parameter]:
        return self.projections(self.n_in, self.n_in, self.n_in)


@in_package(LAYERS)
class LearnedSelfAttentionLayer(AttentionLayer):
    n_queries: int

    def parameters(self) -> Sequence[Parameter]:
        queries = self.weight("Q", (self.n_in, self.n_queries), "C")
        return [queries, *self.projections(self.n_in, self.n_in, self.n_in)]

    def spatial_output(self, spatial: Shape) -> Shape:
        return (self.n_queries,)

    def spatial_input(self, spatial: Shape) -> Shape:
        return (None,)


@in_package(LAYERS)
class RecurrentAttentionLayer(AttentionLayer):
    activation_fn: Activation = ActivationIdentity()
    has_bias: bool = True

    def parameters(self) -> Sequence[Parameter]:
        return [
            self.weight("W", (self.n_in, self.n_out), "C"),
            self.weight("RW", (self.n_out, self.n_out), "C"),
            *self.projections(self.n_out, self.n_in, self.n_in),
            *([Parameter("b", (self.n_out,))] if self.has_bias else []),
        ]

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        if not self.project_input and self.n_in != self.n_out:
            raise ShapeError(f"without projectInput, nIn {self.n_in} must equal nOut {self.n_out}")
        return super().output_type(inputs)


@in_package(f"{CONF}.graph")
class AttentionVertex(Heads, Vertex):
    min_inputs = 3
    max_inputs = 3
    n_in_queries: int = 0
    n_in_keys: int = 0
    n_in_values: int = 0

    @property
    def _features(self) -> tuple[int, int, int]:
        return self.n_in_queries, self.n_in_keys, self.n_in_values

    def parameters(self) -> Sequence[Parameter]:
        return self.projections(*self._features)

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        pairs = zip(inputs, self._features, strict=True)
        queries, keys, values = (viewed(value, 1, channels=n or None) for value, n in pairs)
        same_features = self.project_input or queries.channels == keys.channels
        if not same_features or common_shape(keys.spatial, values.spatial) is None:
            raise ShapeError(f"queries {queries}, keys {keys} and values {values} do not fit")
        return queries.with_channels(self.n_out if self.project_input else values.channels)

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return [TensorType((features or None, None)) for features in self._features]
