"""What people usually do to a Keras model: clone it, cut it, unfreeze it, lower its precision."""

import warnings

import keras
import numpy as np
import pytest

import dl4j_import
import dl4j_layers
from dl4j_import.cli import main
from helpers import activation, chain, dense, layer, model_zip, random, sgd
from recorded import LATEST, Recorded, matched_recordings
from trained import Trained, progress

X, Y = random(6, 3), np.eye(2, dtype=np.float32)[[0, 1, 1, 0, 1, 0]]
START = random(3 * 4 + 4 + 4 * 5 + 5 + 5 * 2 + 2, seed=1) / 2
RATE, CLIP = 0.5, 0.02
long = pytest.mark.long
both = pytest.mark.parametrize("clips", [False, True], ids=["plain", "TrainingModel"])


def source(clips, frozen=(), **second):
    """Three dense layers. Clipping, which the frozen ones lack, takes a `TrainingModel`."""
    own = {"iupdater": sgd(RATE), "activationFn": activation("TanH")}
    if clips:
        own["gradientNormalization"] = "ClipElementWiseAbsoluteValue"
        own["gradientNormalizationThreshold"] = CLIP
    loss = {"@class": "org.nd4j.linalg.lossfunctions.impl.LossMCXENT"}
    head = {**own, "activationFn": activation("Softmax"), "lossFn": loss}
    layers = [
        dense(3, 4, layerName="first", **own),
        dense(4, 5, layerName="second", **own, **second),
        layer("OutputLayer", nin=5, nout=2, layerName="head", **head),
    ]
    for index in frozen:
        name = layers[index]["layerName"]
        layers[index] = layer("misc.FrozenLayer", layer=layers[index], layerName=name)
    return model_zip(chain(*layers), START)


def load(clips, frozen=(), **options):
    model = dl4j_import.load(source(clips, frozen), **options)
    assert isinstance(model, dl4j_layers.TrainingModel) == clips
    return model


def gradients(weights):
    w1, b1, w2, b2, w3, b3 = weights
    h1 = np.tanh(X @ w1 + b1)
    h2 = np.tanh(h1 @ w2 + b2)
    e = np.exp(h2 @ w3 + b3)
    d3 = (e / e.sum(1, keepdims=True) - Y) / len(X)
    d2 = d3 @ w3.T * (1 - h2**2)
    d1 = d2 @ w2.T * (1 - h1**2)
    return [X.T @ d1, d1.sum(0), h1.T @ d2, d2.sum(0), h2.T @ d3, d3.sum(0)]


def assert_takes_step(model, clipped, atol=1e-5):
    """`clipped` is true, false, or the indices of the clipped arrays."""
    before = model.get_weights()
    model.fit(X, Y, batch_size=len(X), verbose=0)
    clipped = range(6) if clipped is True else clipped or ()
    for i, (w, g) in enumerate(zip(before, gradients(before), strict=True)):
        g = g.clip(-CLIP, CLIP) if i in clipped else g
        np.testing.assert_allclose(model.get_weights()[i], w - RATE * g, rtol=0, atol=atol)


def compiled(model):
    model.compile(keras.optimizers.SGD(RATE), "categorical_crossentropy")
    return model


def reopened(model, folder):
    model.save(folder / "model.keras")
    again = keras.saving.load_model(folder / "model.keras")
    np.testing.assert_allclose(again(X), model(X), atol=1e-6)
    return again


def same_layer(layer):
    return type(layer).from_config(layer.get_config())


COPIES = {
    "clone": keras.models.clone_model,
    "recompiled": lambda m: compiled(keras.models.clone_model(m)),
    "function": lambda m: keras.models.clone_model(m, clone_function=same_layer),
    "inputs": lambda m: keras.models.clone_model(m, input_tensors=keras.Input([3], name="mine")),
    "config": lambda m: compiled(type(m).from_config(m.get_config())),
}


@both
@pytest.mark.parametrize(
    "way", [w if w == "clone" else pytest.param(w, marks=long) for w in COPIES]
)
def test_a_copy_trains_as_the_model_does_and_saves(clips, way, tmp_path):
    model = load(clips)
    copy = COPIES[way](model)
    copy.set_weights(model.get_weights())
    assert_takes_step(copy, clips)
    assert_takes_step(reopened(copy, tmp_path), clips)
    dl4j_import.save(copy, tmp_path / "back.zip", like=source(clips))
    np.testing.assert_allclose(dl4j_import.load(tmp_path / "back.zip")(X), copy(X), atol=1e-6)
    assert not np.allclose(copy(X), model(X), atol=1e-3)


@long
@pytest.mark.parametrize("name", ["roles_center_loss", "updater_per_layer", "tbptt_lstm"])
def test_a_clone_given_the_state_takes_dl4js_steps(name, tmp_path):
    recorded = Trained.named(name)
    model = recorded.load()
    clone = keras.models.clone_model(model)
    clone.set_weights(model.get_weights())
    clone.optimizer.set_weights([v.numpy() for v in model.optimizer.variables])
    clone.epochs = model.epochs
    recorded.assert_reproduced(clone, tmp_path)


@both
def test_a_changed_clone_has_no_outdated_settings(clips, tmp_path):
    def wider(layer):
        units = {"units": 7} if layer.name == "second" else {}
        return type(layer).from_config(layer.get_config() | units)

    model = load(clips)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        clone = keras.models.clone_model(model, clone_function=wider)
        assert clone.compiled != clips
        assert_takes_step(compiled(clone), clipped=False)
    said = " ".join(str(each.message) for each in caught)
    assert ("layers differ" in said) == ("none of DL4J's training settings" in said) == clips
    reopened(clone, tmp_path)
    with pytest.raises(dl4j_import.ModelError, match="layers are not those"):
        dl4j_import.save(clone, tmp_path / "back.zip", like=source(clips))


@long
def test_the_clone_of_an_uncompiled_training_model_says_what_it_lacks(tmp_path):
    load(clips=True).save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras", compile=False)
    with pytest.warns(UserWarning, match="none of DL4J's training settings"):
        assert_takes_step(compiled(keras.models.clone_model(model)), clipped=False)


@long
@both
def test_a_new_head_and_a_part_are_ordinary_models(clips, tmp_path):
    model = load(clips)
    features = model.get_layer("second").output
    headed = keras.Model(model.input, keras.layers.Dense(2, "softmax", name="new")(features))
    assert_takes_step(compiled(headed), clipped=False)
    assert_takes_step(reopened(headed, tmp_path), clipped=False)
    with pytest.raises(dl4j_import.ModelError, match="layers are not those"):
        dl4j_import.save(headed, tmp_path / "back.zip", like=source(clips))

    part = keras.Model(model.input, features)
    part.compile(keras.optimizers.SGD(0.1), "mse")
    losses = part.fit(X, np.zeros((6, 5)), epochs=2, verbose=0).history["loss"]
    assert losses[1] < losses[0]
    reopened(part, tmp_path)


@both
def test_unfrozen_layers_train_and_are_written_back_frozen(clips, tmp_path):
    model = load(clips, frozen=[0])
    model.trainable = True
    assert_takes_step(compiled(model), clips and range(2, 6))
    with pytest.warns(dl4j_import.ModelWarning, match="starts afresh"):
        dl4j_import.save(model, tmp_path / "back.zip", like=source(clips, [0]))
    back = dl4j_import.load(tmp_path / "back.zip")
    assert not back.get_layer("first").trainable
    assert not np.allclose(progress(tmp_path / "back.zip")[0][:12], START[:12], atol=1e-3)
    np.testing.assert_allclose(back(X), model(X), atol=1e-6)


@long
def test_unfreezing_lets_the_gradient_pass(tmp_path):
    model = load(clips=True, frozen=[1])
    model.trainable = True
    assert_takes_step(compiled(model), [0, 1, 4, 5])
    assert_takes_step(reopened(model, tmp_path), [0, 1, 4, 5])


@long
@both
def test_a_reopened_model_unfreezes(clips, tmp_path):
    model = reopened(load(clips, frozen=[0]), tmp_path)
    assert not model.get_layer("first").trainable
    if not clips:
        model.trainable = False
    model.trainable = True
    assert_takes_step(compiled(model), clips and range(2, 6))


@long
@both
def test_frozen_layers_stay_frozen_in_a_copy(clips, tmp_path):
    model = load(clips, frozen=[0])
    dl4j_import.export(model, tmp_path / "model.h5")
    copies = [COPIES[way](model) for way in ("clone", "config")]
    for copy in (*copies, keras.saving.load_model(tmp_path / "model.h5", compile=False)):
        assert len(copy.trainable_variables) == 4


def test_updaters_refuse_as_many_other_variables():
    model = load(clips=True, frozen=[0])
    optimizer = dl4j_layers.Updaters([{"kind": "sgd", "rate": RATE}] * 4)
    model.compile(optimizer, model.loss)
    optimizer.build(model.trainable_variables)
    model.get_layer("first").trainable, model.get_layer("second").trainable = True, False
    with pytest.raises(ValueError, match="compile it with a Keras optimizer"):
        keras.models.clone_model(model)


@both
def test_mixed_bfloat16_takes_dl4js_step_with_fewer_digits(clips, tmp_path):
    model = load(clips, dtype_policy=keras.DTypePolicy("mixed_bfloat16"))
    for each in (model, reopened(model, tmp_path), keras.models.clone_model(model)):
        assert [x.compute_dtype for x in each.layers if x.weights] == [
            "bfloat16",
            "bfloat16",
            "float32",
        ]
        assert {w.dtype for w in each.weights} == {"float32"}
    assert_takes_step(model, clips, atol=3e-3)


@long
def test_noise_that_drops_nothing_leaves_a_mixed_step_as_it_is():
    conf = "org.deeplearning4j.nn.conf"
    always = {"@class": "org.nd4j.linalg.schedule.MapSchedule", "values": {"0": 1.0, "9": 0.5}}
    dropout = {"@class": f"{conf}.dropout.Dropout", "p": "NaN", "pSchedule": always}
    noise = {"@class": f"{conf}.weightnoise.DropConnect", "weightRetainProb": 0.999999}
    zip_ = source(False, idropout=dropout, weightNoise=noise)
    model = dl4j_import.load(zip_, dtype_policy="mixed_bfloat16")
    assert model.plan["dropout"] and any("noise" in each for each in model.plan["variables"])
    assert_takes_step(model, clipped=False, atol=3e-3)


@long
@both
def test_mixed_float16_trains_only_with_loss_scaling(clips, tmp_path):
    with pytest.warns(dl4j_import.ModelWarning, match="needs loss scaling"):
        model = dl4j_import.load(source(clips), dtype_policy="mixed_float16")
    assert not model.compiled
    assert isinstance(compiled(model).optimizer, keras.optimizers.LossScaleOptimizer)
    assert_takes_step(model, clipped=False, atol=1e-3)
    assert_takes_step(reopened(model, tmp_path), clipped=False, atol=1e-3)
    dl4j_import.save(model, tmp_path / "back.zip", like=source(clips))
    np.testing.assert_allclose(dl4j_import.load(tmp_path / "back.zip")(X), model(X), atol=3e-3)


@long
def test_a_policy_changes_the_type_of_the_weights():
    model = dl4j_import.load(source(clips=False), dtype_policy="float64")
    assert {w.dtype for w in model.weights} == {"float64"}
    assert_takes_step(model, clipped=False)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "name",
    ["layer_batch_norm_conv", "layer_conv_pool", "layer_embedding", "loss_center", "tbptt_lstm"],
)
def test_training_stays_close_to_dl4js_under_a_mixed_policy(name):
    recorded = Trained.named(name)
    scores = recorded.train(recorded.load(dtype_policy="mixed_bfloat16"))
    np.testing.assert_allclose(scores, recorded.expected_scores(), rtol=0.05)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "path", [p for p in matched_recordings() if p.parent.name == LATEST], ids=lambda p: p.stem
)
def test_recordings_stay_close_under_a_mixed_policy(path):
    recorded = Recorded(path, LATEST)
    exact = recorded.load(dtype_policy="float32")
    arrays = [*recorded.inputs, *recorded.masks.values()]
    arrays = arrays if arrays[1:] else arrays[0]
    mixed = recorded.load(dtype_policy="mixed_bfloat16")
    for ours, theirs in zip(*(keras.tree.flatten(m(arrays)) for m in (mixed, exact)), strict=True):
        assert ours.dtype == theirs.dtype
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=0.1 * np.abs(theirs).max())


@both
def test_a_global_policy_is_not_applied_in_silence(clips):
    keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        with pytest.warns(dl4j_import.ModelWarning, match="'mixed_bfloat16' is not applied"):
            model = load(clips)
        with warnings.catch_warnings():
            warnings.simplefilter("error", dl4j_import.ModelWarning)
            load(clips, dtype_policy="float32")
    finally:
        keras.config.set_dtype_policy("float32")
    assert {each.compute_dtype for each in model.layers[1:]} == {"float32"}


def test_an_unknown_policy_is_refused():
    with pytest.raises(ValueError, match="dtype_policy must be"):
        load(False, dtype_policy="int8")


@both
@pytest.mark.parametrize("flags", [[], ["--compile"]])
def test_convert_says_when_the_file_needs_our_package(clips, flags, tmp_path, capsys):
    (tmp_path / "m.zip").write_bytes(source(clips))
    assert main(["convert", str(tmp_path / "m.zip"), "-o", str(tmp_path / "m.keras"), *flags]) == 0
    assert ("import dl4j_layers" in capsys.readouterr().err) == bool(clips and flags)


def test_a_clone_that_reaches_the_sources_count_is_saved_with_its_own_state(tmp_path):
    trained = Trained.named("resume")
    model = trained.load()
    clone = keras.models.clone_model(model)
    clone.set_weights(model.get_weights())
    clone.compile(type(model.optimizer).from_config(model.optimizer.get_config()), model.loss)
    _, state, (count, _) = progress(trained.path)
    assert count > 0
    for _ in range(count):
        clone.train_on_batch(*trained.batch(0))
    dl4j_import.save(clone, tmp_path / "clone.zip", like=trained.path)
    _, written, (written_count, _) = progress(tmp_path / "clone.zip")
    assert written_count == count and not np.allclose(written, state)
