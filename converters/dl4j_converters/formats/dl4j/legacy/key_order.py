"""Notices a graph whose order of parameters may have been lost with the order of its keys."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from dl4j_converters.errors import FileFormatError, ModelError
from dl4j_converters.network.graph import Network
from dl4j_converters.network.parameters import layout

_ALPHABETICAL_KEYS = ("networkinputs", "networkoutputs", "vertexinputs", "vertices")


def key_order_warning(tree: Any, network: Network) -> Iterator[ModelError]:
    if network.is_sequential or network.stored_order or not _was_reordered(tree, network):
        return
    if pair := _unordered_pair(network):
        yield FileFormatError(
            "the configuration's keys seem to have been reordered, and in this release their order "
            f"under 'vertices' decides which parameters go to {pair[0]!r} and which to "
            f"{pair[1]!r}. Use the configuration as DL4J wrote it, before it was sorted or "
            "reformatted"
        )


def _was_reordered(tree: Any, network: Network) -> bool:
    """The releases that store no order write a layer's rate for `b` before that for `W`.

    A sort that ignores case keeps that and the order at the top, but usually puts a vertex before
    one of its inputs, as a program that builds a graph hardly ever does.
    """
    rates = [list(each) for each in _objects(tree) if "W" in each and "b" in each]
    if not rates:
        return False
    top = [key for key in (str(each).lower() for each in tree) if key in _ALPHABETICAL_KEYS]
    if top != sorted(top) or any(keys.index("W") < keys.index("b") for keys in rates):
        return True
    names = list(network.vertices)
    places = {name: place for place, name in enumerate(names)}
    return names == sorted(names, key=str.lower) and any(
        places.get(source, -1) > places[name] for name in names for source in network.links[name]
    )


def _objects(tree: Any) -> Iterator[Mapping[Any, Any]]:
    if isinstance(tree, Mapping):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list | tuple):
        for each in tree:
            yield from _objects(each)


def _unordered_pair(network: Network) -> tuple[str, str] | None:
    """Two vertices with parameters, neither of which feeds the other."""
    holders = list(dict.fromkeys(slot.vertex for slot in layout(network)))
    ranks = {name: rank for rank, name in enumerate(holders)}
    latest = dict.fromkeys(network.inputs, -1)
    for name in network.order:
        before = max(latest[source] for source in network.links[name])
        latest[name] = ranks.get(name, before)
        if latest[name] > before + 1:
            return holders[latest[name] - 1], name
    return None
