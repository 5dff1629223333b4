"""Layers that reshape, pad, crop, repeat or rearrange."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import keras

import dl4j_layers
from dl4j_converters.authoring.factory import node
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lifting import layout
from dl4j_converters.lifting.arithmetic import joined
from dl4j_converters.lifting.builder import Lift, rule
from dl4j_converters.lifting.held import Held, known
from dl4j_converters.lifting.rules import windows
from dl4j_converters.lifting.rules.pooling import pooled

_L = keras.layers
_MOST_PIECES = 64


@rule(_L.Identity)
def lift_identity(layer: Any, lift: Lift, x: Any) -> Any:
    return x


@rule(_L.Reshape)
def lift_reshape(layer: Any, lift: Lift, x: Held) -> Held:
    return layout.reshaped(lift, x, layer.target_shape)


@rule(_L.Flatten)
def lift_flatten(layer: Any, lift: Lift, x: Held) -> Held:
    if layer.data_format == "channels_first":
        # Keras then moves the channels to the end first.
        x = x.permuted((*range(1, x.rank), 0))
    return layout.reshaped(lift, x, [-1])


@rule(_L.Permute)
def lift_permute(layer: Any, lift: Lift, x: Held) -> Held:
    return x.permuted(tuple(axis - 1 for axis in layer.dims))


@rule(_L.RepeatVector)
def lift_repeat_vector(layer: Any, lift: Lift, x: Held) -> Held:
    y = lift.add(node("RepeatVector", n=layer.n), layout.plain(lift, x))
    return replace(y, order=(1, 0), channel_axis=1)


@rule(_L.ZeroPadding1D, _L.ZeroPadding2D, _L.ZeroPadding3D)
def lift_zero_padding(layer: Any, lift: Lift, x: Held) -> Held:
    margins = [layer.padding] if x.rank == 2 else layer.padding
    return windows.zero_padded(lift, layout.channels_first(lift, x), margins, None)


@rule(dl4j_layers.SamePad)
def lift_same_padding(layer: Any, lift: Lift, x: Held) -> Held:
    x = layout.channels_first(lift, x)
    return windows.zero_padded(lift, x, windows.same_margins(x, layer.extent, layer.strides), None)


@rule(_L.Cropping1D, _L.Cropping2D, _L.Cropping3D)
def lift_cropping(layer: Any, lift: Lift, x: Held) -> Held:
    margins = [layer.cropping] if x.rank == 2 else layer.cropping
    return windows.cropped(lift, layout.channels_first(lift, x), margins, None)


@rule(_L.CenterCrop)
def lift_center_crop(layer: Any, lift: Lift, x: Held) -> Held:
    x = layout.channels_first(lift, x)
    pairs = zip(known(x.type.spatial), (layer.height, layer.width), strict=True)
    spare = [size - wanted for size, wanted in pairs]
    if min(spare) < 0:
        raise UnsupportedError("it would enlarge the image, which DL4J cannot")
    return windows.cropped(lift, x, [(cells // 2, cells - cells // 2) for cells in spare], None)


@rule(_L.Resizing)
def lift_resizing(layer: Any, lift: Lift, x: Held) -> Held:
    size = x.shape[-2:] if layer.data_format == "channels_first" else x.shape[-3:-1]
    # Keras's other kernels blur an image even at its own size.
    is_exact = layer.interpolation in ("nearest", "bilinear", "bicubic", "lanczos3", "lanczos5")
    if size != (layer.height, layer.width) or not is_exact:
        raise UnsupportedError("DL4J cannot resize an image; do that before the model, in Java")
    return x


@rule(_L.UpSampling1D, _L.UpSampling2D, _L.UpSampling3D)
def lift_upsampling(layer: Any, lift: Lift, x: Held) -> Held:
    if getattr(layer, "interpolation", "nearest") != "nearest":
        raise UnsupportedError('DL4J only repeats cells; use interpolation="nearest"')
    # DL4J's 1D layer has two entries too.
    size = [layer.size] * 2 if x.rank == 2 else layer.size
    return lift.add(node(f"Upsampling{x.rank - 1}D", size=size), layout.channels_first(lift, x))


@rule(dl4j_layers.SpaceToDepth)
def lift_space_to_depth(layer: Any, lift: Lift, x: Held) -> Held:
    made = node("SpaceToDepthLayer", block_size=layer.block_size)
    return lift.add(made, layout.channels_first(lift, x))


@rule(dl4j_layers.Slice)
def lift_slice(layer: Any, lift: Lift, x: Held) -> Held:
    for axis, bounds in enumerate(layer.slices):
        x = sliced(lift, x, axis, slice(*bounds))
    return x


def reversed_in_time(lift: Lift, x: Held, axis: int = 0) -> Held:
    x = layout.arranged(lift, x, (1 - axis, axis))
    return lift.add(node("ReverseTimeSeriesVertex"), x, role="reverse")


def sliced(lift: Lift, x: Held, axis: int, cells: slice) -> Held:
    start, stop, step, size = cells.start or 0, cells.stop, cells.step or 1, x.shape[axis]
    if step < 0:
        if cells == slice(None, None, -1) and x.rank == 2:
            return reversed_in_time(lift, x, axis)
        taken = range(*known((size,)))[cells]
        if len(taken) > _MOST_PIECES:
            raise UnsupportedError(f"DL4J can reverse only a sequence, or {_MOST_PIECES} cells")
        return joined(lift, [sliced(lift, x, axis, slice(n, n + 1)) for n in taken], axis)
    if size is None and start >= 0 and (stop is None or stop < 0):
        margins = (start, -(stop or 0))
    else:
        (size,) = known((size,))
        start, stop, _ = cells.indices(size)
        margins = (start, size - stop)
    if (margins, step) == ((0, 0), 1):
        return x
    x = layout.plain(lift, x)
    if size and step == 1 and axis == x.order[0] and x.rank <= 3:
        return lift.add(node("SubsetVertex", **{"from": start, "to": stop - 1}), x, role="slice")
    if x.rank == 1:
        row = sliced(lift, layout.resized(lift, x, (1, size)), 1, cells)
        return layout.resized(lift, row, row.shape[1:])
    if x.rank > 4:
        raise UnsupportedError("DL4J slices arrays of at most four axes beside the batch")
    if axis == x.order[0]:
        x = layout.arranged(lift, x, (*x.order[1:], axis))
    x = windows.cropped(lift, x, [margins if each == axis else (0, 0) for each in x.order[1:]])
    if step == 1:
        return x
    ones, strides = [1] * (x.rank - 1), [step if each == axis else 1 for each in x.order[1:]]
    return pooled(lift, x, "max", (ones, strides, ones), "valid")


def picked(lift: Lift, x: Held, axis: int, index: int) -> Held:
    """One cell of an axis, which is then gone."""
    if x.rank == 2 and index == -1 and x.shape[axis] is None:
        x = layout.arranged(lift, x, (1 - axis, axis))
        # DL4J insists on the name of an input, whose mask it would use.
        made = node("LastTimeStepVertex", mask_array_input_name=lift.input_behind(x))
        return lift.add(made, x, role="last_step")
    y = sliced(lift, x, axis, slice(index, index + 1 or None))
    return layout.reshaped(lift, y, y.shape[:axis] + y.shape[axis + 1 :])
