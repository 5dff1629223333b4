"""Spells corrections as TOML, so that `read_corrections` gives the same values back."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any


def as_toml(
    source: str, correction: Mapping[str, Any], remarks: Mapping[str, str] | None = None
) -> str:
    """One model's entry. `remarks` has a comment for some keys, such as where a value was found."""
    lines = [toml_line(key, value, (remarks or {}).get(key)) for key, value in correction.items()]
    return "\n".join([heading(source), *lines, ""])


def toml_line(key: str, value: Any, remark: str | None = None) -> str:
    line = f"{key} = {_value(value)}"
    return f"{line}  # {one_line(remark)}" if remark else line


def heading(source: str) -> str:
    return f"[{quoted(source)}]"


def quoted(text: str) -> str:
    # It is the one character that JSON takes as it is and TOML does not.
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def one_line(text: str) -> str:
    """A line break in a name would end a comment."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _value(value: Any) -> str:
    """TOML has no None: it is "?" for a size that may vary, and elsewhere false."""
    if isinstance(value, Mapping):
        pairs = (f"{quoted(name)} = {_value(each)}" for name, each in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(_value('?' if each is None else each) for each in value)}]"
    if isinstance(value, PurePath):
        return quoted(value.as_posix())
    if isinstance(value, str):
        return quoted(value)
    return json.dumps(False if value is None else value)
