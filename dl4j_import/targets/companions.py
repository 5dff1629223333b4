"""The names of the files that an export writes beside the one that it is asked for."""

from __future__ import annotations

from pathlib import Path

# Not plain `.weights.h5`, which is the name of the file that Keras loads by position.
WEIGHTS_SUFFIX = ".by_name.weights.h5"


def weights_beside(source: Path) -> Path:
    return source.with_suffix(WEIGHTS_SUFFIX)


def data_beside(onnx_file: Path) -> Path:
    """Where ONNX keeps weights that are too large for one file."""
    return onnx_file.with_name(f"{onnx_file.name}.data")
