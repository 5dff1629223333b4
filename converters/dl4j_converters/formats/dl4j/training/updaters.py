"""Each parameter's updater, from the current fields and from those up to 0.9.1."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.codec import decode_value
from dl4j_converters.formats.dl4j.training.fields import Fields, Setting, setting, table

Updater = dict[str, Any]
# NoOp hands the gradient on unchanged.
NO_OP: Updater = {"kind": "sgd", "rate": 1.0}
STATE_ARRAYS = {
    "sgd": 0,
    "nesterovs": 1,
    "adagrad": 1,
    "rmsprop": 1,
    "adam": 2,
    "adamax": 2,
    "nadam": 2,
    "adabelief": 2,
    "adadelta": 2,
    "amsgrad": 3,
}

_MOMENTS = {"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-8}
_DEFAULTS: dict[str, dict[str, float]] = {
    "sgd": {},
    "nesterovs": {"momentum": 0.9},
    "adagrad": {"epsilon": 1e-6},
    "rmsprop": {"rho": 0.95, "epsilon": 1e-8},
    "adadelta": {"rho": 0.95, "epsilon": 1e-6},
    "adabelief": _MOMENTS | {"epsilon": 1e-14},
    **dict.fromkeys(("adam", "adamax", "nadam", "amsgrad"), _MOMENTS),
}
_OLD_KEYS = {"beta1": "adamMeanDecay", "beta2": "adamVarDecay"}
_POLICIES = {
    "exponential": {"gamma": "lrPolicyDecayRate"},
    "inverse": {"gamma": "lrPolicyDecayRate", "power": "lrPolicyPower"},
    "poly": {"power": "lrPolicyPower", "steps": "numIterations"},
    **{
        k: {"gamma": "lrPolicyDecayRate", "steps": "lrPolicySteps"}
        for k in ("step", "sigmoid", "torchstep")
    },
}


def _constants(kind: str, fields: Fields, keys: Mapping[str, str]) -> Updater:
    names = {**keys, "rho": "rmsDecay" if kind == "rmsprop" else "rho"}
    found = {k: fields.number(names.get(k, k), value) for k, value in _DEFAULTS[kind].items()}
    start = {"adagrad": 1e-6, "rmsprop": found.get("epsilon")}.get(kind)
    return {"kind": kind, **found, **({"start": start} if start else {})}


def current_updater(tree: Any) -> Updater:
    fields = Fields(tree)
    kind = fields.built_in_name("org.nd4j.linalg.learning.config.", "updater").lower()
    if kind == "noop":
        return NO_OP
    if kind not in _DEFAULTS:
        raise fields.unknown("updater")
    updater = _constants(kind, fields, {})
    if kind == "nesterovs":
        updater["momentum"] = setting(fields, "momentum", "momentumISchedule", 0.9)
    if kind == "adadelta":
        return updater | {"rate": 1.0}
    return updater | {"rate": setting(fields, "learningRate", "learningRateSchedule")}


def old_updater(layer: Fields, conf: Fields, name: str, is_bias: bool, iteration: int) -> Updater:
    """Up to 0.9.1 the settings are fields of the layer, and the rate's policy is beside it."""
    kind = str(layer.get("updater", "SGD")).lower()
    if layer.get("iupdater"):
        updater = current_updater(layer.get("iupdater"))
    elif kind in _DEFAULTS:
        updater = _constants(kind, layer, _OLD_KEYS)
    elif kind == "none":
        return NO_OP
    else:
        raise UnsupportedError(f"the updater {kind.upper()} is unknown")
    if updater is NO_OP or updater["kind"] == "adadelta":
        return updater | {"rate": 1.0}
    policy = str(conf.get("learningRatePolicy", "None")).lower()
    own_rate = layer.number("learningRate", 0.1)
    own_rate = layer.number("biasLearningRate", own_rate) if is_bias else own_rate
    rate = Fields(conf.get("learningRateByParam", {})).number(name.replace("_", ""), own_rate)
    # For blocks of state, and for writing the rate back.
    updater["saved_rate"] = rate
    if updater["kind"] == "nesterovs":
        changes = layer.get("momentumSchedule") or Fields(layer.get("iupdater", {})).get(
            "momentumSchedule"
        )
        updater["momentum"] = _replaced_at(changes, updater["momentum"], 0)
    elif policy == "none" and "rate" in updater:
        # In 0.9 a parameter's own rate reaches only Nesterovs, or an updater under a policy.
        return updater
    return updater | {"rate": _under_policy(policy, rate, layer, conf, iteration)}


def _under_policy(policy: str, rate: float, layer: Fields, conf: Fields, iteration: int) -> Setting:
    if policy in ("none", "score"):
        return rate
    if policy == "schedule":
        return _replaced_at(layer.get("learningRateSchedule"), rate, iteration)
    if policy not in _POLICIES:
        raise UnsupportedError(f"the learning rate policy {policy} is unknown")
    constants = {ours: conf.number(key) for ours, key in _POLICIES[policy].items()}
    return {
        "kind": "compounded",
        "policy": policy,
        "initial": rate,
        "first": iteration,
        **constants,
    }


def _replaced_at(changes: Any, value: float, iteration: int) -> Setting:
    """The saved value holds until the next listed iteration."""
    coming = {
        k: v for k, v in decode_value(Mapping[int, float], changes or {}).items() if k >= iteration
    }
    return table({0: value} | coming) if coming else value
