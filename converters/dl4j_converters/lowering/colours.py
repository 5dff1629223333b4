"""Lets a network that was trained on BGR images take RGB ones."""

from __future__ import annotations

from collections.abc import Mapping

import keras

from dl4j_converters.errors import Remedy, ShapeError
from dl4j_converters.lowering.builder import Builder
from dl4j_converters.network.graph import Network
from dl4j_converters.network.tensors import Value
from dl4j_converters.network.traversal import named_nodes
from dl4j_converters.network.types import TensorType, axis_names
from dl4j_converters.nodes.preprocessors import FeedForwardToCnnPreProcessor


def colour_inputs(network: Network, types: Mapping[str, TensorType]) -> list[str]:
    """Refuses an input that may be a colour image but cannot be swapped."""
    flat_shapes = {
        (each.image.size,)
        for _, each in named_nodes(network)
        if isinstance(each, FeedForwardToCnnPreProcessor) and each.num_channels == 3
    }
    kinds = {name: types[name] for name in network.inputs}
    for name, kind in kinds.items():
        if kind.shape in flat_shapes or (len(kind.shape) == 3 and kind.channels is None):
            raise ShapeError(
                f"red and blue cannot be swapped in {_described(name, kind)}, which shows no three "
                "channels; pass --input-shape 3,HEIGHT,WIDTH (input_shapes= in Python)",
                Remedy("set", "input_shapes"),
            )
    if names := [n for n, kind in kinds.items() if len(kind.shape) == 3 and kind.channels == 3]:
        return names
    found = ", ".join(_described(name, kind) for name, kind in kinds.items())
    raise ShapeError(f"red and blue can be swapped only in three channels of an image, not {found}")


def _described(name: str, kind: TensorType) -> str:
    return f"input {name!r}, {kind} ({', '.join(axis_names(kind))})"


def swapped(build: Builder, x: Value) -> Value:
    """From stock layers, which every format holds; one that reverses an axis does not exist."""
    axis = x.axis(3 if x.type.channels_last else 1)
    # Cropping leaves only the axis alone that it takes for the channels.
    data_format = "channels_last" if axis == 1 else "channels_first"
    options = {"role": "swap", "dtype": x.tensor.dtype}
    channels = []
    for index in 2, 1, 0:
        cut = (index, 2 - index)
        cropping = (cut, (0, 0)) if axis == 1 else ((0, 0), cut)
        crop = build.layer(keras.layers.Cropping2D, cropping, data_format, **options)
        channels.append(crop(x.tensor))
    return x.holding(build.layer(keras.layers.Concatenate, axis, **options)(channels))
