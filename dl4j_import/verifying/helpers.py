"""Compares DL4J with itself: with its accelerated helpers on, as they are by default, and off."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from dl4j_converters.errors import JavaError
from dl4j_converters.network.graph import Network
from dl4j_import.checking.results import LARGEST_ROUNDING_ERROR, TOLERANCES, Verification, compare
from dl4j_import.verifying.dl4j import Recording, overwritten


def with_helpers(
    result: Verification,
    network: Network,
    plain: Recording,
    record_helped: Callable[[], Recording],
    tolerance: float | None,
) -> Verification:
    try:
        helped = record_helped()
    except JavaError as error:
        # The advice to try another release does not apply: this one has run the model.
        cause = str(error).partition("\nTry the release")[0]
        note = f"DL4J was compared only with its helpers off. With them on, {cause}"
        return replace(result, notes=(*result.notes, note))
    usual = max(TOLERANCES[y.dtype.name] for y in plain.outputs)
    # Most helpers take only float, so a second run in double cannot tell rounding from a fault.
    default = LARGEST_ROUNDING_ERROR if usual >= TOLERANCES["float32"] else usual
    limit = default if tolerance is None else tolerance
    outputs = zip(network.outputs, helped.outputs, plain.outputs, strict=True)
    rows = tuple(compare(*each, limit) for each in outputs)
    notes = list(result.notes)
    if not all(row.ok for row in rows):
        names = [
            n for n in helped.activations if n in plain.activations.keys() - overwritten(network)
        ]
        layers = (compare(n, helped.activations[n], plain.activations[n], limit) for n in names)
        first = next(
            (row for row in layers if not row.ok and row.name not in network.outputs), None
        )
        rows = (first, *rows) if first else rows
        notes.append(
            "DL4J computes other numbers with its helpers (oneDNN or cuDNN) on, as they are by "
            "default, than with its own code, which the converted model follows. If your "
            "application ran with helpers, its results are not the converted model's. If it did "
            "not, pass --no-helpers (helpers=False)"
        )
    elif tolerance is None and (shift := max(row.error for row in rows)) > usual:
        notes.append(f"DL4J's helpers move its outputs by {shift:.1e}, which may be rounding")
    return replace(result, helpers=rows, notes=tuple(notes))
