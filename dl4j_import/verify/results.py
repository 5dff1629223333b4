"""How far two arrays are apart, and the verdict on a whole model."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

TOLERANCES = {"float16": 1e-2, "float32": 1e-5, "float64": 1e-10}
_LARGEST_ROUNDING_ERROR = 1e-3


@dataclass(frozen=True)
class Comparison:
    """`error` is the largest difference, divided by the largest expected magnitude."""

    name: str
    shape: tuple[int, ...]
    expected_shape: tuple[int, ...]
    error: float
    ok: bool


@dataclass(frozen=True)
class Verification:
    """The result of `verify`; true if everything agrees."""

    reference: str
    tolerance: float
    outputs: tuple[Comparison, ...]
    layers: tuple[Comparison, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def first_difference(self) -> str | None:
        """The first layer, in DL4J's order, or else the first output, that differs."""
        return next((each.name for each in (*self.layers, *self.outputs) if not each.ok), None)

    @property
    def ok(self) -> bool:
        return self.first_difference is None

    @property
    def largest_error(self) -> float:
        return max(each.error for each in (*self.layers, *self.outputs))

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        """As `verify --json` prints it; an infinite error is None."""
        fields = asdict(self)
        for row in (*fields["outputs"], *fields["layers"]):
            row["error"] = row["error"] if math.isfinite(row["error"]) else None
        return {"ok": self.ok, "first_difference": self.first_difference, **fields}


def may_be_rounding(result: Verification) -> bool:
    is_float = result.tolerance == TOLERANCES["float32"]
    return is_float and not result.ok and result.largest_error < _LARGEST_ROUNDING_ERROR


def compare(
    name: str, actual: NDArray[Any], expected: NDArray[Any], tolerance: float
) -> Comparison:
    error = relative_error(actual, expected)
    return Comparison(name, actual.shape, expected.shape, error, error <= tolerance)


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
