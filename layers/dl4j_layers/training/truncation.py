"""Cuts a batch into the segments of truncated back-propagation through time."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import keras
import tensorflow as tf

from dl4j_layers._base import Tensor
from dl4j_layers.keras_internals import flat_inputs
from dl4j_layers.training.rows import per_output

Step = Callable[[Any, Any, Any, Any], Any]


def in_segments(
    model: Any, plan: Mapping[str, Any], x: Any, y: Any, weights: Any, step: Step
) -> None:
    """Calls `step(x, y, weights, states)` for each update; it returns the next states."""

    def repeated(*arguments: Any) -> Any:
        x, y, weights, states = arguments
        count = plan["repeats"] - 1

        def once(done: Tensor) -> list[Tensor]:
            step(x, y, weights, states and dict(states))
            return [done + 1]

        if tf.distribute.has_strategy():
            for done in range(count):
                once(done)
        elif count:
            tf.while_loop(lambda done: done < count, once, [0], parallel_iterations=1)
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

    def segment(start: Tensor, states: Any) -> tuple[Tensor, Any]:
        def cut(tensors: list[Any], axes: list[Any]) -> Any:
            pairs = zip(tensors, axes, strict=True)
            parts = [
                t[(*[slice(None)] * a, slice(start, start + length))] if a else t for t, a in pairs
            ]
            return parts if len(parts) > 1 else parts[0]

        part_masks = None if weights is None else cut(masks, mask_axes)
        parts = cut(keras.tree.flatten(x), input_axes), cut(labels, label_axes), part_masks
        return start + length, repeated(*parts, states and dict(states))

    if 0 < (first.shape[axis] or 0) <= min(length, truncation["back_length"]):
        # One segment starts from zero state and is not cut short, so it needs no second pass.
        segment(0, None)
        return
    batch = tf.shape(first)[0]
    states = {
        name: keras.tree.flatten(model.get_layer(name).get_initial_state(batch))
        for name in truncation["layers"]
    }
    if tf.distribute.has_strategy() and first.shape[axis]:
        # Replicas cannot wait for each other inside a loop.
        for start in range(0, first.shape[axis], length):
            _, states = segment(start, states)
    else:
        shapes = tf.nest.map_structure(lambda part: tf.TensorShape([None, part.shape[1]]), states)
        total = tf.shape(first)[axis]
        tf.while_loop(
            lambda start, _: start < total,
            segment,
            (0, states),
            (tf.TensorShape([]), shapes),
            parallel_iterations=1,
        )
