"""Takes a new layer off its accelerated kernel, for `kernels="reference"`."""

from __future__ import annotations

from typing import Any

import keras

from dl4j_layers.keras_internals import all_layers
from dl4j_layers.reference import ReferenceKernel, has_reference

_FUSED_LOOPS = (keras.layers.LSTM, keras.layers.GRU)
_LOOP_OPTIONS = ("name", "trainable", "return_sequences", "return_state", "go_backwards")


def as_reference(layer: Any) -> Any:
    """Every layer that a rule makes passes through here, so no rule needs a second path."""
    if type(layer) in _FUSED_LOOPS:
        # A loop over the cell. `use_cudnn=False` gives one too, but Keras does not save that.
        options = {name: getattr(layer, name) for name in _LOOP_OPTIONS}
        return keras.layers.RNN(layer.cell, dtype=layer.dtype_policy, **options)
    return ReferenceKernel(layer) if has_reference(layer) else layer


def has_two_paths(layer: Any) -> bool:
    """Whether `as_reference` would replace this layer, or one inside it."""
    return any(type(part) in _FUSED_LOOPS or has_reference(part) for part in all_layers(layer))


def gradient_warnings(model: Any) -> list[str]:
    """Where a fast kernel is known to give another gradient than the source framework."""
    follows_weights = False
    for layer in model.layers if keras.backend.backend() == "tensorflow" else ():
        if follows_weights and isinstance(layer, keras.layers.MaxPooling3D):
            return [
                f"layer {layer.name!r}: on a CPU, TensorFlow's 3D max pooling gives the whole "
                "gradient to every cell within 1e-5 of the maximum, and not to one only. To train "
                "on volumes with constant regions, pass --kernels reference (kernels='reference')"
            ]
        follows_weights = follows_weights or bool(layer.trainable_weights)
    return []
