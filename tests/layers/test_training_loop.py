"""The LSTM's loop in a training step has the values and the gradients of Keras's own."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from dl4j_layers import LSTMCell
from dl4j_layers.loops import for_training
from dl4j_layers.stand_ins import standing_in
from helpers import random


def own(**options):
    cell = LSTMCell(5, dtype="float64", **options)
    return layers.RNN(cell, return_sequences=True, return_state=True, dtype="float64")


@pytest.mark.skipif(bool(tf.config.get_visible_devices("GPU")), reason="only for a CPU")
@pytest.mark.parametrize(
    "make",
    [
        lambda: layers.LSTM(5, use_bias=False, go_backwards=True, dtype="float64"),
        lambda: own(peepholes=True, masked=True, masks_gradient="gates"),
        lambda: own(activation=layers.PReLU(dtype="float64")),
    ],
)
def test_multiplying_the_inputs_first_changes_nothing(make):
    layer, values = make(), np.float64(random(2, 4, 3))
    values[..., -1] = [[1, 0, 1, 1], [1, 1, 1, 0]]
    layer(keras.Input((None, 3), dtype="float64"))
    for seed, weight in enumerate(layer.weights):
        weight.assign(random(*weight.shape, seed=seed))
    x = tf.Variable(values)

    def results():
        with tf.GradientTape() as tape:
            outputs = keras.tree.flatten(layer(x, training=True))
            total = sum(tf.reduce_sum(tf.sin(y)) for y in outputs)
        return [*outputs, *tape.gradient(total, [x, *layer.trainable_variables])]

    with standing_in([layer], for_training):
        assert "inner_loop" in vars(layer)
        faster = results()
    for actual, expected in zip(faster, results(), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-12)


def test_dropout_inside_the_cell_keeps_the_loop_of_keras():
    assert not for_training(layers.LSTM(5, dropout=0.1))
    assert not for_training(layers.LSTM(5, recurrent_dropout=0.1))
