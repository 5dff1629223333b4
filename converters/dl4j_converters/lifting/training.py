"""Gives a lifted network the model's training settings, if DL4J then takes Keras's very steps.

Only what is known to be equal is carried over. With any difference, all settings are left out.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import keras

from dl4j_converters.authoring.factory import node
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.entry_names import LEFT_OUT_KEY
from dl4j_converters.formats.dl4j.legacy.spellings import folded_key
from dl4j_converters.formats.dl4j.training.roles import role_of
from dl4j_converters.formats.dl4j.writing.beta7 import swap
from dl4j_converters.formats.dl4j.writing.training_fields import penalty, with_keys
from dl4j_converters.lifting.builder import Step
from dl4j_converters.lifting.driver import Lifted
from dl4j_converters.lifting.training_differences import (
    differences_of_layers,
    differences_of_model,
)
from dl4j_converters.lifting.training_gradients import gradient_faults
from dl4j_converters.lifting.training_outputs import Sample, output_losses, with_output_layers
from dl4j_converters.lifting.training_state import settings_of
from dl4j_converters.lifting.training_updaters import clipping, inner_optimizer, updater_fields
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Dropout, unread_fields
from dl4j_converters.network.traversal import holds, rewrite
from dl4j_converters.nodes.normalization import BatchNormalization
from dl4j_converters.nodes.preprocessors import PermutePreprocessor
from dl4j_converters.nodes.vertices import LayerVertex
from dl4j_converters.nodes.wrappers import FrozenLayerWithBackprop
from dl4j_layers.keras_internals import is_decayed

_STOCK_PENALTIES = (keras.regularizers.L1, keras.regularizers.L2, keras.regularizers.L1L2)


def with_training(
    model: Any, lifted: Lifted, release: int, sample: Sample
) -> tuple[Network, list[str]]:
    """The network, and each way in which DL4J would train otherwise than Keras.

    If there is one, or if the model is not compiled, the network has no loss.
    """
    network, trained = _with_frozen_layers(model, lifted)
    differences = list(differences_of_model(model)) if model.compiled else []
    if model.compiled and not differences:
        carrying, differences = _with_settings(model, lifted, network, trained, sample)
        differences += dict.fromkeys(gradient_faults(network, trained, release))
        try:
            if not differences:
                settings_of(carrying, release)
                return carrying, []
        except UnsupportedError as error:
            # DL4J's own backward pass is wrong for this network.
            differences = [str(error)]
    network = with_output_layers(network, lifted, [None] * len(network.outputs))
    return (_noting_left_out(network, differences) if differences else network), differences


def _noting_left_out(network: Network, reasons: list[str]) -> Network:
    key = folded_key(LEFT_OUT_KEY)
    settings, spellings = (
        {**network.settings, key: reasons},
        {**network.spellings, key: LEFT_OUT_KEY},
    )
    return replace(network, settings=settings, spellings=spellings)


def _with_settings(
    model: Any, lifted: Lifted, network: Network, trained: list[str], sample: Sample
) -> tuple[Network, list[str]]:
    """The network is of use only if the list of differences is empty."""
    losses, differences = output_losses(model, lifted, network, sample)
    optimizer, fields = inner_optimizer(model), {}
    try:
        fields = updater_fields(optimizer)
    except UnsupportedError as error:
        differences.append(str(error))
    differences += differences_of_layers(model, lifted, network, trained)
    vertices: dict[str, Any] = dict(network.vertices)
    for name in trained:
        layer = vertices[name].layer_conf.layer
        penalties, faults = _penalties(layer, lifted.steps[name], optimizer)
        differences += [f"layer {name!r}: {fault}" for fault in faults]
        vertices[name] = _holding(vertices[name], _with_fields(layer, fields | penalties))
    if differences:
        return network, list(dict.fromkeys(differences))
    return with_output_layers(replace(network, vertices=vertices), lifted, losses), []


def _with_frozen_layers(model: Any, lifted: Lifted) -> tuple[Network, list[str]]:
    """The network, and the names of the layers that DL4J trains."""
    variables, network = set(map(id, model.trainable_weights)), lifted.network
    trainable = {name for name, vertex in network.vertices.items() if _is_trainable(vertex)}
    frozen = {name for name in trainable if _is_frozen(lifted.steps[name], variables)}
    base, vertices, trained = _frozen_base(network, frozen, model.compiled), {}, []
    for name, vertex in network.vertices.items():
        if name in base:
            vertices[name] = _ending_backpropagation(name, vertex)
            continue
        if isinstance(vertex, LayerVertex) and name in frozen:
            layer = vertex.layer_conf.layer
            layer = node("FrozenLayerWithBackprop", underlying=layer, layer_name=name)
            vertex = _holding(vertex, layer)
        elif isinstance(vertex, LayerVertex) and name in trainable:
            trained.append(name)
        vertices[name] = rewrite(vertex, _as_swaps)
    return replace(network, vertices=vertices), trained


def _frozen_base(network: Network, frozen: set[str], keeps_dropout: bool) -> set[str]:
    """The vertices that lead to a frozen layer, and that need no gradient."""
    fed: set[str] = set()
    for name in network.order:
        is_trained = name not in frozen and _is_trainable(network.vertices[name])
        # In a FrozenLayer, dropout is off.
        is_random = keeps_dropout and holds(network.vertices[name], Dropout)
        if is_trained or is_random or not fed.isdisjoint(network.links[name]):
            fed.add(name)
    base = frozen - fed
    for name in reversed(network.order):
        base.update(network.links[name] if name in base else ())
    return base & network.vertices.keys()


def _ending_backpropagation(name: str, vertex: Any) -> Any:
    if not isinstance(vertex, LayerVertex):
        return node("FrozenVertex", underlying=vertex)
    layer = vertex.layer_conf.layer
    layer = layer.underlying if isinstance(layer, FrozenLayerWithBackprop) else layer
    return _holding(vertex, node("FrozenLayer", layer=layer, layer_name=name))


def _holding(vertex: Any, layer: Any) -> Any:
    return replace(vertex, layer_conf=replace(vertex.layer_conf, layer=layer))


def _is_trainable(vertex: Any) -> bool:
    return bool(vertex.parameters()) and not holds(vertex, FrozenLayerWithBackprop)


def _is_frozen(step: Step, trained: set[int]) -> bool:
    if step.origin is not None and not step.origin.trainable:
        return True
    own = [each for _, each in _variables(step.weights)]
    # A batch norm without gamma and beta still learns its statistics.
    has_statistics = isinstance(step.operation, BatchNormalization)
    return bool(own) and not has_statistics and trained.isdisjoint(map(id, own))


def _variables(weights: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, values in weights.items():
        found = keras.tree.flatten(values)
        yield from ((key, each) for each in found if isinstance(each, keras.Variable))


def _with_fields(layer: Any, fields: Mapping[str, Any]) -> Any:
    """A wrapper has none of these fields; the layers inside it do."""
    return rewrite(layer, lambda n: with_keys(n, fields) if "iupdater" in unread_fields(n) else n)


def _penalties(layer: Any, step: Step, optimizer: Any) -> tuple[dict[str, Any], list[str]]:
    """DL4J has one list for a layer's weights, and one for its biases."""
    wanted: dict[str | None, list[Any]] = {"weight": [], "bias": [], None: []}
    faults = []
    for key, variable in _variables(step.weights):
        if not variable.trainable:
            continue
        stated = variable.regularizer
        if variable.constraint:
            faults.append("its constraints are not translated")
        if stated and type(stated) not in _STOCK_PENALTIES:
            faults.append(f"DL4J has no regularizer like {type(stated).__name__}")
            stated = None
        wanted[role_of(layer, key)].append(_penalty_list(stated, variable, optimizer))
    if any(wanted[None]):
        faults.append("DL4J applies neither penalties nor weight decay to a batch norm")
    fields = {}
    for role, key in (("weight", "regularization"), ("bias", "regularizationBias")):
        first, *others = wanted[role] or [[]]
        if any(each != first for each in others):
            faults.append("DL4J applies the penalties of its first kernel to all its kernels")
        fields[key] = first
    if clipping(optimizer) and isinstance(layer, BatchNormalization):
        faults.append("DL4J would clip the changes of its running statistics too")
    if clipping(optimizer) and any(each.regularizer for _, each in _variables(step.weights)):
        faults.append("DL4J clips its gradient before it adds the penalties, and Keras after")
    return fields, faults


def _penalty_list(regularizer: Any, variable: Any, optimizer: Any) -> list[dict[str, Any]]:
    # Keras's L2 adds c w^2 to the loss, and DL4J's half of that.
    sizes = {"l1": getattr(regularizer, "l1", 0), "l2": 2 * getattr(regularizer, "l2", 0)}
    if getattr(optimizer, "weight_decay", None) and is_decayed(optimizer, variable):
        sizes["decay"] = optimizer.weight_decay
    return [penalty(kind, float(size)) for kind, size in sizes.items() if size]


def _as_swaps(step: Any) -> Any:
    """DL4J's backward pass applies a permutation again, which undoes it only if it is a swap."""
    if not isinstance(step, PermutePreprocessor):
        return step
    wanted = step.axes
    if all(wanted[axis] == place for place, axis in enumerate(wanted)):
        return step
    held, swaps = sorted(wanted), []
    for place, axis in enumerate(wanted):
        if (other := held.index(axis)) != place:
            held[place], held[other] = axis, held[place]
            swaps.append(swap(len(wanted), place + 1, other + 1))
    return node("ComposableInputPreProcessor", input_pre_processors=swaps)
