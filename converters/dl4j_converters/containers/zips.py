"""zipfile, with the limits, and with checks of the list of files, which no checksum covers."""

from __future__ import annotations

import bz2
import lzma
import re
import struct
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any, cast

from isal import isal_zlib

from dl4j_converters import limits
from dl4j_converters.containers import inflating
from dl4j_converters.containers.entries import Entry
from dl4j_converters.errors import FileFormatError

_ERRORS: tuple[type[Exception], ...] = (
    *inflating.UNPACKING_ERRORS,
    NotImplementedError,
    ValueError,
    OverflowError,
    struct.error,
)
# A jar may follow a script for a shell or for cmd.exe that launches it, as Spring Boot's do.
LAUNCH_SCRIPT = rb"#!|[@:]"
_LAUNCHED_JAR = re.compile(rb"(?:%b).*PK\x03\x04" % LAUNCH_SCRIPT, re.DOTALL)
_RECORD_MAGIC = b"PK\1\2"
_RECORD_COST = 1 << 10
_LZMA_MEMORY = 256 << 20
# The most bytes that one packed byte can stand for.
_BEST_RATIOS = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: 1032}


def is_launched_jar(head: bytes) -> bool:
    return _LAUNCHED_JAR.match(head) is not None


def check_nested(count: int) -> None:
    limits.require("nested_archives", count, "it holds {} archives or more")


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except _ERRORS as error:
        raise damaged(str(error)) from None


def damaged(cause: str) -> FileFormatError:
    return FileFormatError(f"the zip is cut short or damaged ({cause}); copy or save it again")


def listing_cost(pieces: Iterable[bytes]) -> int:
    """About the memory that the list will take, which is far more than it takes when packed."""
    return _RECORD_COST * sum(piece.count(_RECORD_MAGIC) for piece in pieces)


def files_in(archive: zipfile.ZipFile) -> dict[PurePosixPath, zipfile.ZipInfo]:
    named = ((info.filename.replace("\\", "/"), info) for info in archive.infolist())
    return {PurePosixPath(name): info for name, info in named if not name.endswith("/")}


def entries_in(archive: zipfile.ZipFile) -> dict[PurePosixPath, Entry]:
    return {
        path: Entry(str(path), i.file_size, partial(open_entry, archive, i), i.compress_size)
        for path, i in files_in(archive).items()
    }


def members(entry: Entry, stack: ExitStack) -> dict[PurePosixPath, Entry]:
    """The files in a zip, which can be read until `stack` is closed."""
    with entry.guarded():
        return entries_in(stack.enter_context(open_zip(stack.enter_context(entry.open()))))


def lost_entry(archive: zipfile.ZipFile) -> str | None:
    """What shows that an entry, which could have been any, cannot be found."""
    for info in archive.infolist():
        # A wrong length makes a record swallow the next, whose zeros no true comment has.
        if bytes(4) in info.comment or _RECORD_MAGIC in info.extra:
            return "one of the zip's entries is not listed"
        try:
            archive.open(info).close()
        except RuntimeError:
            continue  # It is encrypted or oddly packed, which matters only if it is read.
        except _ERRORS:
            return f"the entry {info.filename!r} is not where the zip lists it"
    return None


def open_entry(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    inflating.check_size(info.file_size)
    if info.flag_bits & 1:
        raise FileFormatError("it is encrypted; unpack the zip with its password first")
    there = min(info.compress_size, archive.start_dir - info.header_offset)
    if (ratio := _BEST_RATIOS.get(info.compress_type)) and info.file_size > ratio * there:
        raise zipfile.BadZipFile(f"it declares {info.file_size} bytes, more than the zip can hold")
    try:
        file: Any = archive.open(info)
    except NotImplementedError:
        name = cast(Any, zipfile).compressor_names.get(info.compress_type, info.compress_type)
        raise FileFormatError(
            f"its compression method, {name}, is not supported; unpack the zip and pass the folder"
        ) from None
    except _ERRORS as error:
        raise zipfile.BadZipFile(f"its header is damaged: {error}") from None
    # zipfile has no public way to choose its decompressor.
    if info.compress_type == zipfile.ZIP_DEFLATED:
        # benchmarks/loading.py shows what isal saves.
        file._decompressor = isal_zlib.decompressobj(-15)
    elif info.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        inflating.check_inflation(info.file_size, there)
        file._decompressor = _Capped(info)
    return cast(IO[bytes], file)


class _Capped:
    """zipfile unpacks bzip2 and LZMA with no bound. This stops at the declared size."""

    eof = False

    def __init__(self, info: zipfile.ZipInfo) -> None:
        self._most, self._at_lzma_header = info.file_size, info.compress_type == zipfile.ZIP_LZMA
        self._unpacker = (
            lzma.LZMADecompressor(lzma.FORMAT_ALONE, _LZMA_MEMORY)
            if self._at_lzma_header
            else bz2.BZ2Decompressor()
        )

    def decompress(self, data: bytes) -> bytes:
        if self._at_lzma_header:
            # A zip has four bytes of its own, then the header of a .lzma file without the size.
            data, self._at_lzma_header = data[4:9] + b"\xff" * 8 + data[9:], False
        return self._unpacker.decompress(data, self._most)
