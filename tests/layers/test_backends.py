"""Under KERAS_BACKEND=jax or torch: what the recordings do not cover."""

import os

import keras
import numpy as np
import pytest

import dl4j_import
from backends import BACKEND
from dl4j_layers import ReferenceKernel
from helpers import SHAPES, assert_matches, python
from recorded import Recorded
from saved_files import LAYERS, SAVED

pytestmark = [
    pytest.mark.jax,
    pytest.mark.skipif(BACKEND == "tensorflow", reason="for KERAS_BACKEND=jax or torch"),
    pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning"),
]


@pytest.mark.parametrize("name", LAYERS)
def test_a_file_saved_on_tensorflow_predicts_the_same(name):
    with np.load(SAVED / f"{name}.npz") as stored:
        inputs, outputs = ([stored[k] for k in stored.files if k[0] == side] for side in "io")
    if BACKEND == "torch" and name == "BatchStandardize":
        pytest.skip("its layers' names hold dots, which PyTorch refuses")
    model = keras.saving.load_model(SAVED / f"{name}.keras")
    for layer in model._flatten_layers() if BACKEND == "jax" else ():
        if isinstance(layer, keras.layers.LSTM):
            # Keras does not save this, and JAX computes cuDNN's LSTM wrongly.
            layer.use_cudnn = False
    assert_matches(model.predict_on_batch(inputs if inputs[1:] else inputs[0]), outputs)


def test_a_model_loaded_with_the_defaults_predicts():
    model = dl4j_import.load(SHAPES / "model.zip")
    outputs = model.predict(np.load(SHAPES / "images.npy"), verbose=0)
    assert_matches(outputs, np.load(SHAPES / "dl4j_output.npy"))


def test_the_kernels_can_be_compared():
    result = dl4j_import.verify(SHAPES / "model.zip", compare_kernels=True)
    assert result.ok
    assert len(result.layers) == 4


def test_a_double_model_is_refused_where_it_would_be_rounded(monkeypatch, tmp_path):
    recorded = Recorded.named("dense")
    recorded.load().save(tmp_path / "model.keras")
    monkeypatch.delitem(os.environ, "KERAS_X64_MODE")
    monkeypatch.delitem(os.environ, "JAX_ENABLE_X64")
    code = """
        import sys, keras, dl4j_import
        for function, path in zip([dl4j_import.load, keras.saving.load_model], sys.argv[1:]):
            try:
                function(path, compile=False)
            except Exception as error:
                print(error)
        print(dl4j_import.load(sys.argv[1], compile=False, dtype_policy="float32").compute_dtype)
    """
    printed = python(code, recorded.path, tmp_path / "model.keras")
    assert printed.count("set KERAS_X64_MODE=explicit_x64") == 2
    assert printed.endswith("\nfloat32\n")


def reopened(model, folder):
    model.save(folder / "model.keras")
    return keras.saving.load_model(folder / "model.keras")


@pytest.mark.parametrize("name", ["lstm_float", "lstm_half", "bidirectional_concat_float"])
def test_lstms_stay_off_cudnn_where_it_is_wrong(name, tmp_path):
    recorded = Recorded.named(name)
    model = reopened(recorded.load(), tmp_path)
    may_use_cudnn = any(isinstance(each, keras.layers.LSTM) for each in model._flatten_layers())
    assert may_use_cudnn == (BACKEND == "torch" and name != "lstm_half")
    assert_matches(model(recorded.feed()), recorded.outputs)


def test_pooling_stays_off_pytorchs_kernels(tmp_path):
    model = reopened(dl4j_import.load(SHAPES / "model.zip", compile=False), tmp_path)
    assert isinstance(model.get_layer("pool1"), ReferenceKernel) == (BACKEND == "torch")
    assert_matches(model(np.load(SHAPES / "images.npy")), np.load(SHAPES / "dl4j_output.npy"))
