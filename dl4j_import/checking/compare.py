"""Compares two runners, and holds every tolerance."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from dl4j_import.checking.difference import relative_error
from dl4j_import.checking.given_arrays import Array
from dl4j_import.checking.results import Comparison, Verification, with_notes
from dl4j_import.checking.runners import Batch, Runner

Check = Literal["conversion", "export", "helpers", "training", "quantization"]
# An error in float below this may be only rounding.
_LARGEST_ROUNDING = 1e-3
# The largest error that passes, by check and by type.
TOLERANCES: dict[Check, dict[str, float]] = {
    # These three are relative to an output's largest value.
    "conversion": {"float16": 1e-2, "float32": 1e-5, "float64": 1e-10},
    # Runtimes round differently, and approximate tanh and exp.
    "export": {"float16": 1e-2, "bfloat16": 1e-1, "float32": 1e-4, "float64": 1e-9},
    # Most of DL4J's helpers take only float, so no run in double can tell rounding from a fault.
    "helpers": {"float16": _LARGEST_ROUNDING, "float32": _LARGEST_ROUNDING, "float64": 1e-10},
    # A step is far smaller than its parameter, so this is relative to how far that has moved.
    "training": {"float16": 1e-1, "float32": 1e-3, "float64": 1e-5},
    # The root mean square of the differences, divided by that of the values.
    "quantization": {"float16": 0.02, "int8": 0.15},
}
# An error within this many times the reference's own says nothing about the other side.
SLACK = 10


def tolerance_for(check: Check, *dtypes: str) -> float:
    """Gives the tolerance of the coarsest of the types. Whole numbers must be equal."""
    return max(TOLERANCES[check].get(dtype, 0) for dtype in dtypes)


def compare(
    actual: Runner,
    expected: Runner,
    examples: Batch,
    tolerance: float | Check,
    dtypes: Sequence[str] = (),
) -> tuple[Comparison, ...]:
    """Runs both on the examples, and gives a row for each of `expected`'s outputs.

    A check's name stands for its tolerance for the types of each pair of outputs, and for the
    `dtypes` that the values have passed through.
    """
    names = [port.name for port in expected.signature.outputs]
    outputs = zip(names, actual.run(examples), expected.run(examples), strict=True)
    return tuple(compare_arrays(*each, tolerance, dtypes) for each in outputs)


def compare_arrays(
    name: str, actual: Array, expected: Array, tolerance: float | Check, dtypes: Sequence[str] = ()
) -> Comparison:
    if isinstance(tolerance, str):
        tolerance = tolerance_for(tolerance, actual.dtype.name, expected.dtype.name, *dtypes)
    error = relative_error(actual, expected)
    return Comparison(name, actual.shape, expected.shape, error, error <= tolerance, tolerance)


def may_be_rounding(result: Verification) -> bool:
    is_float = result.tolerance == TOLERANCES["conversion"]["float32"]
    return is_float and not result.ok and result.largest_error < _LARGEST_ROUNDING


def retry_in_double(result: Verification, in_double: Callable[[], Verification]) -> Verification:
    """Replaces a mismatch that may be rounding with the result of the same check in double.

    Rounding adds up over many float layers. In double it is far smaller, and a fault is not.
    """
    if not may_be_rounding(result):
        return result
    note = (
        f"in float the largest error was {result.largest_error:.1e}, which may be rounding, so "
        "both sides were run again in double; these are the errors of that run"
    )
    return with_notes(in_double(), note)
