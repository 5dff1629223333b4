"""Training on repeated indices, rows of time steps, unusual masks, and other float types."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import ops

import dl4j_import
from dl4j_layers._base import valued_as
from trained import Trained, progress

pytestmark = pytest.mark.filterwarnings("ignore:.*does not have one row per example")


def assert_reached(model, trained, folder, tolerance):
    dl4j_import.save(model, folder / "out.zip", like=trained.path)
    ours, theirs = progress(folder / "out.zip"), progress(trained.model_zip("final"))
    np.testing.assert_allclose(ours[0], theirs[0], rtol=0, atol=tolerance)


def fit_steps(model, batches):
    """The batches hold four examples each, and the last one three."""
    arrays = [np.concatenate(parts) for parts in zip(*batches, strict=True)]
    model.fit(*arrays, batch_size=4, shuffle=False, verbose=0)


def reopened(model, folder):
    model.save(folder / "model.keras")
    return keras.saving.load_model(folder / "model.keras")


def test_repeated_indices_in_a_reopened_plain_model(tmp_path):
    trained = Trained.named("batch_repeated_adam_float")
    model = reopened(trained.load(), tmp_path)
    assert [type(model).__name__, type(model.optimizer).__name__] == ["Functional", "Adam"]
    trained.assert_reproduced(model, tmp_path)


def test_fit_takes_sequences_as_labels_for_rows_of_time_steps(tmp_path):
    trained = Trained.named("batch_step_rows")
    batches = [trained.batch(step) for step in range(trained.steps)]
    model = trained.load()
    fit_steps(model, [(x, y.reshape(5, len(x), 2).transpose(1, 2, 0)) for x, y in batches])
    assert_reached(model, trained, tmp_path, 1e-12)

    x, y = batches[0]
    labels, mask = y.reshape(5, 4, 2), np.random.default_rng(0).integers(0, 2, (4, 5))
    terms = -(labels * np.log(model.predict_on_batch(x).reshape(5, 4, 2))).sum(axis=-1)
    whole, masked = (
        model.evaluate(x, labels.transpose(1, 2, 0), sample_weight=each, verbose=0)
        for each in (np.ones((4, 5)), mask)
    )
    assert whole - masked == pytest.approx((terms * (1 - mask.T)).sum() / 20)


@pytest.mark.parametrize("reopens", [False, True])
def test_fit_evaluate_and_predict_keep_float64(reopens, tmp_path):
    trained = Trained.named("penalty_l2")
    batches = [trained.batch(step) for step in range(trained.steps)]
    model = reopened(trained.load(), tmp_path) if reopens else trained.load()
    assert model.evaluate(*batches[0], verbose=0) == pytest.approx(
        trained.array("scores")[0], abs=1e-12
    )
    # The recorded data are exact in float32, and thirds are not.
    x, y = batches[0][0] / 3, batches[0][1]
    first, bias, second, last_bias = model.get_weights()
    odds = np.exp(np.tanh(x @ first + bias) @ second + last_bias)
    expected = odds / odds.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.predict(x, verbose=0), expected, rtol=0, atol=1e-13)
    penalty = 0.1 / 2 * ((first**2).sum() + (second**2).sum())
    score = pytest.approx(penalty - (y * np.log(expected)).sum() / 4, abs=1e-12)
    assert model.evaluate(x, y, verbose=0) == score
    if reopens:
        assert model.fit(x, y, verbose=0).history["loss"][0] == score
    else:
        fit_steps(model, batches)
        assert_reached(model, trained, tmp_path, 1e-12)
    assert keras.config.floatx() == "float32"


@pytest.fixture
def keras_defaults():
    yield
    keras.config.set_floatx("float32")
    keras.config.set_dtype_policy("float32")


@pytest.mark.usefixtures("keras_defaults")
@pytest.mark.parametrize(
    ("floatx", "policy"),
    [("float64", "float64"), ("float16", "mixed_float16"), ("float32", "mixed_float16")],
)
def test_global_float_types_leave_training_alone(floatx, policy, tmp_path):
    keras.config.set_floatx(floatx)
    keras.config.set_dtype_policy(policy)
    trained = Trained.named("batch_repeated_adam_l2_float")
    model = trained.load()
    if floatx != "float32":
        model = reopened(model, tmp_path)
    fit_steps(model, [trained.batch(step) for step in range(trained.steps)])
    assert_reached(model, trained, tmp_path, 1e-6)
    assert keras.config.floatx() == floatx


def test_dl4j_multiplies_the_logits_by_a_fractional_mask_and_fit_does_not():
    trained = Trained.named("batch_fractional_mask")
    model = trained.load()
    (kernel, bias), (x, y, mask) = model.get_weights(), trained.batch(0)

    def score(logits):
        logs = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
        return pytest.approx(-(mask * y * logs).sum() / len(x), abs=1e-12)

    assert trained.array("scores")[0] == score(mask * (x @ kernel + bias))
    model.takes_sample_weights = True
    assert trained.train(model, range(1))[0] == score(x @ kernel + bias)


def test_dl4j_squares_a_fractional_mask_per_output_in_the_gradient_alone(tmp_path):
    trained = Trained.named("batch_fractional_output_mask")
    with pytest.raises(ValueError, match="takes_sample_weights"):
        trained.train(trained.load())
    model = trained.load()
    model.takes_sample_weights = True
    assert model.test_on_batch(*trained.batch(0)) == pytest.approx(trained.array("scores")[0])
    for x, y, mask in map(trained.batch, range(trained.steps)):
        model.train_on_batch(x, y, mask**2)
    assert_reached(model, trained, tmp_path, 1e-12)


def test_dl4j_masks_an_embeddings_gradient_on_the_wrong_side_of_its_softmax(tmp_path):
    trained = Trained.named("derivative_softmax_gaps")
    model = trained.load(compile=False)
    table, kernel, bias = variables = model.trainable_variables
    for (indices, mask), labels in map(trained.batch, range(trained.steps)):
        mask = mask.astype("float64")[..., None]
        with tf.GradientTape() as tape:
            rows = ops.take(table, indices.reshape(len(mask), -1).astype("int32"), axis=0)
            shares = ops.softmax(valued_as(rows, rows * mask), axis=1)
            logs = ops.log_softmax(valued_as(shares * mask, shares) @ kernel + bias)
            loss = -ops.sum(logs * labels.transpose(0, 2, 1).astype("float64")) / len(mask)
        for variable, gradient in zip(variables, tape.gradient(loss, variables), strict=True):
            variable.assign_sub(0.1 * tf.convert_to_tensor(gradient))
    assert_reached(model, trained, tmp_path, 1e-12)
