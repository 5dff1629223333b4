"""Dropout, which DL4J applies to a layer's input, in training only."""

from __future__ import annotations

import math

import keras

from dl4j_converters.lowering import layout
from dl4j_converters.lowering.builder import Builder
from dl4j_converters.network.node import Layer, Unknown
from dl4j_converters.nodes import dropout
from dl4j_converters.tensors import Value


def dropped(build: Builder, node: Layer, x: Value, role: str | None = "dropout") -> Value:
    noise = node.i_dropout
    if noise is None or build.frozen or isinstance(noise, Unknown):
        return x
    options = {}
    if isinstance(noise, dropout.KeptShare):
        is_alpha = isinstance(noise, dropout.AlphaDropout)
        cls, amount = keras.layers.AlphaDropout if is_alpha else keras.layers.Dropout, 1 - noise.p
    elif isinstance(noise, dropout.GaussianDropout):
        cls, amount = keras.layers.GaussianDropout, noise.rate
    else:
        cls, amount = keras.layers.GaussianNoise, getattr(noise, "stddev", 0.0)
    if math.isnan(amount) or not 0 <= amount <= 1:
        build.warn(f"its {type(noise).__name__} has a schedule or an odd size, and is left out")
        return x
    if amount in (0, 1) and not isinstance(noise, dropout.GaussianNoise):
        return x
    if isinstance(noise, dropout.SpatialDropout):
        x = layout.plain(build, x)
        options["noise_shape"] = (None, *(None if axis == 0 else 1 for axis in x.order))
    return x.holding(build.layer(cls, amount, role=role, **options)(x.tensor))
