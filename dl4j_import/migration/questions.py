"""A model's open choices, as rows of the manifest and as lines for the corrections file."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterable, Iterator

from dl4j_converters.errors import Choice
from dl4j_import.api.settings import KEY_OF_NAME
from dl4j_import.migration.corrections import heading
from dl4j_import.migration.manifest import MigratedModel, Row

HOW_TO_ANSWER = "For each question, remove the # before one answer."


def choice_row(choice: Choice) -> Row:
    return {
        "option": choice.option,
        "key": KEY_OF_NAME.get(choice.option, choice.option),
        "question": choice.question,
        "look_up": choice.look_up,
        "candidates": [{"value": c.value, "meaning": c.meaning} for c in choice.candidates],
    }


def question_lines(model: MigratedModel) -> Iterator[str]:
    """Every answer is a comment, so that pasting the lines settles nothing unread."""
    for choice in model.choices:
        question = _comment(f"{choice['question']} {choice['look_up']}")
        yield from textwrap.wrap(
            question, 96, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False
        )
        for each in choice["candidates"]:
            value = json.dumps(each["value"], ensure_ascii=False)
            yield f"# {choice['key']} = {value}  # {_comment(each['meaning'])}"


def questionnaire(models: Iterable[MigratedModel]) -> str:
    """The entries of all models that have open choices."""
    entries = ([heading(each.source), *question_lines(each)] for each in models if each.choices)
    return "\n\n".join(map("\n".join, entries))


def _comment(text: str) -> str:
    """A line break in a name would end the comment."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
