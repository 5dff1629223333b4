"""What `Sentences.arrays` does, in TensorFlow's own operations."""

from __future__ import annotations

import tensorflow as tf

from dl4j_converters.loaders.sentences import UNKNOWN_WORD, ZEROS, Sentences, laid_out
from dl4j_converters.loaders.tokens import DELETED, SEPARATORS, sigma_rules


class SentenceFeatures(tf.Module):
    """Make it outside any tf.function, and keep it on the module that is saved."""

    def __init__(self, loader: Sentences) -> None:
        super().__init__(name="sentence_features")
        self._loader = loader
        indices = loader.vectors.indices
        entries = tf.lookup.KeyValueTensorInitializer(
            list(indices), list(indices.values()), tf.string, tf.int64
        )
        self.table = tf.lookup.StaticHashTable(entries, ZEROS)
        # A constant would be stored in the graph, which holds at most 2 GB.
        self.matrix = tf.Variable(loader.vectors.matrix, trainable=False, name="word_vectors")

    def __call__(self, strings: tf.Tensor) -> list[tf.Tensor]:
        """`[features, mask]` for a vector of strings. A sentence with no known word fails it.

        Padding changes what a convolution gives, so call it with one sentence at a time where a
        result must not depend on the others.
        """
        loader = self._loader
        rows = tf.ragged.map_flat_values(self.table.lookup, _tokens(strings, loader.preprocessor))
        if loader.unknown == "remove":
            rows = tf.ragged.boolean_mask(rows, rows != ZEROS)
        else:
            unknown = tf.constant(loader.vectors.indices.get(UNKNOWN_WORD, ZEROS), tf.int64)
            known = rows.flat_values
            rows = rows.with_flat_values(tf.where(known == ZEROS, unknown, known))
        lengths = tf.minimum(rows.row_lengths(), loader.max_length)
        message = "these sentences have no word that the word vectors know:"
        check = tf.Assert(tf.reduce_all(lengths > 0), [message, strings[lengths == 0]])
        with tf.control_dependencies([check]):
            padded = rows[:, : loader.max_length].to_tensor(ZEROS)
        features = tf.gather(self.matrix, tf.maximum(padded, 0))
        features = tf.where((padded == ZEROS)[..., None], 0.0, features)
        if loader.unit_vectors:
            features = tf.math.divide_no_nan(features, tf.norm(features, axis=-1, keepdims=True))
        mask = tf.sequence_mask(lengths, tf.shape(padded)[1], tf.float32)
        return laid_out(loader, features, mask, tf)


def _tokens(strings: tf.Tensor, preprocessor: str | None) -> tf.RaggedTensor:
    pieces = tf.strings.split(tf.strings.regex_replace(strings, SEPARATORS, " "), " ")
    found = tf.ragged.boolean_mask(pieces, pieces != "")
    return tf.ragged.map_flat_values(_common, found) if preprocessor == "common" else found


def _common(tokens: tf.Tensor) -> tf.Tensor:
    replace = tf.strings.regex_replace
    kept = replace(tokens, DELETED, "")
    for pattern, replacement in sigma_rules():
        kept = replace(kept, pattern, replacement)
    # TensorFlow would end the word at a zero byte. A digit is free to stand in, as none is left.
    lowered = tf.strings.lower(replace(kept, r"\x00", "0"), encoding="utf-8")
    return replace(lowered, "0", "\0")
