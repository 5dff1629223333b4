"""Tells when a table's first row may be a header of numbers, such as wavelengths or years."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np

from dl4j_converters.errors import ModelError
from dl4j_converters.loaders.cells import Sheet, is_name
from dl4j_converters.loaders.numerals import is_numeral, plain_value
from dl4j_converters.loaders.rows import Row

_SAMPLED_ROWS = 200
# With fewer rows and fewer columns, the first row often stands out by chance.
_MANY_ROWS, _MANY_COLUMNS = 10, 6
_SIBLINGS = 10
_UNLIKELY = 0.005
_YEARS = range(1800, 2101)


def may_be_header(rows: Sequence[Row], features: Collection[int]) -> bool:
    """A word among the `features` is left out of account, since it is refused as no number."""
    first = rows[0].cells
    below = [row.cells for row in rows[1:_SAMPLED_ROWS] if len(row.cells) == len(first)]
    if not below:
        return False
    if _chance_of_numbering(rows) < _UNLIKELY:
        return True
    features = set(features)
    words = [i for i, cell in enumerate(first) if i not in features and is_name(cell)]
    lone_words = [i for i in words if all(cells[i] != first[i] for cells in below)]
    if any(all(is_numeral(cells[i]) for cells in below) for i in lone_words):
        return True
    numbered = [i for i, cell in enumerate(first) if is_numeral(cell)]
    # A header may number the label's column along with the others.
    for columns in {tuple(numbered), tuple(i for i in numbered if i in features)}:
        top = np.array([plain_value(first[i]) for i in columns])
        with np.errstate(all="ignore"):
            if len(top) > 1 and _is_sorted(top, top):
                values = np.array([[plain_value(cells[i]) for i in columns] for cells in below])
                if _names_columns(top, values, bool(lone_words)):
                    return True
    return False


def is_data_like_siblings(
    file: Path, sheet: Sheet, features: Collection[int], read: Callable[[Path], Sheet]
) -> bool:
    """Do the files beside it show that there are no headers? Of many, a few look odd by chance."""
    pairs = zip(sheet.rows[0].cells, sheet.rows[1].cells, strict=False)
    if any(is_name(top) and is_numeral(below) for top, below in pairs):
        return False
    try:
        with os.scandir(file.parent) as entries:
            names = [each.name for each in entries if each.is_file() and each.name != file.name]
        others = sorted(name for name in names if name.endswith(file.suffix) and name[0] != ".")
        if len(others) < _SIBLINGS or _chance_of_numbering(sheet.rows) * len(others) < _UNLIKELY:
            return False
        plain = 0
        for name in others[:: len(others) // _SIBLINGS][:_SIBLINGS]:
            other = read(file.with_name(name))
            if other.header or other.width != sheet.width:
                return False
            is_same = other.rows[0].cells == sheet.rows[0].cells
            plain += not (is_same or may_be_header(other.rows, features))
    except (ModelError, OSError):
        return False
    return plain >= _SIBLINGS - 2


def _chance_of_numbering(rows: Sequence[Row]) -> float:
    """The chance that data starts with 0,1,2, as pandas names columns. 1 for any other start."""
    first = rows[0].cells
    # The column of pandas's index has no name.
    start = 0 if first[0] else 1
    count = len(first) - start
    if first[start:] != list(map(str, range(count))):
        return 1
    cells = [row.cells[start:] for row in rows[1:_SAMPLED_ROWS] if len(row.cells) == len(first)]
    below = np.array([list(map(plain_value, each)) for each in cells]).reshape(-1, count)
    values = np.vstack([np.arange(count), below])
    with np.errstate(all="ignore"):
        # Times, counts and sorted keys do start at 0.
        steps = np.diff(values[:, 0])
        is_sorted = (steps >= 0).all() and values.tolist() == sorted(values.tolist())
        if not len(below) or (is_sorted and steps[0] <= steps[1:].max(initial=1)):
            return 1
        if count == 1:
            # Many signals start at 0, so only one that stays far from it is suspect.
            is_far = len(np.unique(below)) >= _MANY_ROWS and np.abs(below).min() > np.ptp(below)
            return 0 if is_far else 1
        matches = (below == values[0]).sum(axis=0)
        if count == 2 and matches.all():
            return 1
        is_whole = (below % 1 == 0).mean(axis=0) > 0.5
        possible = np.where(is_whole, np.nan_to_num(np.ptp(values, axis=0), nan=1) + 1, 1000)
        return float(np.prod((matches + 1) / (len(below) + possible)))


def _names_columns(first: np.ndarray, below: np.ndarray, has_word: bool) -> bool:
    if _are_years(first, below) or _is_lone_series(first, below):
        return True
    if len(below) < 2 or len(first) < (2 if has_word else 3):
        return False
    is_telling = len(below) >= _MANY_ROWS or len(first) >= _MANY_COLUMNS
    is_even = len(first) > 2 and _is_even(first)
    return bool(is_telling or is_even) and _stands_out(first, below)


def _is_sorted(rows: np.ndarray, like: np.ndarray) -> np.ndarray:
    return np.asarray((np.diff(rows) * np.sign(like[1] - like[0]) > 0).all(axis=-1))


def _is_even(rows: np.ndarray) -> np.ndarray:
    steps = np.diff(rows)
    return np.asarray((np.isclose(steps, steps[..., :1]) & (steps != 0)).all(axis=-1))


def _are_years(first: np.ndarray, below: np.ndarray) -> bool:
    """Years that follow one another, over numbers that are none."""
    are_close = (np.abs(np.diff(first)) <= 10).all()
    return bool(np.isin(first, _YEARS).all() and are_close and np.isin(below, _YEARS).mean() < 0.25)


def _is_lone_series(first: np.ndarray, below: np.ndarray) -> bool:
    """Equal steps, as in 0,1,2,3, that the other rows are unlikely to have by chance."""
    if not _is_even(first):
        return False
    counts = first[0] in (0, 1) and first[1] == first[0] + 1
    # pandas numbers columns from 0, and few people type a row of data so.
    is_from_zero = counts and first[0] == 0
    if is_from_zero and below.size > 2 and (below % 1 > 0).mean() > 0.75:
        return True
    if len(first) < (3 if counts else 4) or _is_even(below).mean() > 0.25:
        return False
    chance = np.prod(((below == first).sum(axis=0) + 1) / (len(below) + 2))
    return bool(chance < _UNLIKELY or (is_from_zero and len(first) > 3))


def _stands_out(first: np.ndarray, below: np.ndarray) -> bool:
    """Is it far from the other rows, or else the only sorted one and unlike them?"""
    low, high = below.min(axis=0), below.max(axis=0)
    distance = np.maximum(low - first, first - high)
    if ((distance > 10 * (high - low)) & (high > low)).all():
        return True
    is_only_whole = (first % 1 == 0) & ((below % 1 > 0).mean(axis=0) > 0.5)
    is_alone_sorted = _is_sorted(below, first).mean() < 0.5
    # The first row of a series that grows is outside too, but close by.
    is_outside = distance > (high - low) / 4
    return bool(is_alone_sorted and (is_outside | is_only_whole).mean() > 0.5)
