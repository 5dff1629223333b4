"""What each column of a table is for, and the numbers in its cells."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dl4j_converters.containers.entries import FileSource, source_name
from dl4j_converters.containers.text import UNKNOWN_CHARSET
from dl4j_converters.errors import FileFormatError, Remedy, ShapeError, first_few
from dl4j_converters.loaders.cells import commonest, has_totals, read_sheet
from dl4j_converters.loaders.columns import ColumnNames, name_key
from dl4j_converters.loaders.numerals import is_numeral, notation_of
from dl4j_converters.loaders.numeric_header import is_data_like_siblings, may_be_header
from dl4j_converters.loaders.process.sheets import ProcessedRow, processed_sheet
from dl4j_converters.loaders.rows import Block, Row, Rows

if TYPE_CHECKING:
    from dl4j_converters.loaders.table import Column, Table

# Among so few rows, one that NumPy cannot read is not sought by halving.
_FEW_ROWS = 16
# The numbers of rows that follow one another with their values, or of one row with its fault.
Run = tuple[Sequence[int], np.ndarray | FileFormatError]


class ParsedTable:
    """A file's rows, and what each of their columns is for."""

    def __init__(
        self,
        table: Table,
        file: FileSource,
        *,
        needs_features: bool = True,
        needs_labels: bool = True,
    ) -> None:
        self._file, self._dtype = source_name(file) or "a table", table.dtype or "float32"
        self._largest = float(np.finfo(self._dtype).max)
        self._has_process = table._plan is not None
        self._may_lack_header = table.skip_rows is None and not self._has_process
        read = partial(processed_sheet, table._plan) if table._plan else read_sheet
        sheet = read(file, table.skip_rows, table.decimal, table.encoding)
        if self._may_lack_header and not sheet.header and _names_stand_on_top(table, sheet.rows):
            header, below = sheet.rows[0].cells, sheet.rows[1:]
            sheet = replace(sheet, header=header, rows=below, width=len(header))
        self.sheet = sheet
        self._first_number = sheet.rows[0].number if sheet.rows else None
        is_unlabelled = not needs_labels and self._is_unlabelled(table)
        self.labels = self._label_columns(None if is_unlabelled else table.label)
        self._columns = self._feature_columns(table) if needs_features else list(self.labels)
        self._totals = self._row_of_totals()
        self._length = commonest((length, n) for (_, length), n in sheet.rows.sizes.items())
        self._notation = notation_of(
            lambda: (block.lines for block, _ in sheet.rows.blocks()),
            sheet.separator,
            "." if table._plan else table.decimal,
        )
        self._require_count(table._features if needs_features else None)
        for row in sheet.rows if table._plan else ():
            if isinstance(row, ProcessedRow):
                row.require_sound_file(self._columns)
        if self._may_lack_header and not sheet.header and self._is_top_in_doubt(table, file):
            number = sheet.rows[0].number
            raise FileFormatError(
                f"row {number} is unlike the rows below it, and can be a header or data. Pass "
                f"--skip-rows {number} if it is a header, or {number - 1} if not (skip_rows=)",
                Remedy("set", "skip_rows"),
            )
        if needs_features and table._order and table.columns is None:
            table._order.require_known(bool(sheet.header), len(self._columns))
            if names := self.names():
                table._order.require_as_before(names)

    def _is_top_in_doubt(self, table: Table, file: FileSource) -> bool:
        if not may_be_header(self.sheet.rows, self._columns):
            return False
        if not (table._has_siblings and isinstance(file, str | PathLike)):
            return True
        read = partial(read_sheet, skip_rows=None, decimal=table.decimal, encoding=table.encoding)
        return not is_data_like_siblings(Path(file), self.sheet, self._columns, read)

    def _is_unlabelled(self, table: Table) -> bool:
        """Does the file show that it has only features? A count alone could hide a lost one."""
        if table.label is None or table._features is None or table._plan:
            return False
        if table.columns is None and self.sheet.width != table._features:
            return False
        ends = table.label if isinstance(table.label, tuple) else (table.label,)
        if all(isinstance(end, int) and end >= self.sheet.width for end in ends):
            return True
        names = self._columns_by_key.keys()
        # Without the label, the index of a column after it would mean another one.
        if not names or any(isinstance(column, int) for column in table.columns or ()):
            return False
        if all(isinstance(end, str) and name_key(end) not in names for end in ends):
            return not (self.sheet.is_charset_guessed and not str(ends).isascii())
        trained = table._order.trained.keys if table._order and table._order.trained else ()
        return names == {name_key(str(name)) for name in table.columns or trained}

    def _feature_columns(self, table: Table) -> list[int]:
        if table.columns is None:
            columns = [index for index in range(self.sheet.width) if index not in self.labels]
        else:
            columns = [self._index(column) for column in table.columns]
        if both := [index for index in columns if index in self.labels]:
            raise FileFormatError(f"column {both[0]} is given as a label and as a feature")
        if table._order and (names := self.names(columns)):
            if table.columns is None:
                return [columns[position] for position in table._order.positions(names)]
            table._order.require_as_trained(names)
        return columns

    def _row_of_totals(self) -> int | None:
        rows, used = self.sheet.rows, {*self._columns, *self.labels}
        if rows and has_totals(rows, set(range(len(rows[-1].cells))) - used):
            return int(rows[-1].number)
        return self.sheet.totals

    def _require_count(self, wanted: int | None) -> None:
        if not (count := len(self._columns)):
            raise FileFormatError("it has no column besides the labels")
        if wanted is not None and count != wanted:
            besides = " besides the labels" if self.labels else ""
            advice = (
                "; name a label column with --label-column (label=), or the features with "
                "--columns (columns=)"
            )
            raise ShapeError(
                f"it has {count} columns{besides}, but the model takes {wanted} features"
                + (advice if count > wanted else "")
            )

    def names(self, columns: Sequence[int] | None = None) -> ColumnNames | None:
        """The names of `columns`, or of the features. None if there is no header."""
        if not (header := self.sheet.header):
            return None
        names = tuple(header[index] for index in (self._columns if columns is None else columns))
        return ColumnNames(names, self._file, self.sheet.is_charset_guessed)

    def trained_names(self) -> ColumnNames | None:
        """What a normalizer that is fitted on this file knows of its features' order."""
        names = self.names()
        if self._columns == sorted(self._columns):
            return names
        return replace(names or ColumnNames((), self._file, False), are_moved=True)

    def require_rows(self) -> None:
        if not self.sheet.rows:
            raise FileFormatError("the process filters out every row")

    def all_features(self) -> np.ndarray:
        return self._array(self._columns)

    def all_labels(self) -> np.ndarray:
        return self._array(self.labels)

    def _array(self, columns: Sequence[int]) -> np.ndarray:
        array, start = np.empty((len(self.sheet.rows), len(columns)), self._dtype), 0
        for _, values in self._runs(self.sheet.rows, columns):
            if isinstance(values, FileFormatError):
                raise values
            array[start : start + len(values)] = values
            start += len(values)
        return array

    def runs(self) -> Iterator[Run]:
        return self._runs(self.sheet.rows, self._columns)

    def _runs(self, all_rows: Rows, columns: Sequence[int]) -> Iterator[Run]:
        for block, rows in all_rows.blocks():
            if (values := self._at_once(block, columns)) is not None:
                yield block.numbers, values
            elif len(rows) > _FEW_ROWS:
                yield from self._runs(rows[: len(rows) // 2], columns)
                yield from self._runs(rows[len(rows) // 2 :], columns)
            else:
                for row in rows:
                    try:
                        yield [row.number], self.numbers(self._whole(row), columns)[None]
                    except FileFormatError as error:
                        yield [row.number], error

    def _at_once(self, block: Block, columns: Sequence[int]) -> np.ndarray | None:
        """None if a row needs a closer look, or a message."""
        if block.numbers[-1] == self._totals or any(self._is_ragged(*each) for each in block.sizes):
            return None
        values = self._notation.values(block.lines, columns)
        if values is None or np.abs(values).max() > self._largest:
            return None
        return values.astype(self._dtype)

    def _is_ragged(self, filled: int, length: int) -> bool:
        """A cell that is left out would move a label in among the features."""
        width = self.sheet.width
        return filled > width or (filled < width and length < max(width, self._length))

    def _whole(self, row: Row) -> Row:
        if row.number == self._totals:
            raise FileFormatError(f"row {row.number} holds totals, which are no data; delete it")
        if self._is_ragged(filled := len(row.cells), row.length):
            width = self.sheet.width
            cause = f"row {row.number} has {filled} cells, but the table has {width} columns"
            raise self._as_possible_title(FileFormatError(cause), row)
        return row

    def numbers(self, row: Row, columns: Sequence[int]) -> np.ndarray:
        values = []
        for index in columns:
            cell = row.cell(index)
            try:
                values.append(self._notation.value(cell))
            except FileFormatError as error:
                placed = FileFormatError(f"{self._place(row, index)}: {error}", error.remedy)
                if is_numeral(cell):
                    raise placed from None
                raise self._as_possible_title(placed, row) from None
            if abs(values[-1]) > self._largest:
                cause = f"{cell[:40]!r} is too large for {self._dtype}"
                raise FileFormatError(f"{self._place(row, index)}: {cause}")
        return np.array(values, self._dtype)

    def classes(self, count: int, names: Sequence[str]) -> np.ndarray:
        known: dict[str, int] = {}
        indices = []
        for block, rows in self.sheet.rows.blocks():
            for at, cell in enumerate(block.column(self.labels[0])):
                if cell not in known:
                    known[cell] = self._class_of(rows[at], count, names)
                indices.append(known[cell])
        return np.array(indices)

    def _class_of(self, row: Row, count: int, names: Sequence[str]) -> int:
        cell = row.cell(self.labels[0])
        if is_numeral(cell):
            # As in DL4J, a number is the class's index, even where the names are numbers too.
            if (value := float(self.numbers(row, self.labels)[0])) in range(count):
                return int(value)
        elif cell in names:
            return names.index(cell)
        self._require_charset(cell)
        raise FileFormatError(
            f"{self._place(row, self.labels[0])}: {cell[:40]!r} is no class; expected 0 to "
            f"{count - 1} or a label's name. For a regression, give label=(first, last)"
        )

    def _require_charset(self, unmatched: str) -> None:
        """Text that matches nothing may only have been decoded wrongly."""
        if self.sheet.is_charset_guessed and not unmatched.isascii():
            raise FileFormatError(UNKNOWN_CHARSET)

    def _place(self, row: Row, index: int) -> str:
        name = self.sheet.header[index] if self.sheet.header else ""
        return f"row {row.number}, column {index} ({repr(name[:40]) if name else 'counted from 0'})"

    def _as_possible_title(self, error: FileFormatError, row: Row) -> FileFormatError:
        """Adds the advice to skip the row, if that may be no data."""
        if row.number != self._first_number or self._has_process:
            return error
        if not self._may_lack_header and any(map(is_numeral, row.cells)):
            return error
        if self.sheet.header and 2 * sum(map(is_numeral, row.cells)) > self.sheet.width:
            return error
        advice = "if this row is a title or a header, pass over it with --skip-rows (skip_rows=)"
        return FileFormatError(f"{error}; {advice}", error.remedy or Remedy("set", "skip_rows"))

    def _label_columns(self, label: Column | tuple[Column, Column] | None) -> range:
        if label is None:
            return range(0)
        first, last = map(self._index, label if isinstance(label, tuple) else (label, label))
        if first > last:
            raise FileFormatError(f"of the label columns {label!r}, the first comes after the last")
        return range(first, last + 1)

    @cached_property
    def _columns_by_key(self) -> dict[str, list[int]]:
        found = defaultdict[str, list[int]](list)
        for index, name in enumerate(self.sheet.header or ()):
            found[name_key(name)].append(index)
        return found

    def _index(self, column: Column) -> int:
        header, width = self.sheet.header, self.sheet.width
        if isinstance(column, int):
            if not -width <= column < width:
                raise FileFormatError(
                    f"the column {column} is not among its columns, 0 to {width - 1}"
                )
            return column % width
        if header is None:
            raise FileFormatError(f"it has no header, so give the column {column!r} by its index")
        alike = self._columns_by_key.get(name_key(column), [])
        found = [index for index in alike if header[index] == column] or alike
        if not found:
            self._require_charset(column)
        if len(found) != 1:
            raise FileFormatError(
                f"{len(found) or 'no'} columns are named {column!r}; "
                f"the header has {first_few([repr(name[:40]) for name in header])}"
            )
        return found[0]


def _names_stand_on_top(table: Table, rows: Sequence[Row]) -> bool:
    """Whether the first row has the names that are asked for, whatever else it holds."""
    ends = table.label if isinstance(table.label, tuple) else (table.label,)
    asked = {name_key(each) for each in (*ends, *(table.columns or ())) if isinstance(each, str)}
    if not asked and table._order and table._order.trained:
        asked = set(table._order.trained.keys)
    if not asked or len(rows) < 2:
        return False
    top, second = (set(map(name_key, row.cells)) for row in rows[:2])
    return asked <= top and not asked <= second
