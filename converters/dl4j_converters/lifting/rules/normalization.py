"""Normalization and rescaling."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import keras
import numpy as np

import dl4j_layers
from dl4j_converters.authoring.factory import node
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lifting import layout
from dl4j_converters.lifting.arithmetic import affine, numbers
from dl4j_converters.lifting.builder import Lift, rule
from dl4j_converters.lifting.held import Held, known
from dl4j_converters.lifting.rules.dense import dense, scaled_and_shifted
from dl4j_converters.lifting.rules.resizing import sliced


@rule(keras.layers.BatchNormalization)
def lift_batch_norm(layer: Any, lift: Lift, x: Held) -> Held:
    if not layer.trainable and lift.follows_training(x):
        return _as_constants(layer, lift, x)
    x = x if x.rank == 1 else layout.channels_first(lift, x, x.axis(layer.axis))
    size = layer.moving_mean.shape
    if lift.never_trains and layer.trainable:
        lift.trains_otherwise("DL4J uses each batch's statistics, in spite of training=False")
    weights = {
        "gamma": layer.gamma if layer.scale else np.ones(size),
        "beta": layer.beta if layer.center else np.zeros(size),
        "mean": layer.moving_mean,
        "var": layer.moving_variance,
    }
    made = node(
        "BatchNormalization",
        decay=layer.momentum,
        eps=layer.epsilon,
        use_log_std=False,
        lock_gamma_beta=not (layer.center or layer.scale),
    )
    return layout.per_channel(lift, x, lambda cells: lift.add(made, cells, weights=weights))


def _as_constants(layer: Any, lift: Lift, x: Held) -> Held:
    """DL4J cannot pass a gradient through a frozen batch norm."""
    shape = [-1 if axis == x.axis(layer.axis) else 1 for axis in range(x.rank)]
    mean, variance, gamma, beta = (
        default if each is None else numbers(each).astype(float).reshape(1, *shape)
        for each, default in zip(
            (layer.moving_mean, layer.moving_variance, layer.gamma, layer.beta),
            (0, 1, 1, 0),
            strict=True,
        )
    )
    return _centred(lift, x, mean, gamma / np.sqrt(variance + layer.epsilon), beta)


@rule(keras.layers.Rescaling)
def lift_rescaling(layer: Any, lift: Lift, x: Held) -> Held:
    constants = [numbers(layer.scale), numbers(layer.offset)]
    if keras.config.image_data_format() == "channels_first" and constants[0].ndim:
        constants[0] = constants[0].reshape(constants[0].shape + (1,) * (3 - constants[0].ndim))
    return affine(lift, x, *constants)


@rule(keras.layers.Normalization)
def lift_normalization(layer: Any, lift: Lift, x: Held) -> Held:
    mean, variance = (numbers(each).astype(float) for each in (layer.mean, layer.variance))
    deviation = np.maximum(np.sqrt(variance), keras.config.epsilon())
    if layer.invert:
        return affine(lift, x, deviation, mean)
    return _centred(lift, x, mean, 1 / deviation, 0)


@rule(dl4j_layers.Affine)
def lift_affine(layer: Any, lift: Lift, x: Held) -> Held:
    shape = [1] * (x.rank + 1)
    shape[layer.axis] = -1
    constants = (np.reshape(each, shape) for each in (layer.center, layer.scale, layer.offset))
    return _centred(lift, x, *constants)


def _centred(lift: Lift, x: Held, center: Any, scale: Any, offset: Any) -> Held:
    """In two steps: in one, a mean far larger than the deviation would cost the precision."""
    return affine(lift, affine(lift, x, shift=-center), scale, offset)


def _over_last_axis(lift: Lift, x: Held, axes: Any, apply: Any) -> Held:
    """Gives `apply` the vectors along `axes`, which must be all axes or a sequence's one."""
    chosen = sorted(x.axis(axis) for axis in keras.tree.flatten(axes))
    if len(chosen) == x.rank:
        return layout.reshaped(lift, apply(layout.reshaped(lift, x, [-1])), x.shape)
    if len(chosen) > 1:
        raise UnsupportedError("DL4J can normalize over one axis or over all of them")
    x = layout.channels_first(lift, x, chosen[0])
    channels, *cells = x.type.shape
    sequence = (
        x if x.rank == 2 else layout.resized(lift, x, (channels, math.prod(known(tuple(cells)))))
    )
    y = layout.unfolded(lift, apply(layout.folded(lift, sequence)))
    y = y if x.rank == 2 else layout.resized(lift, y, x.type.shape)
    return replace(x, vertex=y.vertex)


def unit_length(lift: Lift, x: Held, axes: Any, epsilon: float) -> Held:
    made = node("L2NormalizeVertex", eps=epsilon)
    return _over_last_axis(lift, x, axes, lambda rows: lift.add(made, rows, role="normalize"))


@rule(keras.layers.UnitNormalization)
def lift_unit_normalization(layer: Any, lift: Lift, x: Held) -> Held:
    # The layer's own constant, which is not Keras's usual epsilon.
    return unit_length(lift, x, layer.axis, 1e-12)


@rule(dl4j_layers.L2Normalize)
def lift_l2_normalize(layer: Any, lift: Lift, x: Held) -> Held:
    return unit_length(lift, x, layer.axes, layer.epsilon)


def _standardized(lift: Lift, x: Held, axis: int, epsilon: float) -> Held:
    """DL4J's own layer norm has no epsilon. Here that is one more cell under the root of a norm."""
    (size,) = known((x.shape[x.axis(axis)],))
    weights = {
        "W": np.eye(size, size + 1) - np.append(np.full(size, 1 / size), 0),
        "b": np.append(np.zeros(size), math.sqrt(size * epsilon)),
    }

    def apply(rows: Held) -> Held:
        centred = dense(lift, rows, weights, is_constant=True)
        unit = lift.add(node("L2NormalizeVertex", eps=1e-30), centred, role="normalize")
        return affine(lift, sliced(lift, unit, 0, slice(size)), math.sqrt(size))

    return _over_last_axis(lift, x, axis, apply)


@rule(keras.layers.LayerNormalization)
def lift_layer_norm(layer: Any, lift: Lift, x: Held) -> Held:
    axis, *others = keras.tree.flatten(layer.axis)
    if others or getattr(layer, "rms_scaling", False):
        raise UnsupportedError("DL4J can compute it only over one axis, and without rms_scaling")
    y = _standardized(lift, x, axis, layer.epsilon)
    if not (layer.scale or layer.center):
        return y
    return scaled_and_shifted(lift, y, x.axis(axis), layer.gamma, layer.beta)


@rule(dl4j_layers.Standardize)
def lift_standardize(layer: Any, lift: Lift, x: Held) -> Held:
    return _standardized(lift, x, -1, 0)


@rule(dl4j_layers.LocalResponseNorm)
def lift_local_response(layer: Any, lift: Lift, x: Held) -> Held:
    constants = {
        "n": 2 * layer.radius + 1,
        "k": layer.bias,
        "alpha": layer.alpha,
        "beta": layer.beta,
    }
    return lift.add(node("LocalResponseNormalization", **constants), layout.channels_first(lift, x))
