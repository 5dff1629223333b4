"""Which layers follow a Keras dtype policy, and what the user must know about it."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import keras

from dl4j_converters.network.graph import Network

# The others keep the weights' type, and Keras casts their inputs back up to it.
_LAYERS_IN_16_BITS = (
    "Activation Add AveragePooling1D AveragePooling2D BatchNormalization Concatenate Conv1D "
    "Conv1DTranspose Conv2D Conv2DTranspose Conv3D Conv3DTranspose Dense DepthwiseConv2D Dropout "
    "LeakyReLU MaxPooling1D MaxPooling2D ReLU SeparableConv2D ZeroPadding1D ZeroPadding2D"
)
_MIXED_CLASSES = frozenset(getattr(keras.layers, name) for name in _LAYERS_IN_16_BITS.split())


def takes_mixed_policy(cls: Any) -> bool:
    return cls in _MIXED_CLASSES


def mixed_vertices(network: Network, with_weights: Collection[str]) -> frozenset[str]:
    """Before the first weights, values may be indices. Outputs need their digits for the loss."""
    found: set[str] = set()
    for name in network.order:
        if name in with_weights or found.intersection(network.vertex_inputs[name]):
            found.add(name)
    return frozenset(found.difference(network.outputs))


def global_policy_warnings(dtype: str) -> list[str]:
    name = keras.config.dtype_policy().name
    if name in (dtype, keras.config.floatx()):
        return []
    return [
        f"Keras's global dtype policy {name!r} is not applied: the model computes in {dtype}, as "
        "its source does. Pass `dtype_policy` to choose"
    ]
