"""Ends each output in a layer with a loss, which DL4J's `fit`, `predict` and `evaluate` need."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any

from dl4j_converters.authoring.factory import node, with_defaults
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.writing.encoding import encode
from dl4j_converters.formats.dl4j.writing.training_fields import PLAIN_CONF
from dl4j_converters.lifting.driver import Lifted
from dl4j_converters.lifting.training_losses import compiled_losses, dl4j_loss
from dl4j_converters.network.graph import Network
from dl4j_converters.network.naming import ROLE_SEPARATOR, Names
from dl4j_converters.network.node import Loss, label, stored_class
from dl4j_converters.network.tensors import Order
from dl4j_converters.nodes.activations import ActivationIdentity
from dl4j_converters.nodes.dense import ActivationLayer, DenseLayer
from dl4j_converters.nodes.outputs import OutputLayer

# By rank. They are channels-first whatever the array is, since DL4J cannot train the others.
_LOSS_LAYERS = {1: "LossLayer", 2: "RnnLossLayer", 3: "CnnLossLayer", 4: "Cnn3DLossLayer"}
_USUAL_LOSSES = {"ActivationSoftmax": "LossMCXENT", "ActivationSigmoid": "LossBinaryXENT"}


def with_loss_layers(model: Any, network: Network, lifted: Lifted) -> tuple[Network, list[str]]:
    vertices: dict[str, Any] = dict(network.vertices)
    links, order, outputs, differences = dict(network.links), [*network.order], [], []
    read, names = {x for each in links.values() for x in each}, Names([*network.inputs, *vertices])
    rows = zip(network.outputs, model.outputs, lifted.output_orders, strict=True)
    for (name, tensor, axes), (stated, weight) in zip(rows, compiled_losses(model), strict=True):
        outputs.append(name)
        if len(axes) > max(_LOSS_LAYERS):
            differences.append(f"output {name!r}: DL4J has no loss for so many axes")
            continue
        last = getattr(getattr(vertices[name], "layer_conf", None), "layer", None)
        loss, faults = _loss(stated, weight, tuple(tensor.shape[1:]), axes[0], last)
        differences += [f"output {name!r}: {fault}" for fault in faults]
        if name not in read and (merged := _in_place_of(last, axes, loss)):
            conf = replace(vertices[name].layer_conf, layer=merged)
            vertices[name] = replace(vertices[name], layer_conf=conf)
            continue
        added = names.fresh(f"{name}{ROLE_SEPARATOR}loss")
        layer = replace(_loss_layer(axes, ActivationIdentity(), loss), layer_name=added)
        vertices[added], links[added], outputs[-1] = _layer_vertex(layer), (name,), added
        order.append(added)
    graph = {"vertex_inputs": links, "stored_order": tuple(order), "outputs": tuple(outputs)}
    return replace(network, vertices=vertices, **graph), differences  # type: ignore[arg-type]


def _layer_vertex(layer: Any) -> Any:
    return node("LayerVertex", layer_conf={"layer": encode(layer), **PLAIN_CONF})


def _loss(
    stated: Any, weight: float, shape: tuple[Any, ...], axis: int, last: Any
) -> tuple[Loss, list[str]]:
    activation = getattr(getattr(last, "underlying", last), "activation_fn", None)
    kind = label(activation) if activation and len(shape) == 1 else ""
    usual = node(_USUAL_LOSSES.get(kind, "LossMSE"))
    stand_in = f"{stored_class(usual).rpartition('.')[2]} stands in"
    if stated is None:
        return usual, [f"it has no loss, and DL4J needs one; {stand_in}"]
    try:
        return dl4j_loss(stated, weight, shape, axis)
    except UnsupportedError as error:
        return usual, [f"{error}; {stand_in}"]


def _in_place_of(last: Any, axes: Order, loss: Loss) -> Any:
    """Beside its activation, DL4J takes the gradient of a cross-entropy without dividing."""
    if type(last) is DenseLayer and len(axes) == 1 and not last.has_layer_norm:
        shared = {slot.name for slot in fields(OutputLayer)} & {slot.name for slot in fields(last)}
        values = {key: getattr(last, key) for key in shared - {"_class_name"}}
        return replace(node("OutputLayer"), **values, loss_fn=loss)
    if type(last) is ActivationLayer and (
        len(axes) == 1 or isinstance(last.activation_fn, ActivationIdentity)
    ):
        return replace(_loss_layer(axes, last.activation_fn, loss), layer_name=last.layer_name)
    return None


def _loss_layer(axes: Order, activation: Any, loss: Loss) -> Any:
    # Without its defaults, DL4J takes the layer for one of an old release.
    return with_defaults(node(_LOSS_LAYERS[len(axes)], activation=activation, loss=loss), {})
