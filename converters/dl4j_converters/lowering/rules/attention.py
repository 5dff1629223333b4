"""Attention."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras

import dl4j_layers
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.lowering.rules.activations import name_or_layer
from dl4j_converters.network.tensors import Tensor, Value
from dl4j_converters.nodes import attention as nodes


def _sizes(node: nodes.Heads) -> tuple[int, int, int]:
    return node.n_out, node.n_heads if node.project_input else 0, node.head_size


def _bind_projections(build: Builder, variables: Sequence[Any]) -> None:
    for variable, name in zip(variables, ("Wq", "Wk", "Wv"), strict=False):
        build.bind(variable, name, lambda kernel: kernel.transpose(2, 0, 1))
    build.bind(variables[3], "Wo")


def _bind_own(node: nodes.Heads, build: Builder, layer: Any) -> None:
    if node.project_input:
        kernels = (layer.query_kernel, layer.key_kernel, layer.value_kernel, layer.output_kernel)
        _bind_projections(build, kernels)


def _attended(node: nodes.Heads, build: Builder, inputs: Sequence[Tensor], mask: Tensor) -> Tensor:
    # Keras's layer treats a fully masked row differently, and scales in float32.
    if node.project_input and mask is None and build.dtype == "float32":
        cls, sizes = keras.layers.MultiHeadAttention, (node.n_heads, node.head_size)
        layer = build.layer(cls, *sizes, use_bias=False, output_shape=node.n_out)
        tensor = layer(query=inputs[0], key=inputs[1], value=inputs[2])
        parts = (layer.query_dense, layer.key_dense, layer.value_dense, layer.output_dense)
        _bind_projections(build, [part.kernel for part in parts])
        return tensor
    layer = build.layer(dl4j_layers.Attention, *_sizes(node))
    tensor = layer([*inputs] if mask is None else [*inputs, mask])
    _bind_own(node, build, layer)
    return tensor


@rule(nodes.SelfAttentionLayer)
def lower_self_attention(node: nodes.SelfAttentionLayer, build: Builder, x: Value) -> Value:
    x = layout.channels_last(build, x, False)
    return x.holding(_attended(node, build, [x.tensor] * 3, x.mask))


@rule(nodes.LearnedSelfAttentionLayer)
def lower_learned_attention(
    node: nodes.LearnedSelfAttentionLayer, build: Builder, x: Value
) -> Value:
    x = layout.channels_last(build, x, False)
    queries = build.layer(dl4j_layers.LearnedQueries, node.n_queries, role="queries")
    tensor = _attended(node, build, [queries(x.tensor), x.tensor, x.tensor], x.mask)
    build.bind(queries.queries, "Q", lambda values: values.T)
    return x.holding(tensor).with_mask(None)


@rule(nodes.RecurrentAttentionLayer)
def lower_recurrent_attention(
    node: nodes.RecurrentAttentionLayer, build: Builder, x: Value
) -> Value:
    x = layout.channels_last(build, x, False)
    activation = name_or_layer(build, node.activation_fn, node.n_out)
    layer = build.layer(dl4j_layers.RecurrentAttention, *_sizes(node), activation, node.has_bias)
    tensor = layer(x.tensor if x.mask is None else [x.tensor, x.mask])
    build.bind_kernel(layer)
    build.bind(layer.recurrent_kernel, "RW")
    _bind_own(node, build, layer)
    return x.holding(tensor)


@rule(nodes.AttentionVertex)
def lower_attention_vertex(node: nodes.AttentionVertex, build: Builder, *inputs: Value) -> Value:
    queries, keys, values = (layout.channels_last(build, x, False) for x in inputs)
    masks = [x.mask for x in (keys, values) if x.mask is not None]
    mask = build.combine(keras.layers.Minimum, masks, "mask") if masks else None
    tensor = _attended(node, build, [queries.tensor, keys.tensor, values.tensor], mask)
    return layout.masked(build, queries.holding(tensor))
