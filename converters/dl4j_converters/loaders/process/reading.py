"""Reads a saved TransformProcess into a plan, and refuses what cannot be run."""

from __future__ import annotations

from typing import Any

import numpy as np

from dl4j_converters.containers.entries import FileSource, source_name, stored_file
from dl4j_converters.containers.signatures import refuse_placeholder
from dl4j_converters.containers.text import plain_text
from dl4j_converters.errors import FileFormatError, located
from dl4j_converters.formats.dl4j import trees
from dl4j_converters.formats.dl4j.text import read_configuration
from dl4j_converters.loaders.process import column_steps, number_steps, text_steps
from dl4j_converters.loaders.process.conditions import any_invalid, condition
from dl4j_converters.loaders.process.plan import Column, Plan
from dl4j_converters.loaders.process.saved import Saved, unsupported
from dl4j_converters.loaders.process.values import NUMBERS

# By the name of the class, without "Transform".
STEPS = column_steps.STEPS | number_steps.STEPS | text_steps.STEPS
_COUNTING_FILTERS = ("FilterInvalidValues", "InvalidNumColumns", "InvalidNumCols")
_ADVICE = "expected the text that a TransformProcess gives with toJson() or toYaml()"


def read_process(file: FileSource, encoding: str | None = None) -> Plan:
    with located(source_name(file)), np.errstate(all="ignore"):
        tree = _tree(file, encoding)
        try:
            return _plan(tree)
        except (ValueError, OverflowError) as error:
            raise FileFormatError(f"its schema is damaged: {error}") from None


def _tree(file: FileSource, encoding: str | None) -> dict[str, Any]:
    entry = stored_file(file)
    with entry.guarded():
        refuse_placeholder(entry.head())
        trees.check_size(entry.size)
    # Categories are matched by their letters, so the charset must not be a guess.
    text = plain_text(entry.read(), _ADVICE, encoding)
    tree = read_configuration(stored_file(text.encode()))
    trees.check_tree(tree)
    if not (isinstance(tree, dict) and tree.keys() >= {"initialSchema", "actionList"}):
        raise FileFormatError(f"it lacks 'initialSchema' or 'actionList'; {_ADVICE}")
    return tree


def _plan(tree: dict[str, Any]) -> Plan:
    process = Saved(tree, "TransformProcess")
    schema = process.part("initialSchema").get("columns", list)
    plan = Plan([_column(Saved(each)) for each in schema])
    has_only_filters = True
    for number, action in enumerate(process.get("actionList", list), 1):
        with located(f"step {number}"):
            role, saved = _action(action)
            has_only_filters &= role == "filter"
            plan.drops_ragged_rows |= has_only_filters and saved.kind in _COUNTING_FILTERS
            plan.step = f"step {number} ({saved.kind})"
            plan.charge(1 + len(plan.columns) // 100)
            try:
                _add(plan, role, saved)
            except (ValueError, OverflowError) as error:
                raise FileFormatError(f"{saved.kind} is damaged: {error}") from None
    if not (plan.schema and plan.columns):
        raise FileFormatError("it has no columns")
    plan.expects_spaces = _has_padded_text(tree)
    return plan


def _column(saved: Saved) -> Column:
    name, kind = saved.text("name"), saved.kind.removesuffix("MetaData")
    if kind == "Categorical":
        return Column(name, kind, states=tuple(saved.texts("stateNames")))
    if kind == "String":
        low, high = saved.limit("minLength", "Integer"), saved.limit("maxLength", "Integer")
        regex = saved.text("regex") if saved.has("regex") else None
        return Column(name, kind, low=low, high=high, regex=regex)
    if kind == "Time":
        low, high = saved.limit("minValidTime", kind), saved.limit("maxValidTime", kind)
        return Column(name, kind, low=low, high=high, zone=saved.text("timeZone"))
    if kind in NUMBERS:
        low, high = saved.limit("minAllowedValue", kind), saved.limit("maxAllowedValue", kind)
        is_open = saved.has("allowInfinite") and saved.get("allowInfinite", bool)
        return Column(name, kind, low=low, high=high, allows_infinity=is_open)
    # 1.0.0-alpha misspells it.
    if kind in ("Boolean", "Boloean"):
        return Column(name, "Boolean")
    raise unsupported(f"the column {name[:40]!r} of the type {kind}")


def _action(tree: Any) -> tuple[str, Saved]:
    action = Saved(tree, "the step")
    roles = [key for key in tree if action.has(key) and key != "schema"]
    if len(roles) != 1:
        raise FileFormatError(f"expected one transform or filter, not {roles!r:.80}")
    if roles[0] not in ("transform", "filter"):
        raise unsupported(f"{roles[0][:40]}, which works on several rows at once,")
    return roles[0], action.part(roles[0])


def _add(plan: Plan, role: str, saved: Saved) -> None:
    if role == "transform" and (step := STEPS.get(saved.kind.replace("Transform", ""))):
        step(plan, saved)
    elif saved.kind == "ConditionFilter":
        plan.remove_rows_if(condition(plan, saved.part("condition")))
    elif saved.kind == "FilterInvalidValues":
        columns = plan.columns
        if not saved.get("filterAnyInvalid", bool):
            columns = plan.named(saved.texts("columnsToFilterIfInvalid"))
        plan.remove_rows_if(any_invalid(plan, columns))
    elif saved.kind not in _COUNTING_FILTERS:
        raise unsupported(saved.kind)


def _has_padded_text(tree: Any) -> bool:
    """A category such as " Private" shows that Java read the spaces after the commas."""
    if isinstance(tree, dict):
        return any(map(_has_padded_text, [*tree, *tree.values()]))
    if isinstance(tree, list):
        return any(map(_has_padded_text, tree))
    return isinstance(tree, str) and tree.strip() not in (tree, "")
