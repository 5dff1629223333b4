"""Where DL4J would not train as Keras does, the zip has no loss, and a warning says why."""

import json
import warnings
import zipfile

import keras
import numpy as np
import pytest
from keras import layers, losses, optimizers, regularizers

import dl4j_import
from dl4j_converters.lifting.driver import lift
from dl4j_import.targets.dl4j_zip.lifted import write_unchecked
from lifted_recorded import stored_vector

NEWEST = "1.0.0-M2.1"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.zip"


def configuration(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("configuration.json").decode()


def reasons(model, path):
    (warning,) = write_unchecked(model, lift(model), path, NEWEST)
    assert "training settings are left out" in warning
    assert "lossFn" not in configuration(path)
    assert "updaterState.bin" not in zipfile.ZipFile(path).namelist()
    return warning


def compiled(*hidden, optimizer="sgd", loss="mse", shape=(5,), last="softmax"):
    model = keras.Sequential([keras.Input(shape), *hidden, layers.Dense(4, last)])
    model.compile(optimizer, loss)
    return model


class Halving(optimizers.schedules.LearningRateSchedule):
    def __call__(self, step):
        return 0.5 ** keras.ops.cast(step, "float32")


@pytest.mark.parametrize(
    ("optimizer", "words"),
    [
        (optimizers.Lion, "steps of Lion"),
        (optimizers.Nadam, "steps of Nadam"),
        (optimizers.RMSprop, "steps of RMSprop"),
        (optimizers.Adamax, "steps of Adamax"),
        (optimizers.Adadelta, "no learning rate"),
        (lambda: optimizers.SGD(momentum=0.9), "only Nesterov's"),
        (lambda: optimizers.Adam(global_clipnorm=1), "no global_clipnorm"),
        (lambda: optimizers.Adam(use_ema=True), "no use_ema"),
        (lambda: optimizers.Adam(optimizers.schedules.CosineDecay(0.1, 9)), "no such learning"),
        (lambda: optimizers.Adam(Halving()), "no such learning"),
    ],
)
def test_optimizers(optimizer, words, path):
    assert words in reasons(compiled(optimizer=optimizer()), path)


@pytest.mark.skipif(not hasattr(optimizers, "MultiOptimizer"), reason="Keras is too old")
def test_several_optimizers(path):
    several = optimizers.MultiOptimizer(lambda variable: optimizers.SGD())
    assert "steps of MultiOptimizer" in reasons(compiled(optimizer=several), path)


@pytest.mark.parametrize(
    ("loss", "last", "words"),
    [
        *((name, None, "no loss of DL4J") for name in ("huber", "msle", "mape", "hinge", "kld")),
        (lambda labels, outputs: labels - outputs, None, "'<lambda>'"),
        ("crossentropy", "softmax", "gradient of 'crossentropy'"),
        ("categorical_crossentropy", "sigmoid", "only after a softmax"),
        ("binary_crossentropy", "softmax", "only after a sigmoid"),
        (losses.CategoricalCrossentropy(from_logits=True), None, "no logits"),
        (losses.CategoricalCrossentropy(label_smoothing=0.1), "softmax", "no label_smoothing=0.1"),
        (losses.MeanSquaredError(reduction="sum"), None, "not the sum"),
        (None, None, "it has no loss"),
    ],
)
def test_losses(loss, last, words, path):
    assert words in reasons(compiled(loss=loss, last=last), path)


@pytest.mark.parametrize(
    ("loss", "last"), [("binary_crossentropy", "sigmoid"), ("categorical_crossentropy", "softmax")]
)
def test_probabilities_that_are_saturated(loss, last, path):
    model = compiled(loss=loss, last=last, shape=(2, 5))
    assert write_unchecked(model, lift(model), path, NEWEST) == []
    model.layers[-1].bias.assign([0, -100, 1, 2])
    assert "saturates" in reasons(model, path)


def test_a_softmax_over_another_axis_than_the_loss(path):
    model = keras.Sequential([keras.Input((3, 5)), layers.Dense(4), layers.Softmax(1)])
    model.compile("sgd", "categorical_crossentropy")
    assert "not over the last axis" in reasons(model, path)


def changed(layer, shape, change):
    layer.build((None, *shape))
    change(layer)
    return layer


def freeze(part):
    part.trainable = False


def twice(layer):
    x = keras.Input((5,))
    return keras.Model(x, layer(layer(x)))


LAYERS = {
    "no activity regularizer": lambda: [layers.Dense(3, activity_regularizer="l2")],
    "constraints": lambda: [layers.Dense(3, kernel_constraint="non_neg")],
    "no regularizer like OrthogonalRegularizer": lambda: [
        layers.Dense(3, kernel_regularizer=regularizers.OrthogonalRegularizer())
    ],
    "to a batch norm": lambda: [layers.BatchNormalization(gamma_regularizer="l2")],
    "first kernel": lambda: [layers.RepeatVector(2), layers.LSTM(3, kernel_regularizer="l2")],
    "lora_kernel_a": lambda: [changed(layers.Dense(3), (5,), lambda it: it.enable_lora(2))],
    "its parameter W,": lambda: [changed(layers.Dense(3), (5,), lambda it: freeze(it.kernel))],
    "its parameter bW,": lambda: [
        layers.RepeatVector(2),
        changed(
            layers.Bidirectional(layers.SimpleRNN(3, return_sequences=True)),
            (2, 5),
            lambda it: freeze(it.backward_layer),
        ),
    ],
    "its parameter gamma,": lambda: [layers.BatchNormalization(scale=False)],
    "does not hold it": lambda: [
        layers.Dense(4),
        layers.RepeatVector(2),
        layers.Conv1D(6, 2, groups=2),
    ],
    "cannot share": lambda: [twice(layers.Dense(5))],
    "mask reaches the loss": lambda: [layers.Embedding(9, 3, mask_zero=True)],
    "all steps at once": lambda: [
        layers.RepeatVector(2),
        layers.TimeDistributed(layers.BatchNormalization()),
    ],
    "gradient of silu": lambda: [layers.Dense(3, "silu")],
    "PReLU with shared_axes": lambda: [layers.RepeatVector(2), layers.PReLU(shared_axes=[1])],
    "indices are rearranged": lambda: [layers.Reshape((5, 1)), layers.Embedding(9, 3)],
    "3D max pooling": lambda: [layers.Dense(8), layers.Reshape((2, 2, 2, 1)), layers.MaxPool3D()],
    "gradient of ELU": lambda: [layers.Dense(3), layers.ELU(0.5)],
}


@pytest.mark.parametrize("words", LAYERS)
def test_layers(words, path):
    assert words in reasons(compiled(*LAYERS[words]()), path)


@pytest.mark.parametrize("option", ["clipnorm", "clipvalue"])
def test_clipping_with_a_batch_norm(option, path):
    model = compiled(layers.BatchNormalization(), optimizer=optimizers.SGD(**{option: 0.1}))
    assert "running statistics" in reasons(model, path)


def test_an_embedding_whose_gradient_stays_a_list_of_rows(path):
    assert "repeated index" in reasons(compiled(layers.Embedding(9, 3), optimizer="adam"), path)


def test_a_loss_over_an_open_length(path):
    assert "axes of open size" in reasons(compiled(shape=(None, 3)), path)


def test_weights_that_keras_pairs_with_other_outputs_than_they_name(path):
    x = keras.Input((5,))
    model = keras.Model(x, [layers.Dense(2, name=name)(x) for name in ("main", "extra")])
    model.compile("sgd", ["mse", "mae"], loss_weights={"main": 1.0, "extra": 0.2})
    assert "by sorted names" in reasons(model, path)


@pytest.mark.parametrize("method", ["train_step", "compute_loss"])
def test_a_subclass_that_trains_in_its_own_way(method, path):
    own = type("Own", (keras.Model,), {method: lambda self, *arguments, **options: 0})
    model = own(x := keras.Input((5,)), layers.Dense(2)(x))
    model.compile("sgd", "mse")
    assert f"its own `{method}`" in reasons(model, path)


def test_a_fresh_adagrad_starts_from_the_accumulator_of_keras(path):
    model = compiled(optimizer=optimizers.Adagrad(initial_accumulator_value=0.3, epsilon=0.01))
    dl4j_import.save(model, path)
    with zipfile.ZipFile(path) as archive:
        np.testing.assert_allclose(stored_vector(archive.read("updaterState.bin")), [0.31] * 24)


def test_dropout_before_a_frozen_layer_stays_on(path):
    model = compiled(layers.Dropout(0.2), layers.Dense(3, trainable=False))
    assert write_unchecked(model, lift(model), path, NEWEST) == []
    first = json.loads(configuration(path))["confs"][0]["layer"]
    assert first["@class"].endswith(".DropoutLayer")


def test_only_a_compiled_model_gets_the_warning(path):
    model = keras.Sequential([keras.Input((5,)), layers.Dense(3, kernel_constraint="non_neg")])
    with warnings.catch_warnings(action="error", category=dl4j_import.ModelWarning):
        dl4j_import.save(model, path)
    assert "lossFn" not in configuration(path)
    model.compile("adam", "mse")
    with pytest.warns(dl4j_import.ModelWarning, match="training settings are left out"):
        dl4j_import.save(model, path, overwrite=True)
    assert "constraints" in json.loads(configuration(path))["trainingLeftOut"][0]
