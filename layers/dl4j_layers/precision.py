"""Keeps the settings of Keras and its backend from rounding a model's numbers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import keras

Result = TypeVar("Result")


def keep_all_digits(dtype: str) -> None:
    """Turns TF32 off for float32. Raises ValueError if float64 would be rounded."""
    if dtype == "float32":
        turn_off_tf32()
    elif dtype == "float64" and not keeps_float64():
        backend = keras.backend.backend()
        also = " and JAX_ENABLE_X64=1" if backend == "jax" else ""
        first = "" if hasattr(keras.config, "x64_mode") else "upgrade Keras, and "
        raise ValueError(
            f"the model is in float64, but Keras's {backend} backend is set to round to float32; "
            f"{first}set KERAS_X64_MODE=explicit_x64{also} in the environment"
        )


def turn_off_tf32() -> None:
    """Keep recent NVIDIA GPUs from rounding float32 products, in this process."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        tf.config.experimental.enable_tensor_float_32_execution(False)
    elif keras.backend.backend() == "jax":
        import jax

        jax.config.update("jax_default_matmul_precision", "highest")
    elif keras.backend.backend() == "torch":
        import torch

        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False


def keeps_float64() -> bool:
    if keras.backend.backend() == "jax":
        import jax

        # Keras's own switch leaves JAX rounding to float32 inside many operations.
        if not jax.config.read("jax_enable_x64"):
            return False
    return bool(keras.backend.result_type("float64", "float64") == "float64")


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
