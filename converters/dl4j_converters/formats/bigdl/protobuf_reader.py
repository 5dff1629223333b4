"""Turns a file's protobuf messages into a tree of modules."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from dl4j_converters import limits
from dl4j_converters.errors import FileFormatError, Remedy
from dl4j_converters.formats.bigdl.modules import Module, StoredTensor, inside
from dl4j_converters.formats.bigdl.schema import parse_module
from dl4j_converters.formats.bigdl.weight_file import Storages
from dl4j_converters.network.types import Shape

_STORAGES = b"global_storage"
_EMPTY_STORAGE = -1
_MOST_AXES = 32
# Each level of nesting parses its content again. Up to this many bytes, that costs nothing.
_CHEAP_BYTES = 1 << 28


@dataclass(frozen=True)
class Model:
    root: Module
    dtype: str
    # All of 2.x writes one version number, so those releases cannot be told apart.
    release: str
    # The number of values in all storages, and the ids of those that tensors name in vain.
    stored_count: int
    missing_storages: frozenset[int]
    # Warnings that come from the other files in its folder.
    remarks: tuple[str, ...] = ()

    @property
    def lacks_weights(self) -> bool:
        return bool(self.missing_storages)


def read_model(data: bytes, weight_file: Storages | None = None) -> Model:
    size, message = len(data), parse_module(data)
    del data
    if not message.version:
        # Protobuf has no end mark, but the version follows all that the output depends on.
        raise FileFormatError("the BigDL model is cut short; copy or save it again")
    storages = dict(_own_storages(message))
    if storages and weight_file is not None:
        raise FileFormatError(
            "it holds its own weights; leave --weights (weights=) out",
            Remedy("omit", "weights"),
        )
    reader = _Reader(storages or weight_file or {}, size)
    root = reader.tree(message)
    if reader.missing and (storages or weight_file is not None):
        raise FileFormatError(
            "some of its tensors have no numbers, so it is damaged; copy or save it again"
            if storages
            else "the weight file lacks some of its tensors; pass the one that the same call of "
            "saveModule wrote"
        )
    is_double = root.attributes.get("module_numerics", ()) in (("Double",), ("Double", "Double"))
    is_double |= any(storage.itemsize == 8 for storage in reader.storages.values())
    return Model(
        root,
        "float64" if is_double else "float32",
        "2.x" if root.release >= (2, 0) else _text(message.version),
        sum(storage.size for storage in reader.storages.values()),
        frozenset(reader.missing),
    )


def _text(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def _own_storages(root: Any) -> Iterator[tuple[int, NDArray[Any]]]:
    for attribute in root.attributes:
        for entry in attribute.value.table.entries if attribute.key == _STORAGES else ():
            storage = entry.value.tensor.storage
            yield storage.id, _numbers(storage)


def _numbers(storage: Any) -> NDArray[Any]:
    """Empty for a storage of another type, which no supported module reads."""
    parts, dtype = (storage.doubles, "<f8") if storage.doubles else (storage.floats, "<f4")
    data = b"".join(parts)
    if len(data) % np.dtype(dtype).itemsize:
        raise FileFormatError(f"it is damaged: a storage of {len(data)} bytes ends inside a number")
    return np.frombuffer(data, dtype)


class _Reader:
    def __init__(self, storages: Storages, file_size: int) -> None:
        self.storages, self.missing = storages, set[int]()
        self._file_size, self._parsed_bytes, self._module_count = file_size, 0, 0
        # A list in place of recursion, so that Sequentials can nest to any depth.
        self._unfilled: list[tuple[Module, Any, int]] = []

    def tree(self, message: Any) -> Module:
        root = self._module(message, None, 0)
        while self._unfilled:
            module, message, depth = self._unfilled.pop()
            with inside(module):
                self._fill(module, message, depth)
        return root

    def _module(self, message: Any, parent: Module | None, depth: int) -> Module:
        class_name, name = _text(message.class_name), _text(message.name)
        if not class_name:
            raise FileFormatError("it is cut short or damaged: a module names no class")
        stand_in = class_name.rpartition(".")[2] + _text(message.name_postfix)
        module = Module(class_name, name or stand_in, parent, bool(name), message.id)
        self._module_count += 1
        limits.require("vertices", self._module_count, "it has {} or more modules")
        depth += not (parent and parent.kind == module.kind == "Sequential")
        limits.require("nesting", depth, "its modules are nested {} deep")
        self._unfilled.append((module, message, depth))
        return module

    def _inner(self, data: bytes, parent: Module, depth: int) -> Module:
        self._parsed_bytes += len(data)
        if self._parsed_bytes > _CHEAP_BYTES:
            ratio = self._parsed_bytes / self._file_size
            limits.require("inflation_ratio", ratio, "its nested modules are {} times its size")
        return self._module(parse_module(data), parent, depth)

    def _fill(self, module: Module, message: Any, depth: int) -> None:
        module.release = _release(module, _text(message.version))
        module.sources = tuple(map(_text, message.sources))
        module.input_shapes = _shapes(message.input_shape)
        module.children = [self._inner(child, module, depth) for child in message.children]
        module.attributes = {
            _text(entry.key): self._value(entry.value, module, depth)
            for entry in message.attributes
            if entry.key != _STORAGES
        }
        # A container only repeats its descendants' tensors.
        if not module.children:
            old_style = [getattr(message, n) for n in ("weight", "bias") if message.HasField(n)]
            tensors = (self._tensor(each, module) for each in message.parameters or old_style)
            module.parameters = tuple(filter(None, tensors))
        if module.kind == "SpatialSeparableConvolution" and not module.parameters:
            # 0.5 has them only as attributes.
            names = ("depthWeight", "pointWeight", "bias")
            module.parameters = tuple(module.get(name, StoredTensor) for name in names)
        # Zoo never trains these, and so does not list them as parameters.
        if module.kind in ("InternalConstant", "WordEmbedding"):
            table = module.get("embeddingMatrix", dict, {}).get("weight")
            tensor = module.attributes.get("data", table)
            module.parameters = (tensor,) if isinstance(tensor, StoredTensor) else ()

    def _value(self, message: Any, module: Module, depth: int) -> Any:
        """None for null, and for what does not change the output, such as a regularizer."""
        for field, value in message.ListFields():
            match field.name:
                case "module":
                    return self._inner(value, module, depth)
                case "table":
                    entries = value.entries
                    return {_text(e.key): self._value(e.value, module, depth) for e in entries}
                case "array":
                    arrays = value.ListFields()
                    return tuple(self._item(f.name, v, module) for f, all_ in arrays for v in all_)
                case "data_format":
                    return "NHWC" if value else "NCHW"
            return self._item(field.name, value, module)
        return None

    def _item(self, kind: str, value: Any, module: Module) -> Any:
        if kind == "tensor":
            return self._tensor(value, module)
        return _text(value) if kind == "text" else value

    def _tensor(self, message: Any, module: Module) -> StoredTensor | None:
        if message.kind:
            module.is_quantized = True
            return None
        shape, strides = tuple(message.sizes), tuple(message.strides)
        identity, start = message.storage.id, message.offset - 1
        if identity == _EMPTY_STORAGE or not (shape or message.is_scalar) or 0 in shape:
            return None
        if len(shape) != len(strides) or len(shape) > _MOST_AXES or min(start, *shape, *strides, 0):
            raise FileFormatError(
                f"a tensor cannot have the sizes {list(shape[:8])}, the strides "
                f"{list(strides[:8])} and the offset {message.offset}"
            )
        storage = self.storages.get(identity)
        if storage is None:
            self.missing.add(identity)
        values = None if storage is None else _view(storage, start, shape, strides)
        return StoredTensor(shape, strides, (identity, start), values)


def _view(
    storage: NDArray[Any], start: int, shape: tuple[int, ...], strides: tuple[int, ...]
) -> NDArray[Any]:
    last = start + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    needed = max(last + 1, math.prod(shape))
    if needed > storage.size:
        raise FileFormatError(
            f"a tensor of sizes {list(shape)} needs a storage of {needed} numbers, but its storage "
            f"holds {storage.size} floats or doubles"
        )
    return as_strided(storage[start:], shape, [stride * storage.itemsize for stride in strides])


def _release(module: Module, version: str) -> tuple[int, int]:
    if ".dllib." in module.class_name:
        return (2, 0)
    stated = re.match(r"0\.(\d{1,3})\.", version)
    return (0, int(stated[1]) if stated else 13)


def _shapes(message: Any) -> tuple[Shape, ...]:
    """Without the batch axis."""
    if message.sizes:
        return (tuple(size if size > 0 else None for size in message.sizes[1:]),)
    return tuple(shape for part in message.parts for shape in _shapes(part))
