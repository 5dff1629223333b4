"""Where the releases that can have written a file compute its model differently."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dl4j_converters.errors import Candidate, Choice, first_few
from dl4j_converters.formats.dl4j.legacy.differences import DIFFERENCES, Difference, Use
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.formats.dl4j.legacy.rewiring import rewired
from dl4j_converters.network.graph import Network
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.support import is_supported
from dl4j_converters.network.traversal import named_nodes


@dataclass(frozen=True)
class Doubt:
    subject: str
    place: str
    # For each release, the first one that does the same.
    sides: tuple[int, ...]
    use: Use = "inference"

    def __str__(self) -> str:
        return f"{self.subject} ({self.place})" if self.place else self.subject


def doubt_about(
    subject: str,
    place: str,
    releases: Sequence[int],
    outcome: Callable[[int], Any],
    use: Use = "inference",
) -> list[Doubt]:
    """One doubt if `outcome` differs among the releases, and otherwise none."""
    if len(releases) < 2:
        return []
    outcomes = [outcome(release) for release in releases]
    sides = tuple(releases[outcomes.index(each)] for each in outcomes)
    return [Doubt(subject, place, sides, use)] if len(set(sides)) > 1 else []


def network_doubts(network: Network, releases: Sequence[int]) -> Iterator[Doubt]:
    """`network` is as the file has it, before any release's arithmetic is applied."""
    undecided = [
        each
        for each in DIFFERENCES
        if not each.is_reported_in_use and len(set(map(each.applies, releases))) > 1
    ]
    places: dict[Difference, str] = {}
    for name, node in named_nodes(network, deep=True) if undecided else ():
        for each in undecided:
            if each not in places and each.touches(node) and _has_its_size(each, network, name):
                places[each] = name
    for each, name in places.items():
        yield from doubt_about(each.subject, f"vertex {name!r}", releases, each.applies, each.use)
    subject = "what happens to an array between two layers"
    yield from doubt_about(subject, "", releases, lambda release: rewired(network, release)[0])


def _has_its_size(difference: Difference, network: Network, name: str) -> bool:
    if not difference.needs_one_output:
        return True
    known = infer_types(network).known if is_supported(network) else {}
    return name in known and 1 in known[name].shape


def release_choice(releases: Sequence[int], doubts: Sequence[Doubt]) -> list[Choice]:
    """The question that settles all of these doubts, or none if there are none."""
    if not doubts:
        return []
    sides = list(zip(*(doubt.sides for doubt in doubts), strict=True))

    def meaning(index: int) -> str:
        alike = [
            RELEASES[r] for r, side in zip(releases, sides, strict=True) if side == sides[index]
        ]
        if len(alike) == 1:
            return "results of its own"
        first = sides.index(sides[index])
        is_run = len(alike) > 2 and len(set(sides[first : first + len(alike)])) == 1
        named = f"{alike[0]} to {alike[-1]}" if is_run else " and ".join(alike)
        return f"{named} give the same results"

    subjects = first_few(list(dict.fromkeys(map(str, doubts))), 3)
    return [
        Choice(
            "dl4j_version",
            f"Which DL4J release ran this model? Those that fit its file differ in {subjects}.",
            tuple(Candidate(RELEASES[r], meaning(index)) for index, r in enumerate(releases)),
            "Look at the version of deeplearning4j in the application's build, or in its jars' "
            "names.",
        )
    ]
