"""Applies the differences between releases to a network."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from dl4j_converters.formats.dl4j.legacy.differences import DIFFERENCES
from dl4j_converters.network.graph import Network
from dl4j_converters.network.traversal import rewrite


def as_release(network: Network, release: int) -> Network:
    """The network as `release` computes it."""
    differences = [difference for difference in DIFFERENCES if difference.applies(release)]

    def change(node: Any) -> Any:
        for difference in differences:
            if difference.touches(node):
                node = difference.change(node)
        return node

    vertices = {name: rewrite(vertex, change) for name, vertex in network.vertices.items()}
    return replace(network, vertices=vertices)
