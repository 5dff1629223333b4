"""A report's graph as a picture."""

from __future__ import annotations

import shutil
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from html import escape
from pathlib import Path

from dl4j_converters.containers.atomic import staged
from dl4j_converters.errors import ExportError
from dl4j_converters.network.types import Shape, format_shape
from dl4j_import.inspection.report import Report

_COLOURS = {
    "input": "#dbeafe",
    "trained": "#fef3c7",
    "plain": "#f3f4f6",
    "output": "#dcfce7",
    "missing": "#fee2e2",
}
_MEANINGS = {
    "input": "input",
    "trained": "has parameters",
    "plain": "has none",
    "output": "output",
    "missing": "not drawn",
}
_LEGEND_COLUMN, _LEGEND_ROW = 130, 18
_BOX_HEIGHT, _ROW_HEIGHT, _GAP, _LETTER_WIDTH = 38, 62, 24, 7.3


@dataclass(frozen=True)
class Box:
    title: str
    detail: str
    role: str
    sources: tuple[int, ...] = ()


def boxes_of(report: Report, most_layers: int | None = None) -> list[Box]:
    """A last box, whose role is "missing", stands for any layers that are not drawn."""

    def text(name: str) -> str:
        return "".join(c if c.isprintable() else " " for c in name)

    def shape(sizes: Shape | None) -> str:
        return "" if sizes is None else " " + format_shape(sizes)

    names = [port.name for port in report.inputs] + [layer.name for layer in report.layers]
    numbers = {name: index for index, name in enumerate(names)}
    outputs = {port.name for port in report.outputs}
    boxes = [Box(text(port.name), f"input{shape(port.shape)}", "input") for port in report.inputs]
    drawn = report.layers[:most_layers]
    for layer in drawn:
        role = (
            "output" if layer.name in outputs else "trained" if layer.parameter_count else "plain"
        )
        sources = tuple(numbers[name] for name in layer.inputs)
        boxes.append(
            Box(text(layer.name), text(layer.type) + shape(layer.output_shape), role, sources)
        )
    last = (len(boxes) - 1,) if boxes else ()
    if more := len(report.layers) - len(drawn):
        boxes.append(Box("Incomplete picture", f"{more:,} more layers follow", "missing", last))
    elif report.modules and not report.outputs:
        # A BigDL model is traced, and tracing ends at the first fault.
        boxes.append(Box("Incomplete picture", "the rest could not be read", "missing", last))
    return boxes


def _edges(boxes: list[Box]) -> list[tuple[int, int]]:
    return [(source, index) for index, box in enumerate(boxes) for source in box.sources]


def mermaid(boxes: list[Box]) -> str:
    def quoted(text: str) -> str:
        return "".join(c if c.isalnum() or c in " _,.-" else f"#{ord(c)};" for c in text)

    lines = [
        f'n{i}["{quoted(b.title)}<br>{quoted(b.detail)}"]:::{b.role}' for i, b in enumerate(boxes)
    ]
    lines += [f"n{source} --> n{target}" for source, target in _edges(boxes)]
    lines += [f"classDef {role} fill:{colour}" for role, colour in _COLOURS.items()]
    return "flowchart TD\n" + "".join(f"    {line}\n" for line in lines)


def dot(boxes: list[Box]) -> str:
    lines = ['node [shape=box, style="rounded,filled", fontname=monospace, fontsize=10]']
    lines += [
        f"n{i} [label=<<b>{escape(b.title) or ' '}</b><br/>{escape(b.detail)}>, "
        f'fillcolor="{_COLOURS[b.role]}"]'
        for i, b in enumerate(boxes)
    ]
    lines += [f"n{source} -> n{target}" for source, target in _edges(boxes)]
    return "digraph model {\n" + "".join(f"    {line};\n" for line in lines) + "}\n"


def _grid_layout(boxes: list[Box]) -> tuple[list[tuple[int, int]], list[list[tuple[int, int]]]]:
    """Gives each box a (row, column), and each edge a cell in every row that it passes."""
    taken: dict[int, set[int]] = defaultdict(set)

    def claim(rows: range, wanted: int) -> int:
        column = next(c for c in range(wanted, 10**6) if not any(c in taken[row] for row in rows))
        for row in rows:
            taken[row].add(column)
        return column

    places: list[tuple[int, int]] = []
    for box in boxes:
        row = max((places[source][0] + 1 for source in box.sources), default=0)
        places.append(
            (row, claim(range(row, row + 1), min((places[s][1] for s in box.sources), default=0)))
        )
    paths = []
    for source, target in _edges(boxes):
        skipped = range(places[source][0] + 1, places[target][0])
        lane = claim(skipped, places[source][1])
        paths.append([places[source], *((row, lane) for row in skipped), places[target]])
    return places, paths


def _legend(boxes: list[Box]) -> tuple[list[str], int]:
    """Explains the colours that are used, two to a row. Also gives the height that this takes."""
    used = {box.role for box in boxes}
    roles = [role for role in _COLOURS if role in used]
    parts = []
    for index, role in enumerate(roles):
        x, y = _GAP + index % 2 * _LEGEND_COLUMN, 8 + index // 2 * _LEGEND_ROW
        parts += [
            f'<rect x="{x}" y="{y}" width="12" height="12" fill="{_COLOURS[role]}" stroke="#555"/>',
            f'<text x="{x + 17}" y="{y + 10}" text-anchor="start">{_MEANINGS[role]}</text>',
        ]
    return parts, (len(roles) + 1) // 2 * _LEGEND_ROW


def svg(boxes: list[Box], tip: str = "tip") -> str:
    """Draws the boxes as SVG, with no other program. `tip` is the arrowhead's id."""
    places, paths = _grid_layout(boxes)
    widths: dict[int, float] = defaultdict(float)
    for box, (_, column) in zip(boxes, places, strict=True):
        widths[column] = max(
            widths[column], _LETTER_WIDTH * max(len(box.title), len(box.detail)) + 16
        )
    columns = range(max(column for path in [places, *paths] for _, column in path) + 1)
    centres = [sum(widths[i] + _GAP for i in range(c)) + _GAP + widths[c] / 2 for c in columns]
    parts, legend_height = _legend(boxes)
    top = legend_height + _GAP
    for path in paths:
        points = [
            (centres[c], top + r * _ROW_HEIGHT + dy) for r, c in path for dy in (0, _BOX_HEIGHT)
        ]
        line = " ".join(f"{x:.0f},{y}" for x, y in points[1:-1])
        parts.append(
            f'<polyline points="{line}" fill="none" stroke="#555" marker-end="url(#{tip})"/>'
        )
    for box, (row, column) in zip(boxes, places, strict=True):
        x, y, width = centres[column], top + row * _ROW_HEIGHT, widths[column]
        parts += [
            f'<rect x="{x - width / 2:.0f}" y="{y}" width="{width:.0f}" height="{_BOX_HEIGHT}" '
            f'rx="5" fill="{_COLOURS[box.role]}" stroke="#555"/>',
            f'<text x="{x:.0f}" y="{y + 16}" font-weight="bold">{escape(box.title)}</text>',
            f'<text x="{x:.0f}" y="{y + 31}">{escape(box.detail)}</text>',
        ]
    width = max(centres[-1] + widths[columns[-1]] / 2, 2 * _LEGEND_COLUMN) + _GAP
    height = (max(row for row, _ in places) + 1) * _ROW_HEIGHT + top
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" '
        f'viewBox="0 0 {width:.0f} {height}" '
        'font-family="monospace" font-size="12" text-anchor="middle">\n'
        f'<marker id="{tip}" markerWidth="8" markerHeight="8" refX="8" refY="4" orient="auto">'
        '<path d="M0,0 L8,4 L0,8" fill="#555"/></marker>\n'
        '<rect width="100%" height="100%" fill="white"/>'
    )
    return "\n".join([head, *parts, "</svg>\n"])


def draw(report: Report, path: Path, overwrite: bool) -> None:
    formats = {".svg": svg, ".mmd": mermaid, ".dot": dot, ".png": dot}
    if path.suffix not in formats:
        raise ExportError(f"a picture's name must end in one of {', '.join(formats)}")
    data = formats[path.suffix](boxes_of(report)).encode()
    if path.suffix == ".png":
        if not (program := shutil.which("dot")):
            raise ExportError("a PNG needs Graphviz's `dot`; install it, or draw an .svg")
        done = subprocess.run([program, "-Tpng"], input=data, capture_output=True, check=False)
        if done.returncode:
            raise ExportError(f"Graphviz failed: {done.stderr.decode(errors='replace')[:300]}")
        data = done.stdout
    with staged(path, overwrite) as fresh:
        fresh.write_bytes(data)
