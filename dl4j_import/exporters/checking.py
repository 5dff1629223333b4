"""Runs an export in its own runtime and compares it with the model.

tf2onnx and LiteRT's converter both write, without raising, files that are wrong or do not open.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from dl4j_converters.errors import ExportError, ModelError, ModelWarning, located
from dl4j_import.exporters import ports, probes
from dl4j_import.exporters.stand_ins import for_any_cpu, standing_in
from dl4j_import.verify.results import relative_error

Arrays = Sequence[NDArray[Any]]
Run = Callable[[Arrays], Arrays]
# Relative to an output's largest value. Runtimes round differently, and approximate tanh and exp.
TOLERANCES = {"float16": 1e-2, "bfloat16": 1e-1, "float32": 1e-4, "float64": 1e-9}
# Two batch sizes and two values for the open sizes, to catch either being built into the file.
_PROBES = ((2, 7), (3, 10))


def check(model: keras.Model, reopen: Callable[[], Run], title: str, required: bool) -> None:
    """Unless it is `required`, a comparison that cannot be made costs only a warning."""
    if not getattr(model, "inputs", None):
        _cannot_check("the model does not declare its inputs", required)
        return
    # On the CPU, where the file has to run, and where no product is rounded to TensorFloat-32.
    with tf.device("/cpu:0"):
        with refusing(f"written as {title}, the model does not open again"):
            run = reopen()
        for batch, size in _PROBES:
            probe = _probe(model, batch, size)
            if probe is None:
                reason = "no input was found that the model accepts; give every size with"
                _cannot_check(f"{reason} --input-shape (input_shapes=)", required)
                return
            inputs, expected = probe
            shapes = ", ".join(str(list(x.shape)) for x in inputs)
            with refusing(f"written as {title}, the model fails on input of shape {shapes}"):
                actual = run(inputs)
            with located(f"written as {title}"):
                _compare(model, actual, expected)


def outputs_of(model: keras.Model, inputs: Arrays) -> Arrays:
    # The scope discards what a call would change: a stateful layer's state, or a seed.
    with standing_in([model], for_any_cpu), keras.StatelessScope():
        tensors = [keras.ops.convert_to_tensor(x, x.dtype.name) for x in inputs]
        outputs = model(ports.packed(model, tensors), training=False)
        return [keras.ops.convert_to_numpy(y) for y in keras.tree.flatten(outputs)]


def _probe(model: keras.Model, batch: int, size: int) -> tuple[Arrays, Arrays] | None:
    for shapes in probes.candidate_shapes(model, batch, size):
        try:
            inputs = probes.random_inputs(model, shapes)
            outputs = outputs_of(model, inputs)
            if not all(np.isfinite(y).all() for y in outputs):
                # A root or a logarithm of the input needs positive numbers.
                inputs = probes.random_inputs(model, shapes, signed=False)
                outputs = outputs_of(model, inputs)
        except (ValueError, TypeError, tf.errors.OpError):
            continue
        if all(y.size for y in outputs):
            return inputs, outputs
    return None


def _compare(model: keras.Model, actual: Arrays, expected: Arrays) -> None:
    for name, ours, theirs in zip(ports.output_names(model), actual, expected, strict=True):
        tolerance = max(TOLERANCES.get(y.dtype.name, 0) for y in (ours, theirs))
        error = relative_error(ours, theirs)
        if not error <= tolerance:
            found = (
                f"has shape {list(ours.shape)}, not {list(theirs.shape)}"
                if ours.shape != theirs.shape
                else f"is off by {error:.2g} of its largest value, where {tolerance:g} is allowed"
            )
            raise ExportError(
                f"output {name!r} {found}, so nothing was kept. Give every size with --input-shape "
                "(input_shapes=), or choose another format"
            )


def _cannot_check(reason: str, required: bool) -> None:
    message = f"the export cannot be compared with the model: {reason}"
    if required:
        raise ExportError(f"{message}, or pass --no-check (check=False)")
    warnings.warn(message, ModelWarning, stacklevel=4)


@contextmanager
def refusing(what: str) -> Iterator[None]:
    """Converters and runtimes raise errors of many classes, some of them pages long."""
    try:
        with located(what):
            yield
    except (ModelError, OSError, MemoryError):
        raise
    except Exception as error:
        raise ExportError(f"{what}: {summary(error)}") from error


def summary(error: Exception) -> str:
    text = re.sub(r"\x1b\[\d*m", "", str(getattr(error, "message", "") or error))
    text = " ".join(text.split()) or type(error).__name__
    return text if len(text) <= 400 else f"{text[:400]}..."
