"""Unpacks in pieces, within the limits."""

from __future__ import annotations

import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, cast

from isal import isal_zlib

from dl4j_converters import limits
from dl4j_converters.errors import FileFormatError

GZIP_MAGIC = b"\x1f\x8b"
# What the standard library and isal raise for damaged data.
UNPACKING_ERRORS: tuple[type[Exception], ...] = (
    zipfile.BadZipFile,
    zlib.error,
    cast(type[Exception], isal_zlib.error),
    lzma.LZMAError,
    EOFError,
    OSError,
)
PIECE_BYTES = 1 << 20
# So much may be unpacked from however little.
_FREE_BYTES = 128 << 20


def check_inflation(size: int, packed: int) -> None:
    """For data whose size nothing else in the file vouches for."""
    check_size(size)
    if size > _FREE_BYTES:
        ratio = -(-size // max(packed, 1))
        limits.require("inflation_ratio", ratio, "it inflates to {} times its size or more")


def check_size(size: int) -> None:
    limits.require("inflated_bytes", size, "it inflates to {} bytes or more")


def pieces_of(file: IO[bytes]) -> Iterator[bytes]:
    while piece := file.read(PIECE_BYTES):
        yield piece


def gunzipped(file: IO[bytes]) -> Iterator[bytes]:
    """A gzip states no reliable size, so it is watched as it grows."""
    size = 0
    try:
        with gzip.open(file) as unpacked:
            for piece in pieces_of(cast(IO[bytes], unpacked)):
                size += len(piece)
                check_inflation(size, file.tell())
                yield piece
    except UNPACKING_ERRORS as error:
        raise FileFormatError(
            f"the gzip is cut short or damaged ({error}); copy it again"
        ) from None
