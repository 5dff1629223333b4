import json
import shutil
import warnings

import keras
import numpy as np
import pytest

import dl4j_import
from dl4j_converters.formats.dl4j.writing import model_zip as zip_writer
from dl4j_converters.normalizers.stated import serialized
from dl4j_import import ChoiceError, ExportError, Normalizer
from helpers import (
    SHAPES,
    assert_matches,
    chain,
    dense,
    model_zip,
    preprocessor,
    random,
    unzipped,
    zipped,
)
from packing import unpacked
from recorded import FIXTURES, LATEST, RECORDINGS, Recorded, recording_id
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
    assert unzipped(tmp_path / "out.zip") == unzipped(path)


def test_other_entries_are_kept(tmp_path):
    extra = {"objects/labels": b"\xac\xed", "normalizer.bin": b"anything", "means.bin": b"mine"}
    extra["docs/notes.txt"] = b"mine too"
    source = zipped({**unzipped(MODEL), **extra})
    dl4j_import.save(dl4j_import.load(source, normalize=False), tmp_path / "out.zip", like=source)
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


def two_layers(activation="TanH"):
    function = {"@class": f"org.nd4j.linalg.activations.impl.Activation{activation}"}
    layers = (dense(3, 5) | {"activationFn": function}, dense(5, 2))
    return model_zip(chain(*layers), np.random.default_rng(0).normal(size=32).astype("float32"))


def with_normalizer(source, normalizer):
    return zipped({**unpacked(source), "normalizer.bin": serialized(normalizer)})


def rescaled(model):
    x = inputs = keras.Input(model.input_shape[1:])
    for each in (keras.layers.Rescaling(0.5), *model.layers[1:]):
        x = each(x)
    return keras.Model(inputs, x)


def with_another_activation(model):
    model.layers[1].activation = keras.activations.relu
    return model


def with_one_more_output(model):
    return keras.Model(model.input, [model.output, model.layers[1].output])


@pytest.mark.parametrize("edit", [rescaled, with_another_activation, with_one_more_output])
def test_an_edited_model_does_not_replace_its_source(edit, tmp_path):
    (path := tmp_path / "model.zip").write_bytes(source := two_layers())
    with pytest.raises(ExportError, match="without `like`"):
        dl4j_import.save(edit(dl4j_import.load(path)), path, like=path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [source]


def test_a_sibling_with_the_same_parameters_is_refused(tmp_path):
    with pytest.raises(ExportError, match="is off by"):
        model = dl4j_import.load(two_layers())
        dl4j_import.save(model, tmp_path / "out.zip", like=two_layers("Sigmoid"))


def test_a_model_that_is_random_is_compared_by_its_layers(tmp_path):
    model = dl4j_import.load(source := two_layers())
    noisy = keras.Model(model.input, keras.layers.GaussianNoise(0.9)(model.output, training=True))
    with pytest.raises(ExportError, match="without `like`"):
        dl4j_import.save(noisy, tmp_path / "out.zip", like=source)


def test_a_warning_made_into_an_error_replaces_nothing(tmp_path):
    (path := tmp_path / "model.zip").write_bytes(source := two_layers())
    model = dl4j_import.load(path)
    model.set_weights([2 * each for each in model.get_weights()])
    model.compile("adam", "mse")
    strictly = warnings.catch_warnings(action="error", category=dl4j_import.ModelWarning)
    with strictly, pytest.raises(dl4j_import.ModelWarning):
        dl4j_import.save(model, path, like=path)
    assert path.read_bytes() == source


# The first column's size hides the last one from any comparison on random input.
OWN = Normalizer.standardize(np.float32([[1e6, 0, -1], [1e6 + 2, 4, 7]]))
OTHER = Normalizer.standardize(np.float32([[1e6, 0, -2], [1e6 + 2, 4, 8]]))


@pytest.mark.parametrize("normalize", [True, False])
def test_the_normalizer_must_be_the_models(normalize, tmp_path):
    own, other = (with_normalizer(two_layers(), each) for each in (OWN, OTHER))
    model = dl4j_import.load(own, normalize=normalize)
    with pytest.raises(ExportError, match="its normalizer is not"):
        dl4j_import.save(model, tmp_path / "out.zip", like=other)
    dl4j_import.save(model, tmp_path / "out.zip", like=own)
    assert unzipped(tmp_path / "out.zip") == unpacked(own)


def test_a_stated_normalizer_suits_only_a_zip_without_another(tmp_path):
    own = with_normalizer(two_layers(), OWN)
    dl4j_import.load(own, normalize=OTHER).save(tmp_path / "m.keras")
    model = keras.saving.load_model(tmp_path / "m.keras")
    with pytest.raises(ExportError, match="its normalizer is not"):
        dl4j_import.save(model, tmp_path / "out.zip", like=own)
    dl4j_import.save(model, tmp_path / "out.zip", like=two_layers())
    assert unzipped(tmp_path / "out.zip") == unpacked(two_layers())


def test_without_like_a_normalizer_that_was_left_out_comes_along(tmp_path):
    source = with_normalizer(two_layers(), OWN)
    dl4j_import.save(dl4j_import.load(source, normalize=False), tmp_path / "out.zip")
    assert unzipped(tmp_path / "out.zip")["normalizer.bin"] == serialized(OWN)
    dl4j_import.save(dl4j_import.load(source, normalize=True), tmp_path / "inside.zip")
    assert "normalizer.bin" not in unzipped(tmp_path / "inside.zip")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("conv2d", {"data_format": "channels_last", "swap_red_blue": True}),
        ("mask_bidirectional", {"dtype_policy": "mixed_bfloat16"}),
        ("lstm", {"carry_state": True}),
        ("dense_float", {"dtype_policy": "float64"}),
    ],
)
def test_the_options_of_load_are_no_edits(name, options, tmp_path):
    case = Recorded.named(name)
    dl4j_import.save(case.load(**options), tmp_path / "out.zip", like=case.path)
    ours, theirs = (dl4j_import.read(x).parameters for x in (tmp_path / "out.zip", case.path))
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)


def test_a_reopened_model_does_not_guess_its_release(tmp_path):
    case = Recorded.named("conv1d", "1.0.0-beta7")
    case.load().save(tmp_path / "m.keras")
    model = keras.saving.load_model(tmp_path / "m.keras")
    with pytest.raises(ChoiceError, match="dl4j_version"):
        dl4j_import.save(model, tmp_path / "out.zip", like=case.path)
    dl4j_import.save(model, tmp_path / "out.zip", like=case.path, dl4j_version=case.release)
    assert unzipped(tmp_path / "out.zip").items() <= unzipped(case.path).items()


@pytest.mark.parametrize("is_reopened", [False, True])
def test_java_restores_a_pretrained_table_as_it_was_loaded(is_reopened, tmp_path):
    words = Recorded(FIXTURES / "pretrained_embeddings" / LATEST / "words.zip", LATEST)

    def loaded(reading):
        model = words.load(pretrained_embeddings=reading)
        if is_reopened:
            model.save(tmp_path / "m.keras")
        return keras.saving.load_model(tmp_path / "m.keras") if is_reopened else model

    dl4j_import.save(loaded("as_restored"), tmp_path / "copy.zip", like=words.path)
    assert unzipped(tmp_path / "copy.zip").items() <= unzipped(words.path).items()
    dl4j_import.save(loaded("as_trained"), tmp_path / "new.zip", like=words.path)
    for again in (None, "as_restored"):
        restored = dl4j_import.load(tmp_path / "new.zip", pretrained_embeddings=again)
        assert_matches(restored(words.feed()), words.arrays("unsaved_output")[0])
