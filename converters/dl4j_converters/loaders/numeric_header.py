"""Tells when a table's first row may be a header of numbers, such as wavelengths or years."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from dl4j_converters.loaders.cells import is_name
from dl4j_converters.loaders.numerals import is_numeral, plain_value
from dl4j_converters.loaders.rows import Row

_SAMPLED_ROWS = 200
# With fewer rows and fewer columns, the first row often stands out by chance.
_MANY_ROWS, _MANY_COLUMNS = 10, 6
_UNLIKELY = 0.005
_YEARS = range(1800, 2101)


def may_be_header(rows: Sequence[Row], features: Collection[int]) -> bool:
    """A word among the `features` is left out of account, since it is refused as no number."""
    first = rows[0].cells
    below = [row.cells for row in rows[1:_SAMPLED_ROWS] if len(row.cells) == len(first)]
    if not below:
        return False
    features = set(features)
    words = [i for i, cell in enumerate(first) if i not in features and is_name(cell)]
    lone_words = [i for i in words if all(cells[i] != first[i] for cells in below)]
    if any(all(is_numeral(cells[i]) for cells in below) for i in lone_words):
        return True
    numbered = [i for i, cell in enumerate(first) if is_numeral(cell)]
    values = np.array([[plain_value(cells[i]) for i in numbered] for cells in (first, *below)])
    # A header may number the label's column along with the others.
    with np.errstate(all="ignore"):
        return any(
            _names_columns(part[0], part[1:], bool(lone_words))
            for part in (values, values[:, [i in features for i in numbered]])
        )


def _names_columns(first: np.ndarray, below: np.ndarray, has_word: bool) -> bool:
    if len(first) < 2 or not _is_sorted(first, first):
        return False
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
