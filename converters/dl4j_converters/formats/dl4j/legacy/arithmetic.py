"""Applies the differences between releases to a network."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dl4j_converters.formats.dl4j.legacy.differences import DIFFERENCES, Difference
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.network.graph import Network
from dl4j_converters.network.traversal import named_nodes, rewrite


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


def open_differences(network: Network, releases: Sequence[int]) -> list[tuple[Difference, str]]:
    """The differences among `releases` that touch this network, each with a vertex it touches."""
    found: dict[Difference, str] = {}
    undecided = [
        d
        for d in DIFFERENCES
        if not d.is_reported_in_use and len({d.applies(release) for release in releases}) > 1
    ]
    for name, node in named_nodes(network, deep=True):
        for difference in undecided:
            if difference.touches(node):
                found.setdefault(difference, name)
    return list(found.items())


def doubt(difference: Difference, place: str, releases: Sequence[int], chosen: int) -> str:
    others = (r for r in reversed(releases) if difference.applies(r) != difference.applies(chosen))
    other = RELEASES[next(others)]
    masks = " (this matters only with masks)" if difference.needs_masks else ""
    why = "" if chosen == releases[-1] else ", going by the zip's date"
    return (
        f"{place}: the file may be from any release from {RELEASES[releases[0]]} to "
        f"{RELEASES[releases[-1]]}, and these differ in {difference.subject}{masks}. It is read as "
        f"{RELEASES[chosen]}{why}. State the release to settle this, for example --dl4j-version "
        f"{other} (dl4j_version= in Python)."
    )
