"""Reads the model that `verify` was given, and compares it with the chosen reference."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from dl4j_converters.building import open_choices
from dl4j_converters.containers.entries import loose_file
from dl4j_converters.errors import UnsupportedError, located, require_settled
from dl4j_converters.formats.dl4j.model import as_dl4j
from dl4j_converters.formats.stored import StoredModel
from dl4j_converters.formats.table import read_dl4j, read_model
from dl4j_converters.network.parameters import initial_parameters
from dl4j_converters.network.support import require_supported
from dl4j_converters.normalizers.stated import Normalizer
from dl4j_converters.options import Options
from dl4j_import.checking.compare import compare, retry_in_double, tolerance_for
from dl4j_import.checking.given_arrays import gather
from dl4j_import.checking.results import Verification, with_notes
from dl4j_import.checking.runners import Batch, FunctionRunner, KerasRunner, RecordedRunner
from dl4j_import.models.keras_sources import is_keras_file, is_keras_model
from dl4j_import.verifying import notes
from dl4j_import.verifying.case import Case, make_case, with_inputs
from dl4j_import.verifying.dl4j import Dl4jRunner, Recording
from dl4j_import.verifying.exported import (
    Export,
    check_export,
    fixed_shapes,
    in_colours_of,
    open_export,
)
from dl4j_import.verifying.helpers import with_helpers
from dl4j_import.verifying.labels import training_batch
from dl4j_import.verifying.overwritten_inputs import overwritten, without_overwritten
from dl4j_import.verifying.provenance import with_provenance
from dl4j_import.verifying.request import Request
from dl4j_import.verifying.training import require_trainable, with_training


def run_checks(request: Request, runner_class: type[Dl4jRunner] = Dl4jRunner) -> Verification:
    """Makes the comparisons that the request asks for. `runner_class` runs the real DL4J."""
    if is_keras_model(request.source) or is_keras_file(request.source):
        from dl4j_import.verifying.from_keras import verify_keras

        return verify_keras(request, runner_class)
    if request.channels_first:
        raise UnsupportedError("--channels-first applies only to a Keras model")
    normalize, java = request.options.normalize, None
    if not isinstance(normalize, bool | str | os.PathLike | Normalizer | None):
        # Each side reads it, and an open file can be read only once.
        normalize = loose_file(normalize).read()
    options = replace(
        request.options,
        dl4j_version=request.options.dl4j_version or request.release,
        # Both sides then get the same arrays, so a stored normalizer leaves nothing open.
        normalize=False if normalize is None else normalize,
        masks=request.masks is not False,
        # The arrays are the source's. An export's signature tells how its own differ.
        data_format="source",
        swap_red_blue=False,
    )
    with_state = bool(request.train or normalize is True)
    stored = (
        read_dl4j(request.source, with_state=with_state, **vars(options))
        if request.runs_dl4j
        else read_model(request.source, options)
    )
    with located(stored.name):
        case, export = _prepare(request, stored, options)
        if request.compare_kernels:
            from dl4j_import.verifying.kernels import check_kernels

            result = check_kernels(case, request.tolerance)
        elif request.expected is not None:
            outputs = gather(request.expected, case.checkpoint.network.outputs, "expected")
            result = check_recording(case, Recording(outputs), request.tolerance, export)
        else:
            # A model that follows the helpers is compared only with them.
            dl4j = runner_class(case, request.release, request.jars, case.dl4j.follows_helpers)
            result, java = _check_in_dl4j(request, dl4j, export), dl4j.recording.java
    return with_provenance(result, request, case, java, as_dl4j(stored).weights_beside)


def _prepare(request: Request, stored: StoredModel, options: Options) -> tuple[Case, Export | None]:
    """Refuses what cannot be compared, opens the export, and draws what is not given."""
    stored, inputs = with_inputs(stored, request.inputs, options, request.seed)
    network, masks = stored.network, request.masks
    require_supported(network)
    as_dl4j(stored).require_usable()
    require_settled(open_choices(stored, options))
    if stored.parameters is None:
        stored = replace(stored, parameters=initial_parameters(network))
    if request.train:
        require_trainable(as_dl4j(stored))
    export = None if request.exported is None else open_export(Path(request.exported), network)
    if export and inputs is None:
        shapes = options.input_shapes or fixed_shapes(export, network)
        options = replace(options, input_shapes=shapes)
        masks = bool(export.masks) if masks is False else masks
    case = make_case(stored, inputs, masks, options, request.seed)
    if export and masks is True and export.masks:
        case = replace(case, masks={i: m for i, m in case.masks.items() if i in export.masks})
    return case, export


def _check_in_dl4j(request: Request, dl4j: Dl4jRunner, export: Export | None) -> Verification:
    case, tolerance = dl4j.case, request.tolerance
    fed = in_colours_of(export, case) if export else case
    result = check_recording(fed, dl4j.recording, tolerance, export)
    if export is None and tolerance is None and dl4j.can_run_in_double:
        result = retry_in_double(result, lambda: _check_in_double(dl4j))
    result = with_helpers(result, dl4j, tolerance)
    reading = notes.about_reading(case, dl4j.release, case.options.pretrained_embeddings)
    result = replace(result, reference=dl4j.title, notes=(*reading, *result.notes))
    if request.train:
        batch = training_batch(case, request, dl4j.recording.outputs)
        result = with_training(result, dl4j, batch, tolerance)
    return result


def _check_in_double(dl4j: Dl4jRunner) -> Verification:
    wide = dl4j.in_double()
    return check_recording(wide.case, wide.recording, None)


def check_recording(
    case: Case, recording: Recording, tolerance: float | None, export: Export | None = None
) -> Verification:
    """Runs the export, or else the model that `convert` would write, beside a recording."""
    if export:
        result = check_export(export, case, recording.outputs, tolerance)
        recording = Recording(recording.outputs)
    else:
        if case.dl4j.is_rewired and recording.activations:
            cause = "it does not run this network as output() does"
            recording = Recording(recording.outputs, activation_error=cause)
        result = _check_layers(case, recording, tolerance)
    result = with_notes(result, *notes.about_recording(recording))
    result = replace(result, reference="the recorded arrays")
    return without_overwritten(result, case.checkpoint.network)


def _check_layers(case: Case, recording: Recording, tolerance: float | None) -> Verification:
    """Compares the outputs, and each layer whose result was recorded."""
    network, count = case.checkpoint.network, len(recording.outputs)
    model = case.model(expose_activations=bool(recording.activations))
    if tolerance is None:
        dtypes = (y.dtype.name for y in recording.outputs)
        tolerance = tolerance_for("conversion", model.compute_dtype, *dtypes)
    sound = recording.activations.keys() - overwritten(network)
    layers = {i: name for i, name in enumerate(network.order, count) if name in sound}
    theirs = RecordedRunner(
        [*network.outputs, *layers.values()],
        [*recording.outputs, *(recording.activations[name] for name in layers.values())],
    )

    def run(arrays: Batch) -> Batch:
        results = KerasRunner(model, "eager").run(arrays)
        return [results[index] for index in (*range(count), *layers)]

    rows = compare(FunctionRunner(theirs.signature, run), theirs, case.arrays, tolerance)
    return Verification("", tolerance, rows[:count], rows[count:])
