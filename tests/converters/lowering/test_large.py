"""Models whose parameters stay in the file until their variables take them, and very long ones."""

import json
import zipfile

import keras
import numpy as np
import pytest
import tensorflow as tf

import dl4j_import
from dl4j_converters.nd4j_arrays import write_vector
from dl4j_import import FileFormatError, ModelWarning
from helpers import (
    assert_matches,
    chain,
    dense,
    layer,
    model_zip,
    preprocessor,
    python,
    random,
    sgd,
)

HEIGHT, WIDTH, CHANNELS, UNITS = 31, 17, 3, 1400
ROWS = HEIGHT * WIDTH * CHANNELS
NESTEROVS = {"@class": "org.nd4j.linalg.learning.config.Nesterovs", "learningRate": 0.5}
MSE = {"@class": "org.nd4j.linalg.lossfunctions.impl.LossMSE"}
FLATTEN = preprocessor(
    "CnnToFeedForward", inputHeight=HEIGHT, inputWidth=WIDTH, numChannels=CHANNELS
)
WIDE = chain(
    layer("SubsamplingLayer", kernelSize=[1, 1], stride=[1, 1], poolingType="MAX"),
    dense(ROWS, UNITS, layerName="wide", iupdater=NESTEROVS | {"momentum": 0.9}),
    layer("OutputLayer", nin=UNITS, nout=2, lossFn=MSE, iupdater=sgd(0.0), layerName="out"),
    preprocessors={"1": FLATTEN},
)
ENDS = np.cumsum([ROWS * UNITS, UNITS, UNITS * 2, 2])


def wide_output(x, parameters):
    w1, b1, w2, b2, _ = np.split(parameters.astype(float), ENDS)
    hidden = x.reshape(len(x), -1) @ w1.reshape(ROWS, UNITS, order="F") + b1
    return hidden @ w2.reshape(UNITS, 2, order="F") + b2


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_large_kernel_after_a_flatten(dtype):
    parameters, x = random(ENDS[-1]).astype(dtype), random(2, CHANNELS, HEIGHT, WIDTH, seed=1)
    model = dl4j_import.load(model_zip(WIDE, parameters))
    assert_matches(model(x.astype(dtype)), wide_output(x, parameters))


def test_a_large_embedding():
    parameters, indices = random(2100 * 1001), np.array([[0], [2099], [77]])
    configuration = chain(layer("EmbeddingLayer", nin=2100, nout=1001, hasBias=False))
    model = dl4j_import.load(model_zip(configuration, parameters), compile=False)
    assert_matches(model(indices), parameters.reshape(2100, 1001, order="F")[indices.ravel()])


def test_large_variables_train_and_keep_their_usual_initializers(tmp_path):
    parameters, x = random(ENDS[-1]) / 50, random(1, CHANNELS, HEIGHT, WIDTH, seed=1)
    model = dl4j_import.load(source := model_zip(WIDE, parameters))
    model.train_on_batch(x, np.zeros((1, 2)))
    dl4j_import.save(model, tmp_path / "out.zip", like=source)
    # The mean of two squared errors has the output as its gradient; Nesterov's first step is 1.9.
    back = (
        parameters[ENDS[1] : ENDS[2]].reshape(UNITS, 2, order="F") @ wide_output(x, parameters)[0]
    )
    step = 0.5 * 1.9 * np.outer(x.ravel(), back).ravel(order="F")
    trained = dl4j_import.read(tmp_path / "out.zip").parameters
    assert_matches(trained[: ENDS[0]], parameters[: ENDS[0]] - step)
    fresh = keras.layers.Dense.from_config(model.get_layer("wide").get_config())
    assert isinstance(fresh.kernel_initializer, keras.initializers.GlorotUniform)


def test_large_parameters_that_are_not_finite_are_named():
    parameters = random(ENDS[-1])
    parameters[ENDS[1]] = np.inf
    with pytest.warns(ModelWarning, match="infinite parameters in 'out'$"):
        dl4j_import.load(model_zip(WIDE, parameters), compile=False)


def test_a_large_entry_with_a_bad_checksum_is_refused():
    data = bytearray(model_zip(WIDE, random(ENDS[-1])))
    data[len(data) // 2] ^= 1
    with pytest.raises(FileFormatError, match=r"coefficients\.bin: .*CRC"):
        dl4j_import.load(data)


@pytest.mark.exhaustive
def test_a_chain_of_5000_layers_loads_predicts_and_exports(tmp_path):
    angles, biases = random(5000), random(5000, 2, seed=1)
    sines, cosines = np.sin(angles.astype(float)), np.cos(angles.astype(float))
    kernels = np.stack([cosines, sines, -sines, cosines], axis=1)
    configuration = chain(
        *[dense(2, 2, iupdater=sgd(0.1))] * 4999, WIDE["confs"][2]["layer"] | {"nin": 2}
    )
    model = dl4j_import.load(model_zip(configuration, np.hstack([kernels, biases]).ravel()))
    expected = x = random(3, 2, seed=2).astype(float)
    for kernel, bias in zip(kernels, biases, strict=True):
        expected = expected @ kernel.reshape(2, 2, order="F") + bias
    assert_matches(model.predict(x, verbose=0), expected, 1e-6)
    dl4j_import.export(model, tmp_path / "served", check=False)
    served = tf.saved_model.load(tmp_path / "served")
    assert_matches(served.serve(x), expected)
    dl4j_import.export(model, tmp_path / "model.keras")
    dl4j_import.export(model, tmp_path / "model.py")


@pytest.mark.memory
def test_a_parameter_entry_over_2_gib_is_read_and_written(tmp_path):
    rows, units = 33_001, 17_001
    parameters = np.zeros(rows * units + units, np.float32)
    parameters[[5, rows * units - 1, -2]] = 2, 3, 7
    assert parameters.nbytes > 2**31
    with zipfile.ZipFile(tmp_path / "m.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("configuration.json", json.dumps(chain(dense(rows, units))))
        with archive.open("coefficients.bin", "w", force_zip64=True) as file:
            write_vector(file, parameters, "MIXED_DATA_TYPES")
    code = """
        import resource, sys, numpy, dl4j_import, dl4j_converters.fit.compiled_model
        def peak(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        before = peak()
        model = dl4j_import.load(sys.argv[1], compile=False)
        loaded = peak()
        y = model(numpy.arange(model.input_shape[1], dtype="float32")[None]).numpy()[0]
        dl4j_import.save(model, sys.argv[2], like=sys.argv[1])
        print([loaded - before, peak() - before, y[[0, -2, -1]].tolist(), float(y.sum())])
    """
    reading, writing, ends, total = json.loads(python(code, tmp_path / "m.zip", tmp_path / "o.zip"))
    print(f"peak memory / weights: {reading / parameters.nbytes}, {writing / parameters.nbytes}")
    assert (ends, total) == ([10, 7, 3 * (rows - 1)], 17 + 3 * (rows - 1))
    assert reading < 1.2 * parameters.nbytes
    with zipfile.ZipFile(tmp_path / "m.zip") as old, zipfile.ZipFile(tmp_path / "o.zip") as new:
        assert old.getinfo("coefficients.bin").CRC == new.getinfo("coefficients.bin").CRC
