"""Where a vertex's parameters come from, and which of them are tied."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from dl4j_converters.formats.bigdl.modules import Module, StoredTensor

Place = tuple[int, int]


@dataclass(frozen=True)
class Computed:
    """A parameter that `compute` makes from the values of `tensors`, once they are needed."""

    compute: Callable[..., Any]
    tensors: tuple[StoredTensor, ...] = ()


# A tensor stands for its values, in row-major order.
Weights = Mapping[str, StoredTensor | Computed]


def tensors_of(source: StoredTensor | Computed) -> tuple[StoredTensor, ...]:
    return source.tensors if isinstance(source, Computed) else (source,)


def values_of(source: StoredTensor | Computed) -> NDArray[Any]:
    arrays: list[Any] = [tensor.values for tensor in tensors_of(source)]
    result: NDArray[Any] = source.compute(*arrays) if isinstance(source, Computed) else arrays[0]
    return result


def identity(weights: Weights) -> Hashable:
    return tuple(
        (name, tensor.place, tensor.shape, tensor.strides)
        for name, source in weights.items()
        for tensor in tensors_of(source)
    )


def statistics(module: Module) -> list[StoredTensor]:
    found = (module.attributes.get(name) for name in ("runningMean", "runningVar"))
    return [tensor for tensor in found if isinstance(tensor, StoredTensor)]


def descendants(root: Module, ends: Container[Module] = ()) -> Iterator[Module]:
    """With those that attributes hold, some of which are copies of children."""
    stack = [root]
    while stack:
        module = stack.pop()
        yield module
        if module not in ends:
            stack += module.children
            stack += [value for value in module.attributes.values() if isinstance(value, Module)]


def stored_sizes(root: Module, known: Mapping[Module, Mapping[Place, int]]) -> dict[Place, int]:
    """By place, so that tied tensors count once. `known` has the answer for some descendants."""
    sizes: dict[Place, int] = {}
    for module in descendants(root, known):
        own = {each.place: each.size for each in (*module.parameters, *statistics(module))}
        sizes.update(known.get(module, own))
    return sizes


class Ties:
    """Knows beforehand which modules share only some of their tensors."""

    def __init__(self, root: Module) -> None:
        self._company: dict[Place, set[tuple[Place, ...]]] = defaultdict(set)
        self._users: dict[Place, list[Module]] = defaultdict(list)
        self._kinds: dict[Place, set[str]] = defaultdict(set)
        for module in descendants(root):
            # A module that holds others may repeat their tensors.
            if not any(isinstance(value, Module) for value in module.attributes.values()):
                places = tuple(each.place for each in (*module.parameters, *statistics(module)))
                for place in places:
                    self._company[place].add(places)
                    self._users[place].append(module)
                    self._kinds[place].add(module.kind)

    def is_partial(self, module: Module) -> bool:
        """Keras ties whole layers, so such a module becomes one layer for each tensor."""
        return any(len(self._company[tensor.place]) > 1 for tensor in module.parameters)

    def is_used_alike(self, module: Module, *attributes: str) -> bool:
        """Whether all modules that share its parameters agree with it on these attributes."""
        return all(
            other.attributes.get(name) == module.attributes.get(name)
            for tensor in module.parameters
            for other in self._users[tensor.place]
            for name in attributes
        )

    def joins(self, tensor: StoredTensor, *kinds: str) -> bool:
        return self._kinds[tensor.place].issuperset(kinds)
