"""Layers that scale their input."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from dl4j_layers._base import KeepsShape, Shape, Tensor, registered, safe_root


@registered
class Affine(KeepsShape):
    """Computes `(x - center) * scale + offset`. The output has the input's shape.

    The constants keep their precision in a float64 model, whereas Keras's Rescaling and
    Normalization round theirs to float32.

    Args:
        center: A number, or a list with a number for each position on `axis`.
        scale: A number, or such a list.
        offset: A number, or such a list.
        axis: The axis along which the lists lie.
    """

    def __init__(
        self,
        center: float | Sequence[float] = 0.0,
        scale: float | Sequence[float] = 1.0,
        offset: float | Sequence[float] = 0.0,
        axis: int = -1,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.center, self.scale, self.offset, self.axis = center, scale, offset, axis

    def call(self, inputs: Tensor) -> Tensor:
        shape = [1] * len(inputs.shape)
        shape[self.axis] = -1
        center, scale, offset = (
            ops.convert_to_tensor(np.array(value, self.compute_dtype).reshape(shape))
            for value in (self.center, self.scale, self.offset)
        )
        return (inputs - center) * scale + offset


@registered
class ScaleShift(KeepsShape):
    """Scales and shifts each feature on the last axis. The output has the input's shape.

    Args:
        use_scale: Multiplies each feature by a trained number.
        use_bias: Then adds a trained number to each feature.
    """

    def __init__(self, use_scale: bool = True, use_bias: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.use_scale, self.use_bias = use_scale, use_bias

    def build(self, input_shape: Shape) -> None:
        if self.use_scale:
            self.scale = self.add_weight(name="scale", shape=input_shape[-1:], initializer="ones")
        if self.use_bias:
            self.bias = self.add_weight(name="bias", shape=input_shape[-1:], initializer="zeros")

    def call(self, inputs: Tensor) -> Tensor:
        scaled = inputs * self.scale if self.use_scale else inputs
        return scaled + self.bias if self.use_bias else scaled


def standardize(x: Tensor) -> Tensor:
    centered = x - ops.mean(x, axis=-1, keepdims=True)
    deviation = safe_root(ops.mean(centered * centered, axis=-1, keepdims=True))
    return centered / ops.where(deviation == 0, ops.ones_like(deviation), deviation)


@registered
class Standardize(KeepsShape):
    """Gives the last axis mean 0 and deviation 1. The output has the input's shape.

    This is layer normalization with no epsilon and no weights. A constant row gives zeros.
    """

    def call(self, inputs: Tensor) -> Tensor:
        return standardize(inputs)


@registered
class L2Normalize(KeepsShape):
    """Computes `x / max(norm, epsilon)` with the L2 norm. The output has the input's shape.

    Args:
        axes: The axes over which the norm is taken. The batch is axis 0.
        epsilon: The smallest divisor.
    """

    def __init__(self, axes: Sequence[int], epsilon: float = 1e-8, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axes, self.epsilon = list(axes), epsilon

    def call(self, inputs: Tensor) -> Tensor:
        norm = safe_root(ops.sum(inputs * inputs, axis=tuple(self.axes), keepdims=True))
        return inputs / ops.maximum(norm, ops.zeros_like(norm) + self.epsilon)


@registered
class LocalResponseNorm(KeepsShape):
    """Computes `x * (bias + alpha * S) ** -beta`. The output has the input's shape.

    `S` is the sum of the squares of a channel and its neighbours on the last axis.

    Args:
        radius: How many neighbours count on each side.
        bias: The constant that DL4J calls `k`.
        alpha: The factor of the sum.
        beta: The exponent.
    """

    def __init__(self, radius: int, bias: float, alpha: float, beta: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.radius, self.bias, self.alpha, self.beta = radius, bias, alpha, beta

    def call(self, inputs: Tensor) -> Tensor:
        channels = ops.shape(inputs)[-1]
        margins = [(0, 0)] * (len(inputs.shape) - 1) + [(self.radius, self.radius)]
        squares = ops.pad(inputs * inputs, margins)
        total = sum(squares[..., i : i + channels] for i in range(2 * self.radius + 1))
        base = self.bias + self.alpha * total
        if self.beta != 0.75:
            return inputs * base**-self.beta
        # For the usual exponent, two roots are faster than a power.
        root = ops.rsqrt(base)
        return inputs * root * ops.sqrt(root)
