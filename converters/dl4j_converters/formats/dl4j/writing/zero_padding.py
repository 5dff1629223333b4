"""Up to 0.9.1 the padded zeros take part in max pooling. A layer of its own now has to add them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from dl4j_converters.formats.dl4j.legacy.rewiring import layer_of
from dl4j_converters.network.graph import Network
from dl4j_converters.network.traversal import rewrite
from dl4j_converters.network.types import Shape, TensorType
from dl4j_converters.network.window import Window
from dl4j_converters.nodes import activations
from dl4j_converters.nodes.convolution import Convolution
from dl4j_converters.nodes.dense import ActivationLayer
from dl4j_converters.nodes.normalization import LocalResponseNormalization
from dl4j_converters.nodes.pooling import Subsampling
from dl4j_converters.nodes.resizing import Padding, ZeroPaddingLayer
from dl4j_converters.nodes.vertices import LayerVertex, MergeVertex

_NOT_NEGATIVE = (
    activations.ActivationReLU,
    activations.ActivationSigmoid,
    activations.ActivationSoftPlus,
)


def with_zero_padding(network: Network, types: Mapping[str, TensorType]) -> Network:
    """A pooling layer that this cannot translate keeps its `padding_joins_maximum`."""
    vertices: dict[str, Any] = {}
    links, order = dict(network.links), list(network.order)
    for name, vertex in network.vertices.items():
        pooling = layer_of(network, name)
        if not getattr(pooling, "padding_joins_maximum", False):
            vertices[name] = vertex
        elif _gets_no_negatives(network, name):
            vertices[name] = _with_pooling(vertex)
        elif margins := _margins(pooling.window, _input_sizes(network, types, name)):
            added = f"{name}-padding"
            while added in links or added in network.inputs:
                added += "_"
            vertices[added] = _padding_vertex(vertex, added, margins)
            unpadded = _with_pooling(vertex, convolution_mode="Truncate", padding=(0, 0))
            vertices[name] = replace(unpadded, pre_processor=None)
            links[added], links[name] = links[name], (added,)
            order.insert(order.index(name), added)
        else:
            vertices[name] = vertex
    if len(vertices) == len(network.vertices):
        return replace(network, vertices=vertices)
    return replace(network, vertices=vertices, vertex_inputs=links, stored_order=tuple(order))


def _gets_no_negatives(network: Network, pooling: str) -> bool:
    """Then a zero never wins, and the padding makes no difference."""
    waiting, seen = [pooling], set[str]()
    while waiting:
        name = waiting.pop()
        vertex, layer = network.vertices.get(name), layer_of(network, name)
        if isinstance(layer, Convolution | ActivationLayer):
            if not isinstance(layer.activation_fn, _NOT_NEGATIVE):
                return False
        elif isinstance(vertex, MergeVertex) or (
            isinstance(layer, Subsampling | Padding | LocalResponseNormalization)
            and getattr(vertex, "pre_processor", None) is None
        ):
            waiting += set(network.links[name]) - seen
            seen.update(network.links[name])
        else:
            return False
    return True


def _input_sizes(network: Network, types: Mapping[str, TensorType], name: str) -> Shape:
    kind = types.get(network.links[name][0])
    step = getattr(network.vertices[name], "pre_processor", None)
    if kind and step:
        kind = step.output_type([kind])
    return kind.spatial if kind and len(kind.shape) == 3 else (None, None)


def _margins(window: Window, sizes: Shape) -> tuple[int, ...] | None:
    """Top, bottom, left and right; None where they depend on a size that is open."""
    if len(window.kernel) != 2:
        return None
    if not window.keeps_size:
        return tuple(margin for margin in window.padding for _ in range(2))
    margins: list[int] = []
    for size, span, stride in zip(sizes, window.extent, window.stride, strict=True):
        remainders = [(size - 1) % stride] if size else range(stride)
        first, *others = {max(span - 1 - remainder, 0) // 2 for remainder in remainders}
        if others:
            return None
        # No window reaches the zeros that Same mode would not have added at the end.
        margins += [first, span - 1 - first]
    return tuple(margins)


def _with_pooling(vertex: Any, **changes: Any) -> Any:
    def change(node: Any) -> Any:
        if isinstance(node, Subsampling):
            return replace(node, padding_joins_maximum=False, **changes)
        return node

    return rewrite(vertex, change)


def _padding_vertex(pooling: Any, name: str, margins: tuple[int, ...]) -> LayerVertex:
    layer = ZeroPaddingLayer(padding=margins, layer_name=name)
    conf = replace(pooling.layer_conf, layer=layer)
    return LayerVertex(layer_conf=conf, pre_processor=pooling.pre_processor)
