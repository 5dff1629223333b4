"""Activation functions."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import keras

import dl4j_layers
from dl4j_converters.errors import Remedy, ShapeError
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.builder import Builder
from dl4j_converters.lowering.rules.context import Context, own_layer
from dl4j_converters.network.node import Activation, stored_class
from dl4j_converters.network.registry import is_built_in
from dl4j_converters.network.tensors import Value
from dl4j_converters.network.types import TensorType
from dl4j_converters.nodes import activations as nodes

STOCK: dict[Activation, str] = {
    nodes.ActivationIdentity(): "linear",
    nodes.ActivationSigmoid(): "sigmoid",
    nodes.ActivationTanH(): "tanh",
    nodes.ActivationSoftmax(): "softmax",
    nodes.ActivationSoftPlus(): "softplus",
    nodes.ActivationSoftSign(): "softsign",
    nodes.ActivationReLU(): "relu",
    nodes.ActivationReLU6(): "relu6",
    nodes.ActivationLReLU(alpha=0): "relu",
    nodes.ActivationELU(): "elu",
    nodes.ActivationSELU(): "selu",
    nodes.ActivationSwish(): "silu",
    nodes.ActivationMish(): "mish",
    nodes.ActivationHardTanH(): "hard_tanh",
}
FORMULAS: dict[type, str] = {
    nodes.ActivationCube: "cube",
    nodes.ActivationHardSigmoid: "hard_sigmoid",
    nodes.ActivationRationalTanh: "rational_tanh",
    nodes.ActivationRectifiedTanh: "rectified_tanh",
}


def stock_name(activation: Activation) -> str | None:
    """The name under which Keras computes exactly this, over the last axis."""
    return STOCK.get(replace(activation, _extra={})) if is_built_in(type(activation)) else None


def is_element_wise(activation: Activation) -> bool:
    return is_built_in(type(activation)) and not isinstance(activation, nodes.ActivationSoftmax)


def activation_layer(
    build: Builder, activation: Activation, kind: TensorType, role: str | None = "activation"
) -> Any:
    if name := stock_name(activation):
        return build.layer(keras.layers.Activation, name, role=role)
    if nodes.spans_batch(activation):
        return _softmax_spanning_batch(build, kind, role)
    if not is_built_in(type(activation)):
        return own_layer(Context(build, activation, [kind], activation_layer), role)
    formula, constants = _formula(activation)
    # Keras rounds these layers' constants to float32.
    if build.dtype != "float64":
        if formula == "elu":
            return build.layer(keras.layers.ELU, constants["alpha"], role=role)
        is_plain = formula == "relu" and not constants.get("threshold")
        if is_plain and constants["slope"] >= 0 and constants.get("most") is None:
            return build.layer(keras.layers.LeakyReLU, constants["slope"], role=role)
        if is_plain and constants["slope"] == 0 and constants["most"] >= 0:
            return build.layer(keras.layers.ReLU, constants["most"], role=role)
    return build.layer(dl4j_layers.Formula, formula, constants, role=role)


def _softmax_spanning_batch(build: Builder, kind: TensorType, role: str | None) -> Any:
    if kind.shape[-1] != 1:
        return build.layer(keras.layers.Activation, "softmax", role=role)
    build.warn(
        "its softmax has one output, so, as in DL4J up to 1.0.0-beta4, it runs over the batch: "
        "the examples affect each other, and a single one gives 1"
    )
    rows = list(range(len(kind.shape)))
    return build.layer(keras.layers.Softmax, rows if len(rows) > 1 else 0, role=role)


def _formula(node: Activation) -> tuple[str, dict[str, Any]]:
    match node:
        case nodes.ActivationLReLU():
            return "relu", {"slope": node.alpha}
        case nodes.ActivationReLU():
            slope, threshold = node.negative_slope or 0.0, node.threshold or 0.0
            return "relu", {"slope": slope, "threshold": threshold, "most": node.max}
        case nodes.ActivationRReLU():
            # At inference DL4J uses the mean slope as a floor.
            return "floor", {"floor": (node.l + node.u) / 2}
        case nodes.ActivationThresholdedReLU():
            return "thresholded_relu", {"theta": node.theta}
        case nodes.ActivationELU():
            return "elu", {"alpha": node.alpha}
        case nodes.Transform():
            return stored_class(node), {}
        case nodes.ActivationGELU():
            return "precise_gelu" if node.precise else "gelu", {}
    return FORMULAS[type(node)], {}


def name_or_layer(build: Builder, activation: Activation, units: int) -> Any:
    """For a recurrent cell."""
    return stock_name(activation) or activation_layer(build, activation, TensorType((units,)))


def fusable(activation: Activation, features_last_in_source: bool = True) -> str | None:
    """The name to give the stock layer before it, if that can apply the activation itself."""
    return (
        stock_name(activation) if is_element_wise(activation) or features_last_in_source else None
    )


def activated(
    build: Builder, activation: Activation, x: Value, role: str | None = "activation"
) -> Value:
    """Softmax, and a user's activation, see the array as DL4J holds it."""
    if stock_name(activation) == "linear":
        return x
    if isinstance(activation, nodes.ActivationSoftmax) and len(x.order) > 1:
        axis = x.axis(len(x.order))
        return x.holding(build.layer(keras.layers.Softmax, axis, role=role)(x.tensor))
    if not is_built_in(type(activation)) and not x.per_step:
        source_is_last = x.type.channels_last or not activation.keras_channels_last
        return _applied(build, activation, layout.channels_last(build, x, source_is_last), role)
    return over_features(build, activation, x, role)


def over_features(
    build: Builder, activation: Activation, x: Value, role: str | None = "activation"
) -> Value:
    """Applies the activation to each position's features, which are on the last axis."""
    if stock_name(activation) == "linear":
        return x
    if is_built_in(type(activation)) or len(x.tensor.shape) == 2:
        return _applied(build, activation, x, role)
    # A user's activation gets the rows that DL4J would give it.
    sizes = [size or -1 for size in x.tensor.shape[1:]]
    if sizes.count(-1) > 1:
        raise ShapeError(
            "a registered activation needs this layer's sizes; pass --input-shape",
            Remedy("set", "input_shapes"),
        )
    steps = layout.reshape(build, x.tensor, (-1, sizes[-1]))
    rows = x.holding(build.layer(dl4j_layers.FoldTime, role="fold")(steps))
    rows = _applied(build, activation, rows, role)
    steps = build.layer(dl4j_layers.UnfoldTime, role="unfold")([rows.tensor, steps])
    return x.holding(layout.reshape(build, steps, sizes))


def _applied(build: Builder, activation: Activation, x: Value, role: str | None) -> Value:
    layer = activation_layer(build, activation, TensorType(tuple(x.tensor.shape[1:])), role)
    return x.holding(layer(x.tensor))
