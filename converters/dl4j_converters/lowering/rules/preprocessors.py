"""Preprocessors. Most only change how a tensor is read, and leave the moving to a later rule."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import cast

import keras

import dl4j_layers
from dl4j_converters.lowering import image_masks, layout
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.network.tensors import Value, channels_last_order, source_order
from dl4j_converters.network.types import Shape
from dl4j_converters.nodes import preprocessors as nodes


def flattened(build: Builder, x: Value, shape: Shape) -> Value:
    """`x`, of this source shape, as vectors; a dense layer after it absorbs the element order."""
    if None in shape:
        x = layout.as_source(build, x)
        flatten = build.layer(keras.layers.Flatten, "channels_last", role="flatten")
        return x.laid_out(flatten(x.tensor), (0,))
    sizes = cast(tuple[int, ...], shape)
    tensor = layout.size_checked(build, x.tensor, [sizes[axis] for axis in x.order])
    moved = [axis for axis in x.order if sizes[axis] > 1]
    y = x.laid_out(layout.reshape(build, tensor, [math.prod(sizes)], "flatten"), (0,))
    return y if moved == sorted(moved) else replace(y, flattened=(sizes, x.order))


def reshaped(build: Builder, x: Value, shape: Shape) -> Value:
    """A row-major reshape of each example."""
    if x.flattened and x.flattened[0] == shape:
        order = x.flattened[1]
    else:
        x, order = layout.as_source(build, x), source_order(len(shape))
    return x.laid_out(layout.reshape(build, x.tensor, [shape[axis] or -1 for axis in order]), order)


@rule(nodes.CnnToFeedForwardPreProcessor, nodes.Cnn3DToFeedForwardPreProcessor)
def lower_flatten(node: nodes.Flatten, build: Builder, x: Value) -> Value:
    if len(x.order) == 1:
        return x
    return flattened(build, image_masks.per_example(build, x), node.checked_image(x.type).shape)


@rule(nodes.TensorFlowCnnToFeedForwardPreProcessor)
def lower_tensorflow_flatten(node: nodes.Flatten, build: Builder, x: Value) -> Value:
    if len(x.order) == 1:
        return x
    channels, *spatial = node.checked_image(x.type).shape
    x = image_masks.per_example(build, x)
    return flattened(build, x.permuted((1, 2, 0)), (*spatial, channels))


@rule(nodes.FeedForwardToCnnPreProcessor, nodes.FeedForwardToCnn3DPreProcessor)
def lower_unflatten(node: nodes.Unflatten, build: Builder, x: Value) -> Value:
    return x if len(x.order) > 1 else _as_image(node, build, x)


def _as_image(node: nodes.WithImage, build: Builder, x: Value) -> Value:
    image = node.image
    if image.channels != 1 or image.channels_last:
        return reshaped(build, x, image.shape)
    y = reshaped(build, x, (*image.spatial, 1))
    return y.permuted((len(image.spatial), *range(len(image.spatial))))


def _folded(node: nodes.WithSequence, build: Builder, x: Value) -> Value:
    x = layout.channels_last(build, x, node.time_first)
    steps = Value(x.tensor, x.type, (0,), x.mask, per_step=True)
    return steps if x.type.rows == 1 else layout.plain(build, steps)


def _unfolded(node: nodes.WithSequence, build: Builder, x: Value, rows: int | None) -> Value:
    x = layout.with_source_columns(build, x)
    if x.per_step:
        tensor = x.tensor
    elif rows == 1:
        tensor = layout.reshape(build, x.tensor, (1, x.tensor.shape[1] or -1))
    else:
        # DL4J divides the rows by the batch size of the network's input.
        like = next(iter(build.graph.inputs.values())).tensor
        tensor = build.layer(dl4j_layers.UnfoldTime, role="unfold")([x.tensor, like])
    return x.laid_out(tensor, channels_last_order(2, node.time_first))


@rule(nodes.RnnToFeedForwardPreProcessor)
def lower_rnn_to_feed_forward(node: nodes.WithSequence, build: Builder, x: Value) -> Value:
    return x if len(x.order) == 1 else _folded(node, build, x)


@rule(nodes.FeedForwardToRnnPreProcessor)
def lower_feed_forward_to_rnn(node: nodes.WithSequence, build: Builder, x: Value) -> Value:
    return _unfolded(node, build, x, x.type.rows)


@rule(nodes.RnnToCnnPreProcessor)
def lower_rnn_to_cnn(node: nodes.RnnToCnnPreProcessor, build: Builder, x: Value) -> Value:
    return _as_image(node, build, _folded(node, build, x))


@rule(nodes.CnnToRnnPreProcessor)
def lower_cnn_to_rnn(node: nodes.CnnToRnnPreProcessor, build: Builder, x: Value) -> Value:
    x = image_masks.per_example(build, x)
    rows = flattened(build, layout.as_source(build, x), node.checked_image(x.type).shape)
    return _unfolded(node, build, rows, x.type.rows)


@rule(nodes.ComposableInputPreProcessor)
def lower_composable(node: nodes.ComposableInputPreProcessor, build: Builder, x: Value) -> Value:
    for step in node.input_pre_processors:
        x = build.lower(step, x)
    return x


@rule(nodes.KerasFlattenRnnPreprocessor)
def lower_keras_flatten(node: nodes.KerasFlattenRnnPreprocessor, build: Builder, x: Value) -> Value:
    if None in x.type.shape or x.per_step or x.flattened:
        return reshaped(build, x, (node.depth * node.ts_length,))
    return flattened(build, x, x.type.shape)


@rule(nodes.ReshapePreprocessor)
def lower_reshape(node: nodes.ReshapePreprocessor, build: Builder, x: Value) -> Value:
    shape = node.output_type([x.type]).shape
    if x.type.rows == 1:
        return reshaped(build, x, shape)
    whole = build.layer(dl4j_layers.ReshapeBatch, (-1, *shape), role="reshape")
    return x.laid_out(whole(layout.as_source(build, x).tensor), source_order(len(shape)))


@rule(nodes.PermutePreprocessor)
def lower_permute(node: nodes.PermutePreprocessor, build: Builder, x: Value) -> Value:
    return x.permuted(node.axes)
