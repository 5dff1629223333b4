"""Reads the files of word vectors that WordVectorSerializer reads, going by content alone."""

from __future__ import annotations

import base64
import codecs
import gzip
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import IO, cast

import numpy as np
from numpy.typing import NDArray

from dl4j_converters import limits, progress
from dl4j_converters.containers import inflating, zips
from dl4j_converters.containers.entries import Entry, FileSource, spooled, stored_file
from dl4j_converters.containers.signatures import HEAD_BYTES, refuse_placeholder
from dl4j_converters.containers.text import charset_of, whole_lines
from dl4j_converters.errors import FileFormatError, first_few, located
from dl4j_converters.loaders import vector_records
from dl4j_converters.nd4j_arrays import read_array

Matrix = NDArray[np.float32]
_LINES_AT_ONCE = 2000
# Words, numbers for each word and, in DL4J's own files, documents.
_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,9})([ \t]+\d+)?\s*")
_BINARY_HEADER = re.compile(rb"(\d{1,18}) ([1-9]\d{0,5})\n")
_BINARY_WORD = re.compile(rb"\n?([^ ]*) ")
_VOCABULARY_ITEM = re.compile(rb'"VocabItem"\s*:\s*("(?:[^"\\]++|\\.)*+")')
_ENCODED = b"B64:"


def read_vectors(source: FileSource, encoding: str | None) -> tuple[list[str], Matrix, bool]:
    """The words, a row of the matrix for each, and whether the file is a zip."""
    words, matrix, is_zip = _undecoded(stored_file(source))
    # The space in front keeps a word that begins with a byte order mark from passing for one.
    charset = charset_of(b"".join(b" " + word for word in words if not word.isascii()), encoding)
    if charset.is_guess:
        raise FileFormatError(
            "some of its words are not UTF-8. Name their charset with --encoding "
            "(WordVectors(file, encoding=)), such as cp1252. If only a few are damaged, as "
            "word2vec leaves words that it cuts short, give utf-8"
        )
    # As in Java, a damaged word becomes one that no sentence has.
    return [word.decode(charset.name, "replace") for word in words], matrix, is_zip


def _undecoded(entry: Entry) -> tuple[list[bytes], Matrix, bool]:
    with _unpacked(entry) as file:
        head = file.read(HEAD_BYTES)
        if not head.strip():
            raise FileFormatError("the file is empty; copy or save the word vectors again")
        file.seek(0)
        if header := _binary_header(head):
            file.seek(header.end())
            return *_binary(file, int(header[1]), int(header[2])), False
        if not head.startswith(b"PK\3\4"):
            return *_text(file, head), False
        if isinstance(file, gzip.GzipFile):
            entry = spooled(inflating.pieces_of(file))
    return *_zip(entry), True


@contextmanager
def _unpacked(entry: Entry) -> Iterator[IO[bytes]]:
    """A gzip is read as it unpacks, since its text is several times the size of the vectors."""
    with entry.guarded(), entry.open() as file:
        if entry.head().startswith(inflating.GZIP_MAGIC):
            with gzip.open(file) as unpacked:
                yield cast(IO[bytes], unpacked)
        else:
            yield file


def _binary_header(head: bytes) -> re.Match[bytes] | None:
    """Text can have the same header, but then its first word is followed by written numbers."""
    if not (header := _BINARY_HEADER.match(head)):
        return None
    written = rb"\s*\S+([ \t]+[-+.,\w]+){%d}(\s|$)" % min(int(header[2]), 2)
    return None if re.match(written, head[header.end() :]) else header


def _binary(file: IO[bytes], count: int, size: int) -> tuple[list[bytes], Matrix]:
    words: list[bytes] = []
    numbers, rest = bytearray(), b""
    for piece in inflating.pieces_of(file):
        _watch(numbers, len(words), count)
        rest, start = rest + piece, 0
        while (word := _BINARY_WORD.match(rest, start)) and word.end() + 4 * size <= len(rest):
            words.append(word[1])
            start = word.end() + 4 * size
            numbers += rest[word.end() : start]
        if len(rest := rest[start:]) > 4 * size + HEAD_BYTES:
            break
    if rest.strip():
        raise FileFormatError(
            f"it is cut short or damaged: what follows word {len(words)} of {count} is not a word "
            f"with {size} binary numbers; copy or save it again"
        )
    return words, _matrix(numbers, len(words), count)


def _text(file: IO[bytes], head: bytes) -> tuple[list[bytes], Matrix]:
    if b"\0" in head[:32]:
        raise FileFormatError(
            "it is neither text in UTF-8, nor Google's binary format, nor a zip of word vectors; "
            "if it is text in UTF-16, save it as UTF-8"
        )
    # A first word such as <unk> would be taken for a web page.
    if not re.match(rb"\S+ +-?\d", head):
        refuse_placeholder(head)
    lines = _lines(file)
    first = next(lines, (1, b"0 0"))
    if records := vector_records.records_after(first[1], lines):
        return _in_order(records)
    if header := _HEADER.fullmatch(first[1]):
        count, size = int(header[1]), int(header[2])
    else:
        count, size, lines = None, len(first[1].split()) - 1, chain([first], lines)
    words: list[bytes] = []
    numbers = bytearray()
    while block := list(islice(lines, _LINES_AT_ONCE)):
        _watch(numbers, len(words), count)
        try:
            numbers += _parsed([line for _, line in block], size, words)
        except ValueError:
            raise _wrong_line(block, size, first[0]) from None
    return words, _matrix(numbers, len(words), count)


def _in_order(records: Iterator[vector_records.Record]) -> tuple[list[bytes], Matrix]:
    words: list[bytes] = []
    indices, numbers = [], bytearray()
    for index, word, vector in records:
        if len(words) % _LINES_AT_ONCE == 0:
            _watch(numbers, len(words), None)
        indices.append(index)
        words.append(word)
        numbers += vector.tobytes()
    if sorted(indices) != list(range(len(words))):
        raise FileFormatError("its words' indices have a gap or a repeat; copy or save it again")
    order = np.argsort(indices)
    return [words[row] for row in order], _matrix(numbers, len(words), None)[order]


def _lines(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Those that are not blank, with their numbers."""
    number = size = 0
    for piece in whole_lines(inflating.pieces_of(file)):
        inflating.check_size(size := size + len(piece))
        for line in piece.removeprefix(codecs.BOM_UTF8 * (not number)).splitlines():
            number += 1
            if line and not line.isspace():
                yield number, line


def _parsed(lines: list[bytes], size: int, words: list[bytes]) -> bytes:
    """The lines' numbers; their words are added to `words`."""
    pairs = [line.split(None, 1) for line in lines]
    # Only spaces part the numbers, so a comma is a decimal one.
    written = [numbers.replace(b",", b".").decode("ascii") for _, numbers in pairs]
    rows = np.loadtxt(written, "<f4", comments=None, ndmin=2)
    if rows.shape != (len(lines), size):
        raise ValueError
    for word, _ in pairs:
        if word.startswith(_ENCODED):
            word = base64.b64decode(word.removeprefix(_ENCODED), validate=True)
        words.append(word)
    return rows.tobytes()


def _wrong_line(block: list[tuple[int, bytes]], size: int, first: int) -> FileFormatError:
    for number, line in block:  # noqa: B007
        try:
            _parsed([line], size, [])
        except ValueError:
            break
    wanted = (
        "its numbers" if number == first else f"{size} numbers, as line {first} leads to expect"
    )
    return FileFormatError(
        f"line {number} is not one word and {wanted}, with spaces between them: it has "
        f"{len(line.split())} fields and begins {line[:60].decode('utf-8', 'replace')!r}; "
        "mend or remove that line"
    )


def _watch(numbers: bytearray, count: int, stated: int | None) -> None:
    progress.report("Reading word vectors", count, stated)
    limits.require("parameters", len(numbers) // 4, "it holds {} numbers or more")


def _matrix(numbers: bytearray, count: int, stated: int | None) -> Matrix:
    if stated not in (None, count):
        raise FileFormatError(
            f"its first line promises {stated} words, but it holds {count}; copy it again or, if "
            "you changed it on purpose, correct that number"
        )
    if not numbers:
        raise FileFormatError("it holds no word vectors")
    return np.frombuffer(numbers, "<f4").reshape(count, -1)


def _zip(whole: Entry) -> tuple[list[bytes], Matrix]:
    with whole.open() as file, zips.open_zip(file) as archive:
        entries = {
            path.name: Entry(
                path.name,
                info.file_size,
                partial(zips.open_entry, archive, info),
                info.compress_size,
            )
            for path, info in zips.files_in(archive).items()
        }
        if text := entries.get("syn0.txt"):
            with _unpacked(text) as lines:
                return _text(lines, text.head())
        if not entries.keys() >= {"syn0.bin", "vocabulary.json"}:
            raise FileFormatError(
                f"the zip holds {first_few(sorted(entries), 5) or 'nothing'}, but one of word "
                "vectors has syn0.txt, or syn0.bin and vocabulary.json; if one of its files holds "
                "the vectors, unpack it and pass that file"
            )
        with located("vocabulary.json"):
            words = _vocabulary(entries["vocabulary.json"].read())
        with entries["syn0.bin"].stream() as stream:
            matrix = read_array(stream).values
    if matrix.ndim != 2 or len(matrix) != len(words) or not matrix.size:
        raise FileFormatError(
            f"syn0.bin has the shape {list(matrix.shape)}, but vocabulary.json has {len(words)} "
            "words; save the vectors again"
        )
    return words, matrix.astype(np.float32, copy=False)


def _vocabulary(data: bytes) -> list[bytes]:
    """Each item is a string of JSON. Parsed all at once, they would outweigh the vectors."""
    try:
        items = (json.loads(json.loads(found[1])) for found in _VOCABULARY_ITEM.finditer(data))
        words = {item["index"]: str(item["word"]).encode("utf-8", "replace") for item in items}
        return [words[index] for index in range(len(words))]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise FileFormatError(
            f"it is not a list of words with their indices ({error!r}); save the vectors again"
        ) from None
