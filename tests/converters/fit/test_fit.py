"""A compiled model under Keras's usual tools."""

import json

import keras
import numpy as np
import pytest
import tensorflow as tf

import dl4j_import
import dl4j_layers
from dl4j_import import ModelWarning
from dl4j_import.cli import main
from helpers import SHAPES, activation, chain, layer, model_zip, random, sgd, unzipped, zipped
from step_order import races
from trained import Trained, assert_same_progress, progress

MSE = {"@class": "org.nd4j.linalg.lossfunctions.impl.LossMSE"}


def line(**fields):
    """y = 2x + 1, trained by plain gradient descent."""
    output = layer(
        "OutputLayer", **{"nin": 1, "nout": 1, "lossFn": MSE, "iupdater": sgd(0.1), **fields}
    )
    return model_zip(chain(output), np.float32([2, 1]))


def dataset(trained, steps):
    def batch(step):
        return tuple(
            tuple(part) if isinstance(part, list) else part for part in trained.batch(step)
        )

    def spec(x):
        return tf.TensorSpec([None] * x.ndim, x.dtype)

    signature = tf.nest.map_structure(spec, batch(0))
    batches = tf.data.Dataset.from_generator(lambda: map(batch, steps), output_signature=signature)
    return batches.apply(tf.data.experimental.assert_cardinality(len(steps)))


@pytest.mark.parametrize("name", ["schedule_map_epoch", "schedule_step_epoch_graph"])
def test_fit_counts_epochs(name, tmp_path):
    trained = Trained.named(name)
    model, ends = trained.load(), trained.manifest["epoch_ends"]
    for start, stop in zip([0, *ends], ends, strict=False):
        model.fit(dataset(trained, range(start, stop)), shuffle=False, verbose=0)
    for step in range(ends[-1], trained.steps):
        model.train_on_batch(*trained.batch(step))
    dl4j_import.save(model, tmp_path / "out.zip", like=trained.path)
    assert_same_progress(tmp_path / "out.zip", trained.model_zip("final"))


@pytest.mark.parametrize(
    "name", ["tbptt_masks", "tbptt_short_last_segment", "loss_several_outputs"]
)
def test_fit_on_a_dataset(name, tmp_path):
    trained = Trained.named(name)
    model = trained.load()
    model.fit(dataset(trained, range(trained.steps)), shuffle=False, verbose=0)
    dl4j_import.save(model, tmp_path / "out.zip", like=trained.path)
    np.testing.assert_allclose(
        progress(tmp_path / "out.zip")[0], progress(trained.model_zip("final"))[0], atol=1e-4
    )


# No gradient of the Wasserstein loss needs the last bias, so only the score reads that.
@pytest.mark.parametrize(
    "name", ["centers_clipped_per_layer", "gradnorm_batch_norm", "loss_wasserstein"]
)
def test_no_variable_can_change_while_it_is_read(name):
    trained = Trained.named(name)
    model = trained.load()
    assert races(lambda: trained.train(model, [0])) == []


def test_stock_classes_where_they_are_exact(tmp_path):
    model = dl4j_import.load(SHAPES / "model.zip")
    parts = [model, model.optimizer, model.loss]
    assert [type(part).__name__ for part in parts] == [
        "Functional",
        "Adam",
        "CategoricalCrossentropy",
    ]
    model.fit(random(16, 256), np.eye(4)[np.arange(16) % 4], batch_size=8, epochs=3, verbose=0)
    dl4j_import.save(model, tmp_path / "out.zip", like=SHAPES / "model.zip")
    iteration, epoch = progress(SHAPES / "model.zip")[2]
    assert progress(tmp_path / "out.zip")[2] == [iteration + 6, epoch + 3]


def test_stock_regularizers_halve_l2(tmp_path):
    fixed = {"@class": "org.nd4j.linalg.schedule.FixedSchedule", "value": 0.5}
    l2 = {"@class": "org.nd4j.linalg.learning.regularization.L2Regularization", "l2": fixed}
    loss = {"@class": "org.nd4j.linalg.lossfunctions.impl.LossMCXENT"}
    output = layer(
        "OutputLayer",
        nin=1,
        nout=2,
        lossFn=loss,
        iupdater=sgd(0.1),
        regularization=[l2],
        activationFn=activation("Softmax"),
    )
    dl4j_import.export(
        dl4j_import.load(model_zip(chain(output), np.float32([2, 4, 0, 0]))), tmp_path / "m.keras"
    )
    model = keras.saving.load_model(tmp_path / "m.keras")
    score = model.train_on_batch(np.zeros((2, 1)), np.eye(2))
    assert not isinstance(model, dl4j_layers.TrainingModel)
    assert score == pytest.approx(np.log(2) + 0.25 * 20)
    np.testing.assert_allclose(model.get_weights()[0], [[1.9, 3.8]], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "release"),
    [("resume", "0.9.1"), ("schedule_map_epoch", "1.0.0-M2.1"), ("layer_conv_pool", "1.0.0-M2.1")],
)
def test_a_keras_file_keeps_the_optimizers_state(name, release, tmp_path):
    trained = Trained.named(name, release)
    model = trained.load()
    trained.train(model, range(4))
    model.save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    trained.train(model, range(4, trained.steps))
    dl4j_import.save(model, tmp_path / "out.zip", like=trained.path)
    assert_same_progress(tmp_path / "out.zip", trained.model_zip("final"))


def test_recompiling_drops_dl4js_scale(tmp_path):
    trained = Trained.named("updater_adam", "0.9.1")
    model, plain = trained.load(), trained.load(compile=False)
    for each in (model, plain):
        each.compile(keras.optimizers.RMSprop(0.01), "mse", metrics=["mae"])
    logs = [each.train_on_batch(*trained.batch(0), return_dict=True) for each in (model, plain)]
    assert logs[0] == pytest.approx(logs[1])
    for ours, stock in zip(model.get_weights(), plain.get_weights(), strict=True):
        np.testing.assert_allclose(ours, stock, atol=1e-7)
    with pytest.warns(ModelWarning, match="RMSprop's state is not written"):
        dl4j_import.save(model, tmp_path / "out.zip", like=trained.path)
    assert "updaterState.bin" not in unzipped(tmp_path / "out.zip")


def test_callbacks_and_validation(tmp_path):
    model = dl4j_import.load(line(biasUpdater=sgd(0.2)))
    x, y = np.float32([[1]]), np.float32([[0]])
    callbacks = [
        keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate / 2),
        keras.callbacks.ModelCheckpoint(tmp_path / "best.keras"),
    ]
    history = model.fit(x, y, validation_data=(x, y), callbacks=callbacks, verbose=0).history
    # The gradient is 6 for both, and the rates are halved.
    assert [each.item() for each in model.get_weights()] == pytest.approx([1.7, 0.4])
    assert history["loss"] + history["val_loss"] == pytest.approx([9, 2.1**2])
    assert keras.saving.load_model(tmp_path / "best.keras").epochs == 1


def test_convert_keeps_training_only_with_compile(tmp_path):
    source = str(Trained.named("resume").path)
    for name, flags in (("plain", []), ("compiled", ["--compile"])):
        assert main(["convert", source, "-o", str(tmp_path / f"{name}.keras"), *flags]) == 0
    assert b"TrainingModel" not in unzipped(tmp_path / "plain.keras")["config.json"]
    assert not keras.saving.load_model(tmp_path / "plain.keras").compiled
    assert keras.saving.load_model(tmp_path / "compiled.keras").optimizer.iterations == 5


def test_a_compiled_model_exports_for_serving(tmp_path):
    dl4j_import.export(dl4j_import.load(line()), tmp_path / "served")
    served = tf.saved_model.load(tmp_path / "served")
    assert served.serve(np.float32([[3]])).numpy().item() == 7


def test_a_registered_loss():
    @dl4j_import.register("com.acme.Huber")
    class Huber(dl4j_import.Loss):
        delta: float

        def keras_loss(self):
            return keras.losses.Huber(self.delta)

    model = dl4j_import.load(line(lossFn={"@class": "com.acme.Huber", "delta": 0.5}))
    assert model.train_on_batch(np.float32([[1]]), np.float32([[0]])) == pytest.approx(1.375)


def changed(trained, change, **entries):
    files = unzipped(trained.path)
    tree = json.loads(files["configuration.json"])
    change(tree)
    files = {**files, "configuration.json": json.dumps(tree), **entries}
    return zipped({name: data for name, data in files.items() if data is not None})


@pytest.mark.parametrize(
    ("change", "entries", "words", "is_compiled"),
    [
        (
            lambda t: t["confs"][0].update(optimizationAlgo="LBFGS"),
            {},
            "not compiled.*LBFGS",
            False,
        ),
        (lambda t: t.update(pretrain=True), {}, "not compiled.*pretraining", False),
        (lambda t: t.update(backprop=False), {}, "not compiled.*back-propagation off", False),
        (
            lambda t: t["confs"][0]["layer"].update(idropout={"@class": "a.Mine"}),
            {},
            "not compiled.*dropout a.Mine",
            False,
        ),
        (
            lambda t: t["confs"][0]["layer"].update(
                idropout={
                    "@class": "org.deeplearning4j.nn.conf.dropout.Dropout",
                    "pSchedule": {"@class": "a.Mine"},
                }
            ),
            {},
            "not compiled.*Dropout.*a.Mine",
            False,
        ),
        (dict, {"updaterState.bin": None, "updater.bin": b"\xac\xed"}, "Java-serialized", False),
        (dict, {"updaterState.bin": b"\0\7JAVACPP"}, "afresh.*cut short", True),
        (lambda t: t["confs"][0]["layer"].update(iupdater=sgd(1)), {}, "afresh.*holds", True),
        (
            lambda t: t["confs"][0]["layer"]["iupdater"].update(
                learningRateSchedule={"@class": "a.Mine"}
            ),
            {},
            "schedule a.Mine is unknown",
            False,
        ),
        (
            lambda t: t["confs"][-1]["layer"].update(lossFn={"@class": "a.Mine"}),
            {},
            "not compiled.*a.Mine.*register",
            False,
        ),
        (
            lambda t: t["confs"][0]["layer"].update(iupdater=3),
            {},
            "not compiled.*must be an object",
            False,
        ),
    ],
)
def test_what_cannot_carry_over_is_named_and_the_weights_load(change, entries, words, is_compiled):
    trained = Trained.named("layer_autoencoder")
    with pytest.warns(ModelWarning, match=words):
        model = dl4j_import.load(changed(trained, change, **entries))
    assert model.compiled == is_compiled
    np.testing.assert_equal(model.get_weights(), trained.load(compile=False).get_weights())
