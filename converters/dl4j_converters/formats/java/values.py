"""The values that the evaluator finds in Java source.

Java's int, double, boolean, String and null are Python's own. Arrays and lists are `list`s, and
maps are `dict`s. A library's objects are `Instance`s, which record what was done to them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dl4j_converters.errors import UnsupportedError


class Long(int):
    """Java's long."""


class Single(float):
    """Java's float, with the value that it has as a double: 0.1f is 0.10000000149."""


class Char(str):
    """Java's char."""


@dataclass(frozen=True)
class Place:
    file: Path
    line: int
    # The whole of that line, stripped.
    text: str = field(default="", compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.file.name}, line {self.line}"


@dataclass(frozen=True)
class Constant:
    """A library's enum constant or static field, such as `Activation.RELU`."""

    # The class without its package. It is empty where several static imports could hold the name.
    owner: str
    name: str


@dataclass(frozen=True)
class Variable:
    """What the user can state in `values`: a variable, or an expression that none holds."""

    name: str
    place: Place
    is_expression: bool = False
    # Tells apart the values that have this name in one run.
    serial: int = 0


@dataclass(frozen=True, eq=False)
class Unknown:
    """What the source does not tell. Its `variables` would settle it; if it has none, none can."""

    variables: tuple[Variable, ...]
    place: Place
    # What it was computed or chosen from, such as the list that it is an element of.
    sources: tuple[Any, ...] = field(default=(), repr=False)
    # Whether it is one of its `sources`, chosen under an unknown condition.
    is_choice: bool = False

    @property
    def name(self) -> str:
        return ", ".join(each.name for each in self.variables)


@dataclass(eq=False)
class Call:
    """A call of a library's method, or of its constructor, whose name is "new"."""

    name: str
    arguments: list[Any]
    place: Place
    result: Any = field(default=None, repr=False)
    # The object that it was called on, or the name of the class for a static call or "new".
    target: Any = field(default=None, repr=False)
    # The unknown condition that decides whether, or how often, the target gets this call.
    doubt: Unknown | None = None
    # Every unknown condition in force: a distinct object for each branch or loop entered.
    conditions: tuple[Any, ...] = field(default=(), repr=False)
    # Grows in program order.
    order: int = 0

    @property
    def is_conditional(self) -> bool:
        return bool(self.conditions)


@dataclass(eq=False)
class Instance:
    """A library's object, or whatever a library's method returned.

    `kind` is "DenseLayer.Builder" after `new`, "InputType.convolutional" after a static call, and
    ".build" after a method. A builder's methods return that builder, but for getters, `clone`,
    `build`, and `list` and `graphBuilder`, which give a "ListBuilder" and a "GraphBuilder".
    """

    kind: str
    arguments: list[Any]
    place: Place
    calls: list[Call] = field(default_factory=list, repr=False)
    # The library calls that got it as an argument.
    uses: list[Call] = field(default_factory=list, repr=False)
    # The call that made it.
    origin: Call | None = field(default=None, repr=False)
    # Where code that cannot be followed may have changed it.
    escaped: Place | None = None
    # The class's package, where the source names it.
    package: str = ""
    # The type of the first variable that held it.
    declared: str = ""
    # What to ask for if a number was wanted: the expression that made it.
    variable: Variable | None = field(default=None, repr=False)
    # For a network's builder, the lines of its own file whose statements lead to it.
    call_lines: tuple[int, ...] = ()
    # For a network's builder: the calls of its run that set ND4J's data type.
    precisions: list[Call] = field(default_factory=list, repr=False)
    # When it was made, on the clock of `Call.order`.
    born: int = field(default=0, repr=False)

    @property
    def is_builder(self) -> bool:
        return self.kind.endswith(("Builder", ".builder")) and self.kind != "StringBuilder"

    def built_from(self) -> Instance | None:
        """For the result of `build()`, its builder with only the calls that came before."""
        if self.kind != ".build" or not self.origin:
            return None
        builder, order = self.origin.target, self.origin.order
        if not isinstance(builder, Instance):
            return None
        earlier = [call for call in builder.calls if call.order < order]
        return replace(builder, calls=earlier)


@dataclass(eq=False)
class Run:
    """The library calls that follow from one entry point, in order."""

    entry: Place
    calls: list[Call]
    # Why the run ended early, if it did.
    refusal: UnsupportedError | None = None
    # If not, a framework is taken to call the entry point.
    is_main: bool = True


def as_unknown(value: Unknown | Instance) -> Unknown:
    """For a value that should be a number, such as the argument in `nIn(data.inputColumns())`."""
    if isinstance(value, Unknown):
        return value
    return Unknown((value.variable,) if value.variable else (), value.place, (value,))


def parts(value: Any) -> Iterator[Any]:
    """The value and all that went into it: elements, arguments, and the calls of builders."""
    seen, waiting = set(), [value]
    while waiting:
        each = waiting.pop()
        if isinstance(each, list | dict | Instance):
            if id(each) in seen:
                continue
            seen.add(id(each))
        yield each
        if isinstance(each, list):
            waiting += each
        elif isinstance(each, dict):
            waiting += [*each, *each.values()]
        elif isinstance(each, Call):
            waiting += [*each.arguments, each.doubt]
            if isinstance(each.result, Instance) and each.result.is_builder:
                waiting.append(each.result)
        elif isinstance(each, Instance):
            waiting += each.arguments
            if each.is_builder:
                waiting += each.calls
            elif each.kind == ".build" and each.origin:
                waiting.append(each.origin.target)


def refusal(place: Place, cause: str) -> UnsupportedError:
    return UnsupportedError(f"{place}: {cause}")
