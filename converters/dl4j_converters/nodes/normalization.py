"""Batch and local response normalization."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field, replace

from dl4j_converters.errors import ShapeError
from dl4j_converters.network.node import BY_RELEASE, Hint, Layer, Parameter
from dl4j_converters.network.registry import in_package
from dl4j_converters.network.types import TensorType, viewed
from dl4j_converters.nodes.base import LAYERS, FixedRank, ImageFormat


@in_package(LAYERS)
class BatchNormalization(Layer):
    n_out: int = 0
    decay: float = 0.9
    eps: float = 1e-5
    gamma: float = 1.0
    beta: float = 0.0
    lock_gamma_beta: bool = False
    use_log_std: bool = False
    cnn2d_format: ImageFormat = "NCHW"
    variance_includes_eps: bool = field(default=False, metadata=BY_RELEASE)
    stores_statistics: bool = field(default=True, metadata=BY_RELEASE)
    # The MKL-DNN helper packs gamma and beta in its input's order, and reads them row by row.
    interleaves: bool = field(default=False, metadata=BY_RELEASE)
    # The network inputs whose mask changes that order, so that it does not interleave them.
    unless_masked: tuple[str, ...] = field(default=(), metadata=BY_RELEASE)

    def parameters(self) -> Sequence[Parameter]:
        initial = {} if self.lock_gamma_beta else {"gamma": self.gamma, "beta": self.beta}
        if self.stores_statistics:
            initial |= {"mean": 0.0} | ({"log10stdev": 0.0} if self.use_log_std else {"var": 1.0})
        stored = [Parameter(name, (self.n_out,), initial=value) for name, value in initial.items()]
        if self.interleaves:
            stored[:2] = [Parameter("gamma_beta", (2, self.n_out))]
        return stored

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        (value,) = inputs
        channels_last = self.cnn2d_format == "NHWC"
        if len(value.shape) not in (1, 2, 3) or (len(value.shape) == 2 and not channels_last):
            # On a channels-first sequence DL4J would take the batch axis for the channels.
            raise ShapeError(f"takes vectors, images or NHWC sequences, but is given {value}")
        return viewed(value, len(value.shape) - 1, channels_last, self.n_out)

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        output = inputs[0] if output is None or len(output.shape) < 2 else output
        if output is None or len(output.shape) < 2:
            return [TensorType((self.n_out,))]
        return [
            replace(output, channels_last=self.cnn2d_format == "NHWC").with_channels(self.n_out)
        ]


@in_package(LAYERS)
class LocalResponseNormalization(FixedRank):
    spatial_axes = 2
    n: float = 5
    k: float = 2
    alpha: float = 1e-4
    beta: float = 0.75
    data_format: ImageFormat = "NCHW"
