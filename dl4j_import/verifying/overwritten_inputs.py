"""A layer that works in place spoils what DL4J reports for the layer before it."""

from __future__ import annotations

from dataclasses import replace

from dl4j_converters.formats.dl4j.legacy.rewiring import layer_of
from dl4j_converters.network.graph import Network
from dl4j_converters.network.support import holds_plugin
from dl4j_converters.nodes.dense import DropoutLayer, PReLULayer
from dl4j_import.checking.results import Verification, with_notes


def overwritten(network: Network) -> set[str]:
    """Names the vertices for which feedForward reports the result of the PReLU after them."""
    spoilt: set[str] = set()
    for name in reversed(network.order):
        layer = layer_of(network, name)
        if isinstance(layer, PReLULayer) or (name in spoilt and isinstance(layer, DropoutLayer)):
            spoilt.update(network.vertex_inputs[name])
    return spoilt


def without_overwritten(result: Verification, network: Network) -> Verification:
    """Drops a layer that differs although the user's class, which reads it, gives DL4J's result."""
    sound = {row.name for row in result.layers if row.ok}
    differing, spoilt = {row.name for row in result.layers} - sound, set[str]()
    for name in reversed(network.order):
        if (name in sound or name in spoilt) and holds_plugin(network.vertices[name]):
            spoilt |= differing.intersection(network.vertex_inputs[name])
    if not spoilt:
        return result
    note = (
        f"left out: {', '.join(name for name in network.order if name in spoilt)}. Each differs, "
        "but the class of yours that reads it agrees, so its Java code seems to overwrite its input"
    )
    layers = tuple(row for row in result.layers if row.name not in spoilt)
    return with_notes(replace(result, layers=layers), note)
