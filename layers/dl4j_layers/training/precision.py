"""Keeps Keras's default float type from rounding a model's data, loss and rates."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import keras

Result = TypeVar("Result")


def working_dtype(model: Any) -> str:
    """The type of a model's data and loss. Float16 holds neither large indices nor sums."""
    return "float64" if any(y.dtype == "float64" for y in model.outputs) else "float32"


def with_floatx(dtype: str, call: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Result:
    """Keras takes these types from `floatx` alone, so it is changed until `call` returns."""
    before = keras.config.floatx()
    if before == dtype:
        return call(*args, **kwargs)
    keras.config.set_floatx(dtype)
    try:
        return call(*args, **kwargs)
    finally:
        keras.config.set_floatx(before)
