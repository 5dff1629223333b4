"""An int8 file gives NaN, and no plausible score, where eight bits cannot hold a number."""

import keras
import numpy as np
import pytest

import dl4j_import
from dl4j_import.targets.table import target_to_open
from helpers import chain, layer, model_zip, random

pytestmark = pytest.mark.long
W, X = random(60, 40) / 8, random(32, 60, seed=1)
EVERY_KIND = pytest.mark.parametrize(
    ("suffix", "calibrates"), [(s, c) for s in (".onnx", ".tflite") for c in (False, True)]
)


def product(x):
    layer = keras.layers.Dense(40, "relu", use_bias=False)
    y = layer(x)
    layer.set_weights([W])
    return y


def quantized(model, path, calibration=None, **options):
    dl4j_import.export(model, path, quantize="int8", calibration=calibration, **options)
    return target_to_open(path).open(path).run


def assert_near(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=0.05 * np.abs(expected).max())


@EVERY_KIND
def test_a_bad_input_spoils_only_its_own_example(suffix, calibrates, tmp_path):
    first, second = keras.Input((60,), name="first"), keras.Input((2, 1, 3, 10), name="second")
    y = product(first + keras.layers.Flatten()(second))
    model = keras.Model([first, second], [y, keras.layers.Reshape((5, 8))(y)])
    inputs = [X.copy(), X[::-1].reshape(-1, 2, 1, 3, 10).copy()]
    expected = np.maximum((X + X[::-1]) @ W, 0)
    run = quantized(model, tmp_path / f"model{suffix}", inputs if calibrates else None)
    inputs[0][1, 7], inputs[0][2, 59], inputs[1][4, 1, 0, 2, 3] = np.nan, np.inf, -np.inf
    is_bad = np.isin(np.arange(32), [1, 2, 4])
    for output in run(inputs):
        assert np.isnan(output[is_bad]).all()
        assert_near(output.reshape(32, 40)[~is_bad], expected[~is_bad])


# A calibrated LiteRT file clips the input of its logarithm to the calibration data's range.
@pytest.mark.parametrize(
    ("suffix", "calibrates"), [(".onnx", False), (".onnx", True), (".tflite", False)]
)
def test_a_nan_that_arises_inside_the_model(suffix, calibrates, tmp_path):
    x, good = keras.Input((60,), name="x"), np.abs(X) + 1
    model = keras.Model(x, product(keras.ops.log(x)))
    run = quantized(model, tmp_path / f"model{suffix}", good if calibrates else None)
    assert_near(run([good])[0], np.maximum(np.log(good) @ W, 0))
    good[3, 5] = -1
    assert np.isnan(run([good])[0][3]).all()


@pytest.mark.parametrize("suffix", [".onnx", ".tflite"])
def test_a_recurrent_loop(suffix, tmp_path):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((None, 30)), keras.layers.SimpleRNN(40)])
    run, x = quantized(model, tmp_path / f"model{suffix}"), X.reshape(16, 4, 30).copy()
    expected = model(x).numpy()
    x[0, 1, 2] = np.nan
    (output,) = run([x])
    assert np.isnan(output[0]).all()
    assert_near(output[1:], expected[1:])


def test_litert_does_not_round_indices(tmp_path):
    table = random(7, 40)
    source = model_zip(
        chain(layer("EmbeddingLayer", nin=7, nout=40, hasBias=False)), table.ravel("F")
    )
    model, indices = dl4j_import.load(source, compile=False), np.arange(7.0)[:, None]
    with pytest.raises(dl4j_import.ExportError, match="leave the calibration data out"):
        quantized(model, tmp_path / "model.tflite", indices[:4], check=False)
    assert_near(quantized(model, tmp_path / "model.tflite")([indices])[0], table)
