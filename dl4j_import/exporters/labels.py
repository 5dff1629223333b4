"""Puts the names of a model's classes where each format keeps such things."""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path

from dl4j_converters.errors import ExportError

_FILE = "labels.txt"


def add_labels(path: Path, format: str, labels: Sequence[str]) -> None:
    if broken := [label for label in labels if "\n" in label or "\r" in label]:
        raise ExportError(f"a label must be one line, not {broken[0]!r}")
    lines = "".join(f"{label}\n" for label in labels).encode()
    if format == "saved_model":
        (path / "assets.extra").mkdir(exist_ok=True)
        (path / "assets.extra" / _FILE).write_bytes(lines)
    elif format in ("keras", "tflite"):
        # A .keras file is a zip, and LiteRT keeps a model's files in a zip at its end.
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr(zipfile.ZipInfo(_FILE), lines)
    elif format == "onnx":
        import onnx

        # Protocol buffers merge what is appended, so the weights need not be read again.
        extra = onnx.ModelProto()
        extra.metadata_props.add(key="labels", value=json.dumps(list(labels)))
        with path.open("ab") as file:
            file.write(extra.SerializeToString())
    else:
        import h5py

        # In memory, since HDF5 crashes the process when a write fails.
        buffer = io.BytesIO(path.read_bytes())
        with h5py.File(buffer, "r+") as file:
            file.attrs["labels"] = json.dumps(list(labels))
        path.write_bytes(buffer.getbuffer())
