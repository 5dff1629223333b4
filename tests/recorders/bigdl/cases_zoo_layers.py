"""Analytics Zoo's Keras-style layers, which BigDL 2 has too, beyond those of cases_keras.py."""

import tempfile
from pathlib import Path

import engine
import numpy as np
from building import NEW, OLD_ZOO, ZOO, case, chain, filled, ids, positive, with_statistics
from engine import nn

ALL, LATE = (OLD_ZOO, ZOO, NEW), (ZOO, NEW)
SEQUENCE, IMAGE, VOLUME = (5, 4), (2, 6, 7), (2, 4, 5, 6)
TF = {"dim_ordering": "tf"}


def graph_case(name, make, *shapes, only=ALL, **options):
    """`make` takes the module of layers and the inputs, and gives the outputs."""

    def model():
        layers, models = engine.keras_style()
        inputs = [layers.Input(shape=shape) for shape in shapes]
        return models.Model(inputs, make(layers, *inputs))

    case(f"zoo_{name}", model, *shapes, only=only, **options)


def side_by_side(name, shape, make, **options):
    graph_case(name, lambda k, x: [layer(x) for layer in make(k)], shape, **options)


def stacked(name, shape, make, only=ALL, **options):
    def model():
        layers, models = engine.keras_style()
        return filled(models.Sequential(), layers.InputLayer(input_shape=shape), *make(layers))

    case(f"zoo_{name}", model, shape, only=only, **options)


ACTIVATIONS = "tanh sigmoid relu softmax softplus softsign hard_sigmoid relu6 tanh_shrink softmin"
side_by_side(
    "activations",
    (5,),
    lambda k: map(k.Activation, [*ACTIVATIONS.split(), "log_sigmoid", "log_softmax", "linear"]),
    only=LATE,
)
for rank, sizes in ((3, SEQUENCE), (4, (2, 3, 4))):
    side_by_side(
        f"softmax_{rank}",
        sizes,
        lambda k: [k.Activation("softmax"), k.Dense(3, activation="softmax")],
        only=ALL if rank == 3 else LATE,
    )
side_by_side(
    "functions",
    SEQUENCE,
    lambda k: [
        *(k.AddConstant(0.3), k.MulConstant(-1.5), k.Exp(), k.Identity(), k.Square(), k.Negative()),
        *(k.HardShrink(0.7), k.SoftShrink(0.4), k.HardTanh(-0.5, 2.0), k.RReLU(0.1, 0.4)),
        *(k.BinaryThreshold(0.2), k.Threshold(0.3, -2.0), k.Masking(0.0), k.PReLU(), k.Mul()),
        *(k.GaussianDropout(0.2), k.SpatialDropout1D(0.3)),
    ],
)
side_by_side("roots", (5,), lambda k: [k.Log(), k.Sqrt(), k.Power(1.5, 2.0, 0.5)], draw=positive)
side_by_side(
    "axes",
    (5, 1, 4),
    lambda k: [
        *(k.Select(1, 2), k.Select(-1, -1), k.Narrow(3, 1, 2), k.Narrow(1, 2, -1), k.Squeeze(2)),
        *(k.ExpandDim(2), k.Max(1), k.Max(3), k.Reshape((-1, 2)), k.Permute((3, 1, 2))),
    ],
    only=LATE,
)
side_by_side(
    "images",
    IMAGE,
    lambda k: [
        *(k.CAdd((1, 2, 1, 1)), k.CMul((1, 2, 1, 7)), k.Scale((1, 2, 1, 1)), k.PReLU(2)),
        *(k.LRN2D(0.5, 1.5, 0.6, 3), k.WithinChannelLRN2D(3, 0.5, 0.6), k.SpatialDropout2D(0.2)),
        k.ShareConvolution2D(3, 3, 2, subsample=(2, 1), pad_h=1),
        k.Convolution2D(3, 3, 2, activation="softmax"),
        *(k.GlobalAveragePooling2D(), k.GlobalMaxPooling2D(), k.GlobalAveragePooling2D(**TF)),
    ],
    only=LATE,
)
side_by_side(
    "pads",
    IMAGE,
    lambda k: [
        *(k.Convolution2D(3, 3, 2, pads=[2, 1]), k.MaxPooling2D((3, 2), pads=[1, 0])),
        k.AveragePooling2D((3, 2), pads=[1, 1], count_include_pad=True),
    ],
    only=LATE,
)
side_by_side(
    "resize",
    IMAGE,
    lambda k: [
        *(k.ResizeBilinear(9, 4), k.ResizeBilinear(4, 11, True), k.ResizeBilinear(1, 7, True)),
        *(k.ResizeBilinear(5, 4, **TF), k.ResizeBilinear(6, 7)),
    ],
)
side_by_side(
    "local_images",
    (3, 5, 4),
    lambda k: [
        k.LocallyConnected2D(2, 3, 2, subsample=(2, 1), activation="tanh"),
        k.LocallyConnected2D(2, 2, 3, border_mode="same", subsample=(2, 2), bias=False),
        k.LocallyConnected2D(3, 2, 3, **TF),
        k.LocallyConnected2D(2, 1, 1),
    ],
)
side_by_side(
    "sequences",
    (7, 3),
    lambda k: [
        *(k.AtrousConvolution1D(2, 2, atrous_rate=2), k.LocallyConnected1D(2, 3, None, "valid", 2)),
        *(k.Convolution1D(2, 4, border_mode="same"), k.UpSampling1D(2), k.GlobalMaxPooling1D()),
        *(k.MaxPooling1D(3, 2, "same"), k.AveragePooling1D(3, 2, "same")),
    ],
)
side_by_side(
    "volumes",
    VOLUME,
    lambda k: [
        *(k.AveragePooling3D((2, 3, 4), (1, 2, 2)), k.GlobalAveragePooling3D()),
        *(k.UpSampling3D((1, 2, 3)), k.ZeroPadding3D((1, 0, 2)), k.SpatialDropout3D(0.2)),
        *(k.Cropping3D(((1, 0), (0, 2), (2, 1))), k.Cropping3D(((1, 0), (0, 2), (2, 1)), **TF)),
    ],
)
side_by_side(
    "vectors",
    (5,),
    lambda k: [k.MaxoutDense(3, 4), k.MaxoutDense(2, 3, bias=False), k.BatchNormalization()],
    only=LATE,
)
side_by_side(
    "recurrent",
    SEQUENCE,
    lambda k: [
        *(k.LSTM(3), k.GRU(2, "relu", "sigmoid"), k.SimpleRNN(3, go_backwards=True)),
        k.LSTM(2, inner_activation="sigmoid", return_sequences=True, go_backwards=True),
        k.Bidirectional(k.GRU(3, return_sequences=True), "ave"),
        k.Bidirectional(k.SimpleRNN(2, return_sequences=True, go_backwards=True), "mul"),
    ],
)
side_by_side(
    "convolutional_lstm",
    (3, 2, 5, 6),
    lambda k: [
        k.ConvLSTM2D(3, 2, 2, border_mode="same", return_sequences=True),
        k.ConvLSTM2D(2, 3, 3, border_mode="valid", subsample=(2, 2), go_backwards=True),
    ],
    only=LATE,
)
stacked("convolutional_lstm_3d", (2, 2, 3, 4, 5), lambda k: [k.ConvLSTM3D(3, 2)], only=LATE)
stacked(
    "time_distributed",
    (3, 2, 4, 5),
    lambda k: [
        *(k.TimeDistributed(k.Convolution2D(3, 2, 3)), k.TimeDistributed(k.Flatten())),
        k.TimeDistributed(k.Dense(2, activation="softmax")),
    ],
)
stacked(
    "repeated",
    (4,),
    lambda k: [
        *(k.RepeatVector(3), k.KerasLayerWrapper(nn.Contiguous())),
        *(k.LSTM(2, return_sequences=True), k.TimeDistributed(k.Dense(5))),
    ],
)


def after_repeating(k, x):
    """In BigDL the repeated values are one row of memory, which not every module expects."""
    a, x = engine.zoo_api("autograd"), k.RepeatVector(3)(x)
    layers = [*map(k.Activation, ("tanh", "sigmoid", "softmax")), k.Flatten(), k.Max(2)]
    layers += [k.Permute((2, 1)), k.Dropout(0.1), k.Square(), k.Exp()]
    return [*(layer(x) for layer in layers), x * x + x, a.mm(x, x, [2, 2]), a.sum(x, 1)]


graph_case("after_repeating", after_repeating, (4,), only=LATE)
stacked(
    "frozen_embedding",
    (6,),
    lambda k: [k.Embedding(7, 3, trainable=False), k.Dense(2)],
    draw=ids(0, 6),
    only=LATE,
)
stacked(
    "embedding",
    (6,),
    lambda k: [k.Embedding(7, 3, mask_zero=True, padding_value=2, zero_based_id=False), k.GRU(2)],
    draw=ids(1, 7),
    only=LATE,
)


def words(k):
    rows = {word: np.random.RandomState(ord(word)).normal(size=50).round(3) for word in "abcde"}
    with tempfile.TemporaryDirectory() as folder:
        # Zoo goes by the file's name.
        file = Path(folder) / "glove.6B.50d.txt"
        file.write_text("".join(f"{w} {' '.join(map(str, row))}\n" for w, row in rows.items()))
        return [k.WordEmbedding(str(file), input_length=4), k.Convolution1D(2, 2)]


def word_model():
    layers, models = engine.keras_style()
    return filled(models.Sequential(), *words(layers))


case("zoo_words", word_model, (4,), draw=ids(0, 5), only=ALL)
case("zoo_words_apart", word_model, (4,), draw=ids(0, 5), apart=True, only=LATE)
graph_case(
    "merges",
    lambda k, x, y: [
        *(k.merge([x, y], mode=mode) for mode in ("sub", "div", "min")),
        *(k.merge([x, y], mode="concat", concat_axis=1), k.SelectTable(1)([x, y])),
        k.TimeDistributed(k.Merge(mode="concat"))([x, y]),
        k.TimeDistributed(k.Merge(mode="mul"))([x, y]),
    ],
    SEQUENCE,
    SEQUENCE,
    only=LATE,
)


def plain_modules(k, x):
    given = nn.Input()
    graph = nn.Model(given, nn.Tanh()(nn.Linear(4, 3)(given)))
    package = "com.intel.analytics.zoo.pipeline.api" if engine.IS_ZOO else engine.PACKAGE
    net = nn.Identity()
    net.value = engine.scala("net.GraphNet", package)(graph.value, *engine.float_evidence())
    norm = with_statistics(nn.BatchNormalization(3))
    return [k.KerasLayerWrapper(each)(x) for each in (net, chain(nn.Linear(4, 3), norm))]


def scala_layers(k, x):
    parts = engine.zoo_layer("SplitTensor", 2, 7, None)(x)
    thirds = engine.zoo_layer("SplitTensor", 2, 3, None)(x)
    sizes = engine.java_integers(-1, 3, 7, 2)
    return [
        *(k.SelectTable(index)(parts) for index in (0, 2, 6)),
        k.Exp()(k.SelectTable(1)(thirds)),
        engine.zoo_layer("LayerNorm", 7, 0.01, None)(x),
        engine.zoo_layer("LayerNorm", 21, 1e-12, None)(k.Flatten()(x)),
        engine.zoo_layer("LayerNorm", 2, 0.1, None)(k.Dense(2)(k.ExpandDim(3)(x))),
        engine.zoo_layer("Expand", sizes, None)(k.ExpandDim(3)(x)),
        engine.zoo_layer("SoftMax", None)(x),
    ]


graph_case("plain_modules", plain_modules, (4,), only=LATE)
graph_case("scala_layers", scala_layers, (3, 7), only=LATE)


def second_style(k, x, image, volume):
    first = engine.scala("nn.abstractnn.DataFormat$NCHW$.MODULE$")
    k = engine.zoo_api("keras2.layers")
    pair = [k.Dense(3, activation="tanh")(x), k.Dense(3)(x)]
    over_time = [
        *(k.Conv1D(2, 3, 2, "same", "relu"), k.Cropping1D((1, 2)), k.LocallyConnected1D(2, 2)),
        *(k.Activation("softmax"), k.Dropout(0.2), k.Flatten(), k.MaxPooling1D(3, 1)),
        *(k.AveragePooling1D(2), k.GlobalAveragePooling1D(), k.GlobalMaxPooling1D()),
    ]
    return [
        *(layer(x) for layer in over_time),
        *(merge()(pair) for merge in (k.Maximum, k.Minimum, k.Average)),
        *(k.Conv2D(3, (3, 2), (1, 2))(image), k.GlobalAveragePooling2D()(image)),
        engine.zoo_layer("SoftMax", None, style="keras2")(x),
        engine.zoo_layer("GlobalMaxPooling2D", first, None, style="keras2")(image),
        *(
            engine.zoo_layer(f"Global{kind}Pooling3D", "CHANNEL_FIRST", None, style="keras2")(
                volume
            )
            for kind in ("Max", "Average")
        ),
    ]


# BigDL 2 dropped these.
graph_case("keras2", second_style, SEQUENCE, IMAGE, VOLUME, only=(ZOO,))

for name, words_of_error, make in (
    ("srelu", "nn.SReLU", lambda k: [k.SReLU()]),
    ("shape", "InternalGetShape", lambda k: [k.GetShape()]),
    ("position", "maximum's position", lambda k: [k.Max(1, return_value=False)]),
    ("repeated", "misreads", lambda k: [k.RepeatVector(3), k.TimeDistributed(k.Dense(2))]),
):
    stacked(f"refused_{name}", (4,), make, refused=words_of_error, only=LATE)


def pooled_parts(dimension):
    return lambda: chain(
        nn.SplitTable(dimension), filled(nn.MapTable(), nn.SpatialMaxPooling(2, 2, 2, 2))
    )


# Max pooling copes with gaps between the examples, but not with those within one.
case("zoo_pooled_frames", pooled_parts(2), (3, 2, 4, 6), only=(ZOO,))
for name, make, shape in (
    ("pooled_columns", pooled_parts(5), (2, 4, 6, 3)),
    ("repeated_in_place", lambda: chain(nn.Replicate(3, 2), nn.AddConstant(1.0, True)), (4,)),
):
    case(f"zoo_refused_{name}", make, shape, refused="misreads", only=(ZOO,))
for name, shape, make in (
    ("steps", SEQUENCE, lambda k: [k.TimeDistributed(k.RepeatVector(2))]),
    ("into_lstm", (4,), lambda k: [k.RepeatVector(3), k.LSTM(2)]),
    (
        "into_both_ways",
        (4,),
        lambda k: [k.RepeatVector(3), k.Bidirectional(k.GRU(2, return_sequences=True))],
    ),
    (
        "into_plain_steps",
        (4,),
        lambda k: [k.RepeatVector(3), k.KerasLayerWrapper(nn.TimeDistributed(nn.Tanh()))],
    ),
):
    stacked(f"refused_repeated_{name}", shape, make, refused="misreads", only=(ZOO,))
graph_case(
    "refused_sampler",
    lambda k, x, y: k.GaussianSampler()([x, y]),
    (4,),
    (4,),
    refused="nn.GaussianSampler",
    only=LATE,
)
