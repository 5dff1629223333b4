"""Layers that apply others to each time step."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import keras

import dl4j_layers
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lifting import layout, refusals
from dl4j_converters.lifting.builder import Lift, rule
from dl4j_converters.lifting.held import Held, known
from dl4j_converters.lifting.walk import applied
from dl4j_converters.network.types import product
from dl4j_layers.keras_internals import all_layers


def _rows(lift: Lift, x: Held) -> Held:
    step = known(x.shape[1:])
    vectors = layout.reshaped(lift, x, (x.shape[0], product(step)))
    return layout.reshaped(lift, layout.folded(lift, layout.channels_first(lift, vectors, 1)), step)


@rule(keras.layers.TimeDistributed)
def lift_time_distributed(layer: Any, lift: Lift, x: Held) -> Held:
    inner = all_layers(layer.layer)
    if any(isinstance(each, keras.layers.BatchNormalization) and each.trainable for each in inner):
        lift.trains_otherwise("DL4J would take a batch norm's statistics over all steps at once")
    rows = replace(_rows(lift, x), is_masked=x.is_masked)
    y, *others = keras.tree.flatten(applied(lift.inside(layer.layer), rows))
    if others:
        raise UnsupportedError("the layer in it has several outputs")
    steps = layout.unfolded(lift, layout.reshaped(lift, y, [-1]))
    return layout.reshaped(lift, steps, (x.shape[0], *y.shape))


@rule(dl4j_layers.FoldTime)
def lift_fold(layer: Any, lift: Lift, x: Held) -> Held:
    return _rows(lift, x)


@rule(dl4j_layers.UnfoldTime)
def lift_unfold(layer: Any, lift: Lift, inputs: list[Held]) -> Held:
    if not layer.time_major:
        raise UnsupportedError(refusals.OWN_MASK)
    return layout.unfolded(lift, inputs[0])
