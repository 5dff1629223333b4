"""A CSV file as RecordReaderDataSetIterator reads it."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from dl4j_converters.containers.entries import FileSource, source_name
from dl4j_converters.containers.text import UNKNOWN_CHARSET, check_encoding
from dl4j_converters.errors import FileFormatError, Remedy, ShapeError, first_few, located
from dl4j_converters.loaders.base import sized_for
from dl4j_converters.loaders.cells import Row, commonest, read_sheet
from dl4j_converters.loaders.columns import ColumnNames, ColumnOrder, name_key
from dl4j_converters.loaders.numerals import is_numeral, notation_of
from dl4j_converters.loaders.numeric_header import may_be_header
from dl4j_converters.network.types import Shape

Column = int | str


@dataclass(frozen=True)
class Table:
    """Reads a CSV file as DL4J's RecordReaderDataSetIterator does.

    It finds the separator, the decimal mark, a header and a title above the header by itself. Each
    setting is also an attribute.

    Args:
        label: The column that holds the class or, for a regression, the tuple of the first and the
            last column of the targets. Give a column by its name in the header or by its index from
            0, where -1 is the last.
        columns: The columns of the features, by name or index, in the order that the model takes
            them. By default they are all but the label columns, as they stand.
        skip_rows: The number of rows above the data, as in DL4J's CSVRecordReader. The last of them
            names the columns. None skips a header and a title that are made of words.
        decimal: The decimal mark, "." or ",", for a file whose cells leave it in doubt.
        encoding: The charset of a file that is not Unicode, such as "cp1252". It is needed only
            where names with letters beyond ASCII must be matched.
        dtype: The number type of the features. By default it is "float32", or "float64" in the
            `Pipeline` of a float64 model.

    Raises:
        ValueError: A setting is out of range.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("plants.csv").write_text("height,width,kind\\n1.5,2,0\\n4,0.25,1\\n")
        >>> (features,) = dl4j_import.Table(label="kind").arrays("plants.csv")
        >>> features.tolist()
        [[1.5, 2.0], [4.0, 0.25]]
    """

    label: Column | tuple[Column, Column] | None = None
    _: KW_ONLY
    columns: Sequence[Column] | None = None
    skip_rows: int | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    dtype: Literal["float32", "float64"] | None = None
    # The number of features that a pipeline's model takes, and what is known of their order.
    _features: int | None = field(default=None, init=False, repr=False, compare=False)
    _order: ColumnOrder | None = field(default=None, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        ends = self.label if isinstance(self.label, tuple) else (self.label, self.label)
        are_columns = len(ends) == 2 and all(type(end) in (int, str) for end in ends)
        if self.label is not None and not are_columns:
            raise ValueError(f"label must be a column or a tuple (first, last), not {self.label!r}")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise ValueError(f"skip_rows must be 0 or more, not {self.skip_rows}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.dtype not in (None, "float32", "float64"):
            raise ValueError(f"dtype must be 'float32' or 'float64', not {self.dtype!r}")
        check_encoding(self.encoding)
        if self.columns is not None:
            is_list = isinstance(self.columns, list | tuple | range) and len(self.columns) > 0
            if not (is_list and all(type(each) in (int, str) for each in self.columns)):
                raise ValueError(f"columns must list names or indices, not {self.columns!r}")
            object.__setattr__(self, "columns", tuple(self.columns))

    def arrays(self, file: FileSource) -> list[np.ndarray]:
        """Read a table's features into one batch.

        Args:
            file: The CSV file, as a path, bytes or an open binary file.

        Returns:
            A list with one array. It has a row for each row of data, without the label columns.

        Raises:
            FileFormatError: The file is not a table, lacks the label column, or has a cell that is
                not a number. The message counts rows from 1, and columns from 0 as `label` does.
            ShapeError: This is a pipeline's loader, and the model takes another number of features.
        """
        with located(source_name(file)):
            return [_ParsedTable(self, file).all_features()]


@sized_for.register
def _(loader: Table, shape: Shape | None, axes: tuple[str, ...] | None) -> Table:
    if shape is not None and len(shape) != 1:
        raise ShapeError(f"a table gives rows of numbers, but the model takes the shape {shape}")
    table = copy.copy(loader)
    object.__setattr__(table, "_features", shape[0] if shape else None)
    return table


def in_order(table: Table, order: ColumnOrder) -> Table:
    """A copy of `table` that holds each file with a header to `order`."""
    table = copy.copy(table)
    object.__setattr__(table, "_order", order)
    return table


def rows(table: Table, file: FileSource) -> Iterator[tuple[int, np.ndarray | FileFormatError]]:
    """Each row's number, and its features or why it has none. A fault of the whole file raises."""
    with located(source_name(file)):
        parsed = _ParsedTable(table, file)
    for row in parsed.sheet.rows:
        features: np.ndarray | FileFormatError
        try:
            with located(source_name(file)):
                features = parsed.features(row)
        except FileFormatError as error:
            features = error
        yield row.number, features


def examples(
    table: Table, file: FileSource, classes: int, names: Sequence[str] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The features and targets for an output that is `classes` wide. A class may be in `names`."""
    if table.label is None:
        raise ValueError("training needs the label columns; name them with Table(label=...)")
    with located(source_name(file)):
        if isinstance(table.label, tuple):
            features, targets, _ = training_arrays(table, file, with_labels=True)
            if (count := targets.shape[1]) != classes:
                raise ShapeError(f"it has {count} label columns, but the model gives {classes}")
            return features, targets
        parsed = _ParsedTable(table, file)
        found = parsed.sheet.rows
        features = parsed.all_features()
        # A single output tells two classes apart, and its target is the class itself.
        indices = np.array([parsed.class_of(row, max(classes, 2), names or ()) for row in found])
    wanted = np.arange(classes) if classes > 1 else 1
    return features, (indices[:, None] == wanted).astype(np.float32)


def training_arrays(
    table: Table, file: FileSource, with_labels: bool
) -> tuple[np.ndarray, np.ndarray, ColumnNames | None]:
    """The features, the numbers in the label columns if wanted, and the features' names."""
    with located(source_name(file)):
        parsed = _ParsedTable(table, file)
        features = parsed.all_features()
        labels = parsed.labels if with_labels else ()
        targets = np.stack([parsed.numbers(row, labels) for row in parsed.sheet.rows])
        return features, targets, parsed.names()


class _ParsedTable:
    """A file's rows, and what each of their columns is for."""

    def __init__(self, table: Table, file: FileSource) -> None:
        self._file, self._dtype = source_name(file) or "a table", table.dtype or "float32"
        self._largest = float(np.finfo(self._dtype).max)
        self._may_lack_header = table.skip_rows is None
        sheet = read_sheet(file, table.skip_rows, table.decimal, table.encoding)
        if self._may_lack_header and not sheet.header and _names_stand_on_top(table, sheet.rows):
            header, below = sheet.rows[0].cells, sheet.rows[1:]
            sheet = replace(sheet, header=header, rows=below, width=len(header))
        self.sheet = sheet
        self.labels = self._label_columns(table.label)
        self._columns = self._feature_columns(table)
        self._length = commonest(row.length for row in sheet.rows)
        cells = [row.cells for row in sheet.rows]
        self._notation = notation_of(cells, sheet.separator, table.decimal)
        self._require_count(table._features)
        if self._may_lack_header and not sheet.header and may_be_header(sheet.rows, self._columns):
            number = sheet.rows[0].number
            raise FileFormatError(
                f"row {number} is unlike the rows below it, and can be a header or data. Pass "
                f"--skip-rows {number} if it is a header, or {number - 1} if not (skip_rows=)",
                Remedy("set", "skip_rows"),
            )
        if table._order and table.columns is None and (names := self.names()):
            table._order.require_as_before(names)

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

    def all_features(self) -> np.ndarray:
        return np.stack([self.features(row) for row in self.sheet.rows])

    def features(self, row: Row) -> np.ndarray:
        width, filled = self.sheet.width, len(row.cells)
        # A cell that is left out would move a label in among the features.
        if filled > width or (filled < width and row.length < max(width, self._length)):
            cause = f"row {row.number} has {filled} cells, but the table has {width} columns"
            raise self._as_possible_title(FileFormatError(cause), row)
        return self.numbers(row, self._columns)

    def numbers(self, row: Row, columns: Sequence[int]) -> np.ndarray:
        values = []
        for index in columns:
            try:
                values.append(self._notation.value(_cell(row, index)))
            except FileFormatError as error:
                placed = FileFormatError(f"{self._place(row, index)}: {error}", error.remedy)
                if is_numeral(_cell(row, index)):
                    raise placed from None
                raise self._as_possible_title(placed, row) from None
            if abs(values[-1]) > self._largest:
                cause = f"{_cell(row, index)[:40]!r} is too large for {self._dtype}"
                raise FileFormatError(f"{self._place(row, index)}: {cause}")
        return np.array(values, self._dtype)

    def class_of(self, row: Row, count: int, names: Sequence[str]) -> int:
        cell = _cell(row, self.labels[0])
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
        if not (self._may_lack_header and row is self.sheet.rows[0]):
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


def _cell(row: Row, index: int) -> str:
    return row.cells[index] if index < len(row.cells) else ""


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
