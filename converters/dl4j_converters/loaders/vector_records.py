"""Word vectors as lines of JSON: plain from writeFullModel, in Base64 from writeSequenceVectors."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import dropwhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.errors import FileFormatError

# A word's index, the word, and its vector.
Record = tuple[int, bytes, NDArray[np.float32]]
Lines = Iterator[tuple[int, bytes]]
_DAMAGE = (ValueError, LookupError, TypeError, OverflowError, RecursionError)


def records_after(first: bytes, lines: Lines) -> Iterator[Record] | None:
    """None unless the `first` line is a VectorsConfiguration."""
    with suppress(*_DAMAGE):
        is_plain = first.startswith(b"{")
        settings = json.loads(first) if is_plain else _decoded(first)
        if "layersSize" not in settings:
            return None
        if not is_plain:
            return _records(lines, _element_pair, None)
        # Up to two lines of tables for training stand above the words.
        words = dropwhile(lambda line: not line[1].startswith(b"{"), lines)
        return _records(words, _vocabulary_word, settings["vocabSize"])
    return None


def _records(
    lines: Lines, parse: Callable[[bytes], tuple[Any, Any, Any]], stated: Any
) -> Iterator[Record]:
    count = size = 0
    for number, line in lines:
        try:
            index, word, numbers = parse(line)
            record = int(index), str(word).encode("utf-8", "replace"), np.array(numbers, "<f4")
            size = size if count else len(record[2])
            if record[2].shape != (size,):
                raise ValueError
        except _DAMAGE:
            raise FileFormatError(
                f"it is from writeFullModel or writeSequenceVectors, but line {number} is not a "
                "word with its index and vector. If the file is cut short, copy it again. If its "
                "elements are no VocabWords, save it with writeWordVectors(lookupTable, file)"
            ) from None
        count += 1
        yield record
    if stated not in (None, count):
        raise FileFormatError(
            f"its first line promises {stated} words, but it holds {count}; copy it again"
        )


def _vocabulary_word(line: bytes) -> tuple[Any, Any, Any]:
    found = json.loads(line)
    return found["huffmanNode"]["idx"], found["word"], found["syn0"]


def _element_pair(line: bytes) -> tuple[Any, Any, Any]:
    pair = _decoded(line)
    element = json.loads(pair["object"])
    return element["index"], element["word"], pair["vector"]


def _decoded(line: bytes) -> Any:
    return json.loads(base64.b64decode(line.strip(), validate=True))
