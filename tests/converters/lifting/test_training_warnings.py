"""What does not carry over to DL4J's training gets a warning."""

import warnings

import keras
import pytest
from keras import layers, losses, optimizers, regularizers

import dl4j_import
from dl4j_converters.lifting.driver import lift
from dl4j_import.saving_any import write_unchecked


def warnings_of(folder, *hidden, optimizer="sgd", loss="mse", shape=(5,)):
    model = keras.Sequential([keras.Input(shape), *hidden, layers.Dense(4, "softmax")])
    model.compile(optimizer, loss)
    return "\n".join(write_unchecked(model, lift(model), folder / "model.zip", "1.0.0-M2.1"))


@pytest.mark.parametrize(
    ("optimizer", "words"),
    [
        (optimizers.Lion, "no Lion"),
        (optimizers.Nadam, "Adam stands in"),
        (optimizers.RMSprop, "epsilon in another place"),
        (optimizers.Adagrad, "epsilon in another place"),
        (optimizers.Adamax, "epsilon in another place"),
        (optimizers.Adadelta, "no learning rate"),
        (lambda: optimizers.SGD(momentum=0.9), "only Nesterov's"),
        (lambda: optimizers.Adam(global_clipnorm=1), "no global_clipnorm"),
        (lambda: optimizers.Adam(optimizers.schedules.CosineDecay(0.1, 9)), "stays at 0.1"),
    ],
)
def test_optimizers(optimizer, words, tmp_path):
    assert words in warnings_of(tmp_path, optimizer=optimizer())


@pytest.mark.parametrize(
    ("loss", "words"),
    [
        ("huber", "no loss like huber; LossMCXENT stands in"),
        (lambda labels, outputs: labels - outputs, "no loss like"),
        ("poisson", "4 times Keras's"),
        ("hinge", "labels of -1 and 1"),
        (losses.CategoricalCrossentropy(from_logits=True), "no logits"),
        (losses.CategoricalCrossentropy(label_smoothing=0.1), "no label_smoothing=0.1"),
        (losses.MeanSquaredError(reduction="sum"), "not the sum"),
        (None, "it has no loss"),
    ],
)
def test_losses(loss, words, tmp_path):
    assert words in warnings_of(tmp_path, loss=loss)


@pytest.mark.parametrize(
    ("hidden", "words"),
    [
        (lambda: [layers.Dense(3, activity_regularizer="l2")], "no activity regularizer"),
        (lambda: [layers.Dense(3, kernel_constraint="non_neg")], "constraints"),
        (
            lambda: [layers.Dense(3, kernel_regularizer=regularizers.OrthogonalRegularizer())],
            "no regularizer like OrthogonalRegularizer",
        ),
        (lambda: [layers.BatchNormalization(gamma_regularizer="l2")], "to a batch norm"),
        (lambda: [layers.Dropout(0.2), layers.Dense(3, trainable=False)], "turns dropout off"),
        (lambda: [layers.RepeatVector(2), layers.LSTM(3, kernel_regularizer="l2")], "first kernel"),
    ],
)
def test_layers(hidden, words, tmp_path):
    assert words in warnings_of(tmp_path, *hidden())


def test_a_loss_over_an_open_length(tmp_path):
    assert "axes of open size" in warnings_of(tmp_path, shape=(None, 3))


def test_only_a_compiled_model_gets_them(tmp_path):
    model = keras.Sequential([keras.Input((5,)), layers.Dense(3, kernel_constraint="non_neg")])
    with warnings.catch_warnings(action="error", category=dl4j_import.ModelWarning):
        dl4j_import.save(model, tmp_path / "plain.zip")
    model.compile("adam", "mse")
    with pytest.warns(dl4j_import.ModelWarning, match="if Java goes on training: layer"):
        dl4j_import.save(model, tmp_path / "compiled.zip")
