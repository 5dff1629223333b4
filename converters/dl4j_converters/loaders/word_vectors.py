"""Words and their vectors."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from types import MappingProxyType

from dl4j_converters.containers.entries import FileSource, source_name
from dl4j_converters.containers.text import check_encoding
from dl4j_converters.errors import ModelWarning, first_few, located
from dl4j_converters.loaders.vector_files import Matrix, read_vectors


class WordVectors:
    def __init__(self, source: FileSource, *, encoding: str | None = None) -> None:
        check_encoding(encoding)
        name = source_name(source)
        with located(name):
            words, self._matrix, is_zip = read_vectors(source, encoding)
        self._matrix.flags.writeable = False
        self._words = tuple(words)
        self._indices: dict[str, int] = {}
        repeated = []
        for row, word in enumerate(words):
            if word in self._indices:
                repeated.append(repr(word))
            # Outside a zip, DL4J numbers each line by the count of different words above it.
            self._indices[word] = row if is_zip else len(self._indices)
        if repeated and not is_zip:
            warnings.warn(
                f"{name or 'word vectors'}: some words occur more than once: "
                f"{first_few(repeated, 3)}. DL4J gives each word after a repeat the vector of an "
                "earlier line, and so does this reader",
                ModelWarning,
                stacklevel=2,
            )

    @property
    def words(self) -> tuple[str, ...]:
        """The words, in the order of the rows of `matrix`."""
        return self._words

    @property
    def matrix(self) -> Matrix:
        """The vectors as they are stored, in a read-only float32 array of shape `[words, size]`."""
        return self._matrix

    @property
    def indices(self) -> Mapping[str, int]:
        """A mapping from each word to the row of `matrix` that DL4J gives it."""
        return MappingProxyType(self._indices)

    def __repr__(self) -> str:
        return "<WordVectors: {} words of {} numbers>".format(*self._matrix.shape)
