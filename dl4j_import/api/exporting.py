"""Writes a Keras model for serving, or for Keras, and checks what it wrote."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from dl4j_converters.loaders.labels import LabelSource
from dl4j_import.pipeline import Pipeline
from dl4j_import.targets.quantization.result import Quantization
from dl4j_import.targets.table import EXPORTS, choose_target, require_writable
from dl4j_import.targets.target import WriteOptions

if TYPE_CHECKING:
    import keras


def export(
    model: keras.Model | Pipeline,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    overwrite: bool = False,
    dtype: Literal["float32"] | None = None,
    check: bool = True,
    labels: LabelSource | None = None,
    quantize: Literal["float16", "int8"] | None = None,
    calibration: Any = None,
    xla: bool = False,
) -> Quantization | None:
    """Write a model for serving or for Keras, and check what was written.

    The output appears whole or not at all, and the model stays as it is.

    Args:
        model: A functional Keras model, or a `Pipeline`. The SavedModel of a pipeline for images or
            sentences also gets the signature `raw`, which takes encoded files or text.
        path: Where to write. The ending chooses the format: `.keras`, `.onnx`, `.tflite`, `.h5`,
            `.weights.h5`, `.py`, or none for a SavedModel. A `.py` file is source code that defines
            `build_model()` and `load_model(path)`, and its weights go beside it into a file that
            ends in `.by_name.weights.h5`. An ONNX model of about 2 GiB or more gets a second file
            that ends in `.onnx.data`.
        format: Chooses the format in place of the ending: "saved_model", "keras", "onnx", "tflite",
            "h5", "weights.h5" or "py". Keras files and source code still need their usual endings.
        overwrite: Replaces an existing output. Other files in a SavedModel's folder stay.
        dtype: "float32" writes an ONNX or LiteRT file that takes, computes and returns float32.
        check: Opens the output in its own runtime, and fails unless it gives the model's results on
            random input.
        labels: The class names to store in the output, in any form that `Pipeline` takes. Leave
            this out for a pipeline, which brings its own.
        quantize: "float16" or "int8" stores the weights of an ONNX or LiteRT file in that type. The
            file still takes and returns float32.
        calibration: Typical inputs, with which "int8" quantizes the activations too. Give an array
            or an array file for each input. For a pipeline, give what its `predict` takes.
        xla: Has XLA compile the recurrent layers of a SavedModel, once for each shape of input.

    Returns:
        A `Quantization` if the file was quantized and checked, and otherwise None.

    Raises:
        ExportError: The output exists or cannot be written, the format cannot hold the model, an
            option does not apply to the format, a package that the format needs is missing, or the
            check failed.
        ModelError: The labels or the calibration data cannot be read or do not fit the model.

    Examples:
        >>> import keras
        >>> model = dl4j_import.load("samples/shapes/model.zip", compile=False)
        >>> dl4j_import.export(model, "shapes.keras")
        >>> keras.saving.load_model("shapes.keras").output_shape
        (None, 4)
    """
    options = WriteOptions(overwrite, dtype, check, labels, quantize, calibration, xla)
    target = choose_target(Path(path), format, EXPORTS)
    require_writable(target, options)
    return target.write(model, Path(path), options)
