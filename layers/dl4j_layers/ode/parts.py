"""The small layers that neuralODE4j's models hold beside their solver."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from dl4j_layers._base import KeepsShape, Layer, Shape, Tensor, registered
from dl4j_layers._checks import shared_row


@registered
class BatchStandardize(KeepsShape):
    """Normalizes each channel by the mean and variance of the current batch, at inference too.

    It keeps no statistics and has no weights. The output has the input's shape.

    Args:
        epsilon: What is added to the variance.
    """

    def __init__(self, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.epsilon = epsilon

    def call(self, inputs: Tensor) -> Tensor:
        x = inputs if self.compute_dtype == "float64" else ops.cast(inputs, "float32")
        axes = tuple(range(len(x.shape) - 1))
        centered = x - ops.mean(x, axis=axes)
        deviation = ops.sqrt(ops.mean(centered * centered, axis=axes) + self.epsilon)
        return ops.cast(centered / deviation, self.compute_dtype)


@registered
class ConcatZeros(Layer):
    """Appends zeros on one axis. The other axes stay the same.

    Args:
        count: How much that axis grows.
        axis: The axis. The batch is axis 0.
    """

    def __init__(self, count: int, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.count, self.axis = count, axis

    def call(self, inputs: Tensor) -> Tensor:
        margins = [(0, 0)] * len(inputs.shape)
        margins[self.axis] = (0, self.count)
        return ops.pad(inputs, margins)


@registered
class DuplicateScalar(Layer):
    """Fills a tensor with one number.

    It takes the list `[number, like]`. If `number` has a row for each example, all rows must be
    equal.

    Args:
        shape: The output's shape, with the batch axis. A first size of -1 stands for the batch size
            of `like`.
    """

    def __init__(self, shape: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shape = list(shape)

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        rows, like = inputs
        message = f"{self.name}: the whole batch must have the same number"
        number = shared_row(ops.reshape(rows, (-1,)), message)
        batch, *sizes = self.shape
        return ops.broadcast_to(number, (ops.shape(like)[0] if batch < 0 else batch, *sizes))

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return (None, *self.shape[1:])


@registered
class SampleGaussian(Layer):
    """Draws from normal distributions, at inference too.

    It takes `[batch, ..., 2 * n]`, where the last axis holds the means and then the logarithms of
    the variances. It returns `[batch, ..., n]`.

    Args:
        seed: Makes the draws repeatable.
    """

    def __init__(self, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.seed = seed
        self.seed_generator = keras.random.SeedGenerator(seed)

    def call(self, inputs: Tensor) -> Tensor:
        mean, log_variance = ops.split(inputs, 2, axis=-1)
        noise = keras.random.normal(ops.shape(mean), dtype=mean.dtype, seed=self.seed_generator)
        return mean + noise * ops.exp(log_variance / 2)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], input_shape[-1] // 2)
