"""`convert`, for one model or many."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dl4j_converters.containers.atomic import check_target
from dl4j_converters.errors import ExportError, ModelError, Remedy, warn, with_flags
from dl4j_converters.loaders.normalizer_text import normalizer_files
from dl4j_converters.options import Options
from dl4j_import.api.converting import Conversion, Refused, Written, convert_model, needs_lifting
from dl4j_import.api.data_way import data_files
from dl4j_import.api.setting_row import READING
from dl4j_import.api.settings import as_flags, option_rows
from dl4j_import.cli.data import stated_way
from dl4j_import.cli.protection import protect_sources
from dl4j_import.cli.terminal import Session, complain, printable
from dl4j_import.migration.pairing import Pair, paired_files
from dl4j_import.targets.table import TARGETS, choose_target, require_writable, titles_taking
from dl4j_import.targets.target import Target, WriteOptions


def convert(arguments: Namespace, session: Session) -> int:
    if len(arguments.models) > 1:
        return _convert_several(arguments, session)
    is_folder = _suffix(arguments) and arguments.output.is_dir()
    output = _outputs(arguments.models, arguments)[0] if is_folder else arguments.output
    written = _convert(arguments.models[0], output, arguments.options, arguments, session)
    print(printable(f"Wrote {' and '.join(map(str, written.paths))}"))
    return 0


def _convert_several(arguments: Namespace, session: Session) -> int:
    pairs = paired_files(arguments.models)
    taken = {pair.weights.resolve() for pair in pairs.values() if pair.weights}
    models = [model for model in arguments.models if Path(model).resolve() not in taken]
    failed, untrained = [], []
    for model, output in zip(models, _outputs(models, arguments), strict=True):
        session.subject, session.warning_count = model, 0
        pair = pairs.get(model, Pair())
        options = replace(arguments.options, weights=pair.weights and str(pair.weights))
        line = f"Wrote {output} from {model}" + (f" and {pair.weights}" if pair.weights else "")
        try:
            warn(pair.doubts)
            if _convert(model, output, options, arguments, session).is_untrained:
                untrained.append(model)
                line += ", untrained"
            print(printable(line))
        except ModelError as error:
            message = with_flags(error)
            complain("error", message if model in message else f"{model}: {message}")
            failed.append(model)
        if keras := sys.modules.get("keras"):
            keras.backend.clear_session()
    session.warning_count = 0
    lines = [f"Converted {len(models) - len(failed) - len(untrained)} of {len(models)} models."]
    lines += [f"Untrained: {model}" for model in untrained]
    lines += [f"Failed: {model}" for model in failed]
    print(printable("\n".join(lines)))
    return 1 if failed else 0


def _suffix(arguments: Namespace) -> str:
    return TARGETS[arguments.format].suffix if arguments.format else ""


def _outputs(models: Sequence[str], arguments: Namespace) -> list[Path]:
    """Names the outputs after the models. A repeated name gets a number."""
    names: list[str] = []
    for model in models:
        name = stem = Path(model).resolve().stem.replace(".", "_")
        while name.lower() in map(str.lower, names):
            name = f"{stem}-{len(names) + 1}" if name == stem else f"{name}_"
        names.append(name)
    return [arguments.output / f"{name}{_suffix(arguments)}" for name in names]


def _convert(
    source: str, output: Path, options: Options, arguments: Namespace, session: Session
) -> Written:
    """Checks the flags and the output, converts one model, and raises its refusal."""
    others = (options.weights, *dict(data_files(arguments.stated)).values(), *arguments.calibration)
    sources = [*arguments.models, *others, *normalizer_files(options.normalize)]
    protect_sources(output, sources)
    target = choose_target(output, arguments.format)
    if target.companion:
        protect_sources(target.companion(output), sources)
    _refuse_unused_flags(arguments, target, needs_lifting(source, target))
    writing = WriteOptions(
        overwrite=arguments.force,
        dtype=arguments.dtype,
        check=arguments.check,
        labels=arguments.labels,
        quantize=arguments.quantize,
        calibration=list(map(Path, arguments.calibration)) or None,
        xla=arguments.xla,
        masks=arguments.masks,
    )
    require_writable(target, writing)
    check_target(output, arguments.force)
    conversion = Conversion(
        source,
        options,
        writing,
        raw=bool(arguments.raw),
        loader=stated_way(arguments, source).loader,
        encoding=arguments.encoding,
        channels_first=arguments.channels_first,
        restore_as=arguments.restore_as,
    )
    (outcome,) = convert_model(conversion, {output: target}, session.stopping_at_warnings)
    session.end_progress()
    if isinstance(outcome, Refused):
        raise outcome.error
    if outcome.quantization:
        print(printable(f"Quantized {output} to {outcome.quantization}."))
    for note in outcome.notes:
        complain("note", note)
    return outcome


def _refuse_unused_flags(arguments: Namespace, target: Target, is_lifted: bool) -> None:
    if not is_lifted and (arguments.channels_first or arguments.restore_as):
        raise ExportError(
            "--channels-first and --restore-as apply only from a .keras or BigDL file to a .zip"
        )
    if not target.is_dl4j:
        if arguments.raw and "raw" not in target.options:
            raise ExportError("--raw applies only to a SavedModel, whose name has no suffix")
        return
    unused = [row.name for row in option_rows("convert") if row.heading != READING]
    for name in unused if is_lifted else ["input_shapes", *unused]:
        value = getattr(arguments.options, name)
        # An upgrade asks whether the application passes masks.
        is_answer = name == "masks" and value is True and not is_lifted
        if value != getattr(Options, name) and not is_answer:
            cause = f"{as_flags(name, value)[0]} applies only to .keras files and the other exports"
            raise ExportError(cause, Remedy("omit", name))
    for name in ("dtype", "quantize", "calibration", "xla", "raw", "labels"):
        if getattr(arguments, name):
            cause = f"--{name} applies only to {titles_taking(name)}"
            raise ExportError(cause, Remedy("omit", name))
