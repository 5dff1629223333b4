"""Runs a tree of modules on shapes, and collects the flat graph of what they compute.

Tables exist only here: containers and table modules route arrays, and leave no vertex.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from dl4j_converters import limits
from dl4j_converters.errors import ShapeError, UnsupportedError
from dl4j_converters.formats.bigdl.arrays import Activity, Array, as_array, batch_error, leaves
from dl4j_converters.formats.bigdl.in_place import Buffers
from dl4j_converters.formats.bigdl.modules import Module, inside
from dl4j_converters.formats.bigdl.weights import Place, Ties, Weights, identity, tensors_of
from dl4j_converters.network.node import Operation, checked_output_type
from dl4j_converters.network.registry import is_built_in
from dl4j_converters.network.types import Shape, TensorType
from dl4j_converters.nodes.traced import TracedVertex

Function = TypeVar("Function", bound=Callable[..., Activity])
_MOST_AXES = 8
# BigDL keeps a tensor in one Java array.
_MOST_VALUES = 1 << 31


@dataclass(frozen=True)
class Translator:
    function: Callable[[Trace, Module, Any], Activity]
    takes_table: bool
    keeps_shape: bool


TRANSLATORS: dict[str, Translator] = {}


def translates(
    *kinds: str, takes_table: bool = False, keeps_shape: bool = False
) -> Callable[[Function], Function]:
    """Register `function(trace, module, x)`. `x` is one Array, unless it may be a table."""

    def add(function: Function) -> Function:
        TRANSLATORS.update(dict.fromkeys(kinds, Translator(function, takes_table, keeps_shape)))
        return function

    return add


class Trace:
    def __init__(self, root: Module, dtype: str, find: Callable[[Module], Translator]) -> None:
        self.dtype, self.ties, self.buffers = dtype, Ties(root), Buffers()
        self.vertices: dict[str, TracedVertex] = {}
        self.links: dict[str, tuple[str, ...]] = {}
        self.weights: dict[str, Weights] = {}
        self.results: dict[Module, Activity] = {}
        # The Keras-style layer that is running, whose name its unnamed modules take.
        self.layer: Module | None = None
        self._find, self._steps = find, 0
        self._warnings: dict[str, None] = {}
        self._last_results: dict[Hashable, tuple[Module, Array]] = {}
        self._name_counts: dict[str, int] = {}
        self._owners: dict[Hashable, list[str]] = defaultdict(list)

    def input(self, name: str, kind: TensorType) -> Array:
        name = self._fresh(name)
        return Array(name, _checked(kind), name)

    def run(self, module: Module, x: Activity) -> Activity:
        with inside(module):
            self.count(1)
            translator = self._find(module)
            result = translator.function(self, module, x if translator.takes_table else as_array(x))
            if module.id and isinstance(result, Array) and not module.children:
                result = self._in_own_memory(module, x, result, translator.keeps_shape)
            self.finish(module, result)
        return result

    def finish(self, module: Module, result: Activity) -> None:
        if isinstance(result, list):
            self.count(sum(1 for _ in leaves(result)))
        self.results[module] = result

    def _in_own_memory(self, module: Module, x: Activity, y: Array, may_overlap: bool) -> Array:
        """A module that is used twice, as 0.4 allows, writes both results into one tensor."""
        key = (module.id, module.class_name, module.name)
        first, earlier = self._last_results.get(key, (module, y))
        # MapTable runs one module of the file many times, but BigDL runs copies of it.
        given = set() if first is module else {each.buffer for each in leaves(x)}
        if given and y.buffer not in given:
            if earlier.buffer in given and not may_overlap:
                raise UnsupportedError(
                    "it is given its own output, which BigDL overwrites while reading it; use a "
                    "second module with the same weights"
                )
            y = self.buffers.write(module, y, earlier)
        self._last_results[key] = (module, y)
        return y

    def count(self, steps: int) -> None:
        """Tables multiply the work, so a small file can ask for a large graph."""
        self._steps += steps
        limits.require("vertices", self._steps / 4, "it unrolls into {} or more layers")

    def add(
        self,
        module: Module,
        operation: Operation,
        *inputs: Array,
        shape: Shape | None = None,
        rows: int | None = None,
        weights: Weights | None = None,
        role: str | None = None,
        like: Array | None = None,
        broadcasts: bool = False,
    ) -> Array:
        """Add a vertex. `shape` and `rows` default to what the operation says of itself.

        `like` is a last input of which only the sizes are used. An operation that `broadcasts`
        can give one row of a fixed array to each example.
        """
        is_fixed = all(x.is_fixed for x in inputs)
        if not is_fixed and any(
            x.is_fixed and (x.type.rows != 1 or not broadcasts) for x in inputs
        ):
            raise batch_error("it pairs the rows of a parameter or constant with the examples")
        self.count(1 + len(inputs))
        arrays = [*(self.buffers.read(module, x) for x in inputs), *filter(None, [like])]
        takes = tuple(x.type for x in arrays)
        gives = checked_output_type(operation, takes) if shape is None else _like(takes[0], shape)
        gives = _checked(replace(gives, rows=rows or takes[0].rows, indices=None))
        name = self._name(module, role)
        self.links[name] = tuple(x.name for x in arrays)
        self.vertices[name] = TracedVertex(
            operation=operation, module_class=module.simple_name, takes=takes, gives=gives
        )
        if weights:
            self._hold(name, weights)
        return Array(name, gives, name, is_fixed=is_fixed)

    def warn(self, module: Module, message: str) -> None:
        self._warnings[f"module {module.path!r}: {message}"] = None

    def warnings(self) -> Iterator[str]:
        yield from self._warnings
        yield from self.buffers.surprises
        users: dict[Place, dict[str, None]] = defaultdict(dict)
        for name, weights in self.weights.items():
            for tensor in (each for source in weights.values() for each in tensors_of(source)):
                users[tensor.place][name] = None
        for names in dict.fromkeys(tuple(names) for names in users.values() if len(names) > 1):
            yield (
                f"{', '.join(map(repr, names))} share weights, but use them in ways that no one "
                "Keras layer can; outputs are exact, but training will move their copies apart"
            )

    def _name(self, module: Module, role: str | None) -> str:
        stem = self.layer.name if self.layer and not module.is_named else module.name
        if role is None and stem != module.name and stem in self._name_counts:
            role = module.simple_name
        return self._fresh(f"{stem}_{role}" if role else stem)

    def _fresh(self, stem: str) -> str:
        name = stem
        while name in self._name_counts:
            self._name_counts[stem] += 1
            name = f"{stem}_{self._name_counts[stem]}"
        self._name_counts[name] = 1
        return name

    def _hold(self, name: str, weights: Weights) -> None:
        """The same operation on the same tensors becomes a second call of one Keras layer."""
        vertex, key = self.vertices[name], identity(weights)
        for owner in self._owners[key] if key and is_built_in(type(vertex.operation)) else ():
            if _settings(self.vertices[owner].operation) == _settings(vertex.operation):
                self.vertices[owner] = replace(self.vertices[owner], owner=owner)
                self.vertices[name] = replace(vertex, owner=owner, is_owner=False)
                return
        self._owners[key].append(name)
        self.weights[name] = weights


def _settings(operation: Operation) -> tuple[type, Mapping[str, Any]]:
    """Explicit padding is a layer of its own, and a table is the same in both directions."""
    return type(operation), {**vars(operation), "padding": None, "reverse": None}


def _like(kind: TensorType, shape: Shape) -> TensorType:
    """Three axes are a channels-first image, unless they were channels-last already."""
    is_same_rank = len(shape) == len(kind.shape)
    return TensorType(shape, kind.channels_last if is_same_rank else len(shape) > 3)


def _checked(kind: TensorType) -> TensorType:
    sizes = [size for size in kind.shape if size is not None]
    values = TensorType((*sizes, kind.rows)).size or 0
    if len(kind.shape) > _MOST_AXES or min(sizes, default=1) < 1 or values >= _MOST_VALUES:
        raise ShapeError(f"a tensor cannot have the shape {kind}")
    # BigDL's sequences are always [batch, time, features].
    is_last = len(kind.shape) == 2 or (kind.channels_last and len(kind.shape) > 2)
    return replace(kind, channels_last=is_last)
