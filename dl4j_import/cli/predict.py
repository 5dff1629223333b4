"""`predict`, and the pipeline that the flags describe."""

from __future__ import annotations

import json
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np

from dl4j_converters import progress
from dl4j_converters.errors import ModelError, Remedy, UnsupportedError, require_settled, with_flags
from dl4j_import.cli.boxes import Drawer
from dl4j_import.cli.data import pipeline_from
from dl4j_import.cli.tables import print_table
from dl4j_import.cli.terminal import Session, complain, printable
from dl4j_import.models.devices import unused_gpu_note
from dl4j_import.pipeline import decider_of
from dl4j_import.pipeline.boxes import Box
from dl4j_import.pipeline.deciding import Decider
from dl4j_import.pipeline.labels import class_scores
from dl4j_import.pipeline.predicting import Prediction

_SHOWN_SCORES, _SHOWN_CHARACTERS = 6, 70
# A spreadsheet that parts cells at semicolons ignores the quotes, and begins a cell after each.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\n]))(?=(?:[^\S\n]|")*+[-=+@])""")
_SIGNED_NUMBER = re.compile(r"[-+][0-9]+(\.[0-9]+)?")


def predict(arguments: Namespace, session: Session) -> int:
    pipeline = pipeline_from(arguments, map(Path, arguments.inputs))
    decider = decider_of(pipeline)
    _check_detector(arguments, decider)
    session.check_warnings()
    if note := unused_gpu_note():
        complain("note", note)
    failures = 0

    def name_failure(error: ModelError) -> None:
        nonlocal failures
        failures += 1
        complain("error", with_flags(error))

    inputs = [sys.stdin.buffer if each == "-" else Path(each) for each in arguments.inputs]
    results = pipeline.stream(inputs, batch_size=arguments.batch_size, on_error=name_failure)
    if arguments.draw:
        drawer = Drawer(arguments.draw, pipeline.loader, arguments.inputs, arguments.force)
        results = drawer.along(results, name_failure)
    has_boxes = bool(decider.anchors) and not decider.open_choices
    is_streamed = arguments.json or arguments.csv
    if is_streamed and sys.stdout.isatty():
        # The results show the progress, and a bar would be drawn over them.
        session.end_progress()
    else:
        results = _counted(results, arguments.batch_size)
    if arguments.json:
        _print_json(results)
    elif arguments.csv and has_boxes:
        _print_boxes_as_csv(results)
    elif arguments.csv:
        _print_csv(results, decider.labels)
    else:
        if has_boxes:
            rows = [row for each in results for row in _box_rows(each)]
        else:
            rows = [_row(each, decider.labels) for each in results]
        session.end_progress()
        if rows:
            print_table(list(rows[0]), [list(row.values()) for row in rows])
    return 1 if failures else 0


def _check_detector(arguments: Namespace, decider: Decider) -> None:
    if arguments.draw and not decider.anchors:
        cause = "the model is no YOLO detector, so it has no boxes to draw; leave --draw out"
        raise UnsupportedError(cause, Remedy("omit", "draw"))
    if arguments.draw or decider.labels or not (arguments.json or arguments.csv):
        require_settled(decider.open_choices)
    elif decider.open_choices:
        complain("note", "these are raw scores; for boxes, pass --threshold and --overlap")


def _counted(results: Iterable[Prediction], batch_size: int) -> Iterator[Prediction]:
    for done, each in enumerate(results):
        if done % batch_size == 0:
            progress.report("Predicting", done)
        yield each


def _print_json(results: Iterable[Prediction]) -> None:
    """The list is closed whatever happens, so that the results so far can be read."""
    print("[", end="")
    try:
        for index, each in enumerate(results):
            print("," if index else "", json.dumps(each.to_dict()), sep="\n  ", end="")
    finally:
        print("\n]")


def _print_csv(results: Iterable[Prediction], labels: Sequence[str] | None) -> None:
    for index, each in enumerate(results):
        if index == 0:
            print(",".join(map(_as_label, ["input", "label", *_score_names(each, labels)])))
        numbers = [str(number) for array in each.outputs.values() for number in array.flat]
        print(",".join([_as_text(each.input), _as_label(each.label or ""), *numbers]))


def _print_boxes_as_csv(results: Iterable[Prediction]) -> None:
    """An image with no box gets a row of empty cells, which shows that it was read."""
    names = [each.name for each in fields(Box)]
    print(",".join(["input", *names]))
    for each in results:
        for label, *numbers in [astuple(box) for box in each.boxes or ()] or [("",) * len(names)]:
            print(",".join([_as_text(each.input), _as_label(label), *map(str, numbers)]))


def _score_names(result: Prediction, labels: Sequence[str] | None) -> Iterator[str]:
    for name, array in result.outputs.items():
        if labels and array is result.scores and array.ndim == 1:
            yield from labels[-array.size :]
        else:
            yield from (f"{name}_{index}" for index in range(array.size))


def _as_label(cell: str) -> str:
    return cell if _SIGNED_NUMBER.fullmatch(cell) else _as_text(cell)


def _as_text(cell: str) -> str:
    """A cell of CSV that no spreadsheet runs as a formula."""
    cell = _FORMULA_START.sub("'", printable(cell))
    # The csv module would not quote a semicolon.
    return '"{}"'.format(cell.replace('"', '""')) if re.search(r'[,;"\n]', cell) else cell


def _shortened(name: str) -> str:
    half = _SHOWN_CHARACTERS // 2
    return f"{name[:half]}...{name[-half:]}" if len(name) > _SHOWN_CHARACTERS else name


def _box_rows(result: Prediction) -> list[dict[str, str]]:
    titles = ("Input", "Label", "Confidence", "Left", "Top", "Right", "Bottom")
    rows = [
        [label, f"{confidence:.4f}", *(f"{edge:.1f}" for edge in edges)]
        for label, confidence, *edges in map(astuple, result.boxes or ())
    ]
    name, empty = _shortened(result.input), ["(no boxes)", "", "", "", "", ""]
    return [dict(zip(titles, [name, *row], strict=True)) for row in rows or [empty]]


def _row(result: Prediction, labels: Sequence[str] | None) -> dict[str, str]:
    name, scores = _shortened(result.input), result.scores
    if labels and len(labels) > 1 and scores.ndim == 1:
        scores = class_scores(scores, labels, np)
        best, second = np.argsort(-scores, kind="stable")[:2]
        # A threshold can choose the lower of two scores.
        if result.label not in (None, labels[best]):
            best, second = second, best
        next_best = f"{labels[second]} ({scores[second]:.4f})" if result.label else ""
        label, score = result.label or "", f"{scores[best] if result.label else np.nan:.4f}"
        return {"Input": name, "Label": label, "Score": score, "Next": next_best}
    shown = " ".join(f"{number:.4g}" for number in scores.flat[:_SHOWN_SCORES])
    row = {"Input": name, "Scores": shown + (" ..." if scores.size > _SHOWN_SCORES else "")}
    if scores.ndim == 1 and scores.size > 1:
        highest = f"{scores.argmax()} ({scores.max():.4g})"
        row["Highest"] = "" if np.isnan(scores).any() else highest
    return row
