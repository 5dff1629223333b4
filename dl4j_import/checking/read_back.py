"""Runs an export in its own runtime and compares it with the model.

tf2onnx and LiteRT's converter both write, without raising, files that are wrong or do not open.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from dl4j_converters.errors import ExportError, ModelWarning, located
from dl4j_converters.lowering.origin import origin_of
from dl4j_converters.lowering.precision import without_tf32
from dl4j_import.checking import probes
from dl4j_import.checking.difference import relative_error
from dl4j_import.checking.random_examples import FADING
from dl4j_import.models import ports
from dl4j_import.models.refusals import CannotCheckError as CannotCheckError
from dl4j_import.models.refusals import refusing as refusing
from dl4j_import.models.refusals import summary as summary
from dl4j_import.models.stand_ins import for_any_cpu, standing_in

Arrays = Sequence[NDArray[Any]]
Run = Callable[[Arrays], Arrays]
# Relative to an output's largest value. Runtimes round differently, and approximate tanh and exp.
TOLERANCES = {"float16": 1e-2, "bfloat16": 1e-1, "float32": 1e-4, "float64": 1e-9}
# Two batch sizes and two values for the open sizes, to catch either being built into the file.
# Padding goes by the remainder of a size, so theirs differ for each stride up to 4.
_PROBES = ((2, 7), (3, 12))
# An error within this many times the model's own says nothing about the export.
_SLACK = 10


def check(
    model: keras.Model,
    reopen: Callable[[], Run],
    title: str,
    required: bool,
    advice: str = "Give every size with --input-shape (input_shapes=), or choose another format",
) -> None:
    """Unless it is `required`, a comparison that cannot be made costs only a warning.

    `advice` follows the news that an output is wrong.
    """
    # No product may be rounded to TensorFloat-32, and TensorFlow's formats have to run on a CPU.
    exact = keras.device("cpu:0") if keras.backend.backend() == "tensorflow" else without_tf32()
    try:
        with exact, located(f"written as {title}"):
            _check(model, reopen, advice)
    except CannotCheckError as error:
        message = f"the export cannot be compared with the model: {error.args[0]}"
        if required:
            raise ExportError(f"{message}. To keep it, pass --no-check (check=False)") from error
        warnings.warn(message, ModelWarning, stacklevel=3)


def _check(model: keras.Model, reopen: Callable[[], Run], advice: str) -> None:
    if not getattr(model, "inputs", None):
        raise CannotCheckError("the model does not declare its inputs")
    with refusing("the model does not open again"):
        run = reopen()
    unsteady: list[str] = []
    names, compared = ports.output_names(model), set[str]()
    for inputs, expected in _cases(model):
        shapes = ", ".join(str(list(x.shape)) for x in inputs)
        with refusing(f"the model fails on input of shape {shapes}"):
            actual = run(inputs)
        unsteady += _compare(model, inputs, actual, expected, advice)
        compared |= {n for n, y in zip(names, expected, strict=True) if np.isfinite(y).any()}
    if blank := [name for name in names if name not in compared]:
        message = f"output {blank[0]!r} is NaN or infinite on random input, so it was not compared"
        warnings.warn(message, ModelWarning, stacklevel=4)
    if unsteady:
        raise CannotCheckError(
            f"output {unsteady[0]!r} is random, or too sensitive to rounding, on random input"
        )


def outputs_of(model: keras.Model, inputs: Arrays, calls: int = 1) -> Arrays:
    # The scope discards what the calls would change: a stateful layer's state, or a seed.
    with standing_in([model], for_any_cpu), keras.StatelessScope():
        tensors = [keras.ops.convert_to_tensor(x, x.dtype.name) for x in inputs]
        for _ in range(calls):
            outputs = model(ports.packed(model, tensors), training=False)
        return [keras.ops.convert_to_numpy(y) for y in keras.tree.flatten(outputs)]


def _cases(model: keras.Model) -> Iterator[tuple[Arrays, Arrays]]:
    first, second = (probe(model, batch, size) for batch, size in _PROBES)
    yield first
    if all(a.shape[1:] == b.shape[1:] for a, b in zip(first[0], second[0], strict=True)):
        second = _grown(model, second[0]) or second
    yield second


def _grown(model: keras.Model, inputs: Arrays) -> tuple[Arrays, Arrays] | None:
    """Both probes have come out at the smallest size that the model takes; it may take more."""
    growth = _PROBES[1][1] - _PROBES[0][1]
    shapes = [
        tuple(own or (n + growth if axis else n) for axis, (own, n) in enumerate(sizes))
        for sizes in (
            zip(port.shape, x.shape, strict=True)
            for port, x in zip(model.inputs, inputs, strict=True)
        )
    ]
    return None if shapes == [x.shape for x in inputs] else _accepted(model, shapes)


def probe(
    model: keras.Model, batch: int, size: int, deviations: Sequence[float] = FADING
) -> tuple[Arrays, Arrays]:
    if text := [x.name for x in model.inputs if x.dtype == "string"]:
        raise CannotCheckError(f"input {text[0]!r} takes strings, and the check makes only numbers")
    for shapes in probes.plausible_first(model, probes.candidate_shapes(model, batch, size)):
        if case := _accepted(model, shapes, deviations):
            return case
    way = "with --input-shape (input_shapes=)" if origin_of(model) else "in its keras.Input"
    raise CannotCheckError(f"no input was found that the model accepts; give every size {way}")


def _accepted(
    model: keras.Model, shapes: probes.Shapes, deviations: Sequence[float] = FADING
) -> tuple[Arrays, Arrays] | None:
    # Whatever a layer raises, these shapes are not for it.
    with suppress(Exception):
        inputs = probes.random_inputs(model, shapes, deviations)
        outputs = outputs_of(model, inputs)
        if not all(np.isfinite(y).all() for y in outputs):
            # A root or a logarithm of the input needs positive numbers.
            inputs = probes.random_inputs(model, shapes, deviations=None)
            outputs = outputs_of(model, inputs)
        if all(y.size for y in outputs):
            return inputs, outputs
    return None


def _compare(
    model: keras.Model, inputs: Arrays, actual: Arrays, expected: Arrays, advice: str
) -> list[str]:
    """Raises at a wrong output, and names those that the model itself does not reproduce."""
    unsteady = []
    rows = zip(ports.output_names(model), actual, expected, strict=True)
    for index, (name, ours, theirs) in enumerate(rows):
        tolerance = max(TOLERANCES.get(y.dtype.name, 0) for y in (ours, theirs))
        error = relative_error(ours, theirs)
        if error <= tolerance:
            continue
        if ours.shape != theirs.shape:
            found = f"has shape {list(ours.shape)}, not {list(theirs.shape)}"
        elif error <= _SLACK * _own_error(model, inputs, index, theirs, tolerance / 100):
            unsteady.append(name)
            continue
        else:
            found = f"is off by {error:.2g} of its largest value, where {tolerance:g} is allowed"
        raise ExportError(f"output {name!r} {found}, so nothing was kept. {advice}")
    return unsteady


def _own_error(model: keras.Model, inputs: Arrays, index: int, first: Any, nudge: float) -> float:
    """How far an output moves at the model's next call, with inputs changed in their last bits."""
    nudged = [(x * (1 + nudge)).astype(x.dtype) if x.dtype.kind == "f" else x for x in inputs]
    return relative_error(outputs_of(model, nudged, calls=2)[index], first)
