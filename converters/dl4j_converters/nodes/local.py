"""Locally connected layers: a convolution with a kernel of its own at every position."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import field

from dl4j_converters.errors import ShapeError
from dl4j_converters.network.node import BY_RELEASE, Activation, Parameter
from dl4j_converters.network.registry import in_package
from dl4j_converters.network.types import Shape
from dl4j_converters.network.window import Mode, sizes
from dl4j_converters.nodes.activations import ActivationIdentity
from dl4j_converters.nodes.base import LAYERS, ImageFormat, Sized


class LocallyConnected(Sized):
    """DL4J saves the padding and output size that it worked out, and never dilates a patch."""

    activation_fn: Activation = ActivationIdentity()
    has_bias: bool = True
    cm: Mode = "Same"
    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    padding_br: tuple[int, ...] = ()
    input_size: tuple[int, ...]
    output_size: tuple[int, ...]
    bias_cycles: bool = field(default=False, metadata=BY_RELEASE)

    def __post_init__(self) -> None:
        for name in ("kernel", "stride", "input_size", "output_size"):
            sizes(name, getattr(self, name), self.spatial_axes)

    @property
    def margins(self) -> tuple[tuple[int, int], ...]:
        before = sizes("padding", self.padding, self.spatial_axes, least=0)
        after = self.padding_br if self.cm == "Same" and self.padding_br else before
        return tuple(zip(before, sizes("paddingBr", after, self.spatial_axes, 0), strict=True))

    def parameters(self) -> Sequence[Parameter]:
        area = math.prod(self.kernel)
        shape = (math.prod(self.output_size), self.n_in * area, self.n_out)
        fans = (self.n_in * area, self.n_out * area / math.prod(self.stride))
        bias = [Parameter("b", (self.n_out,))] if self.has_bias else []
        return [self.weight("W", shape, "C", fans), *bias]

    def spatial_output(self, spatial: Shape) -> Shape:
        if any(size not in (None, n) for size, n in zip(spatial, self.input_size, strict=False)):
            raise ShapeError(f"was built for sizes {list(self.input_size)}, not {list(spatial)}")
        return self.output_size[: self.spatial_axes]

    def spatial_input(self, spatial: Shape) -> Shape:
        return self.input_size[: self.spatial_axes]


@in_package(LAYERS)
class LocallyConnected1D(LocallyConnected):
    spatial_axes = 1
    padding_br: tuple[int, ...] = field(default=(), metadata={"key": "paddingR"})


@in_package(LAYERS)
class LocallyConnected2D(LocallyConnected):
    spatial_axes = 2
    format: ImageFormat = "NCHW"
    patches_by_column: bool = field(default=True, metadata=BY_RELEASE)
