"""Puts the check of the feature masks before the output layer if it can, or else on each mask.

At the output, no later layer can lose its NaN. But a check after the last layer would rename the
output. And checks at several would change Keras's order of the layers, by which a `.weights.h5`
file is read.
"""

from __future__ import annotations

import dl4j_layers
from dl4j_converters.lowering.builder import Builder
from dl4j_converters.lowering.index_checks import passes_nan_on
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Node
from dl4j_converters.network.tensors import Tensor, Value
from dl4j_converters.network.traversal import holds
from dl4j_converters.nodes.outputs import LossLayer, OutputLayer, RnnOutputLayer
from dl4j_layers.keras_internals import call_that_made


def checks_at_output(network: Network) -> bool:
    last = network.vertices.get(network.outputs[0])
    return len(network.outputs) == 1 and last is not None and passes_nan_on(last)


def checked(build: Builder, values: Tensor, masks: list[Tensor]) -> Tensor:
    check = build.layer(dl4j_layers.BinaryMasks, role="checked", must_raise=values is masks[0])
    return check([values, *masks])


def with_masks_checked(build: Builder, output: Node, x: Value) -> Value:
    """Only masks that change the result count, so a model that ignores its mask stays plain."""
    if not build.graph.masks:
        return x
    applies_mask = holds(output, OutputLayer | LossLayer) and not holds(output, RnnOutputLayer)
    used = _behind([x.tensor, x.mask] if applies_mask and x.mask is not None else [x.tensor])
    masks = [mask for mask in build.graph.masks if id(call_that_made(mask)) in used]
    return x.holding(checked(build, x.tensor, masks)) if masks else x


def _behind(tensors: list[Tensor]) -> set[int]:
    """The ids of all calls that these tensors are computed by."""
    seen: set[int] = set()
    while tensors:
        if id(call := call_that_made(tensors.pop())) not in seen:
            seen.add(id(call))
            tensors += call.input_tensors
    return seen
