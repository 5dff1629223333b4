"""Random numbers in training, which DL4J and Keras draw differently."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.legacy.spellings import folded_key
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import label
from dl4j_converters.network.traversal import named_nodes
from dl4j_converters.nodes.activations import ActivationRReLU
from dl4j_converters.nodes.ode_parts import SampleGaussianVertex


def without_noise(tree: Any) -> Any:
    """A configuration with its dropout and weight noise turned off."""
    if isinstance(tree, list | tuple):
        return [without_noise(each) for each in tree]
    if not isinstance(tree, Mapping):
        return tree
    return {key: _quiet(folded_key(key), value) for key, value in tree.items()}


def _quiet(key: str, value: Any) -> Any:
    # A vertex may have any name, so the value decides too.
    if key in ("idropout", "weightnoise") and isinstance(value, Mapping):
        kind = str(value.get("@class", ""))
        return None if kind and "Vertex" not in kind else without_noise(value)
    # Up to 0.9.1 this is the share to keep, for DropConnect too, and 0 turns it off.
    if key == "dropout" and isinstance(value, int | float) and value > 0:
        return 0.0
    return without_noise(value)


def require_repeatable(network: Network) -> None:
    """Refuses what draws random numbers in training and cannot be turned off."""
    for name, node in named_nodes(network):
        if isinstance(node, ActivationRReLU | SampleGaussianVertex):
            raise UnsupportedError(
                f"training cannot be compared: in vertex {name!r}, {label(node)} draws random "
                "numbers, and DL4J's are not Keras's. Leave --train (train=) out"
            )
