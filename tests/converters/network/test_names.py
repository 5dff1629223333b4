"""Layer names are the user's text: any of them works, and none is taken for anything else."""

import json
import zipfile
from pathlib import PurePosixPath
from xml.etree import ElementTree

import keras
import numpy as np
import pytest
import tensorflow as tf

import dl4j_import
from dl4j_import.cli import main
from helpers import assert_matches, chain, dense, graph, layer_vertex, model_zip, random, sgd

pytestmark = pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
NAMES = [
    *(
        "class",
        "Class",
        "None",
        "self",
        "inputs",
        "training",
        "name",
        "input",
        "layer0",
        "0",
        "1e3",
    ),
    *("größe", "слой", "层", "🙂", "a b", "a_b", "a/b", "a:0", "a--b", ".", "..", "_", "-", " "),
    *("../../up", "/tmp/absolute", "C:\\up", "CON", "x" * 3000, "{0}%s", "$(touch a)"),
    *("[bold]", "<script>&", '"]; -->', "\x1b[2J", "a\nb", "\0", "\ud800", "\u202e"),
]
PARAMETERS = random(len(NAMES) + 3, 6)


def expected(x, parameters):
    for row in parameters:
        x = np.tanh(x @ row[:4].reshape(2, 2, order="F") + row[4:])
    return x


def tanh(**fields):
    return dense(2, 2, **fields, iupdater=sgd(0.1)) | {"activationFn": "tanh"}


@pytest.fixture(scope="module")
def sequential():
    names = [*NAMES, None, "", "class"]
    return model_zip(chain(*(tanh(layerName=name) for name in names)), PARAMETERS.ravel())


def test_any_name_gives_the_same_numbers_in_every_format(sequential, tmp_path):
    model, x = dl4j_import.load(sequential), random(3, 2)
    dl4j_import.export(model, tmp_path / "m.keras")
    for each in (model, keras.saving.load_model(tmp_path / "m.keras")):
        assert_matches(each(x), expected(x, PARAMETERS))
    for row in dl4j_import.describe(sequential).layers:
        assert model.get_layer(row.keras_name).count_params() == 6
    assert [each.name for each in tmp_path.iterdir()] == ["m.keras"]


def test_any_name_on_inputs_and_outputs_of_a_signature(tmp_path):
    inputs = [name + "!" * (i % 2) for i, name in enumerate(NAMES)]
    outputs = [name + "!" * (1 - i % 2) for i, name in enumerate(NAMES)]
    vertices = {b: (layer_vertex(tanh()), a) for a, b in zip(inputs, outputs, strict=True)}
    source = model_zip(graph(inputs, vertices, outputs), PARAMETERS[: len(NAMES)].ravel())
    dl4j_import.export(dl4j_import.load(source), tmp_path / "served")
    report, x = dl4j_import.describe(source), random(3, 2)
    served = tf.saved_model.load(tmp_path / "served")
    result = served.signatures["serving_default"](**{p.signature_name: x for p in report.inputs})
    for port, row in zip(report.outputs, PARAMETERS, strict=False):
        assert_matches(result[port.signature_name], expected(x, [row]))
    assert [each.name for each in tmp_path.iterdir()] == ["served"]


def test_names_stay_text_in_tables_and_pictures(sequential, tmp_path, capsys):
    (source := tmp_path / "model.zip").write_bytes(sequential)
    for picture in ("p.svg", "p.dot", "p.mmd"):
        assert main(["inspect", str(source), "--draw", str(tmp_path / picture)]) == 0
    table = capsys.readouterr().out
    assert all(line.isprintable() for line in table.split("\n"))
    assert all(name in table for name in ("[bold]", "слой", "a\\nb", "\\x1b[2J"))
    picture = ElementTree.parse(tmp_path / "p.svg")
    assert {"<script>&", '"]; -->', "层"} <= {each.text for each in picture.iter()}
    assert "<script>" not in (tmp_path / "p.dot").read_text()
    assert (tmp_path / "p.mmd").read_text().count("-->") == len(PARAMETERS)
    assert main(["inspect", str(source), "--json"]) == 0
    layers = json.loads(capsys.readouterr().out)["layers"]
    assert [each["name"] for each in layers[: len(NAMES)]] == [
        name.replace("\ud800", "\\ud800") for name in NAMES
    ]


@pytest.mark.parametrize("suffix", [".json", ".yaml", ".zip"])
def test_names_survive_writing(suffix, sequential, tmp_path):
    dl4j_import.write(checkpoint := dl4j_import.read(sequential), tmp_path / f"m{suffix}")
    assert dl4j_import.read(tmp_path / f"m{suffix}").network.order == checkpoint.network.order


def test_no_name_leads_out_of_an_npz(tmp_path):
    links = zip(NAMES, ["x", *NAMES], strict=False)
    vertices = {name: (layer_vertex(tanh()), before) for name, before in links}
    source = model_zip(graph("x", vertices), PARAMETERS[: len(NAMES)].ravel())
    dl4j_import.write(dl4j_import.read(source), tmp_path / "m.npz")
    with zipfile.ZipFile(tmp_path / "m.npz") as archive:
        for name in archive.namelist():
            path = PurePosixPath(name.replace("\\", "/"))
            assert not (
                path.is_absolute() or ".." in path.parts or (name[1:2] == ":" and "\\" in name)
            )
    with np.load(tmp_path / "m.npz") as stored:
        biases = [stored[key] for key in stored.files if key.endswith("_b")]
        np.testing.assert_array_equal(biases, PARAMETERS[: len(NAMES), 4:])
        assert {"a/b_W", "größe_W"} <= set(stored.files)
