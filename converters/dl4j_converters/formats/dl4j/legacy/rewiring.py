"""What some releases' `output()` does between layers, written into the graph."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from dl4j_converters.errors import Advice, ModelError, Remedy, UnsupportedError
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import inner_graph, stored_class
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.support import is_supported
from dl4j_converters.nodes import convolution, dense, pooling, recurrent, resizing
from dl4j_converters.nodes.activations import ActivationIdentity
from dl4j_converters.nodes.preprocessors import ComposableInputPreProcessor, PermutePreprocessor
from dl4j_converters.nodes.vertices import LayerVertex, MergeVertex, ScaleVertex, ShiftVertex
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


def rewired(network: Network, release: int) -> tuple[Network, list[str | ModelError]]:
    """The network as `release` runs it, and a warning or refusal for each surprise in that."""
    warnings: list[Any] = []
    network = _with_overwritten_inputs(network, release, warnings)
    if release <= release_index("beta3"):
        warnings += _scrambled_images(network)
    if release == release_index("beta7"):
        warnings += _unsaved_merge_axes(network)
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


def _unsaved_merge_axes(network: Network) -> Iterator[ModelError]:
    """Refuses channels-last merges that also run on axis 1, where beta7 puts them on loading."""
    merges = {
        name: vertex
        for name, vertex in network.vertices.items()
        if isinstance(vertex, MergeVertex)
        and vertex.merge_axis is None
        and len(network.links[name]) > 1
    }
    if not merges or not is_supported(network):
        return
    types = infer_types(network)
    axes = {n: v.axis(types.known[n]) + 1 for n, v in merges.items() if n in types.known}
    moved = {name: replace(merges[name], merge_axis=1) for name, axis in axes.items() if axis > 1}
    if not moved:
        return
    restored = infer_types(replace(network, vertices={**network.vertices, **moved}))
    if len(restored.errors) <= len(types.errors):
        name = next(iter(moved))
        yield UnsupportedError(
            f"vertex {name!r}: DL4J 1.0.0-beta7 joins channels-last inputs on axis {axes[name]} "
            "until the network is saved, and on axis 1 once it is restored, and this network runs "
            'both ways. Add "mergeAxis" to each such vertex, with the axis that your application '
            "used, and pass --dl4j-version 1.0.0-beta7 (dl4j_version=)",
            Remedy("set", "dl4j_version", "1.0.0-beta7"),
        )


def _works_in_place(network: Network, name: str) -> bool:
    layer = layer_of(network, name)
    if getattr(network.vertices[name], "pre_processor", None):
        return False
    if isinstance(layer, dense.ActivationLayer):
        return not isinstance(layer.activation_fn, ActivationIdentity)
    return isinstance(layer, dense.PReLULayer)


def _is_copied(network: Network, source: str, release: int) -> bool:
    """From 1.0.0-alpha a layer first copies its input, but only from another workspace.

    After alpha, a network's inputs and outputs lie in none.
    """
    has_workspaces = network.settings.get("inferenceworkspacemode") != "NONE"
    if release < release_index("alpha") or not has_workspaces:
        return False
    return release == release_index("alpha") or source not in (*network.inputs, *network.outputs)


def _with_overwritten_inputs(network: Network, release: int, warnings: list[Any]) -> Network:
    """At inference an activation layer overwrites its input, which later readers then see."""
    inputs = dict(network.vertex_inputs)
    readers: dict[str, list[str]] = defaultdict(list)
    for name in network.order:
        for source in dict.fromkeys(inputs[name]):
            readers[source].append(name)
    for name in network.order:
        source = inputs[name][0]
        later = readers[source][readers[source].index(name) + 1 :]
        if not _works_in_place(network, name) or _is_copied(network, source, release):
            continue
        if source in network.outputs:
            cause = (
                f"vertex {name!r}: DL4J's output() overwrites the output {source!r} here, and "
                f"returns this vertex's result in its place. Put {name!r} in place of {source!r} "
                "under networkOutputs, or delete it there if it is listed already"
            )
            warnings.append(UnsupportedError(cause))
        if not later:
            continue
        warnings.append(
            f"vertex {name!r}: DL4J's output(), unlike its training, overwrites {source!r} here, "
            f"before {later[0]!r} reads it. The converted model does the same"
        )
        for reader in later:
            inputs[reader] = tuple(name if each == source else each for each in inputs[reader])
        readers[name] = [n for n in network.order if name in inputs[n]]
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
        warning = (
            f"vertex {name!r}: its layout is not that of {before!r}. DL4J's output(), unlike its "
            "training, transposes the array between them, and so does the converted model. "
            "1.0.0-beta7 does not; for a file from that release, pass --dl4j-version 1.0.0-beta7"
        )
        warnings.append(Advice(warning, Remedy("set", "dl4j_version", "1.0.0-beta7")))
    return replace(network, vertices=vertices)
