"""Scaling by constants, with stock layers where those are exact."""

from __future__ import annotations

import keras

import dl4j_layers
from dl4j_converters.lowering.builder import Builder
from dl4j_converters.network.tensors import Tensor


def rescaled(
    build: Builder, tensor: Tensor, scale: float = 1.0, offset: float = 0.0, role: str | None = None
) -> Tensor:
    cls = dl4j_layers.Affine if build.dtype == "float64" else keras.layers.Rescaling
    return build.layer(cls, scale=scale, offset=offset, role=role)(tensor)
