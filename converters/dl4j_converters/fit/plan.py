"""Translates DL4J's training settings into the plan of a `TrainingModel`, in Keras's terms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np

from dl4j_converters.errors import UnsupportedError, located
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.training.fields import Fields
from dl4j_converters.formats.dl4j.training.parameters import STATISTICS, Rule
from dl4j_converters.formats.dl4j.training.settings import Settings, Truncation, output_layer
from dl4j_converters.lowering.bindings import Binding
from dl4j_converters.lowering.origin import Origin, layers_by_name, variable_places
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import unread_fields
from dl4j_converters.network.traversal import holds, named_nodes
from dl4j_converters.network.types import is_sequence
from dl4j_converters.nodes.activations import ActivationSoftmax
from dl4j_converters.nodes.dense import EmbeddingSequenceLayer
from dl4j_converters.nodes.outputs import (
    CenterLossOutputLayer,
    CnnLossLayer,
    OutputLayer,
    RnnLossLayer,
)
from dl4j_converters.nodes.recurrent import SimpleRnn


def make_plan(
    model: Any, origin: Origin, checkpoint: Dl4jModel, settings: Settings
) -> dict[str, Any]:
    if origin.input_masks:
        _refuse_masked_softmax(checkpoint.network)
    places, rules = variable_places(model), {rule.slot.offset: rule for rule in settings.rules}
    layers = layers_by_name(model)
    bindings, variables = [], []
    for binding in origin.bindings:
        place, rule = places.get(id(binding.variable)), rules[binding.slot.offset]
        if place and layers[place[0]].trainable:
            with located(f"vertex {rule.slot.vertex!r}"):
                entry = _entry(binding, rule, settings)
            if entry is not None:
                bindings.append(binding)
                variables.append({"layer": place[0], "index": place[1], **entry})
    truncation = settings.truncation
    return {
        "order": settings.order,
        "mini_batch": settings.mini_batch,
        "score_per_example": settings.score_per_example,
        "counts_labels": settings.counts_labels,
        "repeats": settings.repeats,
        "variables": variables,
        "normalizations": list(_normalizations(bindings, checkpoint, settings)),
        "outputs": [
            _output(model, origin, checkpoint, settings, n) for n in checkpoint.network.outputs
        ],
        "stops": [origin.keras_names[name] for name in settings.stops],
        "dropout": dict(origin.scheduled_dropout),
        "truncation": _truncation(model, origin, checkpoint, truncation) if truncation else None,
    }


def _refuse_masked_softmax(network: Network) -> None:
    for name, node in named_nodes(network):
        is_embedding = isinstance(node, EmbeddingSequenceLayer)
        if is_embedding and holds(node, ActivationSoftmax):
            raise UnsupportedError(
                f"vertex {name!r}: with masks, DL4J masks the gradient of this embedding on the "
                "wrong side of its softmax"
            )


def _entry(binding: Binding, rule: Rule, settings: Settings) -> dict[str, Any] | None:
    name, vertex = rule.slot.parameter.name, rule.slot.vertex
    constraints = [_on_keras_axes(binding, each) for each in rule.constraints]
    if not binding.variable.trainable:
        if name not in STATISTICS or not (constraints or _is_normalized(rule, settings)):
            return None
        return {"statistic": "log" if name == "log10stdev" else "plain", "constraints": constraints}
    entry = {
        "penalties": rule.penalties,
        "unscored": bool(rule.penalties) and not rule.scores_penalties,
        "constraints": constraints,
        "noise": rule.noise,
        "starved": vertex in settings.starved,
    }
    return {key: value for key, value in entry.items() if value}


def _is_normalized(rule: Rule, settings: Settings) -> bool:
    """From beta3 the change of batch norm's statistics counts as a gradient."""
    return rule.slot.vertex in settings.normalizations and settings.order != "legacy"


def _on_keras_axes(binding: Binding, constraint: dict[str, Any]) -> dict[str, Any]:
    """Finds the variable's axes along which the same elements share a norm as in DL4J."""
    if "dimensions" not in constraint:
        return constraint
    parameter, dimensions = binding.slot.parameter, constraint["dimensions"]
    rank = len(parameter.shape)
    # DL4J holds most vectors as one row.
    reduced = {0} if rank == 1 else {axis % rank for axis in dimensions if axis < rank}
    kept = [1 if axis in reduced else size for axis, size in enumerate(parameter.shape)]
    groups = np.broadcast_to(np.arange(np.prod(kept)).reshape(kept), parameter.shape)
    groups = binding.rearranged(groups)
    axes = [axis for axis in range(groups.ndim) if not np.diff(groups, axis=axis).any()]
    if np.prod([groups.shape[axis] for axis in axes]) != parameter.size // np.prod(kept):
        raise UnsupportedError(f"a norm over axes {dimensions} of {parameter.name} is not built")
    return {**{k: v for k, v in constraint.items() if k != "dimensions"}, "axes": axes}


def _normalizations(
    bindings: Sequence[Binding], checkpoint: Dl4jModel, settings: Settings
) -> Iterator[dict[str, Any]]:
    groups: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, binding in enumerate(bindings):
        slot = binding.slot
        is_gradient = binding.variable.trainable or settings.order != "legacy"
        if is_gradient and (mode := settings.normalizations.get(slot.vertex)):
            groups[slot.vertex, slot.parameter.name if mode.scope == "parameter" else ""].append(
                index
            )
    outputs = checkpoint.network.outputs
    centered = [
        n for n in outputs if isinstance(output_layer(checkpoint, n), CenterLossOutputLayer)
    ]
    centers = {
        (name, "cL" if mode.scope == "parameter" else ""): {"centers": index}
        for index, name in enumerate(centered)
        if (mode := settings.normalizations.get(name))
    }
    for key in {**groups, **centers}:
        mode = settings.normalizations[key[0]]
        group = {"kind": mode.kind, "threshold": mode.threshold, "variables": groups[key]}
        yield group | centers.get(key, {})


def _output(
    model: Any, origin: Origin, checkpoint: Dl4jModel, settings: Settings, name: str
) -> dict[str, Any]:
    layer, own_name = output_layer(checkpoint, name), origin.keras_names[name]
    output: dict[str, Any] = {}
    if getattr(model.get_layer(own_name), "activation", None) is keras.activations.softmax:
        output["softmax_layer"] = own_name
    if isinstance(layer, OutputLayer):
        output["masks_logits"] = True
    if isinstance(layer, CenterLossOutputLayer):
        fields = Fields(unread_fields(layer))
        output["center_loss"] = {
            "layer": own_name,
            "alpha": fields.number("alpha", 0.05),
            "lambda": fields.number("lambda", 2e-4),
            "shape": [layer.n_out, layer.n_in],
            "dtype": model.compute_dtype,
        }
    if origin.types[name].rows != 1:
        is_table = len(origin.types[name].shape) == 1
        output["rows"] = {"step_axis": (1 if origin.channels_last else 2) if is_table else None}
    if isinstance(layer, RnnLossLayer | CnnLossLayer) and name in origin.input_masks:
        # Without a label mask, this layer uses the feature mask that reaches it.
        output["feature_mask"] = origin.input_masks[name]
    elif name in origin.loss_masks:
        output["mask_layer"] = origin.loss_masks[name]
    return output


def _truncation(
    model: Any, origin: Origin, checkpoint: Dl4jModel, truncation: Truncation
) -> dict[str, Any]:
    network = checkpoint.network

    def time_axis(name: str) -> int | None:
        kind = origin.types[name]
        if not is_sequence(kind):
            return None
        return 1 if len(kind.shape) == 1 or origin.edge_is_channels_last(name) else 2

    inputs = [time_axis(name) for name in network.inputs]
    outputs = [time_axis(name) for name in network.outputs]
    if not any(inputs) or not any(outputs):
        raise UnsupportedError("truncated back-propagation needs sequences as input and as output")
    inputs += [1] * (len(model.inputs) - len(inputs))
    vertices = {origin.keras_names[name]: vertex for name, vertex in network.vertices.items()}
    layers = [
        layer.name
        for layer in model.layers
        if isinstance(layer, keras.layers.RNN) and layer.name in vertices
    ]
    restarted = [n for n in layers if truncation.restarts or holds(vertices[n], SimpleRnn)]
    return {
        "length": truncation.length,
        "back_length": truncation.back_length,
        "inputs": inputs,
        "outputs": outputs,
        "layers": layers,
        "restarted": restarted,
    }
