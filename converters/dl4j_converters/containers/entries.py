"""A file, or a zip's entry, as bytes that can be read more than once."""

from __future__ import annotations

import io
import mmap
import os
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast

from dl4j_converters.containers import inflating
from dl4j_converters.containers.signatures import HEAD_BYTES, refuse_bulky
from dl4j_converters.containers.stream import DataStream
from dl4j_converters.errors import FileFormatError, located

FileSource = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]
_IN_MEMORY_BYTES = 16 << 20


@dataclass(frozen=True)
class Entry:
    name: str
    size: int
    open: Callable[[], IO[bytes]]
    # Its size in the file that the user gave, if it is compressed there.
    packed_size: int | None = None

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turns a failure to read it into a refusal that names it."""
        with located(self.name):
            try:
                yield
            except inflating.UNPACKING_ERRORS as error:
                cause = str(error) or "it is cut short"
                raise FileFormatError(f"it cannot be read ({cause}); copy the file again") from None

    @contextmanager
    def stream(self) -> Iterator[DataStream]:
        with self.guarded(), self.open() as file:
            yield (stream := DataStream(file, self.size))
            self.finish(stream)

    def finish(self, stream: DataStream) -> None:
        """Reads what is left, since a zip's checksum is tested only at the entry's end."""
        self.check_inflation(stream.remaining)
        stream.skip(stream.remaining)

    def check_inflation(self, size: int) -> None:
        if self.packed_size is not None:
            inflating.check_inflation(size, self.packed_size)

    def head(self, size: int = HEAD_BYTES) -> bytes:
        with self.guarded(), self.open() as file:
            return file.read(size)

    def pieces(self) -> Iterator[bytes]:
        with self.guarded(), self.open() as file:
            yield from inflating.pieces_of(file)

    def read(self) -> bytes:
        with self.stream() as stream:
            self.check_inflation(self.size)
            return stream.take(self.size)


def source_name(source: Any) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fspath(name) if isinstance(name, str | os.PathLike) else ""


def loose_file(source: FileSource) -> Entry:
    """The file's content, unpacked if it is a gzip."""
    return without_gzip(stored_file(source))


def stored_file(source: FileSource) -> Entry:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        try:
            if path.is_file():
                path.open("rb").close()
                return replace(file_entry(path), name="")
            # A pipe has no size, and can be read only once.
            with path.open("rb") as file:
                return spooled(inflating.pieces_of(file))
        except (OSError, ValueError) as error:
            raise FileFormatError(f"cannot open it: {getattr(error, 'strerror', error)}") from None
    if hasattr(source, "read"):
        if isinstance(source, io.TextIOBase):
            raise TypeError('expected a path, bytes or a binary file; open the file with "rb"')
        source = source.read()
    if not isinstance(source, bytes | bytearray | memoryview):
        raise TypeError(f"expected a path, bytes or a binary file, not {type(source).__name__}")
    data = bytes(source)
    return Entry("", len(data), lambda: io.BytesIO(data))


def file_entry(path: Path) -> Entry:
    return Entry(path.name, path.stat().st_size, lambda: path.open("rb"))


def without_gzip(entry: Entry) -> Entry:
    if not entry.head().startswith(inflating.GZIP_MAGIC):
        return entry
    with entry.guarded(), entry.open() as file:
        pieces = inflating.gunzipped(file)
        refuse_bulky((first := next(pieces, b""))[:HEAD_BYTES])
        return replace(spooled(chain([first], pieces)), name=entry.name)


def spooled(pieces: Iterator[bytes]) -> Entry:
    """Keeps the pieces in memory or, if they are many, in a nameless file."""
    file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115

    def reopen() -> IO[bytes]:
        if size > _IN_MEMORY_BYTES:
            return cast(IO[bytes], _Mapped(file.fileno(), 0, access=mmap.ACCESS_READ))
        file.seek(0)
        return io.BytesIO(file.read())

    weakref.finalize(reopen, file.close)
    size = 0
    for piece in pieces:
        inflating.check_size(size := size + len(piece))
        try:
            file.write(piece)
            file.flush()
        except OSError as error:
            raise FileFormatError(
                f"it cannot be unpacked in {tempfile.gettempdir()} ({error.strerror}); "
                "make room there, or unpack it yourself"
            ) from None
    return Entry("", size, reopen)


class _Mapped(mmap.mmap):
    def seekable(self) -> bool:
        """zipfile asks, and mmap answers only from Python 3.13."""
        return True
