"""A configuration finds its parameters, and a model that has lost them is refused."""

import gzip
import json
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest

import dl4j_import
from dl4j_import import ChoiceError, FileFormatError, ModelWarning
from dl4j_import.cli import main
from dl4j_import.models.lineage import is_untrained
from helpers import assert_matches, chain, dense, model_zip, random, vector, zipped

TREE = chain(dense(3, 2))
PARAMETERS, X = random(8), random(4, 3, seed=1)
EXPECTED = X @ PARAMETERS[:6].reshape((3, 2), order="F") + PARAMETERS[6:]


def folder_of(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(json.dumps(data).encode() if isinstance(data, dict) else data)
    return folder


@pytest.mark.parametrize(
    "others",
    [
        {"params.bin": vector(PARAMETERS)},
        {"params.gz": gzip.compress(vector(PARAMETERS))},
        {"params.bin": vector(PARAMETERS), "copy": vector(PARAMETERS), "notes.txt": b"hello"},
        {"params.bin": vector(PARAMETERS), "updater.bin": vector(random(8, seed=2))},
        {"params.bin": vector(PARAMETERS), "mean.bin": vector(random(3))},
        {"params.bin": vector(PARAMETERS), "later.json": TREE | {"iterationCount": 9}},
        {"params.bin": vector(PARAMETERS), "wider.json": chain(dense(3, 5))},
    ],
    ids=lambda files: list(files)[-1],
)
def test_the_parameters_beside_a_configuration_are_taken(others, tmp_path):
    path = folder_of(tmp_path, {"conf.json": TREE, **others}) / "conf.json"
    np.testing.assert_array_equal(dl4j_import.read(path).parameters, PARAMETERS)
    assert dl4j_import.describe(path).weights is not None


def test_convert_takes_them_too(tmp_path):
    folder_of(tmp_path, {"conf.json": TREE, "params.bin": vector(PARAMETERS)})
    assert main(["convert", str(tmp_path / "conf.json"), "-o", str(tmp_path / "m.keras")]) == 0
    assert_matches(keras.saving.load_model(tmp_path / "m.keras")(X), EXPECTED)


def test_convert_never_writes_over_the_parameters_that_it_found(tmp_path, capsys):
    folder_of(tmp_path, {"conf.json": TREE, "params.npz": vector(PARAMETERS)})
    output = tmp_path / "params.npz"
    assert main(["convert", str(tmp_path / "conf.json"), "-o", str(output), "--force"]) == 1
    assert "would replace" in capsys.readouterr().err
    assert output.read_bytes() == vector(PARAMETERS)


@pytest.mark.parametrize(
    ("other", "names"),
    [
        ({"latest.bin": vector(random(8, seed=2))}, ["best.bin", "latest.bin"]),
        ({"rival.json": chain(dense(1, 4))}, ["best.bin"]),
    ],
)
def test_a_pairing_in_doubt_is_asked_for(other, names, tmp_path):
    folder_of(tmp_path, {"conf.json": TREE, "best.bin": vector(PARAMETERS), **other})
    with pytest.raises(ChoiceError) as caught:
        dl4j_import.load(tmp_path / "conf.json")
    (choice,) = [each for each in caught.value.choices if each.option == "weights"]
    assert [each.value for each in choice.candidates] == [str(tmp_path / name) for name in names]
    found = dl4j_import.read(tmp_path / "conf.json", weights=choice.candidates[0].value)
    np.testing.assert_array_equal(found.parameters, PARAMETERS)


def test_a_damaged_file_beside_it_is_refused(tmp_path):
    folder_of(tmp_path, {"conf.json": TREE, "params.bin": vector(PARAMETERS)[:-5]})
    with pytest.raises(FileFormatError, match=r"params\.bin"):
        dl4j_import.read(tmp_path / "conf.json")


def test_a_configuration_alone_is_untrained_until_its_weights_change(tmp_path):
    folder_of(tmp_path, {"conf.json": TREE, "mean.bin": vector(random(3))})
    with pytest.warns(ModelWarning, match="untrained"):
        model = dl4j_import.load(tmp_path / "conf.json", compile=False)
    assert is_untrained(model)
    model.weights[1].assign(PARAMETERS[6:])
    assert not is_untrained(model)
    assert not is_untrained(dl4j_import.load(model_zip(TREE, PARAMETERS), compile=False))


UNZIPPED = {"model/configuration.json": TREE, "model/coefficients.bin": vector(PARAMETERS)}


@pytest.mark.parametrize(
    "trained", [{"model.zip": model_zip(TREE, PARAMETERS)}, UNZIPPED, {"p": vector(PARAMETERS)}]
)
def test_a_folder_gives_the_trained_form_of_its_configuration(trained, tmp_path):
    folder_of(tmp_path, {"configuration.json": TREE, **trained})
    np.testing.assert_array_equal(dl4j_import.read(tmp_path).parameters, PARAMETERS)


@pytest.mark.parametrize("files", [{"configuration.json": TREE}, UNZIPPED])
def test_a_folder_with_two_different_models_is_refused(files, tmp_path):
    folder_of(tmp_path, {**files, "other.zip": model_zip(chain(dense(1, 4)), PARAMETERS)})
    with pytest.raises(FileFormatError, match=r"several models.*other\.zip"):
        dl4j_import.read(tmp_path)


def test_a_zip_that_lost_its_parameters_is_refused_but_described():
    source = zipped({"configuration.json": json.dumps(TREE)})
    with pytest.raises(FileFormatError, match=r"lost its coefficients\.bin"):
        dl4j_import.load(source)
    assert "lost its coefficients.bin" in dl4j_import.describe(source).unsupported[0]
    found = dl4j_import.read(source, weights=vector(PARAMETERS))
    np.testing.assert_array_equal(found.parameters, PARAMETERS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"), (b"", "is empty")],
)
def test_a_placeholder_for_the_parameters_gives_no_untrained_model(content, cause, tmp_path):
    folder_of(tmp_path, {"conf.json": TREE, "params.bin": content})
    with pytest.raises(FileFormatError, match=f"params.bin.*{cause}"):
        dl4j_import.read(tmp_path / "conf.json")


def test_an_unzipped_models_normalizer_is_found_from_its_configuration(tmp_path):
    with zipfile.ZipFile(Path(__file__).parents[4] / "samples/table/model.zip") as archive:
        archive.extractall(tmp_path)
    with pytest.raises(ChoiceError, match="STANDARDIZE normalizer"):
        dl4j_import.load(tmp_path / "configuration.json")


def test_a_zip_that_was_written_from_a_configuration_stays_untrained(tmp_path, capsys):
    folder_of(tmp_path, {"conf.json": TREE, "rows.csv": b"1,2,3\n"})
    drawn = str(tmp_path / "drawn.zip")
    assert main(["convert", str(tmp_path / "conf.json"), "-o", drawn]) == 0
    assert main(["predict", drawn, str(tmp_path / "rows.csv"), "--no-normalize"]) == 1
    assert "would be random" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
@pytest.mark.parametrize("name", ["m.keras", "m.h5"])
def test_the_untrained_mark_survives_the_way_through_keras(name, tmp_path):
    dl4j_import.export(dl4j_import.load(TREE, compile=False), tmp_path / name)
    assert main(["convert", str(tmp_path / name), "-o", str(tmp_path / "m.zip")]) == 0
    assert is_untrained(dl4j_import.load(tmp_path / "m.zip", compile=False))
