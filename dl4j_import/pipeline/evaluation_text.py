"""Evaluations as text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from dl4j_import.pipeline.figures import ClassFigures, Counts, by_class

_LINE, _LONGEST_NAME = 100, 30
# Beyond these, only the worst classes and the commonest mistakes are listed.
_MOST_CLASSES, _MOST_MISTAKES = 30, 15
_TITLES = {"correlation": "Correlation", "r2": "R^2"}


def figures_text(figures: ClassFigures) -> str:
    return ", ".join(f"{name} {value:.4f}" for name, value in figures._asdict().items())


def classes_text(figures: ClassFigures, counts: Counts, labels: Sequence[str]) -> str:
    names = list(map(_shown, labels))
    summary = [[name.capitalize(), f"{value:.4f}"] for name, value in figures._asdict().items()]
    parts = [_table([["Examples", f"{sum(counts.values()):,}"], *summary])]
    parts += [_classes(counts, names), _matrix(counts, names) or _mistakes(counts, names)]
    return "\n\n".join(parts)


def errors_text(count: int, columns: Sequence[str], figures: Mapping[str, Sequence[float]]) -> str:
    header = ["Column", *(_TITLES.get(name, name.upper()) for name in figures)]
    rows = [
        [_shown(name), *(f"{values[index]:.6g}" for values in figures.values())]
        for index, name in enumerate(columns)
    ]
    return f"Examples  {count:,}\n\n{_table([header, *rows])}"


def _classes(counts: Counts, names: Sequence[str]) -> str:
    each, shown, title = by_class(counts, len(names)), np.arange(len(names)), ""
    if len(names) > _MOST_CLASSES:
        shown = np.argsort(each.recall, kind="stable")[:_MOST_CLASSES]
        title = f"The {_MOST_CLASSES} of {len(names):,} classes with the lowest recall:\n"
    rows = [
        [names[i], f"{each.occurring[i]:,}", _share(each.precision[i]), _share(each.recall[i])]
        for i in shown.tolist()
    ]
    return title + _table([["Class", "Examples", "Precision", "Recall"], *rows])


def _share(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:.4f}"


def _matrix(counts: Counts, names: Sequence[str]) -> str | None:
    """With the classes' names above the columns, or else their numbers. None if neither fits."""
    if len(names) > _MOST_CLASSES:
        return None
    indices = range(len(names))
    cells = [[str(counts.get((row, column), 0)) for column in indices] for row in indices]
    numbered = [f"{index} {name}" for index, name in enumerate(names)]
    for above, beside in ((names, names), (list(map(str, indices)), numbered)):
        rows = [[name, *row] for name, row in zip(beside, cells, strict=True)]
        table = _table([["", *above], *rows])
        if max(map(len, table.splitlines())) <= _LINE:
            return f"Rows are the true classes, and columns the predicted ones:\n{table}"
    return None


def _mistakes(counts: Counts, names: Sequence[str]) -> str:
    wrong = sorted((-count, cell) for cell, count in counts.items() if cell[0] != cell[1])
    if not wrong:
        return "No class was taken for another."
    rows = [[names[a], names[b], f"{-count:,}"] for count, (a, b) in wrong[:_MOST_MISTAKES]]
    table = _table([["True class", "Predicted", "Examples"], *rows], texts=2)
    return f"The commonest mistakes:\n{table}"


def _shown(label: str) -> str:
    line = " ".join(label.split())
    half = _LONGEST_NAME // 2 - 1
    return line if len(line) <= _LONGEST_NAME else f"{line[:half]}...{line[-half:]}"


def _table(rows: Sequence[Sequence[str]], texts: int = 1) -> str:
    """The first `texts` columns are set to the left, and the numbers to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            c.ljust(widths[i]) if i < texts else c.rjust(widths[i]) for i, c in enumerate(row)
        )
        for row in rows
    )
