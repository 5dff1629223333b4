"""Convolutions."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np

import dl4j_layers
from dl4j_converters.authoring.factory import node
from dl4j_converters.lifting import layout
from dl4j_converters.lifting.arithmetic import joined, numbers
from dl4j_converters.lifting.builder import Lift, rule
from dl4j_converters.lifting.held import Held
from dl4j_converters.lifting.rules import windows
from dl4j_converters.lifting.rules.activations import then_activated
from dl4j_converters.lifting.rules.resizing import sliced
from dl4j_converters.network.node import Activation

_L = keras.layers
CONVOLUTIONS = {2: "Convolution1DLayer", 3: "ConvolutionLayer", 4: "Convolution3D"}


def bias_of(layer: Any) -> dict[str, Any]:
    return {"b": layer.bias} if layer.use_bias else {}


def _prepared(layer: Any, lift: Lift, x: Held) -> tuple[Held, dict[str, Any]]:
    x = layout.channels_first(lift, x)
    geometry = (layer.kernel_size, layer.strides, layer.padding, layer.dilation_rate)
    x, window = windows.windowed(lift, x, *geometry)
    return x, window | {"has_bias": layer.use_bias}


@rule(_L.Conv1D, _L.Conv2D, _L.Conv3D)
def lift_convolution(layer: Any, lift: Lift, x: Held) -> Held:
    x, options = _prepared(layer, lift, x)
    weights, groups = {"W": layer.kernel, **bias_of(layer)}, layer.groups

    def make(activation: Activation) -> Held:
        if groups > 1 and x.rank == 3 and groups == x.type.channels:
            each = layer.filters // groups
            made = node(
                "DepthwiseConvolution2D", depth_multiplier=each, activation=activation, **options
            )
            return lift.add(made, x, weights=weights)
        filters = layer.filters // groups
        made = node(CONVOLUTIONS[x.rank], n_out=filters, activation=activation, **options)
        if groups == 1:
            return lift.add(made, x, weights=weights)
        # DL4J has no groups, so each is a layer of its own.
        width, parts = layer.kernel.shape[-2], []
        shares = {key: np.split(numbers(each), groups, -1) for key, each in weights.items()}
        for group in range(groups):
            part = sliced(lift, x, x.order[0], slice(group * width, (group + 1) * width))
            own = {key: each[group] for key, each in shares.items()}
            parts.append(lift.add(made, layout.arranged(lift, part, x.order), weights=own))
        return joined(lift, parts, x.order[0], "groups")

    return then_activated(lift, layer.activation, make)


@rule(_L.DepthwiseConv1D, _L.DepthwiseConv2D, _L.SeparableConv1D, _L.SeparableConv2D)
def lift_per_channel(layer: Any, lift: Lift, x: Held) -> Held:
    x, options = _prepared(layer, lift, x)
    if isinstance(layer, _L.SeparableConv1D | _L.SeparableConv2D):
        name, options["n_out"] = "SeparableConvolution2D", layer.filters
        weights = {"W": layer.depthwise_kernel, "pW": layer.pointwise_kernel, **bias_of(layer)}
    else:
        name, weights = "DepthwiseConvolution2D", {"W": layer.kernel, **bias_of(layer)}

    def make(activation: Activation) -> Held:
        if x.rank == 2 and None in x.shape:
            return _as_full_kernel(lift, x, options | {"activation": activation}, weights)
        window = windows.of_one_column(options) if x.rank == 2 else options
        made = node(name, depth_multiplier=layer.depth_multiplier, activation=activation, **window)

        def apply(image: Held) -> Held:
            return lift.add(made, image, weights=weights)

        return layout.as_image(lift, x, apply) if x.rank == 2 else apply(x)

    return then_activated(lift, layer.activation, make)


def _as_full_kernel(lift: Lift, x: Held, options: dict[str, Any], weights: dict[str, Any]) -> Held:
    """DL4J cannot view a sequence of open length as an image, which its depthwise layers need."""
    depthwise = numbers(weights["W"]).astype(float)
    width, channels, _ = depthwise.shape
    kernel = np.einsum("wcm,cd->wcdm", depthwise, np.eye(channels)).reshape(width, channels, -1)
    if "pW" in weights:
        kernel = kernel @ numbers(weights["pW"])[0]
    made = node("Convolution1DLayer", **options | {"n_out": kernel.shape[-1]})
    return lift.add(made, x, weights=weights | {"W": kernel})


@rule(_L.Conv1DTranspose, _L.Conv2DTranspose, _L.Conv3DTranspose, dl4j_layers.DilatedConvTranspose)
def lift_deconvolution(layer: Any, lift: Lift, x: Held) -> Held:
    x = layout.channels_first(lift, x)
    spans = windows.extents(layer.kernel_size, layer.dilation_rate)
    extras = getattr(layer, "output_padding", None) or [None] * len(spans)
    is_same = getattr(layer, "padding", "valid") == "same"
    axes = zip(spans, layer.strides, extras, strict=True)
    added, surplus = zip(*(_margins(*axis, is_same) for axis in axes), strict=True)
    x, window = windows.windowed(
        lift,
        windows.zero_padded(lift, x, [(0, cells) for cells in added]),
        *(layer.kernel_size, layer.strides, "valid", layer.dilation_rate),
    )

    def make(activation: Activation) -> Held:
        made = node(
            f"Deconvolution{max(x.rank - 1, 2)}D",
            n_out=layer.filters,
            has_bias=layer.use_bias,
            activation=activation,
            **(windows.of_one_column(window) if x.rank == 2 else window),
        )

        def apply(image: Held) -> Held:
            return lift.add(made, image, weights={"W": layer.kernel, **bias_of(layer)})

        y = layout.as_image(lift, x, apply) if x.rank == 2 else apply(x)
        return windows.cropped(lift, y, surplus)

    return then_activated(lift, getattr(layer, "activation", "linear"), make)


def _margins(
    span: int, stride: int, extra: int | None, is_same: bool
) -> tuple[int, tuple[int, int]]:
    """The empty cells to put after the input, and the cells to crop from DL4J's unpadded result.

    Both results have `stride * (size - 1)` cells and a tail, which in DL4J is `span`.
    """
    if extra is None:
        tail = stride if is_same else max(span, stride)
    else:
        tail = (span % 2 if is_same else span) + extra
    before = max(span - tail, 0) // 2 if is_same else 0
    added = max(-((span - before - tail) // stride), 0)
    return added, (before, span + added * stride - before - tail)
