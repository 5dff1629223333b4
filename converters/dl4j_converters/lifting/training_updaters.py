"""A Keras optimizer as DL4J's updater."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import keras

from dl4j_converters.authoring.settings import plain_setting
from dl4j_converters.formats.dl4j.writing.encoding import encode

_EPSILON = "DL4J's {} adds epsilon in another place, so its steps differ where gradients are tiny"


@dataclass(frozen=True)
class Updater:
    tree: dict[str, Any]
    # How Keras's names for the state arrays end, in DL4J's order.
    state: tuple[str, ...] = ()
    differences: list[str] = field(default_factory=list)


def inner_optimizer(model: Any) -> Any:
    optimizer = getattr(model, "optimizer", None) if model.compiled else None
    return getattr(optimizer, "inner_optimizer", optimizer)


def dl4j_updater(optimizer: Any) -> Updater:
    rate, differences = _rate(optimizer)
    name, constants, state, difference = _twin(optimizer)
    constants |= {} if name == "AdaDelta" else {"learningRate": rate}
    if name == "AdaDelta" and rate != 1:
        difference = "DL4J's AdaDelta has no learning rate; it steps as Keras's does at rate 1"
    differences += [difference] if difference else []
    differences += [
        f"DL4J has no {key}"
        for key in ("global_clipnorm", "use_ema", "gradient_accumulation_steps")
        if getattr(optimizer, key, None)
    ]
    return Updater(plain_setting(name, constants), state, differences)


def clipping(optimizer: Any) -> dict[str, Any]:
    modes = {"clipvalue": "ClipElementWiseAbsoluteValue", "clipnorm": "ClipL2PerParamType"}
    for key, mode in modes.items():
        if limit := getattr(optimizer, key, None):
            return {"gradientNormalization": mode, "gradientNormalizationThreshold": float(limit)}
    return {}


def _twin(it: Any) -> tuple[str, dict[str, Any], tuple[str, ...], str | None]:
    """DL4J's class, its constants, the state arrays, and how it differs."""
    is_stock = type(it).__module__.startswith("keras.")
    kind = type(it).__name__ if is_stock else None
    if kind in ("Adam", "AdamW", "Adamax", "Nadam"):
        constants = {"beta1": it.beta_1, "beta2": it.beta_2, "epsilon": it.epsilon}
        if kind == "Adamax":
            return "AdaMax", constants, ("momentum", "norm"), _EPSILON.format("AdaMax")
        if kind == "Nadam":
            difference = "DL4J's Nadam takes far larger first steps than Keras's, so Adam stands in"
            return "Adam", constants, ("momentum", "velocity"), difference
        if it.amsgrad:
            return "AMSGrad", constants, ("momentum", "velocity", "velocity_hat"), None
        return "Adam", constants, ("momentum", "velocity"), None
    if kind == "SGD" and not it.momentum:
        return "Sgd", {}, (), None
    if kind == "SGD":
        plain = None if it.nesterov else "DL4J has only Nesterov's momentum, which stands in"
        return "Nesterovs", {"momentum": it.momentum}, ("momentum",), plain
    if kind == "Adadelta":
        state = ("accumulated_grad", "accumulated_delta_var")
        return "AdaDelta", {"rho": it.rho, "epsilon": it.epsilon}, state, None
    # Keras adds epsilon under the root, and DL4J after it.
    if kind == "Adagrad":
        constants = {"epsilon": math.sqrt(it.epsilon)}
        return "AdaGrad", constants, ("accumulator",), _EPSILON.format("AdaGrad")
    if kind == "RMSprop":
        constants = {"rmsDecay": it.rho, "epsilon": math.sqrt(it.epsilon)}
        lacks = ", and it has neither momentum nor centring" if it.momentum or it.centered else ""
        return "RmsProp", constants, ("velocity",), _EPSILON.format("RmsProp") + lacks
    if type(it).__module__.startswith("dl4j_layers."):
        return "Sgd", {}, (), "the loaded file's updaters are kept only with like=; SGD stands in"
    return "Sgd", {}, (), f"DL4J has no {type(it).__name__}, so plain SGD stands in"


def _rate(optimizer: Any) -> tuple[Any, list[str]]:
    stated = optimizer.get_config().get("learning_rate")
    if not isinstance(stated, dict):
        return _present_rate(optimizer), []
    is_stock = stated.get("module") == "keras.optimizers.schedules"
    schedule = _schedule(stated["class_name"], stated["config"]) if is_stock else None
    if schedule:
        return encode(plain_setting(*schedule)), []
    rate = _present_rate(optimizer)
    return rate, [f"DL4J has no such learning rate schedule, so the rate stays at {rate:g}"]


def _present_rate(optimizer: Any) -> float:
    # Through its shortest digits, or 0.001 would be written as 0.0010000000474974513.
    return float(str(keras.ops.convert_to_numpy(optimizer.learning_rate)))


def _schedule(kind: str, config: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
    if kind == "PiecewiseConstantDecay":
        starts = [0, *(int(last) + 1 for last in config["boundaries"])]
        return "MapSchedule", {"values": dict(zip(starts, config["values"], strict=True))}
    if kind not in ("ExponentialDecay", "InverseTimeDecay"):
        return None
    start = {"initialValue": config["initial_learning_rate"]}
    decay, steps = config["decay_rate"], config["decay_steps"]
    if kind == "InverseTimeDecay":
        smooth = "InverseSchedule", {**start, "gamma": decay / steps, "power": 1.0}
        return None if config["staircase"] else smooth
    if config["staircase"]:
        return "StepSchedule", {**start, "decayRate": decay, "step": steps}
    return "ExponentialSchedule", {**start, "gamma": decay ** (1 / steps)}
