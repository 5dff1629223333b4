"""The one table of settings, and how each is spelled as a flag and in the TOML file."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from dl4j_converters.options import Options
from dl4j_import.api import setting_parsers as parsers
from dl4j_import.api.data_settings import DATA_SETTINGS
from dl4j_import.api.model_settings import MODEL_SETTINGS
from dl4j_import.api.setting_row import READING, Setting

SETTINGS = (*MODEL_SETTINGS, *DATA_SETTINGS)
_OPTION_NAMES = {each.name for each in fields(Options)}
KEY_OF_NAME = {row.name: row.key for row in SETTINGS if row.key}
NAME_OF_KEY = {key: name for name, key in KEY_OF_NAME.items()}


def option_rows(command: str) -> list[Setting]:
    """List the settings of a command that are fields of `Options`."""
    return [row for row in SETTINGS if command in row.commands and row.name in _OPTION_NAMES]


def reading_options(**keywords: Any) -> dict[str, Any]:
    """Refuse a keyword that is not an option for reading a model, and pass the others on."""
    if unknown := keywords.keys() - {row.name for row in SETTINGS if row.heading == READING}:
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    return keywords


def options_of(correction: Mapping[str, Any], **opened: Any) -> Options:
    """Make `Options` of values by TOML key. `opened` replaces those that name files."""
    named = {NAME_OF_KEY.get(key): value for key, value in correction.items()}
    return Options(**{name: named[name] for name in _OPTION_NAMES if name in named} | opened)


def as_flags(name: str, value: Any, command: str | None = None) -> list[str]:
    """Spell a setting as words of a command line. There are none if `command` lacks it."""
    rows = [row for row in SETTINGS if row.name == name and command in (None, *row.commands)]
    if not rows or value is None:
        return []
    if isinstance(value, bool):
        row = rows[0]
        if row.parsers is parsers.YES_OR_NO:
            return [row.flag if value else row.flag.replace("--", "--no-")]
        return (
            [row.flag] if row.parsers is (parsers.SWITCH if value else parsers.SWITCH_OFF) else []
        )
    if rows[-1].parsers is parsers.SHAPES:
        value = _shape_texts(value)
    if rows[-1].parsers is parsers.JAVA_VALUES:
        value = [f"{name}={json.dumps(each)}" for name, each in value.items()]
    values = value if isinstance(value, list | tuple) else [value]
    return [word for each in values for word in (rows[-1].flag, str(each))]


def _shape_texts(shapes: Any) -> list[str]:
    if isinstance(shapes, Mapping):
        return [f"{name}={_shape_texts(shape)[0]}" for name, shape in shapes.items()]
    several = shapes if isinstance(shapes[0], list | tuple) else [shapes]
    return [",".join(str(size or "?") for size in shape) for shape in several]
