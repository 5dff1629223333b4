"""Replaces a float32 export with its quantized form, and compares the two."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from dl4j_converters.lowering.origin import origin_of
from dl4j_import.checking import read_back
from dl4j_import.checking.read_back import Arrays, Run
from dl4j_import.checking.runners import Runner
from dl4j_import.models import ports
from dl4j_import.targets.quantization.calibration import Batch
from dl4j_import.targets.quantization.result import (
    Quantization,
    are_probabilities,
    as_rows,
    mean_error,
    require_close,
    require_columns_kept,
    require_unsaturated,
    require_varied,
    top_answers,
)
from dl4j_layers.inference import needs_whole_batch

_RANDOM_EXAMPLES, _OPEN_SIZE = 16, 12


def quantize_in_place(
    model: keras.Model,
    path: Path,
    kind: str,
    calibration: Sequence[Batch],
    reopen: Callable[[], Runner] | None,
    quantize: Callable[[bool], None],
) -> Quantization | None:
    """Without `reopen`, nothing is compared."""
    if reopen is None:
        _rewrite(model, kind, calibration, quantize)
        return None
    inputs: list[Arrays] = [list(batch.values()) for batch in calibration]
    inputs = inputs or [random_examples(model)]
    float32_size = path.stat().st_size
    with read_back.refusing("the model fails on the calibration data"):
        expected = _by_output(reopen().run, inputs)
    _rewrite(model, kind, calibration, quantize)
    way_out = " (try it without calibration data)" if calibration else ""
    with read_back.refusing(f"the {kind} file does not run{way_out}"):
        actual = _by_output(reopen().run, inputs)
    error = max(map(mean_error, actual, expected))
    result = Quantization(path.stat().st_size, float32_size, error, 0, 0, bool(calibration))
    names = ports.output_names(model)
    axis = _class_axis(model, names[0])
    classifies = all(are_probabilities(y, axis) for y in expected[0])
    ours, theirs = (top_answers(y[0], axis) for y in (actual, expected))
    if len(ours) == len(theirs):
        if classifies and expected[0][0].ndim > 2:
            # A masked step is all zeros, and gives no answer.
            is_answer = np.concatenate([y.any(axis) for y in expected[0]], axis=None)
            ours, theirs = ours[is_answer], theirs[is_answer]
        result = replace(result, answers=len(theirs), changed_answers=int((ours != theirs).sum()))
    require_close(result, kind, classifies)
    if calibration:
        if classifies:
            require_varied(theirs)
            require_unsaturated(expected[0], axis)
        for name, *both in zip(names, actual, expected, strict=True):
            axis = _class_axis(model, name)
            # A column that is an open size has no fixed meaning.
            if len({y.shape[axis] for y in both[1] if y.ndim > 1}) < 2:
                require_columns_kept(name, *(as_rows(y, axis) for y in both))
    return result


def random_examples(model: keras.Model) -> Arrays:
    """In a built-in normalizer's range. Numbers near 0 would all be one black image to it."""
    arrays = list(read_back.probe(model, _RANDOM_EXAMPLES, _OPEN_SIZE, deviations=[1])[0])
    if origin := origin_of(model):
        for index, scaling in origin.input_scalings.items():
            kind, x = origin.types[origin.input_names[index]], arrays[index]
            if not kind.indices:
                axis = -1 if origin.channels_last and not kind.channels_last else 1
                raw = (np.moveaxis(x, axis, -1) - scaling.floor) * scaling.spread + scaling.center
                arrays[index] = np.ascontiguousarray(np.moveaxis(raw, -1, axis), x.dtype)
    return arrays


def _rewrite(
    model: keras.Model, kind: str, calibration: Sequence[Batch], quantize: Callable[[bool], None]
) -> None:
    how = " with calibration data" if calibration else ""
    rows = {tuple(x.shape[:1]) for x in (*model.inputs, *model.outputs)}
    per_example = len(rows) == 1 and not needs_whole_batch(model)
    with read_back.refusing(f"the model cannot be quantized to {kind}{how}"):
        quantize(per_example)


def _by_output(run: Run, inputs: Sequence[Arrays]) -> list[Any]:
    return list(zip(*map(run, inputs), strict=True))


def _class_axis(model: keras.Model, name: str) -> int:
    origin = origin_of(model)
    return 1 if origin and name in origin.types and not origin.edge_is_channels_last(name) else -1
