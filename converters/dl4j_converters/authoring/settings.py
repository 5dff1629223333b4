"""Updaters, schedules and constraints, which are plain JSON objects and no nodes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dl4j_converters.authoring.java_enums import constant, newest
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.training.fields import EVERY_SECOND_EPOCH
from dl4j_converters.formats.dl4j.writing.training_fields import UPDATERS
from dl4j_converters.network.registry import simple_name

_SCHEDULED = ("learningRate", "momentum")
# By the end of a class's name: its package, and the keys of any such class.
_FAMILIES = {
    "Schedule": (
        "org.nd4j.linalg.schedule",
        "scheduleType initialValue value values gamma power decayRate step stepSize maxIter "
        "initialLearningRate maxLearningRate cycleLength annealingLength annealingDecay",
    ),
    "Constraint": (
        "org.deeplearning4j.nn.conf.constraint",
        "params dimensions epsilon maxNorm min max rate",
    ),
}


def plain_setting(class_name: str, tree: Mapping[str, Any]) -> dict[str, Any]:
    if updater := UPDATERS.get(class_name.lower()):
        defaults = newest(simple_name(updater)).defaults or {}
        schedules = [f"{key}Schedule" for key in _SCHEDULED if key in defaults]
        given = {
            f"{k}Schedule" if isinstance(v, Mapping) and k in _SCHEDULED else k: v
            for k, v in tree.items()
        }
        require_keys(class_name, given, [*defaults, *schedules])
        # For people who read the file, the rate comes first and epsilon last.
        order = sorted(defaults, key=lambda k: (k != "@class", k != "learningRate", k == "epsilon"))
        return {key: defaults[key] for key in order} | given
    if class_name == "EverySecondEpoch":
        require_keys(class_name, tree, ["schedule"])
        return {"@class": EVERY_SECOND_EPOCH, **tree}
    for suffix, (package, keys) in _FAMILIES.items():
        if class_name.endswith(suffix):
            require_keys(class_name, tree, keys.split())
            clock = {}
            if suffix == "Schedule":
                name = tree.get("scheduleType", "ITERATION")
                clock = {"scheduleType": constant(name, "ScheduleType", "schedule type")}
            return {"@class": f"{package}.{class_name}", **clock, **tree} | clock
    raise UnsupportedError(f"{class_name!r} is no DL4J class; `dl4j-import classes` lists them")


def require_keys(class_name: str, tree: Mapping[str, Any], known: list[str]) -> None:
    for key in tree:
        if key not in known:
            raise TypeError(f"{class_name} has no option {key}")
