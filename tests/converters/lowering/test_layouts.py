"""Axis order and precision at the edges of a model."""

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.network.naming import signature_names
from helpers import (
    assert_matches,
    chain,
    graph,
    layer,
    layer_vertex,
    model_zip,
    preprocessor,
    vector,
    vertex,
)
from recorded import Recorded


def test_batch_norm_says_that_its_input_is_channels_last():
    recorded = Recorded.named("batch_norm_nhwc")
    assert_matches(recorded.load(data_format="channels_last")(recorded.feed()), recorded.outputs)


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
def test_any_input_of_a_merge_can_tell_its_layout():
    convolution = layer(
        "ConvolutionLayer", nin=3, nout=2, kernelSize=[1, 1], cnn2dDataFormat="NHWC"
    )
    vertices = {
        "c": (layer_vertex(convolution), "x"),
        "both": (vertex("MergeVertex", mergeAxis=3), "y", "c"),
    }
    model = dl4j_import.load(
        graph("xy", vertices), input_shapes=[(4, 6, 3)] * 2, data_format="channels_last"
    )
    assert (model.input_shape, model.output_shape) == ([(None, 4, 6, 3)] * 2, (None, 4, 6, 5))
    without_axis = graph("xy", vertices | {"both": (vertex("MergeVertex"), "y", "c")})
    with pytest.raises(dl4j_import.UnsupportedError, match="mergeAxis"):
        dl4j_import.load(without_axis, input_shapes=[(4, 6, 3)] * 2)


def test_a_half_model_keeps_large_indices():
    table = np.float16(np.arange(5000) % 7)
    steps = {"0": preprocessor("RnnToFeedForward"), "1": preprocessor("FeedForwardToRnn")}
    layers = layer("EmbeddingLayer", nin=5000, nout=1, hasBias=False), layer("ActivationLayer")
    model = dl4j_import.load(model_zip(chain(*layers, preprocessors=steps), table))
    assert_matches(model(np.float32([[[4096, 4097, 4098]]])), table[None, None, 4096:4099])


def test_a_half_model_normalizes_in_float32():
    statistics = vector(np.float32([1e5, 2010, 0])) + vector(np.float32([2e4, 2, 0]))
    normalizer = b"\0\x0aNORMALIZER\0\0\0\1\0\x0bSTANDARDIZE\0" + statistics
    tanh = layer("ActivationLayer", activationFn="tanh")
    model = dl4j_import.load(
        {**chain(tanh), "dataType": "HALF"},
        input_shapes=(3,),
        normalize=normalizer,
        dl4j_version="M2.1",
    )
    assert_matches(model(np.float32([[120000, 2010.4, 0]])), np.tanh([[1, 0.2, 0]]))


def test_signature_names_differ_without_case():
    assert signature_names(["X", "x", "in", "in_"]) == ["X", "x_", "in__", "in_"]


def test_an_empty_permutation_is_refused():
    step = {
        "@class": "org.deeplearning4j.preprocessors.PermutePreprocessor",
        "permutationIndices": [],
    }
    with pytest.raises(dl4j_import.FileFormatError, match="no permutation"):
        dl4j_import.load(chain(layer("ActivationLayer"), preprocessors={"0": step}))
