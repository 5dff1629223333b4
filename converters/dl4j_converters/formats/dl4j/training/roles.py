"""Which of a layer's settings reach each of its parameters."""

from __future__ import annotations

import re
from typing import Literal

from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.network.node import Node
from dl4j_converters.nodes.attention import Heads
from dl4j_converters.nodes.capsules import CapsuleLayer, PrimaryCapsules
from dl4j_converters.nodes.convolution import Convolution1DLayer
from dl4j_converters.nodes.dense import ElementWiseMultiplicationLayer, Embedding, PReLULayer
from dl4j_converters.nodes.local import LocallyConnected
from dl4j_converters.nodes.normalization import BatchNormalization
from dl4j_converters.nodes.recurrent import GravesBidirectionalLSTM, SimpleRnn

SAME_DIFF = (Heads, LocallyConnected, CapsuleLayer, PrimaryCapsules)
# These read their parameters past the noise.
_NOISELESS = (ElementWiseMultiplicationLayer, Embedding, PReLULayer, GravesBidirectionalLSTM)


def role_of(node: Node, name: str) -> Literal["weight", "bias"] | None:
    """Layer norm's gain is a weight. Batch norm's arrays and the visible bias are neither."""
    if isinstance(node, BatchNormalization) or name == "vb":
        return None
    return "bias" if re.fullmatch(r"b[FB]?|bias|.+b", name) else "weight"


def takes_noise(node: Node, name: str, release: int) -> bool:
    if isinstance(node, Convolution1DLayer):
        return release <= release_index("beta7") and node.convolution_mode != "Causal"
    if name == "g":
        return isinstance(node, SimpleRnn)
    return not isinstance(node, _NOISELESS)


def scores_penalties(node: Node) -> bool:
    """A SameDiff layer's penalties change its parameters, but are left out of the score."""
    return not isinstance(node, SAME_DIFF)
