"""DataVec's conditions. Each becomes a computation, and is known by the place of its value."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from dl4j_converters.loaders.process.plan import Column, Failure, Plan
from dl4j_converters.loaders.process.saved import Saved, unsupported
from dl4j_converters.loaders.process.values import NUMBERS, Value, to_double, to_text

_COMPARISONS = {
    "LessThan": operator.lt,
    "LessOrEqual": operator.le,
    "GreaterThan": operator.gt,
    "GreaterOrEqual": operator.ge,
    "Equal": operator.eq,
    "NotEqual": operator.ne,
}
_COMPARED: dict[str, Callable[[Value], Any]] = {
    f"{kind}ColumnCondition": convert
    for kind, convert in {**NUMBERS, "String": to_text, "Categorical": to_text}.items()
}
_TESTS: dict[str, Callable[[Value], bool]] = {
    "NaNColumnCondition": lambda value: math.isnan(to_double(value)),
    "InfiniteColumnCondition": lambda value: math.isinf(to_double(value)),
    "NullWritableColumnCondition": lambda value: value is None,
    "BooleanColumnCondition": lambda value: _truth(value),
}


def _first(deciding: bool, *results: bool | Failure) -> bool | Failure:
    """As in Java, what stands after the deciding condition cannot fail."""
    return next((each for each in results if each is not (not deciding)), not deciding)


def condition(plan: Plan, saved: Saved) -> int:
    if saved.kind == "BooleanCondition":
        parts = [condition(plan, Saved(each)) for each in saved.get("conditions", list)]
        count = saved.choice("type", {"NOT": 1, "XOR": 2, "AND": len(parts), "OR": len(parts)})
        kind = saved.text("type")
        if count != len(parts) or not parts:
            raise ValueError(f"{kind} cannot take {len(parts)} conditions")
        if kind in ("AND", "OR"):
            return plan.compute(partial(_first, kind == "OR"), *parts, takes_failures=True)
        return plan.compute(operator.not_ if kind == "NOT" else operator.xor, *parts)
    if saved.kind == "TrivialColumnCondition":
        return plan.compute(lambda: True)
    if saved.kind == "InvalidValueColumnCondition":
        return any_invalid(plan, [plan.column(saved.text("columnName"))])
    test = _test(plan, saved)
    return plan.compute(test, plan.column(saved.text("columnName")))


def _test(plan: Plan, saved: Saved) -> Callable[[Value], bool]:
    if saved.kind in _TESTS:
        return _TESTS[saved.kind]
    if saved.kind == "StringRegexColumnCondition":
        pattern = plan.pattern(saved.text("regex"))
        return lambda value: pattern.matches(to_text(value))
    if saved.kind not in _COMPARED:
        raise unsupported(f"the condition {saved.kind}")
    convert = _COMPARED[saved.kind]
    if saved.text("op") in ("InSet", "NotInSet"):
        # As text, since in Java's sets NaN equals itself and -0.0 is not 0.0.
        members = {to_text(convert(each)) for each in saved.texts("set")}
        wanted = saved.text("op") == "InSet"
        return lambda value: (to_text(convert(value)) in members) == wanted
    compare, other = saved.choice("op", _COMPARISONS), convert(saved.get("value"))
    return lambda value: bool(compare(convert(value), other))


def _truth(value: Value) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{to_text(value)[:40]!r} is no BooleanWritable")
    return value


def any_invalid(plan: Plan, columns: Sequence[Column]) -> int:
    parts = [
        plan.compute(test, column) for column in columns if (test := _invalidity(plan, column))
    ]
    return plan.compute(partial(_first, True), *parts, takes_failures=True)


def _invalidity(plan: Plan, column: Column) -> Callable[[Value], bool] | None:
    """None if every value is valid."""
    low = -math.inf if column.low is None else column.low
    high = math.inf if column.high is None else column.high
    plan.charge(len(column.states) // 100)
    states = set(column.states)
    pattern = None if column.regex is None else plan.pattern(column.regex)

    def of_string(value: Value) -> bool:
        text = to_text(value)
        length = len(text.encode("utf-16-le", "replace")) // 2
        return not low <= length <= high or bool(pattern and not pattern.matches(text))

    def of_number(value: Value) -> bool:
        is_whole = column.kind not in ("Float", "Double")
        try:
            number = NUMBERS[column.kind](to_text(value) if is_whole else value)
        except ValueError:
            return True
        if is_whole and "x" in to_text(value):
            return True
        # DataVec lets NaN pass, whatever the schema's allowNaN says.
        is_outside = bool(number < low or number > high)
        return is_outside and not (column.allows_infinity and math.isinf(number))

    if column.kind == "Categorical":
        return lambda value: to_text(value) not in states
    if column.kind in NUMBERS:
        return of_number
    return of_string if pattern or (column.low, column.high) != (None, None) else None
