"""`convert`, for one model or many."""

from __future__ import annotations

import os
import sys
import warnings
import zipfile
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

import dl4j_import
from dl4j_converters.building import open_choices
from dl4j_converters.containers.atomic import check_target
from dl4j_converters.errors import (
    ExportError,
    ModelError,
    ModelWarning,
    located,
    require_settled,
    with_flags,
)
from dl4j_converters.formats.dl4j.beside import parameters_beside
from dl4j_converters.formats.dl4j.model import as_dl4j
from dl4j_converters.formats.table import dl4j_files, open_model
from dl4j_converters.options import Options
from dl4j_import.api.authoring import SUFFIXES
from dl4j_import.api.exporting import chosen_format
from dl4j_import.api.normalizer_words import normalizer_files
from dl4j_import.cli import into_dl4j
from dl4j_import.cli.predict import chosen_loader
from dl4j_import.cli.terminal import Session, complain, printable
from dl4j_import.migration.pairing import Pair, paired_files
from dl4j_import.models.lineage import is_untrained_source
from dl4j_import.pipeline.labels import labels_for
from dl4j_import.targets.companions import companion_of, data_beside
from dl4j_import.targets.quantization.calibration import holds_arrays

# The options that only some exports take.
_FORMATS_OF = {
    **dict.fromkeys(("--dtype", "--quantize", "--calibration"), "ONNX and LiteRT"),
    **dict.fromkeys(("--xla", "--raw"), "a SavedModel"),
}


def convert(arguments: Namespace, session: Session) -> int:
    if len(arguments.models) > 1:
        return _convert_several(arguments, session)
    is_folder = arguments.format not in (None, "saved_model") and arguments.output.is_dir()
    output = _outputs(arguments.models, arguments)[0] if is_folder else arguments.output
    data = data_beside(output)
    before = data.stat().st_ino if data.exists() else None
    _convert(arguments.models[0], output, arguments, session)
    companion = companion_of(output, arguments.format or output.suffix[1:])
    if data.exists() and data.stat().st_ino != before:
        companion = data
    print(printable(f"Wrote {output}" + (f" and {companion}" if companion else "")))
    return 0


def _convert_several(arguments: Namespace, session: Session) -> int:
    pairs = {} if arguments.weights else paired_files(arguments.models)
    taken = {pair.weights.resolve() for pair in pairs.values() if pair.weights}
    models = [model for model in arguments.models if Path(model).resolve() not in taken]
    failed, untrained = [], []
    for model, output in zip(models, _outputs(models, arguments), strict=True):
        session.subject, session.warning_count = model, 0
        pair, own = pairs.get(model, Pair()), copy(arguments)
        own.weights = str(pair.weights) if pair.weights else arguments.weights
        try:
            for doubt in pair.doubts:
                warnings.warn(doubt, ModelWarning, stacklevel=1)
            _convert(model, output, own, session)
            is_untrained = _is_untrained(model, own)
            untrained += [model] if is_untrained else []
            source = f"{model} and {own.weights}" if own.weights else model
            print(printable(f"Wrote {output} from {source}{', untrained' * is_untrained}"))
        except ModelError as error:
            message = with_flags(error)
            complain("error", message if model in message else f"{model}: {message}")
            failed.append(model)
        finally:
            _forget_keras_models()
    session.warning_count = 0
    lines = [f"Converted {len(models) - len(failed) - len(untrained)} of {len(models)} models."]
    lines += [f"Untrained: {model}" for model in untrained]
    lines += [f"Failed: {model}" for model in failed]
    print(printable("\n".join(lines)))
    return 1 if failed else 0


def _is_untrained(model: str, arguments: Namespace) -> bool:
    """False for what cannot be read a second time, such as a pipe, and for a Keras file."""
    options = Options(weights=arguments.weights, dl4j_version=arguments.dl4j_version)
    if Path(model).is_file() or Path(model).is_dir():
        with suppress(ModelError), open_model(model, options) as stored:
            return is_untrained_source(stored)
    return False


def _outputs(models: Sequence[str], arguments: Namespace) -> list[Path]:
    """Named after the models; a repeated name gets a number."""
    suffix = "" if arguments.format in (None, "saved_model") else f".{arguments.format}"
    names: list[str] = []
    for model in models:
        name = stem = Path(model).resolve().stem.replace(".", "_")
        while name.lower() in map(str.lower, names):
            name = f"{stem}-{len(names) + 1}" if name == stem else f"{name}_"
        names.append(name)
    return [arguments.output / f"{name}{suffix}" for name in names]


def _forget_keras_models() -> None:
    if keras := sys.modules.get("keras"):
        keras.backend.clear_session()


def _convert(source: str, output: Path, arguments: Namespace, session: Session) -> None:
    others = (arguments.weights, arguments.labels, arguments.word_vectors, *arguments.calibration)
    sources = [*arguments.models, *others, *normalizer_files(arguments.normalize)]
    protect_sources(output, sources)
    names = ("weights", "dl4j_version", "pretrained_embeddings", "helpers")
    options = {name: getattr(arguments, name) for name in names}
    is_dl4j = (
        f".{arguments.format}" in SUFFIXES
        if arguments.format
        else output.suffix.lower() in SUFFIXES
    )
    is_zip = (arguments.format or output.suffix[1:].lower()) == "zip"
    is_lifted = is_zip and into_dl4j.needs_lifting(source)
    if not is_lifted and (arguments.channels_first or arguments.restore_as):
        raise ExportError(
            "--channels-first and --restore-as apply only from a .keras or BigDL file to a .zip"
        )
    if is_lifted:
        _refuse_keras_options(arguments, but="--input-shape")
        check_target(output, arguments.force)
        model = into_dl4j.opened(source, arguments)
        session.check_warnings()
        with _stopping_at_warnings(arguments.strict):
            java_class = into_dl4j.write(model, output, arguments)
        session.end_progress()
        complain("note", f"in Java, open {output} with ModelSerializer.restore{java_class}")
    elif is_dl4j:
        if arguments.format and output.suffix != f".{arguments.format}":
            raise ExportError(
                f"for --format {arguments.format}, the name must end in .{arguments.format}"
            )
        _refuse_keras_options(arguments, but="--masks")
        checkpoint = dl4j_import.read(source, **options)
        session.check_warnings()
        with _stopping_at_warnings(arguments.strict):
            dl4j_import.write(checkpoint, output, overwrite=arguments.force, masks=arguments.masks)
    else:
        kind = chosen_format(
            output,
            arguments.format,
            arguments.dtype,
            arguments.quantize,
            bool(arguments.calibration),
            arguments.xla,
        )
        check_target(output, arguments.force)
        if companion := companion_of(output, kind):
            protect_sources(companion, sources)
            check_target(companion, arguments.force)
        if arguments.raw and kind != "saved_model":
            raise ExportError("--raw applies only to a SavedModel, whose name has no suffix")
        build: Any = dl4j_import.load
        is_pipeline = arguments.raw or not holds_arrays(arguments.calibration)
        if is_pipeline and not arguments.raw:
            # A pipeline would build a stored normalizer in, which changes what the export takes.
            _require_settled(source, arguments)
        if is_pipeline:
            loader = chosen_loader(arguments)
            build = partial(
                dl4j_import.Pipeline,
                loader=loader,
                labels=arguments.labels,
                encoding=arguments.encoding,
            )
        model = build(
            source,
            input_shapes=arguments.input_shapes,
            data_format=arguments.data_format,
            masks=arguments.masked_input or bool(arguments.masks),
            carry_state=arguments.carry_state,
            kernels=arguments.kernels,
            compile=arguments.compile and kind in ("keras", "weights.h5", "py"),
            normalize=arguments.normalize,
            swap_red_blue=arguments.swap_red_blue,
            **options,
        )
        if arguments.compile and (is_pipeline or not model.compiled):
            complain("note", f"{output} gets no loss or optimizer, in spite of --compile")
        labels = None
        if arguments.labels is not None and not is_pipeline:
            labels = labels_for(model, arguments.labels, arguments.encoding)
        session.check_warnings()
        with _stopping_at_warnings(arguments.strict):
            quantization = dl4j_import.export(
                model,
                output,
                format=arguments.format,
                overwrite=arguments.force,
                dtype=arguments.dtype,
                check=arguments.check,
                labels=labels,
                quantize=arguments.quantize,
                calibration=list(map(Path, arguments.calibration)) or None,
                xla=arguments.xla,
            )
        if quantization:
            session.end_progress()
            print(printable(f"Quantized {output} to {quantization}."))
        if kind == "keras":
            from dl4j_import.targets.keras_files import needs_dl4j_layers

            if needs_dl4j_layers(output):
                session.end_progress()
                complain("note", f"to open {output}, run `import dl4j_layers` first")
    session.end_progress()


def _require_settled(source: str, arguments: Namespace) -> None:
    names = ("weights", "dl4j_version", "pretrained_embeddings", "helpers", "normalize")
    options = Options(**{name: getattr(arguments, name) for name in names})
    with open_model(source, options) as stored, located(stored.name):
        if arguments.normalize is None and as_dl4j(stored).normalizer is not None:
            require_settled(open_choices(stored, options))


@contextmanager
def _stopping_at_warnings(strict: bool) -> Iterator[None]:
    """With --strict, a warning that comes while writing must leave no output."""
    with warnings.catch_warnings():
        warnings.simplefilter("error" if strict else "always", ModelWarning)
        try:
            yield
        except ModelWarning as warning:
            raise ModelError(f"stopped by --strict: {warning}") from None


def _refuse_keras_options(arguments: Namespace, but: str = "") -> None:
    given = {
        "--input-shape": arguments.input_shapes,
        "--data-format": arguments.data_format != "source",
        "--masks": arguments.masks,
        "--masked-input": arguments.masked_input,
        "--carry-state": arguments.carry_state,
        "--swap-red-blue": arguments.swap_red_blue,
        "--kernels": arguments.kernels != "fast",
        "--compile": arguments.compile,
        "--dtype": arguments.dtype,
        "--quantize": arguments.quantize,
        "--calibration": arguments.calibration,
        "--xla": arguments.xla,
        "--raw": arguments.raw,
        "--labels": arguments.labels,
        "the choice of normalizer": arguments.normalize is not None,
    }
    for option, value in given.items():
        if value and option != but:
            formats = _FORMATS_OF.get(option, ".keras files and the other exports")
            raise ExportError(f"{option} applies only to {formats}")


def protect_sources(output: Path, sources: Sequence[Any]) -> None:
    paths = [Path(source) for source in sources if isinstance(source, str)]
    if os.path.exists(output):  # noqa: PTH110  (Path's raises for a name that is too long)
        paths += filter(None, map(_parameters_of, list(paths)))
    for path in paths:
        if _would_replace(output.resolve(), path.resolve()):
            raise ExportError(f"writing {output} would replace {path}; choose another output")


def _parameters_of(source: Path) -> Path | None:
    """The file that reading would pair with this one, if this is a configuration."""
    configuration = source / "configuration.json" if source.is_dir() else source
    with suppress(ModelError, OSError):
        if configuration.is_file() and not zipfile.is_zipfile(configuration):
            found = parameters_beside(configuration)
            return found if isinstance(found, Path) else None
    return None


def _would_replace(output: Path, source: Path) -> bool:
    if source.is_relative_to(output) or not (output.is_file() and source.exists()):
        return source.is_relative_to(output)
    # A folder's model is its configuration.json or, without one, the zip that it holds.
    is_part = output.is_relative_to(source) and (
        output.name == "configuration.json"
        or (not (source / "configuration.json").exists() and _is_model_archive(output))
    )
    return is_part or output.samefile(source)


def _is_model_archive(path: Path) -> bool:
    with suppress(ModelError), dl4j_files(path) as container:
        return "coefficients.bin" in container.entries or path.suffix.lower() == ".zip"
    return False
