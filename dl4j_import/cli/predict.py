"""`predict`, and the pipeline that the flags describe."""

from __future__ import annotations

import json
import math
import re
import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, fields
from itertools import chain
from pathlib import Path

import numpy as np

from dl4j_converters import progress
from dl4j_converters.errors import ModelError, Remedy, UnsupportedError, require_settled, with_flags
from dl4j_import.cli.boxes import Drawer
from dl4j_import.cli.data import pipeline_from
from dl4j_import.cli.tables import print_columns
from dl4j_import.cli.terminal import Session, complain, printable
from dl4j_import.models.devices import unused_gpu_note
from dl4j_import.pipeline import decider_of
from dl4j_import.pipeline.answers import Answers
from dl4j_import.pipeline.boxes import Box
from dl4j_import.pipeline.deciding import Decider
from dl4j_import.pipeline.item import Item, UnreadableError, require_readable
from dl4j_import.pipeline.items import Reader
from dl4j_import.pipeline.labels import class_scores

_SHOWN_SCORES, _SHOWN_CHARACTERS = 6, 70
# A spreadsheet that parts cells at semicolons ignores the quotes, and begins a cell after each.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\n]))(?=(?:[^\S\n]|")*+[-=+@])""")
_FORMULA_MARK = re.compile("[-=+@]")
_SIGNED_NUMBER = re.compile(r"[-+][0-9]+(\.[0-9]+)?")


def predict(arguments: Namespace, session: Session) -> int:
    inputs = [sys.stdin.buffer if each == "-" else Path(each) for each in arguments.inputs]
    items: Iterator[Item] | None = None
    failures = 0

    def start_reading(reader: Reader) -> None:
        nonlocal items
        session.check_warnings()
        items = require_readable(reader.items(inputs))

    def name_failure(error: ModelError) -> None:
        nonlocal failures
        failures += 1
        complain("error", with_flags(error))

    try:
        pipeline = pipeline_from(arguments, list(map(Path, arguments.inputs)), start_reading)
    except UnreadableError as unreadable:
        for error in unreadable.errors:
            name_failure(error)
        if arguments.json:
            _print_json([])
        return 1
    decider = decider_of(pipeline)
    _check_detector(arguments, decider)
    session.check_warnings()
    if note := unused_gpu_note():
        complain("note", note)
    results = pipeline.answers(items or pipeline.items(inputs), arguments.batch_size, name_failure)
    if arguments.draw:
        drawer = Drawer(arguments.draw, pipeline.loader, arguments.inputs, arguments.force)
        results = drawer.along(results, name_failure)
    has_boxes = bool(decider.anchors) and not decider.open_choices
    is_streamed = arguments.json or arguments.csv
    if is_streamed and sys.stdout.isatty():
        # The results show the progress, and a bar would be drawn over them.
        session.end_progress()
    else:
        results = _counted(results)
    if arguments.json:
        _print_json(results)
    elif arguments.csv and has_boxes:
        _print_boxes_as_csv(results)
    elif arguments.csv:
        _print_csv(results, decider.labels)
    else:
        table: dict[str, list[str]] = defaultdict(list)
        for answers in results:
            columns = _box_columns(answers) if has_boxes else _columns(answers, decider.labels)
            for title, cells in columns.items():
                table[title] += cells
        session.end_progress()
        if table:
            print_columns([[title, *cells] for title, cells in table.items()])
    return 1 if failures else 0


def _check_detector(arguments: Namespace, decider: Decider) -> None:
    if arguments.draw and not decider.anchors:
        cause = "the model is no YOLO detector, so it has no boxes to draw; leave --draw out"
        raise UnsupportedError(cause, Remedy("omit", "draw"))
    if arguments.draw or decider.labels or not (arguments.json or arguments.csv):
        require_settled(decider.open_choices)
    elif decider.open_choices:
        complain("note", "these are raw scores; for boxes, pass --threshold and --overlap")


def _counted(results: Iterable[Answers]) -> Iterator[Answers]:
    progress.report("Predicting", done := 0)
    for answers in results:
        yield answers
        progress.report("Predicting", done := done + len(answers.inputs))


def _print_json(results: Iterable[Answers]) -> None:
    """The list is closed whatever happens, so that the results so far can be read."""
    print("[", end="")
    try:
        for index, answers in enumerate(results):
            text = json.dumps(answers.to_dicts(), check_circular=False)[1:-1]
            # No text can hold this, since its quotes would be escaped.
            lines = text.replace('}, {"input": ', '},\n  {"input": ')
            print("," if index else "", lines, sep="\n  ", end="")
    finally:
        print("\n]")


def _print_csv(results: Iterable[Answers], labels: Sequence[str] | None) -> None:
    for index, answers in enumerate(results):
        if index == 0:
            print(",".join(map(_as_label, ["input", "label", *_score_names(answers, labels)])))
        cell_of = {label: _as_label(label or "") for label in set(answers.labels)}
        columns = [_as_texts(answers.inputs), map(cell_of.__getitem__, answers.labels)]
        for array in answers.outputs.values():
            # One iterator, which each of the array's columns takes its turn at.
            columns += [map(str, array.flat)] * array[0].size
        print("\n".join(map(",".join, zip(*columns, strict=True))))


def _print_boxes_as_csv(results: Iterable[Answers]) -> None:
    """An image with no box gets a row of empty cells, which shows that it was read."""
    names = [each.name for each in fields(Box)]
    print(",".join(["input", *names]))
    for each in chain.from_iterable(results):
        for label, *numbers in [astuple(box) for box in each.boxes or ()] or [("",) * len(names)]:
            print(",".join([_as_text(each.input), _as_label(label), *map(str, numbers)]))


def _score_names(answers: Answers, labels: Sequence[str] | None) -> Iterator[str]:
    for name, array in answers.outputs.items():
        if labels and array is answers.scores and array.ndim == 2:
            yield from labels[-array[0].size :]
        else:
            yield from (f"{name}_{index}" for index in range(array[0].size))


def _as_label(cell: str) -> str:
    return cell if _SIGNED_NUMBER.fullmatch(cell) else _as_text(cell)


def _as_texts(cells: list[str]) -> Iterable[str]:
    """`_as_text` changes none of most inputs, which one look at all of them shows."""
    joined = "".join(cells)
    starts = {cell.lstrip()[:1] for cell in cells}
    is_plain = joined.isprintable() and not any(mark in joined for mark in ',;"')
    return cells if is_plain and starts.isdisjoint("-=+@") else map(_as_text, cells)


def _as_text(cell: str) -> str:
    """A cell of CSV that no spreadsheet runs as a formula."""
    cell = printable(cell)
    if _FORMULA_MARK.search(cell):
        cell = _FORMULA_START.sub("'", cell)
    # The csv module would not quote a semicolon.
    return '"{}"'.format(cell.replace('"', '""')) if re.search(r'[,;"\n]', cell) else cell


def _shortened(name: str) -> str:
    half = _SHOWN_CHARACTERS // 2
    return f"{name[:half]}...{name[-half:]}" if len(name) > _SHOWN_CHARACTERS else name


def _box_columns(answers: Answers) -> dict[str, Sequence[str]]:
    titles = ("Input", "Label", "Confidence", "Left", "Top", "Right", "Bottom")
    rows = []
    for each in answers:
        name = _shortened(each.input)
        rows += [
            [name, label, f"{confidence:.4f}", *(f"{edge:.1f}" for edge in edges)]
            for label, confidence, *edges in map(astuple, each.boxes or ())
        ] or [[name, "(no boxes)", "", "", "", "", ""]]
    return dict(zip(titles, zip(*rows, strict=True), strict=True))


def _columns(answers: Answers, labels: Sequence[str] | None) -> dict[str, Sequence[str]]:
    names, scores = answers.inputs, answers.scores
    if max(map(len, names)) > _SHOWN_CHARACTERS:
        names = list(map(_shortened, names))
    if labels and len(labels) > 1 and scores.ndim == 2:
        return {"Input": names, **_class_columns(answers, labels)}
    flat = scores.reshape(len(scores), -1)
    form = " ".join(["%.4g"] * min(flat.shape[1], _SHOWN_SCORES))
    form += " ..." if flat.shape[1] > _SHOWN_SCORES else ""
    shown = zip(*flat[:, :_SHOWN_SCORES].T.tolist(), strict=True)
    columns: dict[str, Sequence[str]] = {"Input": names, "Scores": [form % row for row in shown]}
    if scores.ndim == 2 and scores.shape[1] > 1:
        highest = zip(scores.argmax(axis=1).tolist(), scores.max(axis=1).tolist(), strict=True)
        columns["Highest"] = ["" if math.isnan(x) else f"{at} ({x:.4g})" for at, x in highest]
    return columns


def _class_columns(answers: Answers, labels: Sequence[str]) -> dict[str, Sequence[str]]:
    scores, chosen = class_scores(answers.scores, labels, np), np.array(answers.labels, object)
    ranks, names = np.argsort(-scores, kind="stable")[:, :2], np.array(labels, object)
    # A threshold can choose the lower of two scores.
    ranks = np.where((chosen == names[ranks[:, 0]])[:, None], ranks, ranks[:, ::-1])
    best, second = np.take_along_axis(scores, ranks, 1).T.tolist()
    rivals = zip(answers.labels, names[ranks[:, 1]].tolist(), second, strict=True)
    return {
        "Label": [label or "" for label in answers.labels],
        "Score": [f"{x:.4f}" if y else "nan" for y, x in zip(answers.labels, best, strict=True)],
        "Next": [f"{name} ({x:.4f})" if label else "" for label, name, x in rivals],
    }
