"""A compiled model's losses as DL4J's."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import keras

from dl4j_converters.authoring.factory import node
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.network.node import Loss
from dl4j_layers.keras_internals import functional, loss_weights


@dataclass(frozen=True)
class _Twin:
    name: str
    # Whether each takes the mean over the features, and not the sum.
    keras_mean: bool = True
    dl4j_mean: bool = False
    takes_weights: bool = True
    # It is no sum of one term for each cell, so the features' axis matters.
    needs_rows: bool = False
    # The activation after which alone the two agree.
    follows: str | None = None
    options: Mapping[str, float] = field(default_factory=dict)


# Without these bounds, DL4J divides by a probability of 0. The second is Keras's epsilon.
_CATEGORICAL: dict[str, Any] = {
    "keras_mean": False,
    "follows": "softmax",
    "options": {"softmax_clip_eps": 1e-10},
}
_BINARY: dict[str, Any] = {"follows": "sigmoid", "options": {"clip_eps": 1e-7}}
# Keras's other losses clip or convert their labels, which DL4J's of the same name do not.
_TWINS = {
    "categorical_crossentropy": _Twin("MCXENT", **_CATEGORICAL),
    "sparse_categorical_crossentropy": _Twin("SparseMCXENT", needs_rows=True, **_CATEGORICAL),
    "binary_crossentropy": _Twin("BinaryXENT", **_BINARY),
    "mean_squared_error": _Twin("MSE", dl4j_mean=True),
    "mean_absolute_error": _Twin("MAE", dl4j_mean=True),
    "cosine_similarity": _Twin(
        "CosineProximity", keras_mean=False, takes_weights=False, needs_rows=True
    ),
}
_USE = "use mse, mae, or binary_, categorical_ or sparse_categorical_crossentropy"
_PLAIN_OPTIONS = {"label_smoothing": 0, "ignore_class": None, "axis": -1}


def compiled_losses(model: Any) -> list[tuple[Any, float]]:
    """The loss and its weight for each output; the loss is None where there is none."""
    losses, weights = (_per_output(model, each) for each in (model.loss, loss_weights(model)))
    if _pairs_by_sorted_keys(model, model.loss, loss_weights(model)):
        raise UnsupportedError(
            "Keras pairs a list and a dict of losses and loss_weights by sorted names, not by "
            "output; give both as lists, or both as dicts"
        )
    return [(a, 1.0 if b is None else float(b)) for a, b in zip(losses, weights, strict=True)]


def _output_keys(model: Any) -> list[Any]:
    graph = functional(model)
    if isinstance(graph.output, Mapping):
        return [path[0] for path, _ in keras.tree.flatten_with_path(graph.output)]
    return list(graph.output_names)


def _pairs_by_sorted_keys(model: Any, losses: Any, weights: Any) -> bool:
    """Whether Keras gives some output another weight than the one at its name or place."""
    if weights is None or isinstance(losses, Mapping) == isinstance(weights, Mapping):
        return False
    keyed = losses if isinstance(losses, Mapping) else weights
    return len(keyed) > 1 and sorted(keyed) != _output_keys(model)


def _per_output(model: Any, given: Any) -> list[Any]:
    count = len(model.outputs)
    if isinstance(given, Mapping) and count > 1:
        values = [given.get(key) for key in _output_keys(model)]
    else:
        values = keras.tree.flatten(given) if keras.tree.is_nested(given) else [given] * count
    if len(values) != count or any(map(keras.tree.is_nested, values)):
        raise UnsupportedError("DL4J has one loss for each output; give the losses as such a list")
    return values


def dl4j_loss(
    loss: Any, weight: float, shape: tuple[Any, ...], axis: int, activation: str | None
) -> Loss:
    """DL4J's loss with the same gradient. Raises if there is none.

    `shape` is the Keras output's, without the batch, and DL4J takes its `axis` for the features.
    """
    if loss is None:
        raise UnsupportedError("it has no loss, and DL4J needs one for each output")
    function, options = _function_and_options(loss)
    unnamed = function if isinstance(function, str) else type(function).__name__
    name = getattr(function, "__name__", unnamed)
    twin = _TWINS.get(name) if function is getattr(keras.losses, name, None) else None
    if twin is None:
        raise UnsupportedError(f"no loss of DL4J has the gradient of {name!r}; {_USE}")
    _check_options(options, twin)
    if twin.follows not in (None, activation):
        raise UnsupportedError(f"DL4J has {name} only after a {twin.follows}; end the model in one")
    if twin.needs_rows and axis != len(shape) - 1:
        raise UnsupportedError(f"DL4J's {twin.name} needs channels_first=True (--channels-first)")
    if None in shape:
        raise UnsupportedError(
            "DL4J would sum the loss over the axes of open size, where Keras takes the mean; give "
            "the input a fixed size"
        )
    width, averaged = shape[axis], shape if twin.keras_mean else shape[:-1]
    factor = weight * (width if twin.dl4j_mean else 1) / math.prod(averaged)
    if factor != 1 and not twin.takes_weights:
        raise UnsupportedError(f"DL4J has {name} only for vectors, and without loss_weights")
    row = {"dataType": "DOUBLE", "shape": [1, width], "data": [factor] * width}
    weights = {} if factor == 1 else {"weights": row}
    made: Loss = node(f"Loss{twin.name}", **weights, **twin.options)
    return made


def _check_options(options: Mapping[str, Any], twin: _Twin) -> None:
    if options.get("from_logits"):
        raise UnsupportedError(
            f"DL4J's cross-entropy takes no logits; end the model in a {twin.follows}, and compile "
            "without from_logits"
        )
    for key, plain in _PLAIN_OPTIONS.items():
        if options.get(key, plain) != plain:
            raise UnsupportedError(f"DL4J's loss has no {key}={options[key]}; compile without it")
    if options.get("reduction", "mean") in ("sum", "none", None):
        raise UnsupportedError(
            "DL4J takes the mean of the loss over the batch, not the sum; leave reduction out"
        )


def _function_and_options(loss: Any) -> tuple[Any, dict[str, Any]]:
    # A name such as "crossentropy" stays a name, since its meaning depends on the labels.
    with suppress(ValueError):
        loss = keras.losses.get(loss) if isinstance(loss, str) else loss
    is_stock = type(loss).__module__.startswith("keras.")
    return (loss.fn, loss.get_config()) if is_stock and hasattr(loss, "fn") else (loss, {})
