"""The user's examples, from which the range of each activation is measured."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dl4j_converters.errors import ShapeError, located
from dl4j_converters.network.types import common_shape
from dl4j_import.checking.given_arrays import Array, gather
from dl4j_import.models.signature import Port, signature_of
from dl4j_import.pipeline import Pipeline, model_inputs

# The arrays of one call, by the names and in the order of the file's inputs.
Batch = dict[str, Array]
_ARRAY_SUFFIXES = (".npy", ".npz", ".bin")
_BATCH_SIZE = 16


def holds_arrays(data: Any) -> bool:
    """Whether the data is arrays or files of them, and not raw data for a loader."""
    if isinstance(data, list | tuple):
        return all(map(holds_arrays, data))
    if isinstance(data, str | os.PathLike):
        return Path(data).suffix.lower() in _ARRAY_SUFFIXES
    return isinstance(data, Mapping) or (hasattr(data, "shape") and not _is_text(data))


def _is_text(array: Any) -> bool:
    return np.asarray(array).dtype.kind in "OSU"


def batches(source: Any, data: Any) -> list[Batch]:
    """Reads and checks the calibration data for `source`, which is a model or a pipeline."""
    is_pipeline = isinstance(source, Pipeline)
    ports = signature_of(source.model if is_pipeline else source).inputs
    names = [port.served_name for port in ports]
    with located("the calibration data"):
        if holds_arrays(data):
            arrays = gather(data, names, "input", [port.name for port in ports])
            found = _split(arrays, ports[0].shape[0])
        elif is_pipeline:
            found = list(model_inputs(source, data))
        else:
            raise ShapeError(
                "expected an array for each input, or files that end in "
                f"{', '.join(_ARRAY_SUFFIXES)}. For images, sentences or tables, export a Pipeline"
            )
        if not found:
            raise ShapeError("it holds no example")
        checked = [dict(zip(names, map(_checked, xs, ports), strict=True)) for xs in found]
        for name, port in zip(names, ports, strict=True):
            # The check runs on the same zeros, so it would pass.
            if "float" in port.dtype and not any(batch[name].any() for batch in checked):
                raise ShapeError(
                    f"it has only zeros for input {name!r}, so the file would clip every "
                    "other value. Give typical values, also for a carried state, or leave the "
                    "calibration data out"
                )
        return checked


def _split(arrays: list[Array], fixed_size: int | None) -> list[list[Array]]:
    size, count = fixed_size or _BATCH_SIZE, len(arrays[0])
    if any(len(x) != count for x in arrays):
        return [arrays]
    return [[x[start : start + size] for x in arrays] for start in range(0, count, size)]


def _checked(array: Array, port: Port) -> Array:
    """Refuses an array that the input cannot take, and gives it the type that the file takes."""
    name, shape = port.served_name, port.shape
    if array.ndim != len(shape) or common_shape(array.shape[1:], shape[1:]) is None:
        raise ShapeError(
            f"its examples have shape {list(array.shape[1:])}, but input {name!r} takes "
            f"{list(shape[1:])}; the first axis must count the examples"
        )
    if not (np.abs(array) <= np.finfo(np.float32).max).all():
        raise ShapeError(f"it has a NaN, or a number beyond float32, for input {name!r}")
    return np.ascontiguousarray(array, "float32" if "float" in port.dtype else port.dtype)
