"""How far two arrays are apart."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


def relative_error(actual: NDArray[Any], expected: NDArray[Any]) -> float:
    """Infinite if the shapes differ, or if a NaN or an infinity is on one side only."""
    if actual.shape != expected.shape:
        return math.inf
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    finite = np.isfinite(expected) & np.isfinite(actual)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
        return math.inf
    difference = np.abs(actual[finite] - expected[finite]).max(initial=0)
    return float(difference / (np.abs(expected[finite]).max(initial=0) or 1))
