"""A process as a list of computations, each of which adds one value to a row.

A column only names the place of its value, so steps that move columns cost nothing for a row.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dl4j_converters import limits
from dl4j_converters.errors import FileFormatError, Remedy, first_few
from dl4j_converters.loaders.process.patterns import Allowance, Pattern, require_short
from dl4j_converters.loaders.process.values import Value


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    place: int = -1
    # What the schema calls valid. For a string, the bounds are those of its length.
    low: Any = None
    high: Any = None
    allows_infinity: bool = False
    regex: str | None = None
    states: tuple[str, ...] = ()
    zone: str = "UTC"


@dataclass(frozen=True)
class Failure:
    """Stands for a value that cannot be had, and does no harm until that value is needed.

    So a row can be predicted while its label is still empty.
    """

    cause: str
    remedy: Remedy | None = None
    is_of_file: bool = False


@dataclass(frozen=True)
class _Computation:
    function: Callable[..., Value]
    places: tuple[int, ...]
    where: str
    takes_failures: bool


class Plan:
    def __init__(self, schema: Sequence[Column]) -> None:
        self.schema = [replace(column, place=index) for index, column in enumerate(schema)]
        self.columns = list(self.schema)
        # The step that is being added, for messages.
        self.step = ""
        self.size = 0
        self.drops_ragged_rows = False
        self.expects_spaces = False
        self._computations: list[_Computation] = []
        self._filters: set[int] = set()
        self._allowance = Allowance()
        self.charge(len(schema))

    def charge(self, amount: int) -> None:
        self.size += amount
        limits.require("vertices", self.size, "the process has {} columns and operations or more")

    def pattern(self, source: str) -> Pattern:
        return Pattern(source, self._allowance, self.charge)

    def column(self, name: str) -> Column:
        return self.named([name])[0]

    def named(self, names: Sequence[str]) -> list[Column]:
        self.charge(len(names) + len(self.columns) // 1000)
        known = {column.name: column for column in self.columns}
        if unknown := [name for name in names if name not in known]:
            found = first_few([repr(name[:40]) for name in known])
            raise FileFormatError(f"there is no column {unknown[0][:40]!r} here, only {found}")
        return [known[name] for name in names]

    def put(self, old: Column, *new: Column) -> None:
        self.charge(len(self.columns) // 1000)
        index = next(index for index, column in enumerate(self.columns) if column is old)
        self.columns[index : index + 1] = new

    def compute(
        self, function: Callable[..., Value], *inputs: Column | int, takes_failures: bool = False
    ) -> int:
        """Add a computation on columns or places, and return the place of its value."""
        self.charge(max(len(inputs), 1))
        names = [repr(each.name[:40]) for each in inputs if isinstance(each, Column)]
        where = f"{self.step} on {first_few(names, 3)}" if names else self.step
        places = tuple(each.place if isinstance(each, Column) else each for each in inputs)
        self._computations.append(_Computation(function, places, where, takes_failures))
        return len(self.schema) + len(self._computations) - 1

    def remove_rows_if(self, place: int) -> None:
        self._filters.add(place)

    def reaches_result(self, column: Column) -> bool:
        """Whether a final column is this one of the schema, or is computed from it."""
        places = {column.place}
        for place, each in enumerate(self._computations, len(self.schema)):
            if not places.isdisjoint(each.places):
                places.add(place)
        return any(each.place in places for each in self.columns)

    def run(self, cells: Sequence[str | Failure]) -> list[Value] | Failure | None:
        """The final columns' values, or None if a filter removes the row."""
        values: list[Value] = list(cells)
        characters = 0
        for each in self._computations:
            inputs = [values[place] for place in each.places]
            failures = [value for value in inputs if type(value) is Failure]
            if failures and not each.takes_failures:
                value = failures[0]
            else:
                try:
                    value = each.function(*inputs)
                except (ValueError, OverflowError) as error:
                    value = Failure(f"{each.where}: {error}")
            if isinstance(value, str):
                require_short(characters := characters + len(value))
            if value and len(values) in self._filters:
                return value if isinstance(value, Failure) else None
            values.append(value)
        return [values[column.place] for column in self.columns]
