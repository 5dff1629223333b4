"""The constants of the Java enums that DL4J's builders take, and what each stands for.

They are read from what was recorded from the newest release.
Those of activations, pooling, modes and formats need no table: the codec reads them as they are.
"""

from __future__ import annotations

from collections.abc import Iterable

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.formats.dl4j.legacy.spellings import folded_key
from dl4j_converters.formats.java.catalog import JavaClass, Tree, classes
from dl4j_converters.network.registry import simple_name

# Up to 0.5.0, the weights followed the error's absolute value, and all else the error itself.
RMSE_XENT_REFUSAL = (
    "no loss trains as RMSE_XENT did: its gradient was faulty up to DL4J 0.5.0, and later releases "
    'refuse it. Give loss="L1" to score absolute errors as it did, or loss="MSE" for a usual '
    "regression"
)


def newest(class_name: str) -> JavaClass:
    return classes(len(RELEASES) - 1)[class_name]


def _meanings(enum: str) -> dict[str, Tree]:
    """The JSON of the object that each constant stands for."""
    constants = newest(enum).constants.items()
    return {name.partition(".")[0]: tree for name, tree in constants if isinstance(tree, dict)}


def _class_names(enum: str) -> dict[str, str]:
    return {name: simple_name(tree["@class"]) for name, tree in _meanings(enum).items()}


def losses() -> dict[str, str]:
    """Each constant's class. Only older releases have EXPLL."""
    return _class_names("LossFunctions.LossFunction") | {"EXPLL": "LossPoisson"}


def updaters() -> dict[str, str]:
    return _class_names("Updater")


def weight_inits() -> dict[str, tuple[str, Tree]]:
    """Each constant's class and its options. `retired_schemes` has the constants up to 0.6.0."""
    found = {
        name: (simple_name(tree["@class"]), {"value": tree["value"]} if "value" in tree else {})
        for name, tree in _meanings("WeightInit").items()
    }
    return found | {"DISTRIBUTION": ("WeightInitDistribution", {})}


def find_constant(name: str, constants: Iterable[str]) -> str | None:
    """The constant that `name` spells, whatever its case and underscores."""
    return next((each for each in constants if folded_key(each) == folded_key(name)), None)


def constant(name: str, enum: str, what: str) -> str:
    """In Java's own spelling, which is the only one that it reads from a configuration."""
    constants = newest(enum).constants
    if found := find_constant(name, constants):
        return found
    raise no_constant(name, constants, what)


def no_constant(name: str, constants: Iterable[str], what: str) -> UnsupportedError:
    return UnsupportedError(f"{name!r} is no {what} of DL4J; choose from {', '.join(constants)}")
