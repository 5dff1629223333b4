import json
import shutil

import keras
import numpy as np
import pytest

import dl4j_import
from dl4j_converters.formats.dl4j.writing import model_zip as zip_writer
from dl4j_import import ExportError
from helpers import SHAPES, chain, dense, model_zip, preprocessor, random, unzipped, zipped
from recorded import FIXTURES, RECORDINGS, recording_id
from trained import TRAINING

pytestmark = pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
MODEL = SHAPES / "model.zip"
UNTRAINED = [
    *RECORDINGS.glob("*/batch_norm_eps.zip"),
    *RECORDINGS.glob("1.0.0-M2.1/*_half.zip"),
    *(
        RECORDINGS / "1.0.0-M2.1" / f"{name}.zip"
        for name in ("graves_bidirectional", "capsules", "prelu_image")
    ),
    *TRAINING.glob("*/resume.zip"),
    TRAINING / "1.0.0-M2.1" / "layer_vae.zip",
]


@pytest.mark.parametrize("path", sorted(UNTRAINED), ids=recording_id)
def test_without_training_the_entries_keep_their_bytes(path, tmp_path):
    dl4j_import.save(dl4j_import.load(path), tmp_path / "out.zip", like=path)
    ours, theirs = unzipped(tmp_path / "out.zip"), unzipped(path)
    assert ours == {name: data for name, data in theirs.items() if "/" not in name}


def test_other_entries_are_kept(tmp_path):
    extra = {"objects/labels": b"\xac\xed", "normalizer.bin": b"anything", "means.bin": b"mine"}
    source = zipped({**unzipped(MODEL), **extra})
    dl4j_import.save(dl4j_import.load(source), tmp_path / "out.zip", like=source)
    assert unzipped(tmp_path / "out.zip").items() >= extra.items()


@pytest.mark.parametrize("suffix", [".json", ".yaml"])
def test_from_two_loose_files(suffix, tmp_path):
    path = FIXTURES / "configs" / "0.9.1" / f"graph{suffix}"
    weights = path.with_suffix(".bin")
    dl4j_import.save(
        dl4j_import.load(path, weights=weights), tmp_path / "out.zip", like=path, weights=weights
    )
    entries = unzipped(tmp_path / "out.zip")
    assert entries["coefficients.bin"] == weights.read_bytes()
    assert json.loads(entries["configuration.json"]) == json.loads(
        path.with_suffix(".json").read_bytes()
    )


@pytest.mark.parametrize(
    "options", [{}, {"input_shapes": (1, 16, 16), "data_format": "channels_last"}]
)
def test_from_a_keras_file(options, tmp_path):
    dl4j_import.export(dl4j_import.load(MODEL, compile=False, **options), tmp_path / "m.keras")
    model = keras.saving.load_model(tmp_path / "m.keras")
    model.set_weights([2 * each for each in model.get_weights()])
    dl4j_import.save(model, tmp_path / "out.zip", like=MODEL)
    np.testing.assert_array_equal(
        dl4j_import.read(tmp_path / "out.zip").parameters, 2 * dl4j_import.read(MODEL).parameters
    )


def test_over_the_source_itself_whole_or_not_at_all(tmp_path, monkeypatch):
    path = shutil.copy(MODEL, tmp_path / "model.zip")
    model = dl4j_import.load(path)
    model.set_weights([0 * each + 1 for each in model.get_weights()])

    def fail(file, *_):
        file.write(b"half")
        raise OSError(28, "No space left")

    with monkeypatch.context() as patch:
        patch.setattr(zip_writer, "write_vector", fail)
        with pytest.raises(ExportError, match="No space left"):
            dl4j_import.save(model, path, like=path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [MODEL.read_bytes()]
    dl4j_import.save(model, path, like=path)
    assert (dl4j_import.read(path).parameters == 1).all()


def test_another_file_is_replaced_only_when_asked(tmp_path):
    (tmp_path / "out.zip").write_bytes(b"old")
    with pytest.raises(ExportError, match="already exists"):
        dl4j_import.save(dl4j_import.load(MODEL), tmp_path / "out.zip", like=MODEL)


def test_a_model_that_does_not_fit_is_refused(tmp_path):
    source = model_zip(chain(dense(2, 3)), random(9))
    model = dl4j_import.load(source)
    with pytest.raises(ExportError, match="other parameters"):
        dl4j_import.save(model, tmp_path / "out.zip", like=MODEL)
    grown = keras.Model(model.input, keras.layers.Dense(1, name="head")(model.output))
    with pytest.raises(ExportError, match="'head' has weights"):
        dl4j_import.save(grown, tmp_path / "out.zip", like=source)


def test_a_value_that_overflows_half_is_refused(tmp_path):
    source = model_zip(chain(dense(2, 3)), random(9))
    halved = model_zip(chain(dense(2, 3)), random(9).astype("float16"))
    model = dl4j_import.load(source)
    model.set_weights([each + 1e6 for each in model.get_weights()])
    with pytest.raises(ExportError, match="overflow float16"):
        dl4j_import.save(model, tmp_path / "out.zip", like=halved)


def test_a_reopened_model_knows_its_layout_where_its_shapes_do_not_tell(tmp_path):
    flatten = preprocessor("CnnToFeedForward", inputHeight=3, inputWidth=3, numChannels=3)
    parameters = random(27 * 2 + 2)
    source = model_zip(chain(dense(27, 2), preprocessors={"0": flatten}), parameters)
    for data_format in ("source", "channels_last"):
        dl4j_import.load(source, data_format=data_format, compile=False).save(tmp_path / "m.keras")
        reopened = keras.saving.load_model(tmp_path / "m.keras")
        dl4j_import.save(reopened, tmp_path / "m.zip", like=source, overwrite=True)
        np.testing.assert_array_equal(dl4j_import.read(tmp_path / "m.zip").parameters, parameters)


def test_a_files_name_does_not_pass_for_the_mark_of_a_layout(tmp_path):
    flatten = preprocessor("CnnToFeedForward", inputHeight=3, inputWidth=3, numChannels=3)
    parameters, source = random(27 * 2 + 2), tmp_path / "net_channels_last.zip"
    source.write_bytes(model_zip(chain(dense(27, 2), preprocessors={"0": flatten}), parameters))
    dl4j_import.load(source, compile=False).save(tmp_path / "m.keras")
    dl4j_import.save(keras.saving.load_model(tmp_path / "m.keras"), tmp_path / "m.zip", like=source)
    np.testing.assert_array_equal(dl4j_import.read(tmp_path / "m.zip").parameters, parameters)
