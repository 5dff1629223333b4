"""Reads the training fields that nodes leave unread, so that a fault spoils only training."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.codec import decode_value
from dl4j_converters.formats.dl4j.legacy.spellings import folded_key
from dl4j_converters.network.registry import simple_name

Setting = float | dict[str, Any]
EVERY_SECOND_EPOCH = "examples.cifar10.LayerUtil$EverySecondEpoch"


class Fields:
    """One JSON object. Keys match without case, and null or NaN means that a key is absent."""

    def __init__(self, tree: Any) -> None:
        items = decode_value(Mapping[str, Any], tree).items()
        self._values = {folded_key(key): value for key, value in items}

    def get(self, key: str, default: Any = None) -> Any:
        value = self._values.get(key.lower())
        is_nan = value == "NaN" or (isinstance(value, float) and math.isnan(value))
        return default if value is None or is_nan else value

    def number(self, key: str, default: float | None = None) -> float:
        value = self.get(key, default)
        if value is None:
            raise UnsupportedError(f"{self.class_name or 'a setting'} does not record its {key}")
        return float(decode_value(float, value))

    def count(self, key: str, default: int | None = None) -> int:
        value = self.number(key, default)
        if not 0 <= value < 2**31:
            raise UnsupportedError(f"{key} is {value:g}, which is no count")
        return int(value)

    def items(self, key: str) -> list[Fields]:
        return [Fields(item) for item in decode_value(tuple[Any, ...], self.get(key, []))]

    @property
    def class_name(self) -> str:
        return str(self.get("@class", ""))

    def built_in_name(self, package: str, kind: str) -> str:
        if not self.class_name.startswith(package):
            raise self.unknown(kind)
        return simple_name(self.class_name)

    def unknown(self, kind: str) -> UnsupportedError:
        return UnsupportedError(f"the {kind} {self.class_name} is unknown")


# Each schedule's kind, and its constants by DL4J's names.
_SCHEDULES = {
    "ExponentialSchedule": ("exponential", {"gamma": "gamma"}),
    "InverseSchedule": ("inverse", {"gamma": "gamma", "power": "power"}),
    "StepSchedule": ("step", {"gamma": "decayRate", "steps": "step"}),
    "SigmoidSchedule": ("sigmoid", {"gamma": "gamma", "steps": "stepSize"}),
    "PolySchedule": ("poly", {"power": "power", "steps": "maxIter"}),
    "CycleSchedule": (
        "cycle",
        {
            "initial": "initialLearningRate",
            "maximum": "maxLearningRate",
            "length": "cycleLength",
            "annealing_length": "annealingLength",
            "annealing_decay": "annealingDecay",
        },
    ),
}


def setting(fields: Fields, key: str, schedule_key: str, default: float | None = None) -> Setting:
    """A number, unless a schedule stands in for it."""
    tree = fields.get(schedule_key)
    return fields.number(key, default) if tree is None else schedule(tree)


def schedule(tree: Any) -> Setting:
    fields = Fields(tree)
    if fields.class_name == EVERY_SECOND_EPOCH:
        return {"kind": "every_second_epoch", "base": schedule(fields.get("schedule"))}
    name = fields.built_in_name("org.nd4j.linalg.schedule.", "schedule")
    clock = str(fields.get("scheduleType", "iteration")).lower()
    if name == "FixedSchedule":
        return fields.number("value")
    if name == "MapSchedule":
        return table(fields.get("values"), clock)
    if name == "RampSchedule":
        # DL4J itself saves neither field.
        steps = fields.number("numIter")
        return {"kind": "ramp", "steps": steps, "base": schedule(fields.get("baseSchedule"))}
    if name not in _SCHEDULES:
        raise fields.unknown("schedule")
    kind, keys = _SCHEDULES[name]
    constants = {
        ours: fields.number(key) for ours, key in ({"initial": "initialValue"} | keys).items()
    }
    return {"kind": kind, "clock": clock, **constants}


def table(tree: Any, clock: str = "iteration") -> dict[str, Any]:
    pairs = sorted(decode_value(Mapping[int, float], tree).items())
    if not pairs or pairs[0][0] > 0:
        raise UnsupportedError("a MapSchedule has no value for step 0")
    starts, values = zip(*pairs, strict=True)
    return {"kind": "table", "clock": clock, "starts": list(starts), "values": list(values)}


def first_value(value: Setting) -> float:
    """A typical size, for where only a number will do."""
    if not isinstance(value, dict):
        return value
    if "base" in value:
        return first_value(value["base"])
    return float(value["initial"] if "initial" in value else value["values"][0])
