"""What the library raises and warns."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from inspect import currentframe
from itertools import takewhile
from traceback import walk_stack
from typing import Any, Literal

from dl4j_converters.shell import shell_word

_OWN_PACKAGES = ("dl4j_import", "dl4j_converters")


@dataclass(frozen=True)
class Remedy:
    """The way out that a message gives in words, as a value that a program can act on."""

    action: Literal["set", "omit", "edit", "move_away", "free_memory", "report"]
    # The argument to set or omit, or the one that names the file to edit or move away.
    option: str = ""
    # What to set it to, where only one value helps. For the option "limits", the limit's name.
    value: Any = None


class Advice(str):
    """A message with its remedy, for one that is kept as text before it is warned or raised."""

    remedy: Remedy | None

    def __new__(cls, text: str, remedy: Remedy | None = None) -> Advice:
        advice = super().__new__(cls, text)
        advice.remedy = remedy
        return advice


def remedy_of(message: object) -> Remedy | None:
    """Gives the remedy of an `Advice` or a `ModelError`, and None for anything else."""
    return message.remedy if isinstance(message, Advice | ModelError) else None


class ModelError(Exception):
    """The base of every refusal. Its message gives the place, the cause and the way out.

    Args:
        cause: The message. The file and the layer at fault are put in front of it.
        remedy: The way out as a value, or None. The attribute `remedy` holds it. It has an
            `action`, such as "set" or "omit", the `option` that this applies to, and a `value`
            where only one helps.

    Examples:
        >>> try:
        ...     dl4j_import.describe("missing.zip")
        ... except dl4j_import.ModelError as error:
        ...     print(error)  # doctest: +ELLIPSIS
        missing.zip: cannot open it: ...
    """

    def __init__(self, cause: str, remedy: Remedy | None = None) -> None:
        super().__init__(cause)
        self.remedy = remedy or remedy_of(cause)
        self._places: list[str] = []

    def __str__(self) -> str:
        return ": ".join([*self._places, str(self.args[0])])


class FileFormatError(ModelError):
    """A `ModelError` for a file that is missing, damaged, too large or of the wrong kind."""


class UnsupportedError(ModelError):
    """A `ModelError` for a class or an option that cannot be reproduced."""


class ShapeError(ModelError):
    """A `ModelError` for sizes that disagree, or for an input whose shape must be given."""


class ExportError(ModelError):
    """A `ModelError` for an output that could not be written, or that failed its check."""


class JavaError(ModelError):
    """A `ModelError` for a failure to run the real DL4J."""


@dataclass(frozen=True)
class Candidate:
    """One way to settle a `Choice`. Its spellings are needed only where `Choice` cannot tell."""

    value: Any
    meaning: str
    keyword: str = ""
    flag: str = ""


@dataclass(frozen=True)
class Choice:
    """Something that changes the numbers, and that the files leave open."""

    option: str
    question: str
    candidates: tuple[Candidate, ...]
    # Where the user finds the answer.
    look_up: str

    def keyword(self, candidate: Candidate) -> str:
        value = candidate.value
        spelled = json.dumps(value) if isinstance(value, str) else repr(value)
        return candidate.keyword or f"{self.option}={spelled}"

    def flag(self, candidate: Candidate) -> str:
        name, value = self.option.replace("_", "-"), candidate.value
        if candidate.flag:
            return candidate.flag
        if value is None or isinstance(value, bool):
            return f"--{name}" if value else f"--no-{name}"
        return f"--{name} {shell_word(str(value))}"

    def to_dict(self) -> dict[str, Any]:
        candidates = [
            {"value": each.value, "meaning": each.meaning, "flag": self.flag(each)}
            for each in self.candidates
        ]
        return asdict(self) | {"candidates": candidates}

    def text(self, spell: Callable[[Choice, Candidate], str] = keyword) -> str:
        spellings = [spell(self, each) for each in self.candidates]
        width = max(map(len, spellings))
        rows = (
            f"    {spelling:<{width}}  {each.meaning}"
            for spelling, each in zip(spellings, self.candidates, strict=True)
        )
        return "\n".join([f"{self.question} {self.look_up}", *rows])


class ChoiceError(ModelError):
    """A `ModelError` for files that leave open something that changes the numbers.

    Its message asks for everything at once, and spells each answer as an argument to paste.

    Args:
        choices: What is open. The attribute `choices` holds them as a tuple. Each has an `option`,
            which is the argument that settles it, a `question`, a `look_up` that says where to find
            the answer, and `candidates`, each with a `value` and a `meaning`.

    Examples:
        >>> try:
        ...     dl4j_import.load("samples/table/model.zip")
        ... except dl4j_import.ChoiceError as error:
        ...     print([(c.option, [each.value for each in c.candidates]) for c in error.choices])
        [('normalize', [True, False])]
    """

    def __init__(self, choices: Iterable[Choice]) -> None:
        self.choices = tuple(choices)
        super().__init__(self._cause(Choice.keyword))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.choices,), self.__dict__

    def _cause(self, spell: Callable[[Choice, Candidate], str]) -> str:
        if len(self.choices) == 1:
            return self.choices[0].text(spell)
        asked = (f"{number}. {c.text(spell)}" for number, c in enumerate(self.choices, 1))
        heading = f"{len(self.choices)} things that change the results are open. Settle each one."
        return "\n".join([heading, *asked])


def with_flags(error: ModelError) -> str:
    """The message for the command line, where a choice is settled by a flag."""
    if isinstance(error, ChoiceError):
        return ": ".join([*error._places, error._cause(Choice.flag)])
    return str(error)


def require_settled(choices: Iterable[Choice]) -> None:
    if open_choices := tuple(choices):
        raise ChoiceError(open_choices)


class ModelWarning(UserWarning):
    """The category of every warning from `dl4j_import`. It is a `UserWarning`.

    A warning never means that a result is wrong; what would be wrong is refused. To make each
    warning an error, call `warnings.simplefilter("error", dl4j_import.ModelWarning)`.
    """


def warn(messages: Iterable[str]) -> None:
    """Warn of each message, at the line that called this library."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
    own = takewhile(lambda name: name.partition(".")[0] in _OWN_PACKAGES, modules)
    level = len(list(own)) + 1
    for message in messages:
        warnings.warn(message, ModelWarning, stacklevel=level)


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` in front of the message of any ModelError raised inside."""
    try:
        yield
    except ModelError as error:
        if place and outermost_place(error) != place:
            error._places.insert(0, place)
        raise


def outermost_place(error: ModelError) -> str:
    return error._places[0] if error._places else ""


def first_few(names: Sequence[str], most: int = 20) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
