"""Which of a method's overloads Java would call, and what that one sets."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from dl4j_converters.formats.java.catalog import (
    JavaClass,
    Tree,
    case_label,
    filled,
    parameter_types,
)
from dl4j_converters.formats.java.values import Char, Long, Single

# The parameters that take a literal, in Java's order of preference.
_LITERALS: dict[type, tuple[str, ...]] = {
    bool: ("boolean", "Boolean"),
    int: ("int", "long", "float", "double", "Integer", "Long", "Double"),
    Long: ("long", "float", "double", "Long"),
    Single: ("float", "double", "Float"),
    float: ("double", "Double", "float"),
    Char: ("char",),
    str: ("String",),
}
_LAST_RESORT = 100.0


@dataclass(frozen=True)
class Argument:
    json: Any
    # The types of parameter that take it.
    kinds: tuple[str, ...] = ()
    # An array's elements.
    items: list[Argument] | None = None

    @staticmethod
    def of_literal(value: Any) -> Argument:
        kinds = _LITERALS.get(type(value), ())
        return Argument("NaN" if isinstance(value, float) and math.isnan(value) else value, kinds)


def choose(
    signatures: Iterable[str], arguments: list[Argument], classes: Mapping[str, JavaClass]
) -> tuple[str, list[Any]] | None:
    """The signature that fits best, and the JSON of its arguments."""
    fits = []
    for signature in signatures:
        types = parameter_types(signature)
        ways = [(0.0, arguments)]
        if signature.endswith("...)"):
            rest = arguments[len(types) - 1 :]
            packed = Argument([each.json for each in rest], items=rest)
            ways.append((_LAST_RESORT, [*arguments[: len(types) - 1], packed]))
        for cost, given in ways:
            if len(given) == len(types):
                cost += sum(_cost(*pair, classes) for pair in zip(given, types, strict=True))
                fits.append((cost, signature, [each.json for each in given]))
    cost, signature, values = min(fits, key=lambda fit: fit[0], default=(math.inf, "", []))
    return (signature, values) if cost < math.inf else None


def _cost(argument: Argument, kind: str, classes: Mapping[str, JavaClass]) -> float:
    if argument.items is not None:
        element = kind.removesuffix("...") if kind.endswith("...") else kind.removesuffix("[]")
        if element == kind:
            return math.inf
        return max((_cost(item, element, classes) for item in argument.items), default=0)
    if argument.json is None:
        return 0 if kind[0].isupper() and not kind.endswith(("...", "[]")) else math.inf
    if kind in argument.kinds:
        return argument.kinds.index(kind)
    # The user states a constant by its name.
    if "String" in argument.kinds and kind in classes and argument.json in classes[kind].constants:
        return _LAST_RESORT
    return math.inf


def effect_for(effect: Any, values: list[Any]) -> Tree | None:
    """The keys that a recorded call sets for these arguments, or None if no trial tells."""
    if effect is None or len({len(each) for each in values if isinstance(each, list)}) > 1:
        return None
    usual, cases = effect
    labels = {case_label(index, value) for index, value in enumerate(values)}
    matched = [cases[label] for label in labels if label in cases]
    if None in matched or (usual is None and not matched):
        return None
    special = {key: value for case in matched for key, value in case.items()}
    # Each case was tried alone, so two that bear on one key are not known together.
    if len(special) < sum(map(len, matched)):
        return None
    changes: Tree = filled((usual or {}) | special, values)
    return changes
