"""Where releases compute different things from the same file, as explicit fields on nodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dl4j_converters.files.legacy.releases import RELEASES, release_index
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import rewrite, walk
from dl4j_converters.nodes.activations import ActivationLReLU
from dl4j_converters.nodes.autoencoders import Pretrained
from dl4j_converters.nodes.convolution import (
    Convolution1DLayer,
    ConvolutionLayer,
    DepthwiseConvolution2D,
)
from dl4j_converters.nodes.dense import DenseLayer
from dl4j_converters.nodes.local import LocallyConnected2D
from dl4j_converters.nodes.normalization import BatchNormalization
from dl4j_converters.nodes.outputs import OutputLayer
from dl4j_converters.nodes.pooling import Subsampling
from dl4j_converters.nodes.recurrent import LSTM, SimpleRnn
from dl4j_converters.nodes.vertices import LayerConf


@dataclass(frozen=True)
class Difference:
    subject: str
    cls: type
    last_release: str
    as_before: Callable[[Any], Any]
    matters: Callable[[Any], bool] = lambda _: True
    needs_masks: bool = False

    def applies(self, release: int) -> bool:
        return release <= release_index(self.last_release)


def _with(**fields: Any) -> Callable[[Any], Any]:
    return lambda node: replace(node, **fields)


def _takes_slope_from_conf(conf: LayerConf) -> bool:
    layer = conf.layer
    is_dense = type(layer) in (DenseLayer, OutputLayer)
    return is_dense and isinstance(getattr(layer, "activation_fn", None), ActivationLReLU)


def _slope_from_conf(conf: Any) -> Any:
    activation = ActivationLReLU(alpha=conf.leakyrelu_alpha)
    return replace(conf, layer=replace(conf.layer, activation_fn=activation))


def _pads_maximum(node: Subsampling) -> bool:
    return node.pooling_type == "MAX" and (any(node.padding) or node.convolution_mode == "Same")


DIFFERENCES = (
    Difference("the order of kernels", ConvolutionLayer, "0.4-rc3.8", _with(kernel_order="F")),
    Difference(
        "whether batch norm's statistics are saved",
        BatchNormalization,
        "0.5.0",
        _with(stores_statistics=False),
    ),
    Difference(
        "whether the visible bias is saved", Pretrained, "0.7.0", _with(stores_visible_bias=False)
    ),
    Difference("leaky ReLU's slope", LayerConf, "0.7.1", _slope_from_conf, _takes_slope_from_conf),
    Difference(
        "an LSTM's state at a masked step",
        LSTM,
        "0.7.2",
        _with(mask_clears_state=False),
        needs_masks=True,
    ),
    Difference(
        "whether padding joins a maximum",
        Subsampling,
        "0.8.0",
        _with(padding_joins_maximum=True),
        _pads_maximum,
    ),
    Difference(
        "whether batch norm adds eps", BatchNormalization, "beta", _with(variance_includes_eps=True)
    ),
    Difference(
        "the order of depthwise kernels",
        DepthwiseConvolution2D,
        "beta2",
        _with(multiplier_first=True),
    ),
    Difference(
        "a SimpleRnn's state at a masked step",
        SimpleRnn,
        "beta6",
        _with(mask_clears_state=False),
        needs_masks=True,
    ),
    Difference("the order of 1D kernels", Convolution1DLayer, "beta7", _with(filters_first=True)),
    Difference(
        "the order of locally connected patches",
        LocallyConnected2D,
        "beta7",
        _with(patches_by_column=False),
    ),
)


def as_release(network: Network, release: int) -> Network:
    """The network as `release` computes it."""
    differences = [difference for difference in DIFFERENCES if difference.applies(release)]

    def change(node: Any) -> Any:
        for difference in differences:
            if isinstance(node, difference.cls) and difference.matters(node):
                node = difference.as_before(node)
        return node

    vertices = {name: rewrite(vertex, change) for name, vertex in network.vertices.items()}
    return replace(network, vertices=vertices)


def open_differences(network: Network, releases: Sequence[int]) -> list[tuple[Difference, str]]:
    """The differences among `releases` that touch this network, each with a vertex it touches."""
    found: dict[Difference, str] = {}
    undecided = [d for d in DIFFERENCES if len({d.applies(release) for release in releases}) > 1]
    for name, vertex in network.vertices.items():
        for node in walk(vertex):
            for difference in undecided:
                if isinstance(node, difference.cls) and difference.matters(node):
                    found.setdefault(difference, name)
    return list(found.items())


def doubt(difference: Difference, vertex: str, releases: Sequence[int], chosen: int) -> str:
    last = release_index(difference.last_release)
    other = RELEASES[last + 1 if chosen <= last else last]
    masks = " (this matters only with masks)" if difference.needs_masks else ""
    return (
        f"vertex {vertex!r}: the file may be from any release from {RELEASES[releases[0]]} to "
        f"{RELEASES[releases[-1]]}, and these differ in {difference.subject}{masks}. It is read as "
        f"{RELEASES[chosen]}. State the release to settle this, for example --dl4j-version {other} "
        "(dl4j_version= in Python)."
    )
