"""Which files of a folder are read, for predicting, training and calibration."""

import gzip
import json
import os
import shutil
import sys
from functools import cache

import numpy as np
import pytest

from dl4j_converters.loaders.folders import content_of
from dl4j_import import FileFormatError, Images, ModelWarning, Pipeline, Sentences, Table
from dl4j_import.cli import main
from dl4j_import.targets.quantization.calibration import batches
from helpers import ROOT
from image_recordings import FILES, IMAGES

MODEL = ROOT / "tests" / "data" / "raw_models" / "images"
TEXT, TABLE = ROOT / "samples" / "text", ROOT / "samples" / "table"
PICTURES = sorted((MODEL / "data").glob("*/*"), key=str)
NAMES = ["a.jfif", "b.JPE", "c", "d.txt"]
HEIC = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"
AVIF = b"\0\0\0\x1cftypmif1\0\0\0\0mif1avifmiaf"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs named pipes and links")


@cache
def pipeline():
    return Pipeline(MODEL / "model.zip", loader=Images(9, 11), labels=MODEL / "data")


def assert_javas(scores, folder, count=None):
    np.testing.assert_allclose(scores, np.load(folder / "scores.npy")[:count], 0, 1e-5)


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "Dog").mkdir()
    for picture, name in zip(PICTURES, NAMES, strict=False):
        shutil.copy(picture, folder / name)
    for name, contents in {"e.heic": HEIC, "f": AVIF, "notes.md": b"Taken in May"}.items():
        (folder / name).write_bytes(contents)
    if sys.platform != "win32":
        os.mkfifo(folder / "p.png")
        (folder / "loop").symlink_to("loop")
    return tmp_path


@pytest.mark.parametrize("use", ["predict", "train", "calibrate"])
def test_images_are_known_by_content_and_the_rest_is_named(use, photos):
    with pytest.warns(ModelWarning) as caught:
        if use == "predict":
            assert_javas([each.scores for each in pipeline().predict(photos)], MODEL, len(NAMES))
        elif use == "train":
            ((_, targets),) = pipeline().batches(photos)
            assert targets.sum(axis=0).tolist() == [0, 0, len(NAMES), 0]
        else:
            assert len(batches(pipeline(), photos)) == len(NAMES)
    said = " ".join(str(each.message) for each in caught)
    causes = ["e.heic (HEIC, which DataVec does not read", "f (AVIF", "notes.md (not an image)"]
    if sys.platform != "win32":
        causes += ["p.png (not a regular file)", "loop (cannot be read"]
    assert [cause for cause in causes if cause not in said] == []


def test_an_image_outside_the_class_folders_is_named(tmp_path):
    data = shutil.copytree(MODEL / "data", tmp_path / "data")
    shutil.copy(PICTURES[0], data / "stray.png")
    with pytest.warns(ModelWarning, match=r"stray\.png \(not in the folder of a class"):
        pipeline().batches(data)


@pytest.mark.parametrize("name", ["photo.heic", "renamed.jpg"])
def test_heic_alone_is_refused_with_its_cause(name, tmp_path):
    (tmp_path / name).write_bytes(HEIC)
    for given in (tmp_path, tmp_path / name):
        with pytest.raises(FileFormatError, match=f"{name}.*HEIC, which DataVec does not read"):
            pipeline().predict(given)


@posix
def test_the_command_names_a_link_that_loops(tmp_path, capsys):
    shutil.copy(PICTURES[0], tmp_path / "a")
    (loop := tmp_path / "loop.png").symlink_to("loop.png")
    arguments = [MODEL / "model.zip", tmp_path, loop, "--input-shape", "3,9,11", "--json"]
    assert main(["predict", *map(str, arguments)]) == 1
    out, errors = capsys.readouterr()
    assert_javas([each["scores"] for each in json.loads(out)], MODEL, 1)
    assert errors.count("loop.png: cannot be read") == 2


@pytest.mark.parametrize("name", ["rows.csv.gz", "part-00000", "rows.dat"])
def test_a_table_under_another_name(name, tmp_path):
    rows = (TABLE / "data.csv").read_bytes()
    (tmp_path / name).write_bytes(gzip.compress(rows) if name.endswith(".gz") else rows)
    (tmp_path / "README").write_text("Rows\nfrom May 2020, as they came")
    with pytest.warns(ModelWarning, match=r"README \(not a table"):
        results = Pipeline(TABLE / "model.zip", loader=Table(2)).predict(tmp_path)
    assert_javas([each.scores for each in results], TABLE)


def test_sentences_under_other_names(tmp_path):
    first, second, *_ = (TEXT / "sentences.txt").read_bytes().splitlines()
    (tmp_path / "10234").write_bytes(first)
    (tmp_path / "more.txt.gz").write_bytes(gzip.compress(second))
    (tmp_path / "README").write_bytes(first)
    loader = Sentences(TEXT / "vectors.txt", max_length=8, preprocessor="common")
    with pytest.warns(ModelWarning, match="README"):
        results = Pipeline(TEXT / "model.zip", loader=loader).predict(tmp_path)
    assert_javas([each.scores for each in results], TEXT, 2)


def test_every_format_is_known_and_no_table_is_taken_for_one(tmp_path):
    file = tmp_path / "data.csv"
    for name in IMAGES:
        file.write_bytes(FILES[name])
        assert content_of(file).kinds == ("image",), name
    for header in ("BMI,age,weight,height", "P1 P2 P3"):
        file.write_text(f"{header}\n1 2 3\n")
        assert "table" in content_of(file).kinds
