"""Unpacks zip entries and gzip files in pieces, within the limits."""

from __future__ import annotations

import bz2
import copy
import io
import lzma
import tempfile
import weakref
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any, cast

from isal import igzip, igzip_lib, isal_zlib

from dl4j_converters import limits
from dl4j_converters.errors import FileFormatError

GZIP_MAGIC = b"\x1f\x8b"
# What the standard library and isal raise for damaged data.
UNPACKING_ERRORS: tuple[type[Exception], ...] = (
    zipfile.BadZipFile,
    cast(type[Exception], isal_zlib.error),
    lzma.LZMAError,
    EOFError,
    NotImplementedError,
    OSError,
)
PIECE_BYTES = 1 << 20
# So much may be unpacked from however little.
_FREE_BYTES = 128 << 20
_IN_MEMORY_BYTES = 16 << 20
_LZMA_MEMORY = 256 << 20
# The most bytes that one packed byte can stand for.
_BEST_RATIOS = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: 1032}


def check_inflation(size: int, packed: int) -> None:
    """For data whose size nothing else in the file vouches for."""
    check_size(size)
    if size > _FREE_BYTES:
        ratio = -(-size // max(packed, 1))
        limits.require("inflation_ratio", ratio, "it inflates to {} times its size or more")


def check_size(size: int) -> None:
    limits.require("inflated_bytes", size, "it inflates to {} bytes or more")


def open_entry(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    """`archive.open`, but twice as fast, and never unpacking more than is asked for."""
    check_size(info.file_size)
    if info.flag_bits & 1:
        raise FileFormatError("it is encrypted; unpack the zip with its password first")
    ratio = _BEST_RATIOS.get(info.compress_type)
    there = min(info.compress_size, archive.start_dir - info.header_offset)
    if ratio and info.file_size > ratio * there:
        raise zipfile.BadZipFile(f"it declares {info.file_size} bytes, more than the zip can hold")
    packed = copy.copy(info)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, info.compress_size
    # zipfile tests a checksum only where there is one, and this one is not of the packed bytes.
    del packed.CRC
    try:
        raw = archive.open(packed)
    except (ValueError, OverflowError) as error:
        raise zipfile.BadZipFile(f"its header is damaged: {error}") from None
    return cast(IO[bytes], _Unpacked(raw, info))


class _Unpacked(io.BufferedIOBase):
    def __init__(self, raw: IO[bytes], info: zipfile.ZipInfo) -> None:
        self._raw, self._expected, self._crc = raw, info.CRC, 0
        self._size = self._left = info.file_size
        self._unpacker = _unpacker(info.compress_type, raw)

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size - self._left

    def close(self) -> None:
        self._raw.close()
        super().close()

    def read(self, size: int | None = -1, /) -> bytes:
        wanted = self._left if size is None or size < 0 else min(size, self._left)
        pieces = []
        while wanted:
            pieces.append(piece := self._piece(min(wanted, 4 * PIECE_BYTES)))
            wanted, self._left = wanted - len(piece), self._left - len(piece)
            self._crc = isal_zlib.crc32(piece, self._crc)
        if not self._left and self._crc != self._expected:
            raise zipfile.BadZipFile("Bad CRC-32: the checksum does not match")
        return b"".join(pieces)

    def _piece(self, size: int) -> bytes:
        unpacker = self._unpacker
        piece = self._raw.read(size) if unpacker is None else b""
        while not piece and unpacker is not None and not unpacker.eof:
            is_hungry = unpacker.needs_input
            # A look at an entry's first bytes should not read a megabyte of it.
            packed = self._raw.read(min(max(size, 4096), PIECE_BYTES)) if is_hungry else b""
            piece = unpacker.decompress(packed, size)
            if is_hungry and not packed:
                break
        if not piece:
            raise EOFError(f"it is cut short, {self._left} bytes early")
        return piece


def _unpacker(method: int, raw: IO[bytes]) -> Any:
    match method:
        case zipfile.ZIP_STORED:
            return None
        case zipfile.ZIP_DEFLATED:
            return igzip_lib.IgzipDecompressor()
        case zipfile.ZIP_BZIP2:
            return bz2.BZ2Decompressor()
        case zipfile.ZIP_LZMA:
            # A zip has four bytes of its own, then the header of a .lzma file without the size.
            unpacker = lzma.LZMADecompressor(lzma.FORMAT_ALONE, _LZMA_MEMORY)
            unpacker.decompress(raw.read(9)[4:] + b"\xff" * 8)
            return unpacker
    name = cast(Any, zipfile).compressor_names.get(method, method)
    raise FileFormatError(
        f"its compression method, {name}, is not supported; unpack the zip and pass the folder"
    )


def pieces_of(file: IO[bytes]) -> Iterator[bytes]:
    while piece := file.read(PIECE_BYTES):
        yield piece


def gunzipped(file: IO[bytes]) -> Iterator[bytes]:
    """A gzip states no reliable size, so it is watched as it grows."""
    size = 0
    try:
        with igzip.GzipFile(fileobj=file, mode="rb") as unpacked:  # type: ignore[no-untyped-call]
            for piece in pieces_of(cast(IO[bytes], unpacked)):
                size += len(piece)
                check_inflation(size, file.tell())
                yield piece
    except UNPACKING_ERRORS as error:
        raise FileFormatError(
            f"the gzip is cut short or damaged ({error}); copy it again"
        ) from None


class Spool:
    """Unpacked bytes that can be read many times: in memory or, if many, in a nameless file."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self.file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self.size = 0
        for piece in pieces:
            check_size(self.size + len(piece))
            try:
                self.size += self.file.write(piece)
                self.file.flush()
            except OSError as error:
                raise FileFormatError(
                    f"it cannot be unpacked in {tempfile.gettempdir()} ({error.strerror}); "
                    "make room there, or unpack it yourself"
                ) from None

    def open(self) -> IO[bytes]:
        return io.BufferedReader(_SpoolReader(self))


class _SpoolReader(io.RawIOBase):
    """Has a position of its own."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self._position = spool, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0, /) -> int:
        position = offset + (0, self._position, self._spool.size)[whence]
        if position < 0:
            raise OSError("negative position")
        self._position = position
        return position

    def readinto(self, buffer: Any, /) -> int:
        self._spool.file.seek(min(self._position, self._spool.size))
        count = self._spool.file.readinto(buffer)
        self._position += count
        return count
