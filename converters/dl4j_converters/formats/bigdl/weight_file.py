"""The separate weight file that `saveModule(path, weightPath)` writes."""

from __future__ import annotations

import hashlib
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.errors import FileFormatError, UnsupportedError

Storages = dict[int, NDArray[Any]]
WEIGHTS_MAGIC = (3721).to_bytes(4)
_HEADER, _STORAGE_HEADER, _FOOTER = map(struct.Struct, (">ii", ">iii", ">i16s"))
_DTYPES = {0: ">f4", 1: ">f8"}


def read_weight_file(data: bytes) -> Storages:
    """The storages by id, as views of `data`."""
    if len(data) < _HEADER.size + _FOOTER.size or not data.startswith(WEIGHTS_MAGIC):
        raise FileFormatError(
            "it is not a BigDL weight file; pass the second file that saveModule wrote"
        )
    body = memoryview(data)[: -_FOOTER.size]
    digest = hashlib.md5(body, usedforsecurity=False).digest()
    if _FOOTER.unpack_from(data, len(body)) != (len(digest), digest):
        raise FileFormatError(
            "its MD5 checksum does not match its content, so it is cut short or damaged; copy or "
            "save it again"
        )
    storages, position = {}, _HEADER.size
    for _ in range(_HEADER.unpack_from(body)[1]):
        _require(_STORAGE_HEADER.size, len(body) - position)
        identity, code, count = _STORAGE_HEADER.unpack_from(body, position)
        if code not in _DTYPES:
            raise UnsupportedError(
                f"a storage has the type code {code}; only float and double weights are supported"
            )
        position += _STORAGE_HEADER.size
        _require(count * np.dtype(_DTYPES[code]).itemsize, len(body) - position)
        storages[identity] = np.frombuffer(body, _DTYPES[code], count, position)
        position += storages[identity].nbytes
    return storages


def _require(declared: int, remaining: int) -> None:
    if not 0 <= declared <= remaining:
        raise FileFormatError(f"it is damaged: {declared} bytes are declared, {remaining} remain")
