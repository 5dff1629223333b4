"""Layers whose backward pass in DL4J is not the derivative of their forward pass."""

from __future__ import annotations

from collections.abc import Iterator

from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.dl4j.training.parameters import ends_backpropagation
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Node
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.traversal import walk
from dl4j_converters.nodes.activations import ActivationELU, ActivationSoftmax, spans_batch
from dl4j_converters.nodes.convolution import ConvolutionLayer
from dl4j_converters.nodes.dense import ActivationLayer, PReLULayer
from dl4j_converters.nodes.normalization import BatchNormalization, LocalResponseNormalization
from dl4j_converters.nodes.wrappers import FrozenLayerWithBackprop

# The error of LRN's gradient falls with the square of alpha, whose default is 1e-4.
_HARMLESS_LRN_ALPHA = 1e-3


def false_derivatives(network: Network, release: int) -> Iterator[str]:
    """The fault of each such vertex through which some parameter gets its gradient."""
    needs_gradient: set[str] = set()
    for name in network.order:
        vertex = network.vertices[name]
        is_fed = bool(needs_gradient & set(network.vertex_inputs[name]))
        if ends_backpropagation(vertex) or not (is_fed or vertex.parameters()):
            continue
        needs_gradient.add(name)
        for fault in sorted({_fault(node, release, is_fed) for node in walk(vertex)} - {""}):
            yield f"vertex {name!r}: {fault}"
        if any(map(spans_batch, walk(vertex))) and _has_one_output(network, name):
            yield (
                f"vertex {name!r}: its softmax runs over the batch, but DL4J's gradient leaves out "
                "the examples' effect on each other"
            )


def _has_one_output(network: Network, name: str) -> bool:
    kind = infer_types(network).known.get(name)
    return kind is not None and kind.channels == 1


def _fault(node: Node, release: int, is_fed: bool) -> str:
    match node:
        case FrozenLayerWithBackprop() if is_fed and any(
            isinstance(each, ActivationLayer | PReLULayer) for each in walk(node)
        ):
            return "DL4J takes the gradient of a frozen activation at its output, not at its input"
        case ActivationELU() if node.alpha != 1 and release >= release_index("beta5"):
            return f"DL4J takes the gradient of ELU as if its alpha were 1, not {node.alpha}"
        case ConvolutionLayer(channels_last=True, activation_fn=ActivationSoftmax()):
            return "DL4J takes the gradient of a channels-last convolution's softmax over the width"
        case LocalResponseNormalization() if node.alpha > _HARMLESS_LRN_ALPHA:
            return "DL4J's own code only approximates the gradient of local response normalization"
        case BatchNormalization(interleaves=True):
            return "DL4J's MKL-DNN helper does not follow the gradient of this batch normalization"
        case BatchNormalization(lock_gamma_beta=True, beta=0) if node.gamma != 1 and is_fed:
            return "DL4J multiplies the gradient by a locked gamma that its forward pass leaves out"
    return ""
