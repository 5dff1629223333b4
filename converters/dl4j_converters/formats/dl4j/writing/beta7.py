"""Rewrites a network for DL4J 1.0.0-M2.1 so that 1.0.0-beta7 computes the same."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.codec import decode_node
from dl4j_converters.formats.dl4j.legacy.arithmetic import as_release
from dl4j_converters.formats.dl4j.legacy.releases import TARGET_KEY, release_index
from dl4j_converters.formats.dl4j.legacy.spellings import folded_key
from dl4j_converters.formats.dl4j.writing.encoding import encode
from dl4j_converters.network.graph import Network
from dl4j_converters.network.naming import ROLE_SEPARATOR
from dl4j_converters.network.node import Preprocessor, label, release_fields
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.traversal import holds, named_nodes, rewrite
from dl4j_converters.nodes.convolution import Convolution3D
from dl4j_converters.nodes.normalization import BatchNormalization
from dl4j_converters.nodes.preprocessors import FeedForwardToRnnPreProcessor
from dl4j_converters.nodes.vertices import LayerVertex, MergeVertex, PreprocessorVertex

BETA7 = "1.0.0-beta7"
_COMPOSABLE = "org.deeplearning4j.nn.conf.preprocessor.ComposableInputPreProcessor"


def for_beta7(network: Network) -> Network:
    """Its parameters are then laid out as beta7 has them, so place them afterwards."""
    network = as_release(network, release_index(BETA7))
    faults = [
        f"vertex {name!r}: {BETA7} computes a {label(node)} otherwise"
        for name, node in named_nodes(network)
        if release_fields(node).keys() - {"filters_first"}
    ]
    faults += [
        f"vertex {name!r}: {BETA7}'s default helpers fail on a dilated 3D convolution"
        for name, node in named_nodes(network)
        if isinstance(node, Convolution3D) and node.window.is_dilated
    ]
    if faults:
        raise UnsupportedError(f"{'; '.join(faults)}. Write the zip for 1.0.0-M2.1")
    settings = {**network.settings, folded_key(TARGET_KEY): BETA7}
    return replace(_merging_on_first_axis(_with_row_major_vectors(network)), settings=settings)


def swap(rank: int, first: int, second: int) -> Any:
    """A preprocessor that exchanges two axes, which are counted with the batch axis."""
    axes = list(range(rank + 1))
    axes[first], axes[second] = second, first
    name = "org.deeplearning4j.preprocessors.PermutePreprocessor"
    return decode_node(Preprocessor, {"@class": name, "permutationIndices": axes})


def _with_row_major_vectors(network: Network) -> Network:
    """Its helpers misread column-major vectors, so a permutation that moves nothing copies them.

    Such vectors reach a batch norm, and come back as the gradient of a sequence's steps.
    """
    types, vertices, copy = infer_types(network, network.input_shapes).known, {}, swap(1, 1, 1)

    def after_copy(step: Any) -> Any:
        return _composed(copy, step) if isinstance(step, FeedForwardToRnnPreProcessor) else step

    for name, vertex in network.vertices.items():
        vertex = rewrite(vertex, after_copy)
        is_norm = holds(vertex, BatchNormalization) and len(types[name].shape) == 1
        if is_norm and isinstance(vertex, LayerVertex):
            vertex = replace(vertex, pre_processor=_composed(vertex.pre_processor, copy))
        vertices[name] = vertex
    return replace(network, vertices=vertices)


def _composed(*steps: Any) -> Any:
    tree = {"@class": _COMPOSABLE, "inputPreProcessors": [encode(each) for each in steps if each]}
    return decode_node(Preprocessor, tree)


def _merging_on_first_axis(network: Network) -> Network:
    """beta7 does not read a merge's axis, so that axis is swapped to the front and back."""
    types = infer_types(network, network.input_shapes).known
    vertices, links = dict[str, Any](), dict[str, tuple[str, ...]]()

    def add(name: str, vertex: Any, *sources: str) -> str:
        vertices[name], links[name] = vertex, sources
        return name

    def beside(name: str) -> str:
        name += f"{ROLE_SEPARATOR}swap"
        return beside(name) if name in vertices or name in types else name

    for name in network.order:
        vertex, sources = network.vertices[name], network.links[name]
        if not isinstance(vertex, MergeVertex) or not (axis := vertex.axis(types[name])):
            add(name, vertex, *sources)
            continue
        turn = PreprocessorVertex(pre_processor=swap(len(types[name].shape), 1, axis + 1))
        turned = [add(beside(name), turn, source) for source in sources]
        add(name, turn, add(beside(name), replace(vertex, merge_axis=1), *turned))
    return replace(network, vertices=vertices, vertex_inputs=links, stored_order=tuple(vertices))
