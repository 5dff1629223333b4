"""Padding and mask rules that convolution and pooling share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import dl4j_layers
from dl4j_converters.errors import Remedy, ShapeError, UnsupportedError
from dl4j_converters.lowering import image_masks, layout
from dl4j_converters.lowering.builder import Builder, data_format, spatial_class
from dl4j_converters.network.tensors import Tensor, Value, is_image_mask
from dl4j_converters.network.window import Window

Margins = Sequence[tuple[int, int]]


def margins(window: Window) -> Margins | str:
    """The (before, after) padding of each axis, or "same" where it depends on the input."""
    if window.mode == "Same":
        return "same"
    if window.mode == "Causal":
        return [(extent - 1, 0) for extent in window.extent]
    return [(size, size) for size in window.padding]


def zero_padded(build: Builder, tensor: Tensor, sizes: Margins, role: str | None = "pad") -> Tensor:
    return _resized(build, "ZeroPadding", tensor, sizes, role)


def cropped(build: Builder, tensor: Tensor, sizes: Margins, role: str | None = "crop") -> Tensor:
    return _resized(build, "Cropping", tensor, sizes, role)


def _resized(build: Builder, stem: str, tensor: Tensor, sizes: Margins, role: str | None) -> Tensor:
    if not any(map(any, sizes)):
        return tensor
    axes = len(sizes)
    argument = sizes[0] if axes == 1 else tuple(sizes)
    return build.layer(spatial_class(stem, axes), argument, role=role, **data_format(axes))(tensor)


def padded_for(build: Builder, tensor: Tensor, window: Window) -> Tensor:
    """With all of the window's zeros, so that an unpadded operation can follow."""
    sizes = margins(window)
    if not isinstance(sizes, str):
        return zero_padded(build, tensor, sizes)
    if max(window.stride) == 1:
        return zero_padded(build, tensor, [((n - 1) // 2, n // 2) for n in window.extent])
    return build.layer(dl4j_layers.SamePad, window.extent, window.stride, role="pad")(tensor)


def centred(build: Builder, tensor: Tensor, window: Window) -> Tensor:
    """Where Same mode's windows leave cells of a volume over, DL4J skips half of them first.

    For an image it refuses such sizes.
    """
    if window.mode != "Same" or len(window.kernel) != 3:
        return tensor
    axes = list(zip(tensor.shape[1:-1], window.extent, window.stride, strict=True))
    if any(size is None and stride > span + 1 for size, span, stride in axes):
        raise ShapeError(
            "its stride is at least two longer than its window, so where DL4J starts depends on "
            "a size that is open; give it with --input-shape (input_shapes=)",
            Remedy("set", "input_shapes"),
        )
    spare = [(size - 1) % stride + 1 - span if size else 0 for size, span, stride in axes]
    return cropped(build, tensor, [(n // 2, n - n // 2) if n > 1 else (0, 0) for n in spare])


def with_reduced_mask(build: Builder, x: Value, window: Window) -> Value:
    """`x` is a window's channels-last result, and still has the input's mask."""
    if is_image_mask(x.mask):
        return x.with_mask(_reduced_image_mask(build, x, window))
    x = x.with_mask(_reduced_mask(build, x.mask, window))
    return layout.masked(build, x) if build.imposes_mask and len(x.order) == 2 else x


def _reduced_mask(build: Builder, mask: Tensor | None, window: Window) -> Tensor | None:
    """A step is present if any step under its window is. Only 1D windows move along time."""
    if mask is None or len(window.kernel) > 1 or (window.keeps_size and window.stride == (1,)):
        return mask
    return _pooled_mask(build, mask, window)


def _reduced_image_mask(build: Builder, x: Value, window: Window) -> Tensor:
    """The window leaves alone each axis on which the mask has one cell."""
    mask: Tensor = x.mask
    # A stride on either axis makes DL4J pool the mask, which widens it, as in a sentence CNN.
    if window.keeps_size and max(window.stride) == 1:
        return mask
    window = window.only_along([size != 1 for size in mask.shape[1:3]])
    if max(*window.kernel, *window.stride) == 1 and not any(window.padding):
        return mask
    if x.order != image_masks.ORDER:
        raise image_masks.refusal(mask, "DL4J shrinks a mask as if its image were channels-first")
    pooled = _pooled_mask(build, mask, window)
    if mask.shape[2:] != (1, 1) or not window.keeps_length:
        return pooled
    return build.layer(dl4j_layers.pooling.PooledUnlessSquare, role="mask")([mask, pooled])


def _pooled_mask(build: Builder, mask: Tensor, window: Window) -> Tensor:
    axes = len(window.kernel)
    if any(margin >= span for margin, span in zip(window.padding, window.extent, strict=True)):
        raise UnsupportedError(
            "some of its windows lie wholly in the padding, and DL4J gives those steps a stray "
            "mask value; convert the model without masks"
        )
    # DL4J pools the mask of a causal window as in Same mode.
    window = replace(window, mode="Same") if window.keeps_size else window
    if window.keeps_size and window.pads_mask_at_end:
        mask = zero_padded(build, mask, [(0, span - 1) for span in window.extent])
    else:
        mask = padded_for(build, mask, window)
    if window.is_dilated:
        sizes = (window.kernel, window.stride, window.dilation, [(0, 0)] * axes)
        return build.layer(dl4j_layers.WindowPooling, "max", *sizes, role="mask")(mask)
    geometry = (window.kernel, window.stride, "valid", "channels_last")
    return build.layer(spatial_class("MaxPooling", axes), *geometry, role="mask")(mask)
