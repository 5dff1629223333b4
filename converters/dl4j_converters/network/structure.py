"""Faults in how a graph's vertices are linked, all found in one go."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import islice

Links = Mapping[str, Sequence[str]]
_LISTED = 50


def link_faults(inputs: Sequence[str], outputs: Sequence[str], links: Links) -> Iterator[str]:
    """`links` has the inputs of every vertex. With any of these faults there is no order."""
    if not inputs:
        yield "the network declares no inputs"
    names = Counter([*inputs, *links])
    yield from (f"the name {name!r} is used twice" for name, count in names.items() if count > 1)
    for name in outputs:
        if name not in names:
            yield f"the output {name!r} is not a vertex of the network"
    for name, sources in links.items():
        if not sources:
            yield f"vertex {name!r} has no inputs"
        for source in sources:
            if source not in names:
                yield f"vertex {name!r} reads {source!r}, which does not exist"
    # Each search for one more takes a pass over the graph.
    for cycle in islice(_cycles(links), _LISTED):
        steps = [repr(name) for name in cycle]
        steps[_LISTED:-1] = ["..."] if steps[_LISTED:-1] else []
        yield f"the graph has a cycle: {' -> '.join(steps)}"


def _cycles(links: Links) -> Iterator[list[str]]:
    remaining = dict(links)
    while True:
        try:
            TopologicalSorter(remaining).prepare()
        except CycleError as error:
            yield error.args[1]
            for name in error.args[1]:
                remaining.pop(name, None)
        else:
            return


def unused(inputs: Sequence[str], outputs: Sequence[str], links: Links) -> list[str]:
    """The inputs and vertices that nothing reads, and that are no output."""
    used = {*outputs, *(source for sources in links.values() for source in sources)}
    return [name for name in (*inputs, *links) if name not in used]


def listed(faults: Sequence[str]) -> str:
    if len(faults) == 1:
        return faults[0]
    lines = [*faults[:_LISTED], "..."] if len(faults) > _LISTED else faults
    return f"it has {len(faults)} problems:" + "".join(f"\n  {line}" for line in lines)
