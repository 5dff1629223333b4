"""Modules that cut, pad, repeat or reduce along an axis."""

from __future__ import annotations

from collections.abc import Sequence

from dl4j_converters.errors import FileFormatError, ShapeError, UnsupportedError
from dl4j_converters.formats.bigdl.arrays import Activity, Array, Gaps, batch_error
from dl4j_converters.formats.bigdl.modules import Module
from dl4j_converters.formats.bigdl.trace import Trace, translates
from dl4j_converters.formats.bigdl.translators.steps import (
    narrowed,
    reduced,
    selected,
    squeezed,
    unsqueezed,
)
from dl4j_converters.formats.bigdl.translators.tables import joined
from dl4j_converters.nodes import operations, resizing
from dl4j_converters.nodes.base import ImageFormat
from dl4j_converters.nodes.operations import replaced
from dl4j_converters.nodes.vertices import ScaleVertex


def image_format(module: Module, name: str = "format") -> ImageFormat:
    return "NHWC" if module.is_channels_last(name) else "NCHW"


@translates("Select")
def select(trace: Trace, module: Module, x: Array) -> Activity:
    index = module.integer("index")
    if index == 0:
        raise FileFormatError("attribute index counts from 1, or from -1 at the end, but is 0")
    return selected(trace, module, x, x.axis(module.integer("dimension")), index - (index > 0))


@translates("Narrow")
def narrow(trace: Trace, module: Module, x: Array) -> Activity:
    axis = x.axis(module.integer("dimension"))
    offset, length = module.integer("offset"), module.integer("length")
    count = x.size(axis) - offset + length + 2 if length < 0 else length
    return narrowed(trace, module, x, axis, offset - 1, count)


@translates("Reverse", keeps_shape=True)
def reverse(trace: Trace, module: Module, x: Array) -> Activity:
    y = trace.add(module, operations.Slice(axis=x.axis(module.integer("dim", least=1)), step=-1), x)
    return trace.buffers.write(module, y, x) if module.flag("isInplace", False) else y


@translates("Replicate")
def replicate(trace: Trace, module: Module, x: Array) -> Activity:
    count, dimension = module.sizes("nFeatures", "dim")
    axis = x.axis(dimension + (x.rank > module.integer("nDim")), extra=1)
    if x.rank == 2 and axis == 0:
        y = trace.add(module, resizing.RepeatVector(n=count, data_format="NWC"), x)
    else:
        trace.count(count)
        y = joined(trace, module, [unsqueezed(trace, module, x, axis, "item")] * count, axis)
    return trace.buffers.view(y, x, Gaps.REPEATED if count > 1 else Gaps.NONE)


@translates("InternalExpand")
def expand(trace: Trace, module: Module, x: Array) -> Activity:
    rows, *sizes = module.integers("tgtSizes", least=-1)
    if rows != -1 and not (x.is_fixed and rows == x.type.rows):
        raise batch_error(f"it expands {x.type} to a batch of {rows}")
    pairs = list(zip(x.sizes(), sizes, strict=False))
    if len(pairs) < len(x.shape) or any(old != 1 and new not in (-1, old) for old, new in pairs):
        raise ShapeError(f"it cannot expand {x.type} to {[rows, *sizes]}")
    shape = tuple(old if new == -1 else new for old, new in pairs)
    if shape == x.shape:
        return x
    y = trace.add(module, operations.Expand(shape=shape), x, shape=shape)
    return trace.buffers.view(y, x, Gaps.REPEATED)


@translates("Sum", "Mean")
def total(trace: Trace, module: Module, x: Array) -> Activity:
    dimension, unbatched_rank = module.integer("dimension"), module.integer("nInputDims")
    dimension += x.rank + 1 if dimension < 0 else 0
    axis = x.axis(max(dimension + (0 < unbatched_rank == x.rank - 1), 0))
    kind = "AVG" if module.kind == "Mean" or module.flag("sizeAverage") else "SUM"
    return reduced(trace, module, x, kind, axis, keeps_axis=not module.flag("squeeze"))


@translates("Max", "Min", "InternalMax")
def extreme(trace: Trace, module: Module, x: Array) -> Activity:
    dimension = module.integer("dim")
    axis = x.axis(dimension + (dimension > 0 and module.integer("numInputDims") == x.rank - 1))
    if not module.flag("returnValue", True):
        raise UnsupportedError("it gives the maximum's position, and only its value is supported")
    if module.kind != "Min":
        return reduced(trace, module, x, "MAX", axis)
    negate = ScaleVertex(scale_factor=-1.0)
    y = reduced(trace, module, trace.add(module, negate, x, role="negated"), "MAX", axis)
    return trace.add(module, negate, y, role="negated")


@translates("Padding")
def padding(trace: Trace, module: Module, x: Array) -> Activity:
    axis = x.axis(module.integer("dim", least=1) + (x.rank != module.integer("nInputDim")))
    pad, place = module.integer("pad"), module.integer("nIndex", least=1) - 1
    trace.count(abs(pad))
    constant = operations.Function(name="constant", constants={"value": module.number("value")})
    cell = trace.add(module, constant, narrowed(trace, module, x, axis, 0, 1, "edge"), role="fill")
    fill = [cell] * abs(pad)
    if not place:
        return joined(trace, module, [x, *fill] if pad > 0 else [*fill, x], axis)
    size = x.size(axis)
    before = size - place if pad > 0 else place
    if not 0 <= before <= size:
        raise ShapeError(f"dimension {axis + 2} of {x.type} has no place {place + 1} to pad at")
    left, right = (
        [narrowed(trace, module, x, axis, start, count, "part")] if count else []
        for start, count in ((0, before), (before, size - before))
    )
    return joined(trace, module, [*left, *fill, *right], axis)


def resized(
    trace: Trace,
    module: Module,
    x: Array,
    margins: Sequence[int],
    form: ImageFormat = "NCHW",
    role: str | None = None,
) -> Array:
    """Adds zeros at the top, bottom, left and right, or crops where a margin is negative."""
    if min(margins) < 0:
        cropping = tuple(max(-margin, 0) for margin in margins)
        x = trace.add(
            module, resizing.Cropping2D(cropping=cropping, data_format=form), x, role=role
        )
    if max(margins) > 0:
        zeros = tuple(max(margin, 0) for margin in margins)
        node = resizing.ZeroPaddingLayer(padding=zeros, data_format=form)
        x = trace.add(module, node, x, role=role)
    return x


def _copied(trace: Trace, module: Module, x: Array, y: Array) -> Array:
    """BigDL's result is new memory, even where nothing changes."""
    return y if y is not x else trace.add(module, operations.Function(name="linear"), x)


@translates("SpatialZeroPadding")
def zero_padding(trace: Trace, module: Module, x: Array) -> Activity:
    x.require_rank(3, 4)
    margins = [module.integer(f"pad{side}") for side in ("Top", "Bottom", "Left", "Right")]
    if x.rank == 4:
        return _copied(trace, module, x, resized(trace, module, x, margins))
    # BigDL takes a batch of sequences for the planes of one image.
    plane = unsqueezed(trace, module, x, 2, "plane")
    return squeezed(trace, module, resized(trace, module, plane, margins, "NHWC", "padded"), 2)


@translates("Cropping2D")
def cropping(trace: Trace, module: Module, x: Array) -> Activity:
    x.require_rank(4)
    margins = [-n for key in ("heightCrop", "widthCrop") for n in module.integers(key, 2, least=0)]
    form = image_format(module, "dataFormat")
    return _copied(trace, module, x, resized(trace, module, x, margins, form))


@translates("UpSampling1D")
def upsample_sequence(trace: Trace, module: Module, x: Array) -> Activity:
    x.require_rank(3)
    factor, steps = module.integer("length", least=1), x.shape[0]
    # DL4J's layer takes [N, features, time]. Swapping axes moves no data.
    swap, longer = operations.Permute(axes=(1, 0)), replaced(x.shape, 0, steps and steps * factor)
    turned = trace.add(module, swap, x, shape=x.shape[::-1], role="turned")
    y = trace.add(module, resizing.Upsampling1D(size=(factor,)), turned)
    return trace.add(module, swap, y, shape=longer, role="turned")


@translates("UpSampling2D")
def upsample_image(trace: Trace, module: Module, x: Array) -> Activity:
    factors = module.integers("size", count=2, least=1)
    return trace.add(module, resizing.Upsampling2D(size=factors, format=image_format(module)), x)


@translates("Cropping3D")
def crop_volume(trace: Trace, module: Module, x: Array) -> Activity:
    x.require_rank(5)
    first = int(module.get("dataFormat", str).lower() != "channel_last")
    for index in range(3):
        before, after = module.integers(f"dim{index + 1}Crop", 2, least=0)
        axis = first + index
        x = narrowed(trace, module, x, axis, before, x.size(axis) - before - after)
    return x


@translates("UpSampling3D")
def upsample_volume(trace: Trace, module: Module, x: Array) -> Activity:
    return trace.add(module, resizing.Upsampling3D(size=module.integers("size", 3, least=1)), x)
