"""Visits or rewrites the nodes inside a node or a network."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, TypeVar

from dl4j_converters.network.node import Node, Unknown

if TYPE_CHECKING:
    from dl4j_converters.network.graph import Network


def walk(node: Node) -> Iterator[Node]:
    """`node` and every node inside it, but not those of an inner graph."""
    yield node
    for slot in fields(node):
        value = getattr(node, slot.name)
        for child in value if isinstance(value, tuple) else (value,):
            if isinstance(child, Node):
                yield from walk(child)


def walk_deep(node: Node) -> Iterator[Node]:
    for each in walk(node):
        yield each
        for vertex in each._inner.vertices.values() if each._inner else ():
            yield from walk_deep(vertex)


def holds(node: Node, classes: Any) -> bool:
    return any(isinstance(each, classes) for each in walk(node))


def named_nodes(network: Network, deep: bool = False) -> Iterator[tuple[str, Node]]:
    """Every node, with the name of its vertex. `deep` adds those of inner graphs."""
    for name, vertex in network.vertices.items():
        yield from ((name, node) for node in (walk_deep if deep else walk)(vertex))


def upstream(network: Network, names: Iterable[str]) -> set[str]:
    """These vertices, and every vertex and input that they depend on."""
    found = set(names)
    for name in reversed(network.order):
        if name in found:
            found.update(network.vertex_inputs[name])
    return found


def holder(vertex: Node, parameter: str) -> tuple[Node, str]:
    """The innermost vertex that a parameter belongs to, and the parameter's name there."""
    inner = next((each._inner for each in walk(vertex) if each._inner), None)
    for name, candidate in inner.vertices.items() if inner else ():
        own = parameter.removeprefix(f"{name}-")
        if own != parameter and any(each.name == own for each in candidate.parameters()):
            return holder(candidate, own)
    return vertex, parameter


NodeT = TypeVar("NodeT", bound=Node)


def rewrite(node: NodeT, change: Callable[[Any], Any]) -> NodeT:
    """A copy of `node` with `change` applied to every node in it, innermost first."""
    changed: dict[str, Any] = {}
    for slot in fields(node):
        value = getattr(node, slot.name)
        if isinstance(value, Node):
            changed[slot.name] = rewrite(value, change)
        elif isinstance(value, tuple) and value and isinstance(value[0], Node):
            changed[slot.name] = tuple(rewrite(child, change) for child in value)
        elif node._inner and value is node._inner:
            vertices = {name: rewrite(each, change) for name, each in value.vertices.items()}
            changed[slot.name] = replace(value, vertices=vertices)
    result: NodeT = change(replace(node, **changed) if changed else node)
    return result


def computation(network: Network) -> list[Any]:
    """The graph, without its names and the keys that only training reads."""

    def bare(node: Any) -> Any:
        return node if isinstance(node, Unknown) else replace(node, _extra={})

    places = {name: index for index, name in enumerate((*network.inputs, *network.order))}
    vertices = [
        (rewrite(network.vertices[name], bare), [places[each] for each in network.links[name]])
        for name in network.order
    ]
    return [vertices, [places[name] for name in network.outputs]]
