"""The table of output formats, and the choice of one by its name or by a file's name."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from dl4j_converters.errors import ExportError, Remedy
from dl4j_import.targets.companions import data_beside, weights_beside
from dl4j_import.targets.target import Target, WriteOptions

_ROUNDING = ("dtype", "quantize", "calibration")
# `.weights.h5` comes before `.h5`, which also ends it.
_ROWS = (
    Target(
        "saved_model",
        ("",),
        "a SavedModel",
        "saved_model.writer:SavedModelWriter.export",
        "saved_model.writer:open_saved_model",
        options=("xla", "raw"),
        needs=("tensorflow",),
    ),
    Target(
        "keras",
        (".keras",),
        "a .keras file",
        "keras_files:KerasWriter.export",
        "keras_files:open_keras",
        "keras_files:advise_import",
        options=("compile",),
        reader="Keras",
    ),
    Target(
        "onnx",
        (".onnx",),
        "ONNX",
        "onnx.writer:OnnxWriter.export",
        "onnx.runner:open_onnx",
        "runtime_needs:advise_onnx",
        options=_ROUNDING,
        needs=("tensorflow", "tf2onnx", "onnxruntime"),
        extra="onnx",
        companion=data_beside,
    ),
    Target(
        "tflite",
        (".tflite",),
        "LiteRT",
        "litert.writer:LitertWriter.export",
        "litert.runner:open_litert",
        "runtime_needs:advise_litert",
        options=_ROUNDING,
        needs=("tensorflow", "ai_edge_litert"),
        extra="litert",
    ),
    Target(
        "weights.h5",
        (".weights.h5",),
        "a .weights.h5 file",
        "keras_files:WeightsWriter.export",
        options=("compile",),
        reader="Keras",
        holds_model=False,
    ),
    Target(
        "h5",
        (".h5",),
        "an .h5 file",
        "keras_files:LegacyWriter.export",
        "keras_files:open_keras",
        reader="Keras",
    ),
    Target(
        "py",
        (".py",),
        "source code",
        "source.writer:SourceWriter.export",
        options=("compile",),
        reader="Python",
        companion=weights_beside,
    ),
    Target("json", (".json",), "a configuration in JSON", "dl4j_files:write_text", is_dl4j=True),
    Target(
        "yaml", (".yaml", ".yml"), "a configuration in YAML", "dl4j_files:write_text", is_dl4j=True
    ),
    Target(
        "zip",
        (".zip",),
        "a DL4J zip",
        "dl4j_files:write_zip",
        options=("channels_first", "restore_as"),
        is_dl4j=True,
    ),
    Target(
        "npz", (".npz",), "NumPy arrays", "dl4j_files:write_npz", is_dl4j=True, holds_model=False
    ),
)
# Only `migrate` knows the way of the data. The suffix keeps the folder apart from a SavedModel's.
_PROJECT = Target(
    "project",
    (".project",),
    "a Python project",
    "project.writer:ProjectWriter.export",
    options=("compile", "way"),
)
TARGETS = {target.name: target for target in _ROWS}
# The formats of `export`, of `write` and of `migrate`.
EXPORTS = {target.name: target for target in _ROWS if not target.is_dl4j}
DL4J_TARGETS = {target.name: target for target in _ROWS if target.is_dl4j}
MIGRATION_TARGETS = {name: target for name, target in EXPORTS.items() if target.holds_model}
MIGRATION_TARGETS[_PROJECT.name] = _PROJECT


def target_named_by(path: Path, among: Mapping[str, Target] = TARGETS) -> Target | None:
    """Finds the format that a path's suffix stands for."""
    # The end of `model-1.2` is no suffix.
    if not path.suffix[1:2].isalpha():
        return next((target for target in among.values() if not target.suffix), None)
    name = path.name.lower()
    return next((t for t in among.values() if t.suffix and name.endswith(t.suffixes)), None)


def suffixes_of(targets: Mapping[str, Target]) -> str:
    """Lists the suffixes for a message."""
    return ", ".join(suffix for target in targets.values() for suffix in target.suffixes if suffix)


def titles_taking(option: str) -> str:
    """Names the formats that take an option, as in "applies only to ONNX and LiteRT"."""
    titles = [target.title for target in TARGETS.values() if option in target.options]
    return " and ".join(titles) or ".keras files and the other exports"


def choose_target(path: Path, format: str | None, among: Mapping[str, Target] = TARGETS) -> Target:
    """Finds the format by its name or else by the path, and refuses a path that does not fit it."""
    if format is not None and format not in among:
        raise ExportError(f"format must be one of {', '.join(among)}, not {format!r}")
    named = target_named_by(path, among)
    target = among[format] if format else named
    if target is None:
        raise ExportError(
            f"cannot tell the format from {path.name!r}: end the name in one of "
            f"{suffixes_of(among)}, or leave the suffix out for a SavedModel, or pass --format "
            "(format=)"
        )
    if target.reader and not (target is named and path.name.endswith(target.suffix)):
        raise ExportError(
            f"{target.reader} opens {target.title} only if its name ends in {target.suffix}, not "
            f"{path.name!r}"
        )
    if target.is_dl4j and target is not named:
        raise ExportError(f"for --format {format}, the name must end in {target.suffix}")
    return target


def require_writable(target: Target, options: WriteOptions) -> None:
    """Refuses, before Keras is imported, what cannot be written whatever the model is."""
    if options.dtype not in (None, "float32"):
        raise ExportError(f"dtype must be 'float32' or None, not {options.dtype!r}")
    if options.quantize not in (None, "float16", "int8"):
        raise ExportError(f"quantize must be 'float16', 'int8' or None, not {options.quantize!r}")
    for option in ("dtype", "quantize", "xla"):
        if getattr(options, option) and option not in target.options:
            raise ExportError(
                f"--{option} ({option}=) applies only to {titles_taking(option)}, not to "
                f"{target.title}",
                Remedy("omit", option),
            )
    if options.calibration is not None and options.quantize != "int8":
        raise ExportError('--calibration (calibration=) needs --quantize int8 (quantize="int8")')
    target.require_installed()


def target_to_open(path: Path) -> Target:
    """Finds the format of an existing output, and refuses one that cannot be run."""
    if not path.exists():
        raise ExportError("it does not exist")
    if (path / "saved_model.pb").is_file():
        return TARGETS["saved_model"]
    target = target_named_by(path)
    if target is None or not (target.suffix and target.opener):
        suffixes = suffixes_of({name: each for name, each in TARGETS.items() if each.opener})
        raise ExportError(
            f"it must be a SavedModel's folder, or a whole model in a file that ends in {suffixes}"
        )
    return target
