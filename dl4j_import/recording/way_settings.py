"""Turns the fields of DL4J's loaders and normalizers, as the agent saw them, into corrections."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

# A Java object's plain fields by name, with its "classes", and "at" for where it was made.
Described = Mapping[str, Any]
_ALIGNMENTS = {"ALIGN_END": "end", "ALIGN_START": "start", "EQUAL_LENGTH": "equal"}


class Stated(NamedTuple):
    value: Any
    # The Java file and line, if they are known.
    at: str | None


Settings = dict[str, Stated]
# Stores a file of the journal in the recording, and gives its path there.
Keep = Callable[[str], str]


def loader_settings(source: Described, position: int, keep: Keep) -> Settings:
    """What reads the input at `position` as `source` did. Empty if no loader of ours does."""
    if _is(source, "BaseImageLoader"):
        return _images(source, source)
    if _is(source.get("fetcher"), "MnistDataFetcher"):
        return _at(source, loader="images", image_shape=[1, 28, 28])
    if _is(source, "RecordReaderMultiDataSetIterator"):
        return _of_subsets(source, position, keep)
    settings = _of_reader(source.get("recordReader"), keep)
    if not settings or settings["loader"].value == "images":
        return settings
    if source.get("labelsReader") and not source.get("singleSequenceReaderMode"):
        return settings | _alignment(source)
    first = source.get("labelIndex", -1)
    if first < 0:
        return settings
    if not source.get("regression"):
        return settings | _at(source, label_column=first)
    last = source.get("labelIndexTo", first + source.get("numPossibleLabels", 1) - 1)
    return settings | _at(source, label_column=[first, max(first, last)])


def normalizer_setting(source: Described, normalizers: list[Described], keep: Keep) -> Settings:
    """Empty if nothing is known, or if what was done cannot be stated."""
    if not normalizers:
        # MNIST's iterator divides by 255 itself, and other images must get the same.
        is_mnist = _is(source.get("fetcher"), "MnistDataFetcher")
        return _at(source, normalizer="image" if is_mnist else False) if source else {}
    normalizer, *more = normalizers
    if more:
        return {}
    if _is(normalizer, "VGG16ImagePreProcessor"):
        return _at(normalizer, normalizer="vgg16")
    if _is(normalizer, "ImagePreProcessingScaler"):
        bits = round(normalizer["maxPixelVal"]).bit_length()
        low, high = normalizer["minRange"], normalizer["maxRange"]
        text = "image" if (low, high, bits) == (0, 1, 8) else f"image:low={low!r},high={high!r}"
        return _at(normalizer, normalizer=text if bits == 8 else f"{text},bits={bits}")
    if normalizer.get("saved"):
        return _at(normalizer, normalizer=keep(normalizer["saved"]))
    return {}


def folder_labels(source: Described, widths: set[int]) -> Settings:
    """The class names that a reader of images found, if they are those of the network's outputs."""
    reader = source.get("recordReader") or {}
    names = reader.get("labels") if _is(reader, "BaseImageRecordReader") else None
    if not names:
        return {}
    if _is(reader, "ObjectDetectionRecordReader"):
        # Each anchor has a box, a confidence and the classes.
        fits = all(width % (5 + len(names)) == 0 for width in widths)
    else:
        fits = not source.get("regression") and {*widths, source["numPossibleLabels"]} == {
            len(names)
        }
    return _at(reader, labels=names) if fits else {}


def _of_reader(reader: Described | None, keep: Keep) -> Settings:
    if reader is None:
        return {}
    if _is(reader, "CollectionRecordReader") and not reader.get("transformProcess"):
        return _of_reader(reader.get("recordReader"), keep)
    if _is(reader, "TransformProcessRecordReader") or _is(reader, "CollectionRecordReader"):
        settings = _of_reader(reader.get("recordReader"), keep)
        process = reader.get("transformProcess") or {}
        if not settings or "process" in settings or not process.get("saved"):
            return {}
        return settings | _at(process, process=keep(process["saved"]))
    if _is(reader, "BaseImageRecordReader"):
        return _images(reader.get("imageLoader") or {}, reader)
    for name, loader in (("CSVSequenceRecordReader", "sequences"), ("CSVRecordReader", "table")):
        if _is(reader, name):
            return _at(reader, loader=loader, skip_rows=reader.get("skipNumLines", 0))
    return {}


def _images(loader: Described, made_by: Described) -> Settings:
    if not _is(loader, "NativeImageLoader"):
        return {}
    settings = _at(made_by, loader="images")
    shape = [loader.get(size, -1) for size in ("channels", "height", "width")]
    if min(shape) > 0 and shape[0] in (1, 3, 4):
        settings |= _at(made_by, image_shape=shape)
    if loader.get("centerCropIfNeeded"):
        settings |= _at(made_by, crop=True)
    if loader.get("given") == "BufferedImage":
        settings |= _at(made_by, image_overload="buffered_image")
    return settings


def _of_subsets(source: Described, position: int, keep: Keep) -> Settings:
    inputs = source.get("inputs") or []
    if position >= len(inputs):
        return {}
    taken, name = inputs[position], inputs[position]["readerName"]
    readers = {**source.get("recordReaders", {}), **source.get("sequenceRecordReaders", {})}
    settings = _of_reader(readers.get(name), keep)
    if not settings or settings["loader"].value == "images":
        return settings
    if not taken["entireReader"]:
        columns = range(taken["subsetStart"], taken["subsetEndInclusive"] + 1)
        settings |= _at(source, columns=list(columns))
    outputs = source.get("outputs") or []
    if len(outputs) != 1:
        return settings
    label = outputs[0]
    if label["readerName"] != name:
        is_sequence = settings["loader"].value == "sequences"
        return settings | _alignment(source) if is_sequence else settings
    if label["entireReader"]:
        return settings
    first, last = label["subsetStart"], label["subsetEndInclusive"]
    return settings | _at(source, label_column=first if label["oneHot"] else [first, last])


def _alignment(source: Described) -> Settings:
    align = _ALIGNMENTS.get(source.get("alignmentMode", ""))
    return _at(source, align=align) if align else {}


def _is(described: Described | None, name: str) -> bool:
    return described is not None and name in described.get("classes", ())


def _at(described: Described, **values: Any) -> Settings:
    return {key: Stated(value, described.get("at")) for key, value in values.items()}
