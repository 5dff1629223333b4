"""Compares a Keras model with the real DL4J, which runs the zip that `save` makes of it."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dl4j_converters import progress
from dl4j_converters.errors import ExportError, ShapeError, located
from dl4j_converters.formats.table import read_dl4j
from dl4j_converters.lifting.driver import Lifted, lift
from dl4j_converters.lifting.held import inverse
from dl4j_converters.network.parameters import layout
from dl4j_converters.network.tensors import Order
from dl4j_converters.network.types import common_shape, format_shape
from dl4j_import.exporters.read_back import outputs_of
from dl4j_import.given_arrays import Array, Arrays, gather
from dl4j_import.keras_sources import is_keras_model, safely_loaded
from dl4j_import.saving_any import target_release, write_unchecked
from dl4j_import.verify import notes, provenance
from dl4j_import.verify.case import Case
from dl4j_import.verify.dl4j import find_engine, record
from dl4j_import.verify.helpers import with_helpers
from dl4j_import.verify.inputs import random_inputs
from dl4j_import.verify.keras_run import full_precision
from dl4j_import.verify.results import TOLERANCES, Verification, compare, may_be_rounding
from dl4j_layers.keras_internals import all_layers, maker_of


def verify_keras(
    source: Any,
    *,
    exported: str | os.PathLike[str] | None,
    inputs: Arrays | None,
    release: str | None,
    jars: Sequence[Path] | None,
    channels_first: bool,
    tolerance: float | None,
    seed: int,
    helpers: bool,
) -> Verification:
    is_file = not is_keras_model(source)
    with located(os.fspath(source) if is_file else f"model {source.name!r}"):
        model = safely_loaded(source, compiled=False) if is_file else source
        lifted = lift(model, channels_first=channels_first)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.zip") if exported is None else Path(exported)
            if exported is None:
                write_unchecked(model, lifted, path, target_release(release))
            stored = read_dl4j(path, dl4j_version=release)
        if stored.parameters is None and not list(layout(stored.network)):
            stored = replace(stored, parameters=np.zeros(0, stored.network.dtype))
        counts = [(len(each.inputs), len(each.outputs)) for each in (stored.network, model)]
        if counts[0] != counts[1]:
            raise ExportError(f"{path} has other inputs or outputs than this model")
        arrays = _arrays(model, lifted, inputs, seed)
        case = Case(stored, _moved(arrays, lifted.input_orders), {})
        with full_precision():
            ours = _moved(outputs_of(model, arrays), lifted.output_orders)
        progress.report("Finding DL4J")
        engine = find_engine(case, release, jars, helpers)
        recording = record(case, engine)
        limit = _usual_tolerance(model) if tolerance is None else tolerance
        rows = zip(map(_name, model.outputs), ours, recording.outputs, strict=True)
        result = Verification(
            f"DL4J {release or 'on the class path'}",
            limit,
            tuple(compare(*row, limit) for row in rows),
            notes=tuple(notes.about_recording(replace(recording, activation_error=None))),
        )
        if tolerance is None and may_be_rounding(result):
            note = "rounding in a deep float network can be this large; --tolerance sets the limit"
            result = replace(result, notes=(*result.notes, note))
        if engine.helpers:
            helped = partial(record, case, engine, True)
            result = with_helpers(result, stored.network, recording, helped, tolerance)
    files = {"model": source if is_file else None, "exported": exported}
    files["classpath"] = jars and [jar for jar in jars if jar.is_file()]
    ran = {"dl4j": release, "java": recording.java}
    return replace(result, compared=provenance.record(case, files, {"input": inputs}, ran, seed))


def _name(tensor: Any) -> str:
    return str(maker_of(tensor).name)


def _arrays(model: Any, lifted: Lifted, inputs: Arrays | None, seed: int) -> list[Array]:
    """As the Keras model takes them."""
    if inputs is None:
        drawn = random_inputs(lifted.network, lifted.network.input_shapes, seed)
        arrays = _moved(drawn, [inverse(order) for order in lifted.input_orders])
    else:
        arrays = gather(inputs, list(map(_name, model.inputs)), "input")
    for array, tensor in zip(arrays, model.inputs, strict=True):
        if common_shape(array.shape[1:], tuple(tensor.shape[1:])) is None:
            raise ShapeError(
                f"input {_name(tensor)!r} takes examples of {format_shape(tensor.shape[1:])}, in "
                f"Keras's axis order, not of {format_shape(array.shape[1:])}"
            )
    return [np.asarray(x, tensor.dtype) for x, tensor in zip(arrays, model.inputs, strict=True)]


def _moved(arrays: Sequence[Array], orders: Sequence[Order]) -> list[Array]:
    pairs = zip(arrays, orders, strict=True)
    return [x.transpose(0, *(axis + 1 for axis in order)) for x, order in pairs]


def _usual_tolerance(model: Any) -> float:
    """That of the coarsest type in which one of its layers computes."""
    dtypes = {layer.compute_dtype.removeprefix("b") for layer in all_layers(model)[1:]}
    return max(TOLERANCES.get(dtype, 0) for dtype in dtypes)
