"""The weight initialisers that DL4J had up to 0.6.0, as distributions that its last release reads.

Each is uniform, and its width follows from the weights' shape. So it stays an unknown class
until a configuration with all its sizes is written.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dl4j_converters.errors import UnsupportedError, located
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import WeightInit, stored_class
from dl4j_converters.network.traversal import rewrite
from dl4j_converters.nodes.initializers import UniformDistribution, WeightInitDistribution
from dl4j_converters.nodes.recurrent import Recurrent

# The largest value, by the shape.
BOUNDS: dict[str, Callable[[tuple[int, ...]], float]] = {
    "NORMALIZED": lambda shape: 0.5 / shape[0],
    "SIZE": lambda shape: 4 * math.sqrt(6 / sum(shape[:2])),
    "VI": lambda shape: math.sqrt(6 / (sum(shape) + 1)),
}


def placeholder(name: str) -> dict[str, str]:
    """The class as which an old file's scheme is read too."""
    return {"@class": f"org.deeplearning4j.nn.weights.WeightInit{name.title()}"}


def with_schemes_settled(network: Network) -> Network:
    """For a network whose sizes are all known."""
    vertices = {}
    for name, vertex in network.vertices.items():
        with located(f"vertex {name!r}"):
            vertices[name] = rewrite(vertex, with_scheme_settled)
    return replace(network, vertices=vertices)


def with_scheme_settled(layer: Any) -> Any:
    if isinstance(layer, Recurrent):
        scheme = layer.weight_init_fn_recurrent or layer.weight_init_fn
        if name := _retired(scheme):
            shapes = [p.shape for p in layer.parameters() if p.name.startswith("RW")]
            layer = replace(layer, weight_init_fn_recurrent=_uniform(name, shapes))
    if name := _retired(getattr(layer, "weight_init_fn", None)):
        shapes = [p.shape for p in layer.parameters() if _retired(p.initial)]
        layer = replace(layer, weight_init_fn=_uniform(name, shapes))
    return layer


def _retired(scheme: Any) -> str | None:
    if not isinstance(scheme, WeightInit):
        return None
    return next((n for n in BOUNDS if placeholder(n)["@class"] == stored_class(scheme)), None)


def _uniform(name: str, shapes: list[tuple[int, ...]]) -> WeightInitDistribution | None:
    bounds = {BOUNDS[name](shape) for shape in shapes}
    if not bounds:
        return None
    if len(bounds) > 1:
        raise UnsupportedError(
            f"{name} would give each of its weights another range, which DL4J cannot do since "
            "0.7.0; give this layer another weight_init, such as XAVIER"
        )
    (bound,) = bounds
    return WeightInitDistribution(distribution=UniformDistribution(lower=-bound, upper=bound))
