"""Pooling, with BigDL's ceil mode."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from dl4j_converters.errors import FileFormatError, ShapeError, UnsupportedError
from dl4j_converters.formats.bigdl.arrays import Activity, Array, Gaps
from dl4j_converters.formats.bigdl.modules import Module
from dl4j_converters.formats.bigdl.trace import Trace, translates
from dl4j_converters.formats.bigdl.translators.activations import scaled
from dl4j_converters.formats.bigdl.translators.axes import image_format, resized
from dl4j_converters.formats.bigdl.translators.steps import unsqueezed
from dl4j_converters.network.types import viewed
from dl4j_converters.network.window import Window
from dl4j_converters.nodes import operations
from dl4j_converters.nodes import pooling as dl4j


def padding_options(module: Module, *names: str) -> dict[str, Any]:
    """A padding of -1 on all axes is TensorFlow's SAME."""
    pads = module.sizes(*names, least=-1)
    if max(pads) == -1:
        return {"convolution_mode": "Same"}
    if min(pads) == -1:
        raise FileFormatError(f"the padding must be -1 on all axes or on none, not {list(pads)}")
    return {"padding": pads}


def require_narrow_padding(window: Window) -> None:
    if any(pad >= size for pad, size in zip(window.padding, window.kernel, strict=True)):
        raise UnsupportedError(
            f"with the padding {list(window.padding)}, some windows of {list(window.kernel)} "
            "hold no cell of the input; pad with a module of its own instead"
        )


@translates("VolumetricMaxPooling", "VolumetricAveragePooling")
def volumetric(trace: Trace, module: Module, x: Array) -> Activity:
    if module.flag("ceilMode"):
        raise UnsupportedError("ceil mode is supported for images, but not for volumes")
    node = dl4j.Subsampling3DLayer(
        kernel_size=module.sizes("kT", "kH", "kW"),
        stride=module.sizes("dT", "dH", "dW"),
        padding=module.sizes("padT", "padH", "padW", least=0),
        pooling_type="MAX" if module.kind == "VolumetricMaxPooling" else "AVG",
        avg_pool_include_pad_in_divisor=module.flag("countIncludePad", False),
    )
    require_narrow_padding(node.window)
    return trace.add(module, node, x)


@translates("TemporalMaxPooling")
def temporal_max(trace: Trace, module: Module, x: Array) -> Activity:
    kernel = module.sizes("kW")
    stride = kernel if module.integer("dW") == -1 else module.sizes("dW")
    node = dl4j.Subsampling1DLayer(kernel_size=kernel, stride=stride, cnn2d_data_format="NHWC")
    return trace.add(module, node, x)


def _image_pooling(module: Module, **options: Any) -> dl4j.SubsamplingLayer:
    return dl4j.SubsamplingLayer(
        stride=module.sizes("dH", "dW"),
        cnn2d_data_format=image_format(module),
        **padding_options(module, "padH", "padW"),
        **options,
    )


@translates("SpatialMaxPooling")
def spatial_max(trace: Trace, module: Module, x: Array) -> Activity:
    x.require_contiguous(but_for=Gaps.BETWEEN_EXAMPLES)
    node = _image_pooling(module, kernel_size=module.sizes("kH", "kW"))
    return _pooled(trace, module, x, node, module.flag("ceil_mode"))


@translates("SpatialAveragePooling")
def spatial_average(trace: Trace, module: Module, x: Array) -> Activity:
    x.require_rank(4)
    first = 0 if module.is_channels_last() else 1
    divides, is_global = module.flag("divide"), module.flag("globalPooling")
    if is_global and divides and (module.integer("padH"), module.integer("padW")) == (0, 0):
        return _whole_image(trace, module, x, first)
    kernel = (x.size(first), x.size(first + 1)) if is_global else module.sizes("kH", "kW")
    node = _image_pooling(
        module,
        kernel_size=kernel,
        pooling_type="AVG",
        avg_pool_include_pad_in_divisor=module.flag("countIncludePad"),
    )
    y = _pooled(trace, module, x, node, module.flag("ceilMode"))
    return y if divides else scaled(trace, module, y, math.prod(kernel))


def _whole_image(trace: Trace, module: Module, x: Array, first: int) -> Array:
    node = dl4j.GlobalPoolingLayer(pooling_type="AVG", pooling_dimensions=(first + 1, first + 2))
    means = trace.add(module, node, x)
    channels = means.size(0)
    shape = (channels, 1, 1) if first else (1, 1, channels)
    row = unsqueezed(trace, module, means, first, "row")
    return trace.add(module, operations.Unsqueeze(axis=first), row, shape=shape, role="image")


def _pooled(
    trace: Trace, module: Module, x: Array, node: dl4j.SubsamplingLayer, rounds_up: bool
) -> Array:
    image, window = viewed(x.type, 2, node.channels_last), node.window
    require_narrow_padding(window)
    if not rounds_up or window.keeps_size:
        return trace.add(module, node, x)
    first = 0 if node.channels_last else 1
    ends = [_end_margin(x, first + axis, node, axis) for axis in (0, 1)]
    overhangs = [max(end - pad, 0) for end, pad in zip(ends, window.padding, strict=True)]
    if not any(overhangs):
        return trace.add(module, node, x)
    if overhangs[0] and not ends[1] and not window.padding[1]:
        trace.warn(
            module,
            "BigDL turns ceil mode off after a forward pass in which the width fits exactly, and "
            "then gives one row less; this model gives what the first pass does",
        )
    margins = tuple(zip(window.padding, ends, strict=True))
    if node.pooling_type == "AVG" and node.avg_pool_include_pad_in_divisor:
        # The padding counts as cells, and the overhang beyond it does not.
        zeros = [pad for pad in window.padding for _ in range(2)]
        x = resized(trace, module, x, zeros, node.cnn2d_data_format, "padded")
        image, margins = viewed(x.type, 2, node.channels_last), tuple((0, n) for n in overhangs)
    node = replace(node, padding=(0, 0), avg_pool_include_pad_in_divisor=False)
    reach = [size and size + sum(pair) for size, pair in zip(image.spatial, margins, strict=True)]
    shape = image.with_spatial(node.window.output(tuple(reach))).shape
    same = replace(node, convolution_mode="Same")
    axes = zip(image.spatial, window.kernel, window.stride, margins, strict=True)
    if all(size and pair == same_margins(size, k, stride) for size, k, stride, pair in axes):
        return trace.add(module, same, x)
    return trace.add(
        module, operations.OverhangingPooling(pooling=node, margins=margins), x, shape=shape
    )


def _end_margin(x: Array, place: int, node: dl4j.SubsamplingLayer, axis: int) -> int:
    """How far the last window of ceil mode reaches beyond the input."""
    kernel, stride, pad = node.kernel_size[axis], node.stride[axis], node.padding[axis]
    # With any padding, BigDL drops a last window that would start beyond the input.
    most = min(pad + stride - 1, kernel - 1) if any(node.padding) else stride - 1
    if x.shape[place] is None and most < kernel:
        return most
    size = x.size(place)
    if size + pad + most < kernel:
        raise ShapeError(f"a window of {kernel} does not fit a size of {size}")
    end = most - (size + pad + most - kernel) % stride
    if end >= kernel:
        raise UnsupportedError(
            f"in ceil mode its last window of {kernel} lies wholly beyond a size of {size}, so "
            "BigDL's result is not a number"
        )
    return max(end, 0)


def same_margins(size: int, kernel: int, stride: int) -> tuple[int, int]:
    total = max(kernel - 1 - (size - 1) % stride, 0)
    return total // 2, total - total // 2
