"""What a model's files leave open about the way from raw data to its input."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dl4j_converters.errors import Candidate, Choice, first_few
from dl4j_converters.formats.stored import StoredModel
from dl4j_converters.loaders.images import Images
from dl4j_converters.loaders.sequences import Sequences
from dl4j_converters.loaders.table import Table
from dl4j_converters.shell import shell_word
from dl4j_import.inspection.report import Port

_FOR_IMAGES = (
    Candidate(
        "image",
        "pixels went from 0 to 1 (ImagePreProcessingScaler)",
        "normalize=Normalizer.image_scaler()",
        "--normalizer image",
    ),
    Candidate(
        "vgg16",
        "ImageNet's mean was subtracted (VGG16ImagePreProcessor)",
        "normalize=Normalizer.vgg16()",
        "--normalizer vgg16",
    ),
)
_FOR_TABLES = (
    Candidate(
        "standardize",
        "a NormalizerStandardize was fitted on this data",
        "normalize=Normalizer.standardize(TRAINING_FEATURES)",
        "--normalizer standardize:TRAINING.csv,label=COLUMN",
    ),
    Candidate(
        "min-max",
        "a NormalizerMinMaxScaler was fitted on this data",
        "normalize=Normalizer.min_max(TRAINING_FEATURES)",
        "--normalizer min-max:TRAINING.csv,label=COLUMN",
    ),
)
_SAVED = Candidate(
    "FILE", "the normalizer was saved in a file of its own", flag="--normalizer FILE"
)


def scaling_choice(stored: StoredModel, loader: object, may_be_sentence: bool) -> Iterator[Choice]:
    """The question for a trained model whose scaling is not stated, if its file does not tell."""
    has_own = getattr(stored, "normalizer", None) is not None
    if stored.has_filters:
        question = "The Weka model passes its data through filters, which cannot be opened here."
        look_up = "Weka's filterType names the filter, and standardizes by default."
        scaled = "the inputs have been filtered already"
        candidates = [Candidate(False, scaled), *_FOR_TABLES, _FOR_IMAGES[0]]
        if has_own:
            candidates.append(Candidate(True, f"{scaled}, and the zip's normalizer follows"))
        yield Choice("normalize", question, tuple(candidates), look_up)
    elif not has_own:
        yield unknown_scaling_choice(loader, "The file holds no normalizer.", may_be_sentence)


def unknown_scaling_choice(loader: object, lack: str, may_be_sentence: bool = False) -> Choice:
    candidates = [Candidate(False, "the data went in as it is, or you have scaled it already")]
    if not isinstance(loader, Table | Sequences):
        may_be_colour = isinstance(loader, Images) and loader.channels in (3, None)
        candidates += _FOR_IMAGES if may_be_colour else _FOR_IMAGES[:1]
    if isinstance(loader, Sequences) and loader.window is None:
        candidates += [
            replace(x, flag=f"--normalizer {x.value}:TRAINING_FOLDER") for x in _FOR_TABLES
        ]
    elif isinstance(loader, Sequences):
        settings = f"label=COLUMN,columns=NAME+NAME,window={loader.window},horizon={loader.horizon}"
        candidates += [
            replace(x, flag=f"--normalizer {x.value}:TRAINING.csv,{settings}") for x in _FOR_TABLES
        ]
    elif not isinstance(loader, Images):
        candidates += _FOR_TABLES
    look_up = "Look for setPreProcessor or transform in the Java program."
    if isinstance(loader, Sequences):
        look_up += " If it calls fitLabel(true), add ,fit_labels=true to get the data's own units."
    if may_be_sentence:
        look_up += (
            " If the model reads sentences, pass --word-vectors and --max-length instead "
            "(loader=Sentences(...))."
        )
    return Choice("normalize", f"{lack} How was the data scaled?", (*candidates, _SAVED), look_up)


def image_size_choice(port: Port) -> Choice:
    """The question for a model that does not record the height and width of its images."""
    known = dict(zip(port.axes or (), port.shape or (), strict=True))

    def candidate(is_stretched: bool, meaning: str) -> Candidate:
        sizes = [size or (axis.upper() if is_stretched else None) for axis, size in known.items()]
        words = ",".join(str(size or "?") for size in sizes)
        keyword = f"input_shapes=({', '.join(map(str, sizes))})"
        return Candidate(tuple(sizes), meaning, keyword, f"--input-shape {shell_word(words)}")

    if fitting := port.fitting_sizes:
        sizes = (f"{axis} {first_few(list(map(str, fit)), 8)}" for axis, fit in fitting.items())
        candidates = [candidate(True, f"these fit: {'; '.join(sizes)}")]
    else:
        candidates = [
            candidate(True, "images were stretched to this size"),
            candidate(False, "each image kept its own size"),
        ]
    question = "The file does not record the size of its images. Which was it trained with?"
    look_up = "Look for ImageRecordReader or NativeImageLoader in the Java program."
    return Choice("input_shapes", question, tuple(candidates), look_up)
