"""Finds model zips in a Java object stream, as WekaDeeplearning4j writes them.

No object is read. Java writes raw bytes as a run of blocks, and the zip is such a run.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO

from dl4j_converters.containers.entries import Entry, spooled
from dl4j_converters.containers.inflating import PIECE_BYTES

_ZIP_MAGIC = b"PK\3\4"
# A block's first byte, and how many bytes of length follow it.
_LENGTH_BYTES = {b"\x77": 1, b"\x7a": 4}
_TYPE_CODES = {bytes([code]) for code in range(0x70, 0x7F)}
_LONGEST_BLOCK = 1024
_MOST_TRIES = 64
_FIRST_CLASS_AT = 8
FILTER_WARNING = (
    "the Weka model passes its data through filters, such as standardization, which are Java "
    "objects and are not opened; the converted network takes the data as those filters leave it"
)


def embedded_zips(entry: Entry, own_package: bytes) -> Iterator[Entry]:
    """Each run of blocks in which a zip begins, joined, from the zip's first byte."""
    # A network that Java serialized by itself is refused alike in every release.
    if entry.head()[_FIRST_CLASS_AT:].startswith(own_package):
        return
    with entry.guarded(), entry.open() as file:
        position = 0
        for _ in range(_MOST_TRIES):
            if (start := _find(file, _ZIP_MAGIC, position)) is None:
                return
            position = start + 1
            if (first := _bytes_to_block_end(file, start, entry.size)) is not None:
                file.seek(start)
                found = spooled(_joined(file, first))
                position = max(position, file.tell() - 1)
                yield found


def names_filters(entry: Entry) -> bool:
    with entry.guarded(), entry.open() as file:
        return _find(file, b"weka.filters.", 0) is not None


def _find(file: IO[bytes], word: bytes, position: int) -> int | None:
    while True:
        file.seek(position)
        piece = file.read(PIECE_BYTES + len(word))
        if (index := piece.find(word)) >= 0:
            return position + index
        if len(piece) <= PIECE_BYTES:
            return None
        position += PIECE_BYTES


def _block_length(file: IO[bytes]) -> int | None:
    width = _LENGTH_BYTES.get(file.read(1))
    return None if width is None else int.from_bytes(file.read(width))


def _bytes_to_block_end(file: IO[bytes], start: int, size: int) -> int | None:
    """The zip usually begins its block, but a number may have been written before it."""
    for header in range(start - 2, max(start - _LONGEST_BLOCK - 6, -1), -1):
        file.seek(header)
        length = _block_length(file)
        if length is None or not file.tell() <= start < (end := file.tell() + length) <= size:
            continue
        file.seek(end)
        # What follows a block is a type code: another block, an object, or the end mark.
        if end == size or file.read(1) in _TYPE_CODES:
            return end - start
    return None


def _joined(file: IO[bytes], length: int | None) -> Iterator[bytes]:
    piece = bytearray()
    while length is not None:
        while length and (part := file.read(min(length, PIECE_BYTES))):
            piece += part
            length -= len(part)
            if len(piece) >= PIECE_BYTES:
                yield bytes(piece)
                piece.clear()
        length = _block_length(file)
    yield bytes(piece)
