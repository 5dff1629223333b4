"""Puts the check of the feature masks at the outputs, where no later layer can lose its NaN."""

from __future__ import annotations

import dl4j_layers
from dl4j_converters.lowering.builder import Builder
from dl4j_converters.network.node import Node
from dl4j_converters.network.tensors import Tensor, Value
from dl4j_converters.network.traversal import holds
from dl4j_converters.nodes.outputs import LossLayer, OutputLayer, RnnOutputLayer
from dl4j_layers.keras_internals import call_that_made


def applies_mask(output: Node) -> bool:
    return holds(output, OutputLayer | LossLayer) and not holds(output, RnnOutputLayer)


def with_masks_checked(build: Builder, x: Value, own_mask: bool = False) -> Value:
    """Only masks that change the result count, so a model that ignores its mask stays plain.

    `own_mask` says that the next layer applies the mask that comes with `x`.
    """
    if not build.graph.masks:
        return x
    used = _behind([x.tensor, x.mask] if own_mask and x.mask is not None else [x.tensor])
    masks = [mask for mask in build.graph.masks if id(call_that_made(mask)) in used]
    if not masks:
        return x
    return x.holding(build.layer(dl4j_layers.BinaryMasks, role="checked")([x.tensor, *masks]))


def _behind(tensors: list[Tensor]) -> set[int]:
    """The ids of all calls that these tensors are computed by."""
    seen: set[int] = set()
    while tensors:
        if id(call := call_that_made(tensors.pop())) not in seen:
            seen.add(id(call))
            tensors += call.input_tensors
    return seen
