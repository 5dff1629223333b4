"""Each output's loss, as the kind and constants of `dl4j_layers.Loss`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.codec import decode_node, decode_value
from dl4j_converters.formats.dl4j.training.fields import Fields
from dl4j_converters.nd4j_arrays import json_array
from dl4j_converters.network.node import Layer, Loss, Unknown, label, stored_class, unread_fields
from dl4j_converters.network.registry import simple_name
from dl4j_converters.nodes.activations import ActivationSoftmax
from dl4j_converters.nodes.losses import BuiltInLoss
from dl4j_converters.nodes.outputs import OCNNOutputLayer, Yolo2OutputLayer

_KINDS = {
    "MCXENT": "cross_entropy",
    "NegativeLogLikelihood": "cross_entropy",
    "SparseMCXENT": "sparse_cross_entropy",
    "BinaryXENT": "binary_cross_entropy",
    "KLD": "kl_divergence",
    "SquaredHinge": "squared_hinge",
    "CosineProximity": "cosine",
    "FMeasure": "f_measure",
    "MultiLabel": "multi_label",
    "MixtureDensity": "mixture_density",
    "Huber": "huber",
    "NormKLDLoss": "gaussian_divergence",
    "NormLogLikelihoodLoss": "gaussian_likelihood",
    **{
        n: n.lower()
        for n in ("L1", "L2", "MAE", "MSE", "MAPE", "MSLE", "Hinge", "Poisson", "Wasserstein")
    },
}
# 0.5.0 and before name the loss by a string. Its other names were defined differently then.
_BY_OLD_NAME = {"MCXENT": "MCXENT", "NEGATIVELOGLIKELIHOOD": "MCXENT", "XENT": "BinaryXENT"}


def loss_of(layer: Layer) -> dict[str, Any] | Loss:
    """A built-in loss as plain data, or a user's registered one as it is."""
    fields = Fields(unread_fields(layer))
    if isinstance(layer, Yolo2OutputLayer):
        return _yolo(layer, fields)
    if isinstance(layer, OCNNOutputLayer):
        raise UnsupportedError("OCNN's loss, which resets r from a window of scores, is not built")
    node, old_name = getattr(layer, "loss_fn", None), fields.get("lossFunction")
    if node is None and old_name:
        if old_name not in _BY_OLD_NAME:
            raise UnsupportedError(f"the loss {old_name} of DL4J 0.5.0 and before is not built")
        node = decode_node(Loss, {_BY_OLD_NAME[old_name]: {}})
    if node is None:
        raise UnsupportedError(f"this output is a {label(layer)}, which has no loss")
    is_softmax = isinstance(getattr(layer, "activation_fn", None), ActivationSoftmax)
    return _described(node, is_softmax) if isinstance(node, BuiltInLoss | Unknown) else node


def _described(node: Any, is_softmax: bool) -> dict[str, Any]:
    kind = _KINDS.get(simple_name(stored_class(node)).removeprefix("Loss"))
    if kind is None or not isinstance(node, BuiltInLoss):
        raise UnsupportedError(
            f"the loss {stored_class(node)} is unknown (dl4j_import.register can add it)"
        )
    fields = Fields(unread_fields(node))
    loss: dict[str, Any] = {"kind": kind}
    if kind.endswith("cross_entropy"):
        is_binary = kind.startswith("binary")
        loss["clip"] = (
            fields.number("clipEps", 1e-5) if is_binary else fields.number("softmaxClipEps", 1e-10)
        )
        loss["softmax"] = is_softmax
    elif kind == "f_measure":
        loss["beta"] = fields.number("beta", 1.0)
    elif kind == "gaussian_likelihood":
        # The constructor's name, which Java reads but does not write.
        sigma = fields.number("noiseSigma", 0)
        loss["log_variance"] = fields.number(
            "logNoiseVar", 2 * math.log(sigma) if sigma > 0 else None
        )
    elif kind == "mixture_density":
        count = fields.count("nmixtures", 0) or fields.count("mmixtures", 0)
        loss["mixtures"] = count or fields.count("mixtures")
        loss["width"] = fields.count("mlabelwidth", 0) or fields.count("labelWidth")
    weights = fields.get("weights")
    if weights is not None:
        values = json_array(weights).ravel().tolist() if isinstance(weights, Mapping) else weights
        loss["weights"] = [float(value) for value in decode_value(tuple[float, ...], values)]
    return loss


def _yolo(layer: Yolo2OutputLayer, fields: Fields) -> dict[str, Any]:
    def part(key: str, is_softmax: bool) -> dict[str, Any]:
        return _described(decode_node(Loss, fields.get(key, {"L2": {}})), is_softmax)

    return {
        "kind": "yolo",
        "anchors": len(layer.priors),
        "lambda_coord": fields.number("lambdaCoord", 5),
        "lambda_no_object": fields.number("lambdaNoObj", 0.5),
        "position_loss": part("lossPositionScale", False),
        "class_loss": part("lossClassPredictions", True),
    }
