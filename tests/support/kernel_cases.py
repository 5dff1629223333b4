"""The models on which the two paths are compared."""

import functools
import re

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.formats.table import read_dl4j
from dl4j_converters.nodes.kernels import kernel_uses
from helpers import CONF, activation, chain, layer, model_zip, random
from recorded import LATEST, matched_recordings, recording_id

_TANH = {"activationFn": activation("TanH"), "hasBias": True}


@functools.cache
def vertices_of(path):
    return list(read_dl4j(path).network.vertices.values())


@functools.cache
def recordings_with_kernels():
    """The recordings that hold a convolution, pooling, batch norm, LRN or LSTM."""

    def has_kernels(path):
        return any(kernel_uses(vertex, "float32") for vertex in vertices_of(path))

    paths = matched_recordings()
    return [path for path in paths if not path.stem.startswith("steps_") and has_kernels(path)]


def cases(paths, quick):
    """Only the latest release's recordings whose names match `quick` are in the default run."""
    is_quick = (path.parent.name == LATEST and re.search(quick, path.stem) for path in paths)
    marks = (() if each else pytest.mark.exhaustive for each in is_quick)
    return [pytest.param(p, marks=m, id=recording_id(p)) for p, m in zip(paths, marks, strict=True)]


def exhaustive_but(names, quick):
    return [pytest.param(n, marks=() if n in quick else pytest.mark.exhaustive) for n in names]


def _convolution(name, n_in, n_out, kernel, **fields):
    return layer(name, nin=n_in, nout=n_out, kernelSize=kernel, **_TANH, **fields)


def _pooling(name, kind, kernel, stride, **fields):
    return layer(name, poolingType=kind, kernelSize=kernel, stride=stride, **fields)


def _lstm(n_in, n_out):
    return layer("LSTM", nin=n_in, nout=n_out, **_TANH)


def _both_ways(inner):
    return {"@class": f"{CONF}.layers.recurrent.Bidirectional", "fwd": inner, "bwd": inner}


def _last(inner):
    return {"@class": f"{CONF}.layers.recurrent.LastTimeStep", "underlying": inner}


# A GPU picks other kernels for these than for the recordings' few channels. Max pooling comes
# first, where rounding cannot change which cell wins.
WIDE = {
    "image": (
        (32, 40, 36),
        _pooling("SubsamplingLayer", "MAX", [3, 2], [1, 1], convolutionMode="Same"),
        _convolution("ConvolutionLayer", 32, 64, [3, 3], convolutionMode="Same"),
        layer("BatchNormalization", nin=64, nout=64, useLogStd=True),
        layer("LocalResponseNormalization", alpha=0.1),
        _convolution("ConvolutionLayer", 64, 48, [3, 2], dilation=[2, 3]),
        _convolution("SeparableConvolution2D", 48, 64, [3, 3], depthMultiplier=2),
        _pooling("SubsamplingLayer", "AVG", [2, 3], [2, 2]),
        _convolution("DepthwiseConvolution2D", 64, 64, [2, 3], stride=[2, 2]),
        _convolution("Deconvolution2D", 64, 32, [3, 4], stride=[2, 2]),
    ),
    "volume": (
        (16, 10, 12, 14),
        _pooling("Subsampling3DLayer", "MAX", [2, 2, 3], [1, 1, 1]),
        _convolution("Convolution3D", 16, 32, [3, 2, 3]),
        _pooling("Subsampling3DLayer", "AVG", [2, 2, 2], [1, 2, 2]),
        _convolution("Deconvolution3D", 32, 16, [2, 3, 2], stride=[2, 1, 2]),
    ),
    "sequence": (
        (32, 24),
        _convolution("Convolution1DLayer", 32, 64, [3], convolutionMode="Causal"),
        _lstm(64, 128),
        _both_ways(_lstm(128, 48)),
        _both_ways(_last(_lstm(96, 40))),
    ),
}


def without_ties(x):
    """Evenly spaced values in the same order."""
    ranks = x.ravel().argsort().argsort().reshape(x.shape)
    return ((ranks / x.size - 0.5) * 6).astype(x.dtype)


def wide_model(name, dtype="float32"):
    """A model zip with random parameters, and a batch for it."""
    shape, *layers = WIDE[name]
    count = dl4j_import.describe(chain(*layers), input_shapes=shape).parameter_count
    parameters = np.asarray(0.04 * random(count), dtype)
    tree = chain(*layers) | {"writtenForRelease": "1.0.0-M2.1"}
    return model_zip(tree, parameters), without_ties(random(8, *shape, seed=1))
