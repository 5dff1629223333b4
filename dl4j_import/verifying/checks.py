"""`verify`."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from dl4j_converters import progress
from dl4j_converters.building import open_choices
from dl4j_converters.containers.entries import FileSource, loose_file
from dl4j_converters.errors import UnsupportedError, located, require_settled
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index
from dl4j_converters.formats.dl4j.model import as_dl4j
from dl4j_converters.formats.interface import Source
from dl4j_converters.formats.table import read_dl4j, read_model
from dl4j_converters.network.parameters import initial_parameters
from dl4j_converters.network.shapes import InputShapes
from dl4j_converters.network.support import require_supported
from dl4j_converters.normalizers.stated import Normalizer, serialized
from dl4j_converters.options import Kernels, NormalizerChoice, Options, Reading
from dl4j_import.checking.given_arrays import Arrays, gather
from dl4j_import.checking.keras_run import run
from dl4j_import.checking.results import TOLERANCES, Verification, compare, may_be_rounding
from dl4j_import.models.keras_sources import is_keras_file, is_keras_model
from dl4j_import.verifying import notes, provenance
from dl4j_import.verifying.case import Case, make_case, with_inputs
from dl4j_import.verifying.dl4j import (
    Classpath,
    Engine,
    Recording,
    expand_classpath,
    find_engine,
    overwritten,
    record,
    release_on,
)
from dl4j_import.verifying.exported import Export, check_export, fixed_shapes, open_export
from dl4j_import.verifying.helpers import with_helpers
from dl4j_import.verifying.labels import make_lesson
from dl4j_import.verifying.overwritten_inputs import without_overwritten
from dl4j_import.verifying.training import compare_training, require_trainable

if TYPE_CHECKING:
    import keras


def verify(
    source: Source | keras.Model,
    *,
    inputs: Arrays | None = None,
    expected: Arrays | None = None,
    masks: Arrays | bool = False,
    dl4j: str | None = None,
    classpath: Classpath | None = None,
    compare_kernels: bool = False,
    weights: FileSource | None = None,
    input_shapes: InputShapes | None = None,
    normalize: NormalizerChoice = None,
    dl4j_version: str | None = None,
    kernels: Literal["fast", "reference"] = "fast",
    tolerance: float | None = None,
    seed: int = 0,
    exported: str | os.PathLike[str] | None = None,
    train: int = 0,
    labels: Arrays | None = None,
    label_masks: Arrays | None = None,
    helpers: bool = True,
    pretrained_embeddings: Reading | None = None,
    channels_first: bool = False,
) -> Verification:
    """Run the converted model, and compare its results with a reference.

    Choose one reference: outputs that you recorded (`expected`), the real DL4J (`dl4j` or
    `classpath`), or the model's own reference kernels (`compare_kernels`). A mismatch raises
    nothing, so test the result.

    Args:
        source: A DL4J or BigDL model, as for `load`. It may also be a Keras model or a `.keras`
            file. The real DL4J then runs the zip that `save` makes of it, and `inputs` are in
            Keras's axis order.
        inputs: The input arrays in the source's axis order, in memory or as `.npy`, `.npz` or ND4J
            files. Give one, a list in the model's order, or a dict by name. They are required with
            `expected`, and are otherwise random by default.
        expected: The outputs that were recorded for `inputs`, in the same forms.
        masks: The masks of the inputs, in the same forms. True draws random ones.
        dl4j: The DL4J release to fetch and run, such as "1.0.0-M2.1". This needs a JDK and Maven.
            The file is read as that release reads it.
        classpath: Your own jars or folders of classes, as a class path or a list of paths. If they
            hold DL4J itself, that DL4J is run. If not, also pass `dl4j`, and that release is
            fetched and put beside them.
        compare_kernels: Compares the fast kernels with the reference kernels, on this machine.
        weights: The parameter file of a model that is kept as two files.
        input_shapes: The shapes of the inputs, as for `load`.
        normalize: The normalizer to build in, as for `load`. The inputs are then raw data, which
            the real DL4J puts through its own normalizer.
        dl4j_version: The DL4J release that wrote the file, as for `load`.
        kernels: Which kernels to check, "fast" or "reference", as for `load`.
        tolerance: The largest error that passes. An array's error is its largest difference,
            divided by its largest expected magnitude. The default is 1e-5 for float32, 1e-10 for
            float64 and 1e-2 for float16. Exports and training have wider defaults.
        seed: The seed of the random inputs, masks and labels.
        exported: A SavedModel, or an ONNX, LiteRT or Keras file, to run in the converted model's
            place. If `source` is a Keras model, it is the zip for DL4J to run, which `save` wrote
            with or without `like`.
        train: The number of training steps to take on the inputs, in Keras and in the real DL4J.
            Every parameter is compared after each step.
        labels: The targets of those steps, in the same forms as `inputs`. By default they are
            random.
        label_masks: The masks of those targets.
        helpers: As for `load`. Unless it is False, the real DL4J also runs with its accelerated
            code, which it calls helpers.
        pretrained_embeddings: How to read a table of pretrained vectors, as for `load`.
        channels_first: Says that `source` is a Keras model with the channels last, and that its zip
            has them first.

    Returns:
        A `Verification`, which is true if everything agrees.

    Raises:
        JavaError: The real DL4J could not be run.
        ModelError: The model is refused, or the arrays cannot be read or do not fit it.
        ValueError: There is not exactly one reference, or the options do not go together.

    Examples:
        >>> result = dl4j_import.verify(
        ...     "samples/shapes/model.zip",
        ...     inputs="samples/shapes/images.npy",
        ...     expected="samples/shapes/dl4j_output.npy",
        ... )
        >>> result.ok, result.largest_error < 1e-5
        (True, True)
    """
    runs_dl4j = dl4j is not None or classpath is not None
    if [expected is not None, runs_dl4j, bool(compare_kernels)].count(True) != 1:
        raise ValueError(
            "pass either expected (with inputs), or dl4j or classpath, or compare_kernels"
        )
    if compare_kernels and kernels != "fast":
        raise ValueError("compare_kernels runs both kinds of kernels; leave kernels out")
    if expected is not None and (inputs is None or masks is True):
        raise ValueError("expected outputs need the inputs, and any masks, that gave them")
    if exported is not None and (compare_kernels or train or kernels != "fast"):
        raise ValueError("an export is run as it is; leave compare_kernels, kernels and train out")
    if train < 0 or (train and not runs_dl4j):
        raise ValueError("train is a number of steps, 0 or more, and needs dl4j or classpath")
    if (labels is not None or label_masks is not None) and not (train and inputs is not None):
        raise ValueError("labels and label_masks need train, and the inputs that they belong to")
    if not isinstance(normalize, bool | str | os.PathLike | Normalizer | None):
        # Each side reads it, and an open file can be read only once.
        normalize = loose_file(normalize).read()
    release = None if dl4j is None else RELEASES[release_index(dl4j)]
    jars = None if classpath is None else expand_classpath(classpath)
    release = release or release_on(jars or [])
    if is_keras_model(source) or is_keras_file(source):
        others = (weights, input_shapes, dl4j_version, pretrained_embeddings)
        if not runs_dl4j or train or masks is not False or kernels != "fast" or any(others):
            raise UnsupportedError(
                "a Keras model is compared with the real DL4J: give --dl4j or --classpath, and "
                "beside it only --exported, --input, --channels-first, --normalize, --tolerance, "
                "--seed and --no-helpers"
            )
        if normalize not in (None, False) and (normalize is not True or exported is None):
            raise UnsupportedError(
                "for a Keras model, only the normalizer in the zip of --exported can be applied"
            )
        from dl4j_import.verifying.from_keras import verify_keras

        return verify_keras(
            source,
            exported=exported,
            inputs=inputs,
            release=release,
            jars=jars,
            channels_first=channels_first,
            normalize=normalize,
            tolerance=tolerance,
            seed=seed,
            helpers=helpers,
        )
    if channels_first:
        raise UnsupportedError("--channels-first applies only to a Keras model")
    version = dl4j_version or release
    read = partial(read_dl4j, pretrained_embeddings=pretrained_embeddings, helpers=helpers)
    options = Options(
        weights=weights,
        input_shapes=input_shapes,
        dl4j_version=version,
        pretrained_embeddings=pretrained_embeddings,
        helpers=helpers,
        masks=masks is not False,
        # Both sides then get the same arrays, so a stored normalizer leaves nothing open.
        normalize=False if normalize is None else normalize,
        kernels=kernels,
    )
    with_state = bool(train or normalize is True)
    checkpoint = (
        read(source, weights=weights, dl4j_version=version, with_state=with_state)
        if runs_dl4j
        else read_model(source, options)
    )
    files: dict[str, Any] = {
        "model": source,
        "weights": weights or as_dl4j(checkpoint).weights_beside,
        "normalizer": serialized(normalize) if isinstance(normalize, Normalizer) else normalize,
        "exported": exported,
    }
    files |= {"classpath": jars and [jar for jar in jars if jar.is_file()]}
    arrays = {"input": inputs, "mask": masks, "expected": expected}
    arrays |= {"label": labels, "label_mask": label_masks}
    with located(checkpoint.name):
        checkpoint, inputs = with_inputs(checkpoint, inputs, options, seed)
        network, java = checkpoint.network, None
        require_supported(network)
        as_dl4j(checkpoint).require_usable()
        require_settled(open_choices(checkpoint, options))
        if checkpoint.parameters is None:
            checkpoint = replace(checkpoint, parameters=initial_parameters(network))
        if train:
            require_trainable(as_dl4j(checkpoint))
        export = None if exported is None else open_export(Path(exported), network)
        if export and inputs is None:
            options = replace(options, input_shapes=input_shapes or fixed_shapes(export, network))
            masks = bool(export.masks) if masks is False else masks
        case = make_case(checkpoint, inputs, masks, options, seed)
        if export and masks is True and export.masks:
            case = replace(case, masks={i: m for i, m in case.masks.items() if i in export.masks})
        if compare_kernels:
            result = _check_kernels(case, tolerance)
        elif expected is not None:
            recording = Recording(gather(expected, network.outputs, "expected"), {}, None)
            result = _compare(case, export, recording, tolerance)
            result = replace(result, reference="the recorded arrays")
        else:
            progress.report("Finding DL4J")
            # A model that follows the helpers is compared only with them.
            is_helped = case.dl4j.follows_helpers
            engine = find_engine(case, release, jars, helpers and not is_helped)
            recording = record(case, engine, is_helped)
            result, java = _against_dl4j(case, export, engine, recording, tolerance), recording.java
            said = [*notes.about_reading(case, release, pretrained_embeddings), *result.notes]
            if train:
                lesson = make_lesson(case, train, labels, label_masks, recording.outputs, seed)
                again = partial(read, dl4j_version=case.dl4j.read_as or RELEASES[0])
                training, more = compare_training(case, lesson, engine, again, tolerance)
                result, said = replace(result, training=training), [*said, *more]
            reference = f"DL4J {release or 'on the class path'}"
            result = replace(result, reference=reference, notes=tuple(said))
    ran = {"dl4j": release, "java": java}
    return replace(result, compared=provenance.record(case, files, arrays, ran, seed))


def _against_dl4j(
    case: Case, export: Export | None, engine: Engine, recording: Recording, tolerance: float | None
) -> Verification:
    result = _compare(case, export, recording, tolerance)
    # The helpers take only float.
    can_widen = export is None and tolerance is None and not case.dl4j.follows_helpers
    if can_widen and may_be_rounding(result):
        wide = case.in_double()
        result = _settled_in_double(result, check(wide, record(wide, engine), None))
    if not engine.helpers:
        return result
    helped = partial(record, case, engine, True)
    return with_helpers(result, case.checkpoint.network, recording, helped, tolerance)


def _compare(
    case: Case, export: Export | None, recording: Recording, tolerance: float | None
) -> Verification:
    if export is None:
        return check(case, recording, tolerance)
    result = check_export(export, case, recording.outputs, tolerance)
    blank = notes.about_recording(replace(recording, activation_error=None))
    return replace(result, notes=(*result.notes, *blank))


def _check_kernels(case: Case, tolerance: float | None) -> Verification:
    from dl4j_import.verifying.kernels import compare_paths

    def make(kernels: Kernels, in_double: bool) -> Any:
        chosen = case.in_double() if in_double else case
        return chosen.model(quiet=in_double or kernels == "reference", kernels=kernels)

    return compare_paths(make, case.arrays, tolerance)


def _settled_in_double(in_float: Verification, in_double: Verification) -> Verification:
    """Rounding adds up over many float layers. In double it is far smaller, and a fault is not."""
    note = (
        f"in float the largest error was {in_float.largest_error:.1e}, which may be rounding, so "
        "both sides were run again in double; these are the errors of that run"
    )
    return replace(in_double, notes=(*in_double.notes, note))


def check(case: Case, recording: Recording, tolerance: float | None) -> Verification:
    """Run the model that `convert` would write, and compare it with a recording."""
    network, arrays = case.checkpoint.network, case.arrays
    if case.dl4j.is_rewired and recording.activations:
        recording = Recording(
            recording.outputs, {}, "it does not run this network as output() does"
        )
    model = case.model(expose_activations=bool(recording.activations))
    results = run(model, arrays)
    if tolerance is None:
        dtypes = [model.compute_dtype, *(array.dtype.name for array in recording.outputs)]
        tolerance = max(TOLERANCES.get(dtype, 0) for dtype in dtypes)
    outputs = zip(network.outputs, results, recording.outputs, strict=False)
    layers = zip(network.order, results[len(network.outputs) :], strict=False)
    spoilt = overwritten(network)
    result = Verification(
        "",
        tolerance,
        tuple(compare(name, ours, theirs, tolerance) for name, ours, theirs in outputs),
        tuple(
            compare(name, ours, recording.activations[name], tolerance)
            for name, ours in layers
            if name in recording.activations and name not in spoilt
        ),
        tuple(notes.about_recording(recording)),
    )
    return without_overwritten(result, network)
