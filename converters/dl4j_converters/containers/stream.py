"""Java's DataInputStream: big-endian numbers and length-prefixed strings."""

from __future__ import annotations

import struct
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters import progress
from dl4j_converters.errors import FileFormatError

JAVA_OBJECT_MAGIC = b"\xac\xed"
# Small enough to stay in the processor's cache between unpacking, checking and converting.
CHUNK_BYTES = 1 << 18
_SLOW_BYTES = 1 << 22


class DataStream:
    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file = file
        self.remaining = size

    def take(self, count: int) -> bytes:
        self.require(count)
        data = self._file.read(count)
        if len(data) < count:
            raise FileFormatError(f"it is cut short, {count - len(data)} or more bytes early")
        self.remaining -= count
        return data

    def skip(self, count: int) -> None:
        for start in range(0, count, CHUNK_BYTES):
            self.take(min(count - start, CHUNK_BYTES))

    def int32(self) -> int:
        return int.from_bytes(self.take(4), signed=True)

    def int64(self) -> int:
        return int.from_bytes(self.take(8), signed=True)

    def float64(self) -> float:
        return float(struct.unpack(">d", self.take(8))[0])

    def boolean(self) -> bool:
        return self.take(1) != b"\0"

    def utf(self) -> str:
        return self.take(int.from_bytes(self.take(2))).decode("utf-8", "replace")

    def values(self, dtype: str, count: int) -> NDArray[Any]:
        """Reads in pieces, so that the result is the only large allocation."""
        stored = np.dtype(dtype).newbyteorder(">")
        self.require(count * stored.itemsize)
        result = np.empty(count, dtype)
        step = CHUNK_BYTES // stored.itemsize
        for start in range(0, count, step):
            if result.nbytes > _SLOW_BYTES:
                progress.report("Reading parameters", start, count)
            part = result[start : start + step]
            part[:] = np.frombuffer(self.take(part.nbytes), stored)
        return result

    def require(self, count: int) -> None:
        if not 0 <= count <= self.remaining:
            raise FileFormatError(
                f"it is cut short or damaged: {count} bytes are declared, {self.remaining} remain; "
                "copy or save it again"
            )
