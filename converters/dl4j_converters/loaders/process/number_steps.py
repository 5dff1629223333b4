"""The transforms of arithmetic, and the normalizers."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from dl4j_converters.loaders.process.plan import Column, Plan
from dl4j_converters.loaders.process.saved import Saved
from dl4j_converters.loaders.process.step import Function, Step, append, change, source_of
from dl4j_converters.loaders.process.values import (
    FUNCTIONS,
    NUMBERS,
    OPERATIONS,
    Value,
    divide,
    to_double,
)


def _scalar_math(kind: str, plan: Plan, saved: Saved) -> None:
    convert, operation = NUMBERS[kind], saved.choice("mathOp", OPERATIONS)
    old, scalar = source_of(plan, saved), saved.number("scalar", kind)

    def apply(value: Value) -> Value:
        return convert(operation(convert(value), scalar))

    low, high = (None if end is None else apply(end) for end in (old.low, old.high))
    if low is not None and high is not None and low > high:
        low, high = high, low
    change(plan, saved, kind, apply, low=low, high=high)


def _columns_math(kind: str, plan: Plan, saved: Saved) -> None:
    convert, operation = NUMBERS[kind], saved.choice("mathOp", OPERATIONS)
    start = [0] if operation is operator.add else []
    if len(columns := plan.named(saved.texts("columns"))) < 2:
        raise ValueError("it needs two columns or more")

    def apply(*values: Value) -> Value:
        return reduce(lambda a, b: convert(operation(a, b)), map(convert, [*start, *values]))

    append(plan, saved, kind, plan.compute(apply, *columns))


def _real(kind: str, make: Callable[[Saved], Function], plan: Plan, saved: Saved) -> None:
    """These keep the limits of a column that already is of their kind."""
    old, function, convert = source_of(plan, saved), make(saved), NUMBERS[kind]
    place = plan.compute(lambda value: convert(function(float(convert(value)))), old)
    plan.put(old, replace(old, place=place) if old.kind == kind else Column(old.name, kind, place))


def _standardize(saved: Saved) -> Function:
    mean = saved.number("mean")
    deviation = saved.number("stdev") if saved.kind == "StandardizeNormalizer" else 1.0
    return lambda x: divide(x - mean, deviation)


def _min_max(plan: Plan, saved: Saved) -> None:
    least, most, low, high = map(saved.number, ("min", "max", "newMin", "newMax"))
    ratio = divide(high - low, most - least)
    scale = _zero_for_nan(lambda x: ratio * (x - least) + low)
    change(plan, saved, "Double", scale, low=low, high=high)


def _log2(plan: Plan, saved: Saved) -> None:
    mean, least, factor = map(saved.number, ("columnMean", "columnMin", "scalingFactor"))
    log = FUNCTIONS["LOG"]
    scale = _zero_for_nan(lambda x: factor * (log(divide(x - least, mean - least) + 1) / log(2)))
    change(plan, saved, "Double", scale, low=0.0)


def _zero_for_nan(function: Function) -> Function:
    return lambda value: 0.0 if math.isnan(x := to_double(value)) else float(function(x))


def _convert(kind: str, plan: Plan, saved: Saved) -> None:
    change(plan, saved, kind, NUMBERS[kind])


def _parse_doubles(plan: Plan, saved: Saved) -> None:
    for index, old in enumerate(plan.columns):
        place = plan.compute(lambda x: to_double(x) if isinstance(x, str) else x, old)
        is_string = old.kind == "String"
        new = Column(old.name, "Double", place) if is_string else replace(old, place=place)
        plan.columns[index] = new


_WHOLE, _REAL = ("Integer", "Long"), ("Float", "Double")
STEPS: dict[str, Step] = {
    **{f"{kind}MathOp": partial(_scalar_math, kind) for kind in _WHOLE + _REAL},
    **{f"{kind}ColumnsMathOp": partial(_columns_math, kind) for kind in _WHOLE + _REAL},
    **{
        f"{kind}MathFunction": partial(_real, kind, lambda s: s.choice("mathFunction", FUNCTIONS))
        for kind in _REAL
    },
    **{f"ConvertTo{kind}": partial(_convert, kind) for kind in ("Integer", *_REAL)},
    "ParseDouble": _parse_doubles,
    "MinMaxNormalizer": _min_max,
    "StandardizeNormalizer": partial(_real, "Double", _standardize),
    "SubtractMeanNormalizer": partial(_real, "Double", _standardize),
    "Log2Normalizer": _log2,
}
