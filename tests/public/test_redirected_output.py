"""What the command writes into a file or a pipe, for a spreadsheet and as on Windows."""

import csv
import errno
import io
import json
import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from dl4j_import.cli import commands, main, predict
from dl4j_import.pipeline.answers import Answers
from dl4j_import.pipeline.deciding import Decider

ARGUMENTS = ["predict", "model.zip", "rows.csv"]


@pytest.fixture
def printed(monkeypatch):
    """Runs `predict` with a stand-in for the model, into a file with Windows' code page."""

    def run(labels, form="--csv", name="rows.csv:1"):
        scores = np.arange(len(labels), dtype="f4") - 0.5
        results = [Answers([name], [label], {"out": scores[None]}) for label in labels]
        pipeline = SimpleNamespace(_decider=Decider(labels), items=iter, answers=lambda *_: results)
        monkeypatch.setattr(predict, "pipeline_from", lambda *_, **__: pipeline)
        monkeypatch.setattr(predict, "unused_gpu_note", lambda: None)
        monkeypatch.setattr(sys, "stdout", file := io.TextIOWrapper(io.BytesIO(), "cp1252"))
        assert main([*ARGUMENTS, form]) == 0
        return file.buffer.getvalue().decode("utf-8")

    return run


@pytest.mark.parametrize(
    "labels",
    [["0", "-1", "+1", "-2.5"], ["猫", "café", "a\u00a0b", "\u0645\u200c\u0631"], ['a,"b"', "c;d"]],
)
def test_labels_stay_as_they_are(labels, printed):
    header, *rows = csv.reader(io.StringIO(printed(labels)))
    assert header[2:] == [row[1] for row in rows] == labels
    assert rows[0][2:4] == ["-0.5", "0.5"]
    assert [each["label"] for each in json.loads(printed(labels, "--json"))] == labels


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "text", ["good ;=1+1;", "-1+1", 'a;"=1+1";', "a\n @SUM(1)", "a\t=1+1", "a,=1+1", " =1+1"]
)
def test_no_cell_is_a_formula_with_any_separator(text, separator, printed):
    rows = csv.reader(io.StringIO(printed([text, "b"], name=text)), delimiter=separator)
    cells = [cell.strip() for row in rows for cell in row if cell != "-0.5"]
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


def test_a_semicolon_is_quoted(printed):
    assert '\n"good ;\'=1+1;",a,' in printed(["a", "b"], name="good ;=1+1;").replace("\r", "")


@pytest.mark.parametrize(
    ("error", "is_told"),
    [
        (BrokenPipeError(errno.EPIPE, "Broken pipe"), False),
        (OSError(errno.EINVAL, "Invalid argument"), False),
        (OSError(errno.EINVAL, "Invalid argument", "what?.csv"), True),
    ],
)
def test_a_reader_that_has_left_is_no_error(error, is_told, monkeypatch, capsys):
    def fail(*_):
        raise error

    monkeypatch.setitem(commands.COMMANDS, "predict", fail)
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert main(ARGUMENTS) == 1
    assert ("error" in capsys.readouterr().err) == is_told
