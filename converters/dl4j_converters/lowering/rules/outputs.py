"""Output and loss layers."""

from __future__ import annotations

import keras

import dl4j_layers
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.lowering.rules.activations import activated, over_features
from dl4j_converters.lowering.rules.dense import dense, feed_forward
from dl4j_converters.lowering.rules.dropout import dropped
from dl4j_converters.network.tensors import Value
from dl4j_converters.nodes import outputs as nodes


@rule(nodes.CenterLossOutputLayer)
def lower_center_loss(node: nodes.CenterLossOutputLayer, build: Builder, x: Value) -> Value:
    # The centers are in DL4J's order, so the input must be too.
    return feed_forward(node, build, layout.with_source_columns(build, x))


@rule(nodes.OutputLayer)
def lower_output(node: nodes.OutputLayer, build: Builder, x: Value) -> Value:
    return feed_forward(node, build, x)


@rule(nodes.RnnOutputLayer)
def lower_rnn_output(node: nodes.RnnOutputLayer, build: Builder, x: Value) -> Value:
    x = dropped(build, node, layout.channels_last(build, x, node.channels_last))
    # Only a label mask zeroes this layer's steps, and `output()` has none.
    return dense(build, x, node.n_out, node.activation_fn, node.has_bias).with_mask(None)


@rule(nodes.OCNNOutputLayer)
def lower_one_class(node: nodes.OCNNOutputLayer, build: Builder, x: Value) -> Value:
    x = dropped(build, node, layout.plain(build, x))
    hidden = build.layer(keras.layers.Dense, node.hidden_size, use_bias=False, role="hidden")
    score = build.layer(keras.layers.Dense, 1, use_bias=False)
    y = over_features(build, node.activation_fn, x.holding(hidden(x.tensor)))
    y = y.laid_out(layout.reshape(build, score(y.tensor), ()), ())
    build.bind(hidden.kernel, "v")
    build.bind(score.kernel, "w")
    return y


@rule(nodes.LossLayer)
def lower_loss(node: nodes.LossLayer, build: Builder, x: Value) -> Value:
    y = activated(build, node.activation_fn, x, role=None)
    return layout.masked_rows(build, y, x.type.rows) if len(x.order) == 1 else y


@rule(nodes.RnnLossLayer, nodes.CnnLossLayer, nodes.Cnn3DLossLayer)
def lower_loss_per_position(node: nodes.RnnLossLayer, build: Builder, x: Value) -> Value:
    x = layout.channels_last(build, x, node.channels_last)
    return over_features(build, node.activation_fn, x, role=None).with_mask(None)


@rule(nodes.Yolo2OutputLayer)
def lower_yolo(node: nodes.Yolo2OutputLayer, build: Builder, x: Value) -> Value:
    x = layout.channels_last(build, x, node.channels_last)
    return x.holding(build.layer(dl4j_layers.YoloActivation, node.priors)(x.tensor))
