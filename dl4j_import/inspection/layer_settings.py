"""A layer's activation, window and dropout, for a report."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass

from dl4j_converters.errors import FileFormatError
from dl4j_converters.network.node import Activation, Layer, Node, Unknown, label, stored_class
from dl4j_converters.nodes.activations import Transform
from dl4j_converters.nodes.autoencoders import RBM
from dl4j_converters.nodes.base import Windowed
from dl4j_converters.nodes.local import LocallyConnected
from dl4j_converters.nodes.vertices import FrozenVertex, LayerVertex
from dl4j_converters.nodes.wrappers import Bidirectional, Wrapper

# By a dropout's field, what its number means. DL4J's `p` is easily taken for a chance to drop.
_MEANINGS = {"p": "keep", "rate": "rate", "stddev": "stddev"}


@dataclass(frozen=True)
class WindowReport:
    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    mode: str


@dataclass(frozen=True)
class DropoutReport:
    type: str
    # "keep", "rate" or "stddev"; None for an unknown class.
    measure: str | None = None
    # None where a schedule gives it.
    value: float | None = None


def innermost_layer(node: Node) -> Layer | None:
    """The layer that does a vertex's work, under any wrappers."""
    if isinstance(node, LayerVertex):
        return innermost_layer(node.layer_conf.layer)
    if isinstance(node, Wrapper | FrozenVertex):
        return innermost_layer(node.underlying)
    if isinstance(node, Bidirectional):
        return innermost_layer(node.fwd)
    return node if isinstance(node, Layer) else None


def activation_of(layer: Layer | None) -> str | None:
    if isinstance(layer, RBM):
        return layer.hidden_unit.lower()
    function = getattr(layer, "activation_fn", None)
    if not isinstance(function, Activation):
        return None
    if isinstance(function, Unknown):
        return label(function)
    name = stored_class(function) if isinstance(function, Transform) else label(function)
    return name.removeprefix("Activation").lower()


def window_of(layer: Layer | None) -> WindowReport | None:
    if isinstance(layer, LocallyConnected):
        axes = layer.spatial_axes
        geometry = (layer.kernel[:axes], layer.stride[:axes], layer.padding[:axes])
        return WindowReport(*geometry, (1,) * axes, layer.cm)
    if isinstance(layer, Windowed):
        # The report lists a malformed window among its problems.
        with suppress(FileFormatError):
            its = layer.window
            return WindowReport(its.kernel, its.stride, its.padding, its.dilation, its.mode)
    return None


def dropout_of(layer: Layer | None) -> DropoutReport | None:
    noise = layer.i_dropout if layer else None
    if noise is None or not getattr(layer, "applies_dropout", True):
        return None
    for key, measure in _MEANINGS.items():
        if hasattr(noise, key):
            value = getattr(noise, key)
            is_fixed = getattr(noise, f"{key}_schedule") is None and math.isfinite(value)
            return DropoutReport(label(noise), measure, value if is_fixed else None)
    return DropoutReport(label(noise))
