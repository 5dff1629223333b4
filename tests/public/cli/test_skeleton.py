"""What `inspect` tells about unknown classes, and the plugin that it writes for them."""

import ast
import json
import re
import runpy
import subprocess
import sys

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.network import registry
from dl4j_import.checking.results import Comparison
from dl4j_import.cli import main
from dl4j_import.verifying.overwritten_inputs import without_overwritten
from helpers import (
    ROOT,
    SHAPES,
    activation,
    assert_matches,
    chain,
    dense,
    graph,
    layer,
    layer_vertex,
    model_zip,
    random,
    sgd,
)

SCALE = {
    "@class": "com.example.Scale",
    "nin": 3,
    "lambda": 0.5,
    "activationFn": activation("TanH"),
    "iupdater": sgd(0.1),
}
PARAMETERS = random(2 * 3 + 3 + 3)


@pytest.fixture(autouse=True)
def own_registry(monkeypatch, tmp_path):
    monkeypatch.setattr(registry, "_classes", dict(registry._classes))
    monkeypatch.chdir(tmp_path)


def skeleton(folder, configuration, parameters=None):
    model = folder / ("model.json" if parameters is None else "model.zip")
    text = json.dumps(configuration).encode()
    model.write_bytes(text if parameters is None else model_zip(configuration, parameters))
    assert main(["inspect", str(model), "--skeleton", "plugin.py"]) == 0
    return str(model), folder / "plugin.py"


def filled(text, **bodies):
    for method, body in bodies.items():
        text, count = re.subn(rf'raise UnsupportedError\(\s*".*\.{method}",?\s*\)', body, text)
        assert count
    return text


def assert_passes_ruff(plugin):
    rules = ["--config", str(ROOT / "pyproject.toml"), "--line-length", "88"]
    command = [sys.executable, "-m", "ruff", "check", "--no-cache", *rules, str(plugin)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout


def test_inspect_shows_the_fields_and_the_parameters_left(tmp_path, capsys):
    model, _ = skeleton(tmp_path, chain(dense(2, 3), SCALE), PARAMETERS)
    shown = capsys.readouterr().out
    assert "Parameters left for it: 3." in shown
    assert re.search(r"lambda +float +0.5\nactivationFn +Activation +ActivationTanH\n", shown)
    assert main(["inspect", model, "--json"]) == 0
    (custom,) = json.loads(capsys.readouterr().out)["unknown_classes"]
    assert (custom["kind"], custom["parameters_left"]) == ("layer", 3)
    assert [each["key"] for each in custom["fields"]] == ["nin", "lambda", "activationFn"]
    assert custom["uses"][0]["values"]["lambda"] == 0.5


def test_a_skeleton_fails_until_its_last_method_is_written(tmp_path, capsys):
    model, plugin = skeleton(tmp_path, chain(dense(2, 3), SCALE), PARAMETERS)
    x = random(4, 2, seed=1)
    hidden = x @ PARAMETERS[:6].reshape(2, 3, order="F") + PARAMETERS[6:9]
    expected = np.tanh(0.5 * hidden * PARAMETERS[9:])
    np.save("x.npy", x)
    np.save("y.npy", expected)
    verify = ["verify", model, "--input", "x.npy", "--expected", "y.npy", "--plugin", str(plugin)]
    bodies = {
        "parameters": 'return [self.bias("g", self.n_in)]',
        "output_type": "return inputs[0]",
        "keras_layer": """import keras
        return keras.Sequential([
            keras.layers.Rescaling(self.lambda_),
            keras.layers.EinsumDense("ab,b->ab", self.n_in),
            context.keras_layer(self.activation_fn),
        ])""",
    }
    for method, body in bodies.items():
        for command in verify, ["convert", model, "-o", "out.keras", "--plugin", str(plugin)]:
            assert main(command) == 1
            assert f"unfinished plugin: write Scale.{method}" in capsys.readouterr().err
        plugin.write_text(filled(plugin.read_text(), **{method: body}))
    assert not (tmp_path / "out.keras").exists()
    runpy.run_path(str(plugin))
    assert_matches(dl4j_import.load(model, compile=False)(x), expected)


UNKNOWN = {"@class": "com.example.Odd"}
KINDS = {
    "Layer": chain(dense(2, 3), UNKNOWN),
    "Activation": chain(dense(2, 3, activationFn=UNKNOWN)),
    "Preprocessor": chain(dense(2, 3), layer("ActivationLayer"), preprocessors={"1": UNKNOWN}),
    "Vertex": graph("x", {"a": (layer_vertex(dense(2, 3)), "x"), "b": (UNKNOWN, "a", "a")}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_no_kind_passes_as_an_identity(tmp_path, kind):
    model, plugin = skeleton(tmp_path, KINDS[kind], random(9))
    assert f"class Odd({kind}):" in plugin.read_text()
    assert_passes_ruff(plugin)
    runpy.run_path(str(plugin))
    with pytest.raises(dl4j_import.UnsupportedError, match="unfinished plugin: write Odd"):
        dl4j_import.load(model)


def test_an_unfinished_loss_is_not_trained_with(tmp_path):
    output = layer("OutputLayer", nin=2, nout=3, lossFn=UNKNOWN, iupdater=sgd(0.1))
    model, plugin = skeleton(tmp_path, chain(output), random(9))
    assert_passes_ruff(plugin)
    runpy.run_path(str(plugin))
    with pytest.warns(dl4j_import.ModelWarning, match=r"write Odd\.keras_loss"):
        assert not dl4j_import.load(model).compiled


def test_types_fit_every_use_and_inner_classes_are_found(tmp_path, capsys):
    first = {**SCALE, "size": 1, "axes": [1, 2], "gateActivation": {"@class": "b.Scale"}}
    second = {**SCALE, "size": 1.5, "axes": [], "limit": "NaN", "on": True}
    model, plugin = skeleton(tmp_path, chain(dense(2, 3), first, second), random(15))
    assert "the 2 unknown layers and vertices together: 6." in capsys.readouterr().out
    assert {
        "    size: float",
        "    axes: tuple[int, ...]",
        "    gate_activation: Activation | None = None",
        "    limit: float | None = None",
        "    on: bool | None = None",
        "class Scale2(Activation):",
    } <= set(plugin.read_text().splitlines())
    plugin.write_text(filled(plugin.read_text(), parameters='return [self.bias("g", 3)]'))
    runpy.run_path(str(plugin))
    assert dl4j_import.describe(model).unknown_classes == ()


@pytest.mark.parametrize(
    "name", ["a.None", "a.Layer", "a.B$1", '")\nimport os #\\', "é.层" * 40, "a." + "Long" * 40]
)
def test_text_from_the_file_stays_text(tmp_path, name):
    keys = ["class", "parameters", "int", "l", "_kind", "2d", "max-size", "größe", "", "k" * 200]
    keys += ['"""\nimport os', "field", "\u212a", "field_9"]
    text = "\"'\r\nimport os # noqa: E999 \u202e\0\\ " + "noqa " * 40
    values = {key: f"{index}{text}" for index, key in enumerate(keys)}
    custom = layer_vertex({"@class": name, **values})
    custom["layerConf"]["variables"] = [text]
    model, plugin = skeleton(tmp_path, graph("x", {text: (custom, "x")}))
    assert_passes_ruff(plugin)
    tree = ast.parse(plugin.read_text())
    calls = {node.func.id for node in ast.walk(tree) if isinstance(node, ast.Call)}
    assert calls == {"register", "field", "UnsupportedError"}
    assert not any(isinstance(node, ast.Import) for node in ast.walk(tree))
    plugin.write_text(filled(plugin.read_text(), parameters="return []"))
    runpy.run_path(str(plugin))
    node = dl4j_import.read(model).network.vertices[text].layer_conf.layer
    read = [getattr(node, field) for field in type(node).__annotations__]
    assert read == list(values.values())


def test_a_skeleton_replaces_no_work_and_is_never_empty(tmp_path, capsys):
    model, plugin = skeleton(tmp_path, chain(SCALE))
    plugin.write_text("# mine")
    for arguments, cause in [
        ([model, "--skeleton", "plugin.py"], "already exists"),
        ([model, "--skeleton", "plugin.py", "--plugin", "plugin.py", "--force"], "would replace"),
        ([model, "--skeleton", model, "--force"], "would replace"),
        ([str(SHAPES / "model.zip"), "--skeleton", "plugin.py", "--force"], "no unknown class"),
    ]:
        assert main(["inspect", *arguments]) == 1
        assert cause in capsys.readouterr().err
    assert plugin.read_text() == "# mine"


def test_what_every_samediff_vertex_inherits_is_no_field():
    (custom,) = dl4j_import.describe(ROOT / "samples/blend/model.zip").to_dict()["unknown_classes"]
    assert [each["key"] for each in custom["fields"]] == ["firstShare"]


def test_a_bigdl_model_is_pointed_to_its_own_page(tmp_path, capsys):
    model = str(ROOT / "samples/bigdl/cosine.bigdl")
    assert main(["inspect", model, "--skeleton", str(tmp_path / "plugin.py")]) == 1
    assert re.search("only for DL4J models.*docs/bigdl.md", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("wrong", "first_difference"),
    [(["left"], None), (["left", "blend"], "left"), (["blend"], "blend")],
)
def test_an_input_that_the_java_class_overwrote_is_no_difference(wrong, first_difference):
    @dl4j_import.register("com.example.BlendVertex")
    class BlendVertex(dl4j_import.Vertex):
        min_inputs = max_inputs = 2

    network = dl4j_import.read(ROOT / "samples/blend/model.zip").network
    rows = [Comparison(n, (1,), (1,), float(n in wrong), n not in wrong) for n in network.order]
    result = without_overwritten(dl4j_import.Verification("", 1e-5, (), tuple(rows)), network)
    assert result.first_difference == first_difference
    assert any("left out: left." in note for note in result.notes) == (first_difference is None)


def test_a_wrong_count_of_parameters_is_laid_to_the_plugin():
    @dl4j_import.register("com.example.BlendVertex")
    class BlendVertex(dl4j_import.Vertex):
        min_inputs = max_inputs = 2

        def parameters(self):
            return [dl4j_import.Parameter("W", (2,))]

    with pytest.raises(dl4j_import.FileFormatError, match="Check `parameters` in your plugin"):
        dl4j_import.read(ROOT / "samples/blend/model.zip")
