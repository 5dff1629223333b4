"""Prints Python expressions as ruff's formatter would.

What does not fit on one line gets a line for each item and a last comma, which ruff leaves alone at
any line length from its default up. A plain `str` always becomes a literal; only `Code` is code.
"""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

WIDTH = 88
INDENT = "    "


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Call:
    function: Code | Call
    arguments: Sequence[Any] = ()
    keywords: Mapping[str, Any] = field(default_factory=dict)


def statement(start: str, value: Any) -> list[str]:
    """The lines of `start` and `value`, in the body of a function."""
    return _lines(INDENT, start, value, "")


def wrapped(text: str, first: str = "", later: str | None = None) -> list[str]:
    later = first if later is None else later
    return textwrap.wrap(
        text, WIDTH, initial_indent=first, subsequent_indent=later, break_on_hyphens=False
    )


def table(name: str, numbers: Sequence[Any]) -> list[str]:
    """A constant whose lines are filled, where ruff would give each number its own."""
    rows = wrapped(" ".join(f"{flat(number)}," for number in numbers), INDENT)
    return ["# fmt: off", f"{name} = [", *rows, "]", "# fmt: on"]


def flat(value: Any) -> str:
    if brackets := _brackets(value):
        opening, items, closing = brackets
        head = flat(value.function) if isinstance(value, Call) else ""
        comma = "," if isinstance(value, tuple) and len(value) == 1 else ""
        return f"{head}{opening}{', '.join(k + flat(v) for k, v in items)}{comma}{closing}"
    if isinstance(value, Code):
        return value.text
    if isinstance(value, str):
        quote = "'" if value.count('"') > value.count("'") else '"'
        escaped = value.encode("unicode_escape").decode().replace(quote, f"\\{quote}")
        return f"{quote}{escaped}{quote}"
    if isinstance(value, float):
        return repr(value).replace("e+", "e") if math.isfinite(value) else f'float("{value}")'
    if value is None or isinstance(value, int):
        return repr(value)
    raise TypeError(f"a value of type {type(value).__name__} has no form in source code")


def _brackets(value: Any) -> tuple[str, list[tuple[str, Any]], str] | None:
    """The opening bracket, each item with the text before it, and the closing bracket."""
    if isinstance(value, Call):
        if odd := [key for key in value.keywords if not key.isidentifier()]:
            raise TypeError(f"{odd[0]!r} cannot be the name of an argument")
        keywords = [(f"{key}=", each) for key, each in value.keywords.items()]
        return "(", [*(("", each) for each in value.arguments), *keywords], ")"
    if isinstance(value, dict):
        return "{", [(f"{flat(key)}: ", each) for key, each in value.items()], "}"
    if isinstance(value, list | tuple):
        opening, closing = "[]" if isinstance(value, list) else "()"
        return opening, [("", each) for each in value], closing
    return None


def _lines(indent: str, start: str, value: Any, end: str) -> list[str]:
    line, brackets = f"{indent}{start}{flat(value)}{end}", _brackets(value)
    if len(line) <= WIDTH or not brackets:
        return [line]
    opening, items, closing = brackets
    head = [f"{indent}{start}"]
    if isinstance(value, Call):
        # In `Layer(...)(x)` the settings are spread out first, and the inputs only if need be.
        inputs = flat(Call(Code(""), value.arguments, value.keywords))
        head = _spread(indent, start, value.function)
        if len(head) > 1 and len(head[-1] + inputs + end) <= WIDTH:
            return [*head[:-1], head[-1] + inputs + end]
    if not items:
        return [line]
    return [*head[:-1], head[-1] + opening, *_items(indent, items), f"{indent}{closing}{end}"]


def _spread(indent: str, start: str, function: Code | Call) -> list[str]:
    brackets = _brackets(function)
    if not (isinstance(function, Call) and brackets and brackets[1]):
        return [f"{indent}{start}{flat(function)}"]
    first = f"{indent}{start}{flat(function.function)}("
    return [first, *_items(indent, brackets[1]), f"{indent})"]


def _items(indent: str, items: list[tuple[str, Any]]) -> list[str]:
    return [line for key, each in items for line in _lines(indent + INDENT, key, each, ",")]
