"""Keeps a model from answering for a feature mask that is neither 0 nor 1.

DL4J multiplies by such a value once or twice, adds it, or rounds it up, by layer and by release.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import keras
from keras import ops

from dl4j_layers._base import Layer, Tensor, registered
from dl4j_layers._checks import required

_MESSAGE = (
    "a mask holds other values than 0 and 1, and what DL4J's layers make of those is not copied. "
    "Pass 1 for data and 0 for padding, such as `mask != 0`. To weigh steps, scale the input itself"
)


def is_binary(mask: Tensor) -> Tensor:
    return ops.all(ops.logical_or(ops.equal(mask, 0), ops.equal(mask, 1)))


def _is_xla_the_default() -> bool:
    """JAX always compiles, but still raises the error."""
    if keras.backend.backend() != "tensorflow":
        return False
    import tensorflow as tf

    return any(each.device_type != "CPU" for each in tf.config.list_physical_devices())


@registered
class BinaryMasks(Layer):
    """Hands values on, provided that the masks behind them hold only 0 and 1.

    It takes the list `[values, *masks]`, and returns the values. For any other mask it raises an
    error. A runtime that cannot, such as XLA, ONNX Runtime or LiteRT, gives NaN for all values.

    Args:
        must_raise: Whether later layers may lose that NaN. Keras then does not compile the model
            with XLA on a GPU, as it otherwise does with TensorFlow.
    """

    def __init__(self, must_raise: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.must_raise = must_raise
        self.supports_jit = not (must_raise and _is_xla_the_default())
        # A cast to 16 bits would round 0.999 to 1.
        self.autocast = False

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        values, *masks = inputs
        return required(reduce(ops.logical_and, map(is_binary, masks)), values, _MESSAGE)

    def compute_output_spec(self, inputs: Sequence[Tensor]) -> Tensor:
        return keras.KerasTensor(inputs[0].shape, inputs[0].dtype)
