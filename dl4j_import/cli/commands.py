"""What each verb does."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Callable

from dl4j_import.cli import tables
from dl4j_import.cli.convert import convert
from dl4j_import.cli.evaluate import evaluate
from dl4j_import.cli.migrate import migrate
from dl4j_import.cli.predict import predict
from dl4j_import.cli.protection import protect_sources
from dl4j_import.cli.terminal import Session, printable
from dl4j_import.inspection.classes import supported_classes
from dl4j_import.inspection.drawing import draw
from dl4j_import.inspection.skeleton import write_skeleton
from dl4j_import.models.loading import describe_with
from dl4j_import.verifying.checks import run_checks


def inspect(arguments: Namespace, session: Session) -> int:
    report = describe_with(arguments.model, arguments.options)
    session.end_progress()
    if arguments.draw:
        protect_sources(arguments.draw, [arguments.model, arguments.weights])
        draw(report, arguments.draw, arguments.force)
    if arguments.skeleton:
        protect_sources(arguments.skeleton, [arguments.model, arguments.weights, *arguments.plugin])
        write_skeleton(report, arguments.skeleton, arguments.force)
    if arguments.json:
        print(json.dumps(report.to_dict(arguments.batch_size, arguments.dtype), indent=2))
    else:
        tables.print_report(report, arguments.batch_size, arguments.dtype)
        if arguments.skeleton:
            print(printable(f"\nWrote {arguments.skeleton}. Fill it in, and pass it as --plugin."))
        elif report.unknown_classes:
            print("\n--skeleton FILE writes a plugin for the unknown classes, to fill in.")
    session.warning_count += len(
        (*report.warnings, *report.choices, *report.unsupported, *report.problems)
    )
    return 0


def verify(arguments: Namespace, session: Session) -> int:
    result = run_checks(arguments.request)
    session.end_progress()
    if arguments.json:
        print(json.dumps(result.to_dict(), indent=2))
    else:
        tables.print_verification(result, arguments.exported)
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
    "predict": predict,
    "evaluate": evaluate,
    "verify": verify,
    "migrate": migrate,
    "classes": classes,
}
