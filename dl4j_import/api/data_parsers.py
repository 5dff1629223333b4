"""The kinds of value that the settings of the data have, with parsers for a flag and for TOML."""

from __future__ import annotations

import csv
import os
import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dl4j_converters.containers.text import check_encoding
from dl4j_converters.network.types import Shape
from dl4j_import.api.setting_parsers import Parsers, named_shape, names, path

LOADERS = ("images", "table", "sequences", "sentences")
_LIKE_A_FILE = re.compile(r".*\.(txt|csv|tsv|names|labels|json)|(\.{0,2}|~|\w:)[/\\].*", re.I)


def at_least(least: int, kind: type = int) -> Any:
    def number(text: str) -> Any:
        if not kind(text) >= least:
            raise ArgumentTypeError(f"must be {least} or more, not {text}")
        return kind(text)

    return number


def encoding(text: str) -> str:
    try:
        check_encoding(text)
    except ValueError:
        raise ArgumentTypeError(f"expected a charset such as cp1252, not {text!r}") from None
    return text


def columns(text: str) -> Any:
    ends = tuple(int(end) if re.fullmatch(r"-?[0-9]+", end) else end for end in text.split(":", 1))
    return ends if len(ends) > 1 else ends[0]


def column_list(text: str) -> tuple[int | str, ...]:
    """A name in double quotes may hold a comma, or be a number."""
    cell = r'\s*(?:"((?:[^"]|"")*)"|([^,"]+?))\s*'
    if not re.fullmatch(f"{cell}(,{cell})*", text):
        raise ArgumentTypeError(f"expected columns such as width,age or 3,0, not {text!r}")
    return tuple(
        int(bare) if re.fullmatch(r"-?[0-9]+", bare) else bare or quoted.replace('""', '"')
        for quoted, bare in re.findall(f"{cell}(?:,|$)", text)
    )


def image_shape(text: str) -> Shape:
    _, shape = named_shape(text)
    if len(shape) != 3 or None in shape or shape[0] not in (1, 3, 4):
        raise ArgumentTypeError(
            f"expected 1, 3 or 4 channels, the height and the width, such as 1,28,28, not {text!r}"
        )
    return shape


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise ArgumentTypeError(f"must be from 0 to 1, not {text}")
    return float(text)


def function_in_file(text: str | None) -> tuple[str, str] | None:
    """Split `file.py:function`. Any other value of `loader` gives None."""
    file, _, name = (text or "").rpartition(":")
    return (file, name) if file.lower().endswith(".py") and name.isidentifier() else None


def loader(text: str) -> str:
    if text not in LOADERS and not function_in_file(text):
        raise ArgumentTypeError(f"expected {', '.join(LOADERS)} or FILE.py:FUNCTION, not {text!r}")
    return text


def labels(text: str) -> str | tuple[str, ...]:
    """A path, or else names with commas between them."""
    if "," not in text or os.path.lexists(text):
        return text
    folder = Path(text).parent
    if _LIKE_A_FILE.fullmatch(text) or (folder.name and os.path.lexists(folder)):
        raise ArgumentTypeError(
            f"{text!r} looks like a path, but there is no such file. Correct it or, if these are "
            "the names themselves, put each in double quotes"
        )
    (cells,) = csv.reader([" ".join(text.splitlines()).removesuffix(",")], skipinitialspace=True)
    listed = tuple(cell.strip() for cell in cells)
    if not (listed and all(listed)):
        raise ArgumentTypeError(f"a name is empty in {text!r}")
    return listed


def _like_flag(parse: Callable[[str], Any], *types: type) -> Callable[[Any], Any]:
    """Hold a TOML value of one of these types to the rules of its flag."""

    def parsed(value: Any) -> Any:
        try:
            return parse(str(value)) if type(value) in types else None
        except (ArgumentTypeError, ValueError):
            return None

    return parsed


def _columns(value: Any) -> Any:
    is_list = isinstance(value, list) and value and all(type(x) in (int, str) for x in value)
    return tuple(value) if is_list else None


def _label_column(value: Any) -> Any:
    if isinstance(value, list):
        return _columns(value) if len(value) == 2 else None
    return value if type(value) in (int, str) else None


def _data(value: Any) -> Any:
    if isinstance(value, list) and len(value) == 2 and all(map(path, value)):
        return tuple(map(path, value))
    return path(value)


def count(least: int) -> Parsers:
    flag = {"metavar": "N", "type": at_least(least)}
    return Parsers(flag, _like_flag(at_least(least), int), f"a whole number from {least}")


FILE = Parsers({"metavar": "FILE"}, path, "a path in quotes")
DATA = Parsers({}, _data, 'a path in quotes, or a pair such as ["features", "labels"]')
SHARE = Parsers(
    {"metavar": "X", "type": share}, _like_flag(share, int, float), "a number from 0 to 1"
)
LOADER = Parsers(
    {"metavar": "KIND|FILE.py:FUNCTION", "type": loader},
    _like_flag(loader, str),
    ", ".join(f'"{each}"' for each in LOADERS) + ' or "file.py:function"',
)
LABELS = Parsers(
    {"metavar": "PATH|A,B,C", "type": labels},
    lambda x: path(x) or names(x),
    "a path in quotes, or a list of names in quotes",
)
ENCODING = Parsers(
    {"metavar": "CHARSET", "type": encoding},
    _like_flag(encoding, str),
    'a charset such as "cp1252"',
)
IMAGE_SHAPE = Parsers(
    {"metavar": "1,28,28", "type": image_shape},
    _like_flag(image_shape, list),
    "1, 3 or 4 channels, the height and the width, such as [1, 28, 28]",
)
LABEL_COLUMN = Parsers(
    {"metavar": "COLUMN", "type": columns},
    _label_column,
    "an index, a name in quotes, or a range as [first, last]",
)
COLUMNS = Parsers(
    {"metavar": "A,B,C", "type": column_list}, _columns, "a list of indices or of names in quotes"
)
DECIMAL = Parsers(
    {"metavar": "MARK", "choices": (".", ",")},
    lambda x: x if x in (".", ",") else None,
    '"." or ","',
)
NOTHING = Parsers(
    {"action": "store_const", "const": False}, lambda x: x if x is False else None, "false"
)
