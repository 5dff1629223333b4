"""Pretrained embedding tables, which DL4J fills row by row and restores column by column."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from dl4j_converters.errors import Candidate, Choice, first_few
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


def with_reading(network: Network, reading: str | None) -> tuple[Network, list[Choice]]:
    """The network with its tables in that order, and the question if nobody chose one."""
    names = pretrained_tables(network)
    if not names or reading == "as_restored":
        return network, []

    def by_rows(node: Any) -> Any:
        return replace(node, keeps_rows=True) if isinstance(node, WeightInitEmbedding) else node

    changed = {name: rewrite(network.vertices[name], by_rows) for name in names}
    choice = Choice(
        "pretrained_embeddings",
        f"In which order is the table of vertex {first_few([repr(n) for n in names], 3)} read? It "
        "began as pretrained vectors, which DL4J trains row by row but restores column by column.",
        (
            Candidate("as_restored", "the table that DL4J reads back from this file"),
            Candidate("as_trained", "the table that the network had before it was saved"),
        ),
        "Choose as_restored if the application's answers came from the restored file, or if the "
        "network was restored, cloned or fine-tuned before it was last saved.",
    )
    return replace(network, vertices={**network.vertices, **changed}), [] if reading else [choice]
