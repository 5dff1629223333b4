"""Checks on values, made inside the graph so that they survive an export."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

import keras
import numpy as np
from keras import ops

from dl4j_layers._base import Tensor


def constant(value: Any, like: Tensor) -> Tensor:
    """Keras's own conversion of a Python number passes through float32."""
    return ops.convert_to_tensor(np.array(value, keras.backend.standardize_dtype(like.dtype)))


def required(holds: Tensor, value: Tensor, message: str) -> Tensor:
    """`value`, or an error. Runtimes that drop assertions, such as XLA, give NaN instead."""
    with _asserted(holds, message):
        return ops.where(holds, value, constant(np.nan, value))


def _asserted(holds: Tensor, message: str) -> Any:
    def check(concrete: Any) -> None:
        if not concrete:
            raise ValueError(message)

    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        return tf.control_dependencies([tf.debugging.Assert(holds, [message])])
    if keras.backend.backend() == "jax":
        import jax

        if isinstance(holds, jax.core.Tracer):
            jax.debug.callback(check, holds)
            return nullcontext()
    check(holds)
    return nullcontext()


def shared_row(rows: Tensor, message: str) -> Tensor:
    """The first row, of one or of several that agree: `fit` and `predict` need one per example."""
    # A replica's share of a batch can be empty.
    first = ops.pad(rows, [(0, 1), *[(0, 0)] * (len(rows.shape) - 1)])[0]
    # A layer may round equal rows differently.
    slack = 8 * float(np.finfo(keras.backend.standardize_dtype(rows.dtype)).eps)
    differ = ops.any(ops.abs(rows - first) > ops.max(ops.abs(first)) * slack)
    return required(ops.logical_not(differ), first, message)
