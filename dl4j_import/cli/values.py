"""Turns the text that follows a flag into its value."""

from __future__ import annotations

import argparse
from contextlib import suppress

from dl4j_converters import limits


def not_empty(text: str) -> str:
    """An unset shell variable would otherwise mean the current folder."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return text


def limit(text: str) -> tuple[str, float]:
    name, _, number = text.partition("=")
    name = name.replace("-", "_")
    with suppress(ValueError):
        if name in limits.NAMES and float(number) > 0:
            return name, float(number)
    raise argparse.ArgumentTypeError(
        f"expected NAME=N with a positive N and one of {', '.join(limits.NAMES)}, not {text!r}"
    )
