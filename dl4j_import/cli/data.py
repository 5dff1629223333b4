"""The way of the data that the flags state, and the pipeline for it."""

from __future__ import annotations

import os
import warnings
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

from dl4j_converters.containers.entries import stored_file
from dl4j_converters.errors import ModelError, located
from dl4j_converters.loaders.images import Images
from dl4j_import.api.data_way import Stated, way_of
from dl4j_import.models import stored_keras
from dl4j_import.models.keras_sources import is_keras_file
from dl4j_import.models.loading import describe_with
from dl4j_import.pipeline import TrainedPipeline
from dl4j_import.pipeline.item import UnreadableError
from dl4j_import.pipeline.items import Reader, are_images
from dl4j_import.pipeline.way import DataWay


def stated_way(arguments: Namespace, model: str, kept: Stated | None = None) -> DataWay:
    def takes_sequences() -> bool:
        if is_keras_file(model):
            return stored_keras.takes_sequences(Path(model))
        # The pipeline reads the model again, and warns then.
        with warnings.catch_warnings(action="ignore"):
            ports = describe_with(model, arguments.options).inputs
        return any("time" in (port.axes or ()) for port in ports)

    return way_of(arguments.stated, Path(), takes_sequences, kept)


def pipeline_from(
    arguments: Namespace, inputs: Sequence[Path], look_at_data: Callable[[Reader], object]
) -> TrainedPipeline:
    """`look_at_data` is called before Keras is started, unless the model is a Keras file."""
    kept: Stated = {}
    if is_keras_file(arguments.model) and Path(arguments.model).exists():
        # Only Keras can tell what such a model reads.
        errors = list(filter(None, map(opening_error, inputs)))
        if len(errors) == len(inputs):
            raise UnreadableError(errors)
        kept = stored_keras.data_settings_in(Path(arguments.model))
    keywords = stated_way(arguments, arguments.model, kept).pipeline_keywords
    if "loader" not in {**kept, **keywords} and are_images(inputs):
        # So that the size of a flat model's images is asked for along with everything else.
        keywords["loader"] = Images()
    return TrainedPipeline(
        arguments.model, look_at_data=look_at_data, **keywords, **arguments.stated_options
    )


def opening_error(path: Path) -> ModelError | None:
    """A pipe is left alone, since it can be read only once."""
    try:
        if str(path) != "-" and (os.path.isfile(path) or not os.path.exists(path)):  # noqa: PTH110, PTH113 (these raise nothing)
            with located(str(path)):
                stored_file(path)
    except ModelError as error:
        return error
    return None
