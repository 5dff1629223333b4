"""The stock classes that are nearest to a model's way of training, and where they differ."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import keras
from keras import losses, optimizers

import dl4j_layers
from dl4j_converters.fit.optimizers import make_optimizer
from dl4j_converters.formats.dl4j.training.fields import first_value
from dl4j_converters.lowering.origin import layers_by_name

_LOSSES = {
    "cross_entropy": losses.CategoricalCrossentropy,
    "sparse_cross_entropy": losses.SparseCategoricalCrossentropy,
    "binary_cross_entropy": losses.BinaryCrossentropy,
    "l1": losses.MeanAbsoluteError,
    "l2": losses.MeanSquaredError,
    "mae": losses.MeanAbsoluteError,
    "mse": losses.MeanSquaredError,
    "mape": losses.MeanAbsolutePercentageError,
    "msle": losses.MeanSquaredLogarithmicError,
    "hinge": losses.Hinge,
    "squared_hinge": losses.SquaredHinge,
    "kl_divergence": losses.KLDivergence,
    "poisson": losses.Poisson,
    "cosine": losses.CosineSimilarity,
    "huber": losses.Huber,
}
_ALONG_AN_AXIS = ("cross_entropy", "sparse_cross_entropy", "cosine")
_SUMMED_OVER_FEATURES = ("binary_cross_entropy", "l1", "l2", "hinge", "squared_hinge", "poisson")
# Those whose formula is not quite DL4J's.
_NEAR_OPTIMIZERS = {
    "adabelief": optimizers.Adam,
    "adamax": optimizers.Adamax,
    "nadam": optimizers.Nadam,
    "adagrad": optimizers.Adagrad,
    "rmsprop": optimizers.RMSprop,
}
_CONSTANTS = {"beta1": "beta_1", "beta2": "beta_2", "rho": "rho", "epsilon": "epsilon"}
# By key of a TrainingModel's plan, of one of its variables, or of one of its outputs.
_LEFT_OUT = {
    "normalizations": "gradient normalization and clipping",
    "truncation": "truncated back-propagation through time",
    "dropout": "the schedule of dropout",
    "stops": "the end of back-propagation at frozen layers",
    "constraints": "constraints on weights",
    "noise": "weight noise",
    "starved": "the withholding of gradients from some layers",
    "center_loss": "center loss",
    "rows": "the reshaping of labels to the output's rows",
    "feature_mask": "the feature mask in the loss (pass it as sample_weight)",
    "mask_layer": "the feature mask in the loss (pass it as sample_weight)",
}


@dataclass
class Training:
    # The arguments of `compile`.
    arguments: dict[str, Any] = field(default_factory=dict)
    # By a layer's id, the regularizers that it gets.
    regularizers: dict[int, dict[str, Any]] = field(default_factory=dict)
    # Only sentences of this file, since they become comments.
    differences: list[str] = field(default_factory=list)


def stock_training(model: keras.Model) -> Training:
    training = Training()
    differences = training.differences
    if model.optimizer is not None:
        training.arguments["optimizer"] = _optimizer(model.optimizer, differences)
        differences.append("The optimizer starts afresh, without its state and its step count.")
    if isinstance(model.loss, list | tuple):
        pairs = zip(model.loss, model.outputs, strict=True)
        training.arguments["loss"] = [_loss(loss, y, differences) for loss, y in pairs]
    else:
        training.arguments["loss"] = _loss(model.loss, model.outputs[0], differences)
    config = model.get_compile_config()
    for key in ("loss_weights", "metrics", "weighted_metrics"):
        if config.get(key):
            training.arguments[key] = keras.saving.deserialize_keras_object(config[key])
    if isinstance(model, dl4j_layers.TrainingModel) and (plan := model.get_config().get("plan")):
        _add_penalties(model, plan, training)
        _note_the_rest(plan, differences)
    training.differences = list(dict.fromkeys(differences))
    return training


def _optimizer(optimizer: Any, differences: list[str]) -> Any:
    if isinstance(optimizer, optimizers.LossScaleOptimizer):
        # `compile` adds it again.
        optimizer = optimizer.inner_optimizer
    if isinstance(optimizer, dl4j_layers.Updaters):
        optimizer = _nearest_optimizer(optimizer.get_config()["updaters"], differences)
    return optimizer


def _nearest_optimizer(updaters: list[dict[str, Any]], differences: list[str]) -> Any:
    commonest = max(updaters, key=updaters.count)
    if updaters.count(commonest) < len(updaters):
        differences.append("DL4J has several updaters or rates; this is the commonest one.")
    if any(isinstance(value, dict) for value in commonest.values()):
        differences.append("The updater follows a schedule in DL4J; here it keeps its first value.")
    updater = {k: first_value(v) if isinstance(v, dict) else v for k, v in commonest.items()}
    if cls := _NEAR_OPTIMIZERS.get(commonest["kind"]):
        differences.append(f"The formula of Keras's {cls.__name__} is not quite DL4J's updater's.")
        constants = {name: updater[key] for key, name in _CONSTANTS.items() if key in updater}
        return cls(float(updater["rate"]), **constants)
    stock = make_optimizer([updater], "float32")
    if isinstance(stock, dl4j_layers.Updaters):
        differences.append("Keras has no optimizer with the constants of DL4J's updater.")
        return optimizers.SGD(float(updater["rate"]))
    return stock


def _loss(loss: Any, output: Any, differences: list[str]) -> Any:
    if not isinstance(loss, dl4j_layers.Loss):
        return loss
    if (cls := _LOSSES.get(loss.kind)) is None:
        differences.append("Keras has nothing like one of the losses, so it is from dl4j_layers.")
        return loss
    if len(output.shape) > 2:
        differences.append("DL4J sums the loss over steps and positions; Keras takes the mean.")
    if loss.kind in (*_SUMMED_OVER_FEATURES, "huber") and output.shape[loss.axis] != 1:
        differences.append("DL4J sums the loss over an output's features; Keras takes the mean.")
    if "weights" in loss.constants:
        differences.append("The loss lacks DL4J's weights for each class or feature.")
    if "scale" in loss.constants:
        differences.append("DL4J takes the loss of normalized labels; here they are raw.")
    differences.append("The loss may clip extreme values, and count masked ones, unlike DL4J's.")
    axis = loss.axis if loss.kind in _ALONG_AN_AXIS and len(output.shape) > 2 else None
    return cls(dtype=loss.dtype, **({} if axis is None else {"axis": axis}))


def _add_penalties(model: keras.Model, plan: Mapping[str, Any], training: Training) -> None:
    layers = layers_by_name(model)
    for entry in plan["variables"]:
        if not (terms := entry.get("penalties")) or entry["layer"] not in layers:
            continue
        layer = layers[entry["layer"]]
        name = layer.weights[entry["index"]].name
        key = f"{name.removesuffix('_kernel')}_regularizer"
        sizes = {"l1": 0.0, "l2": 0.0}
        for term in terms:
            if term["kind"] not in sizes or isinstance(term["coefficient"], Mapping):
                training.differences.append("Weight decay and scheduled penalties are left out.")
            elif key not in layer.get_config():
                training.differences.append("A layer that takes no regularizer has no penalty.")
            elif layer.variable_dtype == "float16":
                training.differences.append("Keras cannot add float16 penalties to a loss.")
            else:
                sizes[term["kind"]] += term["coefficient"]
        if any(sizes.values()):
            # DL4J's L2 is half the sum of squares, and Keras's the whole.
            regularizer = keras.regularizers.L1L2(sizes["l1"], sizes["l2"] / 2)
            training.regularizers.setdefault(id(layer), {})[key] = regularizer
    if training.regularizers and plan["order"] != "modern":
        training.differences.append("This model's DL4J adds the penalties after the updater.")


def _note_the_rest(plan: Mapping[str, Any], differences: list[str]) -> None:
    parts = [plan, *plan["variables"], *plan["outputs"]]
    found = [text for key, text in _LEFT_OUT.items() if any(part.get(key) for part in parts)]
    differences += [f"This leaves out {text}." for text in found]
    if plan["order"] == "legacy":
        differences.append("This model's DL4J divides by the batch size after the updater.")
    if not plan["mini_batch"]:
        differences.append("DL4J sums the gradients of a batch; Keras takes their mean.")
    if plan["repeats"] != 1:
        differences.append("DL4J takes several steps on each batch; Keras takes one.")
