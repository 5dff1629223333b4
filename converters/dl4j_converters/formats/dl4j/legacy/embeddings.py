"""Pretrained embedding tables, which DL4J fills row by row and restores column by column."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Vertex
from dl4j_converters.network.support import is_opaque
from dl4j_converters.network.traversal import rewrite, walk_deep
from dl4j_converters.nodes.initializers import WeightInitEmbedding


def pretrained_tables(network: Network) -> list[str]:
    """The vertices whose result depends on the reading."""
    return [name for name, vertex in network.vertices.items() if _has_table(vertex)]


def _has_table(vertex: Vertex) -> bool:
    if not any(isinstance(node, WeightInitEmbedding) for node in walk_deep(vertex)):
        return False
    return not is_opaque(vertex) and any(
        isinstance(each.initial, WeightInitEmbedding) and min(each.shape) > 1
        for each in vertex.parameters()
    )


def with_reading(network: Network, reading: str | None) -> tuple[Network, list[str]]:
    """The network with its tables in that order, and a warning if nobody chose one."""
    names = pretrained_tables(network)
    if not names or reading == "as_restored":
        return network, []

    def by_rows(node: Any) -> Any:
        return replace(node, keeps_rows=True) if isinstance(node, WeightInitEmbedding) else node

    changed = {name: rewrite(network.vertices[name], by_rows) for name in names}
    warnings = [
        f"vertex {name!r}: its table was filled with pretrained vectors, which DL4J stores row by "
        "row but restores column by column. It is read as in the network that was saved. If your "
        "application's answers came from the restored file, or the file was restored, cloned or "
        "fine-tuned before it was last saved, pass --pretrained-embeddings as_restored "
        "(pretrained_embeddings= in Python); as_trained keeps this reading without a warning"
        for name in names
    ]
    return replace(network, vertices={**network.vertices, **changed}), [] if reading else warnings
