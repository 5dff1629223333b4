"""A CSV file's rows after a process. The process's schema says what the file holds."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from dl4j_converters import limits
from dl4j_converters.containers.entries import FileSource, source_name
from dl4j_converters.containers.text import UNKNOWN_CHARSET
from dl4j_converters.errors import FileFormatError, Remedy, first_few, warn
from dl4j_converters.loaders.cells import Sheet, has_totals, is_name, is_title, is_total
from dl4j_converters.loaders.columns import name_key
from dl4j_converters.loaders.numerals import Notation, is_numeral, notation_of
from dl4j_converters.loaders.process.plan import Column, Failure, Plan
from dl4j_converters.loaders.process.values import NUMBERS, Value, to_double, to_text
from dl4j_converters.loaders.rows import JOINT, Row, held_rows, rows_of
from dl4j_converters.loaders.table_text import Text, table_text

_SAMPLED_ROWS = 50
# No number and no class's name is longer, and what is cut is not held for every row.
_LONGEST_CELL = 1000
# The table reads such a cell as Java does, so it need not become a number and text again.
_SIMPLE = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?")
Cells = list[str | Failure]


@dataclass(frozen=True)
class ProcessedRow(Row):
    # Why a cell has no value, by its column.
    failures: dict[int, Failure]

    def cell(self, index: int) -> str:
        if failure := self.failures.get(index):
            place = "" if failure.is_of_file else f"row {self.number}, "
            raise FileFormatError(place + failure.cause, failure.remedy)
        return self.cells[index]

    def require_sound_file(self, needed: Sequence[int]) -> None:
        for index, failure in self.failures.items():
            if failure.is_of_file and index in needed:
                raise FileFormatError(failure.cause)


def processed_sheet(
    plan: Plan, file: FileSource, skip_rows: int | None, decimal: str | None, encoding: str | None
) -> Sheet:
    """The rows that the filters leave, with numbers spelled as Python does. Warns of the others."""
    text, is_guess = table_text(file, encoding)
    separator = max(",\t;| ", key=lambda each: _fit(plan.schema, text, each, skip_rows or 0))
    header, rows = _without_heading(plan.schema, list(rows_of(text, separator)), skip_rows)
    if not rows:
        raise FileFormatError("it has no row of data")
    limits.require("tensor_values", len(rows) * plan.size, "the process would compute {} values")
    reader = _Reader(plan, header, rows, separator, decimal, is_guess)
    written = _as_written(plan, text, separator, rows)
    kept: list[Row] = []
    removed = []
    with np.errstate(all="ignore"):
        for row in rows:
            if (result := reader.run(row, written.get(row.number, row.cells))) is None:
                removed.append(str(row.number))
            else:
                kept.append(_processed(row.number, result, plan.columns))
    if removed:
        count = f"{len(removed):,} of {len(rows):,} rows"
        name = source_name(file) or "a table"
        warn([f"{name}: the process filters out {count}: {first_few(removed)}"])
    names = [column.name for column in plan.columns]
    totals = rows[-1].number if has_totals(rows, reader.unused(rows[-1])) else None
    return Sheet(names, held_rows(kept), len(names), ",", is_charset_guessed=False, totals=totals)


def _key(name: str) -> str:
    return re.sub(r"[ _.-]", "", name_key(name))


def _names_columns(schema: Sequence[Column], row: Row) -> bool:
    count = len({_key(column.name) for column in schema} & set(map(_key, row.cells)))
    return count >= min(2, len(schema)) and 2 * count > min(len(schema), len(row.cells))


def _fit(schema: Sequence[Column], text: Text, separator: str, skip_rows: int) -> tuple[bool, int]:
    """How well a separator gives the schema's names, or else its number of columns."""
    rows: list[Row] = []
    with suppress(FileFormatError):
        found = (row for row in rows_of(text, separator) if row.number >= skip_rows)
        rows.extend(islice(found, _SAMPLED_ROWS))
    is_named = any(_names_columns(schema, row) for row in rows)
    return is_named, sum(len(row.cells) <= len(schema) <= row.length for row in rows)


def _without_heading(
    schema: Sequence[Column], rows: list[Row], skip_rows: int | None
) -> tuple[Row | None, list[Row]]:
    if skip_rows is not None:
        skipped = [row for row in rows if row.number <= skip_rows]
        header = next((row for row in skipped[::-1] if _names_columns(schema, row)), None)
        return header, rows[len(skipped) :]
    width = len(schema)
    for index, row in enumerate(rows[:_SAMPLED_ROWS]):
        if _names_columns(schema, row) and all(is_title(r, max(width, 2)) for r in rows[:index]):
            return row, rows[index + 1 :]
    top = 0
    while top < len(rows) and len(rows[top].cells) == 1 and is_title(rows[top], width):
        top += 1
    if top < len(rows) and _is_other_header(schema, rows[top]):
        return rows[top], rows[top + 1 :]
    # Without a header below it, a word that has all its separators may be a row of data.
    return None, [row for row in rows[:top] if row.length >= width] + rows[top:]


def _is_other_header(schema: Sequence[Column], row: Row) -> bool:
    """Is it a header, though its names are not the schema's?"""
    if len(row.cells) < len(schema) or not all(map(is_name, row.cells)):
        return False
    pairs = list(zip(schema, row.cells, strict=False))
    if any(name_key(cell) in map(name_key, column.states) for column, cell in pairs):
        return False
    if sum(column.kind in NUMBERS or bool(column.states) for column in schema) < 2:
        raise FileFormatError(
            f"row {row.number} can be a header or data. Pass --skip-rows {row.number} if it is a "
            f"header, or {row.number - 1} if not (skip_rows=)",
            Remedy("set", "skip_rows"),
        )
    return any(column.kind in NUMBERS for column in schema) or len(schema) > 2


def _as_written(plan: Plan, text: Text, separator: str, rows: list[Row]) -> dict[int, list[str]]:
    """The cells with their spaces, as DataVec sees them, unless spaces only lay the file out."""
    written: dict[int, list[str]] = {}
    if not any(re.search(r"[^\S\r\n]|\"", piece) for piece in text):
        return written
    with suppress(FileFormatError):
        for row, raw in zip(
            rows_of(text, separator), rows_of(text, separator, keeps_spaces=True), strict=False
        ):
            if row.cells != raw.cells and row.cells == [cell.strip() for cell in raw.cells]:
                written[row.number] = raw.cells
    is_layout = all(
        cell != cell.strip() for row in rows for cell in written.get(row.number, row.cells)[1:-1]
    ) and all(row.number in written for row in rows)
    return {} if is_layout and not plan.expects_spaces else written


class _Reader:
    """Gives a row's cells to the process, in the order of its schema."""

    def __init__(
        self,
        plan: Plan,
        header: Row | None,
        rows: list[Row],
        separator: str,
        decimal: str | None,
        is_charset_guessed: bool,
    ) -> None:
        self._plan, self._is_charset_guessed = plan, is_charset_guessed
        self._width = len(header.cells) if header else len(plan.schema)
        self._sources = self._matched(header.cells) if header else list(range(self._width))
        if not any(len(row.cells) <= self._width <= row.length for row in rows):
            raise FileFormatError(self._wrong_width(rows[0]))
        pairs = list(zip(plan.schema, self._sources, strict=True))
        numeric = [at for column, at in pairs if column.kind in NUMBERS and isinstance(at, int)]
        lines = [JOINT.join(map(row.cell, numeric)) for row in rows]
        self._notation = notation_of(lambda: [lines], separator, decimal)
        self._states = [{state: state for state in column.states} for column in plan.schema]
        for states in self._states:
            keys = Counter(map(name_key, states))
            states.update({name_key(s): s for s in states if keys[name_key(s)] == 1})

    def _matched(self, header: list[str]) -> list[int | Failure]:
        """By name. As in Java, other names do no harm where every known one is in its place."""
        schema, places = self._plan.schema, defaultdict[str, list[int]](list)
        for at, name in enumerate(header):
            places[_key(name)].append(at)
        found = []
        for column in schema:
            alike = places[_key(column.name)]
            found.append([at for at in alike if header[at] == column.name] or alike)
        if len(header) == len(schema) and all(at in f or not f for at, f in enumerate(found)):
            return list(range(len(schema)))
        names = first_few([repr(name[:40]) for name in header])
        if self._is_charset_guessed and not names.isascii():
            names += f"; {UNKNOWN_CHARSET}"
        return [
            each[0]
            if len(each) == 1
            else Failure(
                f"the process needs one column {column.name[:40]!r}, but the header has {names}",
                is_of_file=True,
            )
            for column, each in zip(schema, found, strict=True)
        ]

    def unused(self, row: Row) -> Iterator[int]:
        """The places of the row's captions that the process's result does not depend on."""
        columns = dict(zip(self._sources, self._plan.schema, strict=True))
        for at, cell in enumerate(row.cells):
            if is_total(cell) and not (at in columns and self._plan.reaches_result(columns[at])):
                yield at

    def _wrong_width(self, row: Row) -> str:
        count = len(row.cells) if len(row.cells) > self._width else row.length
        names = first_few([repr(column.name[:40]) for column in self._plan.schema])
        return f"row {row.number} has {count} cells, not {self._width}; the process takes {names}"

    def run(self, row: Row, written: list[str]) -> list[Value] | Failure | None:
        """DataVec's own result if it has one, and else that of the tidied cells."""
        if not len(row.cells) <= self._width <= row.length:
            cause = self._wrong_width(row).removeprefix(f"row {row.number} has")
            return None if self._plan.drops_ragged_rows else Failure(f"it has{cause}")
        cells = self._cells(written, is_tidied=False)
        result = self._result(cells)
        if _faults(result) and (tidied := self._cells(row.cells, is_tidied=True)) != cells:
            result = min(self._result(tidied), result, key=_faults)
        if isinstance(result, Failure) and result.is_of_file:
            raise FileFormatError(result.cause)
        return result

    def _result(self, cells: Cells) -> list[Value] | Failure | None:
        values = self._plan.run(cells)
        if not isinstance(values, list):
            return values
        return [_final(*pair) for pair in zip(self._plan.columns, values, strict=True)]

    def _cells(self, written: list[str], is_tidied: bool) -> Cells:
        cells: Cells = []
        for column, at, states in zip(self._plan.schema, self._sources, self._states, strict=True):
            if isinstance(at, Failure):
                cells.append(at)
                continue
            cell = written[at] if at < len(written) else ""
            if self._is_charset_guessed and not cell.isascii() and cell not in states:
                cells.append(Failure(UNKNOWN_CHARSET, is_of_file=True))
            elif column.kind in NUMBERS and (is_tidied or self._notation.mark != "."):
                number = _with_point(column, cell, self._notation)
                if is_tidied and isinstance(number, str) and column.kind in ("Integer", "Long"):
                    number = re.sub(r"\.0+$", "", number)
                cells.append(number)
            elif is_tidied and cell not in column.states:
                cells.append(states.get(name_key(cell), cell))
            else:
                cells.append(cell)
        return cells


def _with_point(column: Column, cell: str, notation: Notation) -> str | Failure:
    try:
        return notation.plain(cell.strip()) if is_numeral(cell.strip()) else cell
    except FileFormatError as error:
        return Failure(f"column {column.name[:40]!r}: {error}", error.remedy)


def _faults(result: list[Value] | Failure | None) -> float:
    if isinstance(result, Failure):
        return math.inf
    return list(map(type, result or ())).count(Failure)


def _final(column: Column, value: Value) -> Value:
    """A column of numbers that no step touched still holds text."""
    if not isinstance(value, str) or _SIMPLE.fullmatch(value):
        return value
    if not (column.kind in NUMBERS or is_numeral(value.strip())):
        return value
    try:
        return to_double(value)
    except ValueError as error:
        return Failure(f"column {column.name[:40]!r}: {error}")


def _processed(number: int, result: list[Value] | Failure, columns: Sequence[Column]) -> Row:
    values = [result] * len(columns) if isinstance(result, Failure) else result
    failures = {at: value for at, value in enumerate(values) if isinstance(value, Failure)}
    return ProcessedRow(number, list(map(_spelled, values)), len(values), failures)


def _spelled(value: Value) -> str:
    if isinstance(value, str) and len(value) <= _LONGEST_CELL:
        return value.strip()
    if isinstance(value, Failure):
        return ""
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, float | np.float32) and math.isfinite(value):
        return repr(float(value))
    text = to_text(value).strip()
    return text if len(text) <= _LONGEST_CELL else f"{text[:40]}..."
