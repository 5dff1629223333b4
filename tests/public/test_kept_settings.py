"""A Keras file reads raw data as was stated when it was written, and a stream as what it holds."""

import io
import json
import shutil
import sys

import numpy as np
import pytest
from PIL import Image

import dl4j_import
from dl4j_import import Images, ModelError, Pipeline, Sentences
from dl4j_import.cli import main
from helpers import SHAPES
from migrations import InProcess, X, run_with, saved

TEXT = SHAPES.parent / "text"


def answers(capsys, *words):
    capsys.readouterr()
    assert main(["predict", *map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_migrated_file_keeps_its_columns_and_threshold(tmp_path, capsys):
    expected = saved(tmp_path / "m.zip", 1)[0]
    # This threshold chooses the class with the lower score.
    threshold, label = (0.0, "b") if expected[0] > expected[1] else (1.0, "a")
    (tmp_path / "dl4j-import.toml").write_text(
        f'["m.zip"]\ncolumns = [2, 0, 1]\nthreshold = {threshold}\nlabels = ["a", "b"]\n'
    )
    run_with(InProcess(), tmp_path)
    (rows := tmp_path / "rows.csv").write_text("-1,2,0.5\n")
    file = tmp_path / "out" / "m.keras"
    for flags in ([], ["--skip-rows", "0"]):
        [answer] = answers(capsys, file, rows, "--no-normalize", *flags)
        np.testing.assert_allclose(answer["scores"], expected, atol=1e-6)
        assert answer["label"] == label
    rows.write_text("0.5,-1,2\n")
    flags = ["--no-normalize", "--columns", "0,1,2", "--threshold", "0.5"]
    [answer] = answers(capsys, file, rows, *flags)
    np.testing.assert_allclose(answer["scores"], expected, atol=1e-6)
    assert answer["label"] != label


@pytest.mark.long
def test_a_migrated_file_crops(tmp_path, capsys):
    shutil.copy(SHAPES / "model.zip", tmp_path)
    (tmp_path / "dl4j-import.toml").write_text('["model.zip"]\ncrop = true\nnormalizer = "image"\n')
    run_with(InProcess(), tmp_path)
    wide = tmp_path / "wide.png"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (30, 70, 3), "uint8")).save(wide)
    source, file = [tmp_path / "model.zip", wide, "--normalizer", "image"], tmp_path / "out"
    cropped, whole = (answers(capsys, *source, *x)[0]["scores"] for x in (["--crop"], []))
    assert not np.allclose(cropped, whole, rtol=0.01, atol=0)
    file /= "model.keras"
    np.testing.assert_allclose(answers(capsys, file, wide)[0]["scores"], cropped, rtol=1e-4)
    [replaced] = Pipeline(file, loader=Images()).predict(wide)
    np.testing.assert_allclose(replaced.scores, whole, rtol=1e-4)


@pytest.mark.long
def test_word_vectors_are_asked_for_and_the_rest_is_kept(tmp_path, capsys):
    loader = Sentences(TEXT / "vectors.txt", max_length=8, preprocessor="common")
    dl4j_import.export(Pipeline(TEXT / "model.zip", loader=loader), file := tmp_path / "m.keras")
    with pytest.raises(ModelError, match="--word-vectors"):
        Pipeline(file)
    flags = ["--word-vectors", TEXT / "vectors.txt", "--max-length", "8"]
    scores = [each["scores"] for each in answers(capsys, file, TEXT / "sentences.txt", *flags)]
    np.testing.assert_allclose(scores, np.load(TEXT / "scores.npy"), atol=1e-5)


def test_a_function_is_asked_for(tmp_path):
    expected = saved(tmp_path / "m.zip", 1)
    pipeline = Pipeline(tmp_path / "m.zip", loader=lambda _: X, normalize=False)
    dl4j_import.export(pipeline, file := tmp_path / "m.h5")
    with pytest.raises(ModelError, match="--loader"):
        Pipeline(file)
    [answer] = Pipeline(file, loader=pipeline.loader).predict("any")
    np.testing.assert_allclose(answer.scores, expected[0], atol=1e-6)


def test_a_table_on_standard_input_needs_no_flag(tmp_path, capsys, monkeypatch):
    expected = saved(tmp_path / "m.zip", 1)[0]
    stream = io.BufferedReader(io.BytesIO(b"0.5,-1,2\n"))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
    [answer] = answers(capsys, tmp_path / "m.zip", "-", "--no-normalize")
    np.testing.assert_allclose(answer["scores"], expected, atol=1e-6)
