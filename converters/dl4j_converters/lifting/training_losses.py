"""A compiled model's losses as DL4J's."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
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


_TWINS = {
    "categorical_crossentropy": _Twin("MCXENT", keras_mean=False),
    "sparse_categorical_crossentropy": _Twin("SparseMCXENT", keras_mean=False, needs_rows=True),
    "binary_crossentropy": _Twin("BinaryXENT"),
    "mean_squared_error": _Twin("MSE", dl4j_mean=True),
    "mean_absolute_error": _Twin("MAE", dl4j_mean=True),
    "mean_absolute_percentage_error": _Twin("MAPE", dl4j_mean=True),
    "mean_squared_logarithmic_error": _Twin("MSLE", dl4j_mean=True),
    "kl_divergence": _Twin("KLD", keras_mean=False, takes_weights=False),
    "cosine_similarity": _Twin(
        "CosineProximity", keras_mean=False, takes_weights=False, needs_rows=True
    ),
    "poisson": _Twin("Poisson", takes_weights=False),
    "hinge": _Twin("Hinge", takes_weights=False),
    "squared_hinge": _Twin("SquaredHinge", takes_weights=False),
}
_PLAIN_OPTIONS = {"from_logits": False, "label_smoothing": 0, "ignore_class": None, "axis": -1}


def compiled_losses(model: Any) -> list[tuple[Any, float]]:
    """The loss and its weight for each output; the loss is None where there is none."""
    losses = _per_output(model, getattr(model, "loss", None) if model.compiled else None)
    weights = _per_output(model, loss_weights(model) if model.compiled else None)
    return [(a, 1.0 if b is None else float(b)) for a, b in zip(losses, weights, strict=True)]


def _per_output(model: Any, given: Any) -> list[Any]:
    count = len(model.outputs)
    if isinstance(given, Mapping):
        graph = functional(model)
        is_keyed = isinstance(graph.output, Mapping)
        paths = keras.tree.flatten_with_path(graph.output)
        return [
            given.get(k) for k in ([p[0] for p, _ in paths] if is_keyed else graph.output_names)
        ]
    flat = keras.tree.flatten(given)
    return flat if len(flat) == count else [flat[0] if len(flat) == 1 else None] * count


def dl4j_loss(
    loss: Any, weight: float, shape: tuple[Any, ...], axis: int
) -> tuple[Loss, list[str]]:
    """`shape` is the Keras output's, without the batch, and DL4J takes its `axis` for the features.

    The list says what differs.
    """
    function, options = _function_and_options(loss)
    name = getattr(function, "__name__", type(function).__name__)
    twin = _TWINS.get(name) if function is getattr(keras.losses, name, None) else None
    if twin is None:
        raise UnsupportedError(f"DL4J has no loss like {getattr(loss, 'name', name)}")
    if options.get("from_logits"):
        raise UnsupportedError(
            "DL4J's cross-entropy takes no logits (end the model in softmax or sigmoid instead)"
        )
    if twin.needs_rows and axis != len(shape) - 1:
        raise UnsupportedError(f"DL4J's {twin.name} needs the zip to be channels-first")
    differences = [
        f"DL4J's loss has no {key}={options[key]}"
        for key, plain in _PLAIN_OPTIONS.items()
        if options.get(key, plain) != plain
    ]
    if options.get("reduction", "mean") in ("sum", "none", None):
        differences.append("DL4J takes the mean of the loss over the batch, not the sum")
    if "Hinge" in twin.name:
        differences.append("DL4J's hinge loss needs labels of -1 and 1, not of 0 and 1")
    if None in shape:
        differences.append(
            "DL4J sums the loss over the axes of open size, where Keras takes the mean"
        )
    width, averaged = shape[axis], shape if twin.keras_mean else shape[:-1]
    factor = weight * ((twin.dl4j_mean and width) or 1) / math.prod(filter(None, averaged))
    if factor == 1:
        return node(f"Loss{twin.name}"), differences
    if not twin.takes_weights or width is None:
        ratio = f"{1 / factor:g} times Keras's" if factor else "not switched off by its weight"
        return node(f"Loss{twin.name}"), [*differences, f"DL4J's loss is {ratio}"]
    row = {"dataType": "DOUBLE", "shape": [1, width], "data": [factor] * width}
    return node(f"Loss{twin.name}", weights=row), differences


def _function_and_options(loss: Any) -> tuple[Any, dict[str, Any]]:
    loss = keras.losses.get(loss) if isinstance(loss, str) else loss
    is_stock = type(loss).__module__.startswith("keras.")
    return (loss.fn, loss.get_config()) if is_stock and hasattr(loss, "fn") else (loss, {})
