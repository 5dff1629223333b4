"""A model's open choices, as rows of the manifest and as lines for the corrections file."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from dl4j_converters.errors import Candidate, Choice
from dl4j_import.api.settings import KEY_OF_NAME
from dl4j_import.api.toml_text import heading, one_line, toml_line
from dl4j_import.migration.corrections import Corrections
from dl4j_import.migration.manifest import MigratedModel, Row

HOW_TO_ANSWER = "For each question, remove the # before one answer."
_NUMERIC = {"input_shape", "image_shape", "max_length", "window", "threshold", "overlap"}


def choice_row(choice: Choice) -> Row:
    return {
        "option": choice.option,
        "key": KEY_OF_NAME.get(choice.option, choice.option),
        "question": choice.question,
        "look_up": choice.look_up,
        "candidates": [{"value": c.value, "meaning": c.meaning} for c in choice.candidates],
    }


def with_values_together(choices: Sequence[Choice], stated: Mapping[str, Any]) -> list[Choice]:
    """TOML takes the key `values` once, so one line has all of them, and those that are stated."""
    if not (asked := [each for each in choices if each.option == "values"]):
        return list(choices)
    values = dict(stated)
    for each in asked:
        values |= dict.fromkeys(each.candidates[0].value, "N")
    question = " ".join(each.question for each in asked)
    look_up = " ".join(dict.fromkeys(each.look_up for each in asked))
    answer = Candidate(values, "put each value in place of its N")
    others = [each for each in choices if each.option != "values"]
    return [Choice("values", question, (answer,), look_up), *others]


def question_lines(choices: Iterable[Row]) -> Iterator[str]:
    """Every answer is a comment, so that pasting the lines settles nothing unread."""
    for choice in choices:
        question = one_line(f"{choice['question']} {choice['look_up']}")
        yield from textwrap.wrap(
            question, 96, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False
        )
        for each in choice["candidates"]:
            yield offer_line(choice["key"], each["value"], each["meaning"])


def offer_line(key: str, value: Any, meaning: str) -> str:
    """A word in capitals that stands for a number gets no quotes, since the number takes none."""
    line = f"# {toml_line(key, value, meaning)}"
    if key == "values":
        return line.replace(' = "N"', " = N")
    return re.sub(r'"([A-Z]+)"', r"\1", line) if key in _NUMERIC else line


def stated_heading(model: MigratedModel, corrections: Corrections) -> str | None:
    """The heading that the model or a copy of it already has. TOML allows no second one."""
    names = (model.source, *model.copies)
    return next((heading(name) for name in names if name in corrections.by_source), None)


def questionnaire(models: Iterable[MigratedModel], corrections: Corrections) -> Iterator[str]:
    """The questions of all models, as paragraphs that say where each is to be pasted."""
    entries = []
    for model in (each for each in models if each.choices):
        lines = "\n".join(question_lines(model.choices))
        if stated := stated_heading(model, corrections):
            yield f"In {corrections.path}, put this right under {stated}. {HOW_TO_ANSWER}"
            yield lines
        else:
            entries.append(f"{heading(model.source)}\n{lines}")
    if entries:
        yield f"Put this at the end of {corrections.path}. {HOW_TO_ANSWER}"
        yield from entries
