"""A model whose sizes are out of all proportion is refused before they cost memory."""

import json
import zipfile

import h5py
import keras
import pytest
from keras import layers

import dl4j_import
from dl4j_import import FileFormatError, GraphBuilder, node
from dl4j_import.cli import main
from dl4j_import.models.keras_sources import load_compiled, load_uncompiled
from helpers import SHAPES
from recorded import TESTS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SUFFIXES = [".keras", ".h5"]


def saved(path, shape, *parts):
    keras.Sequential([keras.Input(shape), *parts]).save(path)
    return path


def with_units(source, path, units):
    def changed(text):
        hook = lambda tree: tree | {"units": units} if "units" in tree else tree  # noqa: E731
        return json.dumps(json.loads(text, object_hook=hook))

    if h5py.is_hdf5(source):
        path.write_bytes(source.read_bytes())
        with h5py.File(path, "r+") as file:
            file.attrs["model_config"] = changed(file.attrs["model_config"])
        return path
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, changed(old.read(name)) if name == "config.json" else old.read(name))
    return path


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("release", [2, 3])
def test_weights_are_held_to_the_bytes_that_are_there(release, suffix, tmp_path):
    source = TESTS / "data" / "keras2" / f"branches{suffix}"
    if release == 3:
        source = saved(tmp_path / f"sound{suffix}", (4,), layers.Dense(3))
    path, add_weight = with_units(source, tmp_path / f"big{suffix}", 10**7), layers.Layer.add_weight
    for load in load_compiled, load_uncompiled:
        with pytest.raises(FileFormatError, match="parameters or more, but the limit is what its"):
            load(path)
    assert layers.Layer.add_weight is add_weight


def test_the_limit_on_parameters_holds_for_a_sound_file(tmp_path):
    path = saved(tmp_path / "model.keras", (4,), layers.Dense(3))
    with dl4j_import.limits(parameters=14), pytest.raises(FileFormatError, match="parameters=N"):
        load_uncompiled(path)
    with dl4j_import.limits(parameters=15):
        assert load_uncompiled(path).count_params() == 15


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("shape", "layer", "found"),
    [
        ((10**7, 3), lambda: layers.LSTM(2), "10,000,000 time steps"),
        ((12000, 12000, 1), lambda: layers.Conv2D(2, 3), "287,904,008 values"),
        ((8, 8, 1), lambda: keras.Sequential([layers.UpSampling2D(10**4)]), "6,400,000,000 values"),
    ],
)
def test_a_huge_tensor_is_refused_with_file_and_limit(
    shape, layer, found, suffix, tmp_path, capsys
):
    path = saved(tmp_path / f"big{suffix}", shape, layer())
    for command in ["convert", "-o", str(tmp_path / "out.zip")], ["verify", "--dl4j", "1.0.0-M2.1"]:
        assert main([command[0], str(path), *command[1:]]) == 1
        said = capsys.readouterr().err
        assert path.name in said
        assert found in said
        assert "tensor_values=N" in said


def test_examples_for_a_dl4j_model_are_held_to_the_limit(tmp_path, capsys):
    path = tmp_path / "out.keras"
    command = ["convert", str(SHAPES / "model.zip"), "-o", str(path), "--no-normalize"]
    assert main([*command, "--limit", "tensor_values=300"]) == 1
    said = capsys.readouterr().err
    assert "model.zip: " in said
    assert "tensor_values=N" in said
    assert not path.exists()


def test_a_stated_length_is_held_to_the_limit():
    builder = GraphBuilder().add_inputs("x").append_layer("it", node("LSTM", n_in=3, n_out=2))
    network = builder.set_outputs("it").build()
    with pytest.raises(FileFormatError, match="'it' runs for 10,000,000 time steps"):
        dl4j_import.verify(network, compare_kernels=True, input_shapes=[(3, 10**7)])
