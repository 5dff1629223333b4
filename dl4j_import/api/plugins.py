"""Runs the Python files in which users register their own classes."""

from __future__ import annotations

import runpy
import traceback
from collections.abc import Sequence

from dl4j_converters.errors import ModelError


def run_plugins(paths: Sequence[str]) -> None:
    for path in paths:
        try:
            runpy.run_path(path)
        except Exception as error:
            lines = [
                f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == path
            ]
            place = f"{path}, line {lines[-1]}" if lines else path
            raise ModelError(f"plugin {place}: {type(error).__name__}: {error}") from error
