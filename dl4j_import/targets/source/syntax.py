"""Turns values into Python source. A `str` always becomes a literal; only an `ast` node is code."""

from __future__ import annotations

import ast
import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from dl4j_import.inspection.formatter import WIDTH

INDENT = "    "


def expression(value: Any) -> ast.expr:
    """The syntax tree of plain data, which may hold trees."""
    if isinstance(value, ast.expr):
        return value
    if isinstance(value, dict):
        return ast.Dict([*map(expression, value)], [*map(expression, value.values())])
    if isinstance(value, list | tuple):
        return (ast.List if isinstance(value, list) else ast.Tuple)([*map(expression, value)])
    if isinstance(value, str):
        # As a Constant, it would keep letters that only look like ASCII.
        return ast.Name(ascii(str.__str__(value)))
    if isinstance(value, float) and not math.isfinite(value):
        return call(ast.Name("float"), [str(value)], {})
    if value is None or isinstance(value, int | float):
        return ast.Constant(value)
    raise TypeError(f"a value of type {type(value).__name__} has no form in source code")


def call(function: ast.expr, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> ast.Call:
    if odd := [key for key in keywords if not key.isidentifier()]:
        raise TypeError(f"{odd[0]!r} cannot be the name of an argument")
    named = [ast.keyword(key, expression(value)) for key, value in keywords.items()]
    return ast.Call(function, [*map(expression, arguments)], named)


def statement(start: str, value: Any) -> str:
    """The unformatted line of `start` and `value`, in the body of a function."""
    line = INDENT + start + ast.unparse(expression(value))
    layer = getattr(value, "func", None)
    if len(line) > WIDTH and isinstance(layer, ast.Call):
        # Ruff would break `Layer(...)(x)` at the `x`. A last comma spreads the settings instead.
        return line.replace(settings := ast.unparse(layer), f"{settings[:-1]},)", 1)
    return line


def wrapped(text: str, first: str = "", later: str | None = None) -> list[str]:
    """Breaks prose into lines, which ruff does not do. `first` and `later` start the lines."""
    later = first if later is None else later
    return textwrap.wrap(
        text, WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False
    )
