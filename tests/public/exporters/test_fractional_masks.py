"""A mask or weight other than 0 and 1 is refused wherever the model has gone."""

import pickle
import runpy

import keras
import numpy as np
import pytest
import tensorflow as tf

import dl4j_import
import dl4j_layers
from generated_source import assert_passes_ruff
from helpers import assert_matches, python, random
from recorded import Recorded
from runtimes import run_export, run_litert
from trained import Trained

REFUSED = (ValueError, tf.errors.InvalidArgumentError)


def halved(recorded):
    return [*recorded.inputs, *(mask / 2 for mask in recorded.masks.values())]


def reopened(model, folder):
    model.save(folder / "net.keras")
    return keras.saving.load_model(folder / "net.keras")


def from_source(model, folder):
    dl4j_import.export(model, folder / "net.py")
    return runpy.run_path(str(folder / "net.py"))["load_model"]()


COPIES = {
    "clone": lambda model, _: keras.models.clone_model(model),
    "pickle": lambda model, _: pickle.loads(pickle.dumps(model)),
    "file": reopened,
    "source": from_source,
}


# With such a mask, the real DL4J gave other outputs than the same graph without the check.
@pytest.mark.parametrize(
    "name",
    [
        "mask_dense_after_lstm",
        "mask_last_step_vertex",
        *(
            pytest.param(name, marks=pytest.mark.long)
            for name in ("mask_global_pool", "mask_merge", "image_mask_sentence")
        ),
    ],
)
def test_a_feature_mask_is_refused(name):
    recorded = Recorded.named(name)
    with pytest.raises(REFUSED, match="other values than 0 and 1"):
        recorded.load()(halved(recorded))


def test_a_model_that_ignores_its_mask_has_no_check():
    layers = Recorded.named("mask_lstm").load().layers
    assert not any(isinstance(layer, dl4j_layers.BinaryMasks) for layer in layers)


@pytest.mark.long
def test_the_check_does_not_stop_a_model_from_going_back_to_dl4j(tmp_path):
    recorded = Recorded.named("image_mask_examples")
    dl4j_import.save(recorded.load(), tmp_path / "back.zip")
    assert_matches(
        [dl4j_import.load(tmp_path / "back.zip", compile=False)(recorded.feed())], recorded.outputs
    )


def with_heads(folder, *activations):
    """A DL4J zip that takes the last step, which loses a NaN in the mask."""
    x = keras.Input((5, 3), name="input")
    last = keras.layers.LSTM(4)(x)
    heads = [keras.layers.Dense(2, each, name=each)(last) for each in activations]
    model = keras.Model(x, heads)
    model.compile("sgd", ["mse"] * len(heads))
    dl4j_import.save(model, folder / "heads.zip")
    return folder / "heads.zip"


@pytest.mark.long
@pytest.mark.parametrize("activations", [["relu"], ["sigmoid", "relu"]])
def test_the_check_keeps_the_output_names_and_the_order_of_weights(activations, tmp_path):
    path = with_heads(tmp_path, *activations)
    unmasked, model = dl4j_import.load(path), dl4j_import.load(path, masks=["input"])
    assert model.output_names == activations
    # A `.weights.h5` file knows layers of one class only by their order.
    assert [x.name for x in model.layers if isinstance(x, keras.layers.Dense)] == activations

    x, mask = np.float32(random(2, 5, 3)), np.ones((2, 5), "float32")
    for dtype in (bool, int):
        assert_matches(model([x, mask.astype(dtype)]), unmasked(x))
    with pytest.raises(REFUSED, match="other values than 0 and 1"):
        model.predict([x, mask / 2], verbose=0)
    dl4j_import.export(model, tmp_path / "net.onnx")
    assert np.isnan(run_export(tmp_path / "net.onnx", [x, mask / 2])).all()


@pytest.mark.long
def test_a_gpu_does_not_compile_the_check_away(tmp_path, monkeypatch):
    (tmp_path / "kept").mkdir()
    loses_nan, keeps_nan = with_heads(tmp_path, "relu"), with_heads(tmp_path / "kept", "sigmoid")
    gpu = tf.config.PhysicalDevice("/physical_device:GPU:0", "GPU")
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind=None: [gpu] * (not kind))
    assert dl4j_import.load(keeps_nan, masks=["input"]).jit_compile
    model = dl4j_import.load(loses_nan, masks=["input"])
    for each in (model, reopened(model, tmp_path)):
        with pytest.raises(REFUSED, match="other values than 0 and 1"):
            each.predict([np.float32(random(2, 5, 3)), np.full((2, 5), 0.5)], verbose=0)


@pytest.mark.long
def test_copies_refuse_a_feature_mask(tmp_path):
    recorded = Recorded.named("mask_layer_float")
    model = recorded.load()
    for copy in COPIES.values():
        with pytest.raises(REFUSED, match="other values than 0 and 1"):
            copy(model, tmp_path).predict(halved(recorded), verbose=0)


@pytest.mark.long
def test_exports_give_no_answer_for_a_feature_mask(tmp_path):
    recorded = Recorded.named("mask_layer_float")
    model, feed = recorded.load(), halved(recorded)
    for name in ("saved", "net.onnx", "net.tflite"):
        dl4j_import.export(model, tmp_path / name)
    with pytest.raises(REFUSED, match="other values than 0 and 1"):
        run_export(tmp_path / "saved", feed)
    assert np.isnan(run_export(tmp_path / "net.onnx", feed)[0]).all()
    named = {port.name: x for port, x in zip(model.inputs, feed, strict=True)}
    assert all(np.isnan(y).all() for y in run_litert(tmp_path / "net.tflite", **named).values())


@pytest.mark.long
@pytest.mark.parametrize("kind", COPIES)
def test_copies_of_a_plain_model_refuse_a_weight(kind, tmp_path):
    trained = Trained.named("updater_adam_float")
    model, (x, y) = COPIES[kind](trained.load(), tmp_path), trained.batch(0)[:2]
    weights = np.linspace(0.25, 2, len(x))

    def loss(*weights, **options):
        batches = tf.data.Dataset.from_tensors((x, y, *weights))
        return model.fit(batches, verbose=0, shuffle=False, **options).history["loss"][0]

    def expected(weights):
        return pytest.approx(-(weights[:, None] * y * np.log(model(x))).sum() / len(x), rel=1e-5)

    before = model.get_weights()
    for train in (lambda: model.train_on_batch(x, y, weights), lambda: loss(weights)):
        with pytest.raises(REFUSED, match="takes_sample_weights"):
            train()
    for old, new in zip(before, model.get_weights(), strict=True):
        np.testing.assert_array_equal(old, new)
    by_class = np.arange(y.shape[1]) + 0.5
    assert expected(weights > 1) == loss(weights > 1)
    assert expected(y @ by_class) == loss(class_weight=dict(enumerate(by_class)))
    model.takes_sample_weights = True
    assert expected(weights) == loss(weights)
    if kind == "source":
        assert "dl4j_layers" not in (tmp_path / "net.py").read_text()
        assert_passes_ruff(tmp_path)


@pytest.mark.long
def test_the_file_of_a_plain_model_opens_in_keras_alone(tmp_path):
    Trained.named("updater_adam_float").load().save(tmp_path / "net.keras")
    code = f"""import keras, sys
assert keras.saving.load_model({str(tmp_path / "net.keras")!r}).compiled
assert "dl4j_layers" not in sys.modules"""
    python(code)
