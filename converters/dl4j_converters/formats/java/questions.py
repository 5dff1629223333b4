"""Asking the user for the values that the source does not tell."""

from __future__ import annotations

import json
from collections.abc import Iterable

from dl4j_converters.errors import Candidate, Choice, ChoiceError, ModelError
from dl4j_converters.formats.java.values import Unknown, Variable, refusal
from dl4j_converters.shell import shell_word


def ask(unknowns: Iterable[Unknown]) -> ModelError:
    """One error for all of them. It is a refusal if stating values cannot settle one."""
    variables: dict[str, Variable] = {}
    for unknown in unknowns:
        if not unknown.variables:
            return refusal(
                unknown.place,
                "the network depends on a value that cannot be worked out from the source. "
                "Put a constant there, or convert a model that the program has saved",
            )
        for variable in unknown.variables:
            variables.setdefault(variable.name, variable)
    return ChoiceError(map(_choice, variables.values()))


def _choice(variable: Variable) -> Choice:
    name = variable.name
    keyword, flag = f"values={{{json.dumps(name)}: N}}", f"--value {shell_word(f'{name}=N')}"
    return Choice(
        "values",
        f"{variable.place}: what is the value of `{name}`?",
        (Candidate({name: None}, "with that value in place of N", keyword, flag),),
        "The source does not tell. Take it from your data, or from how the program is started.",
    )
