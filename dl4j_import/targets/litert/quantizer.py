"""Quantization by LiteRT's converter, which starts again from the model."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import flatbuffers
import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert.schema_py_generated import Model, ModelT

from dl4j_converters.errors import ExportError
from dl4j_import.targets.litert.nan_guard import guard_against_nans, rounds_indices
from dl4j_import.targets.quantization.calibration import Batch
from dl4j_layers.indices import checks_in


def quantize_litert(
    model: keras.Model,
    path: Path,
    kind: str,
    data: Sequence[Batch],
    per_example: bool,
    convert: Callable[[Callable[[Any], None]], None],
) -> None:
    """Writes the file again through `convert`, which takes a function to set up the converter."""

    def configure(converter: Any) -> None:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if kind == "float16":
            converter.target_spec.supported_types = [tf.float16]
        if data:
            converter.representative_dataset = lambda: (
                _of_one_shape(data) if len(model.inputs) > 1 else iter(data)
            )

    with warnings.catch_warnings():
        # It asks for statistics of integer inputs, although they stay float32.
        warnings.filterwarnings("ignore", "Statistics for quantized inputs")
        # Its own calibrator uses the interpreter that it warns of.
        warnings.filterwarnings("ignore", r"\s*Warning: tf.lite.Interpreter is deprecated")
        convert(configure)
    if kind == "int8":
        _guard(model, path, per_example)


def _guard(model: keras.Model, path: Path, per_example: bool) -> None:
    file = ModelT.InitFromObj(Model.GetRootAs(path.read_bytes()))
    if any(checks_in(model)) and rounds_indices(file):
        raise ExportError(
            "LiteRT would round an embedding's indices to 8 bits, and so look up other rows; "
            "leave the calibration data out"
        )
    guard_against_nans(file, per_example)
    builder = flatbuffers.Builder()
    builder.Finish(file.Pack(builder), file_identifier=b"TFL3")
    path.write_bytes(builder.Output())


def _of_one_shape(data: Sequence[Batch]) -> Iterator[Batch]:
    """The calibrator resizes one input at a time, which fails where two must match each other.

    So smaller batches are filled up with their own values.
    """
    largest = {name: np.max([each[name].shape for each in data], axis=0) for name in data[0]}
    for batch in data:
        yield {
            name: np.pad(x, [(0, missing) for missing in largest[name] - x.shape], "wrap")
            for name, x in batch.items()
        }
