"""Puts a model's class names, and the word that it is untrained, where each format keeps such."""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path

from dl4j_converters.errors import ExportError
from dl4j_converters.formats.dl4j.writing.model_zip import UNTRAINED_NOTE
from dl4j_import.targets.saved_model.folder import EXTRAS


def add_labels(path: Path, format: str, labels: Sequence[str]) -> None:
    if broken := [label for label in labels if "\n" in label or "\r" in label]:
        raise ExportError(f"a label must be one line, not {broken[0]!r}")
    _add(path, format, "labels", labels, json.dumps(list(labels)))


def mark_untrained(path: Path, format: str) -> None:
    _add(path, format, "untrained", [UNTRAINED_NOTE], UNTRAINED_NOTE)


def _add(path: Path, format: str, key: str, lines: Sequence[str], value: str) -> None:
    """A format that holds files gets the `lines` as `<key>.txt`, and another gets the `value`."""
    text = "".join(f"{line}\n" for line in lines).encode()
    if format == "saved_model":
        (path / EXTRAS).mkdir(exist_ok=True)
        (path / EXTRAS / f"{key}.txt").write_bytes(text)
    elif format in ("keras", "tflite"):
        # A .keras file is a zip, and LiteRT keeps a model's files in a zip at its end.
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr(zipfile.ZipInfo(f"{key}.txt"), text)
    elif format == "onnx":
        import onnx

        # Protocol buffers merge what is appended, so the weights need not be read again.
        extra = onnx.ModelProto()
        extra.metadata_props.add(key=key, value=value)
        with path.open("ab") as file:
            file.write(extra.SerializeToString())
    else:
        import h5py

        # In memory, since HDF5 crashes the process when a write fails.
        buffer = io.BytesIO(path.read_bytes())
        with h5py.File(buffer, "r+") as file:
            file.attrs[key] = value
        path.write_bytes(buffer.getbuffer())
