"""Locally connected layers."""

from __future__ import annotations

import dl4j_layers
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.lowering.rules import windows
from dl4j_converters.lowering.rules.activations import activated
from dl4j_converters.nodes import local as nodes
from dl4j_converters.tensors import Value


@rule(nodes.LocallyConnected1D, nodes.LocallyConnected2D)
def lower_locally_connected(node: nodes.LocallyConnected, build: Builder, x: Value) -> Value:
    x = layout.channels_last(build, x, node.channels_last)
    by_column = isinstance(node, nodes.LocallyConnected2D) and node.patches_by_column
    geometry = (node.kernel, node.stride, node.output_size)
    layer = build.layer(
        dl4j_layers.LocallyConnected, node.n_out, *geometry, node.has_bias, by_column
    )
    y = x.holding(layer(windows.zero_padded(build, x.tensor, node.margins)))
    build.bind_kernel(layer)
    return activated(build, node.activation_fn, y)
