"""Layers that hold other layers, and the mask layers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import keras

import dl4j_layers
from dl4j_converters.lowering import image_masks, layout
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.lowering.rules import recurrent
from dl4j_converters.network.node import Layer
from dl4j_converters.network.tensors import Value
from dl4j_converters.nodes import wrappers as nodes
from dl4j_converters.nodes.recurrent import Recurrent
from dl4j_converters.nodes.wrappers import is_time_first

MERGES = {
    "CONCAT": ("concat", keras.layers.Concatenate),
    "ADD": ("sum", keras.layers.Add),
    "MUL": ("mul", keras.layers.Multiply),
    "AVERAGE": ("ave", keras.layers.Average),
}


@rule(nodes.FrozenLayer, nodes.FrozenLayerWithBackprop)
def lower_frozen(node: nodes.Wrapper, build: Builder, x: Value) -> Value:
    if (
        node.hides_state
        and build.graph.states is not None
        and isinstance(node.underlying, Recurrent)
    ):
        # This release's rnnTimeStep restarts a frozen layer at every call.
        build = replace(build, graph=replace(build.graph, states=None))
    return replace(build, frozen=True).lower(node.underlying, x)


@rule(nodes.MaskLayer)
def lower_mask(node: nodes.MaskLayer, build: Builder, x: Value) -> Value:
    if image_masks.covers(x):
        mask = image_masks.over(build, x)
        return x.holding(build.combine(keras.layers.Multiply, [x.tensor, mask], "masked"))
    if x.mask is not None and len(x.order) == 2:
        return layout.masked(build, layout.channels_last(build, x, False))
    return layout.masked_rows(build, x, x.type.rows)


@rule(nodes.MaskZeroLayer)
def lower_mask_zero(node: nodes.MaskZeroLayer, build: Builder, x: Value) -> Value:
    if build.graph.states is not None and isinstance(node.underlying, Recurrent):
        build.warn("as in DL4J's rnnTimeStep, a MaskZeroLayer masks nothing step by step")
        return build.lower(node.underlying, x)
    return _with_own_mask(node, build, x).with_mask(None)


def _with_own_mask(node: nodes.MaskZeroLayer, build: Builder, x: Value) -> Value:
    x = layout.channels_last(build, x, is_time_first(node))
    mask = build.layer(dl4j_layers.StepMask, node.masking_value, role="mask")(x.tensor)
    return replace(build, imposes_mask=True).lower(node.underlying, x.with_mask(mask))


def _keeps_given_mask(layer: Layer) -> bool:
    if isinstance(layer, nodes.Wrapper | nodes.Bidirectional):
        return _keeps_given_mask(
            layer.underlying if isinstance(layer, nodes.Wrapper) else layer.fwd
        )
    return type(layer) not in recurrent.PASS_MASK_ON


def last_step(build: Builder, x: Value, time_first: bool, role: str | None) -> Value:
    x = layout.channels_last(build, x, time_first)
    inputs = x.tensor if x.mask is None else [x.tensor, x.mask]
    return Value(build.layer(dl4j_layers.LastStep, role=role)(inputs), x.type, (0,))


@rule(nodes.LastTimeStep)
def lower_last_time_step(node: nodes.LastTimeStep, build: Builder, x: Value) -> Value:
    inner: Any = node.underlying
    if type(inner) in recurrent.ONE_WAY and x.mask is None:
        return recurrent.lower_recurrent(inner, build, x, sequences=False)
    if isinstance(inner, nodes.MaskZeroLayer):
        y = _with_own_mask(inner, build, x)
    else:
        imposes = node.imposes_mask or build.imposes_mask
        y = replace(build, imposes_mask=imposes).lower(inner, x)
        if not imposes and not _keeps_given_mask(inner):
            # The wrapper asks its layer for the mask, and an LSTM has not kept it.
            y = y.with_mask(None)
    return last_step(build, y, is_time_first(node), "last_step")


@rule(nodes.TimeDistributed)
def lower_time_distributed(node: nodes.TimeDistributed, build: Builder, x: Value) -> Value:
    time_first = is_time_first(node)
    x = layout.channels_last(build, x, time_first)
    mask = x.mask
    if mask is not None:
        build.warn(
            "DL4J's TimeDistributed folds the mask in another order than the data, so in a batch "
            "of several sequences it zeroes the wrong steps; the converted model does the same"
        )
        rows = build.layer(dl4j_layers.FoldTime, role="fold")(mask)
        mask = build.layer(dl4j_layers.UnfoldTime, time_major=False, role="mask")([rows, mask])
    steps = Value(x.tensor, node.step_type(x.type), (0,), mask, per_step=True)
    y = build.lower(node.underlying, steps)
    tensor = y.tensor
    if not y.per_step:
        rows = layout.plain(build, y).tensor
        tensor = build.layer(dl4j_layers.UnfoldTime, role="unfold")([rows, x.tensor])
    return x.holding(tensor)


@rule(nodes.Bidirectional)
def lower_bidirectional(node: nodes.Bidirectional, build: Builder, x: Value) -> Value:
    merge_mode, merge_class = MERGES[node.mode]
    pair: Any = (node.fwd, node.bwd)
    takes_last = x.mask is None and all(isinstance(way, nodes.LastTimeStep) for way in pair)
    if takes_last:
        pair = tuple(way.underlying for way in pair)
    if all(type(way) in recurrent.ONE_WAY for way in pair):
        layer, y = recurrent.both_ways(pair, build, x, merge_mode, sequences=not takes_last)
        recurrent.bind_both_ways(pair, build, layer)
        return y
    recurrent.refuse_carried_state(build)
    time_first = is_time_first(node)

    def reversed_in_time(value: Value) -> Value:
        if len(value.order) == 1:
            return value
        value = layout.channels_last(build, value, time_first)
        return value.holding(build.layer(dl4j_layers.ReverseTime, role="reverse")(value.tensor))

    turned = reversed_in_time(x)
    if x.mask is not None:
        turned = turned.with_mask(build.layer(dl4j_layers.ReverseTime, role="reverse")(x.mask))
    inner = replace(build, names_vertex=False)
    forward = replace(inner, prefix=f"{build.prefix}f").lower(node.fwd, x)
    backward = replace(inner, prefix=f"{build.prefix}b").lower(node.bwd, turned)
    forward = layout.channels_last(build, forward, time_first)
    return forward.holding(
        build.combine(merge_class, [forward.tensor, reversed_in_time(backward).tensor])
    )
