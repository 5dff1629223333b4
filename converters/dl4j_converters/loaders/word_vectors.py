"""Words and their vectors."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from types import MappingProxyType

from dl4j_converters.containers.entries import FileSource, source_name
from dl4j_converters.errors import ModelWarning, first_few, located
from dl4j_converters.loaders.vector_files import Matrix, read_vectors


class WordVectors:
    def __init__(self, source: FileSource) -> None:
        name = source_name(source)
        with located(name):
            words, self._matrix = read_vectors(source)
        self._matrix.flags.writeable = False
        self._words = tuple(words)
        self._indices: dict[str, int] = {}
        repeated = [w for row, w in enumerate(words) if self._indices.setdefault(w, row) != row]
        damaged = [word for word in words if "\ufffd" in word]
        for found, problem in (
            (repeated, "occur more than once, and the first vector of each is used"),
            (damaged, "are not in UTF-8, so they are unknown words, as in DL4J"),
        ):
            if found:
                examples = first_few([repr(word) for word in found], 3)
                message = f"{name or 'word vectors'}: some words {problem}: {examples}"
                warnings.warn(message, ModelWarning, stacklevel=2)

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
        """A mapping from each word to its row of `matrix`."""
        return MappingProxyType(self._indices)

    def __repr__(self) -> str:
        return "<WordVectors: {} words of {} numbers>".format(*self._matrix.shape)
