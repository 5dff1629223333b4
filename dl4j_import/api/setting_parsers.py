"""The kinds of value that a setting can have, each with its parsers for a flag and for TOML."""

from __future__ import annotations

import json
import re
from argparse import Action, ArgumentError, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from dl4j_converters.errors import ModelError
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index
from dl4j_converters.network.types import Shape
from dl4j_converters.options import are_java_values, is_line


class Parsers(NamedTuple):
    # The keywords of argparse's `add_argument`.
    flag: Mapping[str, Any]
    # It gives None for a value that it does not take.
    toml: Callable[[Any], Any]
    # What `toml` takes, for the error.
    expected: str


def release(text: str) -> str:
    try:
        return RELEASES[release_index(text)]
    except ModelError as error:
        raise ArgumentTypeError(str(error)) from None


def named_shape(text: str) -> tuple[str | None, Shape]:
    name, equals, sizes = text.rpartition("=")
    words = re.split(r"\s*[,x]\s*", sizes.strip("()[], "))
    if not all(re.fullmatch(r"[1-9][0-9]{0,17}|\?|None|-1", word) for word in words):
        raise ArgumentTypeError(f"expected sizes such as 3,224,224 or 8,?, not {sizes!r}")
    return name if equals else None, tuple(int(word) if word.isdigit() else None for word in words)


class _AddShape(Action):
    """Gathers the shapes into a list or, if they have names, into a dict."""

    def __call__(self, parser: Any, arguments: Any, value: Any, flag: Any = None) -> None:
        name, shape = value
        shapes: Any = getattr(arguments, self.dest) or ([] if name is None else {})
        if isinstance(shapes, list) != (name is None) or name in shapes:
            raise ArgumentError(None, f"name every {flag} once, or none of them")
        setattr(arguments, self.dest, [*shapes, shape] if name is None else shapes | {name: shape})


def named_value(text: str) -> tuple[str, Any]:
    name, _, spelled = map(str.strip, text.partition("="))
    if not (name and spelled):
        raise ArgumentTypeError(f"expected a name and a value, such as numInputs=7, not {text!r}")
    for parse in (int, float, json.loads):
        with suppress(ValueError):
            if are_java_values({name: (value := parse(spelled))}):
                return name, value
    return name, spelled


class _AddValue(Action):
    def __call__(self, parser: Any, arguments: Any, pair: Any, flag: Any = None) -> None:
        name, value = pair
        values = getattr(arguments, self.dest) or {}
        if name in values:
            raise ArgumentError(self, f"{name} is given twice")
        setattr(arguments, self.dest, values | {name: value})


def line_number(text: str) -> int:
    if not (text.isdecimal() and is_line(int(text))):
        raise ArgumentTypeError(f"expected a line's number, from 1, not {text!r}")
    return int(text)


def path(value: Any) -> Any:
    return str(PurePosixPath(value)) if isinstance(value, str) and value else None


def _shape(value: Any) -> Any:
    if not (isinstance(value, list) and value):
        return None
    is_sound = all(size in ("?", -1) or (type(size) is int and size > 0) for size in value)
    return tuple(None if size in ("?", -1) else size for size in value) if is_sound else None


def _shapes(value: Any) -> Any:
    if isinstance(value, dict):
        named = {name: _shape(each) for name, each in value.items()}
        return None if None in named.values() else named
    if isinstance(value, list) and value and all(map(_shape, value)):
        return list(map(_shape, value))
    return _shape(value)


def names(value: Any) -> Any:
    is_list = isinstance(value, list) and all(isinstance(each, str) for each in value)
    return tuple(value) if is_list else None


def _boolean(value: Any) -> Any:
    return value if isinstance(value, bool) else None


def one_of(*choices: str) -> Parsers:
    expected = " or ".join(f'"{each}"' for each in choices)
    return Parsers({"choices": choices}, lambda x: x if x in choices else None, expected)


SWITCH = Parsers({"action": "store_true"}, _boolean, "true or false")
SWITCH_OFF = SWITCH._replace(flag={"action": "store_false"})
YES_OR_NO = SWITCH._replace(flag={"action": BooleanOptionalAction, "default": None})
FILES = Parsers({"metavar": "FILE", "action": "append", "default": []}, path, "a path in quotes")
FILE_OR_NONE = Parsers(
    {"metavar": "FILE"}, lambda x: x if x is False else path(x), "a path in quotes, or false"
)
NORMALIZER = Parsers({"metavar": "FILE|KIND"}, path, 'a path in quotes, or a kind such as "image"')
RELEASE = Parsers(
    {"metavar": "RELEASE", "type": release}, lambda x: RELEASES[release_index(x)], "a release"
)
SHAPES = Parsers(
    {"metavar": "[NAME=]3,224,224", "type": named_shape, "action": _AddShape},
    _shapes,
    'sizes such as [3, 224, 224] or [8, "?"], or { name = [sizes] }',
)
JAVA_VALUES = Parsers(
    {"metavar": "NAME=N", "type": named_value, "action": _AddValue},
    lambda x: x if are_java_values(x) else None,
    'values by name, such as { numInputs = 7, "Config.rate" = 0.1 }',
)
LINE = Parsers(
    {"metavar": "N", "type": line_number}, lambda x: x if is_line(x) else None, "a line's number"
)
MASKED_INPUTS = Parsers(
    {"metavar": "NAME", "action": "append", "default": None, "dest": "masked_input"},
    names,
    "a list of the inputs' names in quotes",
)
