"""Releases before 0.6.0, which the recordings do not cover."""

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.network.graph import java_hash_order
from helpers import assert_matches, chain, model_zip, random
from recorded import Recorded


def old(name, **fields):
    return {name: {"activationFunction": "identity", **fields}}


def test_kernels_of_0_4_rc3_8_are_column_major():
    parameters, x = random(2 + 2 * 3 * 2 * 4), random(5, 3, 2, 4)
    convolution = old("convolution", nin=3, nout=2, kernelSize=[2, 4])
    model = dl4j_import.load(model_zip(chain(convolution), parameters, mode=""))
    kernel = parameters[2:].reshape((2, 3, 2, 4), order="F")
    assert_matches(model(x)[..., 0, 0], np.einsum("nchw,ochw->no", x, kernel) + parameters[:2])


@pytest.mark.parametrize("visible_bias", [0, 3])
def test_the_vectors_length_tells_whether_a_visible_bias_is_stored(visible_bias):
    parameters, x = random(3 * 2 + 2 + visible_bias), random(4, 3)
    source = model_zip(chain(old("autoEncoder", nin=3, nout=2)), parameters, mode="JAVACPP")
    expected = x @ parameters[:6].reshape((3, 2), order="F") + parameters[6:8]
    assert_matches(dl4j_import.load(source)(x), expected)


def test_batch_norm_without_statistics_is_refused():
    source = model_zip(chain(old("batchNormalization", nout=3)), random(6), mode="JAVACPP")
    with pytest.raises(dl4j_import.UnsupportedError, match="did not save"):
        dl4j_import.load(source)


def test_an_unknown_release_is_refused():
    with pytest.raises(dl4j_import.ModelError, match=r"choose from.*1\.0\.0-M2\.1"):
        dl4j_import.load(Recorded.named("conv1d").path, dl4j_version="2.0")


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ([15, 17], [17, 15]),
        ([3, 19, 18], [18, 3, 19]),
        (list(range(9, 21)), [*range(16, 21), *range(9, 16)]),
        (list(range(9, 22)), list(range(9, 22))),
    ],
)
def test_java_hash_order(numbers, expected):
    assert java_hash_order(numbers) == expected
