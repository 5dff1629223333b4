"""Writes a Keras model for serving, or for Keras, and checks what it wrote."""

from __future__ import annotations

import importlib
import importlib.util
import os
import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from dl4j_converters import progress
from dl4j_converters.containers.atomic import staged
from dl4j_converters.errors import ExportError, warn
from dl4j_converters.loaders.images import Images
from dl4j_converters.loaders.labels import LabelSource
from dl4j_converters.loaders.sentences import Sentences
from dl4j_import.models.lineage import is_untrained
from dl4j_import.pipeline import Pipeline
from dl4j_import.pipeline.labels import labels_for
from dl4j_import.targets.annotations import add_labels, mark_untrained
from dl4j_import.targets.companions import (
    check_companion,
    companion_of,
    data_beside,
    reads_data_beside,
)
from dl4j_import.targets.quantization.calibration import batches
from dl4j_import.targets.quantization.result import Quantization
from dl4j_import.targets.saved_model.folder import record_assets, replaceable_files

if TYPE_CHECKING:
    import keras

Format = Literal["saved_model", "keras", "onnx", "tflite", "h5", "weights.h5", "py"]


@dataclass(frozen=True)
class _Format:
    suffix: str
    title: str
    # The module here that has its `write` and `reopen`.
    module: str
    extra: str = ""
    needs: tuple[str, ...] = ()


# `.weights.h5` comes before `.h5`, which also ends it.
_FORMATS = {
    "saved_model": _Format("", "a SavedModel", "saved_model.writer"),
    "keras": _Format(".keras", "a .keras file", "keras_files"),
    "onnx": _Format(".onnx", "ONNX", "onnx.writer", "onnx", ("tf2onnx", "onnxruntime")),
    "tflite": _Format(".tflite", "LiteRT", "litert.writer", "litert", ("ai_edge_litert",)),
    "weights.h5": _Format(".weights.h5", "a .weights.h5 file", "keras_files"),
    "h5": _Format(".h5", "an .h5 file", "keras_files"),
    "py": _Format(".py", "source code", "source"),
}


def export(
    model: keras.Model | Pipeline,
    path: str | os.PathLike[str],
    *,
    format: Format | None = None,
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
    target = Path(path)
    chosen = chosen_format(target, format, dtype, quantize, calibration is not None, xla)
    examples = [] if calibration is None else batches(model, calibration)
    float32, result = bool(dtype or quantize), None
    kind, raw = _FORMATS[chosen], None
    if isinstance(model, Pipeline):
        if labels is not None:
            raise ExportError("a pipeline brings its own labels; pass them to Pipeline")
        raw = _raw_signature(model) if chosen == "saved_model" else None
        model, labels = model.model, model.labels
    names = None if labels is None else labels_for(model, labels)
    from dl4j_import.checking import read_back
    from dl4j_import.targets.onnx import metadata as contract

    module = importlib.import_module(f"dl4j_import.targets.{kind.module}")
    companion = companion_of(target, chosen)
    extras: dict[str, Any] = {"raw": raw} if raw else {}
    if xla:
        module.warn_if_nothing_compiles(model)
        extras["xla"] = True
    if chosen == "onnx" and module.onnx_weights.needs_data_file(model, float32):
        if quantize:
            raise ExportError("ONNX of about 2 GiB or more cannot be quantized here")
        companion = data_beside(target)
        extras["data"] = companion.name
    is_data_stale = chosen == "onnx" and overwrite and not companion and reads_data_beside(target)
    if companion:
        check_companion(target, companion, chosen)
    with staged(target, overwrite, companion, replaceable_files) as fresh:
        # Keras goes by the suffix, which the staged name may have only in part.
        draft = fresh.with_name(f"model{kind.suffix}")
        reopen = partial(module.reopen, model, draft)

        def annotate() -> None:
            if chosen == "onnx":
                mode = f"{quantize}, calibrated" if examples else quantize
                contract.add_metadata(draft, model, float32, mode)
            if names:
                add_labels(companion_of(draft, chosen) or draft, chosen, names)
            if is_untrained(model):
                mark_untrained(companion_of(draft, chosen) or draft, chosen)

        def write(**options: bool) -> None:
            progress.report(f"Writing {target.name}")
            with read_back.refusing(f"the model cannot be written as {kind.title}"):
                module.write(model, draft, **options, **extras)
                if not quantize:
                    annotate()

        write(**({"float32": True} if float32 else {}))
        if check:
            progress.report(f"Checking {target.name}")
            can_unfold = chosen == "saved_model" and module.may_fold(model)
            required = can_unfold or chosen in ("onnx", "tflite")
            try:
                read_back.check(model, reopen, kind.title, required)
            except ExportError:
                if not can_unfold:
                    raise
                # Folding rounds differently, which shows where large numbers cancel.
                shutil.rmtree(draft)
                write(fold=False)
                read_back.check(model, reopen, kind.title, required=False)
            if raw:
                raw.check(draft)
        if quantize:
            from dl4j_import.targets.quantization.rewriting import quantize_in_place

            progress.report(f"Quantizing {target.name}")
            result = quantize_in_place(model, draft, quantize, examples, reopen if check else None)
            annotate()
            result = result and replace(result, size=draft.stat().st_size)
        if chosen == "py":
            warn(module.notes(model))
        if draft.is_dir():
            record_assets(draft)
        draft.replace(fresh)
        # ONNX's data file is written under its final name, which the model has to state.
        if companion and (drafted := companion_of(draft, chosen)):
            drafted.replace(fresh.with_name(companion.name))
    if is_data_stale:
        data_beside(target).unlink(missing_ok=True)
    return result


def _raw_signature(pipeline: Pipeline) -> Any:
    from dl4j_import.targets.saved_model.raw import RawSignature

    loader = pipeline.loader
    return RawSignature(pipeline, loader) if isinstance(loader, Images | Sentences) else None


def chosen_format(
    path: Path,
    format: str | None,
    dtype: str | None = None,
    quantize: str | None = None,
    calibrated: bool = False,
    xla: bool = False,
) -> str:
    """Refuses, before Keras is imported, what cannot be written whatever the model is."""
    if format is not None and format not in _FORMATS:
        raise ExportError(f"format must be one of {', '.join(_FORMATS)}, not {format!r}")
    named = _format_named_by(path)
    chosen = format or named
    if chosen is None:
        suffixes = ", ".join(kind.suffix for kind in _FORMATS.values() if kind.suffix)
        raise ExportError(
            f"cannot tell the format from {path.name!r}: end the name in one of {suffixes}, or "
            "leave the suffix out for a SavedModel, or pass --format (format=)"
        )
    kind = _FORMATS[chosen]
    if kind.module == "keras_files" and not (named == chosen and path.name.endswith(kind.suffix)):
        raise ExportError(
            f"Keras opens {kind.title} only if its name ends in {kind.suffix}, not {path.name!r}"
        )
    if chosen == "py" and path.suffix != kind.suffix:
        raise ExportError(f"Python imports a file only if its name ends in .py, not {path.name!r}")
    if dtype not in (None, "float32"):
        raise ExportError(f"dtype must be 'float32' or None, not {dtype!r}")
    if dtype and chosen not in ("onnx", "tflite"):
        raise ExportError(f"--dtype (dtype=) applies only to ONNX and LiteRT, not to {kind.title}")
    if quantize not in (None, "float16", "int8"):
        raise ExportError(f"quantize must be 'float16', 'int8' or None, not {quantize!r}")
    if quantize and chosen not in ("onnx", "tflite"):
        raise ExportError(
            f"--quantize (quantize=) applies only to ONNX and LiteRT, not to {kind.title}"
        )
    if calibrated and quantize != "int8":
        raise ExportError('--calibration (calibration=) needs --quantize int8 (quantize="int8")')
    if xla and chosen != "saved_model":
        raise ExportError(f"--xla (xla=) applies only to a SavedModel, not to {kind.title}")
    if chosen in ("saved_model", "onnx", "tflite") and not importlib.util.find_spec("tensorflow"):
        raise ExportError(
            f"exporting to {kind.title} needs TensorFlow. Run: pip install tensorflow. A .keras "
            "file can be written without it"
        )
    if missing := [name for name in kind.needs if importlib.util.find_spec(name) is None]:
        raise ExportError(
            f"exporting to {kind.title} needs {' and '.join(missing)}. In your clone of "
            f'dl4j-import, run: pip install ".[{kind.extra}]"'
        )
    return chosen


def _format_named_by(path: Path) -> str | None:
    # The end of `model-1.2` is no suffix.
    if not path.suffix[1:2].isalpha():
        return "saved_model"
    name = path.name.lower()
    return next((key for key, f in _FORMATS.items() if f.suffix and name.endswith(f.suffix)), None)
