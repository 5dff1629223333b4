"""Layers that move values into or out of the batch axis."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import dl4j_layers
from dl4j_converters.authoring.factory import node
from dl4j_converters.lifting import layout
from dl4j_converters.lifting.arithmetic import distinct
from dl4j_converters.lifting.builder import Lift, rule
from dl4j_converters.lifting.held import Held


def stacked(lift: Lift, values: Sequence[Held]) -> Held:
    return lift.add(node("StackVertex"), *distinct(lift, layout.alike(lift, values)))


@rule(dl4j_layers.Stack)
def lift_stack(layer: Any, lift: Lift, inputs: Sequence[Held]) -> Held:
    return stacked(lift, [layout.channels_first(lift, x, 2 - layer.time_axis) for x in inputs])


@rule(dl4j_layers.Unstack)
def lift_unstack(layer: Any, lift: Lift, x: Held) -> Held:
    return lift.add(node("UnstackVertex", stack_size=layer.count, **{"from": layer.index}), x)


@rule(dl4j_layers.ReshapeBatch)
def lift_reshape_batch(layer: Any, lift: Lift, x: Held) -> Held:
    made = node("ReshapeVertex", new_shape=layer.shape, reshape_order=layer.order.lower())
    y = lift.add(made, layout.as_keras(lift, x))
    return Held(y.vertex, y.type, y.order)


@rule(dl4j_layers.SpaceToBatch)
def lift_space_to_batch(layer: Any, lift: Lift, x: Held) -> Held:
    made = node("SpaceToBatchLayer", blocks=layer.blocks, padding=layer.margins)
    return lift.add(made, layout.channels_first(lift, x))
