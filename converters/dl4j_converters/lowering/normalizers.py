"""Builds a data normalizer into the model."""

from __future__ import annotations

from dataclasses import replace

import keras
import numpy as np

import dl4j_layers
from dl4j_converters.errors import ShapeError
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.arithmetic import rescaled
from dl4j_converters.lowering.builder import Builder
from dl4j_converters.network.scaling import Scaling
from dl4j_converters.network.tensors import Value


def normalized(build: Builder, x: Value, scaling: Scaling) -> Value:
    x = _scaled(build, x, scaling, undo=False)
    if x.mask is None or len(x.order) != 2 or scaling.center.ndim == 0:
        return x
    return layout.masked(build, layout.channels_last(build, x, x.type.channels_last))


def denormalized(build: Builder, x: Value, scaling: Scaling) -> Value:
    return _scaled(build, layout.plain(build, x), scaling, undo=True)


def _scaled(build: Builder, x: Value, scaling: Scaling, undo: bool) -> Value:
    center, spread, floor = scaling.center, scaling.spread, scaling.floor
    if build.dtype == "float16":
        build = replace(build, graph=replace(build.graph, dtype="float32"))
    role = "denormalize" if undo else "normalize"
    if center.ndim == 0:
        return x.holding(rescaled(build, x.tensor, 1 / float(spread), floor, role))
    if not x.order or x.type.shape[0] not in (None, center.size):
        has_extra = len(x.type.shape) == 1 and center.size > (x.type.shape[0] or 0)
        raise ShapeError(
            f"the normalizer has statistics for {center.size} features on axis 1, "
            f"but the array is {x.type}"
            + "; if it is fitted on a table, name the label column, as in FILE,label=4"
            * has_extra
        )
    # Keras's Normalization holds a float32 variance, and never divides by less than 1e-7.
    # It also needs to know the number of features, which a network may leave open.
    is_known = x.type.shape[0] is not None
    if is_known and build.dtype == "float32" and np.all((spread > 1e-7) & (spread < 1e18)):
        statistics = (x.axis(1), center.tolist(), np.square(spread).tolist())
        layer = build.layer(keras.layers.Normalization, *statistics, invert=undo, role=role)
        tensor = layer(rescaled(build, x.tensor, 1, -floor, role) if floor and undo else x.tensor)
        return x.holding(rescaled(build, tensor, 1, floor, role) if floor and not undo else tensor)
    forward = (center.tolist(), (1 / spread).tolist(), floor)
    constants = (floor, spread.tolist(), center.tolist()) if undo else forward
    return x.holding(build.layer(dl4j_layers.Affine, *constants, x.axis(1), role=role)(x.tensor))
