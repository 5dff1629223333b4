"""Keys that no DL4J release writes: the sign of a development build, a fork or an edit."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from dl4j_converters.errors import ModelError, Remedy, UnsupportedError, first_few
from dl4j_converters.formats.dl4j.entry_names import LEFT_OUT_KEY
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, TARGET_KEY
from dl4j_converters.formats.dl4j.legacy.spellings import folded_key
from dl4j_converters.network import registry
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Node, Unknown, key_spellings, stored_class, unread_fields
from dl4j_converters.network.traversal import named_nodes, rewrite, walk_deep
from dl4j_converters.nodes.attention import Heads
from dl4j_converters.nodes.convolution import Convolution
from dl4j_converters.nodes.recurrent import Recurrent
from dl4j_converters.nodes.vertices import LayerConf

# Made from the releases' own classes by tests/recorders/dl4j/known_keys.py.
TABLE = Path(__file__).with_name("known_keys.json")
_LISTED = 10
# GraphBuilder gives these to every layer, since DL4J cannot read YAML without them.
_OF_ANY_LAYER = {"activationfn", "regularization", "regularizationbias"}
_ONLY_UNRELEASED = "which only DL4J's development branch has, and which is not supported"
_OTHER_KERNELS = (
    "So the file may come from a development build, and since August 2024 those store convolution "
    "kernels in another order, which is not supported. If a release ran this model, name it, as in "
    f"--dl4j-version {RELEASES[-1]} (dl4j_version=). For another build, pass the same to `verify "
    "--classpath` with its jars, and convert with it only if they match"
)


@cache
def _known() -> dict[str, frozenset[str]]:
    table = json.loads(TABLE.read_bytes())
    return {name: frozenset(keys.split()) | _OF_ANY_LAYER for name, keys in table.items()}


def with_unreleased_settings(network: Network) -> Network:
    """Refuses the two settings of the development branch that are known to change a result."""
    vertices = dict(network.vertices)
    for name, vertex in network.vertices.items():
        for node in walk_deep(vertex):
            # The parameters lie elsewhere, so not even the report would be right.
            if isinstance(node, Recurrent) and _is_off(node, "usebias"):
                raise UnsupportedError(f"vertex {name!r} has useBias=false, {_ONLY_UNRELEASED}")
            if _is_unscaled(node):
                vertices[name] = rewrite(vertex, _refused_if_unscaled)
    return replace(network, vertices=vertices)


def _is_off(node: Node, key: str) -> bool:
    return str(unread_fields(node).get(key)).lower() == "false"


def _is_unscaled(node: Node) -> bool:
    return isinstance(node, Heads) and _is_off(node, "scaled")


def _refused_if_unscaled(node: Any) -> Any:
    fault = f"its attention has scaled=false, {_ONLY_UNRELEASED}"
    return replace(node, _fault=fault) if _is_unscaled(node) else node


def unknown_key_warnings(network: Network, may_be_unreleased: bool) -> list[str | ModelError]:
    """`may_be_unreleased` holds if it has parameters that a build after the last release can have
    stored."""
    top = "MultiLayerConfiguration" if network.is_sequential else "ComputationGraphConfiguration"
    own = [key for key in network.spellings.values() if key not in (TARGET_KEY, LEFT_OUT_KEY)]
    found = dict.fromkeys(_strangers(top, own), "")
    has_kernels = False
    for name, node in named_nodes(network, deep=True):
        has_kernels |= isinstance(node, Convolution)
        for stranger in _strangers_in(node):
            found.setdefault(stranger, f" (vertex {name!r})")
    if not found:
        return []
    listed = [stranger + place for stranger, place in found.items()]
    finding = f"no DL4J release up to {RELEASES[-1]} writes {first_few(listed, _LISTED)}"
    if has_kernels and may_be_unreleased:
        return [UnsupportedError(f"{finding}. {_OTHER_KERNELS}", Remedy("set", "dl4j_version"))]
    return [f"{finding}. Releases ignore such keys, and so does the converted model"]


def _strangers_in(node: Node) -> Iterator[str]:
    if isinstance(node, Unknown) or not registry.is_built_in(type(node)):
        return
    name = registry.simple_name(stored_class(node))
    name = "NeuralNetConfiguration" if isinstance(node, LayerConf) else name
    # A key that a field of ours reads is understood, whoever wrote it.
    yield from _strangers(name, (key_spellings(node).get(key, key) for key in unread_fields(node)))
    for value in unread_fields(node).values():
        yield from _strangers_in_settings(value)


def _strangers_in_settings(tree: Any) -> Iterator[str]:
    """Updaters, schedules, penalties and the like are kept as they were parsed."""
    if isinstance(tree, Mapping):
        name = registry.simple_name(full_name := str(tree.get("@class")))
        if full_name.startswith(("org.deeplearning4j.", "org.nd4j.")):
            yield from _strangers(name, (key for key in tree if key != "@class"))
        tree = list(tree.values())
    for item in tree if isinstance(tree, list) else ():
        yield from _strangers_in_settings(item)


def _strangers(name: str, keys: Iterable[Any]) -> Iterator[str]:
    if (known := _known().get(name)) is not None:
        yield from (f"{str(key)[:60]!r} on {name}" for key in keys if folded_key(key) not in known)
