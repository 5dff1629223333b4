"""Replaces a float32 export with its quantized form, and compares the two."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from dl4j_import.checking.examples import probe
from dl4j_import.checking.runners import Batch, KerasRunner, Runner
from dl4j_import.models.refusals import refusing
from dl4j_import.models.signature import Port, signature_of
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
    calibration: Sequence[Mapping[str, Any]],
    reopen: Callable[[], Runner] | None,
    quantize: Callable[[bool], None],
) -> Quantization | None:
    """Quantizes the file, and refuses it if it is too far off. Without `reopen`, it is kept."""
    signature, how = signature_of(model), " with calibration data" if calibration else ""

    def rewrite() -> None:
        batch_sizes = {port.shape[:1] for port in (*signature.inputs, *signature.outputs)}
        with refusing(f"the model cannot be quantized to {kind}{how}"):
            quantize(len(batch_sizes) == 1 and not needs_whole_batch(model))

    if reopen is None:
        rewrite()
        return None
    inputs: list[Batch] = [list(batch.values()) for batch in calibration]
    inputs = inputs or [random_examples(model)]
    float32_size = path.stat().st_size
    with refusing("the model fails on the calibration data"):
        expected = _by_output(reopen(), inputs)
    rewrite()
    way_out = " (try it without calibration data)" if calibration else ""
    with refusing(f"the {kind} file does not run{way_out}"):
        actual = _by_output(reopen(), inputs)
    error = max(map(mean_error, actual, expected))
    result = Quantization(path.stat().st_size, float32_size, error, 0, 0, bool(calibration))
    axis = _class_axis(signature.outputs[0])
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
        for port, *both in zip(signature.outputs, actual, expected, strict=True):
            axis = _class_axis(port)
            # A column that is an open size has no fixed meaning.
            if len({y.shape[axis] for y in both[1] if y.ndim > 1}) < 2:
                require_columns_kept(port.served_name, *(as_rows(y, axis) for y in both))
    return result


def random_examples(model: keras.Model) -> Batch:
    return probe(KerasRunner(model), _RANDOM_EXAMPLES, _OPEN_SIZE, deviations=[1])[0]


def _by_output(runner: Runner, batches: Sequence[Batch]) -> list[Any]:
    return list(zip(*map(runner.run, batches), strict=True))


def _class_axis(port: Port) -> int:
    return 1 if port.axes[1:2] in (("channels",), ("features",)) else -1
