"""Large weights go round the converters. With the limits lowered, small models take those ways."""

import shutil

import keras
import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import Interpreter

import dl4j_import
from dl4j_import import ExportError
from dl4j_import.cli import main
from helpers import SHAPES, assert_matches, random
from migrations import InProcess, run_with
from recorded import Recorded
from runtimes import run_export, run_litert

LARGE = "dl4j_import.targets.tracing.frozen._LARGE_WEIGHT"


@pytest.fixture
def in_two_files(monkeypatch):
    monkeypatch.setattr(LARGE, 20)
    monkeypatch.setattr("dl4j_import.targets.onnx.weights._MOST_WEIGHT_BYTES", 100)


def assert_is_the_sample(path):
    outputs = run_export(path, [np.load(SHAPES / "images.npy")])
    assert_matches(outputs, np.load(SHAPES / "dl4j_output.npy"))


def operations(path):
    if path.suffix == ".onnx":
        onnx.checker.check_model(path)
        return sorted(node.op_type for node in onnx.load(path).graph.node)
    return sorted(each["op_name"] for each in Interpreter(str(path))._get_ops_details())


def assert_same_operations(model, suffix, folder, monkeypatch):
    """Both files pass the export's check."""
    found = []
    for limit in (10**9, 8):
        monkeypatch.setattr(LARGE, limit)
        dl4j_import.export(model, folder / f"{limit}{suffix}", dtype="float32")
        found.append(operations(folder / f"{limit}{suffix}"))
    assert found[0] == found[1]


@pytest.mark.parametrize("suffix", [".onnx", ".tflite"])
def test_the_file_has_the_same_operations_and_results(suffix, tmp_path, monkeypatch):
    assert_same_operations(dl4j_import.load(SHAPES / "model.zip"), suffix, tmp_path, monkeypatch)
    if suffix == ".onnx":
        assert_is_the_sample(tmp_path / "8.onnx")
    else:
        (scores,) = run_litert(tmp_path / "8.tflite", input=np.load(SHAPES / "images.npy")).values()
        assert_matches(scores, np.load(SHAPES / "dl4j_output.npy"))


@pytest.mark.exhaustive
@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
@pytest.mark.parametrize("suffix", [".onnx", ".tflite"])
@pytest.mark.parametrize(
    "name",
    [
        "conv1d_float",
        "conv3d_dilated_strided",
        "deconv2d_same",
        "depthwise_same_dilated_strided",
        "graves_lstm_float",
        "lstm_half",
        "mask_self_attention_empty_row",
    ],
)
def test_other_layers_keep_their_operations(name, suffix, tmp_path, monkeypatch):
    assert_same_operations(Recorded.named(name).load(), suffix, tmp_path, monkeypatch)


@pytest.mark.exhaustive
def test_a_huge_weight_reaches_a_loop(tmp_path, monkeypatch):
    monkeypatch.setattr(LARGE, 8)
    monkeypatch.setattr("dl4j_import.targets.onnx.weights._HUGE_WEIGHT", 8)
    recorded = Recorded.named("graves_lstm_gates")
    dl4j_import.export(recorded.load(), tmp_path / "model.onnx", dtype="float32")
    assert_matches(run_export(tmp_path / "model.onnx", recorded.inputs), recorded.outputs)


def test_onnx_of_2_gib_gets_a_data_file(in_two_files, tmp_path, capsys):
    path, data = tmp_path / "big.onnx", tmp_path / "big.onnx.data"
    command = ["convert", str(SHAPES / "model.zip"), "-o", str(path)]
    data.write_bytes(b"old")
    # A model that was renamed may still read it.
    assert main([*command, "--force"]) == 1
    assert "big.onnx.data already exists, and is no part" in capsys.readouterr().err
    assert (list(tmp_path.iterdir()), data.read_bytes()) == ([data], b"old")
    data.unlink()
    assert main(command) == 0
    assert capsys.readouterr().out == f"Wrote {path} and {data}\n"
    assert sorted(tmp_path.iterdir()) == [path, data]
    assert path.stat().st_size < data.stat().st_size
    onnx.checker.check_model(path)
    assert_is_the_sample(path)


@pytest.mark.long
@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_data_file_goes_with_the_model_that_read_it(is_renamed, in_two_files, tmp_path):
    path, x = tmp_path / "big.onnx", keras.Input((2,))
    dl4j_import.export(dl4j_import.load(SHAPES / "model.zip"), path)
    if is_renamed:
        path.rename(tmp_path / "kept.onnx")
    for _ in range(2):
        dl4j_import.export(keras.Model(x, keras.layers.Dense(3)(x)), path, overwrite=True)
    if is_renamed:
        assert_is_the_sample(tmp_path / "kept.onnx")
    else:
        assert list(tmp_path.iterdir()) == [path]


def test_neither_file_is_replaced_if_the_check_fails(in_two_files, tmp_path, monkeypatch):
    x = keras.Input((7,))
    model = keras.Model(x, keras.layers.Dense(5)(x))
    dl4j_import.export(model, tmp_path / "big.onnx", check=False)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(
        "dl4j_import.targets.onnx.weights._write_values",
        lambda file, values: file.write(random(values.size).astype("<f4").tobytes()),
    )
    with pytest.raises(ExportError, match="is off by"):
        dl4j_import.export(model, tmp_path / "big.onnx", overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert len(before) == 2


def test_migrate_keeps_a_data_file_with_its_model(in_two_files, tmp_path):
    (tmp_path / "repo/a").mkdir(parents=True)
    shutil.copy(SHAPES / "model.zip", tmp_path / "repo/a/big.zip")
    (model,) = run_with(InProcess(), tmp_path / "repo", tmp_path / "out", ["onnx"]).models
    assert list(model.output_hashes) == model.outputs == ["a/big.onnx", "a/big.onnx.data"]
    assert_is_the_sample(tmp_path / "out/a/big.onnx")


def test_onnx_with_a_data_file_is_not_quantized(in_two_files, tmp_path):
    model = dl4j_import.load(SHAPES / "model.zip")
    with pytest.raises(ExportError, match="cannot be quantized"):
        dl4j_import.export(model, tmp_path / "big.onnx", quantize="int8")


def test_litert_refuses_2_gib(tmp_path, monkeypatch):
    monkeypatch.setattr("dl4j_import.targets.litert.writer._MOST_BYTES", 100)
    with pytest.raises(ExportError, match="one file holds 2; export ONNX"):
        dl4j_import.export(dl4j_import.load(SHAPES / "model.zip"), tmp_path / "big.tflite")
