import numpy as np
import pytest
import tensorflow as tf

import dl4j_import
from dl4j_import import ShapeError
from helpers import (
    SHAPES,
    assert_matches,
    chain,
    dense,
    graph,
    layer,
    layer_vertex,
    model_zip,
    preprocessor,
    random,
    vertex,
)

pytestmark = pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")


def pooled_then_flat(stride):
    pool = layer("SubsamplingLayer", kernelSize=[2, 2], stride=[stride] * 2, poolingType="MAX")
    flatten = preprocessor("CnnToFeedForward", numChannels=3, inputHeight=2, inputWidth=4)
    return chain(pool, dense(24, 2), preprocessors={"1": flatten})


@pytest.mark.parametrize(("stride", "shape"), [(1, (3, 3, 5)), (2, (3, None, None))])
def test_sizes_are_exact_where_the_file_fixes_them(stride, shape):
    assert dl4j_import.load(pooled_then_flat(stride)).input_shape == (None, *shape)


@pytest.mark.parametrize("size", [(4, 8), (5, 9)])
def test_open_sizes_work(size):
    parameters, x = random(50), random(2, 3, *size)
    model = dl4j_import.load(model_zip(pooled_then_flat(2), parameters))
    pooled = x[:, :, :4, :8].reshape(2, 3, 2, 2, 4, 2).max(axis=(3, 5)).reshape(2, 24)
    expected = pooled @ parameters[:48].reshape((24, 2), order="F") + parameters[48:]
    assert_matches(model.predict_on_batch(x), expected)


def test_swapped_height_and_width_fail_instead_of_giving_numbers():
    with pytest.raises((ValueError, tf.errors.InvalidArgumentError), match="size_check"):
        dl4j_import.load(pooled_then_flat(2)).predict_on_batch(random(2, 3, 8, 4))


def test_input_shapes_choose_between_flat_and_whole():
    model = dl4j_import.load(SHAPES / "model.zip", input_shapes=(1, 16, 16))
    images = np.load(SHAPES / "images.npy").reshape(-1, 1, 16, 16)
    assert_matches(model(images), np.load(SHAPES / "dl4j_output.npy"))


MERGED = graph(
    "ab", {"both": (vertex("MergeVertex"), "a", "b"), "out": (layer_vertex(dense(7, 2)), "both")}
)


@pytest.mark.parametrize("shapes", [{"a": (3,)}, [(3,), (4,)], [None, [4]]])
def test_one_inputs_size_settles_the_other(shapes):
    assert dl4j_import.load(MERGED, input_shapes=shapes).input_shape == [(None, 3), (None, 4)]


@pytest.mark.parametrize(
    ("configuration", "shapes", "words"),
    [
        (MERGED, None, "--input-shape a=SIZES --input-shape b=SIZES"),
        (chain(layer("ActivationLayer")), None, "input 'input'.*--input-shape SIZES"),
        (MERGED, [(3,), (5,)], "vertex 'out': takes 7 features, but is given 8"),
        (MERGED, {"c": (3,)}, "the inputs are 'a', 'b'"),
        (MERGED, (3,), "1 input shapes"),
        (MERGED, [(0,), (7,)], "positive sizes"),
        (
            chain(dense(2, 3), dense(4, 1)),
            None,
            "vertex 'layer1': takes 4 features, but is given 3",
        ),
    ],
)
def test_refusals(configuration, shapes, words):
    with pytest.raises(ShapeError, match=words):
        dl4j_import.load(configuration, input_shapes=shapes)


@pytest.mark.parametrize("channels", [1, 3])
def test_lenet_has_at_most_one_transpose(channels):
    same = {"kernelSize": [5, 5], "convolutionMode": "Same"}
    pool = layer("SubsamplingLayer", kernelSize=[2, 2], stride=[2, 2], poolingType="MAX")
    steps = {
        "0": preprocessor("FeedForwardToCnn", numChannels=channels, inputHeight=28, inputWidth=28),
        "4": preprocessor("CnnToFeedForward", numChannels=50, inputHeight=7, inputWidth=7),
    }
    first, second = (
        layer("ConvolutionLayer", nin=a, nout=b, **same) for a, b in ((channels, 20), (20, 50))
    )
    model = dl4j_import.load(
        chain(first, pool, second, pool, dense(2450, 50), dense(50, 10), preprocessors=steps)
    )
    traced = tf.function(model).get_concrete_function(tf.TensorSpec(model.input_shape))
    operations = [operation.type for operation in traced.graph.get_operations()]
    assert operations.count("Conv2D") == 2
    assert operations.count("Transpose") == (channels > 1)
    assert all(type(each).__module__.startswith("keras.") for each in model.layers)


def test_a_deep_chain_builds():
    model = dl4j_import.load(chain(*[layer("ActivationLayer")] * 1100, dense(2, 3)))
    assert (len(model.layers), model.input_shape) == (1102, (None, 2))
