"""What each verb does."""

from __future__ import annotations

import json
import runpy
import traceback
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import dl4j_import
from dl4j_converters.errors import ExportError, ModelError
from dl4j_converters.files.atomic import check_target
from dl4j_import.classes import supported_classes
from dl4j_import.cli import tables
from dl4j_import.cli.terminal import Session, printable
from dl4j_import.exporters import chosen_format


def run_plugins(paths: Sequence[str]) -> None:
    for path in paths:
        try:
            runpy.run_path(path)
        except Exception as error:
            lines = [
                f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == path
            ]
            place = f"{path}, line {lines[-1]}" if lines else path
            raise ModelError(f"plugin {place}: {type(error).__name__}: {error}") from error


def _model_options(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("weights", "input_shapes", "dl4j_version")}


def inspect(arguments: Namespace, session: Session) -> int:
    report = dl4j_import.describe(arguments.model, **_model_options(arguments))
    session.end_progress()
    if arguments.json:
        print(json.dumps(report.to_dict(), indent=2))
    else:
        tables.print_report(report)
    session.warning_count += len(report.warnings + report.unsupported + report.problems)
    return 0


def convert(arguments: Namespace, session: Session) -> int:
    output = arguments.output
    chosen_format(output, arguments.format)
    _protect_sources(output, [arguments.model, arguments.weights, arguments.normalize])
    check_target(output, arguments.force)
    model = dl4j_import.load(
        arguments.model,
        data_format=arguments.data_format,
        masks=arguments.masked_input or arguments.masks,
        carry_state=arguments.carry_state,
        compile=arguments.compile,
        normalize=arguments.normalize,
        **_model_options(arguments),
    )
    session.check_warnings()
    dl4j_import.export(model, output, format=arguments.format, overwrite=arguments.force)
    session.end_progress()
    print(printable(f"Wrote {output}"))
    return 0


def _protect_sources(output: Path, sources: Sequence[Any]) -> None:
    for source in sources:
        if isinstance(source, str) and Path(source).resolve().is_relative_to(output.resolve()):
            raise ExportError(f"writing {output} would replace {source}; choose another output")


def verify(arguments: Namespace, session: Session) -> int:
    result = dl4j_import.verify(
        arguments.model,
        inputs=arguments.input or None,
        expected=arguments.expected or None,
        masks=arguments.mask or arguments.masks,
        dl4j=arguments.dl4j,
        classpath=arguments.classpath,
        normalize=arguments.normalize,
        tolerance=arguments.tolerance,
        seed=arguments.seed,
        **_model_options(arguments),
    )
    session.end_progress()
    if arguments.json:
        print(json.dumps(result.to_dict(), indent=2))
    else:
        tables.print_verification(result)
    return 0 if result.ok else 1


def classes(arguments: Namespace, session: Session) -> int:
    rows = supported_classes()
    if arguments.json:
        print(json.dumps(rows, indent=2))
    else:
        tables.print_table(["Kind", "Class"], [[row["kind"], row["class"]] for row in rows])
    return 0


COMMANDS: dict[str, Callable[[Namespace, Session], int]] = {
    "inspect": inspect,
    "convert": convert,
    "verify": verify,
    "classes": classes,
}
