"""Bytes as text."""

import chardet

from dl4j_converters.errors import FileFormatError

# Any ASCII text could be taken for these two.
_ESCAPED_CHARSETS = ("utf-7", "hz")


def decoded(data: bytes) -> str:
    """UTF-8 and other Unicode come out exactly, with no byte order mark; the rest is a guess."""
    found = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) + 1,
        exclude_encodings=_ESCAPED_CHARSETS,
    )
    return data.decode(found["encoding"] or "utf-8", "replace")


def plain_text(data: bytes, advice: str) -> str:
    """`decoded`, for a file that people type. A binary file is refused with the advice."""
    text = decoded(data)
    if "\0" in text:
        raise FileFormatError(f"it is not text; {advice}")
    return text
