"""DL4J's weight initialisers and distributions, for configurations that have no parameters."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.network.node import (
    BY_RELEASE,
    DefaultWeightInit,
    Distribution,
    Parameter,
    WeightInit,
)
from dl4j_converters.network.registry import in_package, register

_WEIGHTS = "org.deeplearning4j.nn.weights"
_DISTRIBUTIONS = "org.deeplearning4j.nn.conf.distribution"
scheme = in_package(_WEIGHTS)
distribution = in_package(_DISTRIBUTIONS)
Random = np.random.Generator


@in_package(_DISTRIBUTIONS, "GaussianDistribution")
class NormalDistribution(Distribution):
    mean: float = 0.0
    std: float = 1.0

    def sample(self, shape: tuple[int, ...], random: Random) -> NDArray[Any]:
        return random.standard_normal(shape, dtype=np.float32) * self.std + self.mean


@distribution
class TruncatedNormalDistribution(NormalDistribution):
    def sample(self, shape: tuple[int, ...], random: Random) -> NDArray[Any]:
        values = random.standard_normal(shape, dtype=np.float32)
        while (outside := np.abs(values) > 2).any():
            values[outside] = random.standard_normal(outside.sum(), dtype=np.float32)
        return values * self.std + self.mean


@distribution
class LogNormalDistribution(NormalDistribution):
    def sample(self, shape: tuple[int, ...], random: Random) -> NDArray[Any]:
        return np.asarray(np.exp(super().sample(shape, random)))


@distribution
class UniformDistribution(Distribution):
    lower: float = 0.0
    upper: float = 1.0

    def sample(self, shape: tuple[int, ...], random: Random) -> NDArray[Any]:
        return random.random(shape, dtype=np.float32) * (self.upper - self.lower) + self.lower


@distribution
class ConstantDistribution(Distribution):
    value: float = 0.0

    def sample(self, shape: tuple[int, ...], random: Random) -> NDArray[Any]:
        return np.full(shape, self.value)


@distribution
class BinomialDistribution(Distribution):
    number_of_trials: int = 1
    probability_of_success: float = 0.5

    def sample(self, shape: tuple[int, ...], random: Random) -> NDArray[Any]:
        chance = min(max(self.probability_of_success, 0), 1)
        return random.binomial(max(self.number_of_trials, 0), chance, shape)


@distribution
class OrthogonalDistribution(Distribution):
    gain: float = 1.0

    def sample(self, shape: tuple[int, ...], random: Random) -> NDArray[Any]:
        matrix = random.standard_normal((math.prod(shape[:-1]), shape[-1]))
        left, _, right = np.linalg.svd(matrix, full_matrices=False)
        return np.asarray(self.gain * (left @ right).reshape(shape))


@scheme
class WeightInitDistribution(WeightInit):
    distribution: Distribution = NormalDistribution()

    def sample(self, parameter: Parameter, random: Random) -> NDArray[Any]:
        return self.distribution.sample(parameter.shape, random)


@scheme
class WeightInitConstant(WeightInit):
    value: float = 0.0

    def sample(self, parameter: Parameter, random: Random) -> NDArray[Any]:
        return np.full(parameter.shape, self.value)


@scheme
class WeightInitXavier(DefaultWeightInit):
    pass


@scheme
class WeightInitIdentity(WeightInit):
    scale: float = 1.0

    def sample(self, parameter: Parameter, random: Random) -> NDArray[Any]:
        shape = parameter.shape
        if len(shape) < 2 or shape[0] != shape[1] or any(size % 2 == 0 for size in shape[2:]):
            raise UnsupportedError(f"an identity needs nIn = nOut and an odd kernel, not {shape}")
        values = np.zeros(shape)
        centre: Any = (..., *(size // 2 for size in shape[2:]))
        values[centre] = self.scale * np.eye(shape[0])
        return values


def _normal(variance: float) -> Distribution:
    return NormalDistribution(std=math.sqrt(variance))


def _truncated(variance: float) -> Distribution:
    return TruncatedNormalDistribution(std=math.sqrt(variance))


def _uniform(limit: float) -> Distribution:
    return UniformDistribution(lower=-limit, upper=limit)


def _mean_fan(parameter: Parameter) -> float:
    return (parameter.fan_in + parameter.fan_out) / 2


_BY_FANS: dict[str, Callable[[Parameter, float], Distribution]] = {
    "Relu": lambda p, _: _normal(2 / p.fan_in),
    "Normal": lambda p, _: _normal(1 / p.fan_in),
    "XavierLegacy": lambda p, _: _normal(1 / sum(p.shape[:2])),
    "XavierUniform": lambda p, _: _uniform(math.sqrt(3 / _mean_fan(p))),
    "SigmoidUniform": lambda p, _: _uniform(4 * math.sqrt(3 / _mean_fan(p))),
    "ReluUniform": lambda p, _: _uniform(math.sqrt(6 / p.fan_in)),
    "Uniform": lambda p, _: _uniform(1 / math.sqrt(p.fan_in)),
    "LecunUniform": lambda p, _: _uniform(3 / math.sqrt(p.fan_in)),
    "VarScalingNormalFanIn": lambda p, scale: _truncated(scale / p.fan_in),
    "VarScalingNormalFanOut": lambda p, scale: _truncated(scale / p.fan_out),
    "VarScalingNormalFanAvg": lambda p, scale: _truncated(scale / _mean_fan(p)),
    "VarScalingUniformFanIn": lambda p, scale: _uniform(3 * scale / math.sqrt(p.fan_in)),
    "VarScalingUniformFanOut": lambda p, scale: _uniform(3 * scale / math.sqrt(p.fan_out)),
    "VarScalingUniformFanAvg": lambda p, scale: _uniform(3 * scale / math.sqrt(_mean_fan(p))),
}


@register(*(f"{_WEIGHTS}.WeightInit{name}" for name in _BY_FANS))
class WeightInitByFans(WeightInit):
    """The schemes that differ only in how the width follows from the fans."""

    _class_name: str = ""
    scale: float = 1.0

    def sample(self, parameter: Parameter, random: Random) -> NDArray[Any]:
        width = _BY_FANS[self._class_name.rpartition(".WeightInit")[2]]
        return width(parameter, abs(self.scale)).sample(parameter.shape, random)


@in_package(f"{_WEIGHTS}.embeddings")
class WeightInitEmbedding(WeightInit):
    """Word vectors that DL4J copied in when it built the network; the parameters hold them."""

    keeps_rows: bool = field(default=False, metadata=BY_RELEASE)

    @property
    def order(self) -> Literal["C"] | None:
        return "C" if self.keeps_rows else None
