"""What DL4J computes differently with its MKL-DNN helpers.

Its x86 builds use them by default, and only in float.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from dl4j_converters.errors import Advice, Remedy, first_few
from dl4j_converters.formats.dl4j.legacy.memory_order import column_major_vertices, input_order
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.dl4j.legacy.rewiring import layer_of
from dl4j_converters.network.graph import Network
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.traversal import rewrite
from dl4j_converters.nodes.activations import ActivationReLU
from dl4j_converters.nodes.convolution import Convolution1DLayer, ConvolutionLayer
from dl4j_converters.nodes.normalization import BatchNormalization
from dl4j_converters.nodes.pooling import SubsamplingLayer

_BETA4, _BETA6, _BETA7, _M1 = map(release_index, ("beta4", "beta6", "beta7", "M1"))
_WITHOUT = (
    "If your application ran without them, as on a GPU or on ARM, pass --no-helpers (helpers=False)"
)
_NO_HELPERS = Remedy("set", "helpers", False)
_DILATED = Advice(
    "with its default MKL-DNN helpers, this DL4J release gets this layer's dilation wrong, in a "
    f"way that is not reproduced. {_WITHOUT}, which gives the intended result",
    _NO_HELPERS,
)
_AVERAGES = "leaves the padding out of an average"
_NORMS = "interleaves gamma and beta in a batch normalization that follows a sequence"
_NORMS_OF_STEPS = f"{_NORMS}, if the batch has more than one example"


def as_helpers_compute(network: Network, release: int) -> tuple[Network, list[str]]:
    """A float network as `release` runs it by default, and a warning for each kind of change."""
    if not _BETA4 <= release <= _M1:
        return network, []
    vertices, places = dict(network.vertices), defaultdict[str, list[str]](list)
    for name, changes, words in _changes(network, release):
        vertices[name] = _with_layer_changed(vertices[name], layer_of(network, name), changes)
        if words:
            places[words].append(name)
    warnings: list[str] = [
        Advice(
            f"{_vertices(names)}: with its default MKL-DNN helpers, this DL4J release {words}. The "
            f"converted model does the same. {_WITHOUT}",
            _NO_HELPERS,
        )
        for words, names in places.items()
    ]
    is_changed = vertices != network.vertices
    return replace(network, vertices=vertices) if is_changed else network, warnings


def _with_layer_changed(vertex: Any, layer: Any, changes: dict[str, Any]) -> Any:
    return rewrite(vertex, lambda n: replace(n, **changes) if type(n) is type(layer) else n)


def _changes(network: Network, release: int) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each vertex that a helper changes, with its layer's new fields and words for the user."""
    orders = column_major_vertices(network) if release in (_BETA6, _BETA7) else None
    for name in network.order:
        layer = layer_of(network, name)
        if isinstance(layer, SubsamplingLayer) and layer.pooling_type in ("MAX", "AVG"):
            counts_padding = layer.pooling_type == "AVG" and layer.avg_pool_include_pad_in_divisor
            if release < _M1 and layer.window.is_dilated:
                yield name, {"_fault": _DILATED}, ""
            elif counts_padding and _reaches_past_edge(network, name):
                yield name, {"avg_pool_include_pad_in_divisor": False}, _AVERAGES
        elif type(layer) in (ConvolutionLayer, Convolution1DLayer):
            if release < _BETA6 and layer.window.is_dilated and layer.window.mode == "Same":
                yield name, {"_fault": _DILATED}, ""
        elif isinstance(layer, BatchNormalization) and orders is not None:
            order = input_order(network, name, orders)
            if order and not layer.lock_gamma_beta and layer.n_out > 1:
                changes = {"interleaves": True, "unless_masked": order.unless_masked}
                yield name, changes, _NORMS_OF_STEPS if order.needs_batch else _NORMS


def _reaches_past_edge(network: Network, name: str) -> bool:
    window = layer_of(network, name).window
    if window.mode != "Same":
        return any(window.padding)
    given = infer_types(network).known.get(network.vertex_inputs[name][0])
    sizes: Any = [None] * len(window.kernel)
    if given and len(given.shape) == len(sizes) + 1:
        sizes = given.shape[:-1] if given.channels_last else given.shape[1:]
    return any(
        kernel > ((size - 1) % stride + 1 if size else 1)
        for size, kernel, stride in zip(sizes, window.kernel, window.stride, strict=True)
    )


def helper_faults(network: Network, releases: Collection[int]) -> Iterator[str]:
    """Warns where a helper's gradient, which depends on the processor, may have spoilt training."""
    if _BETA7 not in releases or not network.settings.get("iterationcount"):
        return
    names = [
        name
        for name in network.order
        if isinstance(layer := layer_of(network, name), ConvolutionLayer)
        and layer.channels_last
        and isinstance(layer.activation_fn, ActivationReLU)
    ]
    if names:
        yield (
            f"{_vertices(names)}: with its default MKL-DNN helpers on some x86 CPUs, DL4J "
            "1.0.0-beta7 gets the gradient of a channels-last convolution with ReLU wrong, so its "
            "training may have spoilt these weights. `fit` follows the true gradient, as DL4J "
            "does on other processors"
        )


def _vertices(names: list[str]) -> str:
    return "vertex " + first_few([repr(name) for name in names], 1)
