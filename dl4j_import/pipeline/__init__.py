"""`Pipeline`: from an image, a sentence or a table's row to a labelled answer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dl4j_converters.errors import UnsupportedError, located
from dl4j_converters.formats.description import Description
from dl4j_converters.formats.interface import Source
from dl4j_converters.formats.table import describe_model
from dl4j_converters.loaders.labels import LabelSource
from dl4j_converters.loaders.sentences import Sentences
from dl4j_converters.masks import masked_inputs, with_word_size
from dl4j_converters.network.graph import Network
from dl4j_converters.options import Options
from dl4j_import.api import load, warn
from dl4j_import.pipeline import training
from dl4j_import.pipeline.feed import Feed
from dl4j_import.pipeline.items import AnyLoader, Reader
from dl4j_import.pipeline.labels import labels_for
from dl4j_import.pipeline.predicting import OnError, Prediction, predictions
from dl4j_import.report import make_report

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

_READING_OPTIONS = ("weights", "input_shapes", "dl4j_version", "pretrained_embeddings")
_NO_NORMALIZER = (
    "the file holds no normalizer, so the data goes in unscaled (any pixels as 0 to 255). If your "
    "application scaled it, state how with --normalizer (normalize=); if not, pass "
    "--no-normalize (normalize=False)"
)


class Pipeline:
    """Takes images, sentences or CSV rows to labelled answers, as the Java program did.

    It joins a loader, the normalizer, a model with one input, and the labels.

    Args:
        source: The model, as for `load`.
        loader: An `Images`, `Sentences` or `Table`. Sizes and layouts that it leaves out are taken
            from the model. Without a loader, image files are read as images and other files as
            tables.
        labels: The class names in the order of the scores. Give a list, a text file with one name
            on each line, or a folder that has a folder for each class.
        **load_options: The options of `load`, except `carry_state`. Two defaults differ: the file's
            normalizer is built in, and a model that reads sentences takes a mask. `data_format` and
            `swap_red_blue` change the arrays that `model` takes, but not the scores.

    Raises:
        ModelError: The model is refused or has several inputs, or the loader or the labels do not
            fit it.

    Examples:
        >>> pipeline = dl4j_import.Pipeline(
        ...     "samples/shapes/model.zip",
        ...     labels="samples/shapes/classes.txt",
        ...     normalize=dl4j_import.Normalizer.image_scaler(),
        ... )
        >>> [result.label for result in pipeline.predict("samples/shapes/pictures/cross")]
        ['cross', 'cross', 'cross']
    """

    def __init__(
        self,
        source: Source,
        *,
        loader: AnyLoader | None = None,
        labels: LabelSource | None = None,
        **load_options: Any,
    ) -> None:
        # The model is read twice, which an open file allows only once.
        source = _rereadable(source)
        options = load_options | {"weights": _rereadable(load_options.get("weights"))}
        reading = Options(**{name: options[name] for name in _READING_OPTIONS if name in options})
        stored, found = describe_model(source, reading)
        with located(stored.name):
            _require_one_input(stored.network, options)
            port = make_report(stored, found).inputs[0]
            holds_sentence = _may_hold_sentence(stored.network, found)
            if isinstance(loader, Sentences) and holds_sentence:
                port = replace(port, shape=with_word_size(stored.network, found.types, port.name))
                options.setdefault("masks", True)
            elif options.get("masks"):
                raise UnsupportedError("a pipeline has masks only for sentences; leave them out")
        # One that cannot be read counts too, so that it is refused and not left out.
        if options.get("normalize") is None and getattr(stored, "normalizer", None) is not None:
            options["normalize"] = True
        del stored
        self._feed = Feed(load(source, **options), bool(options.get("swap_red_blue")))
        self._reader = Reader(loader, port, holds_sentence)
        self._loader = self._reader.loader
        self._labels = None if labels is None else labels_for(self.model, labels)
        if options.get("normalize") is None and not holds_sentence:
            warn([_NO_NORMALIZER])

    @property
    def model(self) -> keras.Model:
        """The Keras model. The normalizer is inside it, so it takes unscaled arrays."""
        return self._feed.model

    @property
    def loader(self) -> AnyLoader | None:
        """The loader, with the sizes from the model. None if it is chosen for each file."""
        return self._loader

    @property
    def labels(self) -> tuple[str, ...] | None:
        """The class names in the order of the scores, or None if none were given."""
        return self._labels

    def predict(
        self, items: Any, *, batch_size: int = 32, on_error: OnError | None = None
    ) -> list[Prediction]:
        """Run the model on images, sentences or the rows of tables.

        Args:
            items: A file or a folder, or several. With a `Sentences` loader, a `str` is a sentence,
                and a `Path` is a text file with a sentence on each line.
            batch_size: How many are read and run at a time.
            on_error: A function to call with the `ModelError` of an item that cannot be read or
                does not fit the model. That item is then left out. By default the error is raised.

        Returns:
            A list with one `Prediction` for each image, sentence or row, in order.

        Raises:
            ModelError: An item cannot be read or does not fit the model.
            ValueError: `batch_size` is less than 1.
        """
        return list(self.stream(items, batch_size=batch_size, on_error=on_error))

    def stream(
        self, items: Any, *, batch_size: int = 32, on_error: OnError | None = None
    ) -> Iterator[Prediction]:
        """Do what `predict` does, but give each batch's results before reading the next.

        Args:
            items: The files, folders or sentences, as for `predict`.
            batch_size: How many are read and run at a time.
            on_error: A function to call with the error of a bad item, as for `predict`.

        Returns:
            An iterator with one `Prediction` for each image, sentence or row, in order.

        Raises:
            ModelError: The iterator reaches an item that cannot be read or does not fit the model.
            ValueError: `batch_size` is less than 1.
        """
        _require_positive(batch_size)
        return predictions(self._feed, self.labels, self._reader.items(items), batch_size, on_error)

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
        found = training.examples(self._feed, self._reader.loader_for(data), self.labels, data)
        return training.Batches(self._feed, found, size, shuffle, seed)


def feed_of(pipeline: Pipeline) -> Feed:
    return pipeline._feed


def model_inputs(pipeline: Pipeline, items: Any) -> Iterator[list[Any]]:
    """For each of `items`, as `predict` takes them, the model's inputs as a batch of one."""
    for item in pipeline._reader.items(items):
        arrays = item.read()
        with located(item.name):
            pipeline._feed.require_fit(arrays[0].shape[1:])
        inputs = pipeline._feed.typed_inputs(arrays)
        yield list(inputs) if isinstance(inputs, tuple) else [inputs]


def _rereadable(source: Any) -> Any:
    return source.read() if hasattr(source, "read") else source


def _require_one_input(network: Network, options: dict[str, Any]) -> None:
    if len(network.inputs) != 1:
        raise UnsupportedError(
            f"a pipeline feeds one input, but the model has {len(network.inputs)}; call the model "
            "from `load` on each loader's `arrays`"
        )
    if options.get("carry_state"):
        raise UnsupportedError(
            "a pipeline carries no state; leave --carry-state (carry_state=) out"
        )


def _may_hold_sentence(network: Network, found: Description) -> bool:
    is_known = not found.types.errors and all(name in found.types.known for name in network.order)
    return is_known and bool(masked_inputs(network, found.types, True))


def _require_positive(batch_size: int) -> None:
    if batch_size < 1:
        raise ValueError(f"batch_size must be 1 or more, not {batch_size}")
