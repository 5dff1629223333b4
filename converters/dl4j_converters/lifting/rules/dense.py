"""Dense, element-wise and embedding layers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import keras
import numpy as np

import dl4j_layers
from dl4j_converters.authoring.factory import node
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lifting import layout
from dl4j_converters.lifting.arithmetic import numbers, scaling_layer
from dl4j_converters.lifting.builder import Lift, Weights, rule
from dl4j_converters.lifting.held import Held, known
from dl4j_converters.lifting.rules.activations import then_activated
from dl4j_converters.lifting.rules.convolution import bias_of
from dl4j_converters.network.node import Activation


def dense(
    lift: Lift, x: Held, weights: Weights, function: Any = "linear", is_constant: bool = False
) -> Held:
    """Over the tensor's last axis. On an image that is a convolution with a kernel of one cell."""

    def make(cells: Held, activation: Activation) -> Held:
        options = {"n_out": weights["W"].shape[-1], "has_bias": "b" in weights}
        if cells.rank == 1:
            made = node("DenseLayer", activation=activation, **options)
        else:
            made = node("ConvolutionLayer", kernel_size=1, activation=activation, **options)
        y = (
            lift.add_constant(made, cells, weights)
            if is_constant
            else lift.add(made, cells, weights=weights)
        )
        return replace(y, flattened=None)

    def on_rows(rows: Held) -> Held:
        return then_activated(lift, function, lambda each: make(rows, each), takes_softmax=True)

    if x.rank == 1:
        return on_rows(x)
    x = layout.channels_first(lift, x, x.rank - 1)
    if x.rank == 2 and not x.is_folded:
        return layout.per_channel(lift, x, on_rows)
    return then_activated(
        lift, function, lambda each: layout.per_channel(lift, x, lambda cells: make(cells, each))
    )


@rule(keras.layers.Dense)
def lift_dense(layer: Any, lift: Lift, x: Held) -> Held:
    return dense(lift, x, {"W": layer.kernel, **bias_of(layer)}, layer.activation)


@rule(keras.layers.Embedding)
def lift_embedding(layer: Any, lift: Lift, x: Held) -> Held:
    sizes = {"n_in": layer.input_dim, "n_out": layer.output_dim, "activation": "identity"}
    weights, shape = {"W": layer.embeddings}, (*x.shape, layer.output_dim)
    if x.shape == (1,):
        y = lift.add(node("EmbeddingLayer", **sizes), x, weights=weights)
        return y if x.is_single else layout.reshaped(lift, y, shape)
    indices = layout.plain(lift, x if x.rank == 1 else layout.reshaped(lift, x, [-1]))
    length = {"input_length": indices.shape[0] or 1, "infer_input_length": True}
    y = lift.add(node("EmbeddingSequenceLayer", **sizes, **length), indices, weights=weights)
    return layout.reshaped(lift, replace(y, order=(1, 0), channel_axis=1), shape)


@rule(dl4j_layers.IndexCheck)
def lift_index_check(layer: Any, lift: Lift, x: Held | list[Held]) -> Held:
    """DL4J checks an embedding's indices itself."""
    return x if isinstance(x, Held) else x[1]


@rule(dl4j_layers.BinaryMasks)
def lift_mask_check(layer: Any, lift: Lift, x: list[Held]) -> Held:
    """A mask becomes an ordinary input, so no layer of DL4J's gives it another meaning."""
    return x[0]


# Older releases of Keras lack this class.
@rule(getattr(keras.layers, "ReversibleEmbedding", "ReversibleEmbedding"))
def lift_reversible_embedding(layer: Any, lift: Lift, x: Held, reverse: bool = False) -> Held:
    if not reverse:
        return lift_embedding(layer, lift, x)
    if layer.logit_soft_cap is not None:
        raise UnsupportedError("DL4J has no logit_soft_cap; apply tanh after the layer")
    if not layer.tie_weights:
        return dense(lift, x, {"W": layer.reverse_embeddings})
    return dense(lift, x, {"W": numbers(layer.embeddings).T})


@rule(keras.layers.PReLU)
def lift_prelu(layer: Any, lift: Lift, x: Held) -> Held:
    x = lift.writable(layout.plain(lift, x))
    sizes = [layer.alpha.shape[axis] for axis in x.order]
    shared = [
        axis for axis, size in enumerate(sizes, start=1) if size == 1 != x.type.shape[axis - 1]
    ]
    shape = [held or size for held, size in zip(x.type.shape, sizes, strict=True)]
    made = node("PReLULayer", input_shape=shape, shared_axes=shared)
    return lift.add(made, x, weights={"W": layer.alpha})


def scaled_and_shifted(lift: Lift, x: Held, axis: int, scale: Any, bias: Any) -> Held:
    """With a trained number of each kind for each cell of `axis`; either may be None."""
    (size,) = known((x.shape[axis],))
    weights = {
        "W": np.ones(size) if scale is None else scale,
        "b": np.zeros(size) if bias is None else bias,
    }
    x = x if x.rank == 1 else layout.channels_first(lift, x, axis)
    return layout.per_channel(
        lift, x, lambda cells: lift.add(scaling_layer(cells), cells, weights=weights)
    )


@rule(dl4j_layers.ScaleShift)
def lift_scale_shift(layer: Any, lift: Lift, x: Held) -> Held:
    scale, bias = getattr(layer, "scale", None), getattr(layer, "bias", None)
    return scaled_and_shifted(lift, x, x.rank - 1, scale, bias)


@rule(keras.layers.Masking)
def lift_masking(layer: Any, lift: Lift, x: Held) -> Held:
    if layer.mask_value != 0:
        raise UnsupportedError("DL4J cannot set the masked steps to zero; pad with zeros")
    if lift.follows_training(x):
        lift.trains_otherwise("DL4J would pass a gradient through the masked steps")
    return x
