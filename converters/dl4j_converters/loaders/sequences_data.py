"""Sequences with their labels, as SequenceRecordReaderDataSetIterator joins them."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dl4j_converters.containers.entries import source_name
from dl4j_converters.errors import FileFormatError, ShapeError, located
from dl4j_converters.loaders import table
from dl4j_converters.loaders.base import padded
from dl4j_converters.loaders.cells import read_sheet
from dl4j_converters.loaders.columns import ColumnNames, ColumnOrder
from dl4j_converters.loaders.numerals import is_numeral
from dl4j_converters.loaders.sequences import (
    Sequences,
    batch_of,
    in_order,
    is_forecast,
    require_same_width,
    steps_of,
)
from dl4j_converters.loaders.sequences_files import feature_files, labelled_folders, paired
from dl4j_converters.loaders.table import Table

# The `[steps, columns]` of an example's features, and those of its targets.
Pair = tuple[np.ndarray, np.ndarray]
_NO_LABELS = (
    "the sequences have no labels. Give a folder that holds features/ and labels/, or one with a "
    "folder for each class, or name the label column with --label-column (label=)"
)


@dataclass(frozen=True)
class Outputs:
    """What the targets are for."""

    count: int
    names: Sequence[str] | None = None


def label_sources(
    loader: Sequences, data: Any, classifies: bool = False
) -> list[tuple[Any, Path | None]] | None:
    """Each file with its label file, or with None if it holds its labels. None if neither.

    For a model that `classifies`, subfolders are classes, and not parts of a series to forecast.
    """
    folders = labelled_folders(Path(data)) if _is_path(data) else None
    is_pair = isinstance(data, tuple | list) and len(data) == 2 and all(map(_is_path, data))
    has_own_labels = loader.label is not None or is_forecast(loader)
    # Two files that hold their own labels are two sequences.
    if is_pair and not has_own_labels:
        folders = Path(data[0]), Path(data[1])
    elif is_pair and loader.label is None and all(Path(each).is_dir() for each in data):
        raise FileFormatError(
            f"{data[1]} can hold labels, or more series to forecast. If they are labels, give one "
            "folder that holds features/ and labels/, or pass --horizon 0 (horizon=) for labels "
            "that are not ahead. If not, name the columns to forecast with --label-column (label=)"
        )
    if folders and loader.label is not None:
        raise FileFormatError(
            f"the labels are in {folders[1]}, but a label column is named too; leave "
            "--label-column (label=) out, and choose the features with --columns (columns=)"
        )
    if folders:
        return list(paired(*folders))
    has_subfolders = _is_path(data) and any(each.is_dir() for each in Path(data).glob("[!.]*"))
    if classifies and has_subfolders and loader.label is None:
        return None
    if has_own_labels:
        return [(file, None) for file in feature_files(data)]
    if _is_path(data) and not has_subfolders:
        with located(str(data)):
            raise FileFormatError(_NO_LABELS if Path(data).exists() else "there is no such folder")
    return None


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def labelled(
    loader: Sequences, sources: Sequence[tuple[Any, Any]], outputs: Outputs | None
) -> list[Pair]:
    """A source's label is as from `label_sources`, or is the row of targets of the whole file.

    Without `outputs`, the targets are the numbers as they stand.
    """
    found: list[Pair] = []
    for file, label in sources:
        if label is None:
            steps, targets = _with_own_targets(loader, file, outputs)
        else:
            steps = steps_of(loader, file)
        require_same_width(file, steps, found[0][0] if found else steps)
        if isinstance(label, np.ndarray):
            with located(source_name(file)):
                found += [(each, label[None]) for each in _windows(loader, steps)]
            continue
        if label is not None:
            targets = _file_targets(loader, label, len(steps), outputs)
        require_same_width(label or file, targets, found[0][1] if found else targets)
        with located(source_name(file)):
            found += _joined(loader, steps, targets, has_label_file=label is not None)
    return found


def _with_own_targets(loader: Sequences, file: Any, outputs: Outputs | None) -> Pair:
    may_be_class = loader.label is not None and not isinstance(loader.label, tuple)
    has_classes = outputs and (outputs.count > 1 or len(outputs.names or ()) == 2)
    if outputs and has_classes and may_be_class and not is_forecast(loader):
        return table.examples(loader._table, file, outputs.count, outputs.names)
    steps = steps_of(loader, file)
    if loader.label is None:
        with located(source_name(file)):
            if outputs and steps.shape[1] != outputs.count:
                raise ShapeError(
                    f"it has {steps.shape[1]} columns, but the model forecasts {outputs.count}; "
                    "name them with --label-column (label=)"
                )
        return steps, steps
    numbers = table.label_numbers(loader._label_table, file)
    with located(source_name(file)):
        return steps, _as_targets(numbers, outputs, may_be_class)


def _file_targets(loader: Sequences, file: Path, steps: int, outputs: Outputs | None) -> np.ndarray:
    with located(str(file)):
        skip_rows = loader.skip_rows
        if skip_rows:
            # Java has a reader for each, and label files often lack the features' header.
            rows = read_sheet(file, 0, loader.decimal, loader.encoding).rows
            if len(rows) in (1, steps) and all(map(is_numeral, rows[0].cells)):
                skip_rows = 0
        reader = Table(
            skip_rows=skip_rows,
            decimal=loader.decimal,
            encoding=loader.encoding,
            dtype=loader.dtype,
        )
        return _as_targets(table.among_siblings(reader).arrays(file)[0], outputs, may_be_class=True)


def _as_targets(numbers: np.ndarray, outputs: Outputs | None, may_be_class: bool) -> np.ndarray:
    """One column for several outputs is a class's index."""
    if outputs is None or numbers.shape[1] == outputs.count:
        return numbers
    if numbers.shape[1] > 1 or not may_be_class:
        raise ShapeError(
            f"it has {numbers.shape[1]} label columns, but the model gives {outputs.count}"
        )
    targets: np.ndarray = numbers == np.arange(outputs.count)
    if (wrong := numbers[~targets.any(axis=1)]).size:
        raise FileFormatError(f"{wrong[0, 0]:g} is no class; expected 0 to {outputs.count - 1}")
    return targets.astype(numbers.dtype)


def _joined(
    loader: Sequences, steps: np.ndarray, targets: np.ndarray, has_label_file: bool
) -> list[Pair]:
    if loader.window and has_label_file and len(targets) == 1:
        return [(each, targets) for each in _windows(loader, steps)]
    if len(steps) != len(targets) and (loader.window or loader.align == "equal"):
        advice = "" if loader.window else "; pass --align end or start (align=)"
        raise ShapeError(f"it has {len(steps)} steps, but {len(targets)} rows of labels{advice}")
    if loader.window is None:
        return [(steps, targets)]
    windows = _windows(loader, steps, loader.horizon)
    ahead = _windows(loader, targets[loader.horizon :])
    first = 0 if loader.align == "equal" else -1
    return [(each, later[first:]) for each, later in zip(windows, ahead, strict=True)]


def _windows(loader: Sequences, steps: np.ndarray, spare: int = 0) -> list[np.ndarray]:
    """Views that leave at least `spare` rows after them. With no window, the whole sequence."""
    size = loader.window or len(steps)
    if len(steps) < size + spare:
        what = "a window and its target take" if spare else "a window takes"
        raise FileFormatError(f"it has {len(steps)} rows, but {what} {size + spare}")
    return [steps[at : at + size] for at in range(0, len(steps) - size - spare + 1, loader.stride)]


def aligned(loader: Sequences, pairs: Sequence[Pair]) -> tuple[list[np.ndarray], Pair]:
    """A batch's features and mask, and its `[examples, steps, outputs]` targets and their mask."""
    features, targets = zip(*pairs, strict=True)
    lengths = [max(map(len, pair)) for pair in pairs]
    if loader.align == "start":
        ends, target_ends = [list(map(len, side)) for side in (features, targets)]
    else:
        ends = target_ends = lengths
    size = max(lengths)
    return batch_of(loader, features, ends, size), padded(targets, target_ends, size)


def fitted_rows(
    loader: Sequences, data: Any, with_labels: bool
) -> tuple[np.ndarray, np.ndarray, ColumnNames | None]:
    """The real steps of the features and of the labels, which DL4J's normalizers pool."""
    files = list(feature_files(data))
    names = table.training_arrays(loader._table, files[0], with_labels=False)[2]
    loader = in_order(loader, ColumnOrder(names))
    if with_labels or is_forecast(loader):
        if not (sources := label_sources(loader, data)):
            raise FileFormatError(f"{data}: a normalizer cannot be fitted on the names of classes")
        pairs = labelled(loader, sources, None)
    else:
        pairs = labelled(loader, [(file, np.zeros(0)) for file in files], None)
    features, targets = map(np.concatenate, zip(*pairs, strict=True))
    return features, targets, names
