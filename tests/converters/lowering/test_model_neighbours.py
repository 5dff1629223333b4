"""Files in a model's folder that leave open what is meant."""

import gzip

import pytest

import dl4j_import
from dl4j_import.cli import main
from helpers import assert_matches, unzipped, zipped
from recorded import FIXTURES, Recorded

NORMALIZERS = FIXTURES / "normalizers" / "1.0.0-M2.1"
SOURCE = NORMALIZERS / "standardize_vector.zip"


@pytest.fixture
def model(tmp_path):
    entries = unzipped(SOURCE)
    del entries["normalizer.bin"]
    (tmp_path / "model.zip").write_bytes(zipped(entries))
    return tmp_path / "model.zip"


@pytest.mark.parametrize("name", ["normalizer.bin", "z stats.bin"])
def test_a_normalizer_beside_the_zip_is_asked_about_also_among_many_files(name, model):
    for index in range(150):
        model.with_name(f"normal_{index}.png").touch()
    model.with_name(name).write_bytes(unzipped(SOURCE)["normalizer.bin"])
    with pytest.raises(dl4j_import.ChoiceError, match="lies beside") as caught:
        dl4j_import.load(model)
    (choice,) = caught.value.choices
    recorded, loaded = (
        Recorded(SOURCE),
        dl4j_import.load(model, normalize=choice.candidates[0].value),
    )
    assert_matches(loaded(recorded.feed()), recorded.outputs)
    assert len(dl4j_import.load(model, normalize=False).layers) < len(loaded.layers)


def test_convert_and_predict_ask_once(model, capsys):
    model.with_name("scaler").write_bytes(unzipped(SOURCE)["normalizer.bin"])
    (rows := model.with_name("rows.csv")).write_text("1,2,3\n")
    for words in (["convert", model, "-o", model.with_suffix(".keras")], ["predict", model, rows]):
        assert main(list(map(str, words))) != 0
        said = capsys.readouterr().err
        assert "lies beside" in said and said.count("--no-normalize") == 1


def test_a_normalizer_for_other_inputs_is_not_asked_about(model):
    other = unzipped(NORMALIZERS / "multi_standardize.zip")["normalizer.bin"]
    model.with_name("normalizer.bin").write_bytes(other)
    model.with_name("data.gz").write_bytes(gzip.compress(SOURCE.read_bytes())[:99])
    assert not dl4j_import.describe(model).choices


def test_a_configuration_beside_its_trained_zip_is_refused(model):
    configuration = model.with_name("configuration.json")
    configuration.write_bytes(unzipped(SOURCE)["configuration.json"])
    with pytest.raises(dl4j_import.ModelError, match=r"model\.zip beside it is a trained model"):
        dl4j_import.load(configuration)
    untrained = zipped({**unzipped(model), "untrained.txt": b""})
    for other in (untrained, (NORMALIZERS / "multi_standardize.zip").read_bytes()):
        model.write_bytes(other)
        assert not dl4j_import.describe(configuration).unsupported
