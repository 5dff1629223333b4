"""`verify` of a Keras model, against the real DL4J running its zip."""

import json

import keras
import numpy as np
import pytest

import dl4j_import
from dl4j_import.cli import main
from lifted_recorded import Case
from recorded import FIXTURES, LATEST

SEQUENCES = FIXTURES / "normalizers" / LATEST / "standardize_sequence_labels.zip"
IMAGES = FIXTURES / "normalizers" / LATEST / "standardize_image.zip"


@pytest.mark.java
@pytest.mark.parametrize("release", ["1.0.0-M2.1", "1.0.0-beta7"])
def test_a_keras_file(release, tmp_path, capsys):
    Case("several_outputs").model.save(path := tmp_path / "new.keras")
    assert main(["verify", str(path), "--dl4j", release, "--channels-first", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert [row["shape"] for row in printed["outputs"]] == [[3, 4], [3, 6], [3, 1]]
    assert printed["compared"]["files"][0]["path"] == str(path)


@pytest.mark.java
def test_a_zip_that_is_behind_its_model(tmp_path):
    case = Case("embedding_lstm")
    dl4j_import.save(case.model, path := tmp_path / "model.zip")
    options = {"exported": path, "dl4j": "M2.1", "inputs": case.arrays, "helpers": False}
    assert dl4j_import.verify(case.model, **options).ok
    last = case.model.layers[-1]
    last.bias.assign(last.bias + 0.01)
    assert dl4j_import.verify(case.model, **options).first_difference == last.name


@pytest.mark.java
def test_a_model_without_weights():
    model = keras.Model(x := keras.Input((2,)), keras.layers.UnitNormalization()(x))
    tiny = np.float32([[3e-9, -4e-9]])
    assert dl4j_import.verify(model, dl4j="M2.1", inputs=tiny, helpers=False).ok


def test_what_is_refused_before_java_starts():
    model = Case("conv1d_plain").model
    with pytest.raises(dl4j_import.ModelError, match="compared with the real DL4J"):
        dl4j_import.verify(model, compare_kernels=True)
    with pytest.raises(dl4j_import.ModelError, match="beside it only"):
        dl4j_import.verify(model, dl4j="M2.1", masks=True)
    with pytest.raises(dl4j_import.ModelError, match="in Keras's axis order"):
        dl4j_import.verify(model, dl4j="M2.1", inputs=np.ones((2, 3, 7)))
    with pytest.raises(dl4j_import.ModelError, match="only the normalizer in the zip"):
        dl4j_import.verify(model, dl4j="M2.1", normalize=True)


def untranslatable(model):
    return keras.Model(model.input, keras.layers.Lambda(lambda y: y, name="own")(model.output))


@pytest.mark.java
@pytest.mark.parametrize("data_format", [None, "channels_last"])
def test_a_zip_written_with_like_needs_no_translation(data_format, tmp_path):
    layout = {"data_format": data_format} if data_format else {}
    model = dl4j_import.load(SEQUENCES, normalize=False, **layout)
    model.weights[-1].assign(model.weights[-1] + np.arange(model.weights[-1].shape[0]))
    dl4j_import.save(model, path := tmp_path / "trained.zip", like=SEQUENCES)
    options = {"dl4j": "M2.1", "helpers": False, "channels_first": bool(data_format)}
    assert dl4j_import.verify(untranslatable(model), exported=path, **options).ok
    assert not dl4j_import.verify(untranslatable(model), exported=SEQUENCES, **options).ok


@pytest.mark.java
def test_a_normalizer_that_is_built_into_the_model():
    model = dl4j_import.load(SEQUENCES, normalize=True)
    options = {"exported": SEQUENCES, "dl4j": "M2.1", "helpers": False}
    without = dl4j_import.verify(model, **options)
    assert not without.ok
    assert "add --normalize" in without.notes[-1]
    assert dl4j_import.verify(model, normalize=True, **options).ok


def test_a_zip_with_another_axis_order_than_its_model():
    model = untranslatable(dl4j_import.load(IMAGES, normalize=False, data_format="channels_last"))
    with pytest.raises(dl4j_import.ModelError, match="add --channels-first"):
        dl4j_import.verify(model, exported=IMAGES, dl4j="M2.1")


@pytest.mark.java
def test_open_sizes_that_only_running_the_model_settles():
    image = keras.Input((None, None, 3))
    flat = keras.layers.Reshape((2,))(
        keras.layers.MaxPooling2D(9)(keras.layers.Conv2D(2, 3)(image))
    )
    assert dl4j_import.verify(keras.Model(image, flat), dl4j="M2.1", helpers=False).ok


@pytest.mark.java
def test_a_match_that_proves_little_says_so():
    dead = keras.layers.Dense(3, "relu", bias_initializer=keras.initializers.Constant(-100))
    model = keras.Model(x := keras.Input((2,)), dead(x))
    result = dl4j_import.verify(model, dl4j="M2.1", helpers=False)
    assert result.ok
    assert "shows little" in result.notes[-1]
