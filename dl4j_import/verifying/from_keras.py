"""Compares a Keras model with the real DL4J, which runs a zip that `save` made of it."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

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
from dl4j_converters.options import Options
from dl4j_import.checking.compare import compare, may_be_rounding, tolerance_for
from dl4j_import.checking.examples import probe
from dl4j_import.checking.given_arrays import Array, Arrays, gather
from dl4j_import.checking.results import Verification, with_notes
from dl4j_import.checking.runners import (
    KerasRunner,
    RecordedRunner,
    TransposedRunner,
    full_precision,
    transposed,
)
from dl4j_import.models.keras_sources import is_keras_model, load_uncompiled
from dl4j_import.targets.dl4j_zip.lifted import target_release, write_unchecked
from dl4j_import.verifying import notes
from dl4j_import.verifying.case import Case, make_case
from dl4j_import.verifying.dl4j import Dl4jRunner, Recording
from dl4j_import.verifying.helpers import with_helpers
from dl4j_import.verifying.provenance import with_provenance
from dl4j_import.verifying.request import Request
from dl4j_layers.keras_internals import all_layers, maker_of

Orders = Sequence[Order]


def verify_keras(request: Request, runner_class: type[Dl4jRunner]) -> Verification:
    _require_fitting(request)
    source, exported, release = request.source, request.exported, request.release
    channels_first, normalize = request.channels_first, request.options.normalize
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
        options = replace(request.options, input_shapes=shapes, normalize=normalize or False)
        case = _case(model, stored, input_orders, options, request)
        dl4j = runner_class(case, release, request.jars)
        back = [list(map(inverse, orders)) for orders in (input_orders, output_orders)]
        ours = TransposedRunner(dl4j.signature, KerasRunner(model), *back)
        theirs = RecordedRunner(list(map(_name, model.outputs)), dl4j.recording.outputs)
        limit = _usual_tolerance(model) if request.tolerance is None else request.tolerance
        with full_precision():
            result = Verification(dl4j.title, limit, compare(ours, theirs, case.data, limit))
        result = with_notes(result, *_notes(result, request, dl4j))
        result = with_helpers(result, dl4j, request.tolerance)
    request = replace(request, source=source if is_file else None)
    return with_provenance(result, request, case, dl4j.recording.java)


def _require_fitting(request: Request) -> None:
    """Refuses the options that do not apply to a Keras model."""
    options = request.options
    others = replace(options, normalize=None, helpers=True) != Options()
    if not request.runs_dl4j or request.train or request.masks is not False or others:
        raise UnsupportedError(
            "a Keras model is compared with the real DL4J: give --dl4j or --classpath, and "
            "beside it only --exported, --input, --channels-first, --normalize, --tolerance, "
            "--seed and --no-helpers"
        )
    is_zips_own = options.normalize is True and request.exported is not None
    if options.normalize not in (None, False) and not is_zips_own:
        raise UnsupportedError(
            "for a Keras model, only the normalizer in the zip of --exported can be applied"
        )


def _case(
    model: Any, stored: StoredModel, orders: Orders, options: Options, request: Request
) -> Case:
    """Gives the zip its arrays, in its own axis order and rounded to the Keras model's types."""
    given = None if request.inputs is None else transposed(_fitting(model, request.inputs), orders)
    try:
        case = make_case(stored, given, False, options, request.seed)
    except ShapeError:
        if given is not None:
            raise
        # The zip's shape rules found no values for the open sizes; running the model may.
        found, _ = probe(KerasRunner(model))
        shapes = [x.shape[1:] for x in transposed(found, orders)]
        case = make_case(stored, None, False, replace(options, input_shapes=shapes), request.seed)
    pairs = zip(case.data, model.inputs, strict=True)
    return replace(case, data=[np.asarray(x, port.dtype) for x, port in pairs])


def _notes(result: Verification, request: Request, dl4j: Dl4jRunner) -> Iterator[str]:
    yield from notes.about_recording(Recording(dl4j.recording.outputs))
    if request.tolerance is None and may_be_rounding(result):
        note = "rounding in a deep float network can be this large; --tolerance sets the limit"
        if request.exported is not None:
            note = f"the zip may be a few training steps behind the model. If not, {note}"
        yield note
    if result.ok:
        yield from notes.about_sameness(dl4j.recording.outputs)
    elif request.options.normalize is None and "normalizer.bin" in dl4j.case.dl4j.other_entries:
        yield "if the Keras model has the zip's normalizer built in, add --normalize"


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


def _usual_tolerance(model: Any) -> float:
    """Gives the tolerance of the coarsest type in which one of its layers computes."""
    dtypes = {layer.compute_dtype.removeprefix("b") for layer in all_layers(model)[1:]}
    return tolerance_for("conversion", *dtypes)
