"""Opens an ONNX file, with no more than ONNX Runtime."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import onnxruntime

from dl4j_converters.network.types import Shape
from dl4j_import.checking.runners import Runner
from dl4j_import.models.signature import signature_of_file
from dl4j_import.targets.file_runner import file_runner
from dl4j_import.targets.notes import SIGNATURE


def open_onnx(path: Path) -> Runner:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    inputs = {port.name: _shape_and_type(port) for port in session.get_inputs()}
    outputs = [port.name for port in session.get_outputs()]
    notes = session.get_modelmeta().custom_metadata_map
    # An earlier release's file has no signature, but it names its inputs' axes.
    described = json.loads(notes["inputs"]) if "dl4j_import_version" in notes else []
    axes = {port["name"]: port["axes"] for port in described}
    return file_runner(
        lambda feed: dict(zip(outputs, session.run(None, feed), strict=True)),
        signature_of_file(inputs, outputs, is_ordered=True, axes=axes),
        notes.get(SIGNATURE),
    )


def _shape_and_type(port: Any) -> tuple[Shape, str]:
    kind = port.type.removeprefix("tensor(").removesuffix(")")
    shape = tuple(size if isinstance(size, int) else None for size in port.shape)
    return shape, {"float": "float32", "double": "float64"}.get(kind, kind)
