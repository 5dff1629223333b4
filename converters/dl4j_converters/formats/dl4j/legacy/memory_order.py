"""Which arrays DL4J beta6 and beta7 hand on in column-major order."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from dl4j_converters.formats.dl4j.legacy.rewiring import layer_of
from dl4j_converters.network.graph import Network
from dl4j_converters.network.traversal import holds, upstream
from dl4j_converters.nodes import vertices
from dl4j_converters.nodes.dense import ActivationLayer, DropoutLayer
from dl4j_converters.nodes.preprocessors import (
    FeedForwardToRnnPreProcessor,
    RnnToFeedForwardPreProcessor,
)
from dl4j_converters.nodes.recurrent import Recurrent
from dl4j_converters.nodes.wrappers import LastTimeStep, MaskZeroLayer

_KEEP_ORDER = (
    ActivationLayer,
    DropoutLayer,
    vertices.MergeVertex,
    vertices.ScaleVertex,
    vertices.ShiftVertex,
    vertices.SubsetVertex,
)


@dataclass(frozen=True)
class ColumnMajor:
    # The network inputs whose mask makes the array row-major instead.
    unless_masked: tuple[str, ...] = ()
    # Whether it is row-major for a single example.
    needs_batch: bool = False


def column_major_vertices(network: Network) -> dict[str, ColumnMajor]:
    found: dict[str, ColumnMajor] = {}
    for name in network.order:
        if order := _output_order(network, name, input_order(network, name, found)):
            found[name] = order
    return found


def input_order(
    network: Network, name: str, found: Mapping[str, ColumnMajor]
) -> ColumnMajor | None:
    """The order of a vertex's first input, after its preprocessor. None stands for row-major."""
    before = getattr(network.vertices[name], "pre_processor", None)
    if isinstance(before, RnnToFeedForwardPreProcessor):
        return ColumnMajor(needs_batch=True)
    if isinstance(before, FeedForwardToRnnPreProcessor):
        return ColumnMajor()
    return None if before else found.get(network.vertex_inputs[name][0])


def _output_order(network: Network, name: str, given: ColumnMajor | None) -> ColumnMajor | None:
    node = layer_of(network, name) or network.vertices[name]
    if isinstance(node, vertices.LastTimeStepVertex):
        masked = node.mask_array_input_name
        return ColumnMajor((masked,) if masked else network.inputs[:1]) if given else None
    if holds(node, LastTimeStep):
        is_view = holds(node, Recurrent) and not holds(node, MaskZeroLayer)
        return ColumnMajor(_inputs_of(network, name)) if is_view else None
    if holds(node, Recurrent):
        return ColumnMajor()
    is_maximum = isinstance(node, vertices.ElementWiseVertex) and node.op == "Max"
    keeps_order = is_maximum or isinstance(node, (*_KEEP_ORDER, vertices.PreprocessorVertex))
    return given if keeps_order else None


def _inputs_of(network: Network, name: str) -> tuple[str, ...]:
    reached = upstream(network, [name])
    return tuple(each for each in network.inputs if each in reached)
