"""A table's text, which is kept in a temporary file if it is long."""

from __future__ import annotations

import pickle
import re
import weakref
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import Generic, TypeVar

from dl4j_converters.containers.entries import Entry, FileSource, stored_file
from dl4j_converters.containers.signatures import HEAD_BYTES, refuse_placeholder
from dl4j_converters.containers.text import charset_of, line_pieces, typed_text
from dl4j_converters.formats.dl4j.other_kinds import refuse_transform_process

_HELD_BYTES = 1 << 20
_CONTROL = bytes({*range(32), 127} - set(b"\t\n\r"))
_MAY_BE_PROCESS = re.compile(r"\s*(\{|---)")
_Piece = TypeVar("_Piece")


class Spool(Generic[_Piece]):
    """A list that is kept in a temporary file if it is long. Only one piece is held."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_HELD_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._ends = [0]
        self._last: dict[int, _Piece] = {}

    @property
    def size(self) -> int:
        return self._ends[-1]

    def append(self, piece: _Piece) -> None:
        self._file.seek(self.size)
        self._ends.append(self.size + self._file.write(pickle.dumps(piece)))
        self._last = {len(self._ends) - 2: piece}

    def piece(self, index: int) -> _Piece:
        if index not in self._last:
            start, end = self._ends[index : index + 2]
            self._file.seek(start)
            self._last = {index: pickle.loads(self._file.read(end - start))}
        return self._last[index]

    def __iter__(self) -> Iterator[_Piece]:
        return map(self.piece, range(len(self._ends) - 1))


# Pieces of whole lines.
Text = Spool[str]


def table_text(file: FileSource, encoding: str | None) -> tuple[Text, bool]:
    """The text, and whether its charset is a guess. Numbers read alike in any."""
    entry = stored_file(file)
    if text := _plain_utf8(entry):
        return text, False
    # Any other charset is told from all of the bytes.
    data = b"".join(line_pieces(entry))
    if data and not data.isspace():
        refuse_placeholder(data[:HEAD_BYTES])
    charset = charset_of(data, encoding)
    whole = typed_text(data, charset, "save a spreadsheet as CSV first")
    if _MAY_BE_PROCESS.match(whole):
        refuse_transform_process(re.findall(r"(@?\b\w+)\"?\s*:", whole))
    text = Text()
    text.append(whole)
    return text, charset.is_guess


def _plain_utf8(entry: Entry) -> Text | None:
    """The text of a file in ASCII, or a long one in UTF-8, read in pieces. None for any other."""
    text, head = Text(), b""
    for piece in line_pieces(entry):
        if len(piece.translate(None, _CONTROL)) < len(piece):
            return None
        try:
            text.append(piece.decode("utf-8" if head else "utf-8-sig"))
        except UnicodeDecodeError:
            return None
        if len(head) < _HELD_BYTES:
            head += piece
    start = head.decode("utf-8-sig")
    # Beyond ASCII, a short text can be valid UTF-8 by chance.
    is_sure = len(head) >= _HELD_BYTES or head.isascii()
    if not is_sure or not start.strip() or _MAY_BE_PROCESS.match(start):
        return None
    refuse_placeholder(head[:HEAD_BYTES])
    return text
