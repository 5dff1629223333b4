"""A zip's list of files, which no checksum covers."""

from __future__ import annotations

import os
import struct
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import IO, NamedTuple

from dl4j_converters.containers import inflating
from dl4j_converters.errors import FileFormatError

_ERRORS: tuple[type[Exception], ...] = (
    *inflating.UNPACKING_ERRORS,
    ValueError,
    OverflowError,
    struct.error,
)
_RECORD_MAGIC = b"PK\1\2"
_RECORD_COST = 1 << 10
_LONGEST_END = (1 << 16) + 128
# The header before an entry's data: its magic number, and the length of the name that follows.
_LOCAL_HEADER = struct.Struct("<4s22xH2x")


class Listing(NamedTuple):
    files: dict[PurePosixPath, zipfile.ZipInfo]
    # What shows that an entry, which could have been any, cannot be found.
    lost: list[str]


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except _ERRORS as error:
        raise damaged(str(error)) from None


def listing_cost(pieces: Iterable[bytes]) -> int:
    """About the memory that the list will take, which is far more than it takes when packed."""
    return _RECORD_COST * sum(piece.count(_RECORD_MAGIC) for piece in pieces)


def listing(archive: zipfile.ZipFile, file: IO[bytes]) -> Listing:
    infos = archive.infolist()
    lost = [
        f"the entry {info.filename!r} is not where the zip lists it"
        for info in infos
        if _own_name(info, file) != info.orig_filename
    ]
    # A wrong length makes a record swallow the next ones.
    if _declared_count(file) > len(infos) or any(_RECORD_MAGIC in each.comment for each in infos):
        lost.append("one of the zip's entries is not listed")
    named = ((info.filename.replace("\\", "/"), info) for info in infos)
    return Listing({PurePosixPath(name): i for name, i in named if not name.endswith("/")}, lost)


def _declared_count(file: IO[bytes]) -> int:
    file.seek(max(file.seek(0, os.SEEK_END) - _LONGEST_END, 0))
    before, _, end = file.read().rpartition(b"PK\5\6")
    # Zip64's record and its locator stand just before the usual one.
    if (zip64 := before[-76:]).startswith(b"PK\6\6"):
        return int.from_bytes(zip64[32:40], "little")
    return int.from_bytes(end[6:8], "little")


def _own_name(info: zipfile.ZipInfo, file: IO[bytes]) -> str | None:
    with suppress(*_ERRORS):
        file.seek(info.header_offset)
        magic, length = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
        if magic == b"PK\3\4":
            return file.read(length).decode("utf-8" if info.flag_bits & 0x800 else "cp437")
    return None


def damaged(cause: str) -> FileFormatError:
    return FileFormatError(f"the zip is cut short or damaged ({cause}); copy or save it again")
