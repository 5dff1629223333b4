"""The variables of a run, and how they merge where the paths of an unknown condition meet."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from dl4j_converters.errors import ModelError, Remedy
from dl4j_converters.formats.java.arithmetic import PRIMITIVES, UNBOXED, cast, kind_of
from dl4j_converters.formats.java.values import (
    Constant,
    Instance,
    Place,
    Unknown,
    Variable,
    as_unknown,
)

_STATED_AS: dict[str, tuple[type, ...]] = dict.fromkeys(PRIMITIVES, (int,))
_STATED_AS |= {"float": (int, float), "double": (int, float), "boolean": (bool,)}
_STATED_AS |= {"String": (str,), "char": (str,)}


class PathEndedError(Exception):
    """The code has returned, thrown or jumped, so what follows it is not run on this path."""


class Items(list[Any]):
    """An array or a list."""

    born = 0
    # The type of an array's elements.
    kind = ""
    # Set once its content is no longer known.
    spoiled: Unknown | None = None
    # The builders that it was given to, which may hold it and not a copy.
    holders: tuple[Instance, ...] = ()


class Table(dict[Any, Any]):
    """A map."""

    born = 0
    spoiled: Unknown | None = None
    holders: tuple[Instance, ...] = ()


@dataclass(eq=False)
class Cell:
    name: str
    kind: str
    value: Any
    place: Place
    born: int


@dataclass(eq=False)
class Doubt:
    condition: Unknown
    since: int


@dataclass(eq=False)
class Join:
    """Where paths meet: after an `if`, a loop or one of its turns, or a method."""

    # The jumps that lead here, such as "return" or "break outer".
    jumps: tuple[str, ...]
    since: int
    mark: int
    # For each path: its value, what it changed, and when it came.
    arrivals: list[tuple[Any, dict[Cell, Any], int]] = field(default_factory=list)
    doubt: Doubt | None = None


def is_plain(kind: str) -> bool:
    return UNBOXED.get(kind, kind).removesuffix("[]") in _STATED_AS


def same(left: Any, right: Any) -> bool:
    is_value = kind_of(left) or isinstance(left, Constant)
    return left is right or bool(is_value and type(left) is type(right) and left == right)


def computed(place: Place, *sources: Any) -> Unknown:
    """The unknown result of an operation."""
    variables: dict[Variable, None] = {}
    for each in sources:
        if isinstance(each, Items | Table):
            each = each.spoiled
        if isinstance(each, Unknown | Instance):
            variables |= dict.fromkeys(as_unknown(each).variables)
    return Unknown(tuple(variables), place, sources)


class Paths:
    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = values
        self.used: set[str] = set()
        # The names that stand for several values, and are asked for as "name#1" and "name#2".
        self.numbered: set[str] = set()
        self.serials: Counter[str] = Counter()
        self.clock = 0
        self.joins: list[Join] = []
        self._trail: list[tuple[Cell, Any]] = []
        # Whether what is made now exists before the run begins, as static fields do.
        self.is_setting_up = False
        # For a program that throws until a placeholder, such as a path, has been filled in.
        self.skips_certain_stops = False

    def tick(self) -> int:
        self.clock += 1
        return self.clock

    def birth(self) -> int:
        return 0 if self.is_setting_up else self.tick()

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        before = self.joins, self._trail, self.is_setting_up
        self.joins, self._trail, self.is_setting_up = [], [], True
        try:
            with suppress(PathEndedError):
                yield
        finally:
            self.joins, self._trail, self.is_setting_up = before

    def items(self, values: Iterable[Any], kind: str = "") -> Items:
        made = Items(values)
        made.born, made.kind = self.birth(), kind
        return made

    def variable(self, name: str, place: Place, is_expression: bool = False) -> Variable:
        self.serials[name] += 1
        serial = self.serials[name]
        shown = f"{name}#{serial}" if name in self.numbered else name
        return Variable(shown, place, is_expression, serial)

    def ask(self, variable: Variable, kind: str = "", sources: tuple[Any, ...] = ()) -> Any:
        """The value that the user has stated, or else an unknown one."""
        if variable.name not in self.values:
            return Unknown((variable,), variable.place, sources)
        self.used.add(variable.name)
        return self._stated(self.values[variable.name], UNBOXED.get(kind, kind), variable)

    def _stated(self, value: Any, kind: str, variable: Variable) -> Any:
        if isinstance(value, list | tuple) and (kind.endswith("[]") or not is_plain(kind)):
            inner = kind[:-2] if kind.endswith("[]") else ""
            return self.items((self._stated(each, inner, variable) for each in value), inner)
        fits = type(value) in _STATED_AS.get(kind, (int, float, bool, str))
        if fits and type(value) is int:
            fits = (abs(value) < 2**63 and cast(value, kind) == value) or kind in (
                "float",
                "double",
            )
        if not fits or kind.endswith("[]"):
            raise ModelError(
                f"{variable.place}: `{variable.name}` is of the type {kind or 'number or text'}, "
                f"so `values` cannot give it {value!r}",
                Remedy("set", "values"),
            )
        if isinstance(value, str) and kind not in ("", "var", "Object", "String", "char"):
            return Constant(kind, value)
        return cast(value, kind)

    def _held(self, cell: Cell, value: Any) -> Any:
        """The value as the variable holds it. An unknown one takes the variable's name."""
        if isinstance(value, Instance):
            if not is_plain(cell.kind):
                value.declared = value.declared or cell.kind
                return value
            value = as_unknown(value)
        if not isinstance(value, Unknown):
            return cast(value, cell.kind)
        if not is_plain(cell.kind):
            return value
        variable = self.variable(cell.name, cell.place)
        is_named = value.variables and not any(each.is_expression for each in value.variables)
        if is_named and not (variable.serial == 1 and variable.name in self.values):
            return value
        return self.ask(variable, cell.kind, value.sources)

    def cell(self, name: str, kind: str, value: Any, place: Place) -> Cell:
        made = Cell(
            name, kind_of(value) or kind if kind == "var" else kind, None, place, self.birth()
        )
        made.value = self._held(made, value)
        return made

    def store(self, cell: Cell, value: Any) -> Any:
        self._trail.append((cell, cell.value))
        cell.value = self._held(cell, value)
        return cell.value

    def forget(self, cell: Cell) -> None:
        """Makes the variable's value unknown."""
        self.store(cell, self.ask(self.variable(cell.name, cell.place), cell.kind, (cell.value,)))

    def doubts(self, born: int = 0) -> list[Doubt]:
        """The unknown conditions in force, of those that came after a time."""
        return [join.doubt for join in self.joins if join.doubt and join.doubt.since > born]

    def stop(self) -> None:
        """A `throw`, or an exit from the program."""
        if self.doubts() or not self.skips_certain_stops:
            raise PathEndedError

    def jump(self, name: str, value: Any = None) -> None:
        for join in reversed(self.joins):
            if name in join.jumps:
                self._arrive(join, value)
                break
        raise PathEndedError

    def _arrive(self, join: Join, value: Any) -> None:
        changed = {cell: cell.value for cell, _ in self._trail[join.mark :]}
        join.arrivals.append((value, changed, self.tick()))
        # Whatever runs from now until the join does so only if this path was not taken.
        if doubts := self.doubts(join.since):
            join.doubt = Doubt(doubts[-1].condition, self.tick())

    def changes(self, body: Callable[[], Any]) -> list[Cell]:
        """Runs the body, and gives the variables that it changed."""
        mark = len(self._trail)
        body()
        before = dict(reversed(self._trail[mark:]))
        return [cell for cell, value in before.items() if not same(value, cell.value)]

    @contextmanager
    def after_jumps(self, since: int) -> Iterator[None]:
        """For a `finally`, whose changes the paths that have jumped since a time do not know."""
        mark = len(self._trail)
        yield
        for join in self.joins:
            for _, changed, time in join.arrivals:
                if time > since:
                    for cell, _ in self._trail[mark:]:
                        changed[cell] = self.ask(self.variable(cell.name, cell.place), cell.kind)

    def until(self, jumps: tuple[str, ...], body: Callable[[], Any]) -> Any:
        """Runs the body, and merges its end with the paths that leave it by one of the jumps."""
        join = Join(jumps, self.tick(), len(self._trail))
        self.joins.append(join)
        try:
            with suppress(PathEndedError):
                self._arrive(join, body())
        finally:
            self.joins.pop()
        return self._merge(join)

    def fork(self, condition: Unknown, branches: Iterable[Callable[[], Any]]) -> Any:
        """Runs each branch from the present state, and merges their ends."""
        join = Join((), self.tick(), len(self._trail))
        self.joins.append(join)
        try:
            for branch in branches:
                join.doubt = Doubt(condition, self.tick())
                with suppress(PathEndedError):
                    self._arrive(join, branch())
                while len(self._trail) > join.mark:
                    cell, before = self._trail.pop()
                    if cell.born < join.since:
                        cell.value = before
        finally:
            self.joins.pop()
        for _, changed, _ in join.arrivals:
            for cell in [each for each in changed if each.born > join.since]:
                del changed[cell]
        return self._merge(join)

    def _merge(self, join: Join) -> Any:
        if not join.arrivals:
            raise PathEndedError
        before = dict(reversed(self._trail[join.mark :]))
        for cell in before | {c: v for _, changed, _ in join.arrivals for c, v in changed.items()}:
            options = [
                changed.get(cell, before.get(cell, cell.value))
                for _, changed, time in join.arrivals
                if cell.born < time
            ]
            if not options or all(same(each, cell.value) for each in options):
                continue
            merged = self._one_of(options, join)
            self._trail.append((cell, cell.value))
            cell.value = merged
            if is_plain(cell.kind) and not any(merged is each for each in options):
                cell.value = self.ask(
                    self.variable(cell.name, cell.place), cell.kind, tuple(options)
                )
        return self._one_of([value for value, _, _ in join.arrivals], join)

    def _one_of(self, options: list[Any], join: Join) -> Any:
        if not join.doubt or all(same(each, options[0]) for each in options):
            return options[0]
        condition = join.doubt.condition
        return Unknown(condition.variables, condition.place, tuple(options), is_choice=True)
