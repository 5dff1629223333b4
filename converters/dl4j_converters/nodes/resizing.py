"""Layers that pad, crop, repeat or rearrange without arithmetic."""

from __future__ import annotations

from collections.abc import Sequence

from dl4j_converters.errors import ShapeError
from dl4j_converters.network.node import Hint, Layer
from dl4j_converters.network.registry import in_package
from dl4j_converters.network.types import Shape, TensorType, product, viewed, with_rows
from dl4j_converters.network.window import sizes
from dl4j_converters.nodes.base import LAYERS, FixedRank, ImageFormat, SequenceFormat, VolumeFormat

Margins = tuple[tuple[int, int], ...]


def _margins(field: str, values: Sequence[int], axes: int) -> Margins:
    flat = sizes(field, values, 2 * axes, least=0)
    return tuple(zip(flat[::2], flat[1::2], strict=True))


def _grown(spatial: Shape, margins: Margins, sign: int) -> Shape:
    """A size that would vanish becomes 0."""
    pairs = zip(spatial, margins, strict=True)
    return tuple(size and max(size + sign * sum(margin), 0) for size, margin in pairs)


def _divided(spatial: Shape, factors: Sequence[int]) -> Shape:
    pairs = list(zip(spatial, factors, strict=True))
    if any(size and size % factor for size, factor in pairs):
        raise ShapeError(f"blocks of {list(factors)} do not tile the sizes {list(spatial)}")
    return tuple(size and size // factor for size, factor in pairs)


def _multiplied(spatial: Shape, factors: Sequence[int]) -> Shape:
    return tuple(size and size * factor for size, factor in zip(spatial, factors, strict=True))


class OnImages(FixedRank):
    spatial_axes = 2
    data_format: ImageFormat = "NCHW"


class Padding(FixedRank):
    padding: tuple[int, ...]

    @property
    def margins(self) -> Margins:
        return _margins("padding", self.padding, self.spatial_axes)

    def spatial_output(self, spatial: Shape) -> Shape:
        return _grown(spatial, self.margins, +1)

    def spatial_input(self, spatial: Shape) -> Shape:
        return tuple(size or None for size in _grown(spatial, self.margins, -1))


@in_package(LAYERS)
class ZeroPadding1DLayer(Padding):
    spatial_axes = 1


@in_package(LAYERS)
class ZeroPaddingLayer(Padding, OnImages):
    pass


@in_package(LAYERS)
class ZeroPadding3DLayer(Padding):
    spatial_axes = 3


class Cropping(FixedRank):
    cropping: tuple[int, ...]

    @property
    def margins(self) -> Margins:
        return _margins("cropping", self.cropping, self.spatial_axes)

    def spatial_output(self, spatial: Shape) -> Shape:
        cropped = _grown(spatial, self.margins, -1)
        if 0 in cropped:
            raise ShapeError(f"cropping {list(self.cropping)} leaves nothing of {list(spatial)}")
        return cropped

    def spatial_input(self, spatial: Shape) -> Shape:
        return _grown(spatial, self.margins, +1)


@in_package(f"{LAYERS}.convolutional")
class Cropping1D(Cropping):
    spatial_axes = 1


@in_package(f"{LAYERS}.convolutional")
class Cropping2D(Cropping, OnImages):
    pass


@in_package(f"{LAYERS}.convolutional")
class Cropping3D(Cropping):
    spatial_axes = 3


class Upsampling(FixedRank):
    size: tuple[int, ...]

    @property
    def factors(self) -> tuple[int, ...]:
        return sizes("size", self.size, self.spatial_axes)

    def spatial_output(self, spatial: Shape) -> Shape:
        return _multiplied(spatial, self.factors)

    def spatial_input(self, spatial: Shape) -> Shape:
        pairs = zip(spatial, self.factors, strict=True)
        return tuple((size and size // factor) or None for size, factor in pairs)


@in_package(LAYERS)
class Upsampling1D(Upsampling):
    spatial_axes = 1


@in_package(LAYERS)
class Upsampling2D(Upsampling):
    spatial_axes = 2
    format: ImageFormat = "NCHW"


@in_package(LAYERS)
class Upsampling3D(Upsampling):
    spatial_axes = 3
    data_format: VolumeFormat = "NCDHW"


@in_package(LAYERS)
class SpaceToDepthLayer(OnImages):
    block_size: int

    @property
    def blocks(self) -> tuple[int, ...]:
        return sizes("blockSize", [self.block_size], 1) * 2

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        value = super().output_type(inputs)
        return value.with_channels(product([value.channels, *self.blocks]))

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        hints = super().input_types(inputs, output)
        area = self.block_size**2
        return [h and h.with_channels((h.channels and h.channels // area) or None) for h in hints]

    def spatial_output(self, spatial: Shape) -> Shape:
        return _divided(spatial, self.blocks)

    def spatial_input(self, spatial: Shape) -> Shape:
        return _multiplied(spatial, self.blocks)


@in_package(LAYERS)
class SpaceToBatchLayer(FixedRank):
    spatial_axes = 2
    blocks: tuple[int, ...]
    padding: tuple[tuple[int, ...], ...] = ((0, 0), (0, 0))
    format: ImageFormat = "NCHW"

    @property
    def margins(self) -> Margins:
        return _margins("padding", [size for pair in self.padding for size in pair], 2)

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        value = super().output_type(inputs)
        return with_rows(value, product([value.rows, *self.blocks]))

    def spatial_output(self, spatial: Shape) -> Shape:
        return _divided(_grown(spatial, self.margins, +1), sizes("blocks", self.blocks, 2))

    def spatial_input(self, spatial: Shape) -> Shape:
        padded = _multiplied(spatial, sizes("blocks", self.blocks, 2))
        return tuple(size or None for size in _grown(padded, self.margins, -1))


@in_package(f"{LAYERS}.misc")
class RepeatVector(Layer):
    n: int = 1
    data_format: SequenceFormat = "NCW"

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        value = viewed(inputs[0], 0)
        repeated = TensorType.of(value.channels, sizes("n", [self.n], 1), self.data_format == "NWC")
        return with_rows(repeated, value.rows)

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        fits = output is not None and len(output.shape) == 2
        axis = -1 if self.data_format == "NWC" else 0
        return [TensorType((output.shape[axis] if output and fits else None,))]
