"""Batch, local response and p-norm normalization."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from dl4j_converters.errors import FileFormatError, ShapeError, UnsupportedError
from dl4j_converters.formats.bigdl.arrays import Activity, Array
from dl4j_converters.formats.bigdl.modules import Module, StoredTensor
from dl4j_converters.formats.bigdl.trace import Trace, translates
from dl4j_converters.formats.bigdl.translators.activations import powered, scaled
from dl4j_converters.formats.bigdl.translators.axes import image_format
from dl4j_converters.formats.bigdl.translators.steps import reduced
from dl4j_converters.formats.bigdl.translators.weighted import along, multiplier_shape, weighted
from dl4j_converters.formats.bigdl.weights import Computed, statistics
from dl4j_converters.nodes import operations
from dl4j_converters.nodes.normalization import BatchNormalization, LocalResponseNormalization
from dl4j_converters.nodes.pooling import SubsamplingLayer
from dl4j_converters.nodes.vertices import ElementWiseVertex

_PRODUCT = ElementWiseVertex(op="Product")


def batch_norm_weights(module: Module) -> dict[str, StoredTensor | Computed]:
    size, is_affine = module.integer("nOutput", least=1), module.flag("affine")
    weights: dict[str, StoredTensor | Computed] = {}
    if is_affine:
        weights["gamma"], weights["beta"] = module.tensors((size,), (size,))
    elif any(module.attributes.get(name) for name in ("initWeight", "initBias")):
        raise UnsupportedError(
            "it is not affine but has an initWeight or initBias, which BigDL applies all the "
            "same; build it with affine true and save the model again"
        )
    running = statistics(module)
    if not running and not is_affine and {"runningMean", "runningVar"} <= module.attributes.keys():
        # Such a module gets its statistics at its first forward pass.
        return _fresh_statistics(size)
    if len(running) != 2 or min(tensor.size for tensor in running) < size:
        raise FileFormatError(f"its attributes runningMean and runningVar must hold {size} values")
    # They can be longer: see `_loses_statistics`.
    mean, variance = (Computed(lambda values: values.ravel()[:size], (each,)) for each in running)
    return {**weights, "mean": mean, "var": variance}


def _fresh_statistics(size: int) -> dict[str, StoredTensor | Computed]:
    return {"mean": Computed(lambda: np.zeros(size)), "var": Computed(lambda: np.ones(size))}


def _loses_statistics(module: Module, x: Array) -> bool:
    """Up to 0.10, an NHWC module starts them anew unless it has one for each row of the image."""
    is_affected = module.release < (0, 11) and module.is_channels_last("dataFormat")
    return is_affected and any(each.size < x.size(0) for each in statistics(module))


@translates("BatchNormalization", "SpatialBatchNormalization", keeps_shape=True)
def batch_norm(trace: Trace, module: Module, x: Array) -> Activity:
    x.require_rank(2 if module.kind == "BatchNormalization" else 4)
    weights, form = batch_norm_weights(module), image_format(module, "dataFormat")
    if _loses_statistics(module, x):
        trace.warn(
            module, "as in this BigDL release, its statistics are reset for so high an image"
        )
        weights |= _fresh_statistics(module.integer("nOutput"))
    apart: dict[str, Any] = {}
    if trace.ties.is_partial(module) and "gamma" in weights:
        apart = {"W": weights.pop("gamma"), "b": weights.pop("beta")}
    node = BatchNormalization(
        n_out=module.integer("nOutput"),
        decay=1 - module.number("momentum"),
        eps=module.number("eps"),
        lock_gamma_beta="gamma" not in weights,
        cnn2d_format=form,
    )
    y = trace.add(module, node, x, weights=weights)
    shape = along(y, len(y.shape) - 1 if form == "NHWC" else 0, node.n_out)
    for name, tensor in apart.items():
        y = weighted(trace, module, y, shape, "affine", **{name: tensor})
    return y


def _odd_size(module: Module) -> int:
    if (size := module.integer("size", least=1)) % 2 == 0:
        raise FileFormatError(f"attribute size must be odd, not {size}")
    return size


@translates("SpatialCrossMapLRN", keeps_shape=True)
def across_channels(trace: Trace, module: Module, x: Array) -> Activity:
    size, form = _odd_size(module), image_format(module)
    x.require_rank(4)
    # A window that spans all channels from each of them sums the same as any wider one.
    span = min(size, 2 * (x.shape[-1 if form == "NHWC" else 0] or size) - 1)
    trace.count(span)
    node = LocalResponseNormalization(
        n=span,
        k=module.number("k"),
        alpha=module.number("alpha") / size,
        beta=module.number("beta"),
        data_format=form,
    )
    return trace.add(module, node, x)


@translates("SpatialWithinChannelLRN", keeps_shape=True)
def within_channels(trace: Trace, module: Module, x: Array) -> Activity:
    size = _odd_size(module)
    window = SubsamplingLayer(
        pooling_type="AVG", kernel_size=(size, size), padding=(size // 2,) * 2
    )
    means = trace.add(module, window, powered(trace, module, x, 2, "squares"), role="means")
    sums = scaled(trace, module, means, module.number("alpha"), 1.0)
    return trace.add(
        module, _PRODUCT, x, powered(trace, module, sums, -module.number("beta"), "gain")
    )


@translates("Normalize", keeps_shape=True)
def normalize(trace: Trace, module: Module, x: Array) -> Array:
    x.require_rank(2, 4)
    power, eps = module.number("p"), module.number("eps")
    if not 0 < power < math.inf:
        raise FileFormatError(f"attribute p must be positive and finite, not {power}")
    is_maximum = power == sys.float_info.max
    terms = x if power == 2 else trace.add(module, operations.Function(name="abs"), x, role="sizes")
    terms = terms if is_maximum else powered(trace, module, terms, power, "powers")
    total = reduced(trace, module, terms, "MAX" if is_maximum else "SUM", 0, keeps_axis=True)
    total = scaled(trace, module, total, shift=eps)
    gain = powered(trace, module, total, -1 if is_maximum else -1 / power, "gain")
    return trace.add(module, _PRODUCT, x, gain, shape=x.shape, role="normalized")


@translates("NormalizeScale", keeps_shape=True)
def normalize_and_scale(trace: Trace, module: Module, x: Array) -> Activity:
    y, sizes = normalize(trace, module, x), module.integers("size", least=1)
    shape = multiplier_shape(module, y, sizes)
    return weighted(trace, module, y, shape, "scale", W=module.tensors(sizes)[0])


@translates("InternalLayerNorm", keeps_shape=True)
def layer_norm(trace: Trace, module: Module, x: Array) -> Activity:
    size = module.integer("nOutput", least=1)
    gain, shift = module.tensors((size,), (size,))
    if x.size(x.axis(-1)) != size:
        raise ShapeError(f"it takes {size} features in the last dimension, not {x.type}")
    node = operations.LayerNorm(size=size, epsilon=module.number("eps"))
    return trace.add(module, node, x, weights={"W": gain, "b": shift})
