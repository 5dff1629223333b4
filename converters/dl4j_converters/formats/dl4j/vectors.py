"""A stored parameter vector, whose length is known before any of its values is read."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters import limits, progress
from dl4j_converters.containers.entries import Entry
from dl4j_converters.containers.signatures import refuse_placeholder
from dl4j_converters.containers.stream import CHUNK_BYTES, DataStream
from dl4j_converters.errors import FileFormatError
from dl4j_converters.nd4j_arrays import StoredArray, read_header, read_values

_PIECE_VALUES = CHUNK_BYTES // 4


class StoredVector:
    """Reads an entry whole or, sliced like the array that it holds, in parts.

    Parts are best asked for in order: going back starts the entry again.
    """

    def __init__(self, entry: Entry, stack: ExitStack) -> None:
        self._entry, self._file = entry, stack.enter_context(ExitStack())
        with entry.guarded():
            refuse_placeholder(entry.head())
            self._start()
            shape = self._header.shape
            if self._header.size not in (0, 1, *shape):
                raise self._wrong_kind(self._header.buffer.dtype)
            limits.require("parameters", self._header.size, "it holds {} values")
        self.size = self._header.size
        plain = self._header.plain_dtype
        # Only a plain vector can be read in parts, and has a type before it is read.
        self.is_plain = plain is not None and np.dtype(plain).kind == "f"
        self.dtype = np.dtype(plain)
        # Where NaN or infinite values were seen: each piece's offset, and a bit for each value.
        self._spoilt: dict[int, NDArray[Any]] = {}
        self._seen = 0

    @property
    def outline(self) -> StoredArray:
        """The array's header and shape, with no values behind it."""
        shape = self._header.shape if self.size else (0,)
        return StoredArray(np.broadcast_to(0.0, shape), self._header.mode, self._header.info)

    def whole(self) -> NDArray[Any]:
        with self._entry.guarded():
            values = read_values(self._stream, self._header).values
            if values.dtype.kind != "f":
                raise self._wrong_kind(values.dtype.name)
            self._entry.finish(self._stream)
        return values.reshape(-1)

    def __getitem__(self, part: slice) -> NDArray[Any]:
        start, stop, _ = part.indices(self.size)
        values = np.empty(stop - start, self.dtype)
        with self._entry.guarded():
            self._go_to(start)
            for offset in range(0, values.size, _PIECE_VALUES):
                self._read_into(values[offset : offset + _PIECE_VALUES])
        return values

    def finish(self) -> None:
        """Read whatever no part has covered, so that the checksum is tested."""
        if self._seen < self.size:
            with self._entry.guarded():
                self._go_to(self.size)

    def is_spoilt(self, start: int, stop: int) -> bool:
        """Whether a part that was read holds NaN or infinite values."""
        return any(
            np.unpackbits(bits)[max(start - offset, 0) : stop - offset].any()
            for offset, bits in self._spoilt.items()
            if offset < stop and start < offset + 8 * bits.size
        )

    def _start(self) -> None:
        self._file.close()
        self._stream = DataStream(self._file.enter_context(self._entry.open()), self._entry.size)
        self._header, self._position = read_header(self._stream), 0

    def _go_to(self, position: int) -> None:
        if position < self._position:
            self._start()
        while self._position < position:
            self._read_into(np.empty(min(position - self._position, _PIECE_VALUES), self.dtype))

    def _read_into(self, values: NDArray[Any]) -> None:
        progress.report("Reading parameters", self._position, self.size)
        values[:] = np.frombuffer(self._stream.take(values.nbytes), self.dtype.newbyteorder(">"))
        start, self._position = self._position, self._position + values.size
        if self._position > self._seen:
            self._seen = self._position
            if not (is_finite := np.isfinite(values)).all():
                self._spoilt[start] = np.packbits(~is_finite)
            if self._seen == self.size:
                self._entry.finish(self._stream)

    def _wrong_kind(self, dtype: str) -> FileFormatError:
        return FileFormatError(
            f"parameters are one row of floating-point numbers, not {dtype} of shape "
            f"{list(self._header.shape)}"
        )
