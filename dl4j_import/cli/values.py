"""Turns the text that follows a flag into its value."""

from __future__ import annotations

import argparse
import re
from contextlib import suppress
from typing import Any

from dl4j_converters import limits
from dl4j_converters.containers.text import check_encoding
from dl4j_converters.network.types import Shape
from dl4j_import.api.setting_parsers import named_shape


def at_least(least: int, kind: type = int) -> Any:
    def number(text: str) -> Any:
        if not kind(text) >= least:
            raise argparse.ArgumentTypeError(f"must be {least} or more, not {text}")
        return kind(text)

    return number


def not_empty(text: str) -> str:
    """An unset shell variable would otherwise mean the current folder."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return text


def encoding(text: str) -> str:
    try:
        check_encoding(text)
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"expected a charset such as cp1252, not {text!r}"
        ) from None
    return text


def columns(text: str) -> Any:
    ends = tuple(int(end) if re.fullmatch(r"-?[0-9]+", end) else end for end in text.split(":", 1))
    return ends if len(ends) > 1 else ends[0]


def column_list(text: str) -> list[int | str]:
    """A name in double quotes may hold a comma, or be a number."""
    cell = r'\s*(?:"((?:[^"]|"")*)"|([^,"]+?))\s*'
    if not re.fullmatch(f"{cell}(,{cell})*", text):
        raise argparse.ArgumentTypeError(f"expected columns such as width,age or 3,0, not {text!r}")
    return [
        int(bare) if re.fullmatch(r"-?[0-9]+", bare) else bare or quoted.replace('""', '"')
        for quoted, bare in re.findall(f"{cell}(?:,|$)", text)
    ]


def limit(text: str) -> tuple[str, float]:
    name, _, number = text.partition("=")
    name = name.replace("-", "_")
    with suppress(ValueError):
        if name in limits.NAMES and float(number) > 0:
            return name, float(number)
    raise argparse.ArgumentTypeError(
        f"expected NAME=N with a positive N and one of {', '.join(limits.NAMES)}, not {text!r}"
    )


def image_shape(text: str) -> Shape:
    _, shape = named_shape(text)
    if len(shape) != 3 or None in shape or shape[0] not in (1, 3, 4):
        raise argparse.ArgumentTypeError(
            f"expected 1, 3 or 4 channels, the height and the width, such as 1,28,28, not {text!r}"
        )
    return shape
