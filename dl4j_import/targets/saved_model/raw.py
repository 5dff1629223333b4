"""A SavedModel's signature `raw`, which takes encoded images or sentences, and its check."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from dl4j_converters.containers.plain_paths import folder_to_read
from dl4j_converters.errors import ExportError, located
from dl4j_converters.loaders.images import Images
from dl4j_converters.loaders.sentences import Sentences
from dl4j_import.checking.compare import compare
from dl4j_import.checking.read_back import mismatch
from dl4j_import.checking.runners import RecordedRunner
from dl4j_import.models.refusals import refusing
from dl4j_import.models.signature import signature_of
from dl4j_import.pipeline import Pipeline, decider_of, expected_answers, feed_of
from dl4j_import.pipeline.labels import best_label, class_scores
from dl4j_import.targets.saved_model import raw_images, raw_sentences
from dl4j_import.targets.tracing.inference import Inference


class RawSignature:
    name = "raw"
    spec = tf.TensorSpec([None], tf.string, name="input")

    def __init__(self, pipeline: Pipeline, loader: Images | Sentences) -> None:
        self._pipeline, self._feed, self._loader = pipeline, feed_of(pipeline), loader
        self._names = [port.served_name for port in signature_of(pipeline.model).outputs]
        self._labels = (
            pipeline.labels if self._feed.classes and len(pipeline.labels or ()) > 1 else None
        )
        self._threshold = decider_of(pipeline).threshold
        if self._labels and "labels" in self._names:
            raise ExportError("the model has an output named 'labels'; leave the labels out")
        # What the SavedModel must keep beside the model's layers.
        self.resources: Any = None
        if isinstance(loader, Sentences):
            self.resources = raw_sentences.SentenceFeatures(loader)
            self._words = _known_words(loader)
            self._shortest = self._shortest_sentence(loader)
        elif None in (loader.height, loader.width):
            raise ExportError(
                "the raw signature resizes images, but the model leaves their size open; pass "
                "--input-shape CHANNELS,HEIGHT,WIDTH (input_shapes=)"
            )

    def _shortest_sentence(self, loader: Sentences) -> int:
        for length in range(1, loader.max_length + 1):
            features, _ = loader.arrays([" ".join(self._words[:1] * length)])
            if not (cause := self._feed.misfit(features.shape[1:])):
                return length
        raise ExportError(f"no sentence of up to {loader.max_length} words fits: {cause}")

    def function(self, inference: Inference) -> Callable[[Any], dict[str, Any]]:
        def run(arrays: list[Any]) -> list[Any]:
            pairs = zip(self._feed.inputs(arrays, keras.ops), inference.specs, strict=True)
            inputs = [tf.ensure_shape(tf.cast(x, spec.dtype), spec.shape) for x, spec in pairs]
            return list(self._feed.answers(inference.flat(*inputs)).values())

        def alone(sentence: Any) -> list[Any]:
            features, mask = self.resources(sentence[None])
            cause = f"the model needs {self._shortest} or more known words, and this has fewer:"
            is_long_enough = tf.math.count_nonzero(mask) >= self._shortest
            with tf.control_dependencies([tf.Assert(is_long_enough, [cause, sentence])]):
                return [y[0] for y in run([tf.identity(features), mask])]

        def raw(strings: Any) -> dict[str, Any]:
            if isinstance(self._loader, Images):
                outputs = run([raw_images.pixels(self._loader, strings)])
            else:
                # One at a time, since padding would change a sentence's scores.
                dtypes = [y.dtype for y in self._pipeline.model.outputs]
                outputs = tf.map_fn(alone, strings, fn_output_signature=dtypes)
            named = dict(zip(self._names, outputs, strict=True))
            if self._labels:
                scores = class_scores(outputs[0], self._labels, keras.ops)
                if self._threshold is None:
                    best = tf.gather(self._labels, tf.argmax(scores, axis=1))
                else:
                    best = tf.where(scores[:, 1] > self._threshold, *self._labels[::-1])
                named["labels"] = tf.where(tf.reduce_any(tf.math.is_nan(outputs[0]), 1), "", best)
            return named

        return raw

    def check(self, path: Path) -> None:
        """Compares the written signature with the pipeline, whose loader shares no code with it."""
        with tf.device("/cpu:0"), located(f"the signature {self.name!r}"):
            items = self._probes()
            expected = expected_answers(self._pipeline, items)
            with refusing("it does not run"), folder_to_read(path) as folder:
                loaded = tf.saved_model.load(folder)
                actual = loaded.signatures[self.name](tf.constant(items))
            ours = [actual[name].numpy() for name in self._names]
            theirs = [np.stack([x.outputs[name] for x in expected]) for name in self._feed.outputs]
            served, own = RecordedRunner(self._names, ours), RecordedRunner(self._names, theirs)
            # The loaders compute in float32, whatever the model does.
            for row in compare(served, own, items, "export", ["float32"]):
                if not row.ok:
                    raise ExportError(mismatch(row))
            if self._labels:
                best = [best_label(y, self._labels, self._threshold) or "" for y in ours[0]]
                if [label.decode() for label in actual["labels"].numpy()] != best:
                    raise ExportError("its labels are not those of the best scores")

    def _probes(self) -> list[Any]:
        if isinstance(self._loader, Images):
            return raw_images.probes(self._loader)
        random = np.random.default_rng(0)
        lengths = (self._shortest, self._shortest + 3, self._loader.max_length + 1)
        is_fixed = None not in self._feed.input.shape
        return [" ".join(random.choice(self._words, n)) for n in lengths[: 1 if is_fixed else 3]]


def _known_words(loader: Sentences) -> list[str]:
    """Words from all over the vocabulary that come through the tokenizer as they are."""
    words = [w for w in loader.vectors.words if w.isalpha() and w == w.lower()]
    if not words:
        raise ExportError("the word vectors hold no plain word in lower case to try the model on")
    return words[:: max(1, len(words) // 100)]
