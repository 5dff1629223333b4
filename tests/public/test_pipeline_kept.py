"""A Keras model or file as the model of a pipeline."""

import json
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest
from PIL import Image

import dl4j_import
from dl4j_import import ChoiceError, ModelError, Normalizer, Pipeline, Sentences, Table, node
from dl4j_import.models.facts import stated_facts

SAMPLES = Path(__file__).parents[2] / "samples"
SHAPES, TABLE, TEXT = (SAMPLES / name for name in ("shapes", "table", "text"))
PICTURES = sorted((SHAPES / "pictures").glob("*/*.png"), key=lambda path: path.name)


def scores(pipeline, items):
    return np.stack([each.scores for each in pipeline.predict(items)])


def exported(model, path):
    dl4j_import.export(model, path, check=False)
    return path


def without(path, *names):
    older = path.with_name("older.keras")
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(older, "w") as target:
        for name in set(source.namelist()) - set(names):
            target.writestr(name, source.read(name))
    return older


def asked(*arguments, **options):
    with pytest.raises(ChoiceError) as caught:
        Pipeline(*arguments, **options)
    return [each.option for each in caught.value.choices]


def test_a_file_keeps_the_size_of_images_the_scaling_and_the_labels(tmp_path):
    options = {"normalize": Normalizer.image_scaler(), "labels": SHAPES / "classes.txt"}
    source = Pipeline(SHAPES / "model.zip", compile=False, **options)
    path = exported(source, tmp_path / "shapes.keras")
    kept = Pipeline(path)
    assert (kept.loader, kept.labels) == (source.loader, source.labels)
    np.testing.assert_allclose(
        scores(kept, PICTURES), np.load(SHAPES / "dl4j_output.npy"), atol=1e-5
    )
    with pytest.raises(ModelError, match="normalizer is built in"):
        Pipeline(kept.model, **options)
    assert Pipeline(without(path, "facts.json")).labels == source.labels


def test_a_normalizer_that_was_left_out_is_asked_for_and_built_in(tmp_path):
    model = dl4j_import.load(SHAPES / "model.zip", compile=False)
    assert asked(model) == ["normalize"]
    kept = Pipeline(exported(model, tmp_path / "m.keras"), normalize=Normalizer.image_scaler())
    np.testing.assert_allclose(
        scores(kept, PICTURES), np.load(SHAPES / "dl4j_output.npy"), atol=1e-5
    )


def test_leaving_out_the_zips_own_normalizer_does_not_settle_the_scaling():
    model = dl4j_import.load(TABLE / "model.zip", normalize=False, compile=False)
    assert asked(model, loader=Table(label=2)) == ["normalize"]


@pytest.mark.long
@pytest.mark.parametrize("masks", [False, True])
def test_sentences_give_dl4js_scores_in_another_layout(tmp_path, masks):
    model = dl4j_import.load(
        TEXT / "model.zip", data_format="channels_last", masks=masks, compile=False
    )
    loader = Sentences(TEXT / "vectors.txt", max_length=8, preprocessor="common")
    kept = Pipeline(exported(model, tmp_path / "text.keras"), loader=loader)
    found = scores(kept, TEXT / "sentences.txt")
    np.testing.assert_allclose(found, np.load(TEXT / "scores.npy"), atol=1e-5)


def test_a_rebuilt_model_is_told_its_facts_as_text():
    source = Pipeline(TABLE / "model.zip", loader=Table(label=2), compile=False).model
    model = keras.Model(source.input, source.output)
    model.dl4j_facts = json.dumps(stated_facts(source))
    kept = Pipeline(model, loader=Table(label=2))
    assert kept.model is model
    found = scores(kept, TABLE / "data.csv")
    np.testing.assert_allclose(found, np.load(TABLE / "scores.npy"), atol=1e-5)


@pytest.mark.filterwarnings("ignore:there are no parameters")
def test_an_untrained_file_predicts_only_once_its_weights_change(tmp_path):
    builder = dl4j_import.GraphBuilder().add_inputs("x")
    network = (
        builder.append_layer("y", node("DenseLayer", n_in=4, n_out=3)).set_outputs("y").build()
    )
    path = exported(dl4j_import.load(network, compile=False), tmp_path / "m.keras")
    for file in (path, without(path, "facts.json")):
        kept = Pipeline(file, loader=Table(label=2))
        with pytest.raises(ModelError, match="cannot predict"):
            kept.predict(TABLE / "data.csv")
    kept.model.set_weights([each + 1 for each in kept.model.get_weights()])
    assert kept.predict(TABLE / "data.csv")


def test_a_foreign_model_is_asked_for_its_axes_colours_and_scaling(tmp_path):
    pixels = np.random.default_rng(1).integers(0, 256, (4, 5, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    model = keras.Sequential([keras.Input((4, 5, 3)), keras.layers.Flatten()])
    assert asked(model) == ["data_format", "swap_red_blue"]
    assert asked(model, data_format="channels_last") == ["swap_red_blue", "normalize"]
    for is_rgb, expected in ((True, pixels), (False, pixels[..., ::-1])):
        options = {"swap_red_blue": is_rgb, "normalize": False, "dl4j_version": "1.0.0-M2.1"}
        kept = Pipeline(model, data_format="channels_last", **options)
        np.testing.assert_array_equal(scores(kept, tmp_path / "a.png")[0], expected.ravel())


def test_an_option_for_converting_is_refused():
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(2)])
    with pytest.raises(ModelError, match="dtype_policy applies only where"):
        Pipeline(model, dtype_policy="float64")


def test_a_function_does_not_settle_a_foreign_models_colours():
    model = keras.Sequential([keras.Input((4, 5, 3)), keras.layers.Flatten()])
    Pipeline(model, loader=np.load, data_format="channels_last", normalize=False)
    stored = keras.Model(model.inputs[0], model.outputs[0])
    stored.dl4j_facts = json.dumps(stated_facts(model))
    assert asked(stored) == ["swap_red_blue"]
