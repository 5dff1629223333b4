"""Sentences as DL4J's CnnSentenceDataSetIterator turns them into arrays."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Integral
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.containers.entries import FileSource
from dl4j_converters.errors import (
    Candidate,
    Choice,
    ChoiceError,
    FileFormatError,
    ModelWarning,
    Remedy,
    ShapeError,
    first_few,
)
from dl4j_converters.loaders.base import sized_for
from dl4j_converters.loaders.tokens import tokens
from dl4j_converters.loaders.word_vectors import WordVectors
from dl4j_converters.network.types import Shape, format_shape

Layout = Literal["sequence", "image", "image_transposed"]
Preprocessor = Literal["common", "unstated"] | None
# DL4J looks for this name, whatever the vectors' configuration says.
UNKNOWN_WORD = "UNK"
# The row of padding, and of an unknown word where the vectors have none for it.
ZEROS = -1
PREPROCESSOR_CHOICE = Choice(
    "preprocessor",
    "No file records whether words were cleaned before they were looked up.",
    (
        Candidate(
            "common",
            "digits and punctuation were deleted, and the case lowered (CommonPreprocessor)",
            'Sentences(preprocessor="common")',
        ),
        Candidate(None, "words stayed as they are, as by default", "Sentences(preprocessor=None)"),
    ),
    "Look for setTokenPreProcessor on the tokenizer of the Java program's iterator.",
)


@dataclass(frozen=True, init=False)
class Sentences:
    vectors: WordVectors
    max_length: int
    layout: Layout | None
    preprocessor: Preprocessor
    unit_vectors: bool
    unknown: Literal["remove", "vector"]

    _vectors_class: ClassVar[type[WordVectors]] = WordVectors

    def __init__(
        self,
        vectors: WordVectors | FileSource,
        *,
        max_length: int,
        layout: Layout | None = None,
        preprocessor: Preprocessor = "unstated",
        unit_vectors: bool = True,
        unknown: Literal["remove", "vector"] = "remove",
    ) -> None:
        if isinstance(max_length, bool) or not isinstance(max_length, Integral) or max_length < 1:
            raise ValueError(f"max_length must be a whole number from 1, not {max_length!r}")
        for name, value, choices in (
            ("layout", layout, ("sequence", "image", "image_transposed", None)),
            ("preprocessor", preprocessor, ("common", None, "unstated")),
            ("unit_vectors", unit_vectors, (True, False)),
            ("unknown", unknown, ("remove", "vector")),
        ):
            if value not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {value!r}")
            object.__setattr__(self, name, value)
        if not isinstance(vectors, WordVectors):
            vectors = self._vectors_class(vectors)
        object.__setattr__(self, "vectors", vectors)
        object.__setattr__(self, "max_length", int(max_length))

    def arrays(self, sentences: Iterable[str]) -> list[NDArray[np.float32]]:
        """Turn sentences into one batch, padded with zeros to the longest of them.

        As in DL4J, a sentence that is left with no word gets no row. A `ModelWarning` then gives
        its index.

        Args:
            sentences: A list or another iterable of strings.

        Returns:
            The list `[features, mask]` of two float32 arrays. The mask is 1 at a word and 0 at
            padding.

        Raises:
            ChoiceError: `preprocessor` is not stated, and would change one of these sentences.
            FileFormatError: No sentence has a known word.
            TypeError: `sentences` is a single string, or holds something that is not a string.
        """
        if isinstance(sentences, str | bytes):
            raise TypeError("expected a list of sentences; put a single one in a list")
        return padded_batch(self, word_rows(self, list(sentences)))


def word_rows(loader: Sentences, sentences: list[str]) -> list[list[int]]:
    """`rows_of` each sentence that has a known word."""
    found = [rows_of(loader, sentence) for sentence in sentences]
    if all(found):
        return found
    if not any(found):
        shown = first_few([repr(sentence[:60]) for sentence in sentences], 3)
        raise FileFormatError(f"the word vectors know no word of {shown}")
    empty = [index for index, rows in enumerate(found) if not rows]
    shown = first_few([f"{index} ({sentences[index][:60]!r})" for index in empty])
    message = (
        f"the word vectors know no word of the sentences at the indices {shown}. As in "
        "DL4J they get no row, so later rows move up; leave them out of your labels too"
    )
    # Python shows a repeated warning only once, unless it has no registry to consult.
    warnings.warn_explicit(message, ModelWarning, __file__, 0, __name__)
    return [rows for rows in found if rows]


def rows_of(loader: Sentences, sentence: str) -> list[int]:
    """The row of the vectors' matrix for each word that is kept."""
    if not isinstance(sentence, str):
        raise TypeError(f"a sentence must be a str, not {type(sentence).__name__}")
    if loader.preprocessor != "unstated":
        return _looked_up(loader, tokens(sentence, loader.preprocessor))
    plain, cleaned = (_looked_up(loader, tokens(sentence, way)) for way in (None, "common"))
    if plain != cleaned:
        raise ChoiceError([PREPROCESSOR_CHOICE])
    return plain


def _looked_up(loader: Sentences, words: list[str]) -> list[int]:
    indices = loader.vectors.indices
    if loader.unknown == "remove":
        return [row for row in map(indices.get, words) if row is not None][: loader.max_length]
    unknown = indices.get(UNKNOWN_WORD, ZEROS)
    return [indices.get(word, unknown) for word in words[: loader.max_length]]


def padded_batch(loader: Sentences, found: list[list[int]]) -> list[NDArray[np.float32]]:
    lengths = np.array(list(map(len, found)), int)
    is_word = np.arange(lengths.max(initial=0)) < lengths[:, None]
    rows = np.full(is_word.shape, ZEROS)
    rows[is_word] = list(chain.from_iterable(found))
    return batch_of(loader, rows, is_word.astype(np.float32))


def batch_of(loader: Sentences, rows: np.ndarray, mask: np.ndarray) -> list[NDArray[np.float32]]:
    """The features and the mask, from `[batch, time]` rows of the vectors' matrix."""
    used, places = np.unique(rows, return_inverse=True)
    vectors = loader.vectors.matrix[used]
    vectors[used == ZEROS] = 0
    if loader.unit_vectors:
        norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
        vectors /= np.where(norms == 0, 1, norms)
    features = vectors[places.reshape(rows.shape)]
    return [np.ascontiguousarray(each) for each in laid_out(loader, features, mask, np)]


def laid_out(loader: Sentences, features: Any, mask: Any, library: Any) -> list[Any]:
    """From [batch, time, size] and [batch, time]. `library` is NumPy or TensorFlow."""
    if loader.layout in ("image", None):
        return [features[:, None], mask[:, None, :, None]]
    features = library.transpose(features, (0, 2, 1))
    if loader.layout == "sequence":
        return [features, mask]
    return [features[:, None], mask[:, None, None]]


@sized_for.register
def _sized(loader: Sentences, shape: Shape | None, axes: tuple[str, ...] | None) -> Sentences:
    size = loader.vectors.matrix.shape[1]
    wanted: dict[Layout, Shape] = {
        "sequence": (size, None),
        "image": (1, None, size),
        "image_transposed": (1, size, None),
    }
    if loader.layout:
        wanted = {loader.layout: wanted[loader.layout]}
    fitting = list(wanted)
    if shape is not None:
        is_channels_first = not axes or axes[0] in ("features", "channels")
        fitting = [each for each in wanted if is_channels_first and _fits(wanted[each], shape)]
        if not fitting:
            offered = " or ".join(f"{format_shape(wanted[each])} ({each})" for each in wanted)
            names = f" ({', '.join(axes)})" if axes else ""
            raise ShapeError(
                f"the model takes {format_shape(shape)}{names}, but sentences with vectors of "
                f"{size} numbers make {offered}; use the word vectors and the layout that it "
                "was trained with"
            )
    if len(fitting) > 1:
        raise ShapeError(
            "the model does not tell along which axis the words run; give Sentences one of the "
            f"layouts {', '.join(fitting)}, or give the input's shape with --input-shape "
            "(input_shapes in Python)",
            Remedy("set", "input_shapes"),
        )
    return replace(loader, layout=fitting[0])


def _fits(wanted: Shape, shape: Shape) -> bool:
    if len(wanted) != len(shape):
        return False
    # An image that states only one of its sides states the size of a word vector.
    if len(shape) == 3 and shape[1:].count(None) == 1:
        return wanted[1:] == shape[1:] and shape[0] in (1, None)
    return all(a == b or None in (a, b) for a, b in zip(wanted, shape, strict=True))
