"""A model's inputs, from what its modules need and from the shapes that the user gives."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from dl4j_converters import limits
from dl4j_converters.errors import Remedy, ShapeError
from dl4j_converters.formats.bigdl.arrays import Activity
from dl4j_converters.formats.bigdl.input_hints import Need, Table, Tensor, table_of, type_with_shape
from dl4j_converters.formats.bigdl.trace import Trace
from dl4j_converters.network.graph import Network
from dl4j_converters.network.shapes import InputShapes, infer_types
from dl4j_converters.shell import shell_word


class Inputs:
    """The model's input tensors, in order, and the table that BigDL would be given them in."""

    def __init__(self, need: Need, shapes: InputShapes | None) -> None:
        self._visits = 0
        stated = _stated_count(shapes)
        self._is_count_known = all(table.length for table in self._tables(need))
        if isinstance(need, Tensor) and not need.type and stated > 1:
            need = Table()
        self._spare = max(stated - len(list(self._tensors(need))), 0)
        self._need = self._closed(need)
        tensors = list(self._tensors(self._need))
        self.names = _distinct([tensor.name for tensor in tensors])
        given = infer_types(Network(self.names, (), {}, {}), shapes).known
        self.types = {
            name: type_with_shape(given[name].shape, tensor.type) if name in given else tensor.type
            for name, tensor in zip(self.names, tensors, strict=True)
        }
        self.guessed = [name for name in self.names if name not in given]
        self._is_count_known |= bool(stated)

    def _items(self, table: Table) -> list[Need]:
        length = table.length or max([0, *table.items]) + 1
        self._visits += length
        limits.require("vertices", self._visits / 10, "it takes {} or more inputs")
        return [table.item(index) for index in range(length)]

    def _tables(self, need: Need) -> Iterator[Table]:
        if isinstance(need, Table):
            yield need
            for item in self._items(need):
                yield from self._tables(item)

    def _tensors(self, need: Need) -> Iterator[Tensor]:
        if isinstance(need, Tensor):
            yield need
        else:
            for item in self._items(need):
                yield from self._tensors(item)

    def _closed(self, need: Need) -> Need:
        """The first table of open length takes the shapes that are left over."""
        if isinstance(need, Tensor):
            return need
        items = self._items(need)
        if need.length is None:
            items, self._spare = items + [need.each] * self._spare, 0
        return table_of([self._closed(item) for item in items])

    def advice(self) -> str:
        if not self._is_count_known:
            flags = "one --input-shape SIZES for each tensor of the table that it takes"
        else:
            is_named = len(self.names) > 1
            values = (f"{name}=SIZES" if is_named else "SIZES" for name in self.guessed[:8])
            flags = " ".join(f"--input-shape {shell_word(value)}" for value in values)
        return (
            f"Pass {flags} (input_shapes= in Python), where SIZES is in BigDL's axis order without "
            "the batch axis, such as 3,224,224"
        )

    def traced(self, trace: Trace) -> Activity:
        if not self._is_count_known:
            raise ShapeError(
                f"the file does not record how many inputs it takes. {self.advice()}",
                Remedy("set", "input_shapes"),
            )
        types = {name: kind for name, kind in self.types.items() if kind}
        if missing := ", ".join(repr(name) for name in self.names if name not in types):
            raise ShapeError(
                f"the file does not record the shape of input {missing}. {self.advice()}",
                Remedy("set", "input_shapes"),
            )
        arrays = iter([trace.input(name, kind) for name, kind in types.items()])

        def filled(need: Need) -> Activity:
            if isinstance(need, Tensor):
                return next(arrays)
            return [filled(item) for item in need.items.values()]

        return filled(self._need)


def _stated_count(shapes: Any) -> int:
    if isinstance(shapes, Mapping):
        return len(shapes)
    if not isinstance(shapes, list | tuple):
        return 0
    return len(shapes) if any(isinstance(shape, list | tuple) for shape in shapes) else 1


def _distinct(wanted: Sequence[str | None]) -> tuple[str, ...]:
    names: dict[str, None] = {}
    for position, name in enumerate(wanted, start=1):
        stem = name or ("input" if len(wanted) == 1 else f"input_{position}")
        candidates = (stem if n == 1 else f"{stem}_{n}" for n in count(1))
        names[next(each for each in candidates if each not in names)] = None
    return tuple(names)
