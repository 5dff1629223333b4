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
    """Batch normalization by the current batch's statistics, at inference too; it keeps none."""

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
    """Appends `count` zeros on `axis`."""

    def __init__(self, count: int, axis: int = -1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.count, self.axis = count, axis

    def call(self, inputs: Tensor) -> Tensor:
        margins = [(0, 0)] * len(inputs.shape)
        margins[self.axis] = (0, self.count)
        return ops.pad(inputs, margins)


@registered
class DuplicateScalar(Layer):
    """Takes `[number, like]`, and fills `shape` with the number. -1 is the batch size of `like`."""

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
    """Draws from the means and log variances in its input's two halves, at inference too."""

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
