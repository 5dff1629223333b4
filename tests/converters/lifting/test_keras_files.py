"""`convert` from the files of Keras 2 and Keras 3. Keras 2 itself recorded its outputs."""

import shutil

import h5py
import keras
import numpy as np
import pytest
from keras import applications, layers, ops

import dl4j_import
from dl4j_import.cli import main
from dl4j_import.models.keras_sources import load_uncompiled
from helpers import assert_matches, random
from lifting_helpers import chain, in_dl4j, outputs
from recorded import TESTS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
KERAS_2 = TESTS / "data" / "keras2"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.zip"


@pytest.fixture
def convert(path, capsys):
    def run(source, status=0):
        result = main(["convert", str(source), "-o", str(path), "--force"])
        said = " ".join(capsys.readouterr().err.split())
        assert result == status, said
        return said

    return run


def recorded(name, kind):
    with np.load(KERAS_2 / f"{name}.npz") as arrays:
        return [arrays[key] for key in arrays.files if key.startswith(kind)]


def assert_gives_recorded(path, name):
    assert_matches(in_dl4j(path, *recorded(name, "input")), recorded(name, "output"))


@pytest.mark.parametrize(
    "name",
    [
        "branches.keras",
        *(
            pytest.param(name, marks=pytest.mark.long)
            for name in ["branches.h5", "image.h5", "recurrent.h5", "recurrent.keras"]
        ),
    ],
)
def test_a_keras_2_file_gives_the_outputs_of_keras_2(name, convert, path):
    said = convert(KERAS_2 / name)
    assert_gives_recorded(path, name.partition(".")[0])
    assert ("training settings are left out" in said) == name.startswith("recurrent")


def test_hdf5_that_is_named_keras(convert, path):
    convert(shutil.copy(KERAS_2 / "branches.h5", path.with_name("old.keras")))
    assert_gives_recorded(path, "branches")


@pytest.mark.java
def test_verify_holds_a_zip_to_the_hard_sigmoid_of_keras_2(path):
    source, options = KERAS_2 / "recurrent.keras", {"dl4j": "M2.1", "helpers": False}
    assert dl4j_import.verify(source, **options).ok
    model = load_uncompiled(source)
    model.layers[2].layer.activation = keras.activations.hard_sigmoid
    dl4j_import.save(model, path)
    assert not dl4j_import.verify(source, exported=path, **options).ok


def test_the_way_out_of_a_refused_keras_2_file_works(convert, path):
    said = convert(KERAS_2 / "own_operation.h5", 1)
    assert all(words in said for words in ("Keras 2", "tf.math.square", "set_weights"))
    model = chain(
        (3,), layers.Dense(4), lambda x: ops.square(ops.clip(0.2 * x + 0.5, 0, 1)), layers.Dense(2)
    )
    model.set_weights(recorded("own_operation", "weight"))
    dl4j_import.save(model, path)
    assert_gives_recorded(path, "own_operation")


def test_the_mirrored_kernels_of_theano_are_refused(convert, path):
    with h5py.File(source := shutil.copy(KERAS_2 / "image.h5", path.parent), "r+") as file:
        file.attrs["backend"] = "theano"
    assert "mirrored" in convert(source, 1)


def test_an_h5_file_of_keras_3(convert, path):
    model, x = chain((3,), layers.Dense(4, "hard_sigmoid"), layers.Dense(2)), random(2, 3)
    model.compile("adam", "mse")
    model.save(source := path.with_name("new.h5"))
    assert "training settings are left out" in convert(source)
    assert_matches(in_dl4j(path, x), outputs(model, x))


def test_an_axis_that_keras_forgets_in_an_h5_file(convert, path):
    def build():
        return chain((4, 3), layers.Dense(2), layers.UnitNormalization([1, 2]))

    model, x = build(), random(2, 4, 3)
    model.weights[0].assign(random(3, 2, seed=7))
    model.save(source := path.with_name("new.h5"))
    assert "forgets the axis" in convert(source, 1)
    (again := build()).load_weights(source)
    again.save(source := path.with_name("new.keras"))
    convert(source)
    assert_matches(in_dl4j(path, x), outputs(model, x))


def test_indexing_after_a_reload(convert, path):
    model = chain((4, 5, 3), applications.vgg16.preprocess_input, lambda x: x[:, -1, 1:, None])
    model.save(source := path.with_name("new.keras"))
    convert(source)
    assert_matches(in_dl4j(path, x := random(2, 4, 5, 3)), outputs(model, x))


@pytest.mark.parametrize("name", ["branches.keras", "branches.h5"])
def test_a_file_that_is_cut_short(name, convert, path):
    (source := path.with_name(name)).write_bytes((KERAS_2 / name).read_bytes()[:3000])
    assert "cut short" in convert(source, 1)


def test_a_file_of_weights(convert, path):
    chain((3,), layers.Dense(2)).save_weights(source := path.with_name("new.weights.h5"))
    assert "no layers" in convert(source, 1)


@pytest.mark.parametrize("suffix", [".keras", ".h5"])
def test_the_way_out_of_a_lambda_works(suffix, convert, path):
    model, x = (
        chain((3,), layers.Lambda(lambda x: x + 1, name="plus"), layers.Dense(2)),
        random(2, 3),
    )
    model.weights[0].assign(random(3, 2, seed=7))
    model.save(source := path.with_name(f"new{suffix}"))
    said = convert(source, 1)
    assert "'Lambda plus'" in said
    assert "keras.ops" in said
    (again := chain((3,), lambda x: x + 1, layers.Dense(2))).load_weights(source)
    dl4j_import.save(again, path)
    assert_matches(in_dl4j(path, x), outputs(model, x))


def quartic(labels, results):
    return (labels - results) ** 4


def test_a_loss_of_ones_own_is_named(convert, path):
    (model := chain((3,), layers.Dense(2))).compile("sgd", quartic)
    model.save(source := path.with_name("new.keras"))
    assert "its loss 'quartic'" in convert(source)
