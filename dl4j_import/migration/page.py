"""A migration as one page that needs no other file and runs no script."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from importlib.resources import files

from dl4j_converters.network.types import format_shape
from dl4j_import.api.toml_text import toml_line
from dl4j_import.inspection.drawing import Box, svg
from dl4j_import.migration.manifest import (
    GENERATOR,
    OUTCOMES,
    Migration,
    Row,
    outcome,
    outcome_counts,
    rests_on_assumption,
    unproved,
)
from dl4j_import.migration.recorded import LINKS

MARK = f'<meta name="generator" content="{GENERATOR}">'
# What needs attention comes first in the list of models.
_ORDER = ("mismatch", "refused", "undecided", "kept", "untrained", "converted", "proven")
# They tell the outcomes apart in grey print, and for readers who do not see the colours.
_SIGNS = {
    "proven": "✓",
    "converted": "○",
    "untrained": "∅",
    "undecided": "?",
    "kept": "✎",
    "refused": "✕",
    "mismatch": "≠",
    "skipped": "»",
    "pending": "…",
}


def render(migration: Migration) -> str:
    from jinja2 import Environment, StrictUndefined
    from markupsafe import Markup

    def picture(graph: Sequence[Row], number: int) -> str:
        # `svg` escapes every name.
        return Markup(svg([Box(**row) for row in graph], f"tip-{number}"))

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "picture": picture,
        "outcome": outcome,
        "rests_on_assumption": rests_on_assumption,
        "dedent": textwrap.dedent,
        "toml_line": toml_line,
        "shape": lambda shape: "" if shape is None else format_shape(shape),
        "error": lambda error: f"{error:.1e}" if error not in (None, math.inf) else "unbounded",
    }
    template = files(__package__).joinpath("report.html.jinja").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        mark=Markup(MARK),
        run=migration,
        models=sorted(migration.models, key=lambda model: _ORDER.index(outcome(model))),
        counts=outcome_counts(migration),
        ready=sum(model.ready for model in migration.models),
        unproved=unproved(migration),
        meanings=OUTCOMES,
        signs=_SIGNS,
        links=LINKS,
    )
