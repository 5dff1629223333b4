"""The Keras-style models."""

import engine
from building import (
    LATER,
    OLD_ZOO,
    ZOO,
    case,
    filled,
    ids,
)

SEQUENCE = (5, 4)
WITH_KERAS = (*LATER, OLD_ZOO, ZOO)


def keras_case(name, shape, make, only=WITH_KERAS, **options):
    def model():
        layers, models = engine.keras_style()
        return filled(models.Sequential(), *make(layers, {"input_shape": shape}))

    case(f"keras_{name}", model, shape, only=only, **options)


keras_case(
    "images",
    (2, 8, 9),
    lambda k, first: [
        k.Convolution2D(3, 3, 2, activation="relu", border_mode="same", name="conv", **first),
        *(k.ZeroPadding2D((1, 2)), k.AveragePooling2D((3, 2), border_mode="same")),
        *(k.SeparableConvolution2D(4, 2, 2), k.UpSampling2D((1, 2)), k.MaxPooling2D((2, 3))),
        *(k.Deconvolution2D(2, 2, 3, None), k.AtrousConvolution2D(2, 1, 2, atrous_rate=(1, 2))),
        *(k.Flatten(), k.Dropout(0.2), k.Dense(4, activation="softmax", name="classes")),
    ],
)
keras_case(
    "channels_last",
    (8, 9, 2),
    lambda k, first: [
        k.Convolution2D(3, 3, 2, subsample=(2, 1), dim_ordering="tf", **first),
        *(
            k.ZeroPadding2D((1, 2), dim_ordering="tf"),
            k.BatchNormalization(axis=-1, dim_ordering="tf"),
        ),
        *(
            k.Cropping2D(((1, 0), (0, 2)), dim_ordering="tf"),
            k.GlobalMaxPooling2D(dim_ordering="tf"),
        ),
    ],
)
keras_case(
    "text",
    (9,),
    lambda k, first: [
        *(k.Embedding(7, 4, **first), k.Convolution1D(5, 3, activation="tanh")),
        *(k.ZeroPadding1D(1), k.MaxPooling1D(2), k.AveragePooling1D(2, 1), k.Cropping1D((1, 0))),
        *(k.GlobalAveragePooling1D(), k.Dense(2)),
    ],
    draw=ids(0, 6),
)
keras_case(
    "sequences",
    SEQUENCE,
    lambda k, first: [
        k.GRU(3, return_sequences=True, go_backwards=True, **first),
        k.Bidirectional(k.LSTM(2, return_sequences=True), merge_mode="concat"),
        *(k.TimeDistributed(k.Dense(6, activation="relu")), k.SimpleRNN(3), k.RepeatVector(2)),
        *(k.Dense(4, activation="softmax"), k.Permute((2, 1)), k.Reshape((2, 4))),
    ],
)
keras_case(
    "activations",
    (6,),
    lambda k, first: [
        *(k.Dense(5, **first), k.LeakyReLU(0.2), k.ELU(0.5), k.ThresholdedReLU(0.1)),
        *(k.GaussianNoise(0.1), k.Activation("softplus"), k.Highway(activation="tanh")),
    ],
)


keras_case(
    "volumes",
    (2, 4, 5, 6),
    lambda k, first: [
        k.Convolution3D(3, 2, 1, 3, **first),
        k.MaxPooling3D(),
        k.GlobalMaxPooling3D(),
    ],
)


def keras_merged():
    layers, models = engine.keras_style()
    parts = [filled(models.Sequential(), layers.Dense(2, input_shape=(n,))) for n in (4, 5)]
    return filled(models.Sequential(), layers.Merge(parts, mode="concat"), layers.Dense(3))


def keras_graph():
    layers, models = engine.keras_style()
    left, right = layers.Input(shape=(4,), name="left"), layers.Input(shape=(5,), name="right")
    pair = [layers.Dense(2)(left), layers.Dense(2, activation="tanh")(right)]
    modes = ("sum", "mul", "max", "ave", "concat", "dot", "cos")
    return models.Model([left, right], [layers.merge(pair, mode=mode) for mode in modes])


case("keras_merged", keras_merged, (4,), (5,), only=WITH_KERAS)
case("keras_graph", keras_graph, (4,), (5,), only=WITH_KERAS)
