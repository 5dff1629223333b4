"""Results as text."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from dl4j_converters.network.types import Shape, format_shape
from dl4j_import.cli.terminal import printable
from dl4j_import.report import Port, Report
from dl4j_import.verify.results import Comparison, Verification

_NUMERIC_COLUMNS = ("Parameters", "Error")


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(
            title, justify="right" if title in _NUMERIC_COLUMNS else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(printable(cell).replace("\n", "\\n")) for cell in row))
    # In a pipe, a row stays on one line.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def _shape(shape: Shape | None) -> str:
    return "unknown" if shape is None else format_shape(shape)


def _count(count: int | None) -> str:
    return "unknown" if count is None else f"{count:,}"


def _port(role: str, port: Port) -> str:
    axes = f" ({', '.join(['batch', *port.axes])})" if port.axes is not None else ""
    served = f", served as {port.signature_name}" if port.signature_name != port.name else ""
    return f"{role}{port.name} {_shape(port.shape)}{axes}{served}"


def print_report(report: Report) -> None:
    releases = report.possible_releases
    span = releases[0] if len(releases) == 1 else f"{releases[0]} to {releases[-1]}"
    count = _count(report.parameter_count)
    lines = [
        f"{report.source}: {report.kind}, {report.dtype}, {count} parameters",
        f"Release: {span}" + (f", read as {report.read_as}" if report.read_as != span else ""),
        *(_port("Input:   ", port) for port in report.inputs),
        *(_port("Output:  ", port) for port in report.outputs),
        *([f"Normalizer: {report.normalizer}"] if report.normalizer else []),
    ]
    print(printable("\n".join(lines)), end="\n\n")
    header = ["Layer", "Type", "Output", "Parameters", "Inputs"]
    rows = [
        [
            layer.name
            + (f" (in Keras: {layer.keras_name})" if layer.keras_name != layer.name else ""),
            layer.type,
            _shape(layer.output_shape),
            _count(layer.parameter_count),
            ", ".join(layer.inputs),
        ]
        for layer in report.layers
    ]
    columns = 5 if report.kind == "ComputationGraph" else 4
    print_table(header[:columns], [row[:columns] for row in rows])
    sections = {
        "Warnings": report.warnings,
        "Unsupported": report.unsupported,
        "Problems": report.problems,
    }
    for title, messages in sections.items():
        if messages:
            print(printable(f"\n{title}:" + "".join(f"\n- {message}" for message in messages)))


def _comparison(role: str, each: Comparison) -> list[str]:
    verdict = "ok" if each.ok else "DIFFERS"
    if each.shape != each.expected_shape:
        verdict += f": expected shape {list(each.expected_shape)}"
    return [role, each.name, str(list(each.shape)), f"{each.error:.1e}", verdict]


def print_verification(result: Verification) -> None:
    rows = [_comparison("layer", each) for each in result.layers]
    rows += [_comparison("output", each) for each in result.outputs]
    print_table(["Kind", "Name", "Shape", "Error", "Result"], rows)
    for note in result.notes:
        print(printable(f"Note: {note}"))
    verdict = (
        "Matches" if result.ok else f"First difference: {result.first_difference}. Does not match"
    )
    print(
        printable(
            f"{verdict} {result.reference} within {result.tolerance:g} of each array's scale."
        )
    )
