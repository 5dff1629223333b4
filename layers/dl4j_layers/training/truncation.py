"""Cuts a batch into the segments of truncated back-propagation through time."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import keras
from keras import ops

from dl4j_layers._base import Tensor
from dl4j_layers.drivers import driver
from dl4j_layers.drivers.base import cut
from dl4j_layers.keras_internals import flat_inputs
from dl4j_layers.training.rows import per_output

Step = Callable[[Any, Any, Any, Any], Any]


def in_segments(
    model: Any, plan: Mapping[str, Any], x: Any, y: Any, weights: Any, step: Step
) -> None:
    """Calls `step(x, y, weights, states)` for each update; it returns the next states."""

    def repeated(*arguments: Any) -> Any:
        def once() -> None:
            step(*arguments)

        if plan["repeats"] > 1:
            driver().repeat(model, plan["repeats"] - 1, once)
        return step(*arguments)

    truncation = plan.get("truncation")
    if not truncation:
        repeated(x, y, weights, None)
        return
    length, input_axes, output_axes = (truncation[key] for key in ("length", "inputs", "outputs"))
    x = keras.tree.pack_sequence_as(model.input, flat_inputs(model, x))
    labels, masks = per_output(model, y), per_output(model, weights)
    first, axis = next((t, a) for t, a in zip(keras.tree.flatten(x), input_axes, strict=True) if a)
    # A mask per step is [N, time] in either layout.
    mask_axes = [
        m is not None and a and {2: 1, 3: a}.get(len(m.shape))
        for m, a in zip(masks, output_axes, strict=True)
    ]
    label_axes = [
        a and (a if len(t.shape) == 3 else 1) for t, a in zip(labels, output_axes, strict=True)
    ]

    def segment(part_of: Callable[[Tensor, int], Tensor], states: Any) -> Any:
        def parts_of(tensors: list[Any], axes: list[Any]) -> Any:
            parts = [part_of(t, a) if a else t for t, a in zip(tensors, axes, strict=True)]
            return parts if len(parts) > 1 else parts[0]

        inputs = parts_of(keras.tree.flatten(x), input_axes)
        part_masks = None if weights is None else parts_of(masks, mask_axes)
        return repeated(inputs, parts_of(labels, label_axes), part_masks, states)

    if 0 < (first.shape[axis] or 0) <= min(length, truncation["back_length"]):
        # One segment starts from zero state and is not cut short, so it needs no second pass.
        segment(partial(cut, 0, length), None)
        return
    sizes = ops.shape(first)
    states = {
        name: keras.tree.flatten(model.get_layer(name).get_initial_state(sizes[0]))
        for name in truncation["layers"]
    }
    driver().over_segments(model, sizes[axis], length, segment, states)
