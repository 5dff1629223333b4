"""Finds the classes in a network that are not registered."""

from __future__ import annotations

from dataclasses import dataclass

from dl4j_converters.errors import Remedy, UnsupportedError
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Node, Unknown, cautions_of, changes_output, kind_of, label
from dl4j_converters.network.traversal import named_nodes, walk_deep


@dataclass(frozen=True)
class UnknownClass:
    vertex: str
    kind: str
    name: str
    changes_output: bool

    def __str__(self) -> str:
        return f"vertex {self.vertex!r}: {self.kind} {self.name}"


def is_opaque(node: Node) -> bool:
    return any(isinstance(inner, Unknown) and changes_output(inner) for inner in walk_deep(node))


def holds_plugin(node: Node) -> bool:
    """Whether a class that the user registered is in it."""
    return any(not type(each).__module__.startswith("dl4j_converters.") for each in walk_deep(node))


def unknown_classes(network: Network) -> list[UnknownClass]:
    found = (
        UnknownClass(name, kind_of(node), label(node), changes_output(node))
        for name, node in named_nodes(network, deep=True)
        if isinstance(node, Unknown)
    )
    return list(dict.fromkeys(found))


def is_supported(network: Network) -> bool:
    return not any(unknown.changes_output for unknown in unknown_classes(network))


def require_supported(network: Network) -> None:
    lines = [f"\n  {unknown}" for unknown in unknown_classes(network) if unknown.changes_output]
    if lines:
        raise UnsupportedError(
            f"these classes are not supported:{''.join(lines)}\n"
            "Their logic is Java code, which the file does not hold. Write each in a Python file, "
            "with dl4j_import.register, and pass that as --plugin FILE. "
            "`dl4j-import inspect MODEL --skeleton FILE` starts the file for you.",
            Remedy("set", "plugin"),
        )


def cautions(network: Network) -> list[str]:
    found = (
        f"vertex {name!r}: {message}"
        for name, node in named_nodes(network, deep=True)
        for message in cautions_of(node)
    )
    return list(dict.fromkeys(found))
