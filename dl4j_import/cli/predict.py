"""`predict`, and the pipeline that the flags describe."""

from __future__ import annotations

import json
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from dl4j_converters import progress
from dl4j_converters.errors import ModelError, with_flags
from dl4j_import.cli.data import pipeline_from
from dl4j_import.cli.tables import print_table
from dl4j_import.cli.terminal import Session, complain, printable
from dl4j_import.models.devices import unused_gpu_note
from dl4j_import.pipeline.labels import class_scores
from dl4j_import.pipeline.predicting import Prediction

_SHOWN_SCORES, _SHOWN_CHARACTERS = 6, 70
# A spreadsheet that parts cells at semicolons ignores the quotes, and begins a cell after each.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\n]))(?=(?:[^\S\n]|")*+[-=+@])""")
_SIGNED_NUMBER = re.compile(r"[-+][0-9]+(\.[0-9]+)?")


def predict(arguments: Namespace, session: Session) -> int:
    pipeline = pipeline_from(arguments, map(Path, arguments.inputs))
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
    is_streamed = arguments.json or arguments.csv
    if is_streamed and sys.stdout.isatty():
        # The results show the progress, and a bar would be drawn over them.
        session.end_progress()
    else:
        results = _counted(results, arguments.batch_size)
    if arguments.json:
        _print_json(results)
    elif arguments.csv:
        _print_csv(results, pipeline.labels)
    else:
        rows = [_row(each, pipeline.labels) for each in results]
        session.end_progress()
        if rows:
            print_table(list(rows[0]), [list(row.values()) for row in rows])
    return 1 if failures else 0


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


def _row(result: Prediction, labels: Sequence[str] | None) -> dict[str, str]:
    name, scores = result.input, result.scores
    if len(name) > _SHOWN_CHARACTERS:
        half = _SHOWN_CHARACTERS // 2
        name = f"{name[:half]}...{name[-half:]}"
    if labels and len(labels) > 1 and scores.ndim == 1:
        scores = class_scores(scores, labels, np)
        second = np.argsort(-scores, kind="stable")[1]
        next_best = f"{labels[second]} ({scores[second]:.4f})" if result.label else ""
        label, score = result.label or "", f"{scores.max():.4f}"
        return {"Input": name, "Label": label, "Score": score, "Next": next_best}
    shown = " ".join(f"{number:.4g}" for number in scores.flat[:_SHOWN_SCORES])
    row = {"Input": name, "Scores": shown + (" ..." if scores.size > _SHOWN_SCORES else "")}
    if scores.ndim == 1 and scores.size > 1:
        highest = f"{scores.argmax()} ({scores.max():.4g})"
        row["Highest"] = "" if np.isnan(scores).any() else highest
    return row
