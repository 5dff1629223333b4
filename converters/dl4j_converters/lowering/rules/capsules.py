"""Capsule networks."""

from __future__ import annotations

from typing import Any

import keras

import dl4j_layers
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.lowering.rules.convolution import convolve
from dl4j_converters.network.tensors import Value
from dl4j_converters.nodes import capsules as nodes
from dl4j_converters.nodes.activations import ActivationIdentity, ActivationLReLU


def _bind(build: Builder, layer: Any) -> None:
    build.bind(layer.kernel, "weight")
    if layer.use_bias:
        build.bind(layer.bias, "bias")


@rule(nodes.PrimaryCapsules)
def lower_primary_capsules(node: nodes.PrimaryCapsules, build: Builder, x: Value) -> Value:
    activation = ActivationLReLU(alpha=node.leak) if node.use_relu else ActivationIdentity()
    options: dict[str, Any] = {"filters": node.channels_out, "use_bias": node.has_bias}
    x = layout.channels_last(build, x, False)
    layer, y = convolve(build, x, node.window, activation, keras.layers.Conv2D, **options)
    _bind(build, layer)
    shape = (node.capsules, node.capsule_dimensions)
    capsules = layout.reshape(build, layout.as_source(build, y).tensor, shape)
    return y.laid_out(build.layer(dl4j_layers.Formula, "squash", role="squash")(capsules), (0, 1))


@rule(nodes.CapsuleLayer)
def lower_capsules(node: nodes.CapsuleLayer, build: Builder, x: Value) -> Value:
    x = layout.as_source(build, x)
    sizes = (node.capsules, node.capsule_dimensions, node.routings)
    layer = build.layer(dl4j_layers.Capsules, *sizes, node.has_bias)
    y = x.holding(layer(x.tensor))
    _bind(build, layer)
    return y


@rule(nodes.CapsuleStrengthLayer)
def lower_capsule_strength(node: nodes.CapsuleStrengthLayer, build: Builder, x: Value) -> Value:
    return x.laid_out(build.layer(dl4j_layers.Reduce, "pnorm", [x.axis(2)])(x.tensor), (0,))
