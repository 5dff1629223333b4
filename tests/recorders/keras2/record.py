"""Saves small models with Keras 2, and the outputs that it gives. Needs the package tf_keras."""

from pathlib import Path

import numpy as np
import tensorflow as tf
import tf_keras as keras
from tf_keras import layers

FOLDER = Path(__file__).resolve().parents[2] / "data" / "keras2"


def recurrent():
    model = keras.Sequential(
        [
            layers.Embedding(9, 3, input_length=5),
            layers.Bidirectional(
                layers.LSTM(2, recurrent_activation="hard_sigmoid", return_sequences=True)
            ),
            layers.TimeDistributed(layers.Dense(3, "hard_sigmoid")),
            layers.SimpleRNN(4),
            layers.LeakyReLU(0.1),
        ]
    )
    model.compile("adam", "mse")
    return model


def image():
    inner = keras.Input((7, 6, 3))
    x = layers.BatchNormalization()(layers.DepthwiseConv2D(2, trainable=False)(inner))
    x = layers.SeparableConv2D(4, 2)(layers.Activation("hard_sigmoid")(x))
    base = keras.Model(inner, layers.Conv2DTranspose(2, 3, 2, "same")(x))
    first = keras.Input((7, 6, 3))
    x = keras.applications.vgg16.preprocess_input(first) / 100.0
    x = layers.Normalization()(keras.applications.mobilenet.preprocess_input(x * 127.0))
    x = layers.UnitNormalization([1, 2, 3])(base(x, training=False)[:, 1:, 2:5])
    return keras.Model(first, layers.Dense(3)(layers.Flatten()(1.0 - x)))


def branches():
    tower = keras.Sequential([keras.Input((3,)), layers.Dense(4, "tanh")])
    first, second = keras.Input((3,)), keras.Input((3,))
    left, right = layers.Dense(4)(tower(first)), layers.Dense(4)(tower(second))
    joined = layers.Concatenate()([layers.LayerNormalization()(left + right), right])
    return keras.Model([first, second], [joined, layers.Dot(1)([left, right])])


def own_operation():
    first = keras.Input((3,))
    hidden = tf.math.square(layers.Dense(4, "hard_sigmoid")(first))
    return keras.Model(first, layers.Dense(2)(hidden))


def record(build, suffixes, random):
    model = build()
    for weight in model.weights:
        if weight.dtype.is_floating:
            values = random.normal(size=weight.shape)
            weight.assign(np.abs(values) + 0.5 if "variance" in weight.name else values)
    for layer in model.layers:
        layer.finalize_state()
    inputs = [random.integers(9, size=(3, *x.shape[1:])).astype("f") for x in model.inputs]
    if build is not recurrent:
        inputs = [x / 4 - 1 for x in inputs]
    outputs = tf.nest.flatten(model(inputs if len(inputs) > 1 else inputs[0]))
    groups = {"input": inputs, "output": outputs}
    if build is own_operation:
        groups["weight"] = model.get_weights()
    arrays = {f"{kind}_{n}": x for kind, each in groups.items() for n, x in enumerate(each)}
    np.savez_compressed(FOLDER / f"{build.__name__}.npz", **arrays)
    for suffix in suffixes:
        model.save(FOLDER / f"{build.__name__}{suffix}")


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    for each in (recurrent, branches):
        record(each, (".h5", ".keras"), generator)
    # Keras 2 cannot write the ellipsis in preprocess_input to a .keras file.
    for each in (image, own_operation):
        record(each, (".h5",), generator)
