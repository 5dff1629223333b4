"""A BigDL module as the file holds it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from dl4j_converters.errors import FileFormatError, ModelError, located, outermost_place
from dl4j_converters.network.types import Shape

_PACKAGE = r"com\.intel\.analytics\.bigdl\.(?:dllib\.)?"
# BigDL 2 took over Analytics Zoo's classes.
_ZOO = r"com\.intel\.analytics\.(?:zoo\.pipeline\.api|bigdl\.dllib)\."
_ZOO_KERAS = _ZOO + r"(?:keras2?|keras2?\.layers|keras\.models|(?:keras\.)?autograd|net)\."
# Zoo's classes that compute for themselves, besides those named Internal.
ZOO_MODULES = ("WordEmbedding", "LambdaTorch", "GraphNet")
_PLAIN = re.compile(
    rf"(?:{_PACKAGE}nn\.|{_ZOO_KERAS}(?:internal\.)?(?=Internal|(?:{'|'.join(ZOO_MODULES)})$))(\w+)"
)
_KERAS_STYLE = re.compile(rf"(?:{_PACKAGE}nn\.(?:keras|internal)\.|{_ZOO_KERAS}(?<!net\.))\w+")
# Not a class of BigDL's: the kind of every Keras-style layer and model.
KERAS_STYLE = "Keras-style"
_REQUIRED: Any = object()


@dataclass(frozen=True, eq=False)
class StoredTensor:
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    # The storage's id and the offset in it. Tied weights have the same.
    place: tuple[int, int]
    # None if the numbers are in a weight file that was not given.
    values: NDArray[Any] | None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def has_shape(self, shape: tuple[int, ...]) -> bool:
        """Axes of size 1 do not count."""
        return [n for n in self.shape if n != 1] == [n for n in shape if n != 1]

    def part(self, index: int, count: int) -> StoredTensor:
        """One of `count` items along the first axis that is longer than 1."""
        if count == 1:
            return self
        axis, (storage, offset) = self.shape.index(count), self.place
        place = (storage, offset + index * self.strides[axis])
        values = None if self.values is None else self.values[(0,) * axis + (index,)]
        return StoredTensor(self.shape[axis + 1 :], self.strides[axis + 1 :], place, values)


@dataclass(eq=False)
class Module:
    class_name: str
    name: str
    parent: Module | None = field(default=None, repr=False)
    is_named: bool = False
    # A module that is used twice is written twice, with the same number here.
    id: int = 0
    # The release that wrote it, as (major, minor).
    release: tuple[int, int] = (0, 0)
    children: list[Module] = field(default_factory=list, repr=False)
    attributes: Mapping[str, Any] = field(default_factory=dict, repr=False)
    parameters: tuple[StoredTensor, ...] = field(default=(), repr=False)
    is_quantized: bool = False
    # In a graph, the names of the modules that feed it.
    sources: tuple[str, ...] = ()
    # Only Keras-style modules record them.
    input_shapes: tuple[Shape, ...] = ()
    # The name of a class in BigDL's `nn` package or of one of Zoo's own modules, KERAS_STYLE, or
    # else the full class name.
    kind: str = field(init=False)

    def __post_init__(self) -> None:
        if plain := _PLAIN.fullmatch(self.class_name):
            self.kind = plain[1]
        elif _KERAS_STYLE.fullmatch(self.class_name):
            self.kind = KERAS_STYLE
        else:
            self.kind = self.class_name if "." in self.class_name else f".{self.class_name}"

    @property
    def simple_name(self) -> str:
        return self.class_name.rpartition(".")[2]

    @property
    def lineage(self) -> list[Module]:
        """From the root down to this module."""
        modules = [self]
        while parent := modules[-1].parent:
            modules.append(parent)
        return modules[::-1]

    @property
    def path(self) -> str:
        return "/".join(module.name for module in self.lineage)

    def get(self, name: str, kind: Any, default: Any = _REQUIRED) -> Any:
        """An attribute. Only one that some releases do not write should have a default."""
        value = self.attributes.get(name)
        if value is None and default is not _REQUIRED:
            return default
        if value is None:
            raise FileFormatError(f"it lacks its attribute {name}; save the model again")
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise FileFormatError(
                f"attribute {name} must be of type {kind.__name__}, not {repr(value)[:60]}"
            )
        return value

    def integer(self, name: str, default: Any = _REQUIRED, least: float = -math.inf) -> int:
        value: int = self.get(name, int, default)
        if value < least:
            raise FileFormatError(f"attribute {name} must be {least} or more, not {value}")
        return value

    def sizes(self, *names: str, least: int = 1) -> tuple[int, ...]:
        return tuple(self.integer(name, least=least) for name in names)

    def integers(self, name: str, count: int = 0, least: float = -math.inf) -> tuple[int, ...]:
        values: tuple[int, ...] = self.get(name, tuple)
        is_sound = all(type(value) is int and value >= least for value in values)
        if not is_sound or not values or len(values) != (count or len(values)):
            raise FileFormatError(f"attribute {name} cannot be {repr(list(values))[:60]}")
        return values

    def number(self, name: str, default: Any = _REQUIRED) -> float:
        value = float(self.get(name, float, default))
        if math.isnan(value):
            raise FileFormatError(f"attribute {name} is NaN")
        return value

    def flag(self, name: str, default: Any = _REQUIRED) -> bool:
        return bool(self.get(name, bool, default))

    def module(self, name: str) -> Module:
        inner: Module = self.get(name, Module)
        return inner

    def is_channels_last(self, name: str = "format") -> bool:
        return bool(self.get(name, str, "NCHW") == "NHWC")

    def tensors(self, *shapes: tuple[int, ...]) -> tuple[StoredTensor, ...]:
        """The parameters, which must have these shapes."""
        found = [tensor.shape for tensor in self.parameters]
        if len(found) != len(shapes) or not all(
            map(StoredTensor.has_shape, self.parameters, shapes)
        ):
            raise FileFormatError(
                f"its attributes call for parameters of shapes {[list(s) for s in shapes]}, but "
                f"it holds {[list(shape) for shape in found]}"
            )
        return self.parameters

    def kernel_and_bias(
        self, kernel: tuple[int, ...], bias: tuple[int, ...], has_bias: bool
    ) -> tuple[StoredTensor, ...]:
        """The kernel and, with `has_bias`, the bias, which must have these shapes."""
        return self.tensors(kernel, bias) if has_bias else self.tensors(kernel)


@contextmanager
def inside(module: Module) -> Iterator[None]:
    """Put the module's path in front of an error that no module within it has claimed."""
    try:
        yield
    except ModelError as error:
        if outermost_place(error).startswith("module "):
            raise
        with located(f"module {module.path!r} ({module.simple_name})"):
            raise
