"""A model is ready only if the whole way of its data is stated, and fits."""

import json
import re
import shlex
import shutil

import numpy as np
import pytest

import dl4j_import
from dl4j_import.cli import main
from helpers import ROOT
from migrations import X, network, run, saved, typed

TABLE = 'loader = "table"\nnormalizer = false\n'


def stated(repo, lines, **options):
    (repo / "dl4j-import.toml").write_text(f'["m.zip"]\n{lines}')
    (model,) = run(repo, **options).models
    return model


@pytest.mark.parametrize(
    ("lines", "missing"), [("normalizer = false", "the loader"), ("skip_rows = 1", "the scaling")]
)
def test_half_a_way_is_not_ready(repo, lines, missing):
    saved(repo / "m.zip", 0)
    model = stated(repo, lines)
    assert (model.status, model.ready) == ("converted", False)
    assert f"do not state {missing}." in model.next_step
    assert "0 of 1 ready" in (repo / "out/report.html").read_text(encoding="utf-8")


def test_a_ready_model_runs_by_the_command_in_its_next_step(repo, capsys):
    expected = saved(repo / "m.zip", 0)
    np.savetxt("rows.csv", X, delimiter=",")
    model = stated(repo, TABLE + 'labels = ["a", "b"]')
    assert json.loads((repo / "out/manifest.json").read_bytes())["models"][0]["ready"] is True
    assert main([*shlex.split(typed(model)[-1].replace("INPUT", "rows.csv"))[1:], "--json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)
    np.testing.assert_allclose(row["scores"], expected[0], rtol=1e-5)
    assert row["label"] == "ab"[expected.argmax()]


def test_an_untrained_model_is_not_ready(repo):
    dl4j_import.write(network(), repo / "m.json")
    (repo / "dl4j-import.toml").write_text(f'["m.json"]\n{TABLE}')
    assert [(m.status, m.ready) for m in run(repo).models] == [("untrained", False)]


@pytest.mark.parametrize(
    "lines", ["columns = [0, 2]", "image_shape = [1, 5, 7]", 'loader = "table"\noverlap = 0.4']
)
def test_a_setting_that_does_not_fit_is_an_error(repo, lines):
    saved(repo / "m.zip", 0)
    model = stated(repo, f"normalizer = false\n{lines}")
    assert (model.status, model.ready, model.outputs) == ("refused", False, [])
    assert re.match("Mend its entry|Remove `overlap`", model.next_step)


@pytest.mark.long
def test_a_function_runs_only_from_trusted_corrections_and_counts_as_a_file(repo):
    saved(repo / "m.zip", 0)
    code = "open('ran', 'w').close()\ndef rows(file): ...\n"
    (repo / "own.py").write_text(code)
    lines, trusted = 'normalizer = false\nloader = "own.py:rows"', repo / "dl4j-import.toml"
    assert "Read own.py" in stated(repo, lines).next_step
    assert not (repo.parent / "ran").exists()
    assert stated(repo, lines, corrections=trusted).ready
    (repo / "own.py").write_text(code.replace("rows", "other"))
    assert "defines no function rows" in stated(repo, lines, corrections=trusted).errors[0]


@pytest.mark.parametrize("line", ['process = "../x"', 'test_data = ["m.zip", "../x"]'])
def test_untrusted_corrections_name_no_data_outside(repo, line):
    saved(repo / "m.zip", 0)
    (repo.parent / "x").touch()
    assert "outside the folder" in stated(repo, TABLE + line).errors[0]


@pytest.mark.long
@pytest.mark.parametrize(
    ("sample", "answers"),
    [
        ("shapes", ['loader = "images"', 'normalizer = "image"']),
        ("text", ['word_vectors = "vectors.txt"', "max_length", "preprocessor"]),
    ],
)
def test_the_offered_lines_make_a_model_ready(repo, sample, answers):
    shutil.copytree(ROOT / "samples" / sample, repo, dirs_exist_ok=True)
    text = typed(run(repo).models[0])[0].replace("WORDS", "12")
    assert 'loader = "table"' not in text
    for answer in answers:
        text = re.sub(f"^# (?={re.escape(answer)})", "", text, flags=re.M)
    (repo / "dl4j-import.toml").write_text(text)
    assert run(repo).models[0].ready
