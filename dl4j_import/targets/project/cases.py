"""The data files that drive a project's test."""

from __future__ import annotations

import io

import keras
import numpy as np

from dl4j_import.checking.compare import SLACK, tolerance_for
from dl4j_import.checking.difference import relative_error
from dl4j_import.checking.examples import nudged, two_probes
from dl4j_import.checking.runners import Batch, KerasRunner


def case_file(inputs: Batch, outputs: Batch, tolerance: float, **others: np.ndarray) -> bytes:
    """The arrays are the Keras model's own, in its order of inputs and of axes."""
    arrays = {"tolerance": np.array(tolerance), **others}
    for kind, batch in (("input", inputs), ("output", outputs)):
        for index, array in enumerate(batch):
            # NumPy's files have no bfloat16.
            is_foreign = array.dtype.name == "bfloat16"
            arrays[f"{kind}_{index}"] = array.astype(np.float32) if is_foreign else array
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)  # type: ignore[arg-type]
    return buffer.getvalue()


def converted_case(model: keras.Model) -> bytes:
    """What the converted model gives for random input."""
    runner = KerasRunner(model)
    inputs, outputs = two_probes(runner)[0]
    inputs = [np.asarray(array, x.dtype) for array, x in zip(inputs, model.inputs, strict=True)]
    tolerance = tolerance_for("export", model.compute_dtype, *(y.dtype.name for y in outputs))
    # A model that samples, or that magnifies rounding, cannot repeat itself any more closely.
    again = runner.run(nudged(inputs, tolerance / 1000), calls=2)
    moved = max(map(relative_error, again, outputs))
    return case_file(inputs, outputs, max(tolerance, SLACK * moved))
