"""Compares a Keras model with the real DL4J, which runs a zip that `save` made of it."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dl4j_converters import progress
from dl4j_converters.errors import ExportError, ShapeError, UnsupportedError, located
from dl4j_converters.formats.stored import StoredModel
from dl4j_converters.formats.table import read_dl4j
from dl4j_converters.lifting.driver import lift
from dl4j_converters.lifting.held import inverse
from dl4j_converters.lifting.walk import graph_of
from dl4j_converters.network.graph import Network
from dl4j_converters.network.parameters import layout
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.tensors import Order, channels_last_order, source_order
from dl4j_converters.network.types import Shape, common_shape, format_shape
from dl4j_converters.options import NormalizerChoice, Options
from dl4j_import.checking.given_arrays import Array, Arrays, gather
from dl4j_import.checking.keras_run import full_precision
from dl4j_import.checking.read_back import outputs_of, probe
from dl4j_import.checking.results import TOLERANCES, Verification, compare, may_be_rounding
from dl4j_import.models.keras_sources import is_keras_model, load_uncompiled
from dl4j_import.targets.dl4j_zip.lifted import target_release, write_unchecked
from dl4j_import.verifying import notes, provenance
from dl4j_import.verifying.case import make_case
from dl4j_import.verifying.dl4j import find_engine, record
from dl4j_import.verifying.helpers import with_helpers
from dl4j_layers.keras_internals import all_layers, maker_of

Orders = Sequence[Order]


def verify_keras(
    source: Any,
    *,
    exported: str | os.PathLike[str] | None,
    inputs: Arrays | None,
    release: str | None,
    jars: Sequence[Path] | None,
    channels_first: bool,
    normalize: NormalizerChoice,
    tolerance: float | None,
    seed: int,
    helpers: bool,
) -> Verification:
    is_file = not is_keras_model(source)
    with located(os.fspath(source) if is_file else f"model {source.name!r}"):
        model = load_uncompiled(source) if is_file else source
        graph = graph_of(model)
        if exported is None:
            stored = _translated(model, channels_first, release)
        else:
            stored = read_dl4j(exported, dl4j_version=release, with_state=normalize is not False)
        network = stored.network
        if stored.parameters is None and not list(layout(network)):
            stored = replace(stored, parameters=np.zeros(0, network.dtype))
        if (len(network.inputs), len(network.outputs)) != (len(graph.inputs), len(graph.outputs)):
            raise ExportError(f"{stored.name} has other inputs or outputs than this model")
        input_orders, output_orders = _orders(model, network, channels_first)
        shapes = _shapes_in_java(model, stored, input_orders, channels_first)
        given = None if inputs is None else _moved(_fitting(model, inputs), input_orders)
        options = Options(input_shapes=shapes, normalize=normalize or False)
        try:
            case = make_case(stored, given, False, options, seed)
        except ShapeError:
            if given is not None:
                raise
            # The zip's shape rules found no values for the open sizes; running the model may.
            shapes = [x.shape[1:] for x in _moved(probe(model, 3, 7)[0], input_orders)]
            case = make_case(stored, None, False, replace(options, input_shapes=shapes), seed)
        arrays = _moved(case.data, list(map(inverse, input_orders)))
        arrays = [np.asarray(x, port.dtype) for x, port in zip(arrays, model.inputs, strict=True)]
        case = replace(case, data=_moved(arrays, input_orders))
        with full_precision():
            ours = _moved(outputs_of(model, arrays), output_orders)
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
            if exported is not None:
                note = f"the zip may be a few training steps behind the model. If not, {note}"
            result = replace(result, notes=(*result.notes, note))
        if not result.ok and normalize is None and "normalizer.bin" in case.dl4j.other_entries:
            note = "if the Keras model has the zip's normalizer built in, add --normalize"
            result = replace(result, notes=(*result.notes, note))
        if result.ok:
            result = replace(result, notes=(*result.notes, *notes.about_sameness(ours)))
        if engine.helpers:
            helped = partial(record, case, engine, True)
            result = with_helpers(result, stored.network, recording, helped, tolerance)
    files = {"model": source if is_file else None, "exported": exported}
    files["classpath"] = jars and [jar for jar in jars if jar.is_file()]
    ran = {"dl4j": release, "java": recording.java}
    return replace(result, compared=provenance.record(case, files, {"input": inputs}, ran, seed))


def _name(tensor: Any) -> str:
    return str(maker_of(tensor).name)


def _translated(model: Any, channels_first: bool, release: str | None) -> StoredModel:
    lifted = lift(model, channels_first=channels_first)
    with tempfile.TemporaryDirectory() as folder:
        write_unchecked(model, lifted, path := Path(folder, "model.zip"), target_release(release))
        return read_dl4j(path, dl4j_version=release)


def _orders(model: Any, network: Network, channels_first: bool) -> tuple[Orders, Orders]:
    """For each input and each output, the Keras model's axis that each of the zip's holds."""
    if channels_first:
        with suppress(UnsupportedError):
            lifted = lift(model, channels_first=True)
            return lifted.input_orders, lifted.output_orders
    # A zip that no translation gives was written with `like`, so its axes lie as `load` found them.
    known = infer_types(network).known

    def order(name: str, tensor: Any) -> Order:
        rank, stays = len(tensor.shape) - 1, name in known and known[name].channels_last
        return inverse(channels_last_order(rank, stays)) if channels_first else source_order(rank)

    return (
        list(map(order, network.inputs, model.inputs)),
        list(map(order, network.outputs, model.outputs)),
    )


def _shapes_in_java(
    model: Any, stored: StoredModel, orders: Orders, channels_first: bool
) -> list[Shape]:
    pairs = zip(model.inputs, orders, strict=True)
    shapes = [tuple(x.shape[axis + 1] for axis in order) for x, order in pairs]
    try:
        if errors := infer_types(stored.network, shapes).errors:
            raise errors[0]
    except ShapeError as error:
        way = "leave out" if channels_first else "add"
        advice = f". If it has another axis order, {way} --channels-first"
        raise ShapeError(
            f"{stored.name} does not take examples of {', '.join(map(format_shape, shapes))}: "
            f"{error}{advice if any(len(shape) > 1 for shape in shapes) else ''}"
        ) from error
    return shapes


def _fitting(model: Any, inputs: Arrays) -> list[Array]:
    arrays = gather(inputs, list(map(_name, model.inputs)), "input")
    for array, tensor in zip(arrays, model.inputs, strict=True):
        if common_shape(array.shape[1:], tuple(tensor.shape[1:])) is None:
            raise ShapeError(
                f"input {_name(tensor)!r} takes examples of {format_shape(tensor.shape[1:])}, in "
                f"Keras's axis order, not of {format_shape(array.shape[1:])}"
            )
    return arrays


def _moved(arrays: Sequence[Array], orders: Orders) -> list[Array]:
    pairs = zip(arrays, orders, strict=True)
    return [x.transpose(0, *(axis + 1 for axis in order)) for x, order in pairs]


def _usual_tolerance(model: Any) -> float:
    """That of the coarsest type in which one of its layers computes."""
    dtypes = {layer.compute_dtype.removeprefix("b") for layer in all_layers(model)[1:]}
    return max(TOLERANCES.get(dtype, 0) for dtype in dtypes)
