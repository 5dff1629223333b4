"""The networks of Models.java as someone would write them in Keras: stock layers, channels-last."""

from __future__ import annotations

from typing import Any

import keras
from keras import layers, optimizers, regularizers


def mlp() -> keras.Model:
    penalty = {"kernel_regularizer": regularizers.L2(5e-5)}
    x = inputs = keras.Input((784,))
    for units in (500, 100):
        x = layers.Dense(units, "relu", **penalty)(x)
    x = layers.Dense(10, "softmax", **penalty)(x)
    return _compiled(inputs, x, optimizers.SGD(0.001, 0.9, nesterov=True))


def lenet() -> keras.Model:
    x = inputs = keras.Input((28, 28, 1))
    for filters in (20, 50):
        x = layers.Conv2D(filters, 5, padding="same", activation="relu")(x)
        x = layers.MaxPooling2D(2, padding="same")(x)
    x = layers.Dense(500, "relu")(layers.Flatten()(x))
    return _compiled(inputs, layers.Dense(10, "softmax")(x), optimizers.Adadelta(1.0, 0.95, 1e-6))


def resnet50() -> keras.Model:
    """As in DL4J's zoo, whose first stage halves the image too, and which ends in a maximum."""
    penalty = {"kernel_regularizer": regularizers.L1L2(1e-7, 2.5e-5)}

    def convolved(x: Any, filters: int, size: int, stride: int = 1) -> Any:
        padding = "same" if size == 3 else "valid"
        x = layers.Conv2D(filters, size, stride, padding, **penalty)(x)
        return layers.BatchNormalization(momentum=0.9, epsilon=1e-5)(x)

    def block(x: Any, filters: int, stride: int) -> Any:
        y = layers.ReLU()(convolved(x, filters, 1, stride))
        y = convolved(layers.ReLU()(convolved(y, filters, 3)), 4 * filters, 1)
        shortcut = x if stride == 1 else convolved(x, 4 * filters, 1, stride)
        return layers.ReLU()(layers.Add()([y, shortcut]))

    inputs = keras.Input((224, 224, 3))
    x = layers.ReLU()(convolved(layers.ZeroPadding2D(3)(inputs), 64, 7, 2))
    x = layers.MaxPooling2D(3, 2)(x)
    for filters, count in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for index in range(count):
            x = block(x, filters, 1 if index else 2)
    x = layers.Flatten()(layers.MaxPooling2D(3, 2)(x))
    x = layers.Dense(1000, "softmax", **penalty)(x)
    return _compiled(inputs, x, optimizers.RMSprop(1e-5, 0.96, epsilon=1e-6))


def lstm() -> keras.Model:
    penalty = regularizers.L2(5e-5)
    x = inputs = keras.Input((None, 77))
    for _ in range(2):
        x = layers.LSTM(
            200, return_sequences=True, kernel_regularizer=penalty, recurrent_regularizer=penalty
        )(x)
    x = layers.Dense(77, "softmax", kernel_regularizer=penalty)(x)
    return _compiled(inputs, x, optimizers.Adam(0.001, epsilon=1e-8))


def _compiled(inputs: Any, outputs: Any, optimizer: Any) -> keras.Model:
    model = keras.Model(inputs, outputs)
    model.compile(optimizer, "categorical_crossentropy")
    return model
