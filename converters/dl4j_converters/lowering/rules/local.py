"""Locally connected layers."""

from __future__ import annotations

import dl4j_layers
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.lowering.rules import windows
from dl4j_converters.lowering.rules.activations import activated
from dl4j_converters.network.tensors import Value
from dl4j_converters.nodes import local as nodes


@rule(nodes.LocallyConnected1D, nodes.LocallyConnected2D)
def lower_locally_connected(node: nodes.LocallyConnected, build: Builder, x: Value) -> Value:
    x = layout.channels_last(build, x, node.channels_last)
    by_column = isinstance(node, nodes.LocallyConnected2D) and node.patches_by_column
    geometry = (node.kernel, node.stride, node.output_size)
    own_bias = node.has_bias and not node.bias_cycles
    layer = build.layer(dl4j_layers.LocallyConnected, node.n_out, *geometry, own_bias, by_column)
    y = x.holding(layer(windows.zero_padded(build, x.tensor, node.margins)))
    build.bind_kernel(layer)
    if node.has_bias and node.bias_cycles:
        y = _with_cycled_bias(build, layout.as_source(build, y), node.n_out)
    return activated(build, node.activation_fn, y)


def _with_cycled_bias(build: Builder, x: Value, size: int) -> Value:
    """The bias repeats along the elements of the channels-first array, not along its channels."""
    layer = build.layer(dl4j_layers.ScaleShift, use_scale=False, role="bias")
    shifted = layer(layout.reshape(build, x.tensor, (-1, size)))
    build.bind(layer.bias, "b")
    return x.holding(layout.reshape(build, shifted, x.tensor.shape[1:]))
