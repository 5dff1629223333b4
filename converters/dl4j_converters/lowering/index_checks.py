"""Puts the check of an embedding's indices into the model: at the lookup, and at the outputs."""

from __future__ import annotations

from typing import Any

from dl4j_converters.lowering.builder import Builder
from dl4j_converters.network.node import Activation, Node
from dl4j_converters.network.tensors import Tensor, Value
from dl4j_converters.network.traversal import holds, walk
from dl4j_converters.nodes import activations, operations, outputs
from dl4j_layers.indices import checked_indices, nan_unless, verdicts_behind
from dl4j_layers.keras_internals import maker_of

_SCORING = (
    outputs.OutputLayer,
    outputs.RnnOutputLayer,
    outputs.LossLayer,
    outputs.RnnLossLayer,
    outputs.CnnLossLayer,
    operations.Softmax,
)
_KEEP_NAN = (
    activations.ActivationIdentity,
    activations.ActivationSigmoid,
    activations.ActivationSoftmax,
    activations.ActivationTanH,
)


def looked_up(build: Builder, table: Any, x: Tensor, above: float = -1.0) -> Tensor:
    """The rows of an embedding. DL4J drops an index's fraction, so it takes -0.5 for 0."""
    indices, all_valid = checked_indices(x, table.input_dim, above)
    return _guarded(build, all_valid, table(indices))


def with_nan_for_bad_indices(build: Builder, x: Value) -> Value:
    """XLA's maximum loses a NaN, as in a ReLU, so the one from the lookup is not enough."""
    for all_valid in verdicts_behind(x.tensor):
        x = x.holding(_guarded(build, all_valid, x.tensor))
    return x


def passes_nan_on(vertex: Node) -> bool:
    """Such an output is guarded at its input, so that it keeps its name, and a loss its logits."""
    used = (node for node in walk(vertex) if isinstance(node, Activation))
    return holds(vertex, _SCORING) and all(type(node) in _KEEP_NAN for node in used)


def _guarded(build: Builder, all_valid: Tensor, values: Tensor) -> Tensor:
    guarded = nan_unless(all_valid, values)
    # A reopened model's output is known by the name of its last operation.
    maker_of(guarded).name = build.name("checked")
    return guarded
