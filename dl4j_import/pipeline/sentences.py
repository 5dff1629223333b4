"""The public classes for text. They add what needs Keras to those of the loaders."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from dl4j_converters.loaders import sentences, word_vectors

if TYPE_CHECKING:
    import keras


class WordVectors(word_vectors.WordVectors):
    """Reads a file of word vectors once, for `Sentences` or for a model of your own.

    Args:
        source: A path, bytes or an open binary file. It holds text or a zip as DL4J's
            WordVectorSerializer writes them, or Google's binary format, and may be gzipped.
        encoding: The charset of the words, such as "cp1252", if they are not in UTF-8.

    Raises:
        FileFormatError: The file is damaged, is in none of these formats, or needs `encoding`.
        ValueError: `encoding` is not a charset.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("vectors.txt").write_text("hot 3.0 4.0 0.0\\nsoup 0.0 0.5 2.0\\n")
        >>> vectors = dl4j_import.WordVectors("vectors.txt")
        >>> vectors.matrix[vectors.indices["soup"]].tolist()
        [0.0, 0.5, 2.0]
    """

    def embedding(self, **options: Any) -> keras.layers.Embedding:
        """Make a Keras layer that looks the vectors up by their `indices`.

        Args:
            **options: The options of `keras.layers.Embedding`. The layer is frozen unless you pass
                `trainable=True`.

        Returns:
            A built `keras.layers.Embedding` that holds a copy of `matrix`.
        """
        import keras

        defaults = {"trainable": False, "embeddings_initializer": "zeros"}
        return keras.layers.Embedding(
            *self.matrix.shape, weights=[self.matrix], **(defaults | options)
        )


class Sentences(sentences.Sentences):
    """Turns sentences into the arrays that DL4J's CnnSentenceDataSetIterator makes of them.

    No file holds these settings, so take them from the Java code that trained the model. Each is
    also an attribute.

    Args:
        vectors: A `WordVectors`, or a file from which to read them.
        max_length: How many words of a sentence are kept, after unknown ones are removed.
        layout: The axes of the features, where `size` is the length of a word vector. "sequence" is
            `[batch, size, time]`, "image" is `[batch, 1, time, size]` and "image_transposed" is
            `[batch, 1, size, time]`. With None, a `Pipeline` takes the layout from the model, and
            `arrays` alone uses "image", as DL4J does. In Java, the three are `RNN` or `CNN1D`,
            `CNN2D`, and `CNN2D` with `sentencesAlongHeight(false)`. Their masks are
            `[batch, time]`, `[batch, 1, time, 1]` and `[batch, 1, 1, time]`.
        preprocessor: "common" deletes digits and `.:,"'()[]|/?!;` and lowers the case, as DL4J's
            CommonPreprocessor does. None leaves the words as they are, as DL4J does by default.
            A `Pipeline` needs one of the two, and so does a sentence for which they differ.
        unit_vectors: Divides each vector by its length.
        unknown: "remove" leaves unknown words out. "vector" gives them the vector of the word
            `UNK`, or zeros if there is none.

    Raises:
        FileFormatError: The vectors cannot be read.
        ValueError: A setting has a value that is not among its choices.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("vectors.txt").write_text("hot 3.0 4.0 0.0\\nsoup 0.0 0.5 2.0\\n")
        >>> loader = dl4j_import.Sentences("vectors.txt", max_length=256, layout="sequence")
        >>> features, mask = loader.arrays(["hot soup", "cold soup"])
        >>> features.shape, mask.tolist()
        ((2, 3, 2), [[1.0, 1.0], [1.0, 0.0]])
    """

    _vectors_class = WordVectors
