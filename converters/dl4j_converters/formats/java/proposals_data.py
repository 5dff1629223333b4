"""What DL4J's loaders and scalers are, in the words of the corrections, as Java makes them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from dl4j_converters.formats.java.proposals_paths import Named, named
from dl4j_converters.formats.java.values import Call, Constant, Instance, Place

_ALIGNMENTS = {"ALIGN_END": "end", "ALIGN_START": "start", "EQUAL_LENGTH": "equal"}
_SCALERS = {
    "ImagePreProcessingScaler": "image",
    "VGG16ImagePreProcessor": "vgg16",
    "NormalizerStandardize": "standardize",
    "NormalizerMinMaxScaler": "min-max",
}


class Stated(NamedTuple):
    # None if the source does not tell it.
    value: Any
    place: Place


@dataclass(eq=False)
class Scaler:
    # Empty for one that was read from a file.
    kind: str
    place: Place
    numbers: dict[str, Any] = field(default_factory=dict)
    fitted_on: Data | None = None
    fitted_at: Place | None = None
    fits_labels: bool = False
    # The models and other files that hold it. Its copies share the list.
    files: list[Named] = field(default_factory=list)
    # Where it was changed in a way that cannot be stated.
    changed: Place | None = None


@dataclass(eq=False)
class Data:
    """A reader, an iterator or an array. All views of one array are the same `Data`."""

    settings: dict[str, Stated] = field(default_factory=dict)
    # The features, and then the labels if they are apart. Empty unless all of them are read.
    files: tuple[Named, ...] = ()
    scalers: tuple[Scaler, ...] = ()
    # What an iterator applies to each batch.
    preprocessor: Scaler | None = None
    # Where the program did what no setting states.
    own_code: tuple[Place, ...] = ()
    # The unknown conditions that it was made under.
    conditions: tuple[Any, ...] = ()
    # The further ones that it was scaled under, each with that place.
    scaled_under: tuple[tuple[Any, Place], ...] = ()
    is_iterator: bool = False
    has_started: bool = False
    # Whether it is one batch, and for an iterator's first batch its size.
    is_part: bool = False
    rows: int | None = None
    has_folder_labels: bool = False

    def value(self, key: str) -> Any:
        return self.settings[key].value if key in self.settings else None

    def stating(self, place: Place, **values: Any) -> Data:
        own = {key: Stated(value, place) for key, value in values.items()}
        return replace(self, settings=self.settings | own)

    def changed_at(self, place: Place) -> Data:
        return replace(self, own_code=(*self.own_code, place))

    def as_now(self) -> Data:
        """A copy that later calls do not change."""
        last = (replace(self.preprocessor),) if self.preprocessor else ()
        return replace(self, scalers=self.scalers + last, preprocessor=None, is_iterator=False)


# Gives the data that a Java value stands for, and blames the place if it stands for none.
DataOf = Callable[[Any, Place], Data]


def whole(value: Any) -> int | None:
    return int(value) if isinstance(value, int) and not isinstance(value, bool) else None


def made(kind: str, call: Call, data_of: DataOf) -> Data | Scaler | None:
    """What a constructor makes."""
    given, at = call.arguments, call.place
    if kind in _SCALERS:
        names = ("bits",) if len(given) == 1 else ("low", "high", "bits")
        is_known = all(isinstance(each, int | float) for each in given)
        numbers = dict(zip(names, given, strict=False))
        return Scaler(_SCALERS[kind], at, numbers, changed=None if is_known else at)
    if kind in ("NativeImageLoader", "ImageRecordReader", "ObjectDetectionRecordReader"):
        return _images(kind, given, at)
    if kind in ("CSVRecordReader", "CSVSequenceRecordReader"):
        skipped = whole(given[0]) if given and not isinstance(given[0], str) else 0
        loader = "table" if kind == "CSVRecordReader" else "sequences"
        data = Data().stating(at, loader=loader, skip_rows=skipped)
        # The loaders detect these separators, and know this quote.
        known = ("\t", "\\t", ";", "|", "\\|", ",", " ", '"')
        is_known = all(each in known for each in given if isinstance(each, str))
        return data if is_known else data.changed_at(at)
    if kind == "TransformProcessRecordReader" and len(given) == 2:
        reader, process = data_of(given[0], at), given[1]
        is_read = _kind(process) in ("TransformProcess.fromJson", "TransformProcess.fromYaml")
        if is_read and "process" not in reader.settings:
            return reader.stating(process.place, process=named(process.arguments[0], at))
        return reader.changed_at(getattr(process, "place", at))
    if kind == "RecordReaderDataSetIterator" and len(given) > 1:
        return _batches(data_of(given[0], at), given[1:], at)
    if kind == "SequenceRecordReaderDataSetIterator" and len(given) > 2:
        return _sequences(given, at, data_of)
    if kind == "MnistDataSetIterator" and len(given) > 1:
        # It divides by 255 itself, unless it is told to binarize.
        data = Data(scalers=(Scaler("image", at),), is_iterator=True)
        data = data.stating(at, loader="images", image_shape=[1, 28, 28])
        is_plain = len(given) == 2 or given[2] is False or isinstance(given[1], bool)
        return data.stating(at, batch_size=whole(given[0])) if is_plain else data.changed_at(at)
    return None


def built(builder: Instance, data_of: DataOf) -> Data | None:
    """What an iterator's builder makes."""
    make = {
        "RecordReaderDataSetIterator.Builder": _built_batches,
        "RecordReaderMultiDataSetIterator.Builder": _built_subsets,
        "CnnSentenceDataSetIterator.Builder": _built_sentences,
    }.get(builder.kind)
    if not make:
        return None
    calls = [call for call in builder.calls if call.name not in ("new", "build")]
    data = replace(make(builder, calls, data_of), is_iterator=True)
    doubts = [call.place for call in calls if call.doubt] + [builder.escaped]
    return replace(data, own_code=(*data.own_code, *filter(None, doubts)))


def _kind(value: Any) -> str:
    return value.kind if isinstance(value, Instance) else ""


def _images(kind: str, given: list[Any], at: Place) -> Data:
    data = Data().stating(at, loader="images")
    sizes = [whole(each) for each in given[:3]]
    if not given and kind == "NativeImageLoader":
        return data
    # The default number of channels differs by class and by release.
    if len(sizes) < 3 or not all(size and size > 0 for size in sizes):
        return data.changed_at(at)
    data = data.stating(at, image_shape=[sizes[2], *sizes[:2]])
    rest = [each for each in given[3:] if each is not None]
    if kind == "NativeImageLoader":
        if rest == [True]:
            return data.stating(at, crop=True)
        return data if rest in ([], [False]) else data.changed_at(at)
    if kind == "ObjectDetectionRecordReader":
        return data if len(given) == 6 else data.changed_at(at)
    data.has_folder_labels = [_kind(each) for each in rest] == ["ParentPathLabelGenerator"]
    is_plain = all("Label" in str(getattr(each, "kind", "")) for each in rest)
    return data if is_plain else data.changed_at(at)


def _batches(reader: Data, given: list[Any], at: Place) -> Data:
    """`given` are the arguments of RecordReaderDataSetIterator that follow the reader."""
    if given[0] is None or _kind(given[0]) == "SelfWritableConverter":
        given = given[1:]
    elif _kind(given[0]).endswith("Converter") or len(given) not in (1, 3, 4):
        return reader.changed_at(at)
    data = replace(reader, is_iterator=True).stating(at, batch_size=whole(given[0]))
    if len(given) < 3 or reader.value("loader") == "images" or given[1:3] == [-1, -1]:
        return data
    first, last = whole(given[1]), whole(given[2])
    if first is None or first < 0 or len(given) > 4:
        return data.stating(at, label_column=None)
    if len(given) == 3:
        return data.stating(at, label_column=first)
    return data.stating(at, label_column=[first, last] if given[3] is True and last else None)


def _sequences(given: list[Any], at: Place, data_of: DataOf) -> Data:
    data = replace(data_of(given[0], at), is_iterator=True)
    if _kind(given[1]).endswith("Reader"):
        mode = getattr(given[5], "name", None) if len(given) > 5 else "EQUAL_LENGTH"
        labels = data_of(given[1], at).files
        data.files = data.files + labels if data.files and labels else ()
        return data.stating(at, batch_size=whole(given[2]), align=_ALIGNMENTS.get(mode or ""))
    label: Any = whole(given[3]) if len(given) > 3 else None
    if label is not None and label < 0:
        label = None
    elif label is not None and given[4:] not in ([], [False]):
        # Releases differ in where several targets end.
        label = [label, label] if given[4] is True and given[2] in (-1, 1) else None
    return data.stating(at, batch_size=whole(given[1]), label_column=label)


def _built_batches(builder: Instance, calls: list[Call], data_of: DataOf) -> Data:
    reader, size = data_of(builder.arguments[0], builder.place), builder.arguments[-1]
    data = _batches(reader, [size], builder.place)
    for call in calls:
        if call.name == "classification":
            data = _batches(data, [size, *call.arguments], call.place)
        elif call.name == "regression":
            data = _batches(data, [size, call.arguments[0], call.arguments[-1], True], call.place)
        elif call.name not in ("collectMetaData", "preProcessor"):
            data = data.changed_at(call.place)
    return data


def _built_subsets(builder: Instance, calls: list[Call], data_of: DataOf) -> Data:
    def all_of(*names: str) -> list[Call]:
        return [c for c in calls if c.name in names and c.arguments]

    readers = {
        str(c.arguments[0]): c.arguments[-1] for c in all_of("addReader", "addSequenceReader")
    }
    inputs, outputs = all_of("addInput"), all_of("addOutput", "addOutputOneHot")
    if len(inputs) != 1 or all_of("timeSeriesRandomOffset"):
        return Data().changed_at(builder.place)
    (name, *ends), at = inputs[0].arguments, inputs[0].place
    data = data_of(readers.get(str(name)), at)
    data = data.stating(builder.place, batch_size=whole(builder.arguments[0]))
    if ends:
        first, last = whole(ends[0]), whole(ends[-1])
        if first is None or last is None or last > 100_000:
            return data.changed_at(at)
        data = data.stating(at, columns=list(range(first, last + 1)))
    if len(outputs) != 1 or outputs[0].arguments[0] != name or len(outputs[0].arguments) != 3:
        return replace(data, files=()) if outputs else data
    first, last = map(whole, outputs[0].arguments[1:])
    label = [first, last] if outputs[0].name == "addOutput" else first
    return data.stating(outputs[0].place, label_column=None if None in (first, last) else label)


def _built_sentences(builder: Instance, calls: list[Call], _: DataOf) -> Data:
    data = Data().stating(
        builder.place, loader="sentences", word_vectors=None, max_length=None, preprocessor=False
    )
    may_be_divided = False
    for call in calls:
        value, at = call.arguments[0] if call.arguments else None, call.place
        if call.name == "wordVectors" and _kind(value).startswith("WordVectorSerializer."):
            file = named(value.arguments[0], at)  # type: ignore[union-attr]
            may_be_divided = "Static" not in _kind(value) and ".bin" in file.name
            data = data.stating(at, word_vectors=file)
        elif call.name == "maxSentenceLength":
            data = data.stating(at, max_length=whole(value))
        elif call.name == "minibatchSize":
            data = data.stating(at, batch_size=whole(value))
        elif call.name == "useNormalizedWordVectors" and isinstance(value, bool):
            data = data.stating(at, unit_vectors=value)
        elif call.name == "unknownWordHandling" and isinstance(value, Constant):
            data = data.stating(at, keep_unknown=value.name == "UseUnknownVector")
        elif call.name == "tokenizerFactory" and isinstance(value, Instance):
            data = data.stating(value.place, preprocessor=_preprocessor(value))
        elif call.name not in ("sentenceProvider", "sentencesAlongHeight"):
            data = data.changed_at(at)
    # Old releases divide a binary file's vectors as they read them.
    if may_be_divided and data.value("unit_vectors") is False:
        return data.changed_at(data.settings["word_vectors"].place)
    return data


def _preprocessor(factory: Instance) -> str | bool | None:
    calls = [call for call in factory.calls if call.name == "setTokenPreProcessor"]
    if factory.kind != "DefaultTokenizerFactory" or factory.escaped:
        return None
    if not calls:
        return False
    is_common = all(_kind(c.arguments[0]) == "CommonPreprocessor" and not c.doubt for c in calls)
    return "common" if is_common else None
