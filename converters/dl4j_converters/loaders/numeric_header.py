"""Tells when a table's first row may be a header of numbers, such as wavelengths or years."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import numpy as np

from dl4j_converters.loaders.cells import Row, is_name
from dl4j_converters.loaders.numerals import is_numeral, plain_value

_SAMPLED_ROWS = 200
# With fewer rows, the first one often stands out by chance.
_MANY_ROWS = 10


def may_be_header(rows: Sequence[Row], features: Collection[int]) -> bool:
    """A word among the `features` is left out of account, since it is refused as no number."""
    first = rows[0].cells
    below = [row.cells for row in rows[1:_SAMPLED_ROWS] if len(row.cells) == len(first)]
    if not below:
        return False
    columns = list(zip(*below, strict=True))
    words = [i for i, cell in enumerate(first) if i not in features and is_name(cell)]
    lone_words = [i for i in words if first[i] not in columns[i]]
    if any(all(map(is_numeral, columns[i])) for i in lone_words):
        return True
    numbered = [i for i in sorted(features) if i < len(first) and is_numeral(first[i])]
    if len(below) < 2 or len(numbered) < (2 if lone_words else 3):
        return False
    values = np.array([[plain_value(cells[i]) for i in numbered] for cells in (first, *below)])
    steps = np.diff(values[0])
    is_even = np.allclose(steps, steps[0]) and len(steps) > 1
    return bool((is_even or len(below) >= _MANY_ROWS) and _stands_out(values[0], values[1:]))


def _stands_out(first: np.ndarray, below: np.ndarray) -> bool:
    """Is it sorted while the other rows are not, and unlike them in most columns?"""
    with np.errstate(invalid="ignore"):
        direction = np.sign(first[1] - first[0])
        is_sorted = (np.diff([first, *below]) * direction > 0).all(axis=1)
        is_outside = (first < below).all(axis=0) | (first > below).all(axis=0)
        is_only_whole = (first % 1 == 0) & ((below % 1 > 0).mean(axis=0) > 0.5)
    is_alone_sorted = is_sorted[0] and is_sorted[1:].mean() < 0.5
    return bool(is_alone_sorted and (is_outside | is_only_whole).mean() > 0.5)
