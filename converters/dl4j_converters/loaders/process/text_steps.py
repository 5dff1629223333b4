"""The transforms of strings and times."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from dl4j_converters.loaders.process import times
from dl4j_converters.loaders.process.patterns import require_short
from dl4j_converters.loaders.process.plan import Column, Plan
from dl4j_converters.loaders.process.saved import Saved, unsupported
from dl4j_converters.loaders.process.step import Step, append, change, source_of
from dl4j_converters.loaders.process.values import (
    OPERATIONS,
    Value,
    to_long,
    to_text,
)


def _string(make: Callable[[Saved], Callable[[str], str]], plan: Plan, saved: Saved) -> None:
    function = make(saved)
    change(plan, saved, "String", lambda value: function(to_text(value)))


def _replace_string(plan: Plan, saved: Saved) -> None:
    _string(lambda _: str, plan, saved)
    for source, replacement in saved.mapping("map").items():
        change(plan, saved, "String", plan.pattern(source).replacer(replacement))


def _map_strings(saved: Saved) -> Callable[[str], str]:
    table = saved.mapping("map")
    return lambda text: table.get(text, text)


def _map_other_strings(saved: Saved) -> Callable[[str], str]:
    kept, other = set(saved.texts("exceptions")), saved.text("newValue")
    return lambda text: text if text in kept else other


def _with_text(key: str, function: Callable[[str, str], str]) -> Step:
    return partial(_string, lambda saved: partial(function, saved.text(key)))


def _concatenate(plan: Plan, saved: Saved) -> None:
    delimiter, columns = saved.text("delimiter"), plan.named(saved.texts("columnsToConcatenate"))

    def join(*values: Value) -> str:
        texts = [to_text(value) for value in values]
        require_short(sum(len(text) + len(delimiter) for text in texts))
        return delimiter.join(texts)

    append(plan, saved, "String", plan.compute(join, *columns))


def _string_to_time(plan: Plan, saved: Saved) -> None:
    if not saved.has("timeFormat"):
        raise unsupported("guessing the pattern of a time")
    zone, locale = saved.text("timeZone"), saved.text("locale") if saved.has("locale") else "en"
    parse = times.parser(saved.text("timeFormat"), times.zone_of(zone), locale)
    low, high = saved.limit("minValidTime", "Time"), saved.limit("maxValidTime", "Time")
    change(plan, saved, "Time", lambda x: parse(to_text(x)), low=low, high=high, zone=zone)


def _time_math(plan: Plan, saved: Saved) -> None:
    operation, zone = saved.choice("mathOp", OPERATIONS), source_of(plan, saved).zone
    span = saved.number("timeQuantity", "Long") * saved.choice("timeUnit", times.MILLISECONDS)
    change(plan, saved, "Time", lambda x: to_long(operation(to_long(x), span)), zone=zone)


def _derive_from_time(plan: Plan, saved: Saved) -> None:
    source, before = plan.named([saved.text("columnName"), saved.text("insertAfter")])
    time, new = plan.compute(to_long, source), []
    local = plan.compute(partial(times.moment, zone=times.zone_of(source.zone)), time)
    for each in saved.get("derivedColumns", list):
        derived = Saved(each, "DerivedColumn")
        if derived.choice("columnType", {"String": True, "Integer": False}):
            zone = times.zone_of(derived.text("dateTimeZone"))
            place = plan.compute(times.printer(derived.text("format"), zone), time)
        else:
            field = Saved(derived.get("fieldType", dict), "DateTimeFieldType")
            place = plan.compute(field.choice("fieldType", times.FIELDS), local)
        new.append(Column(derived.text("columnName"), derived.text("columnType"), place))
    plan.put(before, before, *new)


_CASES = {"LOWER": str.lower, "UPPER": str.upper}
STEPS: dict[str, Step] = {
    "ConvertToString": partial(_string, lambda _: str),
    "AppendStringColumn": _with_text("toAppend", lambda end, text: text + end),
    "ReplaceEmptyString": _with_text("value", lambda other, text: text or other),
    "ChangeCaseString": partial(_string, lambda saved: saved.choice("caseType", _CASES)),
    "RemoveWhiteSpace": partial(_string, lambda _: partial(re.compile(r"(?a)\s").sub, "")),
    "StringMap": partial(_string, _map_strings),
    "MapAllStringsExceptList": partial(_string, _map_other_strings),
    "ReplaceString": _replace_string,
    "ConcatenateStringColumns": _concatenate,
    "StringToTime": _string_to_time,
    "TimeMathOp": _time_math,
    "DeriveColumnsFromTime": _derive_from_time,
}
