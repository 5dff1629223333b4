"""What the transforms share. Each adds to a plan what its saved form asks for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from dl4j_converters.loaders.process.plan import Column, Plan
from dl4j_converters.loaders.process.saved import Saved
from dl4j_converters.loaders.process.values import (
    Value,
)

Step = Callable[[Plan, Saved], None]
Function = Callable[[Value], Value]


def source_of(plan: Plan, saved: Saved) -> Column:
    return plan.column(saved.text("columnName"))


def change(plan: Plan, saved: Saved, kind: str, function: Function, **valid: Any) -> None:
    """Give the step's column a new value, and a new kind with the limits in `valid`."""
    old = source_of(plan, saved)
    plan.put(old, Column(old.name, kind, plan.compute(function, old), **valid))


def append(plan: Plan, saved: Saved, kind: str, place: int, **valid: Any) -> None:
    plan.columns.append(Column(saved.text("newColumnName"), kind, place, **valid))
