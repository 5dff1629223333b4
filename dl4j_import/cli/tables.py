"""Prints reports and verifications as text."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import repeat

from dl4j_converters.errors import Choice, first_few
from dl4j_converters.network.types import Shape, format_shape
from dl4j_converters.nodes.kernels import KernelUse
from dl4j_import.checking.results import Comparison, Drift, Training, Verification, earliest
from dl4j_import.cli.terminal import printable
from dl4j_import.inspection.layer_settings import DropoutReport, WindowReport
from dl4j_import.inspection.report import LayerReport, Port, Report
from dl4j_import.inspection.skeleton import parameters_in_words

_NUMERIC_COLUMNS = ("Parameters", "Error", "Inference", "Training")
_DEEPEST_INDENT = 40
_LONGEST_VALUE = 40


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints aligned columns. Rich would take longer over a large table than reading the model."""
    print_columns(list(zip(header, *rows, strict=True)))


def print_columns(columns: Sequence[Sequence[str]]) -> None:
    """Each column begins with its title."""
    padded = []
    for column in columns:
        cells = column
        if not "".join(cells).isprintable():
            cells = [printable(cell).replace("\n", "\\n") for cell in cells]
        pad = str.rjust if column[0] in _NUMERIC_COLUMNS else str.ljust
        padded.append(map(pad, cells, repeat(max(map(len, cells)))))
    print("\n".join(map(str.rstrip, map("  ".join, zip(*padded, strict=True)))))


def _shape(shape: Shape | None) -> str:
    return "unknown" if shape is None else format_shape(shape)


def _count(count: int | None) -> str:
    return "unknown" if count is None else f"{count:,}"


def _port_line(role: str, port: Port) -> str:
    axes = f" ({', '.join(['batch', *port.axes])})" if port.axes is not None else ""
    served = f", served as {port.signature_name}" if port.signature_name != port.name else ""
    fits = " and ".join(f"{axis} {_sizes(n)}" for axis, n in (port.fitting_sizes or {}).items())
    line = f"{role}{port.name} {_shape(port.shape)}{axes}{served}"
    return f"{line}; fits {fits}" if fits else line


def _sizes(sizes: tuple[int, ...]) -> str:
    is_run = len(sizes) == sizes[-1] - sizes[0] + 1 > 1
    return f"{sizes[0]} to {sizes[-1]}" if is_run else " or ".join(map(str, sizes))


def _bytes(count: int | None) -> str:
    if count is None:
        return "open"
    unit = min((count.bit_length() - 1) // 10, 3) if count else 0
    return f"{count / 1024**unit:,.{1 if unit else 0}f} {('B', 'KiB', 'MiB', 'GiB')[unit]}"


def _print_list(title: str, lines: Sequence[str]) -> None:
    if lines:
        print(printable(f"\n{title}:" + "".join(f"\n- {line}" for line in lines)))


def _print_training(report: Report) -> None:
    training = report.training
    if training is None:
        return
    lines = []
    if training.losses is not None:
        lines.append(f"loss: {', '.join(training.losses)}")
        position = f"iteration {training.iteration}, epoch {training.epoch}"
        lines.append(f"{training.step_order} step order, at {position}")
    if training.tbptt_length:
        lines.append(f"truncated BPTT over {training.tbptt_length} steps")
    if (training.steps_per_batch or 1) > 1:
        lines.append(f"{training.steps_per_batch} steps on each batch (DL4J's `iterations`)")
    lines += _grouped((layer.training, layer.name) for layer in report.layers if layer.training)
    _print_list("Training", [*lines, *training.notes])


def _kernel_use(use: KernelUse) -> str:
    verdict = "accelerated" if use.accelerated else "not accelerated"
    return f"{use.kind}, {verdict}" + (f" ({use.reason})" if use.reason else "")


def _grouped(remarks: Iterable[tuple[str, str]]) -> list[str]:
    """Turns pairs of a remark and a layer's name into one line for each remark."""
    groups: dict[str, list[str]] = {}
    for remark, name in remarks:
        groups.setdefault(remark, []).append(name)
    return [f"{remark}: {first_few(names, 3)}" for remark, names in groups.items()]


def _print_memory(report: Report, batch_size: int, dtype: str | None) -> None:
    uses = [asdict(report.memory(batch_size, training=flag, dtype=dtype)) for flag in (False, True)]
    rows = [[key.replace("_", " "), *(_bytes(use[key]) for use in uses)] for key in uses[0]]
    print()
    title = f"Memory (batch {batch_size}, {dtype or report.dtype})"
    print_table([title, "Inference", "Training"], rows)


def _with_depths(
    layers: Sequence[LayerReport], depth: int = 0
) -> Iterator[tuple[int, LayerReport]]:
    for layer in layers:
        yield depth, layer
        yield from _with_depths(layer.inner, depth + 1)


def _release_remark(report: Report, span: str) -> str:
    if any(choice.option == "dl4j_version" for choice in report.choices):
        return ", which compute this model differently"
    if report.read_as == span:
        return ""
    reason = ", which the project's build names" if report.release_source == "build" else ""
    return f", read as {report.read_as}{reason}"


def print_report(report: Report, batch_size: int, dtype: str | None) -> None:
    releases = report.possible_releases
    span = releases[0] if len(releases) == 1 else f"{releases[0]} to {releases[-1]}"
    count = _count(report.parameter_count)
    lines = [
        f"{report.source}: {report.kind}, {report.dtype}, {count} parameters",
        f"Release: {span}{_release_remark(report, span)}",
        *([f"Parameters: {report.weights}"] if report.weights else []),
        *(_port_line("Input:   ", port) for port in report.inputs),
        *(_port_line("Output:  ", port) for port in report.outputs),
        *([f"Normalizer: {report.normalizer}"] if report.normalizer else []),
    ]
    print(printable("\n".join(lines)), end="\n\n")
    if report.modules:
        _print_modules(report)
    else:
        _print_layers(report)
    kernels = ((_kernel_use(use), layer.name) for layer in report.layers for use in layer.kernels)
    _print_list("Kernels", _grouped(kernels))
    _print_training(report)
    if report.outputs or not report.modules:
        _print_memory(report, batch_size, dtype)
    _print_list("Extra entries (Java objects, not opened)", report.extra_entries)
    _print_list("To settle", [choice.text(Choice.flag) for choice in report.choices])
    _print_list("Warnings", report.warnings)
    _print_list("Unsupported", report.unsupported)
    _print_list("Problems", report.problems)
    _print_unknown_classes(report)


def _print_unknown_classes(report: Report) -> None:
    for custom in report.unknown_classes:
        places = first_few([use.vertex for use in custom.uses], 3)
        print(printable(f"\nUnknown {custom.kind} {custom.name}, in {places}"))
        print(parameters_in_words(custom, report.unknown_classes))
        rows = []
        for slot in custom.fields:
            values = dict.fromkeys(_field_value(use.values.get(slot.key)) for use in custom.uses)
            text = " or ".join(values)
            if len(text) > _LONGEST_VALUE:
                text = text[: _LONGEST_VALUE - 3] + "..."
            rows.append([slot.key, slot.type, text])
        if rows:
            print_table(["Field", "Type", "Value"], rows)


def _field_value(value: object) -> str:
    if isinstance(value, dict) and "@class" in value:
        return str(value["@class"]).rpartition(".")[2]
    return json.dumps(value, ensure_ascii=False)


def _print_modules(report: Report) -> None:
    rows = [
        [
            "  " * min(module.depth, _DEEPEST_INDENT) + module.name,
            module.type,
            ", ".join(map(format_shape, module.output_shapes or ())),
            _count(module.parameter_count),
            ", ".join(module.inputs),
        ]
        for module in report.modules
    ]
    columns = 5 if any(module.inputs for module in report.modules) else 4
    header = ["Module", "Type", "Output", "Parameters", "Inputs"]
    print_table(header[:columns], [row[:columns] for row in rows])


def _print_layers(report: Report) -> None:
    header = ["Layer", "Type", "Output", "Parameters", "Inputs"]
    rows = [
        [
            "  " * depth
            + layer.name
            + (f" (in Keras: {layer.keras_name})" if layer.keras_name != layer.name else ""),
            layer.type,
            _shape(layer.output_shape),
            _count(layer.parameter_count),
            ", ".join(layer.inputs),
        ]
        for depth, layer in _with_depths(report.layers)
    ]
    columns = list(zip(header, *rows, strict=True))
    main, inputs = columns[:4], columns[4:] if report.kind == "ComputationGraph" else []
    cells = [
        (layer.activation or "", _window(layer.window), _dropout(layer.dropout))
        for _, layer in _with_depths(report.layers)
    ]
    titled = zip(("Activation", "Window", "Dropout"), *cells, strict=True)
    settings = [column for column in titled if any(column[1:])]
    together = [*main, *settings, *inputs]
    width = sum(max(map(len, column)) + 2 for column in together) - 2
    if not settings or width <= shutil.get_terminal_size((100, 24)).columns:
        _print_filled_rows(together)
    else:
        _print_filled_rows([*main, *inputs])
        print()
        _print_filled_rows([main[0], *settings])


def _print_filled_rows(columns: Sequence[Sequence[str]]) -> None:
    header, *rows = zip(*columns, strict=True)
    print_table(header, [row for row in rows if any(row[1:])])


def _window(window: WindowReport | None) -> str:
    if window is None:
        return ""

    def sizes(values: tuple[int, ...]) -> str:
        return "x".join(map(str, values if len(set(values)) > 1 else values[:1]))

    words = ["x".join(map(str, window.kernel))]
    if set(window.stride) != {1}:
        words.append(f"stride {sizes(window.stride)}")
    if set(window.dilation) != {1}:
        words.append(f"dilation {sizes(window.dilation)}")
    if window.mode in ("Same", "Causal"):
        words.append(window.mode.lower())
    elif any(window.padding):
        words.append(f"pad {sizes(window.padding)}")
    return " ".join(words)


def _dropout(dropout: DropoutReport | None) -> str:
    if dropout is None or dropout.measure is None:
        return dropout.type if dropout else ""
    kind = dropout.type.removesuffix("Dropout").replace("GaussianNoise", "noise").lower()
    value = "scheduled" if dropout.value is None else f"{dropout.value:g}"
    return f"{kind} {dropout.measure} {value}".lstrip()


def _comparison_row(role: str, each: Comparison) -> list[str]:
    verdict = "ok" if each.ok else "DIFFERS"
    if each.shape != each.expected_shape:
        verdict += f": expected shape {list(each.expected_shape)}"
    return [role, each.name, str(list(each.shape)), f"{each.error:.1e}", verdict]


def _drift_row(role: str, each: Drift) -> list[str]:
    verdict = "ok" if each.ok else f"DRIFTS at step {each.step}"
    return [role, each.name, str(list(each.shape)), f"{each.error:.1e}", verdict]


def print_verification(result: Verification, exported: str | None = None) -> None:
    training = result.training
    rows = [_comparison_row("layer", each) for each in result.layers]
    rows += [_comparison_row("output", each) for each in result.outputs]
    rows += [_drift_row("parameter", each) for each in (training.parameters if training else ())]
    rows += [_comparison_row("helpers", each) for each in result.helpers]
    helped = earliest(training.helpers) if training else None
    rows += [_drift_row("helpers", helped)] if helped else []
    print_table(["Kind", "Name", "Shape", "Error", "Result"], rows)
    lines = [f"Note: {note}" for note in result.notes]
    lines += [f"Compared {exported}, as it is shipped."] if exported else []
    lines.append(_verdict(result))
    lines += _training_verdicts(training, result.reference) if training else []
    print(printable("\n".join(lines)))


def _verdict(result: Verification) -> str:
    limit = f"within {result.tolerance:g} of each array's scale"
    own, helped = (
        next((row.name for row in rows if not row.ok), None)
        for rows in ((*result.layers, *result.outputs), result.helpers)
    )
    if own is not None:
        return f"First difference: {own}. Does not match {result.reference} {limit}."
    if helped is not None:
        return (
            f"First difference: {helped}. Does not match {result.reference} with its default "
            f"helpers. Only with them off does it agree {limit}."
        )
    subject = "Matches" if result.training is None else "Inference matches"
    return f"{subject} {result.reference} {limit}."


def _training_verdicts(training: Training, reference: str) -> Iterator[str]:
    subject = "Training without dropout and noise" if training.without_noise else "Training"
    limit = f"within {training.tolerance:g} of each parameter's move"
    first, helped = training.first_drift, earliest(training.helpers)
    if first:
        yield (
            f"First drift: {first.name}, at step {first.step}. {subject} does not match "
            f"{reference} {limit}."
        )
    else:
        steps = f"{training.steps} {'steps' if training.steps > 1 else 'step'}"
        only = " only with its helpers off" if helped else ""
        yield f"{subject} matches {reference}{only} over {steps}, {limit}."
    if helped:
        yield (
            f"With its default helpers, DL4J takes other steps than without: {helped.name} drifts "
            f"at step {helped.step}."
        )
