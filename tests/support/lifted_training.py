"""Compiled Keras models whose training is to go on in DL4J."""

import keras
import numpy as np
from keras import layers as L  # noqa: N812
from keras import optimizers as O  # noqa: N812
from keras import regularizers as R  # noqa: N812

from lifted_cases import IMAGE, SEQUENCE, VECTOR, WORDS

# Keras takes the first steps alone, so that its optimizer has state to hand over.
STEPS_BEFORE, STEPS = 2, 3
# The builder of each compiled model, by the case's name.
TRAINING = {}


def case(name, shape, make_layers, loss="categorical_crossentropy", optimizer=lambda: O.SGD(0.1)):
    def build():
        dtype = "int32" if name.startswith("embedding") else None
        model = keras.Sequential([keras.Input(shape, dtype=dtype), *make_layers()])
        model.compile(optimizer(), loss)
        return model

    TRAINING[f"training_{name}"] = build


def dense(activation="softmax", **options):
    return lambda: [L.Dense(6, "tanh", **options), L.Dense(4, activation, **options)]


def classifying(name, shape, make_layers, **options):
    case(name, shape, lambda: [*make_layers(), L.Flatten(), L.Dense(4, "softmax")], **options)


def labels_for(model, random, count):
    losses = model.loss if isinstance(model.loss, list) else [model.loss] * len(model.outputs)
    labels = []
    for output, loss in zip(model.outputs, losses, strict=True):
        shape = (count, *output.shape[1:])
        classes = random.integers(shape[-1], size=shape[:-1])
        if "sparse" in loss:
            labels.append(classes[..., None].astype("float32"))
        elif "categorical" in loss:
            labels.append(np.eye(shape[-1], dtype="float32")[classes])
        else:
            labels.append(random.uniform(0.1, 0.9, shape).astype("float32"))
    return labels


_OPTIMIZERS = {
    "sgd": lambda: O.SGD(0.1),
    "nesterov": lambda: O.SGD(0.1, 0.8, nesterov=True),
    "adam": lambda: O.Adam(0.02, 0.8, 0.95, epsilon=1e-2),
    "adam_defaults": O.Adam,
    "amsgrad": lambda: O.Adam(0.02, beta_2=0.5, amsgrad=True),
    "adamw": lambda: O.AdamW(0.02, weight_decay=0.3),
    "adadelta": lambda: O.Adadelta(1.0, 0.9, 1e-4),
    "adagrad": lambda: O.Adagrad(0.1, initial_accumulator_value=0.02, epsilon=0.01),
    "clipvalue": lambda: O.SGD(0.1, clipvalue=0.02),
    "clipnorm": lambda: O.SGD(0.1, clipnorm=0.05),
    "exponential": lambda: O.SGD(O.schedules.ExponentialDecay(0.2, 2, 0.5)),
    "staircase": lambda: O.SGD(O.schedules.ExponentialDecay(0.2, 3, 0.5, staircase=True)),
    "inverse_time": lambda: O.SGD(O.schedules.InverseTimeDecay(0.2, 2, 0.5)),
    "piecewise": lambda: O.SGD(O.schedules.PiecewiseConstantDecay([1, 3], [0.2, 0.1, 0.03])),
}
for _name, _optimizer in _OPTIMIZERS.items():
    case(_name, VECTOR, dense(), optimizer=_optimizer)
ADAM = _OPTIMIZERS["adam"]

for _loss in ("mse", "mae", "binary_crossentropy", "cosine_similarity"):
    case(_loss, VECTOR, dense("sigmoid"), _loss, lambda: O.SGD(0.01))
case("sparse_categorical_crossentropy", VECTOR, dense(), "sparse_categorical_crossentropy")
case("penalties", VECTOR, dense(kernel_regularizer=R.L1L2(0.02, 0.1), bias_regularizer=R.L2(0.3)))
case("penalties_adam", VECTOR, dense(kernel_regularizer=R.L2(0.1)), optimizer=ADAM)
case("last_activation", VECTOR, lambda: [L.Dense(4), L.Softmax()])
case("sequence_labels", SEQUENCE, lambda: [L.LSTM(5, return_sequences=True), L.Dense(4, "softmax")])
case(
    "sequence_sparse",
    SEQUENCE,
    lambda: [L.SimpleRNN(5, return_sequences=True), L.Dense(4, "softmax")],
    "sparse_categorical_crossentropy",
)
case("sequence_mse", SEQUENCE, lambda: [L.SimpleRNN(4, return_sequences=True)], "mse")
case("image_labels", IMAGE, lambda: [L.Conv2D(2, 3, activation="sigmoid")], "binary_crossentropy")
case("image_classes", IMAGE, lambda: [L.Conv2D(4, 3, activation="softmax")])
case("volume_labels", (3, 4, 5, 2), lambda: [L.Conv3D(6, 2)], "mse")

classifying(
    "cnn",
    IMAGE,
    lambda: [L.Rescaling(0.5, 0.1), L.Conv2D(4, (3, 2), activation="relu"), L.MaxPooling2D()],
    optimizer=ADAM,
)
classifying("batch_norm", IMAGE, lambda: [L.Conv2D(4, 3), L.BatchNormalization(momentum=0.8)])
classifying("depthwise", IMAGE, lambda: [L.DepthwiseConv2D(3, depth_multiplier=2)], optimizer=ADAM)
classifying("separable", IMAGE, lambda: [L.SeparableConv2D(4, 3)], optimizer=ADAM)
classifying("transposed", (3, 4, 2), lambda: [L.Conv2DTranspose(5, 3, 2)], optimizer=ADAM)
classifying("conv1d", SEQUENCE, lambda: [L.Conv1D(4, 3), L.Conv1D(5, 2)], optimizer=ADAM)
classifying("causal", SEQUENCE, lambda: [L.Dense(2), L.Conv1D(4, 3, padding="causal")])
classifying("lstm", SEQUENCE, lambda: [L.LSTM(5)], optimizer=ADAM)
classifying("bidirectional", SEQUENCE, lambda: [L.Bidirectional(L.LSTM(5))], optimizer=ADAM)
classifying("embedding", (6,), lambda: [L.Embedding(WORDS, 3), L.LSTM(5)])
classifying(
    "embedding_adam",
    (6,),
    lambda: [L.Embedding(WORDS, 3, embeddings_regularizer=R.L2(0.0))],
    optimizer=ADAM,
)
classifying("simple_rnn", SEQUENCE, lambda: [L.SimpleRNN(5)], optimizer=ADAM)
classifying(
    "stacked_lstm",
    SEQUENCE,
    lambda: [L.Bidirectional(L.LSTM(2, return_sequences=True)), L.LSTM(5, return_sequences=True)],
    optimizer=ADAM,
)
classifying("prelu", VECTOR, lambda: [L.Dense(6), L.PReLU()])
classifying("permuted", IMAGE, lambda: [L.Conv2D(4, 3), L.Permute((2, 3, 1)), L.Conv2D(2, 2)])
classifying("reshaped", VECTOR, lambda: [L.Dense(24), L.Reshape((2, 3, 4)), L.Conv2D(5, 2)])
classifying(
    "frozen_base",
    IMAGE,
    lambda: [
        L.Conv2D(4, 3, trainable=False, kernel_regularizer="l2"),
        L.BatchNormalization(trainable=False),
        L.ReLU(),
    ],
    optimizer=_OPTIMIZERS["adamw"],
)
classifying(
    "frozen_between",
    VECTOR,
    lambda: [L.Dense(6, "tanh"), L.Dense(3, "tanh", trainable=False), L.Rescaling([1, 2, 3.0])],
    optimizer=ADAM,
)
classifying("frozen_norm", IMAGE, lambda: [L.Conv2D(4, 3), L.BatchNormalization(trainable=False)])
# At this rate nothing is dropped, so the steps can be compared.
classifying(
    "frozen_after_dropout",
    IMAGE,
    lambda: [
        L.Conv2D(4, 2, trainable=False),
        L.Dropout(1e-9),
        L.Conv2D(2, 3, trainable=False),
        L.BatchNormalization(trainable=False),
        L.Reshape((-1, 2)),
        L.LSTM(3, trainable=False),
    ],
    optimizer=ADAM,
)
case("frozen_head", VECTOR, lambda: [L.Dense(6, "tanh"), L.Dense(4, "softmax", trainable=False)])


def _two_outputs():
    image, vector = keras.Input(IMAGE), keras.Input(VECTOR)
    branches = [L.Conv2D(n, 3, padding="same")(image) for n in (2, 4)]
    pooled = L.GlobalAveragePooling2D()(L.Concatenate()(branches))
    hidden = L.Dense(6, "tanh")(L.Concatenate()([pooled, vector]))
    model = keras.Model([image, vector], [L.Dense(4, "softmax")(hidden), hidden])
    model.compile(ADAM(), ["categorical_crossentropy", "mse"], loss_weights=[0.3, 2.0])
    return model


def _frozen_branches():
    image = keras.Input(IMAGE)
    x = L.ReLU()(L.BatchNormalization()(L.Conv2D(4, 3)(image)))
    x = L.Concatenate(2)([x, L.Add()([x, L.Conv2D(4, 1)(x)])])
    base = keras.Model(image, L.GlobalAveragePooling2D()(L.Conv2D(5, 2)(x)))
    base.trainable = False
    model = keras.Model(image, L.Dense(3, "softmax")(base(image, training=False)))
    model.compile(ADAM(), "categorical_crossentropy")
    return model


def _weights_by_name():
    vector = keras.Input(VECTOR)
    hidden = L.Dense(6, name="first")(vector)
    gated = hidden * keras.ops.sigmoid(hidden)
    model = keras.Model(vector, [hidden, L.Dense(4, "softmax", name="second")(gated)])
    weights = {"second": 2.0, "first": 0.3}
    model.compile(O.SGD(0.1), ["mse", "categorical_crossentropy"], loss_weights=weights)
    return model


TRAINING["training_weights_by_name"] = _weights_by_name
TRAINING["training_frozen_branches"] = _frozen_branches
TRAINING["training_two_outputs"] = _two_outputs
