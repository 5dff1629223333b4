"""A network's structure, and the order in which DL4J visits it."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from dl4j_converters.errors import FileFormatError
from dl4j_converters.network.node import Vertex
from dl4j_converters.network.structure import link_faults, listed
from dl4j_converters.network.types import Shape


@dataclass(frozen=True, eq=False)
class Network:
    """The structure of a DL4J model, without its parameters.

    It is a ComputationGraph, or a MultiLayerNetwork as a chain of layer vertices. You get one from
    `read` or from a `GraphBuilder`, and can pass it wherever a source is taken. Networks never
    change, and compare by value. Only `order` and these attributes are public.

    Attributes:
        inputs: The names of the inputs, in order.
        outputs: The names of the vertices that are outputs, in order.
        vertices: Each `Vertex`, by its name.
    """

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    vertices: Mapping[str, Vertex]
    vertex_inputs: Mapping[str, tuple[str, ...]]
    stored_order: tuple[str, ...] | None = None
    is_sequential: bool = False
    dtype: str = "float32"
    seed: int = 0
    # The other keys at the top of the configuration, folded to lower case.
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    spellings: Mapping[str, str] = field(default_factory=dict, repr=False)
    # What a builder was told; no file holds it.
    input_shapes: Mapping[str, Shape] = field(default_factory=dict, repr=False)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self._value() == other._value()

    def __hash__(self) -> int:
        return hash((self.inputs, self.outputs, frozenset(self.vertices)))

    def __deepcopy__(self, memo: object) -> Network:
        """Nothing in it changes, so a copy can share all of it."""
        return self

    def _value(self) -> tuple[Any, ...]:
        graph = (self.inputs, self.outputs, dict(self.vertices), self.links, self.order)
        return (*graph, self.is_sequential, self.dtype, dict(self.settings))

    @property
    def is_truncated(self) -> bool:
        return str(self.settings.get("backproptype")).lower() == "truncatedbptt"

    @cached_property
    def links(self) -> dict[str, tuple[str, ...]]:
        return {name: tuple(self.vertex_inputs.get(name, ())) for name in self.vertices}

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The vertices' names in the order that DL4J runs them and stores their parameters.

        It raises `FileFormatError` if the graph has no such order, as with a cycle.
        """
        if faults := list(link_faults(self.inputs, self.outputs, self.links)):
            raise FileFormatError(listed(faults))
        computed = _java_order(self)
        if self.stored_order is None:
            return computed
        stored = tuple(name for name in self.stored_order if name not in self.inputs)
        _check_stored_order(self, stored)
        return stored


def _check_stored_order(network: Network, stored: Sequence[str]) -> None:
    if sorted(stored) != sorted(network.vertices):
        raise FileFormatError("topologicalOrderStr does not list each vertex exactly once")
    done = set(network.inputs)
    for name in stored:
        if not done.issuperset(network.vertex_inputs[name]):
            raise FileFormatError(f"topologicalOrderStr puts {name!r} before one of its inputs")
        done.add(name)


def _java_order(network: Network) -> tuple[str, ...]:
    """Kahn's algorithm as ComputationGraph.calculateIndices runs it."""
    names = [*network.inputs, *network.vertices]
    numbers = {name: number for number, name in enumerate(names)}
    waiting = {name: set(network.vertex_inputs[name]) for name in network.vertices}
    consumers: dict[str, list[int]] = {name: [] for name in names}
    for name, sources in waiting.items():
        for source in sources:
            consumers[source].append(numbers[name])
    queue = deque(network.inputs)
    order = []
    while queue:
        done = queue.popleft()
        for number in java_hash_order(consumers[done]):
            name = names[number]
            waiting[name].remove(done)
            if not waiting[name]:
                order.append(name)
                queue.append(name)
    return tuple(order)


def java_hash_order(numbers: Sequence[int]) -> list[int]:
    """The order in which Java 8+ iterates a HashSet<Integer> that was filled with `numbers`."""
    capacity = 16
    for count, number in enumerate(numbers, start=1):
        # A ninth entry in one bucket grows a table that is too small to hold trees.
        if capacity < 64 and sum((other - number) % capacity == 0 for other in numbers[:count]) > 8:
            capacity *= 2
        if count > 0.75 * capacity:
            capacity *= 2
    return sorted(numbers, key=lambda number: (number ^ (number >> 16)) % capacity)
