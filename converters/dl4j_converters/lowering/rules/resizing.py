"""Layers that pad, crop, repeat or rearrange."""

from __future__ import annotations

import keras

import dl4j_layers
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.builder import Builder, data_format, rule, spatial_class
from dl4j_converters.lowering.rules import windows
from dl4j_converters.network.tensors import Value, channels_last_order
from dl4j_converters.nodes import resizing as nodes


@rule(nodes.ZeroPadding1DLayer, nodes.ZeroPaddingLayer, nodes.ZeroPadding3DLayer)
def lower_zero_padding(node: nodes.Padding, build: Builder, x: Value) -> Value:
    x = layout.channels_last(build, x, node.channels_last)
    return x.holding(windows.zero_padded(build, x.tensor, node.margins, role=None))


@rule(nodes.Cropping1D, nodes.Cropping2D, nodes.Cropping3D)
def lower_cropping(node: nodes.Cropping, build: Builder, x: Value) -> Value:
    x = layout.channels_last(build, x, node.channels_last)
    return x.holding(windows.cropped(build, x.tensor, node.margins, role=None))


@rule(nodes.Upsampling1D, nodes.Upsampling2D, nodes.Upsampling3D)
def lower_upsampling(node: nodes.Upsampling, build: Builder, x: Value) -> Value:
    x, axes = layout.channels_last(build, x, node.channels_last), node.spatial_axes
    size = node.factors[0] if axes == 1 else node.factors
    return x.holding(
        build.layer(spatial_class("UpSampling", axes), size, **data_format(axes))(x.tensor)
    )


@rule(nodes.SpaceToDepthLayer)
def lower_space_to_depth(node: nodes.SpaceToDepthLayer, build: Builder, x: Value) -> Value:
    x = layout.channels_last(build, x, node.channels_last)
    return x.holding(build.layer(dl4j_layers.SpaceToDepth, node.block_size)(x.tensor))


@rule(nodes.SpaceToBatchLayer)
def lower_space_to_batch(node: nodes.SpaceToBatchLayer, build: Builder, x: Value) -> Value:
    x = layout.channels_last(build, x, node.channels_last)
    return x.holding(build.layer(dl4j_layers.SpaceToBatch, node.blocks[:2], node.margins)(x.tensor))


@rule(nodes.RepeatVector)
def lower_repeat_vector(node: nodes.RepeatVector, build: Builder, x: Value) -> Value:
    tensor = build.layer(keras.layers.RepeatVector, node.n)(layout.plain(build, x).tensor)
    return x.laid_out(tensor, channels_last_order(2, node.data_format == "NWC"))
