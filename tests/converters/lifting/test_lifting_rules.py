"""Each rule, through a zip that is loaded again. `load` is held to DL4J by the recordings."""

import numpy as np
import pytest
from keras import Sequential, applications, layers, ops

import dl4j_import
from helpers import assert_matches, random
from lifting_helpers import chain, in_dl4j, outputs
from recorded import LATEST, Recorded, matched_recordings

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
IMAGE, SEQUENCE, VOLUME = (7, 6, 3), (7, 3), (5, 6, 4, 2)
COMPOSED = "hard_sigmoid hard_silu log_sigmoid tanh_shrink soft_shrink log_softmax celu"
CASES = {
    "flatten": lambda: chain(
        IMAGE,
        layers.Conv2D(4, (3, 2), 2, "same"),
        layers.AveragePooling2D(2, 1, "same"),
        layers.Flatten(),
        layers.BatchNormalization(),
        lambda x: layers.Concatenate()([layers.Dense(5)(x), x]),
    ),
    "groups": lambda: chain(
        IMAGE,
        layers.SeparableConv2D(4, 2, depth_multiplier=2, activation="softmax"),
        layers.Conv2D(6, 2, groups=2),
        layers.Conv2D(12, 1, groups=6),
    ),
    "sequence_windows": lambda: chain(
        SEQUENCE,
        layers.DepthwiseConv1D(2, depth_multiplier=2),
        layers.Conv1D(4, 3, padding="causal", dilation_rate=2),
        layers.Conv1DTranspose(2, 3, 2, "same"),
        layers.BatchNormalization(),
        layers.MaxPooling1D(2, 4, "same"),
    ),
    "open_length": lambda: chain(
        (None, 3),
        layers.SeparableConv1D(4, 2, depth_multiplier=2),
        layers.Dense(2, "softmax"),
        lambda x: x[:, 1:][:, -1],
    ),
    "transposed": lambda: chain(
        IMAGE, layers.Conv2DTranspose(2, (2, 3), 3), layers.Conv2DTranspose(2, (4, 3), 2, "same")
    ),
    "volume": lambda: chain(
        VOLUME,
        layers.Conv3D(4, 2, padding="same"),
        layers.BatchNormalization(),
        layers.Cropping3D(((1, 0), (0, 1), (1, 1))),
        layers.Dense(3),
        layers.GlobalMaxPooling3D(keepdims=True),
    ),
    "recurrent": lambda: chain(
        SEQUENCE,
        layers.Bidirectional(
            layers.LSTM(4, return_sequences=True, recurrent_activation="hard_sigmoid")
        ),
        layers.SimpleRNN(3, return_sequences=True, go_backwards=True, use_bias=False),
        layers.Bidirectional(layers.SimpleRNN(2), None),
        layers.Subtract(),
    ),
    "frames": lambda: chain(
        (4, 5, 6, 2),
        layers.TimeDistributed(Sequential([layers.Conv2D(3, 2), layers.Flatten()])),
    ),
    "attention": lambda: chain(
        SEQUENCE,
        lambda x: layers.MultiHeadAttention(2, 5)(x, x),
        lambda x: layers.MultiHeadAttention(2, 4, output_shape=6)(x[:, :5], x),
    ),
    "activations": lambda: chain(
        IMAGE,
        layers.PReLU(shared_axes=[1]),
        lambda x: layers.Concatenate()(
            [layers.Activation(name)(x) for name in COMPOSED.split()]
            + [layers.ReLU(1.5, 0.1, 0.2)(x), layers.Softmax(1)(x), ops.gelu(x, approximate=True)]
        ),
    ),
    "operations": lambda: chain(
        IMAGE,
        lambda x: (2 - x * np.array([1, 2, 3], "f")) / 3,
        lambda x: x * x + np.arange(18, dtype="f").reshape(6, 3),
        lambda x: ops.mean(ops.clip(x[:, 1:, ::2, ::-1], 1, 9), 1),
        lambda x: ops.pad(ops.transpose(x, (0, 2, 1))[..., None], ((0, 0), (1, 0), (0, 0), (0, 2))),
        lambda x: ops.minimum(x[:, 1], 3.0) - ops.abs(x[:, -1]),
    ),
    "preprocessing": lambda: chain(
        IMAGE,
        applications.vgg16.preprocess_input,
        applications.densenet.preprocess_input,
        lambda x: ops.stack(ops.split(ops.flip(x, 1), 3, axis=2), 1)[:, 1:, 2],
    ),
    "resizing_to_its_own_size": lambda: chain(
        IMAGE,
        layers.Dense(2),
        *(layers.Resizing(7, 6, kind) for kind in ("bilinear", "nearest", "bicubic", "lanczos3")),
    ),
    "dot": lambda: chain(
        SEQUENCE,
        lambda x: layers.Concatenate()(
            [
                layers.Flatten()(product)
                for product in (
                    layers.Dot(2)([x[:, :1], x[:, 2:3]]),
                    layers.Dot((2, 1), normalize=True)([x, x[:, 3]]),
                    layers.Dot(1)([x[:, :, 1:2], x]),
                )
            ]
        ),
    ),
    "normalization": lambda: chain(
        IMAGE,
        layers.Normalization(mean=[1, 2, 3.0], variance=[2, 3, 4.0]),
        layers.LayerNormalization(epsilon=0.1),
        layers.Reshape((6, 21)),
        layers.UnitNormalization(),
    ),
}
IN_EVERY_RUN = ("flatten", "operations")
# These have an output without a second axis, or are about masks and normalizers.
NOT_LIFTED = ("ocnn", "mask", "normaliz")
RECORDED = [
    path
    for path in matched_recordings()
    if path.parent.name == LATEST and not any(word in path.stem for word in NOT_LIFTED)
]
RECORDED_SAMPLE = ("capsules", "graves_bidirectional")


def sampled(values, names, sample, mark):
    return [
        pytest.param(value, id=name, marks=() if name in sample else mark)
        for value, name in zip(values, names, strict=True)
    ]


@pytest.mark.parametrize("name", sampled(CASES, CASES, IN_EVERY_RUN, pytest.mark.long))
def test_stock_layers(name, tmp_path):
    model = CASES[name]()
    dl4j_import.save(model, tmp_path / "model.zip")
    x = random(3, *(size or 9 for size in model.input.shape[1:]))
    assert_matches(in_dl4j(tmp_path / "model.zip", x), outputs(model, x))


@pytest.mark.parametrize(
    "path", sampled(RECORDED, [p.stem for p in RECORDED], RECORDED_SAMPLE, pytest.mark.exhaustive)
)
def test_a_loaded_model_still_gives_what_dl4j_recorded(path, tmp_path):
    recorded = Recorded(path)
    shapes = [x.shape[1:] for x in recorded.inputs]
    model = dl4j_import.load(path, input_shapes=shapes, compile=False, normalize=False)
    dl4j_import.save(model, tmp_path / "model.zip")
    tolerance = 1e-2 if model.compute_dtype == "float16" else None
    assert_matches(in_dl4j(tmp_path / "model.zip", *recorded.inputs), recorded.outputs, tolerance)
