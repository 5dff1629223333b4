"""Runs an export in its own runtime and compares it with the model.

tf2onnx and LiteRT's converter both write, without raising, files that are wrong or do not open.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import keras
import numpy as np

from dl4j_converters.errors import Advice, ExportError, Remedy, located, remedy_of, warn
from dl4j_converters.lowering.precision import without_tf32
from dl4j_import.checking.compare import SLACK, compare
from dl4j_import.checking.difference import relative_error
from dl4j_import.checking.examples import Probe, nudged, two_probes
from dl4j_import.checking.results import Comparison
from dl4j_import.checking.runners import Batch, KerasRunner, RecordedRunner, Runner
from dl4j_import.models.refusals import CannotCheckError, refusing

_GIVE_SIZES = Advice(
    "Give every size with --input-shape (input_shapes=), or choose another format",
    Remedy("set", "input_shapes"),
)


def check(
    model: keras.Model,
    reopen: Callable[[], Runner],
    title: str,
    required: bool,
    advice: str = _GIVE_SIZES,
    dtypes: Sequence[str] = (),
) -> None:
    """Refuses a wrong export, with `advice`. It can be only as precise as each of `dtypes`.

    Unless it is `required`, a comparison that cannot be made costs only a warning.
    """
    try:
        require_same_outputs(KerasRunner(model), reopen, title, advice, dtypes)
    except CannotCheckError as error:
        message = f"the export cannot be compared with the model: {error.args[0]}"
        if required:
            remedy = error.remedy or Remedy("set", "check", False)
            message += ". To keep it, pass --no-check (check=False)"
            raise ExportError(message, remedy) from error
        warn([Advice(message, error.remedy)])


def require_same_outputs(
    original: KerasRunner,
    reopen: Callable[[], Runner],
    title: str,
    advice: str,
    dtypes: Sequence[str],
    find_probes: Callable[[KerasRunner], Sequence[Probe]] = two_probes,
) -> None:
    """Refuses a wrong export, and raises `CannotCheckError` where it cannot tell."""
    if not getattr(original.model, "inputs", None):
        raise CannotCheckError("the model does not declare its inputs")
    # No product may be rounded to TensorFloat-32, and TensorFlow's formats have to run on a CPU.
    exact = keras.device("cpu:0") if keras.backend.backend() == "tensorflow" else without_tf32()
    unsteady = []
    names = [port.served_name for port in original.signature.outputs]
    with exact, located(f"written as {title}"):
        with refusing("the model does not open again"):
            export = reopen()
        probes = find_probes(original)
        for inputs, outputs in probes:
            shapes = ", ".join(str(list(x.shape)) for x in inputs)
            with refusing(f"the model fails on input of shape {shapes}"):
                rows = compare(export, RecordedRunner(names, outputs), inputs, "export", dtypes)
            for index, row in enumerate(rows):
                if row.ok:
                    continue
                if not _is_unsteady(original, inputs, index, outputs[index], row):
                    raise ExportError(f"{mismatch(row)}. {advice}", remedy_of(advice))
                unsteady.append(row.name)
    for index, name in enumerate(names):
        if not any(np.isfinite(outputs[index]).any() for _, outputs in probes):
            warn([f"output {name!r} is NaN or infinite on random input, so it was not compared"])
            break
    if unsteady:
        raise CannotCheckError(
            f"output {unsteady[0]!r} is random, or too sensitive to rounding, on random input"
        )


def mismatch(row: Comparison) -> str:
    """Says how an export's output is wrong."""
    found = f"is off by {row.error:.2g} of its largest value, where {row.tolerance:g} is allowed"
    if row.shape != row.expected_shape:
        found = f"has shape {list(row.shape)}, not {list(row.expected_shape)}"
    return f"output {row.name!r} {found}, so nothing was kept"


def _is_unsteady(
    model: KerasRunner, inputs: Batch, index: int, first: np.ndarray, row: Comparison
) -> bool:
    """Whether the output moves about as far at the next call, with the last input bits changed."""
    if row.shape != row.expected_shape:
        return False
    moved = model.run(nudged(inputs, row.tolerance / 100), calls=2)[index]
    return row.error <= SLACK * relative_error(moved, first)
