"""CSV files as sequences, as CSVSequenceRecordReader and its iterator read them."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dl4j_converters.containers.entries import FileSource, source_name
from dl4j_converters.errors import FileFormatError, ModelError, ShapeError, located
from dl4j_converters.loaders import table
from dl4j_converters.loaders.base import padded, sized_for
from dl4j_converters.loaders.columns import ColumnOrder
from dl4j_converters.loaders.sequences_files import feature_files
from dl4j_converters.loaders.table import Column, Table
from dl4j_converters.network.types import Shape


@dataclass(frozen=True)
class Sequences:
    """Reads CSV files that have a row for each time step, as DL4J's CSVSequenceRecordReader does.

    A file is one sequence or, with `window`, is cut into many. It is parsed as by `Table`. Each
    setting is also an attribute.

    Args:
        label: The column that holds each step's class or, for a regression, the tuple of the first
            and the last column of the targets. Leave it out if the labels have files of their own.
            A forecast with no `label` has its features as its targets.
        columns: The columns of the features, by name or index. By default they are all but the
            label columns. A forecast takes the label columns too, since it reads their past.
        skip_rows: The number of rows above the data, as for `Table`.
        decimal: The decimal mark, as for `Table`.
        encoding: The charset, as for `Table`.
        dtype: The number type, as for `Table`.
        process: A saved TransformProcess to run on each row, as for `Table`.
        align: Where labels stand if they are fewer or more than the steps. "end", "start" and
            "equal" are DL4J's ALIGN_END, ALIGN_START and EQUAL_LENGTH. A window has a target at its
            last step with "end", and at every step with "equal".
        window: The number of rows in each sliding window.
        horizon: How many rows after a step its target stands. With 0, it is in the step's own row.
        stride: The number of rows from the start of one window to the start of the next.

    Raises:
        ValueError: A setting is out of range.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("sales.csv").write_text("day,sold\\nMon,3\\nTue,5\\nWed,4\\n")
        >>> features, mask = dl4j_import.Sequences(columns=["sold"], window=2).arrays("sales.csv")
        >>> features.tolist()
        [[[3.0, 5.0]], [[5.0, 4.0]]]
    """

    label: Column | tuple[Column, Column] | None = None
    _: KW_ONLY
    columns: Sequence[Column] | None = None
    skip_rows: int | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    dtype: Literal["float32", "float64"] | None = None
    process: Any = None
    align: Literal["end", "start", "equal"] = "end"
    window: int | None = None
    horizon: int = 1
    stride: int = 1
    # These read the features of each step, and its label columns.
    _table: Table = field(init=False, repr=False, compare=False)
    _label_table: Table = field(init=False, repr=False, compare=False)
    # The axes of one example in a pipeline's model.
    _axes: tuple[str, ...] = field(
        default=("features", "time"), init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        if self.align not in ("end", "start", "equal"):
            raise ValueError(f"align must be 'end', 'start' or 'equal', not {self.align!r}")
        for name, least in (("window", 1), ("horizon", 0), ("stride", 1)):
            value = getattr(self, name)
            if (name, value) != ("window", None) and (type(value) is not int or value < least):
                raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}")
        if self.window is None and (self.horizon, self.stride) != (1, 1):
            raise ValueError("horizon and stride are for windows; state window too")
        if self.window and self.align == "start":
            raise ValueError("for windows, align must be 'end' or 'equal'")
        shared = ("columns", "skip_rows", "decimal", "encoding", "dtype", "process")
        labels = Table(self.label, **{name: getattr(self, name) for name in shared})
        steps = replace(labels, label=None) if is_forecast(self) else labels
        steps, labels = table.among_siblings(steps), table.among_siblings(labels)
        vars(self).update(columns=steps.columns, _table=steps, _label_table=labels)

    def arrays(self, files: Any) -> list[np.ndarray]:
        """Read sequences into one batch.

        Args:
            files: A CSV file or a folder of them, or several. A folder's numbered files are taken
                in the order of their numbers.

        Returns:
            A list of the features, `[sequences, columns, steps]`, and their mask,
            `[sequences, steps]`. Both are 0 after the end of a shorter sequence. A pipeline's
            loader has the features in the order of axes that the model had in DL4J.

        Raises:
            FileFormatError: A file is not a table, has a cell that is not a number, or is shorter
                than a window.
            ShapeError: The files differ in their number of columns, or the model takes another.
        """
        found: list[np.ndarray] = []
        loader = self if self._table._order else in_order(self, ColumnOrder())
        for file in feature_files(files):
            for _, examples in blocks_in(loader, file):
                if isinstance(examples, ModelError):
                    raise examples
                found.extend(examples)
                require_same_width(file, examples[0], found[0])
        if not found:
            raise FileFormatError("there is no sequence to read")
        return batch_of(self, found)


def steps_of(loader: Sequences, file: FileSource) -> np.ndarray:
    """The features of all rows, as `[steps, columns]`."""
    (steps,) = loader._table.arrays(file)
    if not len(steps):
        with located(source_name(file)):
            raise FileFormatError("the process filters out all of its rows")
    return steps


def is_forecast(loader: Sequences) -> bool:
    return loader.window is not None and loader.horizon > 0


@sized_for.register
def _(loader: Sequences, shape: Shape | None, axes: tuple[str, ...] | None) -> Sequences:
    if shape is None or axes is None:
        return loader
    if "time" not in axes:
        raise ShapeError(f"sequences have time steps, but the model takes the shape {shape}")
    sizes = dict(zip(axes, shape, strict=True))
    if loader.window and sizes["time"] not in (None, loader.window):
        raise ShapeError(f"a window has {loader.window} steps, but the model takes {sizes['time']}")
    steps = sized_for(loader._table, (sizes.get("features", 1),), ("features",))
    return _with(loader, _table=steps, _axes=axes)


def in_order(loader: Sequences, order: ColumnOrder) -> Sequences:
    """A copy of `loader` that holds each file with a header to `order`."""
    return _with(loader, _table=table.in_order(loader._table, order))


def _with(loader: Sequences, **fields: Any) -> Sequences:
    loader = copy.copy(loader)
    vars(loader).update(fields)
    return loader


def blocks_in(
    loader: Sequences, file: FileSource
) -> Iterator[tuple[Sequence[str], np.ndarray | ModelError]]:
    """`[examples, steps, columns]` of the file or its windows, after what each adds to its name.

    A bad row gives its error once, in place of the windows that hold it.
    """
    if loader.window is None:
        yield [""], steps_of(loader, file)[None]
        return
    size, count = loader.window, 0
    # The good rows at the end of what was read, in which a later window can start.
    numbers: list[int] = []
    steps = np.empty(0)
    for new_numbers, new in table.blocks(loader._table, file):
        count += len(new_numbers)
        if isinstance(new, ModelError):
            numbers = []
            yield [f":{new_numbers[0]}"], new
            continue
        steps = np.concatenate([steps, new]) if numbers else new
        numbers += new_numbers
        unfinished = max(len(numbers) - size + 1, 0)
        if starts := range((len(numbers) - count) % loader.stride, unfinished, loader.stride):
            windows = sliding_window_view(steps, size, axis=0)[starts.start :: loader.stride]
            names = [f":{numbers[at]}-{numbers[at + size - 1]}" for at in starts]
            yield names, windows.transpose(0, 2, 1)
        numbers, steps = numbers[unfinished:], steps[unfinished:]
    if count < loader.window:
        with located(source_name(file)):
            raise FileFormatError(f"it has {count} rows, but a window takes {loader.window}")


def batch_of(
    loader: Sequences,
    found: Sequence[np.ndarray] | np.ndarray,
    ends: Sequence[int] | None = None,
    size: int = 0,
) -> list[np.ndarray]:
    """The features and their mask, from the `[steps, columns]` of each example."""
    if isinstance(found, np.ndarray):
        features, mask = found.copy(), np.ones(found.shape[:2], found.dtype)
    else:
        features, mask = padded(found, ends, size)
    if loader._axes == ("time",):
        return [features[:, :, 0], mask]
    return [features if loader._axes[0] == "time" else features.transpose(0, 2, 1), mask]


def require_same_width(file: Any, steps: np.ndarray, first: np.ndarray) -> None:
    if steps.shape[1] != first.shape[1]:
        with located(source_name(file)):
            raise ShapeError(
                f"it has {steps.shape[1]} columns, but the files before it have {first.shape[1]}"
            )
