"""The vertices of a ComputationGraph."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import keras

import dl4j_layers
from dl4j_converters.errors import FileFormatError, ShapeError, UnsupportedError
from dl4j_converters.lowering import image_masks, layout
from dl4j_converters.lowering.arithmetic import rescaled
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.lowering.rules import windows
from dl4j_converters.lowering.rules.preprocessors import reshaped
from dl4j_converters.lowering.rules.wrappers import last_step
from dl4j_converters.network.tensors import Tensor, Value, is_image_mask, source_order
from dl4j_converters.network.types import common_shape
from dl4j_converters.nodes import vertices as nodes

_MOST_JOINED = 1024
ELEMENT_WISE = {
    "Add": keras.layers.Add,
    "Subtract": keras.layers.Subtract,
    "Product": keras.layers.Multiply,
    "Average": keras.layers.Average,
    "Max": keras.layers.Maximum,
}


@rule(nodes.LayerVertex)
def lower_layer_vertex(node: nodes.LayerVertex, build: Builder, x: Value) -> Value:
    if node.pre_processor:
        x = replace(build, names_vertex=False).lower(node.pre_processor, x)
    return build.lower(node.layer_conf.layer, x)


@rule(nodes.PreprocessorVertex)
def lower_preprocessor_vertex(node: nodes.PreprocessorVertex, build: Builder, x: Value) -> Value:
    return build.lower(node.pre_processor, x)


@rule(nodes.FrozenVertex)
def lower_frozen_vertex(node: nodes.FrozenVertex, build: Builder, *inputs: Value) -> Value:
    return replace(build, frozen=True).lower(node.underlying, *inputs)


def _any_mask(build: Builder, inputs: Sequence[Value]) -> Tensor | None:
    if any(x.mask is None for x in inputs):
        return None
    masks: list[Tensor] = list({id(x.mask): x.mask for x in inputs}.values())
    for mask in filter(is_image_mask, masks):
        if any(common_shape(mask.shape[1:], other.shape[1:]) is None for other in masks):
            raise image_masks.refusal(mask, "another input has a mask of another shape")
    return build.combine(keras.layers.Maximum, masks, "mask")


def _concatenated(build: Builder, tensors: Sequence[Tensor], axis: int) -> Tensor:
    """Keras takes quadratic time to build one layer, so very many inputs are joined in groups."""
    while len(tensors) > _MOST_JOINED:
        groups = [tensors[i : i + _MOST_JOINED] for i in range(0, len(tensors), _MOST_JOINED)]
        # Padding by concatenation repeats one tensor, so most of its groups are the same.
        distinct = {tuple(map(id, group)): group for group in groups}
        joined = {
            key: build.layer(keras.layers.Concatenate, axis, role="group")(group)
            if len(group) > 1
            else group[0]
            for key, group in distinct.items()
        }
        tensors = [joined[tuple(map(id, group))] for group in groups]
    return build.layer(keras.layers.Concatenate, axis)(tensors)


@rule(nodes.MergeVertex)
def lower_merge(node: nodes.MergeVertex, build: Builder, *inputs: Value) -> Value:
    if len(inputs) == 1:
        return inputs[0]
    axis = node.axis(node.leader([x.type for x in inputs]))
    if node.merge_axis is None and axis > 0:
        build.warn(
            "its channels-last inputs are joined on their channels, as beta7 did in training; "
            "once it has loaded the file again, DL4J joins them on axis 1, and fails"
        )
    values = layout.alike(build, inputs)
    axis = values[0].axis(axis + 1)
    tensor = _concatenated(build, [x.tensor for x in values], axis)
    return values[0].holding(tensor).with_mask(_any_mask(build, inputs))


@rule(nodes.ElementWiseVertex)
def lower_element_wise(node: nodes.ElementWiseVertex, build: Builder, *inputs: Value) -> Value:
    values = layout.alike(build, inputs)
    tensor = build.combine(ELEMENT_WISE[node.op], [x.tensor for x in values])
    return values[0].holding(tensor).with_mask(_any_mask(build, inputs))


@rule(nodes.SubsetVertex)
def lower_subset(node: nodes.SubsetVertex, build: Builder, x: Value) -> Value:
    x = layout.with_source_columns(build, x)
    slices = [(None, None, None)] * (x.axis(1) - 1) + [(node.from_, node.to + 1, None)]
    return x.holding(build.layer(dl4j_layers.Slice, slices)(x.tensor))


@rule(nodes.StackVertex)
def lower_stack(node: nodes.StackVertex, build: Builder, *inputs: Value) -> Value:
    values = layout.alike(build, [layout.plain(build, x) for x in inputs])
    first, tensors = values[0], [x.tensor for x in values]
    if len(first.order) == 2:
        tensor = build.layer(dl4j_layers.Stack, first.axis(2))(tensors)
    else:
        tensor = _concatenated(build, tensors, 0) if len(tensors) > 1 else first.tensor
    masks = [x.mask for x in values if x.mask is not None]
    if masks and (len(masks) < len(values) or len(first.order) != 2):
        raise UnsupportedError("with masks, every input of a StackVertex must be a masked sequence")
    mask = build.layer(dl4j_layers.Stack, role="mask")(masks) if masks else None
    return first.holding(tensor).with_mask(mask)


@rule(nodes.UnstackVertex)
def lower_unstack(node: nodes.UnstackVertex, build: Builder, x: Value) -> Value:
    x, part = layout.plain(build, x), (node.from_, node.stack_size)
    y = x.holding(build.layer(dl4j_layers.Unstack, *part)(x.tensor))
    if x.mask is None:
        return y
    return y.with_mask(build.layer(dl4j_layers.Unstack, *part, role="mask")(x.mask))


@rule(nodes.ScaleVertex)
def lower_scale(node: nodes.ScaleVertex, build: Builder, x: Value) -> Value:
    return x.holding(rescaled(build, x.tensor, scale=node.scale_factor))


@rule(nodes.ShiftVertex)
def lower_shift(node: nodes.ShiftVertex, build: Builder, x: Value) -> Value:
    return x.holding(rescaled(build, x.tensor, offset=node.shift_factor))


@rule(nodes.L2Vertex)
def lower_distance(node: nodes.L2Vertex, build: Builder, *inputs: Value) -> Value:
    first, second = layout.alike(build, [layout.plain(build, x) for x in inputs])
    difference = build.combine(keras.layers.Subtract, [first.tensor, second.tensor], "subtract")
    distance = build.layer(dl4j_layers.Reduce, "pnorm", range(1, len(first.order) + 1))(difference)
    return first.laid_out(layout.reshape(build, distance, [1]), (0,))


@rule(nodes.L2NormalizeVertex)
def lower_l2_normalize(node: nodes.L2NormalizeVertex, build: Builder, x: Value) -> Value:
    every_axis = list(range(1, len(x.order) + 1))
    if node.dimension and sorted(node.dimension) != every_axis:
        raise UnsupportedError(
            f"DL4J normalizes only over all axes after the batch, {every_axis}, not over "
            f"{list(node.dimension)}"
        )
    axes = [x.axis(axis) for axis in every_axis]
    return x.holding(build.layer(dl4j_layers.L2Normalize, axes, node.eps)(x.tensor))


@rule(nodes.ReshapeVertex)
def lower_reshape(node: nodes.ReshapeVertex, build: Builder, x: Value) -> Value:
    shape = node.output_type([x.type]).shape
    if x.mask is not None and (node.mask_shape or len(shape) != 2 or len(x.order) != 2):
        raise UnsupportedError("reshaping a mask is not supported; convert the model without masks")
    order = source_order(len(shape))
    if x.type.size is None or None in shape or x.type.size != math.prod(node.new_shape[1:]):
        whole = build.layer(
            dl4j_layers.ReshapeBatch, node.new_shape, (node.reshape_order or "c").upper()
        )
        return x.laid_out(whole(layout.as_source(build, x).tensor), order)
    if node.reshape_order != "f":
        return reshaped(build, x, shape)
    # A column-major reshape is a row-major one between reversed axes.
    turned = layout.arranged(build, x, source_order(len(x.order))[::-1])
    return x.laid_out(layout.reshape(build, turned.tensor, node.new_shape[:0:-1]), order[::-1])


@rule(nodes.PoolHelperVertex)
def lower_pool_helper(node: nodes.PoolHelperVertex, build: Builder, x: Value) -> Value:
    x = layout.channels_last(build, x, False)
    return x.holding(windows.cropped(build, x.tensor, [(1, 0), (1, 0)], role=None))


def _network_input(build: Builder, name: str) -> Value:
    if name not in build.graph.inputs:
        raise FileFormatError(f"it refers to {name!r}, which is not an input of the network")
    return build.graph.inputs[name]


def _input_mask(build: Builder, name: str | None) -> Tensor | None:
    mask = None if name is None else _network_input(build, name).mask
    if is_image_mask(mask):
        raise image_masks.refusal(mask, "it needs a mask over time")
    return mask


@rule(nodes.LastTimeStepVertex)
def lower_last_time_step(node: nodes.LastTimeStepVertex, build: Builder, x: Value) -> Value:
    return last_step(
        build, x.with_mask(_input_mask(build, node.mask_array_input_name)), False, None
    )


@rule(nodes.ReverseTimeSeriesVertex)
def lower_reverse(node: nodes.ReverseTimeSeriesVertex, build: Builder, x: Value) -> Value:
    x, mask = layout.channels_last(build, x, False), _input_mask(build, node.mask_array_input_name)
    reverse = build.layer(dl4j_layers.ReverseTime)
    return x.holding(reverse(x.tensor if mask is None else [x.tensor, mask]))


@rule(nodes.DuplicateToTimeSeriesVertex)
def lower_duplicate(node: nodes.DuplicateToTimeSeriesVertex, build: Builder, x: Value) -> Value:
    like = _network_input(build, node.input_name)
    if len(like.order) != 2:
        raise ShapeError(f"takes its length from {node.input_name!r}, which is {like.type}")
    inputs = [layout.plain(build, x).tensor, layout.channels_last(build, like, False).tensor]
    return Value(build.layer(dl4j_layers.RepeatOverTime)(inputs), x.type, (1, 0), like.mask)
