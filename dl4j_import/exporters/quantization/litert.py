"""Quantization by LiteRT's converter, which starts again from the model."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from dl4j_import.exporters import litert
from dl4j_import.exporters.quantization.calibration import Batch


def quantize_litert(model: keras.Model, path: Path, kind: str, data: Sequence[Batch]) -> None:
    def configure(converter: Any) -> None:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if kind == "float16":
            converter.target_spec.supported_types = [tf.float16]
        if data:
            converter.representative_dataset = lambda: iter(data)

    with warnings.catch_warnings():
        # It asks for statistics of integer inputs, although they stay float32.
        warnings.filterwarnings("ignore", "Statistics for quantized inputs")
        # Its own calibrator uses the interpreter that it warns of.
        warnings.filterwarnings("ignore", r"\s*Warning: tf.lite.Interpreter is deprecated")
        litert.write(model, path, float32=True, configure=configure)
