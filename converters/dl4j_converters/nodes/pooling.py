"""Pooling over windows and over whole axes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field, replace
from typing import Literal

from dl4j_converters.errors import FileFormatError, ShapeError
from dl4j_converters.network.node import BY_RELEASE, Hint, Layer
from dl4j_converters.network.registry import in_package
from dl4j_converters.network.types import TensorType, with_rows
from dl4j_converters.network.window import Window
from dl4j_converters.nodes.base import LAYERS, ImageFormat, VolumeFormat, Windowed


class Pooling(Layer):
    pooling_type: Literal["MAX", "AVG", "SUM", "PNORM"] = "MAX"
    pnorm: int = 2

    def __post_init__(self) -> None:
        if self.pooling_type == "PNORM" and self.pnorm < 1:
            raise FileFormatError(f"pnorm must be 1 or more, not {self.pnorm}")


class Subsampling(Pooling, Windowed):
    avg_pool_include_pad_in_divisor: bool = True
    applies_dropout: bool = field(default=False, repr=False, metadata=BY_RELEASE)
    padding_joins_maximum: bool = field(default=False, metadata=BY_RELEASE)


@in_package(LAYERS, "Pooling2D")
class SubsamplingLayer(Subsampling):
    spatial_axes = 2
    cnn2d_data_format: ImageFormat = "NCHW"


@in_package(LAYERS, "Pooling1D")
class Subsampling1DLayer(SubsamplingLayer):
    spatial_axes = 1
    # An NHWC sequence is pooled as an image, so that the second stride skips features.
    pools_features: bool = field(default=False, metadata=BY_RELEASE)

    @property
    def window(self) -> Window:
        if self.convolution_mode == "Causal":
            # DL4J's pooling knows only whether the mode is Same.
            return replace(self, convolution_mode="Truncate").window
        return super().window

    @property
    def image_window(self) -> Window:
        geometry = (self.kernel_size, self.stride, self.padding, self.dilation)
        return Window.of(2, *geometry, self.window.mode)

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        value = super().output_type(inputs)
        if not self.pools_features:
            return value
        return value.with_shape(self.image_window.output(inputs[0].shape))

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        if self.pools_features and output and len(output.shape) == 2:
            return [TensorType(self.image_window.input(output.shape), channels_last=True)]
        return super().input_types(inputs, output)


@in_package(LAYERS)
class Subsampling3DLayer(Subsampling):
    spatial_axes = 3
    data_format: VolumeFormat = "NCDHW"
    avg_pool_include_pad_in_divisor: bool = False


@in_package(LAYERS)
class GlobalPoolingLayer(Pooling):
    pooling_dimensions: tuple[int, ...] | None = None
    collapse_dimensions: bool = True
    # An image's mask is [N, time], and lies along the one axis that is longer than 1.
    takes_flat_mask: bool = field(default=False, metadata=BY_RELEASE)
    misreads_some_masks: bool = field(default=False, metadata=BY_RELEASE)

    def axes(self, value: TensorType) -> list[int]:
        """The pooled axes, counted with the batch axis. They are literal, whatever the layout."""
        rank = len(value.shape) + 1
        axes = sorted({a + rank if a < 0 else a for a in self.pooling_dimensions or range(2, rank)})
        if rank < 3 or axes[0] < 1 or axes[-1] >= rank:
            wanted = f"axes {axes}" if self.pooling_dimensions else "time or space"
            raise ShapeError(f"pools over {wanted}, but is given {value}")
        return axes

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        (value,) = inputs
        axes = self.axes(value)
        kept = tuple(size for axis, size in enumerate(value.shape, start=1) if axis not in axes)
        if not self.collapse_dimensions:
            if len(kept) != 1 or (kept[0] and value.shape[0] and kept[0] != value.shape[0]):
                raise ShapeError(f"cannot keep the dimensions when it pools axes {axes} of {value}")
            kept += (1,) * len(axes)
        return with_rows(TensorType(kept), value.rows)

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        channels = output.shape[0] if output and output.shape else None
        if output and not self.collapse_dimensions:
            return [TensorType.of(channels, [None] * len(output.spatial), False)]
        axes = sorted(self.pooling_dimensions or ())
        for first in (1, 2):
            if axes and axes == list(range(first, first + len(axes))):
                return [TensorType.of(channels, [None] * len(axes), first == 1)]
        return [None]
