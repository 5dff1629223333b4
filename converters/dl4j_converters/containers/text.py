"""Bytes as text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import chardet

from dl4j_converters import limits
from dl4j_converters.containers import inflating
from dl4j_converters.containers.entries import Entry, FileSource, stored_file
from dl4j_converters.errors import FileFormatError

# Any ASCII text could be taken for these two.
_ESCAPED_CHARSETS = ("utf-7", "hz")
# chardet proves these by their structure. Any other is only the likeliest by statistics.
_SURE_CHARSETS = ("ascii", "utf")
_NAME_THE_CHARSET = "name its charset with --encoding (encoding=), such as cp1252 or gbk"
UNKNOWN_CHARSET = (
    "it is not plain UTF-8, and its charset cannot be told for sure. Save it as UTF-8, or "
    f"{_NAME_THE_CHARSET}. If most of it is UTF-8, --encoding utf-8 shows what is not"
)


@dataclass(frozen=True)
class Charset:
    name: str
    # If so, the letters beyond ASCII may come out wrong.
    is_guess: bool


def text_bytes(source: FileSource) -> bytes:
    """The content of a file of lines, unpacked if it is a gzip."""
    return b"".join(line_pieces(stored_file(source)))


def line_pieces(entry: Entry) -> Iterator[bytes]:
    """`text_bytes` in pieces of whole lines."""
    is_gzip = entry.head().startswith(inflating.GZIP_MAGIC)
    with entry.guarded(), entry.open() as file:
        pieces = inflating.gunzipped(file) if is_gzip else inflating.pieces_of(file)
        yield from whole_lines(pieces)


def whole_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut only at the ends of lines. Stops as soon as a line passes the limit."""
    rest = b""
    for piece in pieces:
        lines = (rest + piece).splitlines(keepends=True)
        length = len(max(lines, key=len, default=b"").rstrip(b"\r\n"))
        limits.require("line_length", length, "it has a line of {} bytes or more")
        # The last line may go on in the next piece, if only with the \n after its \r.
        rest = lines.pop() if lines else b""
        yield b"".join(lines)
    yield rest


def charset_of(data: bytes, encoding: str | None = None) -> Charset:
    """The charset of `data`. The user's `encoding` stands in for a guess.

    It does not overrule Unicode, since one run may read labels in cp1252 and sentences in UTF-8.
    """
    found = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) + 1,
        exclude_encodings=_ESCAPED_CHARSETS,
    )["encoding"]
    # It names no charset for text with many control characters.
    if found is None and data.isascii():
        found = "ascii"
    if found and found.lower().startswith(_SURE_CHARSETS):
        return Charset(found, is_guess=False)
    return Charset(encoding or found or "utf-8", is_guess=encoding is None)


def decoded(data: bytes) -> str:
    """Decodes text whose letters beyond ASCII decide nothing, since they may be a guess."""
    return data.decode(charset_of(data).name, "replace")


def typed_text(data: bytes, charset: Charset, advice: str) -> str:
    """Decodes a file that people type. A binary file is refused with the advice."""
    try:
        text = data.decode(charset.name, "replace" if charset.is_guess else "strict")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise FileFormatError(
            f"line {line} is not {charset.name}: it has the byte {error.object[error.start]:#x}. "
            f"Correct that line, or {_NAME_THE_CHARSET}"
        ) from None
    if "\0" in text:
        raise FileFormatError(f"it is not text; {advice}")
    return text


def plain_text(data: bytes, advice: str, encoding: str | None = None) -> str:
    """`typed_text` for text that decides an answer, so that a guessed charset is refused."""
    charset = charset_of(data, encoding)
    text = typed_text(data, charset, advice)
    if charset.is_guess:
        raise FileFormatError(UNKNOWN_CHARSET)
    return text


def check_encoding(encoding: str | None) -> None:
    try:
        "a".encode("utf-8" if encoding is None else encoding)
    except LookupError:
        raise ValueError(f"encoding must be a charset such as cp1252, not {encoding!r}") from None
