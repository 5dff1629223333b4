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

_COLOURS = {"input": "#dbeafe", "output": "#dcfce7", "trained": "#fef3c7", "plain": "#f3f4f6"}
_BOX_HEIGHT, _ROW_HEIGHT, _GAP, _LETTER_WIDTH = 38, 62, 24, 7.3


@dataclass(frozen=True)
class Box:
    title: str
    detail: str
    role: str
    sources: tuple[int, ...] = ()


def boxes_of(report: Report) -> list[Box]:
    def text(name: str) -> str:
        return "".join(c if c.isprintable() else " " for c in name)

    def shape(sizes: Shape | None) -> str:
        return "" if sizes is None else " " + format_shape(sizes)

    names = [port.name for port in report.inputs] + [layer.name for layer in report.layers]
    numbers = {name: index for index, name in enumerate(names)}
    outputs = {port.name for port in report.outputs}
    boxes = [Box(text(port.name), f"input{shape(port.shape)}", "input") for port in report.inputs]
    for layer in report.layers:
        role = (
            "output" if layer.name in outputs else "trained" if layer.parameter_count else "plain"
        )
        sources = tuple(numbers[name] for name in layer.inputs)
        boxes.append(
            Box(text(layer.name), text(layer.type) + shape(layer.output_shape), role, sources)
        )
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
    parts = []
    for path in paths:
        points = [
            (centres[c], _GAP + r * _ROW_HEIGHT + dy) for r, c in path for dy in (0, _BOX_HEIGHT)
        ]
        line = " ".join(f"{x:.0f},{y}" for x, y in points[1:-1])
        parts.append(
            f'<polyline points="{line}" fill="none" stroke="#555" marker-end="url(#{tip})"/>'
        )
    for box, (row, column) in zip(boxes, places, strict=True):
        x, y, width = centres[column], _GAP + row * _ROW_HEIGHT, widths[column]
        parts += [
            f'<rect x="{x - width / 2:.0f}" y="{y}" width="{width:.0f}" height="{_BOX_HEIGHT}" '
            f'rx="5" fill="{_COLOURS[box.role]}" stroke="#555"/>',
            f'<text x="{x:.0f}" y="{y + 16}" font-weight="bold">{escape(box.title)}</text>',
            f'<text x="{x:.0f}" y="{y + 31}">{escape(box.detail)}</text>',
        ]
    width = centres[-1] + widths[columns[-1]] / 2 + _GAP
    height = (max(row for row, _ in places) + 1) * _ROW_HEIGHT + _GAP
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" '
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
