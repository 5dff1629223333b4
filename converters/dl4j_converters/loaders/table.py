"""A CSV file as RecordReaderDataSetIterator reads it."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from os import PathLike
from typing import Literal

import numpy as np

from dl4j_converters.containers.entries import FileSource, source_name
from dl4j_converters.containers.text import check_encoding
from dl4j_converters.errors import FileFormatError, ShapeError, located
from dl4j_converters.loaders.base import sized_for
from dl4j_converters.loaders.columns import ColumnNames, ColumnOrder
from dl4j_converters.loaders.process.plan import Plan
from dl4j_converters.loaders.process.reading import read_process
from dl4j_converters.loaders.table_parsing import ParsedTable, Run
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
        process: The path of a DataVec TransformProcess that Java saved as JSON or YAML. It is run
            on each row, and `label` and `columns` count in its result. A warning lists the rows
            that it filters out.
        encoding: The charset of a file that is not Unicode, such as "cp1252". It is needed only
            where names with letters beyond ASCII must be matched.
        dtype: The number type of the features. By default it is "float32", or "float64" in the
            `Pipeline` of a float64 model.

    Raises:
        ValueError: A setting is out of range.
        ModelError: The process cannot be read, or has a step that is not supported.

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
    process: str | PathLike[str] | None = None
    encoding: str | None = None
    dtype: Literal["float32", "float64"] | None = None
    # The number of features that a pipeline's model takes, and what is known of their order.
    _features: int | None = field(default=None, init=False, repr=False, compare=False)
    _order: ColumnOrder | None = field(default=None, init=False, repr=False, compare=False)
    # Is a file one sequence, among others that were written in the same way?
    _has_siblings: bool = field(default=False, init=False, repr=False, compare=False)
    _plan: Plan | None = field(default=None, init=False, repr=False, compare=False)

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
        if self.process is not None:
            object.__setattr__(self, "_plan", read_process(self.process, self.encoding))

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
            return [ParsedTable(self, file, needs_labels=False).all_features()]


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


def among_siblings(table: Table) -> Table:
    """A copy of `table` that lets a file's folder tell whether its first row is a header."""
    table = copy.copy(table)
    object.__setattr__(table, "_has_siblings", True)
    return table


def blocks(table: Table, file: FileSource) -> Iterator[Run]:
    """The features of each run of good rows, and each bad row's error. A file's fault raises."""
    with located(name := source_name(file)):
        parsed = ParsedTable(table, file, needs_labels=False)
    for numbers, features in parsed.runs():
        try:
            with located(name):
                if isinstance(features, FileFormatError):
                    raise features
        except FileFormatError as error:
            yield numbers, error
        else:
            yield numbers, features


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
        parsed = ParsedTable(table, file)
        parsed.require_rows()
        features = parsed.all_features()
        # A single output tells two classes apart, and its target is the class itself.
        indices = parsed.classes(max(classes, 2), names or ())
    wanted = np.arange(classes) if classes > 1 else 1
    return features, (indices[:, None] == wanted).astype(np.float32)


def training_arrays(
    table: Table, file: FileSource, with_labels: bool, chosen: range | None = None
) -> tuple[np.ndarray, np.ndarray, ColumnNames | None]:
    """The features, the numbers in the label columns if wanted, and the features' names.

    `chosen` counts the rows of data from 0.
    """
    with located(source_name(file)):
        parsed = ParsedTable(table, file)
        parsed.require_rows()
        if chosen:
            if chosen.stop > (count := len(parsed.sheet.rows)):
                raise FileFormatError(
                    f"rows= asks for {chosen.stop} rows of data, but it has {count}"
                )
            parsed.sheet = replace(parsed.sheet, rows=parsed.sheet.rows[chosen.start : chosen.stop])
        features = parsed.all_features()
        has_labels = with_labels and parsed.labels
        targets = parsed.all_labels() if has_labels else features[:, :0]
        return features, targets, parsed.trained_names()


def label_numbers(table: Table, file: FileSource) -> np.ndarray:
    """The numbers in the label columns. The file needs no other column."""
    with located(source_name(file)):
        parsed = ParsedTable(table, file, needs_features=False)
        parsed.require_rows()
        return parsed.all_labels()
