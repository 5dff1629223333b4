"""Compares DL4J with itself: with its accelerated helpers on, as they are by default, and off."""

from __future__ import annotations

from dataclasses import replace

from dl4j_converters.errors import JavaError
from dl4j_import.checking.compare import compare, compare_arrays, tolerance_for
from dl4j_import.checking.results import Verification, with_notes
from dl4j_import.verifying.dl4j import Dl4jRunner
from dl4j_import.verifying.overwritten_inputs import overwritten


def with_helpers(result: Verification, plain: Dl4jRunner, tolerance: float | None) -> Verification:
    """Adds rows for the outputs and, if one differs, for the first layer that does."""
    if not plain.can_turn_helpers_on:
        return result
    helped, network = replace(plain, helpers=True), plain.case.checkpoint.network
    dtypes = [y.dtype.name for y in plain.recording.outputs]
    limit = tolerance_for("helpers", *dtypes) if tolerance is None else tolerance
    try:
        rows = compare(helped, plain, plain.case.arrays, limit)
    except JavaError as error:
        note = f"DL4J was compared only with its helpers off. With them on, {error}"
        return with_notes(result, note)
    if not all(row.ok for row in rows):
        on, off = helped.recording.activations, plain.recording.activations
        inner = off.keys() - overwritten(network) - set(network.outputs)
        layers = (compare_arrays(name, on[name], off[name], limit) for name in on if name in inner)
        first = next((row for row in layers if not row.ok), None)
        return with_notes(
            replace(result, helpers=(first, *rows) if first else rows),
            "DL4J computes other numbers with its helpers (oneDNN or cuDNN) on, as they are by "
            "default, than with its own code, which the converted model follows. If your "
            "application ran with helpers, its results are not the converted model's. If it did "
            "not, pass --no-helpers (helpers=False)",
        )
    shift = max(row.error for row in rows)
    if tolerance is None and shift > tolerance_for("conversion", *dtypes):
        note = f"DL4J's helpers move its outputs by {shift:.1e}, which may be rounding"
        result = with_notes(result, note)
    return replace(result, helpers=rows)
