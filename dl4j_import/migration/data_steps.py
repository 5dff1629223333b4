"""The lines for the corrections that make a model ready, chosen to suit what the model takes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from dl4j_import.api.data_way import possible_loaders
from dl4j_import.migration.manifest import MigratedModel
from dl4j_import.migration.questions import offer_line, question_lines

_SMALLEST_FLAT_IMAGE = 8 * 8
_SHORTEST_WORD_VECTOR = 20
# A key, a value for it, and when that is right.
_Offer = tuple[str, Any, str]
_FUNCTION = ("loader", "FILE.py:FUNCTION", "your own code; then pass --corrections")


def why_not_ready(model: MigratedModel) -> Iterator[str]:
    if len(model.source_shapes) > 1:
        yield (
            "It is not ready for raw data, since a loader feeds only one input. Give the written "
            "model its arrays from your own code."
        )
    else:
        reason = model.not_ready or "its corrections do not state the way of its data"
        yield (
            f"It is not ready for raw data: {reason}. Look up how the old program read its data, "
            "and remove the # before each line that holds."
        )
    if _lacks_scaling(model):
        yield (
            "No normalizer is built in. Look up whether the old program scaled its data before "
            "the model got it, and remove the # before the answer."
        )


def data_lines(model: MigratedModel) -> list[str]:
    """Every line is a comment, so that pasting them settles nothing unread."""
    groups = {}
    if len(model.source_shapes) < 2 and not possible_loaders(model.corrections):
        groups = _loaders(model)
        groups["Or, if it was none of that:"] = [_FUNCTION]
        if "labels" not in model.corrections:
            groups["If it has classes:"] = _labels(model)
    if _lacks_scaling(model):
        groups["The scaling:"] = _scalings(model)
    lines = []
    for title, offers in groups.items():
        lines += [f"# {title}", *(offer_line(*offer) for offer in offers)]
    return [*lines, *question_lines(model.data_choices)]


def _lacks_scaling(model: MigratedModel) -> bool:
    return not model.corrections.keys() & {"normalizer", "word_vectors"}


def _axes(model: MigratedModel) -> set[str]:
    if model.takes_images:
        return {"channels", "height", "width"}
    return {axis for port in model.model_inputs for axis in port["axes"] or ()}


def _may_be_flat_image(model: MigratedModel) -> bool:
    sizes = [size or 0 for port in model.model_inputs for size in port["shape"] or ()]
    return not _axes(model) & {"time", "height"} and max(sizes, default=0) >= _SMALLEST_FLAT_IMAGE


def _nearby(model: MigratedModel, role: str) -> list[str]:
    return [row["path"] for row in model.nearby if row["role"] == role and "!/" not in row["path"]]


def _loaders(model: MigratedModel) -> dict[str, list[_Offer]]:
    axes, shape = _axes(model), next(iter(model.source_shapes), None) or ()
    images: list[_Offer] = [
        ("loader", "images", "NativeImageLoader or ImageRecordReader"),
        ("image_overload", "buffered_image", "asMatrix was given a BufferedImage"),
    ]
    groups: dict[str, list[_Offer]] = {}
    if "height" in axes:
        groups["If it read images:"] = images
    elif "time" in axes:
        groups["If it read sequences:"] = [
            ("loader", "sequences", "CSVSequenceRecordReader: a file for each sequence"),
            ("window", "ROWS", "only for windows over one table: their length"),
        ]
    else:
        groups["If it read a table:"] = [
            ("loader", "table", "CSVRecordReader"),
            ("label_column", -1, "the column of labels, by index or name; -1 is the last"),
            ("process", "PROCESS.json", "a TransformProcess, saved with toJson()"),
        ]
    if _may_be_flat_image(model):
        size = next(iter(shape), None) or 0
        side = math.isqrt(size)
        sizes = [1, side, side] if size and side * side == size else ["CHANNELS", "HEIGHT", "WIDTH"]
        groups["If it read images:"] = [*images, ("image_shape", sizes, "channels, height, width")]
    vectors = _nearby(model, "word_vectors")
    if _may_take_sentences(axes, shape, has_vectors=bool(vectors)):
        groups["If it read sentences:"] = [
            ("word_vectors", next(iter(vectors), "PATH"), "the vectors that it was trained with"),
            ("max_length", "WORDS", "maxSentenceLength"),
            ("preprocessor", "common", "CommonPreprocessor; false if there was none"),
        ]
    return groups


def _may_take_sentences(axes: set[str], shape: Sequence[int | None], has_vectors: bool) -> bool:
    if "time" in axes:
        return has_vectors or any((size or 0) >= _SHORTEST_WORD_VECTOR for size in shape)
    # As an image, a sentence has one channel, and a length that may vary.
    return "height" in axes and list(shape[:1]) == [1] and (has_vectors or None in shape)


def _labels(model: MigratedModel) -> list[_Offer]:
    files = [("labels", path, "a file that lies near it") for path in _nearby(model, "labels")]
    return [*files, ("labels", ["FIRST", "SECOND"], "in the order of the scores")]


def _scalings(model: MigratedModel) -> list[_Offer]:
    axes = _axes(model)
    offers: dict[Any, str] = {}
    if "height" in axes or _may_be_flat_image(model):
        offers["image"] = "ImagePreProcessingScaler"
    if "height" in axes:
        offers["vgg16"] = "VGG16ImagePreProcessor"
    else:
        data = "FOLDER_OF_FEATURES" if "time" in axes else "TRAINING.csv,label=COLUMN"
        offers[f"standardize:{data}"] = "NormalizerStandardize"
        offers[f"min-max:{data}"] = "NormalizerMinMaxScaler"
    offers["PATH"] = "one that was saved as a file"
    offers[False] = "none, or your own code scales the data"
    return [("normalizer", value, meaning) for value, meaning in offers.items()]
