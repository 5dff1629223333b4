"""An index that the source rejects fails, or gives NaN where a runtime cannot fail."""

import runpy
from contextlib import suppress

import keras
import numpy as np
import pytest

import bigdl_recorded
import dl4j_import
from backends import BACKEND
from dl4j_import.targets.table import target_to_open
from dl4j_layers.indices import checks_in
from helpers import activation, assert_matches, chain, dense, layer, model_zip, python, random

pytestmark = pytest.mark.jax
on_tensorflow = pytest.mark.skipif(BACKEND != "tensorflow", reason="needs TensorFlow")
ROWS, STEPS = 7, 3
TABLE, KERNEL, BIAS = random(ROWS, 5, seed=1), random(5, 2, seed=2), random(2, seed=3)
BAD = (-1, -ROWS, ROWS, 1e10, -1e10, np.inf, -np.inf, np.nan)
# Java drops a fraction, so -0.5 is the first row.
GOOD = np.float32([[0, ROWS - 1, 2], [-0.5, ROWS - 0.5, 3.7]])


def load(last=None):
    """ReLU and max pooling are the layers that would lose a NaN."""
    layers = (
        layer(
            "EmbeddingSequenceLayer",
            nin=ROWS,
            nout=5,
            inputLength=STEPS,
            activationFn=activation("ReLU"),
        ),
        layer("GlobalPoolingLayer", poolingType="MAX"),
        last or dense(5, 2),
    )
    parameters = np.concatenate([each.ravel("F") for each in (TABLE, KERNEL, BIAS)])
    return dl4j_import.load(model_zip(chain(*layers), parameters), compile=False)


def expected(indices):
    return np.maximum(TABLE[indices.astype(int)], 0).max(1) @ KERNEL + BIAS


def assert_rejects(run, good, bad_values):
    for bad in bad_values:
        x, y = good.copy(), np.nan
        x[-1].flat[-1] = bad
        # Each runtime has errors of its own.
        with suppress(Exception):
            y = keras.ops.convert_to_numpy(run(x))[-1]
        assert np.isnan(y).any(), bad


def assert_checked(run, tolerance=None):
    assert_rejects(run, GOOD, BAD)
    assert_matches(run(GOOD), expected(GOOD), tolerance)


def test_a_call():
    assert_checked(load())


@pytest.mark.skipif(BACKEND == "torch", reason="needs a C++ compiler")
@pytest.mark.parametrize("jit_compile", [False, True])
def test_a_compiled_graph(jit_compile):
    model = load()
    model.jit_compile = jit_compile
    assert_checked(model.predict_on_batch)


@pytest.mark.skipif(BACKEND == "torch", reason="needs a C++ compiler")
@pytest.mark.parametrize("name", ["Softmax", "Sigmoid", "TanH", "Identity", "ReLU", "HardTanH"])
def test_under_xla_nan_gets_through_any_output_layer(name):
    model = load(layer("OutputLayer", nin=5, nout=2, activationFn=activation(name)))
    model.jit_compile = True
    assert np.isnan(model.predict_on_batch(np.float32([[1, 2, 3], [1, ROWS, 3]]))).all()
    assert np.isfinite(model.predict_on_batch(GOOD)).all()


def test_a_single_index_for_each_example():
    source = model_zip(
        chain(layer("EmbeddingLayer", nin=ROWS, nout=5, hasBias=False)), TABLE.ravel("F")
    )
    model, x = dl4j_import.load(source, compile=False), np.float32([[6], [0]])
    assert_matches(model(x), TABLE[[6, 0]])
    assert_rejects(model, x, BAD)


@pytest.mark.parametrize("name", ["model.keras", "model.h5", "model.py"])
def test_a_reopened_model_checks_too_and_goes_back_to_dl4j(name, tmp_path):
    dl4j_import.export(load(), path := tmp_path / name, check=False)
    is_source = name == "model.py"
    model = (
        runpy.run_path(str(path))["load_model"]() if is_source else keras.saving.load_model(path)
    )
    model.jit_compile = BACKEND != "torch"
    assert_checked(model.predict_on_batch)
    dl4j_import.save(model, tmp_path / "back.zip")
    assert_checked(dl4j_import.load(tmp_path / "back.zip", compile=False))


@pytest.mark.long
def test_a_keras_file_opens_without_our_package(tmp_path):
    load().save(tmp_path / "model.keras")
    code = """
        import sys
        sys.modules["dl4j_layers"] = None
        import keras
        keras.saving.load_model(sys.argv[1])
    """
    python(code, tmp_path / "model.keras")


@on_tensorflow
@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("served", {}),
        *(
            (name, options)
            for name in ("model.onnx", "model.tflite")
            for options in (
                {},
                {"quantize": "int8"},
                {"quantize": "int8", "calibration": np.arange(60).reshape(-1, STEPS) % ROWS},
            )
        ),
    ],
)
def test_an_export(name, options, tmp_path):
    model, path = load(), tmp_path / name
    dl4j_import.export(model, path, **options)
    run = target_to_open(path).open(path).run
    assert_checked(lambda x: run([x])[0], 0.05 if options else None)


def test_a_users_own_row_for_unknown_words_is_no_check():
    x = keras.Input((STEPS,))
    indices = keras.ops.cast(x, "int32")
    is_known = keras.ops.logical_and(keras.ops.greater(x, -1), keras.ops.less(indices, ROWS))
    vectors = keras.layers.Embedding(ROWS + 1, 5)(keras.ops.where(is_known, indices, ROWS))
    y = keras.ops.where(keras.ops.all(is_known), vectors, np.nan)
    assert not list(checks_in(keras.Model(x, y)))


@pytest.mark.parametrize(
    "name", ["", pytest.param("model.onnx", marks=[on_tensorflow, pytest.mark.long])]
)
def test_bigdls_ids_start_at_one(name, tmp_path):
    case = bigdl_recorded.case("lookup")
    model, path = case.load(), tmp_path / name
    run = model
    if name:
        dl4j_import.export(model, path)
        exported = target_to_open(path).open(path).run

        def run(x):
            return exported([x])[0]

    (table,) = (each for each in model.layers if isinstance(each, keras.layers.Embedding))
    assert_matches(run(case.inputs[0]), case.outputs)
    assert_rejects(run, case.inputs[0], (0, 0.5, -1, table.input_dim + 1, np.nan))
