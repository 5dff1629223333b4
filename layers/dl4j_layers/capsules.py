"""Capsules with dynamic routing."""

from __future__ import annotations

from typing import Any

from keras import ops

from dl4j_layers._base import Layer, Shape, Tensor, registered
from dl4j_layers.activations import squash


@registered
class Capsules(Layer):
    """A layer of capsules with dynamic routing.

    It takes `[batch, input capsules, input dimensions]`, and returns
    `[batch, capsules, dimensions]`.

    Args:
        capsules: The number of output capsules.
        dimensions: The length of each output capsule.
        routings: The number of rounds of routing. With 0, every vote has the weight 1.
        use_bias: Adds a bias to the sum of the votes.
    """

    def __init__(
        self,
        capsules: int,
        dimensions: int,
        routings: int = 3,
        use_bias: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.capsules, self.dimensions = capsules, dimensions
        self.routings, self.use_bias = routings, use_bias

    def build(self, input_shape: Shape) -> None:
        outputs = (self.capsules, self.dimensions)
        self.kernel = self.add_weight(
            name="kernel", shape=(input_shape[1], *outputs, input_shape[2])
        )
        if self.use_bias:
            self.bias = self.add_weight(name="bias", shape=outputs, initializer="zeros")

    def call(self, inputs: Tensor) -> Tensor:
        votes = ops.einsum("nie,icde->nicd", inputs, self.kernel)
        agreement = ops.zeros_like(votes[..., :1])
        for _ in range(self.routings - 1):
            outputs = self._squashed_sum(ops.softmax(agreement, axis=2) * votes)
            agreement = agreement + ops.sum(votes * outputs[:, None], axis=-1, keepdims=True)
        return self._squashed_sum(
            ops.softmax(agreement, axis=2) * votes if self.routings else votes
        )

    def _squashed_sum(self, votes: Tensor) -> Tensor:
        total = ops.sum(votes, axis=1)
        return squash(total + self.bias if self.use_bias else total)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[0], self.capsules, self.dimensions
