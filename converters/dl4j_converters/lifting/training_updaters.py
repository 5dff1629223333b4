"""A Keras optimizer as DL4J's updater."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import keras

from dl4j_converters.authoring.settings import plain_setting
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.writing.encoding import encode

_USE = "use Adam, AdamW, Adagrad, or SGD without momentum or with nesterov=True"
_SCHEDULES = "use a constant rate, ExponentialDecay or PiecewiseConstantDecay"
# The options that are carried over, or that change no step. Any other must be switched off.
_KNOWN_OPTIONS = """
    name learning_rate weight_decay clipnorm clipvalue loss_scale_factor ema_momentum
    ema_overwrite_frequency beta_1 beta_2 epsilon amsgrad momentum nesterov rho
    initial_accumulator_value
"""


@dataclass(frozen=True)
class Updater:
    """One of DL4J's, which takes the very steps of a Keras optimizer."""

    name: str
    constants: dict[str, Any]
    # How Keras's names for the state arrays end, in DL4J's order.
    state: tuple[str, ...] = ()
    # The value at which Keras starts the state, and by how much DL4J's is larger.
    start: float = 0.0
    surplus: float = 0.0


def inner_optimizer(model: Any) -> Any:
    optimizer = getattr(model, "optimizer", None) if model.compiled else None
    is_wrapper = type(optimizer) is keras.optimizers.LossScaleOptimizer
    return getattr(optimizer, "inner_optimizer", optimizer) if is_wrapper else optimizer


def updater_fields(optimizer: Any) -> dict[str, Any]:
    """A layer's keys for the updater and for clipping. Raises if DL4J would step otherwise."""
    updater = dl4j_updater(optimizer)
    try:
        config = optimizer.get_config()
    except NotImplementedError:
        raise UnsupportedError(f"DL4J has no such learning rate schedule; {_SCHEDULES}") from None
    for key, value in config.items():
        if value and key not in _KNOWN_OPTIONS.split():
            raise UnsupportedError(f"DL4J's updaters have no {key}; compile without it")
    rate = _rate(optimizer, config["learning_rate"])
    if updater.name == "AdaDelta" and rate != 1:
        raise UnsupportedError("DL4J's AdaDelta has no learning rate; use learning_rate=1.0")
    constants = updater.constants | ({} if updater.name == "AdaDelta" else {"learningRate": rate})
    return {"iupdater": plain_setting(updater.name, constants), **clipping(optimizer)}


def clipping(optimizer: Any) -> dict[str, Any]:
    modes = {"clipvalue": "ClipElementWiseAbsoluteValue", "clipnorm": "ClipL2PerParamType"}
    for key, mode in modes.items():
        if limit := getattr(optimizer, key, None):
            return {"gradientNormalization": mode, "gradientNormalizationThreshold": float(limit)}
    return {}


def dl4j_updater(it: Any) -> Updater:
    # On PyTorch, a stock optimizer is a subclass of the same name.
    kind = type(it).__name__ if type(it).__module__.startswith("keras.") else None
    if kind in ("Adam", "AdamW"):
        constants = {"beta1": it.beta_1, "beta2": it.beta_2, "epsilon": it.epsilon}
        if it.amsgrad:
            return Updater("AMSGrad", constants, ("momentum", "velocity", "velocity_hat"))
        return Updater("Adam", constants, ("momentum", "velocity"))
    if kind == "SGD" and not it.momentum:
        return Updater("Sgd", {})
    if kind == "SGD" and it.nesterov:
        return Updater("Nesterovs", {"momentum": it.momentum}, ("momentum",))
    if kind == "SGD":
        raise UnsupportedError("DL4J has only Nesterov's momentum; use nesterov=True")
    if kind == "Adadelta":
        state = ("accumulated_grad", "accumulated_delta_var")
        return Updater("AdaDelta", {"rho": it.rho, "epsilon": it.epsilon}, state)
    if kind == "Adagrad":
        # Keras adds epsilon under the root and DL4J after it, so it goes into the sum instead.
        start = it.initial_accumulator_value
        return Updater("AdaGrad", {"epsilon": 1e-30}, ("accumulator",), start, it.epsilon)
    raise UnsupportedError(f"no updater of DL4J takes the steps of {type(it).__name__}; {_USE}")


def _rate(optimizer: Any, stated: Any) -> Any:
    if not isinstance(stated, dict):
        return _present_rate(optimizer)
    is_stock = stated.get("module") == "keras.optimizers.schedules"
    schedule = _schedule(stated["class_name"], stated["config"]) if is_stock else None
    if schedule is None:
        raise UnsupportedError(f"DL4J has no such learning rate schedule; {_SCHEDULES}")
    return encode(plain_setting(*schedule))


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
