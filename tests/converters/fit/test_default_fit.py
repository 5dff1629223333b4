"""What `fit` does by itself to be faster changes neither its results nor what callbacks see."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import dl4j_import
from dl4j_layers.training import faster
from helpers import activation, chain, layer, model_zip, random
from trained import TRAINING, Trained

pytestmark = pytest.mark.filterwarnings("ignore:.*does not suit Loss")
LONG = pytest.mark.long
LOSS = {"@class": "org.nd4j.linalg.lossfunctions.impl.LossMCXENT"}
NESTEROVS = {"@class": "org.nd4j.linalg.learning.config.Nesterovs"}
L2 = {"@class": "org.nd4j.linalg.learning.regularization.L2Regularization"}
FIXED = {"@class": "org.nd4j.linalg.schedule.FixedSchedule"}
INPUTS, CLASSES = 5, 3
X, Y = random(10, INPUTS).astype("float32"), np.eye(CLASSES, dtype="float32")[np.arange(10) % 3]


@pytest.fixture
def any_size(monkeypatch):
    monkeypatch.setattr(faster, "_LEAST_MEAN_SIZE", 0)


@pytest.fixture
def compiled_updates(monkeypatch):
    """Gets an entry each time that an update is traced for XLA."""
    traced, function = [], tf.function

    def noting(call=None, **options):
        if options.get("jit_compile") and getattr(call, "func", None) is faster._penalized_update:
            traced.append(call)
        return function(call, **options)

    monkeypatch.setattr(tf, "function", noting)
    return traced


def network(units=7, first="DenseLayer", **settings):
    settings |= {
        "iupdater": {**NESTEROVS, "learningRate": 0.1, "momentum": 0.8},
        "regularization": [{**L2, "l2": {**FIXED, "value": 0.03}}],
    }
    hidden = layer(first, nin=INPUTS, nout=units, hasBias=True, **settings)
    settings |= {"lossFn": LOSS, "activationFn": activation("Softmax")}
    last = layer("OutputLayer", nin=units, nout=CLASSES, **settings)
    size = (INPUTS + 1) * units + (units + 1) * CLASSES
    parameters = (random(size) / np.sqrt(units)).astype("float32")
    return dl4j_import.load(model_zip(chain(hidden, last), parameters))


@pytest.mark.parametrize(
    "name",
    [
        "1.0.0-M2.1/updater_adam_float",
        "1.0.0-M2.1/schedule_map_epoch",
        "1.0.0-M2.1/tbptt_short_last_segment",
        "0.9.1/schedule_policy_step",
    ],
)
@LONG
def test_a_compiled_update_takes_dl4js_steps(name, tmp_path, any_size, compiled_updates):
    trained = Trained(TRAINING / f"{name}.zip", name.partition("/")[0])
    trained.assert_reproduced(trained.load(), tmp_path)
    assert len(compiled_updates) == 1, "a short batch needs no program of its own"


def seen_by_a_callback(model):
    """Two epochs with a short last batch, stopped in the second."""
    seen = []

    def note(batch, logs):
        seen.append([batch, int(model.optimizer.iterations), logs, model.get_weights()])
        model.stop_training = len(seen) == 5

    callback = keras.callbacks.LambdaCallback(on_train_batch_end=note)
    model.fit(X, Y, batch_size=4, epochs=3, callbacks=[callback], shuffle=False, verbose=0)
    return seen


def stock_twin(model, **options):
    clone = keras.models.clone_model(model)
    stock = keras.Model(clone.input, clone.output)
    stock.compile(clone.optimizer, clone.loss, **options)
    stock.set_weights(model.get_weights())
    return stock


def assert_close(actual, expected):
    keras.tree.map_structure(
        lambda ours, theirs: np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-5),
        actual,
        expected,
    )


@LONG
def test_a_callback_sees_each_batch_as_in_keras(any_size, compiled_updates):
    model = network()
    model.compile(model.optimizer, model.loss, metrics=["accuracy"])
    stock = stock_twin(model, metrics=["accuracy"])
    seen, expected = seen_by_a_callback(model), seen_by_a_callback(stock)
    assert len(compiled_updates) == 1
    assert [each[:2] for each in seen] == [[0, 1], [1, 2], [2, 3], [0, 4], [1, 5]]
    assert_close(seen, expected)


def with_a_scaled_loss(model):
    model.optimizer.loss_scale_factor = 128.0
    return model.train_on_batch(X, Y)


def with_a_metric_of_saturated_outputs(model):
    """The metric would clip the probabilities if it did not find their logits."""
    model.compile(model.optimizer, model.loss, metrics=["categorical_crossentropy"])
    model.trainable_variables[-1].assign([30.0, 0.0, -30.0])
    return [model.train_on_batch(X[:size], Y[:size]) for size in (4, 3)]


def with_its_own_loss(model):
    def compute_loss(x, y, y_pred, sample_weight, training=True):
        return model.loss(y, y_pred) + 3 * sum(model.losses)

    model.compute_loss = compute_loss
    return model.train_on_batch(X, Y)


def with_another_optimizer_in_its_own_loop(model):
    tf.function(model.train_step)((X, Y))
    config = {**model.optimizer.get_config(), "learning_rate": 0.3}
    model.compile(keras.optimizers.SGD.from_config(config), model.loss)
    model.optimizer.build(model.trainable_variables)
    return tf.function(model.train_step)((X, Y))


def with_more_steps_at_once_later(model):
    model.train_on_batch(X, Y)
    model.steps_per_execution = 3
    return model.fit(X, Y, batch_size=4, shuffle=False, verbose=0).history


@LONG
@pytest.mark.parametrize(
    "train",
    [
        with_a_scaled_loss,
        with_a_metric_of_saturated_outputs,
        with_its_own_loss,
        with_another_optimizer_in_its_own_loop,
        with_more_steps_at_once_later,
    ],
)
def test_a_plain_model_trains_as_in_keras(train, any_size):
    model = network()
    stock = stock_twin(model)
    assert_close([train(model), model.get_weights()], [train(stock), stock.get_weights()])


@LONG
def test_a_users_function_in_a_dense_layer_keeps_its_check(any_size):
    model = network()
    dense = next(each for each in model.layers if each.weights)
    call = dense.call
    dense.call = lambda x, **_: tf.debugging.check_numerics(call(x), "not finite")
    with pytest.raises(tf.errors.InvalidArgumentError, match="not finite"):
        model.train_on_batch(X * np.nan, Y)


@LONG
def test_dense_layers_are_compiled_for_one_shape_and_pass_nan_on(any_size, monkeypatch):
    answers, has_one_shape = [], faster._has_one_shape
    monkeypatch.setattr(
        faster, "_has_one_shape", lambda x: answers.append(has_one_shape(x)) or answers[-1]
    )
    model = network(activationFn=activation("ReLU"))
    for size in (4, 3, 2):
        assert np.isfinite(model.train_on_batch(X[:size], Y[:size]))
    assert answers == [True, True, False]
    assert np.isnan(model.train_on_batch(X[:4] * np.nan, Y[:4]))


@pytest.mark.parametrize("kind", ["plain", pytest.param("normalized", marks=LONG)])
def test_a_bad_index_is_refused_before_a_weight_changes(kind, any_size):
    clipped = {"gradientNormalization": "ClipL2PerLayer", "gradientNormalizationThreshold": 1.0}
    model = network(first="EmbeddingLayer", **({} if kind == "plain" else clipped))
    before = model.get_weights()
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"is not in \[0, 5\)"):
        model.fit(np.array([[1], [INPUTS]]), Y[:2], verbose=0)
    keras.tree.map_structure(np.testing.assert_array_equal, model.get_weights(), before)


@pytest.mark.parametrize(
    ("units", "options", "count"),
    [
        (7, {}, 0),
        pytest.param(14_000, {}, 1, marks=LONG),
        (14_000, {"jit_compile": False}, 0),
        (14_000, {"run_eagerly": True}, 0),
    ],
)
def test_only_large_weights_are_compiled_and_compile_wins(units, options, count, compiled_updates):
    model = network(units)
    model.compile(model.optimizer, model.loss, **options)
    model.train_on_batch(X, Y)
    assert len(compiled_updates) == count


@LONG
@pytest.mark.parametrize("name", ["schedule_adam", "updater_adam_float"])
@pytest.mark.parametrize(("options", "count"), [({}, 1), ({"jit_compile": False}, 0)])
def test_a_keras_file_keeps_the_choice(name, options, count, tmp_path, any_size, compiled_updates):
    trained = Trained.named(name)
    model = trained.load()
    model.compile(model.optimizer, model.loss, **options)
    model.save(tmp_path / "model.keras")
    keras.saving.load_model(tmp_path / "model.keras").train_on_batch(*trained.batch(0))
    assert len(compiled_updates) == count


def test_only_arrays_are_batched_without_tuning(monkeypatch):
    """Fails if Keras changes the private names that `without_tuning_of_arrays` uses."""
    tuned, iterate = [], tf.data.Dataset.__iter__

    def noting(batches):
        tuned.append(batches.options().autotune.enabled)
        return iterate(batches)

    monkeypatch.setattr(tf.data.Dataset, "__iter__", noting)
    model = network()
    model.fit(X, Y, batch_size=4, verbose=0)
    assert set(tuned) == {False}
    tuned.clear()
    of_unknown_length = tf.data.Dataset.from_tensor_slices((X, Y)).batch(4).filter(lambda *_: True)
    model.fit(of_unknown_length, epochs=2, shuffle=False, verbose=0)
    assert set(tuned) == {None}
    assert int(model.optimizer.iterations) == 9
