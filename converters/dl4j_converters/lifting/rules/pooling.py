"""Pooling."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import keras

import dl4j_layers
from dl4j_converters.authoring.factory import node
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lifting import layout, refusals
from dl4j_converters.lifting.builder import Lift, rule
from dl4j_converters.lifting.held import Held, known
from dl4j_converters.lifting.rules import windows
from dl4j_converters.nodes.kernels import POOLING_KINDS

_L = keras.layers
_TYPES = {kind: name for name, kind in POOLING_KINDS.items()} | {"padded_mean": "AVG"}
_LAYERS = {2: "Subsampling1DLayer", 3: "SubsamplingLayer", 4: "Subsampling3DLayer"}


def pooled(
    lift: Lift,
    x: Held,
    kind: str,
    geometry: tuple[Sequence[int], Sequence[int], Sequence[int]],
    padding: str | windows.Margins,
    pnorm: int = 2,
) -> Held:
    """`geometry` is kernel, strides and dilation. As in Keras, a mean leaves the padding out."""
    kernel, strides, dilation = geometry
    spans, surplus = windows.extents(kernel, dilation), [(0, 0)] * len(kernel)
    if kind in ("padded_mean", "pnorm") and padding != "valid":
        margins = windows.same_margins(x, spans, strides) if isinstance(padding, str) else padding
        x, padding = windows.zero_padded(lift, x, margins), "valid"
    options: dict[str, Any] = {"pooling_type": _TYPES[kind], "pnorm": pnorm}
    if not isinstance(padding, str):
        if all(before == after for before, after in padding):
            options["padding"], padding = [before for before, _ in padding], "valid"
        else:
            axes = zip(known(x.type.spatial), spans, strides, padding, strict=True)
            evened = [_evened(*axis) for axis in axes]
            options["padding"], surplus = [each[0] for each in evened], [each[1] for each in evened]
            padding = "valid"
    x, window = windows.windowed(lift, x, kernel, strides, padding, dilation)
    return windows.cropped(lift, lift.add(node(_LAYERS[x.rank], **options, **window), x), surplus)


def _evened(
    size: int, span: int, stride: int, margins: Sequence[int]
) -> tuple[int, tuple[int, int]]:
    """DL4J pads both ends alike: a padding that covers both, and the windows that are too many."""
    before, after = margins
    early = max(math.ceil((after - before) / stride), 0)
    padding = before + early * stride
    late = (size + 2 * padding - span) // stride - (size + before + after - span) // stride - early
    return padding, (early, late)


@rule(_L.MaxPooling1D, _L.MaxPooling2D, _L.MaxPooling3D)
@rule(_L.AveragePooling1D, _L.AveragePooling2D, _L.AveragePooling3D)
def lift_pooling(layer: Any, lift: Lift, x: Held) -> Held:
    kind = "max" if "Max" in type(layer).__name__ else "mean"
    geometry = (layer.pool_size, layer.strides, [1] * (x.rank - 1))
    padding, x = x.lowest_margins or layer.padding, replace(x, lowest_margins=None)
    return pooled(lift, layout.channels_first(lift, x), kind, geometry, padding)


@rule(dl4j_layers.Pad)
def lift_lowest_padding(layer: Any, lift: Lift, x: Held) -> Held:
    return replace(x, lowest_margins=tuple(map(tuple, layer.margins)))


@rule(dl4j_layers.WindowPooling)
def lift_window_pooling(layer: Any, lift: Lift, x: Held) -> Held:
    geometry = (layer.pool_size, layer.strides, layer.dilation_rate)
    x = layout.channels_first(lift, x)
    return pooled(lift, x, layer.kind, geometry, layer.padding, layer.pnorm)


def reduced(
    lift: Lift, x: Held, kind: str, axes: Sequence[int], keeps_axes: bool = False, pnorm: int = 2
) -> Held:
    """DL4J's global pooling keeps exactly one axis, so the others are first made one."""
    kept = [axis for axis in range(x.rank) if axis not in axes]
    shape = [
        size if axis in kept else 1
        for axis, size in enumerate(x.shape)
        if keeps_axes or axis in kept
    ]
    if len(kept) == 1 and 1 < x.rank <= 4:
        cells = layout.channels_first(lift, x, kept[0])
    else:
        sizes = known(x.shape)
        count = math.prod(sizes[axis] for axis in kept)
        cells = layout.arranged(lift, x, (*kept, *axes))
        cells = layout.resized(lift, cells, (count, math.prod(sizes) // count))
    y = lift.add(node("GlobalPoolingLayer", pooling_type=_TYPES[kind], pnorm=pnorm), cells)
    y = layout.reshaped(lift, y, shape)
    return replace(y, channel_axis=kept[0]) if keeps_axes and len(kept) == 1 else y


@rule(_L.GlobalMaxPooling1D, _L.GlobalMaxPooling2D, _L.GlobalMaxPooling3D)
@rule(_L.GlobalAveragePooling1D, _L.GlobalAveragePooling2D, _L.GlobalAveragePooling3D)
def lift_global_pooling(layer: Any, lift: Lift, x: Held) -> Held:
    kind = "max" if "Max" in type(layer).__name__ else "mean"
    first = int(layer.data_format == "channels_first")
    return reduced(lift, x, kind, range(first, first + x.rank - 1), layer.keepdims)


@rule(dl4j_layers.Reduce)
def lift_reduce(layer: Any, lift: Lift, x: Any) -> Held:
    if not isinstance(x, Held):
        raise UnsupportedError(refusals.OWN_MASK)
    return reduced(lift, x, layer.kind, list(map(x.axis, layer.axes)), pnorm=layer.pnorm)
