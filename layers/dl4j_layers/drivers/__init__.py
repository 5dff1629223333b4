"""The little that training needs of a backend. All arithmetic is elsewhere, in `keras.ops`."""

from __future__ import annotations

import keras

from dl4j_layers.drivers.base import Driver


def driver() -> Driver:
    """Imports no other backend than the one that Keras runs on."""
    match keras.backend.backend():
        case "tensorflow":
            from dl4j_layers.drivers.on_tensorflow import OnTensorFlow

            return OnTensorFlow()
        case "jax":
            from dl4j_layers.drivers.on_jax import OnJax

            return OnJax()
        case "torch":
            from dl4j_layers.drivers.on_torch import OnTorch

            return OnTorch()
    return Driver()
