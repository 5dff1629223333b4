"""Ends each output in one of DL4J's output layers, which its `fit` and `evaluate` need."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.authoring.factory import node, with_defaults
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.writing.encoding import encode
from dl4j_converters.formats.dl4j.writing.training_fields import PLAIN_CONF
from dl4j_converters.lifting.builder import Step
from dl4j_converters.lifting.driver import Lifted
from dl4j_converters.lifting.training_losses import compiled_losses, dl4j_loss
from dl4j_converters.network.graph import Network
from dl4j_converters.network.naming import ROLE_SEPARATOR, Names
from dl4j_converters.network.node import Loss, Preprocessor, label, stored_class
from dl4j_converters.network.tensors import Order
from dl4j_converters.nodes.activations import ActivationIdentity, ActivationReLU, ActivationSoftmax
from dl4j_converters.nodes.dense import ActivationLayer, DenseLayer
from dl4j_converters.nodes.outputs import OutputLayer

# Gives the model's outputs for some ordinary input.
Sample = Callable[[], Sequence[NDArray[Any]]]

# By rank. They are channels-first whatever the array is, since DL4J cannot train the others.
_LOSS_LAYERS = {1: "LossLayer", 2: "RnnLossLayer", 3: "CnnLossLayer", 4: "Cnn3DLossLayer"}
_ACTIVATIONS = {"ActivationSoftmax": "softmax", "ActivationSigmoid": "sigmoid"}
# DL4J's gradient fades where the right class has a smaller probability than this.
_LEAST_SIGMOID, _LEAST_SOFTMAX = 1e-7, 1e-30


def output_losses(
    model: Any, lifted: Lifted, network: Network, sample: Sample
) -> tuple[list[Loss], list[str]]:
    """DL4J's loss for each output, and the reason for each that it lacks."""
    try:
        compiled = compiled_losses(model)
    except UnsupportedError as error:
        return [], [str(error)]
    losses, differences = [], []
    for index, (stated, weight) in enumerate(compiled):
        name, axes = lifted.network.outputs[index], lifted.output_orders[index]
        shape, activation = tuple(model.outputs[index].shape[1:]), _activation(lifted.steps, name)
        try:
            if len(axes) > max(_LOSS_LAYERS):
                raise UnsupportedError("DL4J has no loss for so many axes")
            losses.append(loss := dl4j_loss(stated, weight, shape, axes[0], activation))
            is_exact = activation == "softmax" and _merged(network, name, axes, loss)
            if "XENT" in stored_class(loss) and not is_exact:
                _check_probabilities(sample()[index], activation)
        except UnsupportedError as error:
            differences.append(f"output {name!r}: {error}")
    return losses, differences


def _activation(steps: Mapping[str, Step], name: str) -> str | None:
    """The last one before this vertex's result, if only rearranging follows it."""
    while step := steps.get(name):
        function = getattr(step.operation, "activation_fn", None)
        is_idle = isinstance(step.operation, ActivationLayer) and function == ActivationIdentity()
        if not (is_idle or isinstance(step.operation, Preprocessor)):
            return _ACTIVATIONS.get(label(function)) if function else None
        name = step.inputs[0].vertex
    return None


def _check_probabilities(values: NDArray[Any], activation: str | None) -> None:
    """Keras takes the gradient from the logits, and DL4J here from the rounded probabilities."""
    values = values.astype(float)
    if activation == "sigmoid":
        least, limit = np.minimum(values, 1 - values).min(), _LEAST_SIGMOID
    elif np.allclose(values.sum(-1), 1, atol=0.02):
        least, limit = values.min(), _LEAST_SOFTMAX
    else:
        raise UnsupportedError("its softmax is not over the last axis, where the loss takes it")
    if least < limit:
        raise UnsupportedError(
            f"its {activation} saturates on random input, and DL4J's gradient then fades where "
            "Keras's does not; end the model in a Dense layer with a softmax over a vector"
        )


def with_output_layers(network: Network, lifted: Lifted, losses: Sequence[Loss | None]) -> Network:
    """Without a loss, DL4J's `output` and `evaluate` work, and its `fit` throws."""
    vertices: dict[str, Any] = dict(network.vertices)
    links, order, outputs = dict(network.links), [*network.order], [*network.outputs]
    names = Names([*network.inputs, *vertices])

    def append(index: int, role: str, layer: Any) -> None:
        added = names.fresh(f"{network.outputs[index]}{ROLE_SEPARATOR}{role}")
        conf = {"layer": encode(replace(layer, layer_name=added)), **PLAIN_CONF}
        vertices[added], links[added] = node("LayerVertex", layer_conf=conf), (outputs[index],)
        outputs[index] = added
        order.append(added)

    rows = zip(network.outputs, lifted.output_orders, losses, strict=True)
    for index, (name, axes, loss) in enumerate(rows):
        if merged := _merged(network, name, axes, loss):
            conf = replace(vertices[name].layer_conf, layer=merged)
            vertices[name] = replace(vertices[name], layer_conf=conf)
        elif len(axes) in _LOSS_LAYERS:
            if _is_categorical(loss):
                append(index, "positive", _above_zero())
            append(index, "loss", _loss_layer(axes, ActivationIdentity(), loss))
    graph = {"vertex_inputs": links, "stored_order": tuple(order), "outputs": tuple(outputs)}
    return replace(network, vertices=vertices, **graph)  # type: ignore[arg-type]


def _is_categorical(loss: Loss | None) -> bool:
    return loss is not None and "MCXENT" in stored_class(loss)


def _above_zero() -> Any:
    """Turns a probability of 0, by which the loss would divide, into a tiny one."""
    activation = ActivationReLU(threshold=_LEAST_SOFTMAX, negative_slope=-1.0)
    return with_defaults(node("ActivationLayer", activation=activation), {})


def _merged(network: Network, name: str, axes: Order, loss: Loss | None) -> Any:
    """An output layer in this vertex's place. DL4J then takes a softmax's gradient exactly."""
    last = getattr(getattr(network.vertices[name], "layer_conf", None), "layer", None)
    if len(axes) not in _LOSS_LAYERS or any(name in each for each in network.links.values()):
        return None
    is_softmax = isinstance(getattr(last, "activation_fn", None), ActivationSoftmax)
    if _is_categorical(loss) and not is_softmax:
        return None
    if type(last) is DenseLayer and len(axes) == 1 and not last.has_layer_norm:
        shared = {slot.name for slot in fields(OutputLayer)} & {slot.name for slot in fields(last)}
        values = {key: getattr(last, key) for key in shared - {"_class_name"}}
        return replace(node("OutputLayer"), **values, loss_fn=loss)
    if type(last) is ActivationLayer and (
        len(axes) == 1 or isinstance(last.activation_fn, ActivationIdentity)
    ):
        return replace(_loss_layer(axes, last.activation_fn, loss), layer_name=last.layer_name)
    return None


def _loss_layer(axes: Order, activation: Any, loss: Loss | None) -> Any:
    # Without its defaults, DL4J takes the layer for one of an old release.
    layer = with_defaults(node(_LOSS_LAYERS[len(axes)], activation=activation), {})
    return replace(layer, loss_fn=loss)
