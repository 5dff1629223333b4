"""What the built-in layers have in common."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field, replace
from typing import ClassVar, Literal

from dl4j_converters.network.node import BY_RELEASE, Activation, Hint, Layer, Operation, Parameter
from dl4j_converters.network.types import Shape, TensorType, viewed
from dl4j_converters.network.window import Mode, Window
from dl4j_converters.nodes.activations import ActivationSigmoid

CONF = "org.deeplearning4j.nn.conf"
LAYERS = f"{CONF}.layers"

ImageFormat = Literal["NCHW", "NHWC"]
SequenceFormat = Literal["NCW", "NWC"]
VolumeFormat = Literal["NCDHW", "NDHWC"]
# A layer has at most one of these.
_LAYOUT_FIELDS = ("format", "data_format", "cnn2d_data_format", "rnn_data_format", "output_format")


class SameShape(Operation):
    """An operation whose result has its input's type."""

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return [output]


class FixedRank(Layer):
    """A layer for arrays with channels and a fixed number of time or space axes."""

    spatial_axes: ClassVar[int] = 0

    @property
    def channels_last(self) -> bool:
        return any(getattr(self, name, None) in ("NWC", "NHWC", "NDHWC") for name in _LAYOUT_FIELDS)

    @property
    def channels_in(self) -> int | None:
        """None for a layer that takes any number of channels and keeps it."""
        return None

    @property
    def channels_out(self) -> int | None:
        return None

    def spatial_output(self, spatial: Shape) -> Shape:
        return spatial

    def spatial_input(self, spatial: Shape) -> Shape:
        return spatial

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        value = viewed(inputs[0], self.spatial_axes, self.channels_last, self.channels_in)
        value = value.with_spatial(self.spatial_output(value.spatial))
        return value.with_channels(self.channels_out or value.channels)

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        if output is None or len(output.shape) != self.spatial_axes + 1:
            output = TensorType((None,) * (self.spatial_axes + 1))
        output = viewed(output, self.spatial_axes, self.channels_last)
        spatial = self.spatial_input(output.spatial)
        return [TensorType.of(self.channels_in or output.channels, spatial, output.channels_last)]


class Sized(FixedRank):
    """A layer that turns `n_in` features into `n_out`."""

    n_in: int = 0
    n_out: int = 0

    @property
    def channels_in(self) -> int | None:
        return self.n_in

    @property
    def channels_out(self) -> int | None:
        return self.n_out


class FeedForward(Sized):
    activation_fn: Activation = ActivationSigmoid()
    has_bias: bool = True

    def parameters(self) -> Sequence[Parameter]:
        return [self.weight("W", (self.n_in, self.n_out)), *self.biases(self.n_out)]

    def biases(self, size: int) -> list[Parameter]:
        return [self.bias("b", size)] if self.has_bias else []


class Windowed(FixedRank):
    """A layer that slides a kernel over its input."""

    kernel_size: tuple[int, ...] = ()
    stride: tuple[int, ...] = ()
    padding: tuple[int, ...] = ()
    dilation: tuple[int, ...] = ()
    convolution_mode: Mode = "Truncate"
    pads_mask_at_end: bool = field(default=False, repr=False, metadata=BY_RELEASE)

    @property
    def window(self) -> Window:
        geometry = (self.kernel_size, self.stride, self.padding, self.dilation)
        window = Window.of(self.spatial_axes, *geometry, self.convolution_mode)
        return replace(window, pads_mask_at_end=self.pads_mask_at_end)

    def spatial_output(self, spatial: Shape) -> Shape:
        return self.window.output(spatial)

    def spatial_input(self, spatial: Shape) -> Shape:
        return self.window.input(spatial)
