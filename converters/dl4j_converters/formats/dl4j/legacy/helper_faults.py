"""Faults of the MKL-DNN helpers, which DL4J's x86 builds use by default, and only in float."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from dl4j_converters.errors import first_few
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.dl4j.legacy.rewiring import layer_of
from dl4j_converters.network.graph import Network
from dl4j_converters.network.traversal import holds
from dl4j_converters.nodes.activations import ActivationReLU
from dl4j_converters.nodes.convolution import ConvolutionLayer
from dl4j_converters.nodes.dense import ActivationLayer, DropoutLayer
from dl4j_converters.nodes.normalization import BatchNormalization
from dl4j_converters.nodes.pooling import SubsamplingLayer
from dl4j_converters.nodes.preprocessors import RnnToFeedForwardPreProcessor
from dl4j_converters.nodes.vertices import LastTimeStepVertex
from dl4j_converters.nodes.wrappers import LastTimeStep

_BETA4, _BETA6, _BETA7 = map(release_index, ("beta4", "beta6", "beta7"))
# These hand on their result in column-major order.
_COLUMN_MAJOR = (RnnToFeedForwardPreProcessor, LastTimeStep, LastTimeStepVertex)


def helper_faults(network: Network, releases: Collection[int], dtype: str) -> Iterator[str]:
    """`releases` are those that can have run the file, and `dtype` is that of its parameters."""
    if dtype != "float32":
        return
    if _BETA4 in releases:
        yield from _padded_averages(network)
    if _BETA6 in releases or _BETA7 in releases:
        yield from _mixed_up_norms(network)
    if _BETA7 in releases and network.settings.get("iterationcount"):
        yield from _spoilt_convolutions(network)


def _padded_averages(network: Network) -> Iterator[str]:
    """In Same mode, windows that overlap reach past the edge."""
    names = [
        name
        for name in network.order
        if isinstance(layer := layer_of(network, name), SubsamplingLayer)
        and layer.pooling_type == "AVG"
        and layer.window.mode == "Same"
        and any(k > s for k, s in zip(layer.window.kernel, layer.window.stride, strict=True))
    ]
    if names:
        yield (
            f"{_vertices(names)}: with its default MKL-DNN helpers on an x86 CPU, DL4J "
            "1.0.0-beta4 gives other averages where a pooling window reaches past the edge. The "
            "converted model computes what DL4J does without helpers. Check it with `verify`, "
            "against arrays that your application recorded"
        )


def _mixed_up_norms(network: Network) -> Iterator[str]:
    """The helper packs gamma and beta in its input's order, and MKL-DNN reads them row by row."""
    names = [
        name
        for name in network.order
        if isinstance(layer := layer_of(network, name), BatchNormalization)
        and not layer.lock_gamma_beta
        and layer.n_out > 1
        and _is_fed_by_columns(network, name)
    ]
    if names:
        yield (
            f"{_vertices(names)}: with their default MKL-DNN helpers on an x86 CPU, DL4J "
            "1.0.0-beta6 and beta7 mix up gamma and beta in a batch normalization that follows a "
            "sequence. The converted model computes what DL4J does without helpers, so its "
            "outputs may be far from your application's. Check it with `verify`, against arrays "
            "that your application recorded"
        )


def _is_fed_by_columns(network: Network, name: str) -> bool:
    while True:
        if before := getattr(network.vertices[name], "pre_processor", None):
            return isinstance(before, RnnToFeedForwardPreProcessor)
        name = network.vertex_inputs[name][0]
        if name not in network.vertices:
            return False
        layer = layer_of(network, name)
        if not isinstance(layer, ActivationLayer | DropoutLayer):
            return holds(layer or network.vertices[name], _COLUMN_MAJOR)


def _spoilt_convolutions(network: Network) -> Iterator[str]:
    names = [
        name
        for name in network.order
        if isinstance(layer := layer_of(network, name), ConvolutionLayer)
        and layer.channels_last
        and isinstance(layer.activation_fn, ActivationReLU)
    ]
    if names:
        yield (
            f"{_vertices(names)}: with its default MKL-DNN helpers on an x86 CPU, DL4J "
            "1.0.0-beta7 gets the gradient of a channels-last convolution with ReLU wrong, so its "
            "training may have spoilt these weights. `fit` follows the true gradient, as DL4J "
            "does without helpers"
        )


def _vertices(names: list[str]) -> str:
    return "vertex " + first_few([repr(name) for name in names], 1)
