"""Quantization by LiteRT's converter, which starts again from the model."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from dl4j_import.exporters import litert
from dl4j_import.exporters.quantization.calibration import Batch


def quantize_litert(model: keras.Model, path: Path, kind: str, data: Sequence[Batch]) -> None:
    def configure(converter: Any) -> None:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if kind == "float16":
            converter.target_spec.supported_types = [tf.float16]
        if data:
            converter.representative_dataset = lambda: (
                _of_one_shape(data) if model.inputs[1:] else iter(data)
            )

    with warnings.catch_warnings():
        # It asks for statistics of integer inputs, although they stay float32.
        warnings.filterwarnings("ignore", "Statistics for quantized inputs")
        # Its own calibrator uses the interpreter that it warns of.
        warnings.filterwarnings("ignore", r"\s*Warning: tf.lite.Interpreter is deprecated")
        litert.write(model, path, float32=True, configure=configure)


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
