"""`verify`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from dl4j_converters import progress
from dl4j_converters.bigdl.checkpoint import BigDLCheckpoint, read_bigdl
from dl4j_converters.errors import located
from dl4j_converters.files.checkpoint import Checkpoint, Source, read_checkpoint
from dl4j_converters.files.containers import FileSource
from dl4j_converters.files.legacy.arithmetic import open_differences
from dl4j_converters.files.legacy.releases import RELEASES, release_index
from dl4j_converters.network.parameters import initial_parameters
from dl4j_converters.network.shapes import InputShapes, infer_types
from dl4j_converters.network.support import require_supported
from dl4j_converters.network.types import common_shape, is_sequence
from dl4j_import.api import build
from dl4j_import.verify import jvm
from dl4j_import.verify.bigdl import with_bigdl_inputs
from dl4j_import.verify.dl4j import (
    Classpath,
    Recording,
    expand_classpath,
    overwritten,
    record,
    release_on,
)
from dl4j_import.verify.inputs import Array, Arrays, gather, random_inputs, random_masks
from dl4j_import.verify.results import TOLERANCES, Verification, compare, may_be_rounding
from dl4j_import.verify.running import full_precision, run, tf32_notes


def verify(
    source: Source,
    *,
    inputs: Arrays | None = None,
    expected: Arrays | None = None,
    masks: Arrays | bool = False,
    dl4j: str | None = None,
    classpath: Classpath | None = None,
    compare_kernels: bool = False,
    weights: FileSource | None = None,
    input_shapes: InputShapes | None = None,
    normalize: bool | FileSource | None = None,
    dl4j_version: str | None = None,
    kernels: Literal["fast", "reference"] = "fast",
    tolerance: float | None = None,
    seed: int = 0,
) -> Verification:
    """Compare the converted model with `expected`, with the real DL4J, or with itself.

    Args:
        inputs, expected, masks: Arrays in DL4J's axis order, or .npy, .npz or ND4J files: one,
            a list in the model's order, or a dict by name. Without `expected`, inputs that are
            left out are drawn from `seed`, as are masks for `masks=True`.
        dl4j: The release to fetch with Maven and run. The file is read as that release would.
        classpath: Your own jars, instead.
        compare_kernels: Compare the fast kernels with the reference kernels, on this machine.
        tolerance: The largest error allowed, relative to the largest expected value.

    The other arguments are those of `load`.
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
    if runs_dl4j and normalize:
        raise ValueError("the real DL4J is compared without the normalizer, as in its output()")
    release = None if dl4j is None else RELEASES[release_index(dl4j)]
    jars = None if classpath is None else expand_classpath(classpath)
    release = release or release_on(jars or [])
    version = dl4j_version or release
    bigdl = partial(read_bigdl, weights, input_shapes, version or ("any" if runs_dl4j else None))
    checkpoint = read_checkpoint(source, weights, version, read_bigdl=bigdl)
    if isinstance(checkpoint, BigDLCheckpoint):
        checkpoint, inputs = with_bigdl_inputs(checkpoint, inputs, input_shapes, masks, seed)
    network = checkpoint.network
    with located(checkpoint._name):
        require_supported(network)
        if checkpoint.parameters is None:
            checkpoint = replace(checkpoint, parameters=initial_parameters(network))
        if inputs is None:
            data = random_inputs(network, input_shapes, seed)
        else:
            data = gather(inputs, network.inputs, "input")
        by_input = _masks(checkpoint, data, masks, seed)
        if compare_kernels:
            return _check_kernels(checkpoint, data, by_input, tolerance, normalize, input_shapes)
        if expected is not None:
            recording = Recording(gather(expected, network.outputs, "expected"), {}, None)
            result = check(
                checkpoint, data, by_input, recording, tolerance, normalize, input_shapes, kernels
            )
            return replace(result, reference="the recorded arrays")
        progress.report("Finding DL4J")
        jars = jars or jvm.resolve_classpath(release or "")

        def against_dl4j(version: Checkpoint) -> Verification:
            recording = record(version, data, by_input, jars)
            return check(
                version, data, by_input, recording, tolerance, False, input_shapes, kernels
            )

        result = against_dl4j(checkpoint)
        if tolerance is None and may_be_rounding(result):
            result = _settled_in_double(result, against_dl4j(_widened(checkpoint)))
    notes = (*_reading_notes(checkpoint), *result.notes) if release else result.notes
    return replace(result, reference=f"DL4J {release or 'on the class path'}", notes=notes)


def _check_kernels(
    checkpoint: Checkpoint,
    data: Sequence[Array],
    masks: dict[int, Array],
    tolerance: float | None,
    normalize: bool | FileSource | None,
    input_shapes: InputShapes | None,
) -> Verification:
    from dl4j_import.verify.kernels import compare_paths

    def make(kernels: str, in_double: bool) -> Any:
        return build(
            _widened(checkpoint) if in_double else checkpoint,
            input_shapes or _needed_shapes(checkpoint, data),
            masks=[checkpoint.network.inputs[index] for index in masks],
            normalize=normalize,
            quiet=in_double or kernels == "reference",
            kernels=kernels,
        )

    return compare_paths(make, [*data, *masks.values()], tolerance)


def _widened(checkpoint: Checkpoint) -> Checkpoint:
    return replace(checkpoint, parameters=np.asarray(checkpoint.parameters, np.float64))


def _settled_in_double(in_float: Verification, in_double: Verification) -> Verification:
    """Rounding adds up over many float layers. In double it is far smaller, and a fault is not."""
    note = (
        f"in float the largest error was {in_float.largest_error:.1e}, which may be rounding, so "
        "both sides were run again in double; these are the errors of that run"
    )
    return replace(in_double, notes=(*in_double.notes, note))


def _masks(
    checkpoint: Checkpoint, data: Sequence[Array], masks: Arrays | bool, seed: int
) -> dict[int, Array]:
    network = checkpoint.network
    types = infer_types(network, [x.shape[1:] for x in data])
    if types.errors:
        raise types.errors[0]
    kinds = [types.known[name] for name in network.inputs]
    places = [index for index, kind in enumerate(kinds) if is_sequence(kind)]
    if masks is False:
        return {}
    if isinstance(masks, Mapping):
        places = [index for index in places if network.inputs[index] in masks]
    if masks is True:
        return dict(zip(places, random_masks(kinds, len(data[0]), seed), strict=True))
    return dict(
        zip(places, gather(masks, [network.inputs[i] for i in places], "mask"), strict=True)
    )


def check(
    checkpoint: Checkpoint,
    data: Sequence[Array],
    masks: dict[int, Array],
    recording: Recording,
    tolerance: float | None = None,
    normalize: bool | FileSource | None = False,
    input_shapes: InputShapes | None = None,
    kernels: str = "fast",
) -> Verification:
    """Run the model that `convert` would write, and compare it with a recording."""
    network = checkpoint.network
    if checkpoint._is_rewired and recording.activations:
        recording = Recording(
            recording.outputs, {}, "it does not run this network as output() does"
        )
    arrays = [*data, *masks.values()]
    with full_precision():
        model = build(
            checkpoint,
            input_shapes or _needed_shapes(checkpoint, data),
            masks=[network.inputs[index] for index in masks],
            normalize=normalize,
            expose_activations=bool(recording.activations),
            kernels=kernels,
        )
        results = run(model, arrays)
    if tolerance is None:
        dtypes = [model.compute_dtype, *(array.dtype.name for array in recording.outputs)]
        tolerance = max(TOLERANCES.get(dtype, 0) for dtype in dtypes)
    outputs = zip(network.outputs, results, recording.outputs, strict=False)
    layers = zip(network.order, results[len(network.outputs) :], strict=False)
    spoilt = overwritten(network)
    return Verification(
        "",
        tolerance,
        tuple(compare(name, ours, theirs, tolerance) for name, ours, theirs in outputs),
        tuple(
            compare(name, ours, recording.activations[name], tolerance)
            for name, ours in layers
            if name in recording.activations and name not in spoilt
        ),
        (*_recording_notes(recording), *tf32_notes(model, arrays, results[: len(network.outputs)])),
    )


def _needed_shapes(checkpoint: Checkpoint, data: Sequence[Array]) -> InputShapes | None:
    """None, which leaves open sizes open, if the arrays fit the inferred shapes."""
    network, shapes = checkpoint.network, [x.shape[1:] for x in data]
    types = infer_types(network)
    pairs = zip(network.inputs, shapes, strict=True)
    fits = not types.errors and all(common_shape(types.known[n].shape, s) for n, s in pairs)
    return None if fits else shapes


def _recording_notes(recording: Recording) -> Iterator[str]:
    if recording.activation_error:
        yield f"only outputs were compared; DL4J's feedForward failed: {recording.activation_error}"
    if not all(np.isfinite(output).all() for output in recording.outputs):
        yield "the expected outputs hold NaN or infinite values, which say little about agreement"


def _reading_notes(checkpoint: Checkpoint) -> Iterator[str]:
    if checkpoint._release is None:
        return
    usual, used = checkpoint._releases[-1], checkpoint._release
    for difference, vertex in open_differences(checkpoint.network, [usual, used]):
        yield (
            f"vertex {vertex!r}: the file was read as {RELEASES[used]} reads it. `convert` reads "
            f"it as {RELEASES[usual]}, which differs in {difference.subject}, unless it is given "
            f"--dl4j-version {RELEASES[used]}"
        )
