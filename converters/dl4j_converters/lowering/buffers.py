"""Gives large variables their memory without copying it, or filling it only to overwrite it."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from dl4j_layers.keras_internals import untracked_indices

# TensorFlow and JAX take over an array only if it starts at a multiple of this.
_ALIGNMENT = 64
_SHARED_FROM_BYTES = 1 << 20
_INITIALIZERS = ("kernel_initializer", "embeddings_initializer")


def zeros(shape: Sequence[int], dtype: str) -> NDArray[Any]:
    """The system hands its pages out only as they are written to."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    return memory[start : start + size].view(dtype).reshape(tuple(shape))


def as_tensor(values: NDArray[Any]) -> Any:
    """Takes an array from `zeros`, which nothing else may use afterwards."""
    if values.nbytes < _SHARED_FROM_BYTES or keras.backend.backend() != "tensorflow":
        return values
    import tensorflow as tf

    return tf.experimental.dlpack.from_dlpack(values.__dlpack__())


def _blank(shape: Sequence[int], dtype: str) -> Any:
    return as_tensor(zeros(shape, dtype))


def skip_random_start(layer: Any, options: Collection[str]) -> None:
    """Start a stock layer's kernel as zeros, this once: it is about to get the file's values."""

    def once(name: str, usual: Any, shape: Sequence[int], dtype: str, **_: Any) -> Any:
        setattr(layer, name, usual)
        return _blank(shape, dtype)

    if type(layer).__module__.startswith("keras."):
        for name in _INITIALIZERS:
            if name in vars(layer) and name not in options:
                setattr(layer, name, partial(once, name, getattr(layer, name)))


@contextmanager
def untouched_zeros(optimizer: Any) -> Iterator[None]:
    """State that is built inside takes no memory until training begins."""
    add_variable = optimizer.add_variable

    def add(shape: Sequence[int], initializer: Any = "zeros", **options: Any) -> Any:
        start = keras.initializers.get(initializer)
        is_zeros = isinstance(start, keras.initializers.Zeros) or getattr(start, "value", 1) == 0
        is_large = math.prod(shape) >= _SHARED_FROM_BYTES
        return add_variable(shape, _blank if is_zeros and is_large else initializer, **options)

    vars(optimizer)["add_variable"] = add
    try:
        with untracked_indices(optimizer):
            yield
    finally:
        del vars(optimizer)["add_variable"]
