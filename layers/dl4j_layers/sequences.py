"""Layers that work along the time axis of [batch, time, features]."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from keras import ops

from dl4j_layers._base import Layer, Shape, Tensor, registered


def split_mask(inputs: Tensor | Sequence[Tensor]) -> tuple[Tensor, Tensor | None]:
    """These layers take `x`, or `[x, mask]`."""
    return (inputs[0], inputs[1]) if isinstance(inputs, list | tuple) else (inputs, None)


def _positions(mask: Tensor) -> tuple[Tensor, Tensor]:
    """Which steps are present, as integers, and each step's index."""
    present = ops.cast(mask[..., 0] != 0, "int32")
    return present, ops.cumsum(ops.ones_like(present), axis=1) - 1


def _take_steps(x: Tensor, steps: Tensor) -> Tensor:
    """x[n, steps[n, t]] for every n and t."""
    return ops.take_along_axis(x, steps[..., None], axis=1)


@registered
class LastStep(Layer):
    """Picks the last step of each sequence that is not masked, or the first if all are masked.

    It takes `x` of shape `[batch, time, features]`, or the list `[x, mask]`, and returns
    `[batch, features]`.
    """

    def call(self, inputs: Tensor | Sequence[Tensor]) -> Tensor:
        x, mask = split_mask(inputs)
        if mask is None:
            return x[:, -1]
        present, steps = _positions(mask)
        return _take_steps(x, ops.max(present * steps, axis=1, keepdims=True))[:, 0]


@registered
class ReverseTime(Layer):
    """Reverses each sequence.

    It takes `x` of shape `[batch, time, features]`, or the list `[x, mask]`, and returns the shape
    of `x`. With a mask, only the unmasked steps change places, and the others become 0.
    """

    def call(self, inputs: Tensor | Sequence[Tensor]) -> Tensor:
        x, mask = split_mask(inputs)
        if mask is None:
            return ops.flip(x, axis=1)
        present, steps = _positions(mask)
        last_first = ops.argsort(-(steps + 1) * present, axis=1)
        rank = ops.maximum(ops.cumsum(present, axis=1) - 1, 0)
        sources = _take_steps(last_first[..., None], rank)[..., 0]
        return ops.where(mask != 0, _take_steps(x, sources), ops.zeros_like(x))


@registered
class RepeatOverTime(Layer):
    """Repeats a vector for each step of a sequence.

    It takes the list `[vectors, like]`, of the shapes `[batch, features]` and `[batch, time, any]`.
    It returns `[batch, time, features]`.
    """

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        vectors, like = inputs
        return vectors[:, None, :] + ops.zeros_like(like[:1, :, :1], dtype=self.compute_dtype)

    def compute_output_shape(self, input_shape: Sequence[Shape]) -> Shape:
        return input_shape[0][0], input_shape[1][1], input_shape[0][1]


@registered
class StepMask(Layer):
    """Makes a mask that is 0 at each step of padding, and 1 elsewhere.

    It takes `[batch, time, features]`, and returns `[batch, time, 1]`.

    Args:
        masking_value: A step is padding if all its features have this value.
    """

    def __init__(self, masking_value: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.masking_value = masking_value

    def call(self, inputs: Tensor) -> Tensor:
        differs = ops.any(inputs != self.masking_value, axis=-1, keepdims=True)
        return ops.cast(differs, self.compute_dtype)
