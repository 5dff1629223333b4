"""The settings that state the way from raw data to a model's answers."""

from __future__ import annotations

from dl4j_import.api import data_parsers as parsers
from dl4j_import.api.setting_parsers import SWITCH, SWITCH_OFF, Parsers, one_of
from dl4j_import.api.setting_row import RUNNING, Setting

# Headings in a command's help.
ANSWERS = "From scores to answers"
ANY_DATA = "Reading the data"
IMAGES = "Reading images"
SENTENCES = "Reading sentences"
TABLES = "Reading CSV files"
SEQUENCES = "Reading sequences, which also take the flags for CSV files"

_LOADERS = {
    IMAGES: ("images",),
    SENTENCES: ("sentences",),
    TABLES: ("table", "sequences"),
    SEQUENCES: ("sequences",),
}


def _row(
    heading: str,
    flag: str,
    kind: Parsers,
    text: str,
    commands: tuple[str, ...] = (*RUNNING, "convert"),
) -> Setting:
    key = flag.removeprefix("--").removeprefix("no-").replace("-", "_")
    loaders = _LOADERS.get(heading, ())
    return Setting(key, flag, key, kind, text, heading=heading, commands=commands, loaders=loaders)


def _of_project(key: str, kind: Parsers) -> Setting:
    return Setting(key, "", key, kind, "", heading="", commands=())


DATA_SETTINGS = (
    _row(
        ANSWERS,
        "--labels",
        parsers.LABELS,
        "the names of the classes, which convert stores in its output: a text file with one name "
        "on each line, a folder with a subfolder for each class, or the names with commas between",
    ),
    _row(
        ANSWERS,
        "--threshold",
        parsers.SHARE,
        "the score that decides between two classes, or the confidence that a detector's box needs",
        RUNNING,
    ),
    _row(
        ANSWERS,
        "--overlap",
        parsers.SHARE,
        "drop a box whose intersection over union with a more confident box of its class is above "
        "this, as nmsThreshold does in Java; 0 drops none",
        RUNNING,
    ),
    _row(
        ANY_DATA,
        "--loader",
        parsers.LOADER,
        "what the inputs are: images, table, sequences or sentences; or a function of your own, "
        "which gets an input and returns its examples as a batch",
        RUNNING,
    ),
    _row(
        ANY_DATA,
        "--encoding",
        parsers.ENCODING,
        "the charset, such as cp1252 or gbk, of those files of labels, sentences, word vectors or "
        "CSV rows that are not Unicode",
    ),
    _row(
        IMAGES,
        "--image-shape",
        parsers.IMAGE_SHAPE,
        "the channels, height and width to read images at, for a model with a flat input",
    ),
    _row(
        IMAGES,
        "--crop",
        SWITCH,
        "first crop each image as NativeImageLoader's centerCropIfNeeded does",
    ),
    _row(
        IMAGES,
        "--image-overload",
        one_of("file", "buffered_image"),
        "what the Java program passed to asMatrix: a file (the default) or a BufferedImage",
    ),
    _row(
        SENTENCES,
        "--word-vectors",
        parsers.FILE,
        "the word vectors that the model was trained with; the inputs are then sentences",
    ),
    _row(
        SENTENCES,
        "--max-length",
        parsers.count(1),
        "cut a sentence off after this many words, as maxSentenceLength does in Java (required)",
    ),
    _row(SENTENCES, "--no-unit-vectors", SWITCH_OFF, "do not scale each word's vector to length 1"),
    _row(
        SENTENCES,
        "--preprocessor",
        one_of("common"),
        "delete digits and punctuation and lower the case, as Java's CommonPreprocessor does; you "
        "must give this or --no-preprocessor",
    ),
    _row(
        SENTENCES,
        "--no-preprocessor",
        parsers.NOTHING,
        "leave the words as they are, as Java does by default",
    ),
    _row(
        SENTENCES,
        "--keep-unknown",
        SWITCH,
        "give an unknown word a vector, in place of dropping it",
    ),
    _row(
        TABLES,
        "--label-column",
        parsers.LABEL_COLUMN,
        "the column of labels, which the model must not get: its name, its index from 0 (-1 is "
        "the last), or a range FIRST:LAST",
    ),
    _row(
        TABLES,
        "--columns",
        parsers.COLUMNS,
        "the columns that the model takes, in its order, by name or by index from 0 (default: "
        "those of the training data in --normalizer, or else all but the labels)",
    ),
    _row(
        TABLES,
        "--skip-rows",
        parsers.count(0),
        "the number of rows above the data (default: any title and header that are found)",
    ),
    _row(
        TABLES,
        "--decimal",
        parsers.DECIMAL,
        "the decimal mark, '.' or ',', if the cells leave it in doubt",
    ),
    _row(
        TABLES,
        "--process",
        parsers.FILE,
        "run each row through this TransformProcess, saved as JSON or YAML; --columns and "
        "--label-column then count in its result",
    ),
    _row(
        SEQUENCES,
        "--align",
        one_of("start", "end", "equal"),
        "where shorter sequences and their labels stand, as AlignmentMode says in Java (default: "
        "end)",
        RUNNING,
    ),
    _row(
        SEQUENCES,
        "--window",
        parsers.count(1),
        "slide a window of this many rows over one table (default: each file is one sequence)",
        RUNNING,
    ),
    _row(
        SEQUENCES,
        "--horizon",
        parsers.count(0),
        "how many rows after its window a target lies (default: 1)",
        RUNNING,
    ),
    _row(
        SEQUENCES,
        "--stride",
        parsers.count(1),
        "the number of rows from one window's start to the next (default: 1)",
        RUNNING,
    ),
    _of_project("training_data", parsers.DATA),
    _of_project("test_data", parsers.DATA),
    _of_project("batch_size", parsers.count(1)),
    _of_project("epochs", parsers.count(1)),
)
DATA_KEYS = tuple(dict.fromkeys(row.name for row in DATA_SETTINGS))
