"""Chooses the optimizer, and reaches its state in DL4J's terms."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import keras
import numpy as np

import dl4j_layers
from dl4j_converters.formats.dl4j.training.fields import first_value
from dl4j_converters.formats.dl4j.training.updaters import Updater
from dl4j_layers.keras_internals import STATE_LISTS, variable_index
from dl4j_layers.training.updaters import UPDATER_NAME, updater_of

_STOCK = {
    "sgd": keras.optimizers.SGD,
    "nesterovs": keras.optimizers.SGD,
    "adam": keras.optimizers.Adam,
    "amsgrad": keras.optimizers.Adam,
    "adadelta": keras.optimizers.Adadelta,
}


def make_optimizer(updaters: Sequence[Updater], dtype: str) -> Any:
    """`updaters` has one entry for each trainable variable."""
    updaters = [{k: v for k, v in each.items() if k != "saved_rate"} for each in updaters]
    first = updaters[0]
    is_uniform = all(each == first for each in updaters)
    is_constant = not any(isinstance(value, dict) for value in first.values())
    # Keras's epsilons vanish in float16.
    if is_uniform and is_constant and dtype != "float16" and first["kind"] in _STOCK:
        cls = _STOCK[first["kind"]]
        options = _stock_options(first)
        if dtype == "float64" and first["kind"] != "adadelta":
            # Adam and SGD cast their constants, which rounds a Python float to float32.
            options = {k: np.float64(v) if isinstance(v, float) else v for k, v in options.items()}
        # Keras refuses some constants that DL4J takes, such as a momentum above 1.
        with suppress(ValueError):
            return cls(first["rate"], name=UPDATER_NAME, **options)
    return dl4j_layers.Updaters(updaters, first_value(first["rate"]) or 1.0, name=UPDATER_NAME)


def _stock_options(updater: Updater) -> dict[str, Any]:
    match updater["kind"]:
        case "nesterovs":
            return {"momentum": updater["momentum"], "nesterov": True}
        case "adam" | "amsgrad" as kind:
            betas = {"beta_1": updater["beta1"], "beta_2": updater["beta2"]}
            return {**betas, "epsilon": updater["epsilon"], "amsgrad": kind == "amsgrad"}
        case "adadelta":
            return {"rho": updater["rho"], "epsilon": updater["epsilon"]}
    return {}


def is_dl4j_updater(optimizer: Any) -> bool:
    return getattr(optimizer, "name", None) == UPDATER_NAME and optimizer.built


def holds_state_of(optimizer: Any, variable: Any, kind: str) -> bool:
    """Whether the optimizer trains `variable`, if at all, with an updater of this kind."""
    try:
        variable_index(optimizer, variable)
    except KeyError:
        return True
    if isinstance(optimizer, dl4j_layers.Updaters):
        return bool(updater_of(optimizer, variable)["kind"] == kind)
    # On PyTorch, a stock optimizer is a subclass of the same name.
    stock = _STOCK.get(kind)
    if not (stock and isinstance(optimizer, stock) and type(optimizer).__name__ == stock.__name__):
        return False
    flags = getattr(optimizer, "nesterov", False), getattr(optimizer, "amsgrad", False)
    return flags == (kind == "nesterovs", kind == "amsgrad")


def state_variables(optimizer: Any, variable: Any, kind: str) -> list[Any]:
    """Empty for a variable that the optimizer does not train."""
    try:
        index = variable_index(optimizer, variable)
    except KeyError:
        return []
    if isinstance(optimizer, dl4j_layers.Updaters):
        return list(optimizer.states[index])
    # SGD keeps nothing when its momentum is 0.
    return [part[index] for name in STATE_LISTS[kind] if (part := getattr(optimizer, name))]
