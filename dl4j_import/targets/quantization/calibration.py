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
from dl4j_import.pipeline import Pipeline, model_inputs

# The arrays of one call, by the names and in the order of the file's inputs.
Batch = dict[str, Array]
_ARRAY_SUFFIXES = (".npy", ".npz", ".bin")
_BATCH_SIZE = 16


def holds_arrays(data: Any) -> bool:
    """Otherwise it is raw data, for a loader."""
    if isinstance(data, list | tuple):
        return all(map(holds_arrays, data))
    if isinstance(data, str | os.PathLike):
        return Path(data).suffix.lower() in _ARRAY_SUFFIXES
    return isinstance(data, Mapping) or (hasattr(data, "shape") and not _is_text(data))


def _is_text(array: Any) -> bool:
    return np.asarray(array).dtype.kind in "OSU"


def batches(source: Any, data: Any) -> list[Batch]:
    """`source` is a model or a pipeline."""
    from dl4j_import.models import ports

    is_pipeline = isinstance(source, Pipeline)
    model = source.model if is_pipeline else source
    specs = ports.input_specs(model)
    with located("the calibration data"):
        if holds_arrays(data):
            arrays = gather(data, [x.name for x in specs], "input", ports.input_names(model))
            found = _split(arrays, specs[0].shape[0])
        elif is_pipeline:
            found = list(model_inputs(source, data))
        else:
            raise ShapeError(
                "expected an array for each input, or files that end in "
                f"{', '.join(_ARRAY_SUFFIXES)}. For images, sentences or tables, export a Pipeline"
            )
        if not found:
            raise ShapeError("it holds no example")
        fitted = [{s.name: _fitted(x, s) for s, x in zip(specs, xs, strict=True)} for xs in found]
        for spec in specs:
            # The check runs on the same zeros, so it would pass.
            if spec.dtype.is_floating and not any(batch[spec.name].any() for batch in fitted):
                raise ShapeError(
                    f"it has only zeros for input {spec.name!r}, so the file would clip every "
                    "other value. Give typical values, also for a carried state, or leave the "
                    "calibration data out"
                )
        return fitted


def _split(arrays: list[Array], fixed_size: int | None) -> list[list[Array]]:
    size, count = fixed_size or _BATCH_SIZE, len(arrays[0])
    if any(len(x) != count for x in arrays):
        return [arrays]
    return [[x[start : start + size] for x in arrays] for start in range(0, count, size)]


def _fitted(array: Array, spec: Any) -> Array:
    shape = tuple(spec.shape.as_list())
    if array.ndim != len(shape) or common_shape(array.shape[1:], shape[1:]) is None:
        raise ShapeError(
            f"its examples have shape {list(array.shape[1:])}, but input {spec.name!r} takes "
            f"{list(shape[1:])}; the first axis must count the examples"
        )
    if not (np.abs(array) <= np.finfo(np.float32).max).all():
        raise ShapeError(f"it has a NaN, or a number beyond float32, for input {spec.name!r}")
    dtype = np.float32 if spec.dtype.is_floating else spec.dtype.as_numpy_dtype
    return np.ascontiguousarray(array, dtype)
