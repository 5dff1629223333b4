"""Dropout, which DL4J applies to a layer's input, in training only."""

from __future__ import annotations

from typing import Any

import keras

from dl4j_converters.errors import ModelError
from dl4j_converters.formats.dl4j.training.fields import first_value, schedule
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.builder import Builder
from dl4j_converters.network.node import Layer, label
from dl4j_converters.network.tensors import Value
from dl4j_converters.nodes import dropout

# The kind of noise, Keras's layer, and the node's field for its size.
_KINDS: dict[type, tuple[str, Any, str]] = {
    dropout.Dropout: ("plain", keras.layers.Dropout, "p"),
    dropout.SpatialDropout: ("plain", keras.layers.Dropout, "p"),
    dropout.AlphaDropout: ("alpha", keras.layers.AlphaDropout, "p"),
    dropout.GaussianDropout: ("gaussian", keras.layers.GaussianDropout, "rate"),
    dropout.GaussianNoise: ("gaussian_noise", keras.layers.GaussianNoise, "stddev"),
}


def dropped(build: Builder, node: Layer, x: Value, role: str | None = "dropout") -> Value:
    noise = node.i_dropout
    if noise is None or build.frozen or type(noise) not in _KINDS:
        return x
    kind, cls, key = _KINDS[type(noise)]
    tree = getattr(noise, f"{key}_schedule")
    try:
        amount = getattr(noise, key) if tree is None else schedule(tree)
    except ModelError as error:
        build.warn(f"its {label(noise)}, which acts only in training, is left out: {error}")
        return x
    # DL4J's p is the chance to keep a value, and Keras's rate the chance to drop it.
    rate = 1 - first_value(amount) if key == "p" else first_value(amount)
    is_scheduled = isinstance(amount, dict) or (kind == "gaussian_noise" and rate >= 1)
    if not is_scheduled and not 0 < rate < 1:
        return x
    options: dict[str, Any] = {}
    if is_scheduled:
        # The training step draws this noise itself, in the weights' type.
        x, options = build.widened(x), {"dtype": build.dtype}
    if isinstance(noise, dropout.SpatialDropout):
        x = layout.plain(build, x)
        options["noise_shape"] = (None, *(None if axis == 0 else 1 for axis in x.order))
    layer = build.layer(cls, min(max(rate, 0), 0.999999), role=role, **options)
    if is_scheduled:
        build.graph.scheduled_dropout[layer.name] = {"kind": kind, "amount": amount}
    return x.holding(layer(x.tensor))
