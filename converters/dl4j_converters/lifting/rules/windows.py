"""Padding, cropping and window rules that convolution and pooling share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dl4j_converters.authoring.factory import node
from dl4j_converters.lifting.builder import Lift
from dl4j_converters.lifting.held import Held, known

Margins = Sequence[Sequence[int]]
_PADDING = {2: "ZeroPadding1DLayer", 3: "ZeroPaddingLayer", 4: "ZeroPadding3DLayer"}


def zero_padded(lift: Lift, x: Held, margins: Margins, role: str | None = "pad") -> Held:
    """`margins` are for the array's axes after its first, here and in `cropped`."""
    flat = [int(size) for pair in margins for size in pair]
    return lift.add(node(_PADDING[x.rank], padding=flat), x, role=role) if any(flat) else x


def cropped(lift: Lift, x: Held, margins: Margins, role: str | None = "crop") -> Held:
    flat = [int(size) for pair in margins for size in pair]
    name = f"Cropping{x.rank - 1}D"
    return lift.add(node(name, cropping=flat), x, role=role) if any(flat) else x


def extents(kernel: Sequence[int], dilation: Sequence[int]) -> list[int]:
    return [(cells - 1) * gap + 1 for cells, gap in zip(kernel, dilation, strict=True)]


def same_margins(x: Held, spans: Sequence[int], strides: Sequence[int]) -> list[tuple[int, int]]:
    sizes = known(tuple(n if s > 1 else 1 for n, s in zip(x.type.spatial, strides, strict=True)))
    axes = zip(sizes, spans, strides, strict=True)
    totals = [max(span - 1 - (size - 1) % stride, 0) for size, span, stride in axes]
    return [(total // 2, total - total // 2) for total in totals]


def windowed(
    lift: Lift,
    x: Held,
    kernel: Sequence[int],
    strides: Sequence[int],
    padding: str,
    dilation: Sequence[int] | None = None,
) -> tuple[Held, dict[str, Any]]:
    """The input for a layer with Keras's window, and that layer's options."""
    dilation = dilation or [1] * len(kernel)
    spans = extents(kernel, dilation)
    mode = {"valid": "Truncate", "same": "Same", "causal": "Causal"}[padding]
    if mode == "Same" and max(spans) == 1:
        mode = "Truncate"
    if mode == "Same" and any(
        stride > span + 1 for span, stride in zip(spans, strides, strict=True)
    ):
        # Where cells are left over, DL4J refuses an image, and starts later in a volume.
        axes = zip(known(x.type.spatial), spans, strides, strict=True)
        x = cropped(lift, x, [(0, max((n - 1) % stride + 1 - span, 0)) for n, span, stride in axes])
    sizes = {"kernel_size": kernel, "stride": strides, "dilation": dilation}
    return x, {"convolution_mode": mode, **{key: list(each) for key, each in sizes.items()}}


def of_one_column(window: dict[str, Any]) -> dict[str, Any]:
    """A sequence's window, for `layout.as_image`."""
    return {key: [*each, 1] if isinstance(each, list) else each for key, each in window.items()}
