"""A migration as one page that needs no other file and runs no script."""

from __future__ import annotations

import json
import math
import textwrap
from collections import Counter
from collections.abc import Sequence
from functools import partial
from importlib.resources import files

from dl4j_converters.network.types import format_shape
from dl4j_import.inspection.drawing import Box, svg
from dl4j_import.migration.manifest import GENERATOR, Migration, Row, unproved

MARK = f'<meta name="generator" content="{GENERATOR}">'
# What needs attention comes first in the list of models.
_ORDER = ("mismatch", "refused", "undecided", "untrained", "converted")
_MEANINGS = {
    "converted": "Written with the trained parameters.",
    "untrained": "No parameters were found, so the weights are random.",
    "undecided": "Not written until you answer what its files leave open.",
    "refused": "Not written, or not in every format.",
    "mismatch": "Written, but the results differ from DL4J's.",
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
        "dedent": textwrap.dedent,
        "json": partial(json.dumps, ensure_ascii=False),
        "shape": lambda shape: "" if shape is None else format_shape(shape),
        "error": lambda error: f"{error:.1e}" if error not in (None, math.inf) else "unbounded",
    }
    template = files(__package__).joinpath("report.html.jinja").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        mark=Markup(MARK),
        run=migration,
        models=sorted(migration.models, key=lambda model: _ORDER.index(model.status)),
        counts=Counter(model.status for model in migration.models),
        unproved=unproved(migration),
        meanings=_MEANINGS,
    )
