"""Convolutions."""

from __future__ import annotations

from typing import Any

import keras

import dl4j_layers
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.builder import Builder, rule, spatial_class
from dl4j_converters.lowering.rules import windows
from dl4j_converters.lowering.rules.activations import activated, fusable
from dl4j_converters.lowering.rules.dropout import dropped
from dl4j_converters.network.node import Activation
from dl4j_converters.network.tensors import Value, is_image_mask
from dl4j_converters.network.window import Window
from dl4j_converters.nodes import convolution as nodes


def _spoils_memory(build: Builder, window: Window, channels: int | None) -> bool:
    """oneDNN writes out of bounds in the gradient of a strided 1x1 kernel over few channels."""
    is_strided_point = max(window.kernel) == 1 and max(window.stride) > 1
    return is_strided_point and build.dtype != "float64" and (channels or 0) < 16


def convolve(
    build: Builder,
    x: Value,
    window: Window,
    activation: Activation,
    cls: Any,
    per_channel: bool = False,
    **options: Any,
) -> tuple[Any, Value]:
    """Apply one of Keras's convolution classes to a channels-last value; returns the layer too."""
    # Keras has no dilation with strides, and TensorFlow no unequal depthwise strides.
    is_strided = max(window.stride) > 1
    strides_after = is_strided and (
        window.is_dilated
        or (per_channel and len(set(window.stride)) > 1)
        or (not per_channel and _spoils_memory(build, window, x.tensor.shape[-1]))
    )
    pads_itself = window.mode == "Same" and not strides_after
    tensor = windows.centred(build, x.tensor, window)
    tensor = tensor if pads_itself else windows.padded_for(build, tensor, window)
    fused = fusable(activation, features_last_in_source=x.order == tuple(sorted(x.order)))
    layer = build.layer(
        cls,
        kernel_size=window.kernel,
        strides=1 if strides_after else window.stride,
        padding="same" if pads_itself else "valid",
        data_format="channels_last",
        dilation_rate=window.dilation if window.is_dilated else 1,
        activation=fused,
        **options,
    )
    tensor = layer(tensor)
    if strides_after:
        slices = [(None, None, stride) for stride in window.stride]
        tensor = build.layer(dl4j_layers.Slice, slices, role="stride")(tensor)
    y = x.holding(tensor) if fused else activated(build, activation, x.holding(tensor))
    return layer, windows.with_reduced_mask(build, y, window)


def _convolve(
    node: nodes.Convolution, build: Builder, x: Value, cls: Any, **options: Any
) -> tuple[Any, Value]:
    x = dropped(build, node, layout.channels_last(build, x, node.channels_last))
    return convolve(
        build, x, node.window, node.activation_fn, cls, use_bias=node.has_bias, **options
    )


def _kernel_cells_first(kernel: Any) -> Any:
    """[a, b, *cells] as [*cells, b, a]."""
    return kernel.transpose(*range(2, kernel.ndim), 1, 0)


@rule(nodes.ConvolutionLayer, nodes.Convolution1DLayer, nodes.Convolution3D)
def lower_convolution(node: nodes.Convolution, build: Builder, x: Value) -> Value:
    layer, y = _convolve(
        node, build, x, spatial_class("Conv", node.spatial_axes), filters=node.n_out
    )
    is_keras_order = isinstance(node, nodes.Convolution1DLayer) and not node.filters_first
    build.bind_kernel(layer, None if is_keras_order else _kernel_cells_first)
    return y


@rule(nodes.DepthwiseConvolution2D)
def lower_depthwise(node: nodes.DepthwiseConvolution2D, build: Builder, x: Value) -> Value:
    options = {"per_channel": True, "depth_multiplier": node.depth_multiplier}
    layer, y = _convolve(node, build, x, keras.layers.DepthwiseConv2D, **options)
    build.bind_kernel(layer, _kernel_cells_first if node.multiplier_first else None)
    return y


@rule(nodes.SeparableConvolution2D)
def lower_separable(node: nodes.SeparableConvolution2D, build: Builder, x: Value) -> Value:
    options = {"per_channel": True, "depth_multiplier": node.depth_multiplier}
    layer, y = _convolve(
        node, build, x, keras.layers.SeparableConv2D, filters=node.n_out, **options
    )
    build.bind(layer.depthwise_kernel, "W", _kernel_cells_first)
    build.bind(layer.pointwise_kernel, "pW", _kernel_cells_first)
    if node.has_bias:
        build.bind(layer.bias, "b")
    return y


@rule(nodes.Deconvolution2D, nodes.Deconvolution3D)
def lower_deconvolution(node: nodes.Deconvolution, build: Builder, x: Value) -> Value:
    x = dropped(build, node, layout.channels_last(build, x, node.channels_last))
    window = node.window
    geometry = (node.n_out, window.kernel, window.stride)
    if window.is_dilated or _spoils_memory(build, window, node.n_out):
        layer = build.layer(
            dl4j_layers.DilatedConvTranspose, *geometry, window.dilation, node.has_bias
        )
    else:
        cls = spatial_class("Conv", node.spatial_axes, "Transpose")
        layer = build.layer(cls, *geometry, data_format="channels_last", use_bias=node.has_bias)
    tensor = windows.cropped(build, layer(x.tensor), _surplus(window))
    build.bind_kernel(layer, _kernel_cells_first if node.spatial_axes == 2 else None)
    y = activated(build, node.activation_fn, x.holding(tensor))
    # DL4J shrinks the mask as it would for a convolution.
    return windows.with_reduced_mask(build, y, window) if is_image_mask(y.mask) else y


def _surplus(window: Window) -> windows.Margins:
    """Keras's unpadded result has stride * size + max(extent - stride, 0) cells."""
    margins = []
    for extent, stride, padding in zip(window.extent, window.stride, window.padding, strict=True):
        overlap, gap = max(extent - stride, 0), max(stride - extent, 0)
        same = (overlap // 2, overlap - overlap // 2)
        margins.append(same if window.keeps_size else (padding, padding + gap))
    return margins
