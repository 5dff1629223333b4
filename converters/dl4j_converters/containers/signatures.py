"""Recognises what a failed download leaves, and files that are too bulky to unpack in vain."""

from __future__ import annotations

import re

from dl4j_converters.errors import FileFormatError

# A deeply nested model names its first class only after a few bytes for each level.
HEAD_BYTES = 1 << 16
SIGNATURE_BYTES = 1024
WORD_VECTORS = (
    "a set of word vectors, not a network; pass it to predict with --word-vectors, beside the "
    "model (in Python: dl4j_import.Sentences, or dl4j_import.WordVectors for an Embedding)"
)
_NUMBER = rb"-?\d+[.,]\d+([eE][-+]?\d+)?"

# Each pattern is matched at the start of the file.
_PLACEHOLDERS = {
    rb"version https://(git-lfs|hawser)": "a Git LFS pointer; fetch the file with `git lfs pull`",
    rb"(/annex|[./]*\.git/annex)/objects/": "a git-annex pointer; fetch it with `git annex get`",
    rb"\s*<[!?a-zA-Z]": "a web page or XML; download the raw model file instead",
    rb"\0{64}": "filled with zeros at its start, as after a failed copy; copy or save it again",
}
_BULKY = {
    rb"\d+ \d+( \d+)? *\r?\n\S+ |\S+( " + _NUMBER + rb"){2}\s": WORD_VECTORS,
    rb".{257}ustar": "a tar archive; unpack it and pass the model inside",
}


def refuse_placeholder(head: bytes) -> None:
    """Raise for what a failed download or checkout leaves in place of any file."""
    if not head or (not head.strip() and len(head) < HEAD_BYTES):
        raise FileFormatError("the file is empty; copy or save the model again")
    refuse_kinds(head, _PLACEHOLDERS)


def refuse_bulky(head: bytes) -> None:
    """Raise for the kinds that are too large to unpack only to find out."""
    if not head.lstrip().startswith(b"{"):
        refuse_kinds(head, _BULKY)


def refuse_kinds(head: bytes, kinds: dict[bytes, str]) -> None:
    for pattern, description in kinds.items():
        if re.match(pattern, head[:SIGNATURE_BYTES], re.DOTALL):
            raise FileFormatError(f"it is {description}")
