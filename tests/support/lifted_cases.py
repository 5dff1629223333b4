"""Keras models that go to DL4J: one for each layer and option. No two axes have the same size."""

import keras
import numpy as np
from keras import layers as L  # noqa: N812
from keras import ops

import dl4j_import
from helpers import SHAPES as SAMPLE

VECTOR, SEQUENCE, IMAGE, VOLUME = (5,), (7, 3), (8, 7, 3), (5, 6, 7, 2)
SHAPES = {1: SEQUENCE, 2: IMAGE, 3: VOLUME}
WORDS = 11
# The builder of each case's model, by the case's name.
CASES = {}


def case(name, shapes, compute):
    """`compute` takes one tensor for each shape. A shape in a set is that of word indices."""

    def build():
        inputs = [
            keras.Input(*shape, dtype="int32") if isinstance(shape, set) else keras.Input(shape)
            for shape in (shapes if isinstance(shapes, list) else [shapes])
        ]
        return keras.Model(inputs if inputs[1:] else inputs[0], compute(*inputs))

    assert name not in CASES, name
    CASES[name] = build


def layer(name, shapes, kind, *args, **options):
    def compute(*inputs):
        return getattr(L, kind)(*args, **options)(list(inputs) if inputs[1:] else inputs[0])

    case(name, shapes, compute)


def chain(name, shape, make_layers):
    def compute(x):
        for each in make_layers():
            x = each(x)
        return x

    case(name, shape, compute)


def first(shape):
    return (shape[-1], *shape[:-1])


def _dense_and_activations():
    for rank, shape in {0: VECTOR, **SHAPES}.items():
        layer(f"dense_{rank}d", shape, "Dense", 4, "tanh")
        layer(f"softmax_{rank}d", shape, "Softmax")
        layer(f"dense_softmax_{rank}d", shape, "Dense", 4, "softmax")
        layer(f"prelu_{rank}d", shape, "PReLU")
        layer(f"batch_norm_{rank}d", shape, "BatchNormalization", epsilon=0.02)
        layer(f"dropout_{rank}d", shape, "Dropout", 0.3)
        layer(f"rescaling_{rank}d", shape, "Rescaling", 0.3, -1.5)
        steps = np.arange(shape[-1])
        layer(f"normalization_{rank}d", shape, "Normalization", mean=steps - 1, variance=steps + 2)
    layer("dense_no_bias", VECTOR, "Dense", 4, use_bias=False)
    layer("dense_open_length", (None, 3), "Dense", 4)
    names = """
        linear relu relu6 leaky_relu elu selu sigmoid tanh softplus softsign silu mish hard_sigmoid
        hard_silu hard_tanh
    """
    for name in names.split():
        chain(name, VECTOR, lambda name=name: [L.Rescaling(4.0), L.Activation(name)])
        layer(f"conv2d_{name}", IMAGE, "Conv2D", 2, (5, 6), activation=name)
    layer("relu_capped", IMAGE, "ReLU", max_value=0.8)
    layer("relu_sloped", IMAGE, "ReLU", negative_slope=0.2)
    layer("relu_threshold", IMAGE, "ReLU", threshold=0.4)
    layer("relu_all_options", IMAGE, "ReLU", 1.2, 0.2, 0.4)
    layer("leaky_relu_layer", IMAGE, "LeakyReLU", 0.25)
    layer("elu_layer", IMAGE, "ELU", 0.7)
    layer("softmax_over_time", SEQUENCE, "Softmax", axis=1)
    layer("prelu_shared", IMAGE, "PReLU", shared_axes=[1, 2])
    layer("prelu_shared_rows", IMAGE, "PReLU", shared_axes=[1])
    layer("batch_norm_no_scale", IMAGE, "BatchNormalization", scale=False)
    layer("batch_norm_no_center", IMAGE, "BatchNormalization", center=False)
    layer("batch_norm_bare", VECTOR, "BatchNormalization", center=False, scale=False)
    layer("batch_norm_first", first(IMAGE), "BatchNormalization", axis=1)
    layer("rescaling_by_channel", IMAGE, "Rescaling", [0.5, 2.0, -1.0], [1.0, 0.0, 3.0])
    layer("normalization_whole", IMAGE, "Normalization", axis=None, mean=0.4, variance=3.0)
    inverse = {"mean": [1, 2, 3], "variance": [4, 5, 6], "invert": True}
    layer("normalization_inverse", SEQUENCE, "Normalization", **inverse)
    for rank, shape in SHAPES.items():
        layer(f"spatial_dropout_{rank}d", shape, f"SpatialDropout{rank}D", 0.3)
    for kind in ("GaussianNoise", "GaussianDropout", "AlphaDropout"):
        layer(kind.lower(), VECTOR, kind, 0.3)
    layer("embedding", {(6,)}, "Embedding", WORDS, 4)
    layer("embedding_open_length", {(None,)}, "Embedding", WORDS, 4)
    chain("embedding_one_word", {(1,)}, lambda: [L.Embedding(WORDS, 4), L.Flatten()])
    chain("embedding_lstm", {(6,)}, lambda: [L.Embedding(WORDS, 4), L.LSTM(3), L.Dense(2)])


def _windows():
    for rank, shape in SHAPES.items():
        kernel, strides = (3, 2, 4)[:rank], (2, 3, 1)[:rank]
        variants = {
            "plain": {},
            "same": {"padding": "same"},
            "strided": {"strides": strides},
            "same_strided": {"padding": "same", "strides": strides},
        }
        more = {
            "no_bias": {"use_bias": False, "activation": "tanh"},
            "dilated": {"dilation_rate": (2, 3, 1)[:rank]},
            "same_dilated": {"padding": "same", "dilation_rate": (2, 3, 1)[:rank]},
        }
        for variant, options in (variants | more).items():
            layer(f"conv{rank}d_{variant}", shape, f"Conv{rank}D", 4, kernel, **options)
            if "dilated" not in variant:
                kind = f"Conv{rank}DTranspose"
                layer(f"transposed{rank}d_{variant}", shape, kind, 1 + rank % 3, kernel, **options)
            if rank < 3:
                # Keras wants equal strides here.
                own = options | ({"strides": 2} if "strides" in options else {})
                own |= {"depth_multiplier": 1 if variant == "same" else 2}
                layer(f"depthwise{rank}d_{variant}", shape, f"DepthwiseConv{rank}D", kernel, **own)
                kind = f"SeparableConv{rank}D"
                layer(f"separable{rank}d_{variant}", shape, kind, 4, kernel, **own)
        for how in ("Max", "Average"):
            kind, name = f"{how}Pooling{rank}D", f"{how.lower()}_pooling{rank}d"
            for variant, options in variants.items():
                layer(f"{name}_{variant}", shape, kind, kernel, **{"strides": 1} | options)
            layer(f"global_{name}", shape, f"Global{kind}")
            layer(f"global_{name}_kept", shape, f"Global{kind}", keepdims=True)
            layer(f"global_{name}_first", shape, f"Global{kind}", data_format="channels_first")
        edges = ((1, 2), (0, 3), (2, 1))[:rank] if rank > 1 else (1, 2)
        layer(f"padding{rank}d", shape, f"ZeroPadding{rank}D", edges)
        layer(f"cropping{rank}d", shape, f"Cropping{rank}D", edges)
        layer(f"upsampling{rank}d", shape, f"UpSampling{rank}D", strides if rank > 1 else 2)
        chain(f"flatten{rank}d", shape, lambda: [L.Flatten(), L.Dense(4)])
        chain(
            f"conv{rank}d_flatten",
            shape,
            lambda rank=rank: [getattr(L, f"Conv{rank}D")(4, 3), L.Flatten(), L.Dense(2)],
        )
        layer(f"flatten{rank}d_alone", shape, "Flatten")
        layer(f"flatten{rank}d_first", shape, "Flatten", data_format="channels_first")
    layer("causal", SEQUENCE, "Conv1D", 4, 3, padding="causal")
    layer("causal_dilated", SEQUENCE, "Conv1D", 4, 3, padding="causal", dilation_rate=2)
    layer("causal_strided", SEQUENCE, "Conv1D", 4, 3, padding="causal", strides=2)
    layer("conv2d_softmax", IMAGE, "Conv2D", 4, (3, 2), activation="softmax")
    layer("conv2d_groups", (6, 5, 4), "Conv2D", 6, (3, 2), groups=2)
    layer("conv2d_open_size", (None, None, 3), "Conv2D", 4, (3, 2), 2, "same")
    layer("conv1d_open_length", (None, 3), "Conv1D", 4, 3)
    layer("conv2d_first", first(IMAGE), "Conv2D", 4, (3, 2), data_format="channels_first")
    layer("transposed2d_wide_stride", (3, 4, 2), "Conv2DTranspose", 5, 2, (3, 4))
    layer("transposed2d_same_wide_stride", (3, 4, 2), "Conv2DTranspose", 5, 2, (3, 4), "same")


def _recurrent():
    for kind in ("LSTM", "SimpleRNN"):
        name, cls = kind.lower(), getattr(L, kind)
        for ending, whole in (("last", False), ("sequence", True)):
            variants = {
                "": {},
                "_no_bias": {"use_bias": False},
                "_softsign": {"activation": "softsign"},
                "_backwards": {"go_backwards": True},
                "_dropout": {"dropout": 0.2},
            }
            for variant, options in variants.items():
                own = {"return_sequences": whole, **options}
                layer(f"{name}_{ending}{variant}", SEQUENCE, kind, 4, **own)
            for mode in ("concat", "sum", "mul", "ave"):
                chain(
                    f"bidirectional_{name}_{ending}_{mode}",
                    SEQUENCE,
                    lambda c=cls, w=whole, m=mode: [L.Bidirectional(c(4, return_sequences=w), m)],
                )
        layer(f"{name}_open_length", (None, 3), kind, 4)
    chain("time_distributed", SEQUENCE, lambda: [L.TimeDistributed(L.Dense(4, "softmax"))])
    chain(
        "time_distributed_images",
        (4, 6, 5, 3),
        lambda: [L.TimeDistributed(L.Conv2D(2, 3)), L.TimeDistributed(L.Flatten()), L.LSTM(5)],
    )
    chain(
        "encoder_decoder",
        SEQUENCE,
        lambda: [L.LSTM(4), L.RepeatVector(6), L.LSTM(5, return_sequences=True), L.Dense(2)],
    )
    chain(
        "conv_pooling_lstm",
        SEQUENCE,
        lambda: [L.Conv1D(5, 2), L.BatchNormalization(), L.MaxPooling1D(), L.LSTM(4)],
    )


def _merges_and_shapes():
    for rank, shape in {0: VECTOR, **SHAPES}.items():
        for kind in ("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum"):
            count = 2 if kind == "Subtract" else 3
            layer(f"{kind.lower()}_{rank}d", [shape] * count, kind)
        for axis in range(len(shape)):
            other = (*shape[:axis], 4, *shape[axis + 1 :])
            layer(f"concatenate_{rank}d_{axis}", [shape, other], "Concatenate", axis + 1)
    layer("multiply_broadcast", [IMAGE, (1, 1, 3)], "Multiply")
    layer("add_broadcast", [(1, 3), SEQUENCE], "Add")
    layer("reshape_to_image", (24,), "Reshape", (2, 3, 4))
    layer("reshape_to_sequence", IMAGE, "Reshape", (-1, 6))
    layer("permute_sequence", SEQUENCE, "Permute", (2, 1))
    layer("permute_image", IMAGE, "Permute", (2, 3, 1))
    layer("repeat_vector", VECTOR, "RepeatVector", 3)
    chain("decoder", VECTOR, lambda: [L.Dense(24), L.Reshape((2, 3, 4)), L.Conv2DTranspose(5, 2)])
    channels = np.array([0.5, -2.0, 3.0], "float32")
    case("ops_scalars", IMAGE, lambda x: (2.0 - x * 3.0) / 4.0 + 1.5)
    case("ops_negative", VECTOR, lambda x: -x - 0.5)
    case("ops_channels", IMAGE, lambda x: (x - channels) * channels / (channels + 4))
    case("ops_tensors", [SEQUENCE] * 2, lambda x, y: (x + y) * x - y)
    case("ops_concatenate", [IMAGE] * 2, lambda x, y: ops.concatenate([x, y], axis=-1))
    case("ops_activations", VECTOR, lambda x: ops.tanh(ops.relu(x)) + ops.sigmoid(x))


def _combined():
    """Layers that DL4J lacks, and computes with several of its own."""
    for rank, shape in {0: VECTOR, **SHAPES}.items():
        layer(f"layer_norm_{rank}d", shape, "LayerNormalization", epsilon=0.02)
        layer(f"unit_norm_{rank}d", shape, "UnitNormalization")
    for name in (
        "log_sigmoid",
        "tanh_shrink",
        "celu",
        "hard_shrink",
        "soft_shrink",
        "log_softmax",
        "sparse_sigmoid",
    ):
        layer(name, IMAGE, "Activation", name)
    layer("dot", [VECTOR] * 2, "Dot", 1)
    layer("dot_normalized", [VECTOR] * 2, "Dot", 1, normalize=True)
    layer("lstm_hard_sigmoid", SEQUENCE, "LSTM", 4, recurrent_activation="hard_sigmoid")
    layer("simplernn_state", SEQUENCE, "SimpleRNN", 4, return_sequences=True, return_state=True)
    layer("transposed2d_dilated", (3, 4, 2), "Conv2DTranspose", 5, 2, dilation_rate=2)
    layer("transposed2d_output_padding", (3, 4, 2), "Conv2DTranspose", 5, 3, 2, output_padding=1)
    layer("conv3d_groups", VOLUME, "Conv3D", 4, 2, groups=2)
    layer("separable1d_open_length", (None, 3), "SeparableConv1D", 4, 3)
    layer("embedding_table", {(2, 3)}, "Embedding", WORDS, 4)
    chain("bidirectional_apart", SEQUENCE, lambda: [L.Bidirectional(L.LSTM(4), None)])
    chain(
        "bidirectional_unlike",
        SEQUENCE,
        lambda: [L.Bidirectional(L.LSTM(4), backward_layer=L.LSTM(2, go_backwards=True))],
    )
    layer("center_crop", IMAGE, "CenterCrop", 5, 4)
    layer("random_flip", IMAGE, "RandomFlip")
    case("self_attention", SEQUENCE, lambda x: L.MultiHeadAttention(2, 4)(x, x))
    case("cross_attention", [SEQUENCE, (5, 6)], lambda x, y: L.MultiHeadAttention(2, 4)(x, y))
    chain("rnn_of_cell", SEQUENCE, lambda: [L.RNN(L.LSTMCell(4))])
    case("ops_gelu", IMAGE, lambda x: ops.gelu(x, approximate=True))
    case("ops_powers", IMAGE, lambda x: [ops.abs(x), ops.square(x), x**3])
    case("ops_extremes", [VECTOR] * 2, lambda x, y: [ops.maximum(x, 0.2), ops.minimum(x, y)])
    case(
        "ops_matmul",
        SEQUENCE,
        lambda x: ops.matmul(x, np.arange(12, dtype="float32").reshape(3, 4)),
    )
    case("ops_pad", SEQUENCE, lambda x: ops.pad(x, [(0, 0), (1, 2), (0, 0)]))
    case(
        "ops_axes", IMAGE, lambda x: ops.squeeze(ops.expand_dims(ops.reshape(x, (-1, 4, 42)), 2), 2)
    )
    case("ops_flip_split_stack", IMAGE, lambda x: ops.stack(ops.split(ops.flip(x, 2), 2, 1), 1))
    case("ops_slices", IMAGE, lambda x: x[:, 1:, ::2, ::-1])
    case("ops_last_step", SEQUENCE, lambda x: x[:, -1])
    case("ops_clip", IMAGE, lambda x: ops.clip(x, -0.3, 0.9))
    case("ops_reductions", IMAGE, lambda x: [ops.mean(x, 1), ops.sum(x, -1), ops.max(x, (1, 2))])
    case("ops_transpose", IMAGE, lambda x: ops.transpose(x, (0, 2, 3, 1)))
    case("ops_table", IMAGE, lambda x: x * x + np.arange(21, dtype="float32").reshape(7, 3))


def _squeeze_and_excite(x):
    x = L.Conv2D(4, 3)(x)
    gate = L.Dense(4, "hard_sigmoid")(L.GlobalAveragePooling2D()(x))
    return L.Multiply()([x, L.Reshape((1, 1, 4))(gate)])


def _several_outputs(image, vector):
    hidden = L.Dense(6, "relu")(L.Concatenate()([L.Flatten()(L.Conv2D(2, 3)(image)), vector]))
    return [L.Dense(4, "softmax")(hidden), hidden, L.Dense(1)(hidden)]


def _nested(x):
    inner = keras.Input((6, 5, 4))
    block = keras.Model(inner, L.Add()([inner, L.Conv2D(4, 3, padding="same")(inner)]))
    head = keras.Sequential([L.GlobalMaxPooling2D(), L.Dense(2)])
    return head(block(L.Conv2D(4, 3)(x)))


def _shared(x, y):
    dense = L.Dense(4, "tanh")
    return L.Subtract()([dense(x), dense(y)])


def _new_head():
    old = dl4j_import.load(SAMPLE / "model.zip", compile=False)
    old.trainable = False
    return keras.Model(old.input, L.Dense(3, "softmax")(old.layers[-1].input))


def _graphs():
    CASES["loaded_with_new_head"] = _new_head
    case("squeeze_and_excite", IMAGE, _squeeze_and_excite)
    case("several_outputs", [IMAGE, VECTOR], _several_outputs)
    case("nested", IMAGE, _nested)
    case("shared_layer", [VECTOR] * 2, _shared)
    # DL4J's activations overwrite what they are given.
    case("input_read_twice", VECTOR, lambda x: L.Add()([L.ReLU()(x), L.Dense(5)(x), x]))
    case("prelu_beside", VECTOR, lambda x: L.Add()([L.PReLU()(y := L.Dense(4)(x)), y]))
    case("same_tensor_twice", VECTOR, lambda x: L.Concatenate()([y := L.Dense(4)(x), y, x]))
    # A MultiLayerNetwork fails where its second layer hands the caller's array on.
    for name, start in {"relu": L.ReLU, "dropout": lambda: L.Dropout(0.2)}.items():
        chain(f"{name}_then_flatten", SEQUENCE, lambda s=start: [s(), L.Flatten(), L.Dense(2)])
        chain(f"{name}_then_elu", VECTOR, lambda s=start: [s(), L.ELU(), L.Dense(2)])
    chain("cropping_then_elu", IMAGE, lambda: [L.Cropping2D(1), L.ELU(), L.Dense(2)])
    CASES["sequential"] = lambda: keras.Sequential(
        [keras.Input(IMAGE), L.Conv2D(4, 3), L.MaxPooling2D(), L.Flatten(), L.Dense(2, "softmax")]
    )


_dense_and_activations()
_windows()
_recurrent()
_merges_and_shapes()
_combined()
_graphs()
