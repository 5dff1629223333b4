"""Layers that DL4J can pretrain. Only their encoders take part in `output()`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field, replace
from itertools import pairwise
from typing import Literal

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.network.node import BY_RELEASE, Activation, Node, Parameter, label
from dl4j_converters.network.registry import in_package
from dl4j_converters.nodes.activations import ActivationIdentity
from dl4j_converters.nodes.base import LAYERS, FeedForward

variational = in_package(f"{LAYERS}.variational")


class Pretrained(FeedForward):
    visible_bias_init: float = 0.0
    stores_visible_bias: bool = field(default=True, metadata=BY_RELEASE)

    def parameters(self) -> Sequence[Parameter]:
        visible = [Parameter("vb", (self.n_in,), initial=self.visible_bias_init, used=False)]
        return [*super().parameters(), *(visible if self.stores_visible_bias else [])]


@in_package(LAYERS)
class AutoEncoder(Pretrained):
    pass


@in_package(LAYERS)
class RBM(Pretrained):
    hidden_unit: Literal["BINARY", "RECTIFIED", "IDENTITY", "SOFTMAX", "GAUSSIAN"] = "BINARY"


class Reconstruction(Node):
    _kind = "reconstruction distribution"

    def size(self, features: int) -> int:
        """How many values the decoder gives for this many features."""
        raise UnsupportedError(f"the decoder's size depends on {label(self)}, which is unknown")


@in_package(f"{LAYERS}.variational", "ExponentialReconstructionDistribution", "LossFunctionWrapper")
class BernoulliReconstructionDistribution(Reconstruction):
    def size(self, features: int) -> int:
        return features


@variational
class GaussianReconstructionDistribution(Reconstruction):
    def size(self, features: int) -> int:
        return 2 * features


@variational
class CompositeReconstructionDistribution(Reconstruction):
    distribution_sizes: tuple[int, ...]
    reconstruction_distributions: tuple[Reconstruction, ...]

    def size(self, features: int) -> int:
        parts = zip(self.reconstruction_distributions, self.distribution_sizes, strict=False)
        return sum(part.size(size) for part, size in parts)


@variational
class VariationalAutoencoder(FeedForward):
    encoder_layer_sizes: tuple[int, ...]
    decoder_layer_sizes: tuple[int, ...]
    output_distribution: Reconstruction = GaussianReconstructionDistribution()
    pzx_activation_fn: Activation = ActivationIdentity()

    def parameters(self) -> Sequence[Parameter]:
        encoder = (self.n_in, *self.encoder_layer_sizes)
        decoder = (self.n_out, *self.decoder_layer_sizes)
        for_training = [
            *self._dense("pZXLogStd2", encoder[-1], self.n_out),
            *self._stack("d", decoder),
            *self._dense("pXZ", decoder[-1], self.output_distribution.size(self.n_in)),
        ]
        return [
            *self._stack("e", encoder),
            *self._dense("pZXMean", encoder[-1], self.n_out),
            *(replace(parameter, used=False) for parameter in for_training),
        ]

    def _stack(self, prefix: str, sizes: Sequence[int]) -> list[Parameter]:
        layers = (self._dense(f"{prefix}{i}", *pair) for i, pair in enumerate(pairwise(sizes)))
        return [parameter for layer in layers for parameter in layer]

    def _dense(self, prefix: str, n_in: int, n_out: int) -> list[Parameter]:
        return [self.weight(f"{prefix}W", (n_in, n_out)), Parameter(f"{prefix}b", (n_out,))]
