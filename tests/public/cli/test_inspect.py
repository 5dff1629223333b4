"""The commands that need no Keras: pictures, conversions between DL4J's formats, many files."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import dl4j_import
from built_graphs import CASES
from dl4j_import.cli import main
from helpers import SHAPES

MODEL = str(SHAPES / "model.zip")
WITHOUT_KERAS = """
import sys
import dl4j_import
from dl4j_import.cli import main

model, folder = sys.argv[1:]
assert main(["inspect", model, "--draw", f"{folder}/a.svg"]) == 0
for suffix in ("json", "yaml", "zip", "npz"):
    assert main(["convert", model, "-o", f"{folder}/a.{suffix}"]) == 0
assert dl4j_import.validate(dl4j_import.GraphBuilder(dl4j_import.read(model).network).build()) == []
assert not {"keras", "tensorflow"} & sys.modules.keys()
"""


def test_none_of_it_imports_keras(tmp_path):
    subprocess.run([sys.executable, "-c", WITHOUT_KERAS, MODEL, tmp_path], check=True)
    assert np.load(tmp_path / "a.npz")["0_W"].shape == (8, 1, 5, 5)


def test_memory_follows_the_batch_size_and_dtype(capsys):
    assert main(["inspect", MODEL, "--json", "--batch-size", "10", "--dtype", "float16"]) == 0
    memory = json.loads(capsys.readouterr().out)["memory"]
    activations = 8 * 12 * 12 + 8 * 6 * 6 + 24 * 4 * 4 + 24 * 2 * 2 + 48 + 4
    assert memory["inference"]["total"] == 2 * (6812 + 10 * activations)
    # Parameters, gradients and Adam's two averages.
    assert memory["training"]["total"] == 2 * (4 * 6812 + 10 * 2 * activations)


@pytest.fixture
def drawn(tmp_path):
    def draw(suffix):
        (tmp_path / "g.json").write_text(json.dumps(CASES["branched"]["configuration"]))
        picture = tmp_path / f"g.{suffix}"
        assert main(["inspect", str(tmp_path / "g.json"), "--draw", str(picture)]) == 0
        return picture.read_bytes()

    return draw


@pytest.mark.parametrize(("suffix", "arrow"), [("mmd", "-->"), ("dot", "->")])
def test_a_text_picture_has_every_edge(drawn, suffix, arrow):
    links = CASES["branched"]["configuration"]["vertexInputs"]
    assert drawn(suffix).decode().count(arrow) == sum(map(len, links.values()))


def test_an_image_names_every_vertex(drawn):
    assert set(CASES["branched"]["order"]) <= set(ElementTree.fromstring(drawn("svg")).itertext())


def test_a_png_without_graphviz_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["inspect", MODEL, "--draw", str(tmp_path / "a.png")]) == 1
    assert "Graphviz" in capsys.readouterr().err


def test_convert_goes_on_past_a_bad_file(tmp_path, capsys):
    (bad := tmp_path / "bad.zip").write_bytes(b"nothing")
    folder = tmp_path / "out"
    assert main(["convert", MODEL, str(bad), MODEL, "-o", str(folder), "--format", "zip"]) == 1
    assert f"Converted 2 of 3 models.\nFailed: {bad}" in capsys.readouterr().out
    first, second = (dl4j_import.read(path).parameters for path in folder.iterdir())
    assert first.tobytes() == second.tobytes() == dl4j_import.read(MODEL).parameters.tobytes()


def test_options_for_keras_are_refused_for_dl4js_formats(tmp_path, capsys):
    assert main(["convert", MODEL, "-o", str(tmp_path / "a.zip"), "--normalize"]) == 1
    assert "applies only to .keras" in capsys.readouterr().err


def test_one_model_can_go_into_a_folder(tmp_path):
    assert main(["convert", MODEL, "-o", str(tmp_path), "--format", "yaml"]) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["model.yaml"]
