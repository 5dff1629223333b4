"""Dense, element-wise and embedding layers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import keras

import dl4j_layers
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.lowering.index_checks import looked_up
from dl4j_converters.lowering.rules.activations import activated, fusable, over_features
from dl4j_converters.lowering.rules.dropout import dropped
from dl4j_converters.network.node import Activation
from dl4j_converters.network.tensors import Value, channels_last_order
from dl4j_converters.nodes import dense as nodes
from dl4j_converters.nodes.activations import ActivationIdentity, spans_batch
from dl4j_converters.nodes.base import FeedForward


def dense(
    build: Builder,
    x: Value,
    units: int,
    activation: Activation,
    use_bias: bool = True,
    prefix: str = "",
    role: str | None = None,
) -> Value:
    """`activation(x W + b)` over the tensor's last axis."""
    fused = fusable(activation)
    layer = build.layer(keras.layers.Dense, units, fused, use_bias, role=role)
    y = replace(x, tensor=layer(x.tensor), flattened=None)
    build.bind_kernel(layer, layout.kernel_rows(x), prefix)
    return y if fused else over_features(build, activation, y)


def feed_forward(node: FeedForward, build: Builder, x: Value) -> Value:
    x = dropped(build, node, x)
    if x.mask is not None and spans_batch(node.activation_fn):
        # DL4J masks before the activation too, which shows only where rows affect each other.
        y = dense(build, x, node.n_out, ActivationIdentity(), node.has_bias)
        y = over_features(build, node.activation_fn, layout.masked_rows(build, y, x.type.rows))
    else:
        y = dense(build, x, node.n_out, node.activation_fn, node.has_bias)
    return layout.masked_rows(build, y, x.type.rows)


def _scale_shift(
    build: Builder, x: Value, scale: str | None, bias: bool, role: str | None
) -> Value:
    if not (scale or bias):
        return x
    layer = build.layer(dl4j_layers.ScaleShift, bool(scale), bias, role=role)
    y = x.holding(layer(x.tensor))
    if scale:
        build.bind(layer.scale, scale, layout.kernel_rows(x))
    if bias:
        build.bind(layer.bias, "b", layout.kernel_rows(x))
    return y


@rule(nodes.DenseLayer)
def lower_dense(node: nodes.DenseLayer, build: Builder, x: Value) -> Value:
    if not node.has_layer_norm:
        return feed_forward(node, build, x)
    y = dense(build, dropped(build, node, x), node.n_out, ActivationIdentity(), use_bias=False)
    y = y.holding(build.layer(dl4j_layers.Standardize, role="standardize")(y.tensor))
    y = over_features(build, node.activation_fn, _scale_shift(build, y, "g", node.has_bias, "gain"))
    return layout.masked_rows(build, y, x.type.rows)


@rule(nodes.ActivationLayer)
def lower_activation(node: nodes.ActivationLayer, build: Builder, x: Value) -> Value:
    x = dropped(build, node, x) if node.applies_dropout else x
    if node.softmax_needs_vectors and len(x.order) > 1:
        return x
    return activated(build, node.activation_fn, x, role=None)


@rule(nodes.DropoutLayer)
def lower_dropout(node: nodes.DropoutLayer, build: Builder, x: Value) -> Value:
    y = dropped(build, node, x, role=None)
    return layout.masked_rows(build, y, x.type.rows) if len(x.order) == 1 else y


@rule(nodes.ElementWiseMultiplicationLayer)
def lower_element_wise_multiplication(node: FeedForward, build: Builder, x: Value) -> Value:
    y = _scale_shift(build, dropped(build, node, x), "W", True, None)
    return layout.masked_rows(build, activated(build, node.activation_fn, y), x.type.rows)


@rule(nodes.PReLULayer)
def lower_prelu(node: nodes.PReLULayer, build: Builder, x: Value) -> Value:
    x = dropped(build, node, layout.with_source_columns(build, x))
    if not x.per_step:
        shape = node.output_type([x.type]).shape
        sizes = [shape[axis] or -1 for axis in x.order]
        if sizes.count(-1) < 2:
            x = x.holding(layout.reshape(build, layout.size_checked(build, x.tensor, sizes), sizes))
    shared = [1] if x.per_step else []
    shared += [x.axis(a + 1) for a in x.order if a + 1 in node.shared_axes]
    layer = build.layer(keras.layers.PReLU, shared_axes=shared or None)
    y = x.holding(layer(x.tensor))

    def arrange(alpha: Any) -> Any:
        if len(x.order) == 1:
            return alpha.ravel(order="F")
        read = alpha.ravel().reshape(alpha.shape, order="F") if node.reorders_twice else alpha
        return read.transpose(x.order)

    build.bind(layer.alpha, "W", arrange)
    return y


def _embedded(node: nodes.Embedding, build: Builder, x: Value, shape: tuple[int, ...]) -> Value:
    if x.tensor.dtype == "float16" and node.n_in > 2049:
        raise UnsupportedError(
            "its indices pass through a float16 layer, which would round those above 2048; feed "
            "the embedding straight from an input"
        )
    layer = build.layer(keras.layers.Embedding, node.n_in, node.n_out)
    y = x.holding(looked_up(build, layer, layout.reshape(build, x.tensor, shape)))
    build.bind(layer.embeddings, "W")
    return _scale_shift(build, y, None, node.has_bias, "bias")


@rule(nodes.EmbeddingLayer)
def lower_embedding(node: nodes.EmbeddingLayer, build: Builder, x: Value) -> Value:
    y = _embedded(node, build, x, (x.tensor.shape[1] or -1,) if x.per_step else ())
    return layout.masked_rows(build, over_features(build, node.activation_fn, y), x.type.rows)


@rule(nodes.EmbeddingSequenceLayer)
def lower_embedding_sequence(node: nodes.EmbeddingSequenceLayer, build: Builder, x: Value) -> Value:
    y = _embedded(node, build, layout.plain(build, x), (x.type.shape[-1] or -1,))
    y = y.laid_out(y.tensor, channels_last_order(2, node.channels_last))
    y = activated(build, node.activation_fn, y)
    return layout.masked(build, layout.channels_last(build, y, node.channels_last))
