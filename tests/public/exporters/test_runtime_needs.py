"""An export says what its file needs of the runtime."""

import keras
import onnx
import pytest
from onnx import helper

import dl4j_import
from dl4j_import.cli import main
from dl4j_import.targets.runtime_needs import advise_onnx
from recorded import Recorded


def test_an_operator_inside_a_loop_is_found(tmp_path):
    def graph(node):
        return helper.make_graph([node], "graph", [], [])

    path, own = tmp_path / "model.onnx", helper.make_node("Own", [], [], domain="com.microsoft")
    onnx.save(helper.make_model(graph(helper.make_node("Loop", [], [], body=graph(own)))), path)
    assert "holds com.microsoft.Own," in advise_onnx(path)[0]
    onnx.save(helper.make_model(graph(helper.make_node("Relu", [], []))), path)
    assert advise_onnx(path) == []


@pytest.mark.long
def test_an_int8_lstm_needs_onnx_runtime(tmp_path, capsys):
    source, path = Recorded.named("steps_lstm_float").path, tmp_path / "model.onnx"
    assert main(["convert", str(source), "-o", str(path), "--quantize", "int8", "--no-check"]) == 0
    said = " ".join(capsys.readouterr().err.split())
    assert "com.microsoft.DynamicQuantizeLSTM, which only ONNX Runtime has" in said


@pytest.mark.long
def test_an_int8_litert_file_names_its_runtime(tmp_path):
    model = keras.Sequential([keras.Input((70,)), keras.layers.Dense(40)])
    (note,) = dl4j_import.export(model, tmp_path / "int8.tflite", quantize="int8").notes
    assert "int8.tflite needs runtime 2.17.0 or later" in note
    assert not dl4j_import.export(model, tmp_path / "half.tflite", quantize="float16").notes
