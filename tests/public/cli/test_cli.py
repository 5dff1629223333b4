import contextlib
import json
import os
import subprocess
import sys

import keras
import pytest

from bigdl_recorded import case
from dl4j_import.cli import main
from helpers import ROOT, SHAPES, activation, chain, command_line, dense, layer, model_zip, random

MODEL = str(SHAPES / "model.zip")


def saved(tmp_path, configuration):
    (tmp_path / "model.json").write_text(json.dumps(configuration))
    return str(tmp_path / "model.json")


def test_inspect_prints_layers_shapes_counts_and_warnings(tmp_path, capsys):
    assert (
        main(["inspect", saved(tmp_path, chain(dense(40, 30, layerName="[b]\x1b"), dense(30, 2)))])
        == 0
    )
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[0].endswith("MultiLayerNetwork, float32, 1,292 parameters")
    assert r"[b]\x1b (in Keras: b_) DenseLayer [N, 30] 1,230 identity" in lines
    assert "layer1 DenseLayer [N, 2] 62 identity" in lines
    assert "untrained" in lines[-1]


def test_inspect_as_json(tmp_path, capsys):
    path = saved(tmp_path, chain(layer("GlobalPoolingLayer")))
    assert main(["inspect", path, "--json", "--input-shape", "input=3,?,5"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["inputs"][0]["shape"] == [3, None, 5]
    assert report["layers"][0]["output_shape"] == [3]


def test_a_refusal_is_one_message_with_status_1(tmp_path):
    done = command_line(
        "convert", saved(tmp_path, chain({"@class": "a.B"})), "-o", tmp_path / "out"
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith(
        f"error: {tmp_path / 'model.json'}: these classes are not supported"
    )
    assert "Traceback" not in done.stderr


def test_strict_stops_before_writing(tmp_path, capsys):
    arguments = ["convert", saved(tmp_path, chain(dense(2, 3))), "-o", str(tmp_path / "m.keras")]
    assert main([*arguments, "--strict"]) == 1
    assert capsys.readouterr().err.startswith("warning: there are no parameters")
    assert not (tmp_path / "m.keras").exists()
    assert main(arguments) == 0
    assert keras.saving.load_model(tmp_path / "m.keras").output_shape == (None, 3)


def test_compile_says_when_it_has_nothing_to_keep(tmp_path, capsys):
    (source := tmp_path / "m.model").write_bytes(case("linear").file)
    assert main(["convert", str(source), "-o", str(tmp_path / "m.keras"), "--compile"]) == 0
    assert "m.keras gets no loss or optimizer" in capsys.readouterr().err


def test_the_source_is_never_the_output(tmp_path, capsys):
    (tmp_path / "m.keras").write_bytes(model_zip(chain(dense(2, 3)), random(9)))
    assert (
        main(["convert", *[str(tmp_path / "m.keras"), "-o", str(tmp_path / "m.keras")], "--force"])
        == 1
    )
    assert "would replace" in capsys.readouterr().err


@pytest.mark.long
def test_a_plugin_runs_first(tmp_path):
    fields = {"nin": 2, "nout": 4, "secondActivationFunction": activation("TanH")}
    path = saved(tmp_path, chain({"CustomLayer": {"activationFn": activation("ReLU"), **fields}}))
    done = command_line("inspect", path, "--json", "--plugin", ROOT / "samples" / "custom_layer.py")
    assert (json.loads(done.stdout)["parameter_count"], done.stderr) == (12, "")


def test_a_broken_plugin_is_named(tmp_path, capsys):
    (tmp_path / "plugin.py").write_text("\n1 / 0\n")
    assert main(["classes", "--plugin", str(tmp_path / "plugin.py")]) == 1
    assert "plugin.py, line 2: ZeroDivisionError" in capsys.readouterr().err


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["convert", MODEL],
        ["inspect", MODEL, "--input-shape", "3,a"],
        ["inspect", MODEL, "--dl4j-version", "2.0"],
        ["verify", MODEL],
        ["verify", MODEL, "--expected", "y.npy"],
    ],
)
def test_wrong_usage_exits_with_2(arguments):
    with pytest.raises(SystemExit) as caught:
        main(arguments)
    assert caught.value.code == 2


def test_a_repeated_classpath_adds_up(tmp_path, capsys):
    missing = str(tmp_path / "missing.jar")
    assert main(["verify", MODEL, "--classpath", missing, "--classpath", str(tmp_path)]) == 1
    assert "missing.jar" in capsys.readouterr().err


def test_classes(capsys):
    assert main(["classes", "--json"]) == 0
    row = {
        "kind": "vertex",
        "name": "ShapeMatchVertex",
        "class": "ode.vertex.conf.ShapeMatchVertex",
    }
    assert row in json.loads(capsys.readouterr().out)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
@pytest.mark.long
def test_progress_shows_on_a_terminal(tmp_path):
    reader, writer = os.openpty()
    command = [sys.executable, "-m", "dl4j_import", "convert", MODEL, "-o", tmp_path / "m.keras"]
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=writer, env=environment):
        os.close(writer)
        shown = b""
        with contextlib.suppress(OSError):
            while part := os.read(reader, 4096):
                shown += part
    os.close(reader)
    assert b"Starting Keras" in shown
    assert b"cuda" not in shown.lower()
