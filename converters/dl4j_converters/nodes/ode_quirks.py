"""What follows from how neuralODE4j runs an inner graph.

It runs in training mode, at inference too. Each layer is handed its input once, and later
evaluations overwrite that array, which a layer that made a copy of it never sees.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Layer, Parameter, Vertex, inner_graph, label, unread_fields
from dl4j_converters.network.traversal import holds, rewrite, walk
from dl4j_converters.nodes.activations import ActivationRReLU
from dl4j_converters.nodes.dense import DropoutLayer
from dl4j_converters.nodes.normalization import BatchNormalization
from dl4j_converters.nodes.ode_parts import DuplicateScalarToShape, SampleGaussianVertex
from dl4j_converters.nodes.vertices import FrozenVertex, LayerVertex
from dl4j_converters.nodes.wrappers import FrozenLayer, FrozenLayerWithBackprop


class BatchStatisticsNorm(BatchNormalization):
    """Batch norm in training mode, which never reads its running statistics."""

    def parameters(self) -> Sequence[Parameter]:
        stored = BatchNormalization.parameters(self)
        return [replace(each, used=each.name in ("gamma", "beta")) for each in stored]


def in_training_mode(vertex: Vertex) -> Vertex:
    def change(node: Any) -> Any:
        if type(node) is not BatchNormalization:
            return node
        return BatchStatisticsNorm(**{slot.name: getattr(node, slot.name) for slot in fields(node)})

    return vertex if _is_frozen(vertex) or inner_graph(vertex) else rewrite(vertex, change)


def sees_only_start_time(network: Network, name: str) -> bool:
    """True for the layer that `addTimeLayer` adds."""
    vertex = network.vertices[name]
    return (
        isinstance(vertex, LayerVertex)
        and isinstance(vertex.pre_processor, DuplicateScalarToShape)
        and network.links[name] == network.inputs[1:]
    )


def require_reproducible(
    network: Network, name: str, has_fixed_times: bool, discards_first_slope: bool
) -> None:
    vertex = network.vertices[name]
    is_known = has_fixed_times and sees_only_start_time(network, name)
    if isinstance(vertex, LayerVertex) and vertex.pre_processor and not is_known:
        raise UnsupportedError(
            f"Java runs a layer's {label(vertex.pre_processor)} only once in a solve, and the "
            "layer then reads stale values. To get the intended result, move it to a "
            "PreprocessorVertex"
        )
    # Dropout in place acts on the first evaluation only.
    is_harmless = discards_first_slope and _may_overwrite_input(network, name)
    for node in () if _is_frozen(vertex) else walk(vertex):
        drops = isinstance(node, Layer) and node.i_dropout is not None
        if (
            isinstance(node, ActivationRReLU | SampleGaussianVertex)
            or unread_fields(node).get("weightnoise")
            or (drops and (isinstance(node, DropoutLayer) or not is_harmless))
        ):
            raise UnsupportedError(
                f"Java applies this {label(node)}'s noise inside the solver at inference too, so "
                "there is no one result to reproduce; remove the noise from the configuration"
            )


def _may_overwrite_input(network: Network, name: str) -> bool:
    source = network.links[name][0]
    readers = [each for each in network.order if source in network.links[each]]
    return source not in network.inputs and readers == [name]


def _is_frozen(vertex: Vertex) -> bool:
    return holds(vertex, FrozenLayer | FrozenLayerWithBackprop | FrozenVertex)
