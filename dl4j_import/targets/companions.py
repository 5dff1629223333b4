"""The files that an export writes beside the one that it is asked for."""

from __future__ import annotations

import os
from pathlib import Path

from dl4j_converters.errors import ExportError

# Not plain `.weights.h5`, which is the name of the file that Keras loads by position.
WEIGHTS_SUFFIX = ".by_name.weights.h5"


def weights_beside(source: Path) -> Path:
    return source.with_suffix(WEIGHTS_SUFFIX)


def data_beside(onnx_file: Path) -> Path:
    """Where ONNX keeps weights that are too large for one file."""
    return onnx_file.with_name(f"{onnx_file.name}.data")


def reads_data_beside(onnx_file: Path) -> bool:
    """The name alone does not tell: a model that was renamed still reads its old data file."""
    import onnx
    from google.protobuf.message import DecodeError

    data = data_beside(onnx_file)
    if not (os.path.isfile(data) and os.path.isfile(onnx_file)):  # noqa: PTH113
        return False
    try:
        tensors = onnx.load_model_from_string(onnx_file.read_bytes()).graph.initializer
    except (DecodeError, OSError):
        return False
    return any(entry.value == data.name for x in tensors for entry in x.external_data)


def companion_of(path: Path, format: str) -> Path | None:
    return weights_beside(path) if format == "py" else None


def check_companion(path: Path, companion: Path, format: str) -> None:
    """Nobody named this file, so even `overwrite` replaces it only if it is an earlier export's."""
    if not (companion.is_file() and companion.stat().st_size):
        return
    if not (_holds_weights_by_name(companion) if format == "py" else reads_data_beside(path)):
        raise ExportError(
            f"{companion} already exists, and is no part of an earlier export to {path.name}; "
            "move it away, or choose another name"
        )


def _holds_weights_by_name(path: Path) -> bool:
    import h5py

    try:
        with h5py.File(path, "r") as file:
            groups = list(file.values())
            return all(isinstance(g, h5py.Group) and all(map(str.isdigit, g)) for g in groups)
    except OSError:
        return False
