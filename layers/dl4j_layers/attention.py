"""Dot-product attention as DL4J computes it: no biases, and -1e9 added for a masked key."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from keras import ops

from dl4j_layers._base import Layer, Shape, Tensor, as_function, registered
from dl4j_layers.sequences import split_mask


class _Heads(Layer):
    """With `num_heads` of 0 there are no projections."""

    def __init__(self, units: int, num_heads: int, head_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.num_heads, self.head_size = units, num_heads, head_size

    def _add_projections(self, queries: int, keys: int, values: int) -> None:
        if self.num_heads:
            heads = (self.num_heads, self.head_size)
            self.query_kernel = self.add_weight(name="query_kernel", shape=(queries, *heads))
            self.key_kernel = self.add_weight(name="key_kernel", shape=(keys, *heads))
            self.value_kernel = self.add_weight(name="value_kernel", shape=(values, *heads))
            self.output_kernel = self.add_weight(name="output_kernel", shape=(*heads, self.units))

    def _project(self, x: Tensor, kernel: str) -> Tensor:
        if not self.num_heads:
            return x[:, :, None, :]
        return ops.einsum("nti,ihe->nthe", x, getattr(self, kernel))

    def _attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        """`keys` and `values` are already projected."""
        queries = self._project(queries, "query_kernel")
        scores = ops.einsum("nqhe,nkhe->nhqk", queries, keys) / math.sqrt(keys.shape[-1])
        if mask is not None:
            penalty = 6e4 if self.compute_dtype == "float16" else 1e9
            scores = scores + (mask[:, None, None, :, 0] - 1) * penalty
        heads = ops.einsum("nhqk,nkhe->nqhe", ops.softmax(scores, axis=-1), values)
        if not self.num_heads:
            return heads[:, :, 0]
        return ops.einsum("nqhe,heo->nqo", heads, self.output_kernel)


@registered
class Attention(_Heads):
    """Scaled dot-product attention as DL4J computes it, with no biases.

    It takes the list `[queries, keys, values]`, each of shape `[batch, time, features]`. The keys'
    mask may follow as a fourth entry. It returns `[batch, query time, units]`.

    Args:
        units: The number of output features.
        num_heads: The number of heads. With 0 nothing is projected, the layer has no weights, and
            the output has the features of the values.
        head_size: The number of features in each head.
    """

    def build(self, input_shape: Sequence[Shape]) -> None:
        self._add_projections(*(shape[-1] for shape in input_shape[:3]))

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        queries, keys, values, mask = [*inputs, None][:4]
        keys, values = self._project(keys, "key_kernel"), self._project(values, "value_kernel")
        return self._attend(queries, keys, values, mask)

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return (*input_shape[0][:2], self.units if self.num_heads else input_shape[2][-1])


@registered
class LearnedQueries(Layer):
    """Gives the same trained queries for every example, for an `Attention` layer.

    It takes `[batch, time, features]`, and returns `[batch, count, features]`.

    Args:
        count: The number of queries.
    """

    def __init__(self, count: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.count = count

    def build(self, input_shape: Shape) -> None:
        self.queries = self.add_weight(name="queries", shape=(self.count, input_shape[-1]))

    def call(self, inputs: Tensor) -> Tensor:
        return ops.zeros_like(inputs[:, :1]) + self.queries

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[0], self.count, input_shape[-1]


@registered
class RecurrentAttention(_Heads):
    """A recurrent layer in which each step attends to the whole input.

    The query is the output of the step before. It takes `x` of shape `[batch, time, features]`, or
    the list `[x, mask]`, and returns `[batch, time, units]`.

    Args:
        units: The number of output features.
        num_heads: The number of heads. With 0, the attention projects nothing.
        head_size: The number of features in each head.
        activation: The name of a Keras activation, or a layer.
        use_bias: Adds a bias before the activation.
    """

    def __init__(
        self,
        units: int,
        num_heads: int,
        head_size: int,
        activation: Any = "tanh",
        use_bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(units, num_heads, head_size, **kwargs)
        self.activation, self.use_bias = activation, use_bias

    def build(self, input_shape: Any) -> None:
        features = _sequence_shape(input_shape)[-1]
        self.kernel = self.add_weight(name="kernel", shape=(features, self.units))
        self.recurrent_kernel = self.add_weight(name="recurrent_kernel", shape=(self.units,) * 2)
        self._add_projections(self.units, features, features)
        if self.use_bias:
            self.bias = self.add_weight(name="bias", shape=(self.units,), initializer="zeros")
        if not isinstance(self.activation, str) and not self.activation.built:
            self.activation.build((None, self.units))

    def call(self, inputs: Tensor | Sequence[Tensor]) -> Tensor:
        x, mask = split_mask(inputs)
        keys, values = self._project(x, "key_kernel"), self._project(x, "value_kernel")
        terms = ops.matmul(ops.transpose(x, (1, 0, 2)), self.kernel)
        terms = terms + self.bias if self.use_bias else terms
        # The first step has no query, and so no attention term.
        has_query = ops.concatenate([ops.zeros_like(terms[:1]), ops.ones_like(terms[1:])])

        def step(previous: Tensor, now: Tensor) -> tuple[Tensor, Tensor]:
            attended = self._attend(previous[:, None], keys, values, mask)[:, 0]
            total = now[0] + now[1] * ops.matmul(attended, self.recurrent_kernel)
            output = as_function(self.activation)(total)
            return output, output

        outputs = self._scan(step, ops.zeros_like(terms[0]), ops.stack([terms, has_query], axis=1))
        return ops.transpose(outputs, (1, 0, 2))

    def _scan(self, step: Any, first: Tensor, steps: Tensor) -> Tensor:
        """A method, so that an exporter can put a loop of its own in its place."""
        return ops.scan(step, first, steps)[1]

    def compute_output_shape(self, input_shape: Any) -> Shape:
        return (*_sequence_shape(input_shape)[:2], self.units)


def _sequence_shape(input_shape: Any) -> Shape:
    return tuple(input_shape[0] if isinstance(input_shape[0], list | tuple) else input_shape)
