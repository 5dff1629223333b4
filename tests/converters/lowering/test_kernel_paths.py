"""The reference kernels against DL4J and against the fast ones. Runs on any backend."""

import keras
import numpy as np
import pytest

import dl4j_import
from backends import assert_paths_agree
from dl4j_layers import ReferenceKernel
from helpers import assert_matches, chain, layer, model_zip, random
from kernel_cases import WIDE, cases, recordings_with_kernels, wide_model, without_ties
from recorded import Recorded, recording_id

pytestmark = pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
layers = keras.layers
QUICK = (
    r"^(conv[123]d|deconv|depthwise|separable|pool[123]d|batch_norm|lrn|lstm|primary|frozen_conv)"
    r"(?!.*(alias|nhwc|nwc|ndhwc|strict))|^(bidirectional_concat_float|last_step|mask_zero)$"
)


def pools_volumes(model):
    return any(isinstance(layer, layers.MaxPooling3D) for layer in model.layers)


@pytest.mark.parametrize("path", cases(recordings_with_kernels(), QUICK))
def test_the_reference_path_matches_dl4j_and_trains_like_the_fast_one(path):
    recorded = Recorded(path, path.parent.name)
    fast, reference = (recorded.load(kernels=kernels) for kernels in ("fast", "reference"))
    assert_matches(reference(recorded.feed()), recorded.outputs)
    assert [(v.name, v.trainable) for v in fast.weights] == [
        (v.name, v.trainable) for v in reference.weights
    ]
    assert all(map(np.array_equal, fast.get_weights(), reference.get_weights()))
    arrays = [*recorded.inputs, *recorded.masks.values()]
    if pools_volumes(fast):
        # See test_training_through_3d_max_pooling_gets_a_warning, in test_kernels.py.
        arrays = list(map(without_ties, arrays))
    assert_paths_agree(fast, reference, arrays)


@pytest.mark.exhaustive
@pytest.mark.parametrize("path", recordings_with_kernels(), ids=recording_id)
def test_every_layer_of_the_reference_path_matches_every_release(path):
    result = Recorded(path, path.parent.name).verify(kernels="reference")
    assert result.ok, [each for each in result.layers + result.outputs if not each.ok]


@pytest.mark.parametrize("name", WIDE)
def test_wide_layers_agree(name):
    source, x = wide_model(name)
    options = {"input_shapes": x.shape[1:], "compile": False}
    paths = (dl4j_import.load(source, kernels=each, **options) for each in ("fast", "reference"))
    assert_paths_agree(*paths, [x])


def twins(make, shape):
    """Two models, of a stock layer and of its reference, with the same random variables."""
    x = keras.Input(shape)
    fast, reference = (keras.Model(x, each(x)) for each in (make(), ReferenceKernel(make())))
    values = [np.abs(random(*v.shape, seed=i)) for i, v in enumerate(fast.weights)]
    fast.set_weights(values)
    reference.set_weights(values)
    return fast, reference


SETTINGS_THAT_DL4J_LACKS = {
    "groups": (lambda: layers.Conv2D(6, (2, 3), (2, 1), "same", groups=2), (7, 6, 4)),
    "causal": (lambda: layers.Conv1D(2, 3, padding="causal", dilation_rate=2), (9, 4)),
    "depthwise_1d": (lambda: layers.DepthwiseConv1D(3, 2, depth_multiplier=2), (9, 4)),
    "separable_1d": (lambda: layers.SeparableConv1D(5, 2, depth_multiplier=3), (9, 4)),
    "gaps_1d": (lambda: layers.Conv1DTranspose(2, 2, 3), (5, 4)),
    "output_padding": (
        lambda: layers.Conv2DTranspose(2, (3, 4), (2, 3), output_padding=(1, 2)),
        (4, 5, 3),
    ),
    "no_scale": (lambda: layers.BatchNormalization(scale=False, momentum=0.3), (5, 4)),
}


@pytest.mark.parametrize("name", SETTINGS_THAT_DL4J_LACKS)
def test_other_settings_of_stock_layers(name):
    make, shape = SETTINGS_THAT_DL4J_LACKS[name]
    assert_paths_agree(*twins(make, shape), [random(3, *shape)])


def test_of_equal_cells_one_gets_the_gradient():
    models = twins(lambda: layers.MaxPooling2D((2, 3), (2, 2), "same"), (7, 8, 2))
    assert_paths_agree(*models, [np.round(random(3, 7, 8, 2))])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: layers.Dense(3), "not Dense"),
        (lambda: layers.Conv2D(2, 3, data_format="channels_first"), "data_format must be"),
        (lambda: layers.Conv2DTranspose(2, 3, padding="same"), "padding must be"),
        (lambda: layers.BatchNormalization(axis=1), "axis must be"),
    ],
)
def test_a_layer_that_it_would_compute_wrongly_is_refused(make, words):
    with pytest.raises(ValueError, match=words):
        ReferenceKernel(make())


@pytest.mark.parametrize("kernels", ["fast", "reference"])
def test_same_mode_skips_half_of_a_volumes_spare_cells(kernels):
    window = {"kernelSize": [1, 1, 1], "stride": [5, 3, 2], "convolutionMode": "Same"}
    options = {"nin": 1, "nout": 1, "hasBias": False, "dataFormat": "NCDHW", **window}
    source = model_zip(chain(layer("Convolution3D", **options)), np.float32([3]))
    pooling = layer("Subsampling3DLayer", poolingType="MAX", dataFormat="NCDHW", **window)
    scaling = layer("Convolution3D", **options | {"stride": [1, 1, 1]})
    pooled = model_zip(chain(pooling, scaling), np.float32([3]))
    x = random(2, 1, 10, 6, 4)
    for each in (source, pooled):
        model = dl4j_import.load(each, input_shapes=x.shape[1:], kernels=kernels, compile=False)
        assert_matches(model(x), 3 * x[:, :, 2::5, 1::3, ::2])
    with pytest.raises(dl4j_import.ShapeError, match="where DL4J starts"):
        dl4j_import.load(source, input_shapes=(1, None, 6, 4), kernels=kernels, compile=False)
