"""Masks on images. DL4J reads their axes as [N, channels, height, width], whatever the layout."""

from __future__ import annotations

import keras

import dl4j_layers
from dl4j_converters.errors import Remedy, UnsupportedError
from dl4j_converters.lowering import layout
from dl4j_converters.lowering.builder import Builder
from dl4j_converters.network.tensors import Order, Tensor, Value, is_image_mask
from dl4j_converters.network.types import Shape, format_shape

# The source axis that each axis of such a mask holds.
ORDER = (1, 2, 0)
_WAY_OUT = (
    "Give the mask another shape, with --input-shape INPUT_mask=SIZES (input_shapes= in Python), "
    "or convert the model without masks"
)


def source_shape(mask: Tensor) -> Shape:
    return tuple(mask.shape[1 + ORDER.index(axis)] for axis in range(3))


def refusal(mask: Tensor, cause: str) -> UnsupportedError:
    shape = format_shape(source_shape(mask))
    return UnsupportedError(
        f"a mask of shape {shape} reaches it, but {cause}. {_WAY_OUT}",
        Remedy("set", "input_shapes"),
    )


def moved(build: Builder, mask: Tensor, before: Order, after: Order) -> Tensor:
    if before == after:
        return mask
    axes = [before.index(axis) + 1 for axis in after]
    return build.layer(keras.layers.Permute, axes, role="mask")(mask)


def covers(x: Value) -> bool:
    """Whether `x` is an image with a mask of its own, or the frames of a masked sequence."""
    has_frames = x.mask is not None and x.type.rows != 1
    return len(x.order) == 3 and (is_image_mask(x.mask) or has_frames)


def over(build: Builder, x: Value) -> Tensor:
    """The mask of `x`, laid out to broadcast over its tensor."""
    mask: Tensor = x.mask
    if not is_image_mask(mask):
        rows = build.layer(dl4j_layers.FoldTime, role="mask")(mask)
        return layout.reshape(build, rows, (1, 1, 1), "mask")
    pairs = zip(source_shape(mask), x.type.shape, strict=True)
    if any(own not in (None, 1, size) and size is not None for own, size in pairs):
        raise refusal(mask, f"its input is {x.type}, which DL4J cannot mask with that either")
    return moved(build, mask, ORDER, x.order)


def per_example(build: Builder, x: Value) -> Value:
    """`x` is about to be flattened, which DL4J allows with one mask value for each example."""
    mask: Tensor = x.mask
    if not is_image_mask(mask):
        return x
    pairs = zip(source_shape(mask), x.type.shape, strict=True)
    if any((own or size or 1) != 1 for own, size in pairs):
        raise refusal(mask, "DL4J flattens an image only with a mask of shape [N, 1, 1, 1]")
    return x.with_mask(layout.reshape(build, mask, (1, 1), "mask"))
