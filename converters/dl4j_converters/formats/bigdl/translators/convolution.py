"""Convolutions."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from dl4j_converters.errors import FileFormatError, UnsupportedError
from dl4j_converters.formats.bigdl.arrays import Activity, Array
from dl4j_converters.formats.bigdl.modules import Module, StoredTensor
from dl4j_converters.formats.bigdl.trace import Trace, translates
from dl4j_converters.formats.bigdl.translators.axes import image_format, resized
from dl4j_converters.formats.bigdl.translators.pooling import (
    padding_options,
    require_narrow_padding,
    same_margins,
)
from dl4j_converters.formats.bigdl.translators.steps import narrowed
from dl4j_converters.formats.bigdl.translators.tables import joined
from dl4j_converters.formats.bigdl.translators.weighted import along, weighted
from dl4j_converters.formats.bigdl.weights import Computed
from dl4j_converters.network.types import viewed
from dl4j_converters.network.window import Window
from dl4j_converters.nodes import convolution as dl4j
from dl4j_converters.nodes import local, operations
from dl4j_converters.nodes.activations import ActivationIdentity


def _convolved(
    trace: Trace,
    module: Module,
    x: Array,
    node: dl4j.Convolution,
    bias: list[StoredTensor],
    **weights: StoredTensor | Computed,
) -> Array:
    is_apart = trace.ties.is_partial(module)
    node = replace(node, activation_fn=ActivationIdentity(), has_bias=bool(bias) and not is_apart)
    y = trace.add(module, node, x, weights={**weights, **({"b": bias[0]} if node.has_bias else {})})
    if not bias or not is_apart:
        return y
    shape = along(y, len(y.shape) - 1 if node.channels_last else 0, bias[0].size)
    return weighted(trace, module, y, shape, "bias", b=bias[0])


def _rearranged(tensor: StoredTensor, shape: tuple[int, ...], *axes: int) -> Computed:
    return Computed(lambda values: values.reshape(shape).transpose(axes), (tensor,))


def _trimmed(
    trace: Trace, module: Module, x: Array, y: Array, node: dl4j.ImageConvolution
) -> Array:
    """BigDL drops a last window that starts in the padding after the input."""
    window, margins = node.window, []
    for axis, (kernel, stride, pad) in enumerate(
        zip(window.kernel, window.stride, window.padding, strict=True)
    ):
        place = axis + (not node.channels_last)
        is_dropped = pad >= kernel and (
            stride == 1 or (y.size(place) - 1) * stride >= x.size(place) + pad
        )
        if is_dropped and axis == 1 and stride == 1:
            raise UnsupportedError(
                f"with a padW of {pad} for a kernel {kernel} wide, BigDL loses a column of the "
                "input; pad with SpatialZeroPadding instead"
            )
        margins += [0, -is_dropped]
    return resized(trace, module, y, margins, node.cnn2d_data_format, "trimmed")


def _require_groups(groups: int, n_in: int, n_out: int) -> None:
    if n_in % groups or n_out % groups:
        raise FileFormatError(f"{n_in} and {n_out} planes do not divide into {groups} groups")


@translates("SpatialConvolution", "SpatialShareConvolution")
def spatial(trace: Trace, module: Module, x: Array) -> Activity:
    n_in, n_out, groups = module.sizes("nInputPlane", "nOutputPlane", "nGroup")
    _require_groups(groups, n_in, n_out)
    cells = module.sizes("kernelH", "kernelW")
    options = {
        "n_in": n_in,
        "n_out": n_out,
        "kernel_size": cells,
        "stride": module.sizes("strideH", "strideW"),
        "cnn2d_data_format": image_format(module),
        **padding_options(module, "padH", "padW"),
    }
    is_last = module.is_channels_last()
    shape: tuple[int, ...]
    shape = (*cells, n_in, n_out) if is_last else (groups, n_out // groups, n_in // groups, *cells)
    # An initWeight keeps the shape that it was given in.
    given = module.parameters[0].shape if module.parameters and not is_last else None
    if given in ((n_out, *shape[2:]), (n_out, math.prod(shape[2:]))):
        shape = given
    stored, *bias = module.kernel_and_bias(shape, (n_out,), module.flag("withBias", True))
    kernel: StoredTensor | Computed = stored
    node: dl4j.ImageConvolution = dl4j.ConvolutionLayer(**options)
    if module.kind == "SpatialShareConvolution":
        require_narrow_padding(node.window)
    if is_last:
        if groups > 1:
            raise FileFormatError(f"BigDL has no NHWC convolution with {groups} groups")
        kernel = _rearranged(stored, shape, 3, 2, 0, 1)
    elif groups == n_in > 1:
        node = dl4j.DepthwiseConvolution2D(depth_multiplier=n_out // groups, **options)
        kernel = _rearranged(stored, (groups, -1, *cells), 2, 3, 0, 1)
    elif groups > 1:
        node = operations.GroupedConvolution(groups=groups, **options)
    return _trimmed(trace, module, x, _convolved(trace, module, x, node, bias, W=kernel), node)


@translates("SpatialDilatedConvolution")
def dilated(trace: Trace, module: Module, x: Array) -> Activity:
    n_in, n_out, *cells = module.sizes("nInputPlane", "nOutputPlane", "kH", "kW")
    kernel, *bias = module.tensors((n_out, n_in, *cells), (n_out,))
    node = dl4j.ConvolutionLayer(
        n_in=n_in,
        n_out=n_out,
        kernel_size=tuple(cells),
        stride=module.sizes("dH", "dW"),
        padding=module.sizes("padH", "padW", least=0),
        dilation=module.sizes("dilationH", "dilationW"),
    )
    return _convolved(trace, module, x, node, bias, W=kernel)


@translates("SpatialSeparableConvolution")
def separable(trace: Trace, module: Module, x: Array) -> Activity:
    n_in, n_out, times = module.sizes("nInputChannel", "nOutputChannel", "depthMultiplier")
    height, width = module.sizes("kH", "kW")
    node = dl4j.SeparableConvolution2D(
        n_in=n_in,
        n_out=n_out,
        depth_multiplier=times,
        kernel_size=(height, width),
        stride=module.sizes("sH", "sW"),
        cnn2d_data_format=image_format(module, "dataFormat"),
        **padding_options(module, "pH", "pW"),
    )
    # The depthwise tensor states its width before its height, but holds them the other way round.
    shapes = [(times, n_in, width, height), (n_out, n_in * times)]
    if node.channels_last:
        shapes = [(width, height, n_in, times), (n_in * times, n_out)]
    depthwise, pointwise, stored_bias = module.tensors(*shapes, (n_out,))
    bias = [stored_bias] if module.flag("hasBias") else []
    weights: dict[str, Any] = {"W": depthwise, "pW": pointwise}
    if node.channels_last:
        weights["W"] = _rearranged(depthwise, (height, width, n_in, times), 3, 2, 0, 1)
        weights["pW"] = _rearranged(pointwise, shapes[1], 1, 0)
    return _trimmed(trace, module, x, _convolved(trace, module, x, node, bias, **weights), node)


@translates("TemporalConvolution")
def temporal(trace: Trace, module: Module, x: Array) -> Activity:
    n_in, n_out, width = module.sizes("inputFrameSize", "outputFrameSize", "kernelW")
    kernel, *bias = module.tensors((n_out, width * n_in), (n_out,))
    node = dl4j.Convolution1DLayer(
        n_in=n_in,
        n_out=n_out,
        kernel_size=(width,),
        stride=module.sizes("strideW"),
        rnn_data_format="NWC",
    )
    return _convolved(
        trace, module, x, node, bias, W=_rearranged(kernel, (n_out, width, n_in), 1, 2, 0)
    )


@translates("VolumetricConvolution")
def volumetric(trace: Trace, module: Module, x: Array) -> Activity:
    n_in, n_out, *cells = module.sizes("nInputPlane", "nOutputPlane", "kT", "kH", "kW")
    kernel, *bias = module.kernel_and_bias((n_out, n_in, *cells), (n_out,), module.flag("withBias"))
    node = dl4j.Convolution3D(
        n_in=n_in,
        n_out=n_out,
        kernel_size=tuple(cells),
        stride=module.sizes("dT", "dH", "dW"),
        **padding_options(module, "padT", "padH", "padW"),
    )
    gaps = [stride - size for stride, size in zip(node.stride, cells, strict=True)]
    if node.window.mode == "Same" and max(gaps) > 1:
        raise UnsupportedError(
            f"with a padding of -1, a stride may be at most one longer than the kernel, not "
            f"{max(gaps)}; give the padding as 0 or more"
        )
    require_narrow_padding(node.window)
    return _convolved(trace, module, x, node, bias, W=kernel)


@translates("SpatialFullConvolution")
def full(trace: Trace, module: Module, x: Array) -> Activity:
    numbers = module.integers("intParams", count=11, least=0)
    n_in, n_out, k_w, k_h, d_w, d_h, pad_w, pad_h, adj_w, adj_h, groups = numbers
    if 0 in (*numbers[:6], groups):
        raise FileFormatError(f"attribute intParams cannot be {list(numbers)}")
    _require_groups(groups, n_in, n_out)
    viewed(x.type, 2, channels=n_in)
    shape = (groups, n_in // groups, n_out // groups, k_h, k_w)
    kernel, *bias = module.kernel_and_bias(shape, (n_out,), not module.flag("noBias"))
    node = dl4j.Deconvolution2D(
        n_in=shape[1], n_out=shape[2], kernel_size=(k_h, k_w), stride=(d_h, d_w)
    )
    margins = (-pad_h, adj_h - pad_h, -pad_w, adj_w - pad_w)
    if groups == 1 and max(margins) <= 0:
        y = _convolved(trace, module, x, node, bias, W=kernel)
        return resized(trace, module, y, margins, role="cropped")
    # Keras has no groups here, and cells that no input reaches still get the bias.
    parts = []
    for group in range(groups):
        part = narrowed(trace, module, x, 0, group * shape[1], shape[1], "group")
        parts.append(_convolved(trace, module, part, node, [], W=kernel.part(group, groups)))
    y = resized(trace, module, joined(trace, module, parts, 0), margins, role="resized")
    return weighted(trace, module, y, (n_out, 1, 1), "bias", b=bias[0]) if bias else y


@translates("LocallyConnected2D")
def locally_connected(trace: Trace, module: Module, x: Array) -> Activity:
    n_in, n_out = module.sizes("nInputPlane", "nOutputPlane")
    sizes, cells = module.sizes("inputHeight", "inputWidth"), module.sizes("kernelH", "kernelW")
    strides = module.sizes("strideH", "strideW")
    pads = padding_options(module, "padH", "padW").get("padding")
    if pads:
        require_narrow_padding(Window(cells, strides, pads, (1, 1), "Truncate"))
    before, after = (
        (pads, pads) if pads else zip(*map(same_margins, sizes, cells, strides), strict=True)
    )
    axes = zip(sizes, before, after, cells, strides, strict=True)
    places = tuple((size + a + b - kernel) // stride + 1 for size, a, b, kernel, stride in axes)
    count, area = math.prod(places), math.prod(cells)
    node = local.LocallyConnected2D(
        n_in=n_in,
        n_out=n_out,
        has_bias=False,
        kernel=cells,
        stride=strides,
        padding=before,
        padding_br=after,
        input_size=sizes,
        output_size=places,
        format=image_format(module),
        patches_by_column=False,
    )
    shape = (count, n_out, n_in * area)
    stored, *bias = module.kernel_and_bias(shape, (count, n_out), module.flag("withBias"))
    if node.channels_last:
        kernel = _rearranged(stored, (count, n_out, area, n_in), 0, 3, 2, 1)
    else:
        kernel = _rearranged(stored, shape, 0, 2, 1)
    y = trace.add(module, node, x, weights={"W": kernel})
    # Whatever its shape says, the bias is added in the order of the output's values.
    return weighted(trace, module, y, y.sizes(), "bias", b=bias[0]) if bias else y
