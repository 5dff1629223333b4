"""A weight other than 0 and 1 means one thing to DL4J and another to Keras, so it is asked for."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import dl4j_layers
from trained import Trained

KINDS = [
    pytest.param("updater_adam_float", False, id="plain"),
    pytest.param("batch_fractional_mask", True, id="own step"),
]


def opened(name):
    trained = Trained.named(name)
    x, y = trained.batch(0)[:2]
    return trained, trained.load(), x, y, np.linspace(0.25, 2, len(x))


@pytest.mark.parametrize(("name", "has_own_step"), KINDS)
def test_arrays_are_refused_before_any_step(name, has_own_step):
    _, model, x, y, weights = opened(name)
    assert isinstance(model, dl4j_layers.TrainingModel) == has_own_step
    with pytest.raises(ValueError, match="takes_sample_weights"):
        model.fit(x, y, sample_weight=weights, verbose=0)
    with pytest.raises(ValueError, match="takes_sample_weights"):
        model.train_on_batch(x, y, weights)


@pytest.mark.long
@pytest.mark.parametrize(("name", "has_own_step"), KINDS)
def test_a_data_set_is_refused_until_its_weights_are_said_to_be_kerass(name, has_own_step):
    _, model, x, y, weights = opened(name)
    before = model.get_weights()

    def loss(**options):
        batches = tf.data.Dataset.from_tensors((x, y, *options.pop("weights", ())))
        return model.fit(batches, verbose=0, shuffle=False, **options).history["loss"][0]

    def expected(weights):
        return pytest.approx(-(weights[:, None] * y * np.log(model(x))).sum() / len(x), rel=1e-5)

    with pytest.raises(Exception, match="takes_sample_weights"):
        loss(weights=[weights])
    for old, new in zip(before, model.get_weights(), strict=True):
        np.testing.assert_array_equal(old, new)
    by_class = np.arange(y.shape[1]) + 0.5
    assert expected(y @ by_class) == loss(class_weight=dict(enumerate(by_class)))
    assert expected(weights > 1) == loss(weights=[weights > 1])
    model.takes_sample_weights = True
    assert expected(weights) == loss(weights=[weights])


def test_an_optimizer_of_ones_own_takes_kerass_weights():
    _, model, x, y, weights = opened("batch_fractional_mask")
    model.compile(keras.optimizers.SGD(), model.loss)
    expected = -(weights[:, None] * y * np.log(model(x))).sum() / len(x)
    assert model.train_on_batch(x, y, weights) == pytest.approx(expected)
