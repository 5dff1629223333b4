"""Fills in the project's templates, so that a user's text never becomes code."""

from __future__ import annotations

import ast
from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

from dl4j_import.inspection.formatter import formatted
from dl4j_import.targets.source.syntax import expression


def rendered(name: str, **values: Any) -> str:
    """In a Python file, each value becomes a literal. Other files get no text from the user."""
    is_python = name.endswith(".py")
    environment = Environment(
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        finalize=_literal if is_python else None,
    )
    template = files(__package__).joinpath("templates", f"{name}.jinja").read_text("utf-8")
    text = environment.from_string(template).render(values)
    return formatted(text) if is_python else text


def _literal(value: Any) -> str:
    return ast.unparse(expression(value))
