"""Takes a new layer off its accelerated kernel, for `kernels="reference"` or a known fault."""

from __future__ import annotations

from typing import Any

import keras

from dl4j_layers.keras_internals import all_layers
from dl4j_layers.reference import ReferenceKernel, has_reference, kernel_kind

_FUSED_LOOPS = (keras.layers.LSTM, keras.layers.GRU)
_LOOP_OPTIONS = ("name", "trainable", "return_sequences", "return_state", "go_backwards")


def as_reference(layer: Any) -> Any:
    """Every layer that a rule makes passes through here, so no rule needs a second path."""
    if type(layer) in _FUSED_LOOPS:
        # A loop over the cell. `use_cudnn=False` gives one too, but Keras does not save that.
        options = {name: getattr(layer, name) for name in _LOOP_OPTIONS}
        return keras.layers.RNN(layer.cell, dtype=layer.dtype_policy, **options)
    return ReferenceKernel(layer) if has_reference(layer) else layer


def avoiding_faults(layer: Any) -> Any:
    """The layer, or its reference where this backend's kernel was wrong on a GPU.

    It is replaced without a GPU too, since a saved model may be opened on one.
    """
    backend = keras.backend.backend()
    if isinstance(layer, keras.layers.LSTM):
        is_wrong = backend == "jax" or (backend == "torch" and layer.compute_dtype == "float16")
    else:
        is_wrong = backend == "torch" and kernel_kind(layer) == "pooling"
    return as_reference(layer) if is_wrong else layer


def has_two_paths(layer: Any) -> bool:
    """Whether `as_reference` would replace this layer, or one inside it."""
    return any(type(part) in _FUSED_LOOPS or has_reference(part) for part in all_layers(layer))
