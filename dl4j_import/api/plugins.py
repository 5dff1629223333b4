"""Runs the Python files in which users register their own classes."""

from __future__ import annotations

import runpy
import traceback
from collections.abc import Sequence
from typing import Any

from dl4j_converters.errors import ModelError


def run_plugins(paths: Sequence[str]) -> None:
    for path in paths:
        run_file(path, "plugin")


def run_file(path: str, role: str) -> dict[str, Any]:
    """Gives the names that the file defines."""
    try:
        return runpy.run_path(path)
    except Exception as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise ModelError(f"{role} {place}: {type(error).__name__}: {error}") from error
