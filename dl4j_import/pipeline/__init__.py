"""`Pipeline`: from an image, a sentence or a table's row to a labelled answer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from dl4j_converters.containers.text import check_encoding
from dl4j_converters.errors import ModelError, Remedy, UnsupportedError, located
from dl4j_converters.formats.interface import Source
from dl4j_converters.loaders.labels import LabelSource
from dl4j_converters.loaders.sentences import Sentences
from dl4j_converters.loaders.table import Table
from dl4j_converters.options import Options
from dl4j_import.models.facts import facts_of, lacks_training
from dl4j_import.models.keras_sources import is_keras_file, is_keras_model
from dl4j_import.models.loading import load_with
from dl4j_import.pipeline import training
from dl4j_import.pipeline.answers import Answers, Prediction
from dl4j_import.pipeline.batch_size import USUAL
from dl4j_import.pipeline.batches import Examples
from dl4j_import.pipeline.deciding import Decider, decider_for
from dl4j_import.pipeline.evaluation import Evaluation, RegressionEvaluation, evaluated
from dl4j_import.pipeline.evidence import Evidence
from dl4j_import.pipeline.feed import Feed
from dl4j_import.pipeline.item import Item
from dl4j_import.pipeline.items import AnyLoader, Reader
from dl4j_import.pipeline.kept import prepare_kept
from dl4j_import.pipeline.kept_settings import settings_to_keep
from dl4j_import.pipeline.labels import labels_for
from dl4j_import.pipeline.matching import Outcome, compared
from dl4j_import.pipeline.predicting import OnError, Predictor
from dl4j_import.pipeline.preparing import UNTRAINED, prepare

if TYPE_CHECKING:
    import keras
    import tensorflow as tf


class Pipeline:
    """Takes images, sentences or CSV rows to labelled answers, as the Java program did.

    It joins a loader, the normalizer, a model with one input, and the labels.

    Args:
        source: The model, as for `load`, or a `.keras` file or a Keras model. What one of these
            has not kept of its source is asked for, and a Keras model is given the answers. A
            file's own loader, encoding and thresholds apply unless you give others.
        loader: An `Images`, `Sentences`, `Sequences` or `Table`. Sizes and layouts that it leaves
            out are taken from the model, and so is the loader if none is given. It may also be a
            function that takes one input, which is a `Path` for a file. That returns the input's
            examples as one array in DL4J's order of axes, or a list of that array and its mask.
        labels: The class names in the order of the scores. Give a list, a text file with one name
            on each line, or a folder that has a folder for each class. By default they are those
            that a Keras file stores.
        encoding: The charset, such as "cp1252", of those files of labels, sentences or rows that
            are not Unicode.
        threshold: With two classes, the second is chosen if its score is above this. For a YOLO
            detector, it is the lowest confidence of a box.
        overlap: For a detector, the most intersection over union that two boxes of one class may
            have. With 0, no box is removed.
        **load_options: The options of `load`, except `carry_state`. Two defaults differ: the file's
            normalizer is built in, and a model that reads sentences or sequences takes a mask.
            `data_format` and `swap_red_blue` change the arrays that `model` takes, but not the
            scores. For a Keras model that does not tell them, they say what it takes.

    Raises:
        ChoiceError: The scaling of the data, the size of the images, the preprocessor of the
            sentences or one of `load`'s choices is open.
        ModelError: The model is refused or has several inputs, or the loader or the labels do not
            fit it.
        ValueError: `encoding` is not a charset, or `threshold` or `overlap` is not from 0 to 1.

    Examples:
        >>> pipeline = dl4j_import.Pipeline(
        ...     "samples/shapes/model.zip",
        ...     labels="samples/shapes/classes.txt",
        ...     normalize=dl4j_import.Normalizer.image_scaler(),
        ... )
        >>> [result.label for result in pipeline.predict("samples/shapes/pictures/cross")]
        ['cross', 'cross', 'cross']
    """

    # A configuration alone will do, since it can be trained.
    _needs_parameters = False

    def __init__(
        self,
        source: Source | keras.Model,
        *,
        loader: AnyLoader | None = None,
        labels: LabelSource | None = None,
        encoding: str | None = None,
        threshold: float | None = None,
        overlap: float | None = None,
        **load_options: Any,
    ) -> None:
        check_encoding(encoding)
        # These are read twice, which an open file allows only once.
        source = _rereadable(source)
        given = {name: _rereadable(value) for name, value in load_options.items()}
        if is_keras_model(source) or is_keras_file(source):
            self._reader, model, loader = prepare_kept(
                source, loader, encoding, given, self._needs_parameters
            )
            kept, encoding = facts_of(model).data_settings or {}, self._reader.encoding
            threshold = kept.get("threshold") if threshold is None else threshold
            overlap = kept.get("overlap") if overlap is None else overlap
        else:
            defaults: dict[str, Any] = {"compile": not self._needs_parameters, "masks": None}
            self._reader, options = prepare(
                source, loader, encoding, Options(**defaults | given), self._needs_parameters
            )
            self._before_keras(self._reader)
            model = load_with(source, options)
        self._feed = Feed(model)
        self._labels = None
        labels = facts_of(model).labels if labels is None else labels
        if labels is not None:
            self._labels = labels_for(self.model, labels, encoding, isinstance(loader, Sentences))
        self._decider = decider_for(self._feed, self._labels, threshold, overlap)
        self._reader.attend(self.model)
        self._settings = (loader, encoding, threshold, overlap)

    def _before_keras(self, reader: Reader) -> None:
        """Everything is settled, and the slow part is about to begin."""

    @property
    def model(self) -> keras.Model:
        """The Keras model. The normalizer is inside it, so it takes unscaled arrays."""
        return self._feed.model

    @property
    def loader(self) -> AnyLoader | None:
        """The loader, with the sizes from the model. None if it is chosen for each file."""
        return self._reader.loader

    @property
    def labels(self) -> tuple[str, ...] | None:
        """The class names in the order of the scores, or None if none were given."""
        return self._labels

    def predict(
        self, items: Any, *, batch_size: int | None = None, on_error: OnError | None = None
    ) -> list[Prediction]:
        """Run the model on images, sentences or the rows of tables.

        Args:
            items: A file or a folder, or several. With a `Sentences` loader, a `str` is a sentence,
                and a `Path` is a text file with a sentence on each line.
            batch_size: How many are read and run at a time. By default, small examples are run
                by the thousand and very large ones alone. It is 32 for a model whose examples may
                affect each other.
            on_error: A function to call with the `ModelError` of an item that cannot be read or
                does not fit the model. That item is then left out. By default the error is raised.

        Returns:
            A list with one `Prediction` for each image, sentence or row, in order.

        Raises:
            ModelError: An item cannot be read or does not fit the model, or the model came from a
                configuration alone and has not been trained.
            ValueError: `batch_size` is less than 1.
        """
        predictor = self._predictor(batch_size, on_error)
        return list(chain.from_iterable(predictor.answers(self._reader.items(items))))

    def stream(
        self, items: Any, *, batch_size: int | None = None, on_error: OnError | None = None
    ) -> Iterator[Prediction]:
        """Do what `predict` does, but give each batch's results before reading the next.

        Args:
            items: The files, folders or sentences, as for `predict`.
            batch_size: How many are read and run at a time, as for `predict`. By default, no more
                than 32 items are taken from an iterator before they are answered.
            on_error: A function to call with the error of a bad item, as for `predict`.

        Returns:
            An iterator with one `Prediction` for each image, sentence or row, in order.

        Raises:
            ModelError: The iterator reaches an item that cannot be read or does not fit the model,
                or the model is untrained.
            ValueError: `batch_size` is less than 1.
        """
        predictor = self._predictor(batch_size, on_error)
        parts: Iterable[Any] = [items]
        is_lazy = isinstance(items, Iterable) and not isinstance(items, Collection)
        if is_lazy and not (hasattr(items, "read") or predictor.batch_size):
            # Its next item may be a long time coming, and may close or overwrite this one.
            source = iter(items)
            parts = (chain([first], islice(source, USUAL - 1)) for first in source)
        found = (each for part in parts for each in predictor.answers(self._reader.items(part)))
        return (prediction for answers in found for prediction in answers)

    def evaluate(
        self, data: Any, *, batch_size: int | None = None
    ) -> Evaluation | RegressionEvaluation:
        """Measure the model on labelled data, as its DL4J release does.

        Args:
            data: The examples and their labels, as for `batches`.
            batch_size: How many are run at a time. By default it is chosen as for `predict`, and
                sentences and sequences are padded as in batches of 32.

        Returns:
            An `Evaluation` if the labels are classes, and otherwise a `RegressionEvaluation`, in
            the data's own units. Of sequences, only the labelled steps count.

        Raises:
            ChoiceError: The order of the classes is open, or the releases that fit the model give
                different figures.
            ModelError: The data cannot be read or does not fit the model, or the model is
                untrained, is a detector or has several outputs.
            ValueError: `batch_size` is less than 1.
        """
        _require_positive(batch_size)
        self._require_trained()
        feed, loader = self._feed, self._reader.loader_for(data)
        if len(feed.outputs) > 1 or feed.classes is None:
            raise UnsupportedError(
                "only a model with one output, which is a row of scores, can be evaluated; compare "
                "what `predict` gives"
            )
        if isinstance(loader, Table) and loader.label is None:
            raise ModelError(
                "the table's labels are needed; name their column with --label-column "
                "(loader=Table(label=...))",
                Remedy("set", "label_column"),
            )
        encoding, size = self._reader.encoding, batch_size or USUAL

        def batches() -> Iterator[tuple[Any, Any]]:
            first = 0
            for piece in training.pieces(feed, loader, self.labels, data, encoding, size):
                yield from training.scored(feed, replace(piece, first=first), batch_size)
                first += piece.count

        return evaluated(batches(), feed.facts, self.labels, self._decider.threshold)

    def _require_trained(self) -> None:
        if lacks_training(self.model):
            raise ModelError(f"the model cannot predict: {UNTRAINED}. Or train it with `fit`")

    def _predictor(self, batch_size: int | None, on_error: OnError | None) -> Predictor:
        _require_positive(batch_size)
        self._require_trained()
        return Predictor(self._feed, self._decider, batch_size or self._fixed_size(), on_error)

    def _fixed_size(self) -> int | None:
        """None if any will do. Only a user's function can give a mask that hides something."""
        may_pad = callable(self._reader.given)
        return None if self._feed.keeps_examples_apart(may_pad=may_pad) else USUAL

    def batches(
        self, data: Any, *, batch_size: int = 32, shuffle: bool = True, seed: int | None = None
    ) -> Iterable[tuple[Any, ...]]:
        """Read labelled data into NumPy batches, for `model.train_on_batch`.

        Args:
            data: A folder that has a folder for each class, pairs of an image file or a sentence
                and its label, or a CSV file whose label columns the `Table` names.
            batch_size: The number of examples in a batch. The last batch may be smaller.
            shuffle: Takes the examples in a new random order in each epoch.
            seed: Makes those orders repeatable.

        Returns:
            An iterable of tuples, each with the arguments of one `train_on_batch` call. Each loop
            over it is one epoch.

        Raises:
            ChoiceError: The data names its classes, and the pipeline has no labels to number them.
            ModelError: The data cannot be read, its classes are not the model's, or the model has
                several outputs.
            ValueError: `batch_size` is less than 1, or the `Table` names no label columns.
        """
        return self._batches(data, batch_size, shuffle, seed)

    def dataset(
        self, data: Any, *, batch_size: int = 32, shuffle: bool = True, seed: int | None = None
    ) -> tf.data.Dataset:
        """Read labelled data into a dataset, for `model.fit` and `model.evaluate`.

        Args:
            data: The examples and their labels, as for `batches`.
            batch_size: The number of examples in a batch. The last batch may be smaller.
            shuffle: Takes the examples in a new random order in each epoch.
            seed: Makes those orders repeatable.

        Returns:
            A `tf.data.Dataset` of the batches that `batches` gives.

        Raises:
            ModelError: As for `batches`.
            ValueError: As for `batches`.
        """
        return self._batches(data, batch_size, shuffle, seed).as_dataset()

    def _batches(self, data: Any, size: int, shuffle: bool, seed: int | None) -> training.Batches:
        _require_positive(size)
        return training.Batches(self._feed, self._examples(data), size, shuffle, seed)

    def _examples(self, data: Any) -> Examples:
        loader, encoding = self._reader.loader_for(data), self._reader.encoding
        return training.examples(self._feed, loader, self.labels, data, encoding)


class TrainedPipeline(Pipeline):
    """A pipeline that will only predict, and so refuses an untrained model before it is built."""

    _needs_parameters = True

    def __init__(
        self,
        source: Any,
        *,
        look_at_data: Callable[[Reader], object] | None = None,
        **keywords: Any,
    ) -> None:
        self._look_at_data = look_at_data
        super().__init__(source, **keywords)

    def _before_keras(self, reader: Reader) -> None:
        if self._look_at_data:
            self._look_at_data(reader)

    def items(self, inputs: Any) -> Iterator[Item]:
        return self._reader.items(inputs)

    def answers(
        self, items: Iterator[Item], batch_size: int | None, on_error: OnError
    ) -> Iterator[Answers]:
        return self._predictor(batch_size, on_error).answers(items)


def expected_answers(pipeline: Pipeline, items: Any) -> list[Prediction]:
    """What `predict` gives, even untrained, for comparing an export with its pipeline."""
    predictor = Predictor(pipeline._feed, Decider(), pipeline._fixed_size(), None)
    return list(chain.from_iterable(predictor.answers(pipeline._reader.items(items))))


def decider_of(pipeline: Pipeline) -> Decider:
    return pipeline._decider


def data_settings_of(pipeline: Pipeline) -> dict[str, Any]:
    return settings_to_keep(*pipeline._settings)


def feed_of(pipeline: Pipeline) -> Feed:
    return pipeline._feed


def compared_with_java(pipeline: Pipeline, evidence: Evidence) -> Outcome:
    return compared(pipeline._reader.items, evidence)


def model_inputs(pipeline: Pipeline, items: Any) -> Iterator[list[Any]]:
    """For each of `items`, as `predict` takes them, the model's inputs as a batch of one."""
    for name, arrays in chain.from_iterable(map(Item.examples, pipeline._reader.items(items))):
        with located(name):
            pipeline._feed.require_fit(arrays[0].shape[1:])
        inputs = pipeline._feed.typed_inputs(arrays)
        yield list(inputs) if isinstance(inputs, tuple) else [inputs]


def _rereadable(source: Any) -> Any:
    return source.read() if hasattr(source, "read") else source


def _require_positive(batch_size: int | None) -> None:
    if batch_size is not None and batch_size < 1:
        raise ValueError(f"batch_size must be 1 or more, not {batch_size}")
