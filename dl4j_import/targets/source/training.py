"""The stock classes that take a model's training steps, or the reasons why there are none."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import keras
from keras import losses, optimizers

import dl4j_layers
from dl4j_converters.fit.optimizers import is_dl4j_updater
from dl4j_converters.lowering.origin import layers_by_name

# By kind, the losses that Keras computes as DL4J does, on an output of one row for each example.
_LOSSES = {
    "cross_entropy": losses.CategoricalCrossentropy,
    "sparse_cross_entropy": losses.SparseCategoricalCrossentropy,
    "mae": losses.MeanAbsoluteError,
    "mse": losses.MeanSquaredError,
}
# DL4J sums these over the features, so they are Keras's only where there is one feature.
_SUMMED = {"l1": "mae", "l2": "mse"}
# The keys of a TrainingModel's plan, of its variables and of its outputs, that need no more than
# stock classes or are looked at one by one. Any other that is set rules out Keras's own step.
_PLAIN_KEYS = {
    *("variables", "outputs", "order", "mini_batch", "repeats", "score_per_example"),
    *("counts_labels", "layer", "index", "penalties", "unscored", "softmax_layer", "masks_logits"),
}
_FEATURES = {
    "normalizations": "gradient normalization or clipping",
    "truncation": "truncated back-propagation through time",
    "dropout": "a schedule for dropout",
    "stops": "frozen layers that end back-propagation",
    "constraints": "constraints on weights",
    "noise": "weight noise",
    "center_loss": "center loss",
    "feature_mask": "a feature mask in the loss",
    "mask_layer": "a feature mask in the loss",
}


@dataclass
class Training:
    # The arguments of `compile`. There are none where the source stays uncompiled.
    arguments: dict[str, Any] = field(default_factory=dict)
    # By a layer's id, the regularizers that it gets.
    regularizers: dict[int, dict[str, Any]] = field(default_factory=dict)
    # The variables of DL4J's updater, where the next step depends on them.
    state: list[Any] = field(default_factory=list)
    # What Keras's own step lacks. Only words of this file, since they become comments.
    obstacles: list[str] = field(default_factory=list)
    # Whether the source makes a `TrainingModel`, in place of stock classes.
    follows_plan: bool = False

    @property
    def why_uncompiled(self) -> str:
        return (
            "Keras's own step would differ from this model's, which has "
            f"{'; '.join(self.obstacles)}. To go on with its steps, export a .keras file (convert "
            "with --compile). To train in another way, call `compile` yourself"
        )


def stock_training(model: keras.Model) -> Training:
    if not (model.compiled and getattr(model, "inputs", None)):
        return Training()
    training = Training({"loss": model.loss})
    if model.optimizer is not None:
        _add_optimizer(model, training)
    config = model.get_compile_config()
    for key in ("loss_weights", "metrics", "weighted_metrics"):
        if config.get(key):
            training.arguments[key] = keras.saving.deserialize_keras_object(config[key])
    if isinstance(model, dl4j_layers.TrainingModel):
        _add_losses(model, training)
        _add_penalties(model, training)
        training.obstacles += _obstacles_in_plan(model)
    methods = (type(model).train_step, type(model).compute_loss)
    if not all(each.__module__.startswith(("keras.", "dl4j_layers.")) for each in methods):
        training.obstacles.append("a train_step or compute_loss of its own")
    if training.obstacles:
        return Training(obstacles=list(dict.fromkeys(training.obstacles)))
    return training


def state_variables(optimizer: Any) -> list[Any]:
    """Lists the optimizer's variables but the rate, which the source states for editing."""
    return [variable for variable in optimizer.variables if variable.name != "learning_rate"]


def _add_optimizer(model: keras.Model, training: Training) -> None:
    optimizer = model.optimizer
    if isinstance(optimizer, optimizers.LossScaleOptimizer):
        # `compile` adds it again.
        optimizer = optimizer.inner_optimizer
    if isinstance(optimizer, dl4j_layers.Updaters):
        training.obstacles.append("an updater, a schedule or a mix of rates that Keras lacks")
        return
    training.arguments = {"optimizer": optimizer, **training.arguments}
    if is_dl4j_updater(optimizer) and not _is_plain_sgd(optimizer):
        fresh = type(optimizer).from_config(optimizer.get_config())
        fresh.build(model.trainable_variables)
        if [v.shape for v in fresh.variables] != [v.shape for v in optimizer.variables]:
            training.obstacles.append("an updater for layers that have since been frozen")
        if any(keras.ops.any(variable != 0) for variable in state_variables(optimizer)):
            training.state = state_variables(optimizer)


def _is_plain_sgd(optimizer: Any) -> bool:
    return isinstance(optimizer, optimizers.SGD) and not optimizer.momentum


def _add_losses(model: Any, training: Training) -> None:
    given = keras.tree.flatten(model.loss)
    if not any(isinstance(loss, dl4j_layers.Loss) for loss in given):
        return
    if isinstance(model.loss, Mapping) or len(given) != len(model.outputs):
        training.obstacles.append("losses that are not listed by output")
        return
    rows = zip(given, model.outputs, model.plan["outputs"], strict=True)
    stock = [_stock_loss(loss, y, "softmax_layer" in output) for loss, y, output in rows]
    if any(new is None and old is not None for old, new in zip(given, stock, strict=True)):
        training.obstacles.append("a loss that Keras lacks, or sums or clips in another way")
    training.arguments["loss"] = keras.tree.pack_sequence_as(model.loss, stock)


def _stock_loss(loss: Any, output: Any, is_softmax: bool) -> Any:
    """Finds the Keras loss with the same gradient, or None."""
    if not isinstance(loss, dl4j_layers.Loss):
        return loss
    kind = _SUMMED.get(loss.kind, loss.kind) if output.shape[-1] == 1 else loss.kind
    is_plain = len(output.shape) == 2 and loss.constants.keys() <= {"clip", "softmax"}
    if kind not in _LOSSES or not is_plain or (loss.takes_logits and not is_softmax):
        return None
    return _LOSSES[kind](dtype=loss.dtype)


def _add_penalties(model: Any, training: Training) -> None:
    layers = layers_by_name(model)
    for entry in model.plan["variables"]:
        if (layer := layers.get(entry["layer"])) is None:
            continue
        name = layer.weights[entry["index"]].name
        key = f"{name.removesuffix('_kernel')}_regularizer"
        sizes = {"l1": 0.0, "l2": 0.0}
        for term in entry.get("penalties", ()):
            if term["kind"] not in sizes or isinstance(term["coefficient"], Mapping):
                training.obstacles.append("weight decay or a schedule for a penalty")
            elif key not in layer.get_config() or layer.variable_dtype == "float16":
                training.obstacles.append("a penalty on a layer that takes no regularizer")
            elif model.plan["order"] != "modern":
                training.obstacles.append("penalties that are added after the updater")
            else:
                sizes[term["kind"]] += term["coefficient"]
        # Keras's optimizers square the parts of a sparse gradient before adding those of a
        # repeated index. A penalty, even of zero, makes the gradient dense.
        is_sparse = isinstance(layer, keras.layers.Embedding) and not _is_plain_sgd(model.optimizer)
        if any(sizes.values()):
            # DL4J's L2 is half the sum of squares, and Keras's the whole.
            regularizer = keras.regularizers.L1L2(sizes["l1"], sizes["l2"] / 2)
            training.regularizers.setdefault(id(layer), {})[key] = regularizer
        elif is_sparse:
            training.regularizers.setdefault(id(layer), {})[key] = keras.regularizers.L2(0.0)


def _obstacles_in_plan(model: Any) -> Iterator[str]:
    plan = model.plan
    for part in (plan, *plan["variables"], *plan["outputs"]):
        for key in sorted(part.keys() - _PLAIN_KEYS):
            # An output whose mask the model does not compute has the key, and None.
            if part[key] or key in ("mask_layer", "feature_mask"):
                yield _FEATURES.get(key, "settings of DL4J's own")
    # Only a step that is proportional to the gradient can be divided before or after.
    if plan["order"] == "legacy" and not _is_plain_sgd(model.optimizer):
        yield "a step that is divided by the batch size after the updater"
    if not plan["mini_batch"]:
        yield "gradients that are summed over the batch"
    if plan["repeats"] != 1:
        yield "several steps on each batch"
