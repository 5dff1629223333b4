"""The faster forms of recurrent layers: ONNX's own LSTM, LiteRT's blocks of steps, and XLA."""

import keras
import numpy as np
import onnx
import pytest
import tensorflow as tf
from keras import layers
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import dl4j_import
import dl4j_layers
from dl4j_import import ExportError, ModelWarning
from dl4j_import.cli import main
from helpers import assert_matches, random
from recorded import LATEST, Recorded, matched_recordings
from runtimes import run_export, run_litert

long = pytest.mark.long
RECURRENT = [
    path.stem
    if path.stem == "graves_lstm_float"
    else pytest.param(path.stem, marks=pytest.mark.exhaustive)
    for path in matched_recordings()
    if path.parent.name == LATEST and any(w in path.stem for w in ("lstm", "rnn", "bidirectional"))
]


def model_with(layer, width=3):
    x = keras.Input((None, width), name="x")
    model = keras.Model(x, layer(x))
    for seed, weight in enumerate(model.weights):
        weight.assign(random(*weight.shape, seed=seed) / 2)
    return model


def graves(**options):
    return layers.RNN(dl4j_layers.LSTMCell(5, peepholes=True), name="y", **options)


def compiled_functions(path):
    (meta,) = SavedModel.FromString((path / "saved_model.pb").read_bytes()).meta_graphs
    return [f for f in meta.graph_def.library.function if f.attr["_XlaMustCompile"].b]


@pytest.mark.parametrize(
    ("name", "is_operation"),
    [
        ("graves_lstm", True),
        pytest.param("graves_bidirectional_float", True, marks=long),
        pytest.param("graves_lstm_gates", False, marks=long),
        pytest.param("mask_graves_bidirectional", False, marks=long),
    ],
)
def test_peepholes_go_into_onnxs_own_lstm(name, is_operation, tmp_path):
    recorded, path = Recorded.named(name), tmp_path / "model.onnx"
    dl4j_import.export(recorded.load(), path, dtype="float32")
    kinds = {node.op_type for node in onnx.load(path).graph.node}
    assert ("LSTM" in kinds and "Loop" not in kinds) if is_operation else "Loop" in kinds
    assert_matches(run_export(path, [*recorded.inputs, *recorded.masks.values()]), recorded.outputs)


def test_a_nan_reaches_the_later_steps_of_onnxs_lstm(tmp_path):
    x, state = keras.Input((None, 3), name="x"), keras.Input((5,), name="state")
    outputs = graves(return_sequences=True, return_state=True)(x, initial_state=[state, state])
    both_ways = layers.Bidirectional(layers.LSTM(2, return_sequences=True))(x)
    model, path = keras.Model([x, state], [*outputs, both_ways]), tmp_path / "model.onnx"
    dl4j_import.export(model, path)
    arrays = [np.float32(random(4, 6, 3)), np.float32(random(4, 5))]
    arrays[0][0, 2, 1], arrays[0][1, 3, 0], arrays[1][2, 4] = np.nan, np.inf, np.nan
    for actual, expected in zip(run_export(path, arrays), model(arrays), strict=True):
        assert np.isnan(actual[0]).any()
        np.testing.assert_allclose(actual, expected, atol=1e-5, equal_nan=True)


@long
def test_peepholes_with_weights_that_go_round_the_converter(tmp_path, monkeypatch):
    monkeypatch.setattr("dl4j_import.targets.tracing.frozen._LARGE_WEIGHT", 10)
    monkeypatch.setattr("dl4j_import.targets.onnx.weights._HUGE_WEIGHT", 10)
    model, x = model_with(graves(go_backwards=True, return_state=True)), random(2, 9, 3)
    dl4j_import.export(model, tmp_path / "model.onnx")
    assert_matches(run_export(tmp_path / "model.onnx", [x]), model(x))


@pytest.mark.parametrize(
    ("suffix", "make"),
    [
        (".tflite", lambda: graves(return_sequences=True, go_backwards=True)),
        pytest.param("", lambda: graves(return_sequences=True, go_backwards=True), marks=long),
        pytest.param(".tflite", lambda: layers.LSTM(5, use_bias=False, name="y"), marks=long),
        pytest.param("", lambda: layers.LSTM(5, use_bias=False, name="y"), marks=long),
        pytest.param(".tflite", lambda: layers.GRU(5, return_sequences=True, name="y"), marks=long),
        pytest.param("", lambda: layers.GRU(5, return_sequences=True, name="y"), marks=long),
    ],
)
def test_sequences_of_one_block_or_several_with_a_short_last_one(suffix, make, tmp_path):
    model, path = model_with(make()), tmp_path / f"model{suffix}"
    dl4j_import.export(model, path, xla=not suffix)
    for batch, length in ((1, 1), (1, 65), (70, 9), (33, 11), (2, 4)):
        x = random(batch, length, 3)
        actual = run_litert(path, x=x)["y"] if suffix else run_export(path, [x])
        assert_matches(actual, model(x))


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
@pytest.mark.parametrize("name", RECURRENT)
def test_xla_gives_what_dl4j_did(name, tmp_path):
    recorded, path = Recorded.named(name), tmp_path / "served"
    model, arrays = (
        recorded.load(carry_state="steps" in recorded.manifest),
        [*recorded.inputs, *recorded.masks.values()],
    )
    states = [np.zeros((len(arrays[0]), *state.shape[1:])) for state in model.inputs[len(arrays) :]]
    dl4j_import.export(model, path, xla=True)
    results = keras.tree.flatten(run_export(path, arrays + states))[: -len(states) or None]
    assert_matches(results, recorded.outputs, 1e-2 if model.dtype == "float16" else None)


@long
def test_xla_leaves_an_embedding_its_check_and_its_mask(tmp_path):
    words, path = keras.Input((None,), dtype="int32"), tmp_path / "served"
    model = keras.Model(words, layers.LSTM(4)(layers.Embedding(7, 3, mask_zero=True)(words)))
    dl4j_import.export(model, path, xla=True)
    assert compiled_functions(path)
    padded = np.int32([[3, 6, 0, 0], [1, 2, 5, 4]])
    assert_matches(run_export(path, [padded]), model(padded))
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"7 is not in \[0, 7\)"):
        run_export(path, [np.int32([[1, 7]])])


@long
def test_xla_keeps_the_state_of_a_stateful_layer(tmp_path):
    port, x = keras.Input((None, 3), batch_size=2), random(2, 6, 3)
    model = keras.Model(port, graves(stateful=True)(port))
    dl4j_import.export(model, tmp_path / "served", xla=True, check=False)
    served = tf.saved_model.load(tmp_path / "served")
    served.serve(x[:, :4])
    assert_matches(served.serve(x[:, 4:]), model(x))


@long
def test_the_flag_compiles_and_a_nan_stays_one(tmp_path):
    recorded, path = Recorded.named("lstm_float"), tmp_path / "served"
    assert main(["convert", str(recorded.path), "-o", str(path), "--xla"]) == 0
    assert compiled_functions(path)
    x = recorded.inputs[0].copy()
    x[0, 0, 0] = np.nan
    y = run_export(path, [x]).numpy()
    assert np.isnan(y[0]).all()
    assert_matches(y[1:], recorded.outputs[0][1:])


def test_xla_says_where_it_does_not_apply(tmp_path):
    with pytest.raises(ExportError, match="only to a SavedModel, not to ONNX"):
        dl4j_import.export(None, tmp_path / "model.onnx", xla=True)
    with pytest.warns(ModelWarning, match="changes nothing"):
        dl4j_import.export(model_with(layers.Dense(2)), tmp_path / "served", xla=True)
    assert not compiled_functions(tmp_path / "served")
