"""Convolutions. All of them store the bias before the kernel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import field
from typing import Literal

from dl4j_converters.errors import ShapeError
from dl4j_converters.network.node import BY_RELEASE, Parameter
from dl4j_converters.network.registry import in_package
from dl4j_converters.network.types import Shape
from dl4j_converters.nodes.base import (
    LAYERS,
    FeedForward,
    ImageFormat,
    SequenceFormat,
    VolumeFormat,
    Windowed,
)


class Convolution(Windowed, FeedForward):
    def fans(self, filters: int) -> tuple[float, float]:
        # DL4J counts a 1D layer's unused second entries too.
        area = max(math.prod(self.kernel_size), 1)
        return self.n_in * area, filters * area / max(math.prod(self.stride), 1)

    def kernel_parameter(self, *shape: int, order: Literal["C", "F"] = "C") -> Parameter:
        return self.weight("W", shape, order, self.fans(self.n_out))

    def parameters(self) -> Sequence[Parameter]:
        return [*self.biases(self.channels_out or 0), *self.kernels()]

    def kernels(self) -> list[Parameter]:
        return [self.kernel_parameter(self.n_out, self.n_in, *self.window.kernel)]


class ImageConvolution(Convolution):
    spatial_axes = 2
    cnn2d_data_format: ImageFormat = "NCHW"


@in_package(LAYERS, "Convolution2D")
class ConvolutionLayer(ImageConvolution):
    kernel_order: Literal["C", "F"] = field(default="C", metadata=BY_RELEASE)

    def kernels(self) -> list[Parameter]:
        shape = (self.n_out, self.n_in, *self.window.kernel)
        return [self.kernel_parameter(*shape, order=self.kernel_order)]


@in_package(LAYERS, "Convolution1D")
class Convolution1DLayer(Convolution):
    spatial_axes = 1
    rnn_data_format: SequenceFormat = "NCW"
    filters_first: bool = field(default=False, metadata=BY_RELEASE)

    def kernels(self) -> list[Parameter]:
        if self.filters_first:
            return super().kernels()
        return [self.kernel_parameter(*self.window.kernel, self.n_in, self.n_out)]


class VolumeConvolution(Convolution):
    spatial_axes = 3
    data_format: VolumeFormat = "NCDHW"


@in_package(LAYERS)
class Convolution3D(VolumeConvolution):
    pass


class Deconvolution(Convolution):
    def spatial_output(self, spatial: Shape) -> Shape:
        sizes = self.window.transposed_output(spatial)
        if 0 in sizes:
            raise ShapeError(f"padding {list(self.padding)} crops away all of its output")
        return sizes

    def spatial_input(self, spatial: Shape) -> Shape:
        try:
            return self.window.output(spatial)
        except ShapeError:
            return (None,) * len(spatial)


@in_package(LAYERS)
class Deconvolution2D(Deconvolution, ImageConvolution):
    def kernels(self) -> list[Parameter]:
        return [self.kernel_parameter(self.n_in, self.n_out, *self.window.kernel)]


@in_package(LAYERS)
class Deconvolution3D(Deconvolution, VolumeConvolution):
    def kernels(self) -> list[Parameter]:
        return [self.kernel_parameter(*self.window.kernel, self.n_out, self.n_in)]


class PerChannelConvolution(ImageConvolution):
    depth_multiplier: int = 1

    def depthwise_parameter(self, multiplier_first: bool) -> Parameter:
        shape = (*self.window.kernel, self.n_in, self.depth_multiplier)
        if multiplier_first:
            shape = (self.depth_multiplier, self.n_in, *self.window.kernel)
        return self.weight("W", shape, "C", self.fans(self.depth_multiplier))


@in_package(LAYERS)
class DepthwiseConvolution2D(PerChannelConvolution):
    multiplier_first: bool = field(default=False, metadata=BY_RELEASE)

    @property
    def channels_out(self) -> int:
        return self.n_in * self.depth_multiplier

    def kernels(self) -> list[Parameter]:
        return [self.depthwise_parameter(self.multiplier_first)]


@in_package(LAYERS)
class SeparableConvolution2D(PerChannelConvolution):
    def kernels(self) -> list[Parameter]:
        shape = (self.n_out, self.n_in * self.depth_multiplier, 1, 1)
        pointwise = self.weight("pW", shape, "C", (shape[1], shape[1]))
        return [self.depthwise_parameter(multiplier_first=True), pointwise]
