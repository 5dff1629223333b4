"""Converts one model, for `convert` and for `migrate`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from dl4j_converters.building import open_choices
from dl4j_converters.errors import ExportError, ModelError, Remedy, located, require_settled, warn
from dl4j_converters.formats.dl4j.model import as_dl4j
from dl4j_converters.formats.table import is_dl4j, open_model
from dl4j_converters.options import Options
from dl4j_import.models.keras_sources import is_keras_file, load_compiled
from dl4j_import.models.lineage import is_untrained, is_untrained_source
from dl4j_import.models.loading import load_with, read_with
from dl4j_import.models.signature import Signature, signature_of
from dl4j_import.pipeline import Pipeline
from dl4j_import.pipeline.labels import labels_for
from dl4j_import.targets.quantization.calibration import holds_arrays
from dl4j_import.targets.target import Target, WriteOptions


@dataclass(frozen=True)
class Conversion:
    """A model, and how it is to be read and written."""

    source: Any
    options: Options
    writing: WriteOptions = field(default_factory=WriteOptions)
    # For a raw signature, and for calibration data that is not arrays.
    raw: bool = False
    loader: Any = None
    encoding: str | None = None
    # For a Keras or BigDL model that becomes a DL4J zip.
    channels_first: bool = False
    restore_as: Any = None
    # The Keras model, if it has been built from the source already.
    built: Any = None


@dataclass(frozen=True)
class Written:
    # The output, and then any file that goes with it.
    paths: tuple[Path, ...]
    is_untrained: bool
    quantization: Any
    notes: tuple[str, ...]
    # What an export takes and gives as arrays. None for DL4J's formats.
    signature: Signature | None = None


@dataclass(frozen=True)
class Refused:
    error: ModelError
    # None if the model could not be read, so that no format was tried.
    target: Target | None = None


def convert_model(
    conversion: Conversion,
    outputs: Mapping[Path, Target],
    while_writing: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> Iterator[Written | Refused]:
    """Reads the model once, and gives the outcome of each output as soon as that is known.

    Several outputs must all be exports, since DL4J's formats are written from another value.
    """
    first = next(iter(outputs.values()))
    is_lifted = needs_lifting(conversion.source, first)
    try:
        if is_lifted:
            model = _model_to_lift(conversion.source, conversion.options)
        elif first.is_dl4j:
            model = read_with(conversion.source, conversion.options)
        else:
            keeps_training = any("compile" in target.options for target in outputs.values())
            model, conversion = _model_to_export(conversion, keeps_training)
    except ModelError as error:
        yield Refused(error)
        return
    for path, target in outputs.items():
        try:
            with while_writing():
                if is_lifted:
                    written = _lift(model, path, conversion)
                else:
                    written = _write(model, path, target, conversion)
            yield written
        except ModelError as error:
            yield Refused(error, target)


def needs_lifting(source: Any, target: Target) -> bool:
    """Tells whether a Keras or BigDL file is to become a DL4J model."""
    if "restore_as" not in target.options:
        return False
    return is_keras_file(source) or (Path(source).is_file() and not is_dl4j(source))


def _model_to_lift(source: str, options: Options) -> Any:
    if not is_keras_file(source):
        # The release is the one to write for.
        return load_with(source, replace(options, dl4j_version=None))
    if options.weights or options.input_shapes:
        remedy = Remedy("omit", "weights" if options.weights else "input_shapes")
        raise ExportError("--weights and --input-shape do not apply to a Keras file", remedy)
    from dl4j_import.targets.dl4j_zip.lifted import left_out

    with located(source):
        model, reason = load_compiled(source)
    if reason:
        warn([left_out([reason])])
    return model


def _model_to_export(conversion: Conversion, keeps_training: bool) -> tuple[Any, Conversion]:
    """Gives a Keras model or a pipeline, and the conversion with its labels read."""
    source, writing, encoding = conversion.source, conversion.writing, conversion.encoding
    options = replace(conversion.options, compile=conversion.options.compile and keeps_training)
    labels = writing.labels
    if conversion.raw or not holds_arrays(writing.calibration or []):
        if not conversion.raw:
            _require_normalizer_stated(source, options)
        model: Any = Pipeline(
            source, loader=conversion.loader, labels=labels, encoding=encoding, **vars(options)
        )
        labels = None
    else:
        model = load_with(source, options) if conversion.built is None else conversion.built
        labels = None if labels is None else labels_for(model, labels, encoding)
    way = writing.way and replace(writing.way, labels=labels)
    return model, replace(conversion, writing=replace(writing, labels=labels, way=way))


def _require_normalizer_stated(source: Any, options: Options) -> None:
    """A pipeline would build a stored normalizer in, which changes what the export takes."""
    with open_model(source, options) as stored, located(stored.name):
        if options.normalize is None and as_dl4j(stored).normalizer is not None:
            require_settled(open_choices(stored, options))


def _lift(model: Any, path: Path, conversion: Conversion) -> Written:
    from dl4j_import.targets.dl4j_zip.lifted import write_lifted

    java_class = write_lifted(
        model,
        path,
        channels_first=conversion.channels_first,
        restore_as=conversion.restore_as,
        dl4j_version=conversion.options.dl4j_version,
        overwrite=conversion.writing.overwrite,
    )
    note = f"in Java, open {path} with ModelSerializer.restore{java_class}"
    return Written((path,), is_untrained(model), None, (note,))


def _write(model: Any, path: Path, target: Target, conversion: Conversion) -> Written:
    companions = [target.companion(path)] if target.companion else []
    # A file of that name may be left from another export.
    old = {each: each.stat().st_ino for each in companions if each.exists()}
    # One `dtype` serves all outputs, of which only some may take it.
    dtype = conversion.writing.dtype if "dtype" in target.options else None
    quantization = target.write(model, path, replace(conversion.writing, dtype=dtype))
    new = [each for each in companions if each.exists() and each.stat().st_ino != old.get(each)]
    notes = target.notes_on_opening(path)
    if conversion.options.compile and not getattr(model, "compiled", False):
        notes.append(f"{path} gets no loss or optimizer, in spite of --compile")
    if target.is_dl4j:
        return Written((path, *new), is_untrained_source(model), quantization, tuple(notes))
    bare = model.model if isinstance(model, Pipeline) else model
    return Written((path, *new), is_untrained(bare), quantization, tuple(notes), signature_of(bare))
