"""Locally connected layers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import dl4j_layers
from dl4j_converters.authoring.factory import node
from dl4j_converters.formats.dl4j.writing.training_fields import with_keys
from dl4j_converters.lifting import layout
from dl4j_converters.lifting.arithmetic import numbers
from dl4j_converters.lifting.builder import Lift, rule
from dl4j_converters.lifting.held import Held, known
from dl4j_converters.lifting.rules.convolution import bias_of


@rule(dl4j_layers.LocallyConnected)
def lift_locally_connected(layer: Any, lift: Lift, x: Held) -> Held:
    """A sequence is taken for an image of one column, whose patches have only one order."""
    x = layout.channels_first(lift, x)
    geometry = [[*each, 1][:2] for each in (layer.kernel_size, layer.strides, layer.output_size)]
    weights = {"W": layer.kernel, **bias_of(layer)}
    if x.rank == 2:
        return layout.as_image(lift, x, lambda image: _by_column(lift, image, geometry, weights))
    if layer.patches_by_column:
        return _by_column(lift, x, geometry, weights)
    # The rows of an image are the columns of its transpose.
    positions, _, filters = layer.kernel.shape
    cells = numbers(layer.kernel).reshape(positions, -1, *layer.kernel_size, filters)
    weights["W"] = cells.swapaxes(2, 3).reshape(layer.kernel.shape)
    turned = layout.arranged(lift, x, (2, 1, 0))
    y = _by_column(lift, turned, [each[::-1] for each in geometry], weights)
    y = layout.resized(lift, y, (filters, *layer.output_size))
    return replace(x, vertex=y.vertex, type=y.type)


def _by_column(lift: Lift, x: Held, geometry: list[list[int]], weights: dict[str, Any]) -> Held:
    kernel, stride, output = geometry
    made = node(
        "LocallyConnected2D",
        n_out=weights["W"].shape[-1],
        has_bias="b" in weights,
        activation="identity",
        cm="Truncate",
        kernel=kernel,
        stride=stride,
        padding=[0, 0],
        input_size=known(x.type.spatial),
        output_size=output,
    )
    patch = weights["W"].shape[1]
    made = with_keys(made, {"activation": "IDENTITY", "dilation": [1, 1], "featureDim": patch})
    return lift.add(made, x, weights=weights)
