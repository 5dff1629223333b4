"""What some releases' `output()` does between layers, written into the graph."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import inner_graph, stored_class
from dl4j_converters.nodes import convolution, dense, pooling, recurrent, resizing
from dl4j_converters.nodes.activations import ActivationIdentity
from dl4j_converters.nodes.preprocessors import ComposableInputPreProcessor, PermutePreprocessor
from dl4j_converters.nodes.vertices import LayerVertex, ScaleVertex, ShiftVertex
from dl4j_converters.nodes.wrappers import FrozenLayer

_SEQUENCE_LAYERS = {
    convolution.Convolution1DLayer,
    pooling.Subsampling1DLayer,
    recurrent.SimpleRnn,
    recurrent.LSTM,
    dense.EmbeddingSequenceLayer,
}
_IMAGE_LAYERS = {
    convolution.Deconvolution2D,
    convolution.DepthwiseConvolution2D,
    convolution.SeparableConvolution2D,
    resizing.Cropping2D,
    resizing.SpaceToBatchLayer,
    resizing.SpaceToDepthLayer,
    resizing.Upsampling2D,
    resizing.ZeroPaddingLayer,
}


def rewired(network: Network, release: int) -> tuple[Network, list[str]]:
    """The network as `release` runs it, and a warning for each place where that is a surprise."""
    warnings: list[str] = []
    network = _with_overwritten_inputs(network, release <= release_index("0.9.1"), warnings)
    if release <= release_index("beta3"):
        warnings += _scrambled_images(network)
    if release >= release_index("M1"):
        network = _with_layout_changes(network, warnings)
    return network, warnings


def without_layout_changes(network: Network) -> Network:
    """Undoes `_with_layout_changes`: no file names those steps, since DL4J makes them itself."""
    vertices: dict[str, Any] = dict(network.vertices)
    for name, vertex in vertices.items():
        both = getattr(vertex, "pre_processor", None)
        if isinstance(both, ComposableInputPreProcessor) and not stored_class(both):
            vertices[name] = replace(
                vertex, pre_processor=next(iter(both.input_pre_processors[:-1]), None)
            )
    return replace(network, vertices=vertices)


def layer_of(network: Network, name: str) -> Any:
    vertex = network.vertices.get(name)
    layer = vertex.layer_conf.layer if isinstance(vertex, LayerVertex) else None
    return layer.underlying if isinstance(layer, FrozenLayer) else layer


def _scrambled_images(network: Network) -> Iterator[str]:
    for name, vertex in network.vertices.items():
        if isinstance(vertex, ScaleVertex | ShiftVertex) and any(
            isinstance(layer_of(network, source), convolution.ConvolutionLayer)
            for source in network.links[name]
        ):
            yield (
                f"vertex {name!r}: in float on a CPU, DL4J up to 1.0.0-beta3 mixes up the examples "
                "of a batch here. The converted model computes what it does for one example"
            )
        for message in _scrambled_images(inner) if (inner := inner_graph(vertex)) else ():
            yield f"vertex {name!r}: {message}"


def _works_in_place(network: Network, name: str) -> bool:
    layer = layer_of(network, name)
    if getattr(network.vertices[name], "pre_processor", None):
        return False
    if isinstance(layer, dense.ActivationLayer):
        return not isinstance(layer.activation_fn, ActivationIdentity)
    return isinstance(layer, dense.PReLULayer)


def _with_overwritten_inputs(network: Network, is_old: bool, warnings: list[str]) -> Network:
    """At inference an activation layer overwrites its input, which later readers then see."""
    inputs = dict(network.vertex_inputs)
    readers: dict[str, list[str]] = defaultdict(list)
    for name in network.order:
        for source in dict.fromkeys(inputs[name]):
            readers[source].append(name)
    for name in network.order:
        source = inputs[name][0]
        later = readers[source][readers[source].index(name) + 1 :]
        if not later or not _works_in_place(network, name):
            continue
        fault = f"vertex {name!r}: DL4J's output(), unlike its training, overwrites {source!r} here"
        if is_old:
            warnings.append(
                f"{fault}, before {later[0]!r} reads it. The converted model does the same; to get "
                "the network as it was trained, pass --dl4j-version 1.0.0-alpha"
            )
            for reader in later:
                inputs[reader] = tuple(name if each == source else each for each in inputs[reader])
            readers[name] = [n for n in network.order if name in inputs[n]]
        elif source in network.inputs:
            warnings.append(
                f"{fault} for some workspace settings, before {later[0]!r} reads it. The converted "
                "model computes the network as it was trained"
            )
    if inputs == network.vertex_inputs:
        return network
    return replace(network, vertex_inputs=inputs, stored_order=network.order)


def _with_layout_changes(network: Network, warnings: list[str]) -> Network:
    """From M1, `output()` transposes between some neighbouring layers whose layouts differ."""
    vertices: dict[str, Any] = dict(network.vertices)
    for before, name in pairwise(network.order):
        first, second = layer_of(network, before), layer_of(network, name)
        kinds = {type(first), type(second)}
        is_sequence = kinds <= _SEQUENCE_LAYERS
        if (
            not (is_sequence or kinds <= _IMAGE_LAYERS)
            or first.channels_last == second.channels_last
        ):
            continue
        if network.vertex_inputs[name] != (before,):
            continue
        # For images DL4J has the two directions the wrong way round.
        axes = (2, 1) if is_sequence else (2, 3, 1) if first.channels_last else (3, 1, 2)
        steps = (vertices[name].pre_processor, PermutePreprocessor(permutation_indices=axes))
        both = ComposableInputPreProcessor(input_pre_processors=tuple(filter(None, steps)))
        vertices[name] = replace(vertices[name], pre_processor=both)
        warnings.append(
            f"vertex {name!r}: its layout is not that of {before!r}. DL4J's output(), unlike its "
            "training, transposes the array between them, and so does the converted model. "
            "1.0.0-beta7 does not; for a file from that release, pass --dl4j-version 1.0.0-beta7"
        )
    return replace(network, vertices=vertices)
