import json
import zipfile

import keras
import numpy as np
import onnx
import onnxruntime
import pytest

import dl4j_import
from dl4j_import import ExportError, Quantization, ShapeError
from dl4j_import.cli import main
from dl4j_import.targets.quantization.calibration import batches
from dl4j_import.targets.quantization.result import (
    are_probabilities,
    mean_error,
    require_close,
    top_answers,
)
from dl4j_import.targets.quantization.rewriting import random_examples
from dl4j_import.targets.table import target_to_open
from helpers import SHAPES, activation, chain, dense, layer, model_zip, random

long = pytest.mark.long
FORMATS = [".onnx", ".tflite"]
W, B, X = random(300, 200) / 17, random(200, seed=1), random(40, 300, seed=2)


def wide():
    scores = dense(300, 200, layerName="scores", activationFn=activation("Identity"))
    flat = np.concatenate([W.ravel(order="F"), B])
    return dl4j_import.load(model_zip(chain(scores), flat), compile=False)


def run(path, **inputs):
    runner = target_to_open(path).open(path)
    results = runner.run([inputs[port.served_name] for port in runner.signature.inputs])
    return {port.served_name: y for port, y in zip(runner.signature.outputs, results, strict=True)}


def stored_labels(path):
    if path.suffix == ".onnx":
        return json.loads({x.key: x.value for x in onnx.load(path).metadata_props}["labels"])
    with zipfile.ZipFile(path) as archive:
        return archive.read("labels.txt").decode().splitlines()


@pytest.mark.parametrize("suffix", [".onnx", pytest.param(".tflite", marks=long)])
@pytest.mark.parametrize(
    ("kind", "data", "share", "most"),
    [
        pytest.param("float16", None, 0.52, 1e-3, marks=long),
        pytest.param("int8", None, 0.3, 0.02, marks=long),
        ("int8", X, 0.3, 0.04),
    ],
    ids=["float16", "int8", "calibrated"],
)
def test_a_file_shrinks_and_keeps_its_names_and_labels(kind, data, share, most, suffix, tmp_path):
    path, labels = tmp_path / f"model{suffix}", [str(i) for i in range(200)]
    result = dl4j_import.export(wide(), path, quantize=kind, calibration=data, labels=labels)
    assert list(tmp_path.iterdir()) == [path]
    assert result.size == path.stat().st_size < share * W.nbytes
    assert result.float32_size == pytest.approx(W.nbytes, rel=0.03)
    assert stored_labels(path) == labels
    actual, expected = run(path, input=X)["scores"], X @ W + B
    error = np.linalg.norm(actual - expected) / np.linalg.norm(expected)
    assert actual.dtype == np.float32 and 1e-5 < error < most
    assert result.calibrated == (data is not None)
    if result.calibrated:
        changed = (actual.argmax(1) != expected.argmax(1)).sum()
        assert (result.answers, result.changed_answers) == (40, changed)
        assert result.error == pytest.approx(error, rel=0.01)
    if suffix == ".onnx":
        assert onnx.load(path).graph.input[0].type.tensor_type.shape.dim[0].dim_param == "batch"


@long
@pytest.mark.parametrize("suffix", FORMATS)
def test_a_file_that_is_far_off_is_not_kept(suffix, tmp_path):
    # The first feature counts for nothing, but its range leaves no steps for the others.
    model = keras.Sequential([keras.Input([300]), keras.layers.Dense(200)])
    model.set_weights([W * (np.arange(300) > 0)[:, None], B / 100])
    data = X.copy()
    data[:, 0] *= 1e4
    with pytest.raises(ExportError, match=r"too far off.* of 40 top answers changed"):
        dl4j_import.export(model, tmp_path / f"m{suffix}", quantize="int8", calibration=data)
    assert list(tmp_path.iterdir()) == []


@long
@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("mode", ["float16", "int8", "calibrated"])
def test_word_indices_stay_exact_and_a_loop_shrinks(mode, suffix, tmp_path):
    keras.utils.set_random_seed(0)
    words = keras.Input([None], name="words")
    table = keras.layers.Embedding(
        3000, 8, embeddings_initializer=keras.initializers.RandomNormal(0, 1)
    )
    model = keras.Model(words, keras.layers.LSTM(96, name="last")(table(words)))
    x = np.random.default_rng(0).integers(2049, 3000, (20, 5)).astype(np.float32)
    path, kind = tmp_path / f"m{suffix}", mode.replace("calibrated", "int8")
    data = x if mode == "calibrated" else None
    if (suffix, kind) == (".onnx", "int8") and onnxruntime.__version__.startswith("1.16."):
        with pytest.raises(ExportError, match="upgrade onnxruntime"):
            dl4j_import.export(model, path, quantize=kind, calibration=data)
        return
    result = dl4j_import.export(model, path, quantize=kind, calibration=data)
    assert result.size < (0.6 if kind == "float16" else 0.4) * result.float32_size
    actual, expected = run(path, words=x)["last"], model(x).numpy()
    assert np.linalg.norm(actual - expected) < 0.05 * np.linalg.norm(expected)


@long
@pytest.mark.skipif(onnxruntime.__version__.startswith("1.16."), reason="it fails on loops")
@pytest.mark.parametrize("data", [None, random(20, 80, 6)], ids=["int8", "calibrated"])
@pytest.mark.parametrize("function", ["SoftSign", "TanH"], ids=["loop", "operation"])
def test_the_weights_of_a_graves_lstm_shrink_in_onnx(function, data, tmp_path):
    functions = {"activationFn": activation(function), "gateActivationFn": activation("Sigmoid")}
    network = chain(layer("GravesLSTM", nin=80, nout=128, **functions))
    model = dl4j_import.load(model_zip(network, random(81 * 512 + 128 * 515) / 20), compile=False)
    result = dl4j_import.export(model, tmp_path / "m.onnx", quantize="int8", calibration=data)
    assert result.size < 0.33 * result.float32_size
    x = random(3, 80, 9, seed=1)
    (actual,), expected = run(tmp_path / "m.onnx", input=x).values(), model(x).numpy()
    assert np.linalg.norm(actual - expected) < 0.03 * np.linalg.norm(expected)


@long
@pytest.mark.parametrize("suffix", FORMATS)
def test_convert_calibrates_on_image_files(suffix, tmp_path, capsys):
    path, classes = tmp_path / f"m{suffix}", SHAPES / "classes.txt"
    words = ["convert", SHAPES / "model.zip", "-o", path, "--quantize", "int8", "--labels", classes]
    words += ["--normalizer", "image", "--calibration", SHAPES / "pictures"]
    assert main(list(map(str, words))) == 0
    assert "0 of 16 top answers changed" in capsys.readouterr().out
    assert stored_labels(path) == classes.read_text().split()
    (scores,) = run(path, input=np.load(SHAPES / "images.npy") * 255).values()
    np.testing.assert_allclose(scores, np.load(SHAPES / "dl4j_output.npy"), atol=0.1)


@long
@pytest.mark.parametrize("name", ["rows.npy", "rows.csv"])
def test_convert_calibrates_on_arrays_and_tables(name, tmp_path, capsys):
    (tmp_path / "m.zip").write_bytes(model_zip(chain(dense(3, 2)), random(8)))
    np.save(tmp_path / "rows.npy", X[:, :3])
    np.savetxt(tmp_path / "rows.csv", X[:, :4], delimiter=",")
    words = ["convert", tmp_path / "m.zip", "-o", tmp_path / "m.onnx", "--quantize", "int8"]
    words += ["--calibration", tmp_path / name]
    if name.endswith("csv"):
        words += ["--label-column=-1", "--no-normalize"]
    assert main(list(map(str, words))) == 0
    assert "of 40 top answers changed" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "options", "error", "words"),
    [
        ("m.keras", {"quantize": "int8"}, ExportError, "only to ONNX and LiteRT"),
        ("m.onnx", {"quantize": "int4"}, ExportError, "not 'int4'"),
        ("m.onnx", {"calibration": X}, ExportError, "needs --quantize int8"),
        ("m.onnx", {"quantize": "int8", "calibration": X.T}, ShapeError, r"\[40\].*\[300\]"),
        ("m.onnx", {"quantize": "int8", "calibration": X * np.nan}, ShapeError, "NaN"),
        (
            "m.onnx",
            {"quantize": "int8", "calibration": np.full((2, 300), 1e60)},
            ShapeError,
            "beyond",
        ),
        ("m.onnx", {"quantize": "int8", "calibration": X * 0}, ShapeError, "only zeros"),
        ("m.onnx", {"quantize": "int8", "calibration": "photos"}, ShapeError, "Pipeline"),
    ],
)
def test_what_cannot_be_quantized_is_refused(name, options, error, words, tmp_path):
    with pytest.raises(error, match=words):
        dl4j_import.export(wide(), tmp_path / name, **options)


def test_the_command_says_what_is_wrong_with_its_flags(tmp_path, capsys):
    command = ["convert", str(SHAPES / "model.zip"), "--quantize", "int8", "-o"]
    assert main([*command, str(tmp_path / "m.zip")]) == 1
    assert "--quantize applies only to ONNX and LiteRT" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        main([*command, str(tmp_path / "m.onnx"), "--calibration", ""])
    assert "--calibration: the path is empty" in capsys.readouterr().err


def test_the_measures():
    assert mean_error([np.array([3.0]), np.array([5.0])], [np.array([3.0]), np.array([4.0])]) == 0.2
    assert mean_error([np.array([np.nan])], [np.array([1.0])]) == np.inf
    assert top_answers([np.array([[0.2], [0.7]])], -1).tolist() == [False, True]
    assert top_answers([np.array([[0.2], [7.0]])], -1).size == 0
    require_close(Quantization(1, 4, 0.1, 100, 5, calibrated=True), "int8", classifies=True)
    require_close(Quantization(1, 4, 0.1, 100, 50, calibrated=True), "int8", classifies=False)
    scores = np.array([[0.2, 0.8], [0.6, 0.4]])
    assert are_probabilities(scores, 1) and are_probabilities(np.log(scores), 1)
    assert not are_probabilities(scores, 0)
    for error, changed in [(0.1, 6), (0.2, 0)]:
        with pytest.raises(ExportError, match="too far off"):
            require_close(Quantization(1, 4, error, 100, changed, calibrated=True), "int8", True)


def test_calibration_arrays_go_to_the_inputs_that_they_name(tmp_path):
    inputs = [keras.Input([300], name=name) for name in ("in", "b")]
    model = keras.Model(inputs, keras.layers.Subtract()(inputs))
    np.savez(tmp_path / "named.npz", **{"b": X[:4], "in": X[4:8]})
    for data in (tmp_path / "named.npz", {"b": X[:4], "in_": X[4:8]}):
        (batch,) = batches(model, data)
        assert np.array_equal(batch["b"], X[:4].astype("f"))
        assert np.array_equal(batch["in_"], X[4:8].astype("f"))
    np.savez(tmp_path / "misspelled.npz", b=X[:4], inn=X[4:8])
    with pytest.raises(ShapeError, match="named 'b' is in the place of 'in_'"):
        batches(model, tmp_path / "misspelled.npz")


@long
def test_calibration_data_that_is_scaled_twice_is_refused(tmp_path):
    scaler = dl4j_import.Normalizer.image_scaler()
    model = dl4j_import.load(SHAPES / "model.zip", normalize=scaler, compile=False)
    with pytest.raises(ExportError, match="one answer to all"):
        data = SHAPES / "images.npy"
        dl4j_import.export(model, tmp_path / "m.onnx", quantize="int8", calibration=data)
    assert list(tmp_path.iterdir()) == []


@long
@pytest.mark.parametrize(
    ("suffix", "scale", "offset"), [(".tflite", 1, 1013), (".onnx", [1000, 1], 0)]
)
def test_a_column_that_is_rounded_away_is_noticed(suffix, scale, offset, tmp_path):
    model = keras.Sequential([keras.Input([300]), keras.layers.Dense(2)])
    model.set_weights([W[:, :2] * scale, B[:2] + offset])
    with pytest.raises(ExportError, match=r"Column \d of output .* varies by only"):
        dl4j_import.export(model, tmp_path / f"m{suffix}", quantize="int8", calibration=X)


@long
def test_masked_steps_are_not_counted_as_answers(tmp_path):
    steps, mask = keras.Input([None, 300]), keras.Input([None, 1])
    scores = keras.layers.Dense(3, "softmax")
    model = keras.Model([steps, mask], scores(steps) * mask)
    scores.set_weights([W[:, :3], B[:3] / 10])
    kept = np.arange(5)[:, None] < np.array([1, 2, 5, 1, 3, 1, 1, 4])[:, None, None]
    data = [X.reshape(8, 5, 300), kept]
    result = dl4j_import.export(model, tmp_path / "m.onnx", quantize="int8", calibration=data)
    assert result.answers == 18


@long
def test_calibration_data_that_is_too_large_is_refused(tmp_path):
    model = dl4j_import.load(SHAPES / "model.zip", compile=False)
    data = np.load(SHAPES / "images.npy") * 255
    with pytest.raises(ExportError, match=r"too large.*--no-check"):
        dl4j_import.export(model, tmp_path / "m.onnx", quantize="int8", calibration=data)


@pytest.mark.parametrize(("data_format", "axes"), [("source", (0, 2)), ("channels_last", (0, 1))])
def test_random_examples_lie_in_the_normalizers_range(data_format, axes):
    center, spread = np.array([1e5, -40, 0]), np.array([1e3, 5, 0.01])
    training = center + spread * np.array([[-1], [1]])
    functions = {"activationFn": activation("TanH"), "gateActivationFn": activation("Sigmoid")}
    source = model_zip(chain(layer("LSTM", nin=3, nout=2, **functions)), random(48))
    scaler = dl4j_import.Normalizer.standardize(training)
    model = dl4j_import.load(source, normalize=scaler, data_format=data_format, compile=False)
    (x,) = random_examples(model)
    assert np.all(np.abs(x.mean(axes) - center) < 0.3 * spread)
    np.testing.assert_allclose(x.std(axes), spread, rtol=0.3)


@long
def test_litert_calibrates_two_inputs_on_batches_of_unequal_sizes(tmp_path):
    ports, path = [keras.Input((150,), name=name) for name in "ab"], tmp_path / "model.tflite"
    scores = keras.layers.Dense(200, name="scores")
    model = keras.Model(ports, scores(keras.layers.Concatenate()(ports)))
    scores.set_weights([W, B])
    a, b = np.split(X, 2, axis=1)
    assert dl4j_import.export(model, path, quantize="int8", calibration=[a, b]).answers == 40
    assert mean_error([run(path, a=a, b=b)["scores"]], [X @ W + B]) < 0.04
