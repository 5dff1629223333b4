"""The public classes for text. They add what needs Keras to those of the loaders."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from dl4j_converters.loaders import sentences, word_vectors

if TYPE_CHECKING:
    import keras


class WordVectors(word_vectors.WordVectors):
    """The word vectors in a file: `words`, `matrix`, `indices` and `embedding()`.

    `source` is a path, bytes or a binary file. It holds text or a zip as DL4J's
    WordVectorSerializer writes them, or Google's binary format, and may be gzipped. Any other file,
    or a damaged one, raises FileFormatError.
    """

    def embedding(self, **options: Any) -> keras.layers.Embedding:
        """A built Keras layer that maps `indices` to a copy of the vectors, as they are stored.

        `options` are those of `keras.layers.Embedding`. It is frozen unless `trainable=True`.
        """
        import keras

        defaults = {"trainable": False, "embeddings_initializer": "zeros"}
        return keras.layers.Embedding(
            *self.matrix.shape, weights=[self.matrix], **(defaults | options)
        )


class Sentences(sentences.Sentences):
    """Turns sentences into the arrays that DL4J's CnnSentenceDataSetIterator makes of them.

    No file holds these settings, so take them from the Java code that trained the model.

    Args:
        vectors: A `WordVectors`, or a file from which to read them.
        max_length: How many words of a sentence are kept, after unknown ones are removed.
        layout: "sequence" is [batch, size, time], "image" is [batch, 1, time, size] and
            "image_transposed" is [batch, 1, size, time]. With None, a pipeline takes it from the
            model, and `arrays` alone uses "image", as DL4J does.
        preprocessor: "common" deletes digits and punctuation and lowers the case, as
            CommonPreprocessor does. None leaves the words as they are.
        unit_vectors: Whether each vector is divided by its length.
        unknown: "remove" leaves unknown words out. "vector" gives them the vector of the word
            UNK, or zeros if there is none.

    Raises:
        FileFormatError: The vectors cannot be read.
        ValueError: A setting is none of the above.
    """

    _vectors_class = WordVectors
