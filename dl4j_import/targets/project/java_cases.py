"""A project's test data from a recording: Java's calls, and its raw files with their arrays."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import keras
import numpy as np

from dl4j_converters.lowering.origin import origin_of
from dl4j_converters.network.scaling import Scaling
from dl4j_import.checking.compare import tolerance_for
from dl4j_import.models.signature import Port, Signature, signature_of
from dl4j_import.pipeline.evidence import JavaCall, RecordedData, stored_files
from dl4j_import.targets.project.cases import case_file

_MOST_CALLS, _MOST_BYTES = 8, 16 << 20


def recorded_files(model: keras.Model, recorded: RecordedData) -> dict[str, bytes]:
    signature, origin = signature_of(model), origin_of(model)
    tolerance = tolerance_for("export", model.compute_dtype)
    if recorded.may_use_helpers:
        tolerance = max(tolerance, tolerance_for("helpers", model.compute_dtype))
    files: dict[str, bytes] = {}
    for call in recorded.calls:
        case = _case(call, signature, origin.output_scalings if origin else {}, tolerance)
        if case and (not files or len(case) + sum(map(len, files.values())) <= _MOST_BYTES):
            files[f"cases/java_{len(files)}.npz"] = case
        if len(files) == _MOST_CALLS:
            break
    if recorded.evidence.examples:
        raw = stored_files(replace(recorded.evidence, scaling=signature.inputs[0].scaling))
        files |= {f"cases/raw/{name}": contents for name, contents in raw.items()}
    return files


def _case(
    call: JavaCall, signature: Signature, reverted: Mapping[int, Scaling], tolerance: float
) -> bytes | None:
    """None for a call that this model cannot repeat."""
    inputs = _inputs(call, signature)
    if inputs is None or len(call.results) != len(signature.outputs):
        return None
    if call.gives_classes:
        classes = call.results[0].ravel().astype(int)
        is_plain = len(signature.outputs[0].shape) == 2 and not reverted
        return case_file(inputs, [], tolerance, classes=classes) if is_plain else None
    outputs, compared = [], {}
    for index, (result, port) in enumerate(zip(call.results, signature.outputs, strict=True)):
        if result.ndim != len(port.shape):
            return None
        outputs.append(_unscaled(result, reverted.get(index)).transpose(port.source_axes))
        masks = [x for x in (*call.label_masks[index : index + 1], *call.masks) if x is not None]
        if masks and "time" in port.axes:
            steps = np.expand_dims(masks[0] != 0, 3 - port.axes.index("time"))
            if steps.ndim == 3 and masks[0].shape[1] == outputs[-1].shape[port.axes.index("time")]:
                compared[f"compared_{index}"] = steps
        elif any(x is not None and not x.all() for x in call.label_masks[index : index + 1]):
            return None
    return case_file(inputs, outputs, tolerance, **compared)


def _inputs(call: JavaCall, signature: Signature) -> list[np.ndarray] | None:
    data = signature.inputs_of("data")
    if len(call.inputs) != len(data) or signature.inputs_of("state"):
        return None
    inputs = {}
    for array, port in zip(call.inputs, data, strict=True):
        if (fitted := _in_order(array, port)) is None:
            return None
        inputs[port.name] = fitted
    masks = {port.name: x for port, x in zip(data, call.masks, strict=False) if x is not None}
    arrays = list(inputs.values())
    for port in signature.inputs_of("mask"):
        masked = next(each for each in data if each.name == port.masked_input)
        sizes = dict(zip(masked.axes, inputs[masked.name].shape, strict=True))
        shape = [n or sizes.get(axis, 1) for axis, n in zip(port.axes, port.shape, strict=True)]
        mask = masks.pop(masked.name, None)
        if mask is not None and mask.size != np.prod(shape):
            return None
        arrays.append((np.ones(shape) if mask is None else mask.reshape(shape)).astype(port.dtype))
    return arrays if all(mask.all() for mask in masks.values()) else None


def _in_order(array: np.ndarray, port: Port) -> np.ndarray | None:
    """What the model must be given, so that the network inside it gets this array."""
    if array.ndim != len(port.shape):
        # DL4J takes an image both flat and whole, and indices with or without their own axis.
        sizes = [port.shape[port.source_axes.index(axis)] for axis in range(1, len(port.shape))]
        try:
            array = array.reshape(len(array), *(size or -1 for size in sizes))
        except ValueError:
            return None
    array = _unscaled(array, port.scaling).transpose(port.source_axes)
    if port.swaps_red_blue:
        array = np.flip(array, port.axes.index("channels"))
    fits = all(size in (None, own) for size, own in zip(port.shape, array.shape, strict=True))
    return array.astype(port.dtype) if fits else None


def _unscaled(batch: np.ndarray, scaling: Scaling | None) -> np.ndarray:
    if scaling is None:
        return batch
    shape = (-1, *[1] * (batch.ndim - 2))
    center, spread = scaling.center.reshape(shape), scaling.spread.reshape(shape)
    return np.asarray((batch.astype(np.float64) - scaling.floor) * spread + center)
