"""Where DL4J's backward pass fails, or gives another gradient than Keras's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Dropout
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.traversal import holds, walk
from dl4j_converters.network.types import TensorType
from dl4j_converters.nodes.activations import ActivationMish, ActivationSoftmax, ActivationSwish
from dl4j_converters.nodes.dense import ActivationLayer, Embedding, PReLULayer
from dl4j_converters.nodes.normalization import BatchNormalization
from dl4j_converters.nodes.pooling import Subsampling3DLayer
from dl4j_converters.nodes.vertices import LayerVertex, MergeVertex
from dl4j_converters.nodes.wrappers import Bidirectional, FrozenLayerWithBackprop, LastTimeStep


def gradient_faults(network: Network, trained: Sequence[str], release: int) -> Iterator[str]:
    """Those in the vertices that the backward pass crosses to reach dropout or `trained`."""
    crossed, types = set(trained), infer_types(network, network.input_shapes).known
    for name in network.order:
        is_random = holds(network.vertices[name], Dropout)
        if name in crossed or is_random or not crossed.isdisjoint(network.links[name]):
            crossed.add(name)
            for each in walk(network.vertices[name]):
                if fault := _fault(each, types[name], release):
                    yield f"layer {name!r}: {fault}"


def _fault(node: Any, result: TensorType, release: int) -> str | None:
    match node:
        case ActivationSwish():
            return "DL4J's gradient of silu is NaN for large inputs; write x * keras.ops.sigmoid(x)"
        case ActivationMish():
            return "DL4J's gradient of mish is NaN for large inputs"
        case Bidirectional(fwd=LastTimeStep()):
            return "DL4J fails to train a Bidirectional of last steps; use a ComputationGraph"
        case LayerVertex() if node.pre_processor and holds(node, Embedding):
            return "DL4J fails to train an embedding whose indices are rearranged; give it a vector"
        case FrozenLayerWithBackprop(underlying=BatchNormalization()):
            return "DL4J cannot pass a gradient through a frozen batch norm; use a ComputationGraph"
        case MergeVertex() if len(result.shape) > 3:
            return "DL4J fails to pass a gradient through a concatenation of volumes"
        case PReLULayer() if node.shared_axes:
            return "DL4J fails to train a PReLU with shared_axes"
        case Subsampling3DLayer(pooling_type="MAX") if max(node.window.kernel) > 1:
            return "DL4J and Keras differ in the gradient of 3D max pooling"
        case ActivationLayer(activation_fn=ActivationSoftmax()) if (
            result.rows != 1 and release <= release_index("beta7")
        ):
            return "1.0.0-beta7's gradient of this softmax is wrong; write the zip for 1.0.0-M2.1"
    return None
