"""The transforms that move columns, encode categories and replace values."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from dl4j_converters.loaders.process.conditions import any_invalid, condition
from dl4j_converters.loaders.process.plan import Column, Failure, Plan
from dl4j_converters.loaders.process.saved import Saved
from dl4j_converters.loaders.process.step import Function, Step, append, change, source_of
from dl4j_converters.loaders.process.values import (
    Value,
    to_int,
    to_text,
)

_TRUTHS = ("true", "false")


def _select(key: str, keeps: bool, plan: Plan, saved: Saved) -> None:
    names = {column.name for column in plan.named(saved.texts(key))}
    plan.columns = [column for column in plan.columns if (column.name in names) == keeps]


def _rename(plan: Plan, saved: Saved) -> None:
    old = [column.name for column in plan.named(saved.texts("oldNames"))]
    names = dict(reversed(list(zip(old, saved.texts("newNames"), strict=True))))
    plan.columns = [replace(c, name=names[c.name]) if c.name in names else c for c in plan.columns]


def _reorder(plan: Plan, saved: Saved) -> None:
    first = plan.named(saved.texts("newOrder"))
    _select("newOrder", False, plan, saved)
    plan.columns[:0] = first


def _duplicate(plan: Plan, saved: Saved) -> None:
    names = {column.name for column in plan.named(saved.texts("columnsToDuplicate"))}
    # The new names are dealt out in the order of the table, not in that of the list.
    sources = [column for column in plan.columns if column.name in names]
    for column, name in zip(sources, saved.texts("newColumnNames"), strict=True):
        plan.put(column, column, replace(column, name=name))


def _constant(plan: Plan, saved: Saved) -> None:
    value, kind = saved.constant("fixedValue"), saved.text("newColumnType")
    kind, states = ("Categorical", _TRUTHS) if kind == "Boolean" else (kind, ())
    append(plan, saved, kind, plan.compute(lambda: value), states=states)


def _lookup(table: Mapping[Any, Value], convert: Function) -> Function:
    known = ", ".join(repr(key)[:40] for key in list(table)[:10]) + ", ..." * (len(table) > 10)

    def look_up(value: Value) -> Value:
        if (key := convert(value)) not in table:
            raise ValueError(f"{to_text(value)[:40]!r} is none of {known}")
        return table[key]

    return look_up


def _index_in(plan: Plan, states: Iterable[Any], convert: Function = to_text) -> Function:
    if not (table := {state: index for index, state in enumerate(states)}):
        raise ValueError("its column has no categories")
    plan.charge(len(table) // 100)
    return _lookup(table, convert)


def _category_index(plan: Plan, saved: Saved) -> None:
    states = source_of(plan, saved).states
    change(plan, saved, "Integer", _index_in(plan, states), low=0, high=len(states) - 1)


def _one_hot(is_integer: bool, plan: Plan, saved: Saved) -> None:
    old = source_of(plan, saved)
    states: Any = old.states
    if is_integer:
        states = range(saved.number("minValue", "Integer"), saved.number("maxValue", "Integer") + 1)
    plan.charge(len(states))
    index = plan.compute(_index_in(plan, states, to_int if is_integer else to_text), old)
    places = [plan.compute(partial(_is_at, at), index) for at in range(len(states))]
    names = [f"{old.name[:1000]}[{state}]" for state in states]
    plan.put(old, *(Column(n, "Integer", p, 0, 1) for n, p in zip(names, places, strict=True)))


def _is_at(at: int, index: int) -> int:
    return int(at == index)


def _pivot(plan: Plan, saved: Saved) -> None:
    key, source = plan.named([saved.text("keyColumn"), saved.text("valueColumn")])
    index, default = plan.compute(_index_in(plan, key.states), key), saved.constant("defaultValue")
    new = []
    for at, state in enumerate(key.states):
        place = plan.compute(lambda i, value, at=at: value if i == at else default, index, source)
        new.append(replace(source, name=f"{key.name[:1000]}[{state}]", place=place))
    plan.columns = [column for column in plan.columns if column is key or column is not source]
    plan.put(key, *new)


def _integer_category(plan: Plan, saved: Saved) -> None:
    names = {to_int(key): name for key, name in saved.mapping("map").items()}
    change(plan, saved, "Categorical", _lookup(names, to_int), states=tuple(names.values()))


def _string_category(plan: Plan, saved: Saved) -> None:
    old, states = source_of(plan, saved), tuple(saved.texts("stateNames"))
    plan.put(old, Column(old.name, "Categorical", old.place, states=states))


def _first_digit(plan: Plan, saved: Saved) -> None:
    old, name = plan.column(saved.text("inputColumn")), saved.text("outputColumn")
    other = saved.choice("mode", {"INCLUDE_OTHER_CATEGORY": ["Other"], "EXCEPTION_ON_INVALID": []})

    def digit(value: Value) -> str:
        if not (found := re.findall("^-?([0-9])", to_text(value)) or other):
            raise ValueError(f"{to_text(value)[:40]!r} does not begin with a digit")
        return found[0]

    new = Column(name, "Categorical", plan.compute(digit, old), states=(*"0123456789", *other))
    plan.put(old, *([new] if name == old.name else [old, new]))


def _category_set(plan: Plan, saved: Saved) -> None:
    old, tokens = source_of(plan, saved), saved.texts("categoryTokens")
    index, delimiter = _index_in(plan, tokens), plan.pattern(saved.text("delimiter"))
    present = plan.compute(lambda value: set(map(index, delimiter.split(to_text(value)))), old)
    new = []
    for at, name in zip(range(len(tokens)), saved.texts("newColumnNames"), strict=True):
        place = plan.compute(lambda found, at=at: to_text(at in found), present)
        new.append(Column(name, "Categorical", place, states=_TRUTHS))
    plan.put(old, *new)


def _either(test: bool | Failure, yes: Value, no: Value) -> Value:
    if isinstance(test, Failure):
        return test
    return yes if test else no


def _choose(plan: Plan, old: Column, test: int, yes: Column | int, no: Column | int) -> None:
    plan.put(old, replace(old, place=plan.compute(_either, test, yes, no, takes_failures=True)))


def _replace_integer(only_empty: bool, plan: Plan, saved: Saved) -> None:
    old, value = source_of(plan, saved), saved.number("value", "Integer")
    test = plan.compute(lambda x: not to_text(x), old) if only_empty else any_invalid(plan, [old])
    _choose(plan, old, test, plan.compute(lambda: value), old)


def _conditional(yes: str, no: str, plan: Plan, saved: Saved) -> None:
    """`yes` and `no` are the keys of a column or of a constant."""

    def source(key: str) -> Column | int:
        if "column" in key.lower():
            return plan.column(saved.text(key))
        value = saved.constant(key)
        return plan.compute(lambda: value)

    old = plan.column(saved.text("columnToReplace"))
    _choose(plan, old, condition(plan, saved.part("condition")), source(yes), source(no))


STEPS: dict[str, Step] = {
    "RemoveColumns": partial(_select, "columnsToRemove", False),
    "RemoveAllColumnsExceptFor": partial(_select, "columnsToKeep", True),
    "RenameColumns": _rename,
    "ReorderColumns": _reorder,
    "DuplicateColumns": _duplicate,
    "AddConstantColumn": _constant,
    "CategoricalToInteger": _category_index,
    "CategoricalToOneHot": partial(_one_hot, False),
    "IntegerToOneHot": partial(_one_hot, True),
    "IntegerToCategorical": _integer_category,
    "StringToCategorical": _string_category,
    "StringListToCategoricalSet": _category_set,
    "FirstDigit": _first_digit,
    "Pivot": _pivot,
    "ReplaceEmptyIntegerWithValue": partial(_replace_integer, True),
    "ReplaceInvalidWithInteger": partial(_replace_integer, False),
    "ConditionalReplaceValue": partial(_conditional, "newValue", "columnToReplace"),
    "ConditionalReplaceValueWithDefault": partial(_conditional, "yesVal", "noVal"),
    "ConditionalCopyValue": partial(_conditional, "sourceColumn", "columnToReplace"),
}
