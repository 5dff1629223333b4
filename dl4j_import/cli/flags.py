"""Each command's flags, in the order and under the headings of its help."""

from __future__ import annotations

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from dl4j_converters import limits
from dl4j_import.api import settings
from dl4j_import.api.setting_parsers import release
from dl4j_import.cli import values
from dl4j_import.migration.corrections import FILE_NAME
from dl4j_import.targets.table import MIGRATION_TARGETS, TARGETS

_MODEL = (
    "a zip that DL4J saved, that zip unpacked into a folder, a JSON or YAML configuration, or a "
    "BigDL file"
)


class _Section:
    """Flags under one heading. A `name` that has no dashes is a positional argument."""

    def __init__(self, group: Any) -> None:
        self._group = group

    def value(self, name: str, metavar: str | None, text: str, **options: Any) -> None:
        self._group.add_argument(*name.split(), metavar=metavar, help=text, **options)

    def repeated(self, name: str, metavar: str, text: str, **options: Any) -> None:
        self.value(name, metavar, text, action="append", default=[], **options)

    def choice(self, name: str, choices: list[str], text: str, **options: Any) -> None:
        self.value(name, None, text, choices=choices, **options)

    def switch(self, name: str, text: str, action: Any = "store_true", **options: Any) -> None:
        self._group.add_argument(*name.split(), action=action, help=text, **options)

    def switch_off(self, name: str, text: str) -> None:
        self.switch(name, text, "store_false", dest=name.removeprefix("--no-").replace("-", "_"))

    def at_most_one(self) -> _Section:
        return _Section(self._group.add_mutually_exclusive_group())


def _section(parser: ArgumentParser, heading: str) -> _Section:
    """Start a heading, with the flags that the table of settings has there for this command."""
    group: Any = parser.add_argument_group(heading)
    if heading == settings.SCALING:
        group = group.add_mutually_exclusive_group()
    for row in settings.SETTINGS:
        if row.heading == heading and parser.get_default("command") in row.commands:
            group.add_argument(row.flag, **row.argparse_keywords)
    return _Section(group)


def of_inspect(parser: ArgumentParser) -> None:
    _section(parser, "What to inspect").value("model", "MODEL", _MODEL)

    add = _section(parser, "What to print or write")
    add.switch("--json", "print the report as JSON")
    text = "draw the layers and their connections in a .svg, .png, .mmd (Mermaid) or .dot file"
    add.value("--draw", "FILE", text, type=Path)
    text = (
        "if the model has custom classes, write a Python file with an outline of each, which you "
        "fill in and then pass as --plugin"
    )
    add.value("--skeleton", "FILE", text, type=Path)
    add.switch("--force", "replace the file of --draw or --skeleton if it exists")

    add = _section(parser, "The estimate of memory")
    text = "examples in a batch (default: 1)"
    add.value("--batch-size", "N", text, type=values.at_least(1), default=1)
    text = "the number type to assume (default: the model's own)"
    add.choice("--dtype", ["float16", "float32", "float64"], text)

    _limit(_section(parser, settings.READING))
    _general(parser)


def of_convert(parser: ArgumentParser) -> None:
    add = _section(parser, "What to read and write")
    add.value("models", "MODEL", f"{_MODEL}; or a .keras file, to write as a .zip", nargs="+")
    endings = (
        each.suffix if each.suffix in each.title else f"{each.suffix} ({each.title})"
        for each in TARGETS.values()
        if each.suffix
    )
    text = (
        f"the file to write: {', '.join(endings)}. A name with no ending becomes a TensorFlow "
        "SavedModel. For several models, give a folder."
    )
    add.value("-o --output", "OUT", text, type=Path, required=True)
    text = "the format, if OUT is a folder or its ending does not tell: %(choices)s"
    add.value("--format", "FORMAT", text, choices=list(TARGETS))
    add.switch("--force", "replace the output if it exists")
    add.switch_off("--no-check", "do not run the written file to compare it with the model")

    _limit(_section(parser, settings.READING))
    _section(parser, settings.SCALING)
    _section(parser, settings.CONVERTED_MODEL)
    _section(parser, settings.CLASS_NAMES)

    add = _section(parser, settings.SMALL_FILES)
    text = "store the weights in fewer bits, which makes the file smaller and less exact"
    add.choice("--quantize", ["float16", "int8"], text)
    text = (
        "with --quantize int8, typical inputs, so that the values between layers get 8 bits too: "
        "a file of arrays for each of the model's inputs, or images, sentences or a CSV file"
    )
    add.repeated("--calibration", "PATH", text, type=values.not_empty)

    add = _section(parser, "SavedModels")
    text = "add a signature named raw, which takes image files or text in place of arrays"
    add.choice("--raw", ["images", "sentences"], text)
    text = (
        "have TensorFlow's compiler XLA run the recurrent layers. That is faster for small "
        "batches, but the first call with each new shape is slow."
    )
    add.switch("--xla", text)

    add = _section(parser, "From a .keras or BigDL file to a .zip for DL4J")
    text = "let Java pass and get images and sequences in DL4J's order, with the channels first"
    add.switch("--channels-first", text)
    text = (
        "the Java class that opens the zip (default: MultiLayerNetwork, unless the model has "
        "branches)"
    )
    add.choice("--restore-as", ["MultiLayerNetwork", "ComputationGraph"], text)

    either = ", for --raw and --calibration"
    _images(_section(parser, f"Reading images{either}"))
    _sentences(_section(parser, f"Reading sentences{either}"))
    _table(_section(parser, "Reading a CSV file, for --calibration"))
    _encoding(parser)
    _general(parser)


def of_predict(parser: ArgumentParser) -> None:
    add = _section(parser, "What to run")
    add.value("model", "MODEL", _MODEL)
    text = (
        "an image, a CSV file, a text file with a sentence on each line, or a folder of such "
        "files; - reads standard input"
    )
    add.value("inputs", "INPUT", text, nargs="+")
    text = "how many inputs to run at a time (default: 32)"
    add.value("--batch-size", "N", text, type=values.at_least(1), default=32)

    add = _section(parser, "What to print")
    form = add.at_most_one()
    form.switch("--json", "print every score as JSON, in place of the table")
    form.switch("--csv", "print every score as CSV, in place of the table")

    _section(parser, settings.CLASS_NAMES)
    _section(parser, settings.SCALING)
    _images(_section(parser, "Reading images"))
    _sentences(_section(parser, "Reading sentences"))
    _table(_section(parser, "Reading CSV files"))
    _encoding(parser)
    _limit(_section(parser, settings.READING))
    _general(parser)


def of_verify(parser: ArgumentParser) -> None:
    add = _section(parser, "What to check")
    add.value("model", "MODEL", f"{_MODEL}; or a .keras file, to check the zip that is made of it")
    text = (
        "check this SavedModel, .onnx, .tflite, .keras or .h5 file, which you made of MODEL "
        "earlier; if MODEL is a .keras file, the zip that DL4J is to run"
    )
    add.value("--exported", "FILE", text)
    text = "if MODEL is a .keras file: its zip has the channels first, as with convert's flag"
    add.switch("--channels-first", text)

    add = _section(parser, "What to compare it with: recorded outputs, the real DL4J, or itself")
    text = "a file with the output that DL4J gave for --input; repeat it for each output"
    add.repeated("--expected", "FILE", text)
    text = "download and run this release of DL4J, such as 1.0.0-M2.1 (needs Java and Maven)"
    add.value("--dl4j", "RELEASE", text, type=release)
    text = (
        "your own jars or class folders, such as 'lib/*'; repeat it for several. If they hold your "
        "custom classes but not DL4J itself, give --dl4j too (needs Java)"
    )
    add.repeated("--classpath", "JARS", text)
    text = "use no DL4J, but compare the model's two forms on this machine; see --kernels"
    add.switch("--compare-kernels", text)

    add = _section(parser, "The inputs")
    text = (
        "a .npy, .npz or ND4J binary file with a batch of inputs; repeat it for each of the "
        "model's inputs, in order (default: random inputs)"
    )
    add.repeated("--input", "FILE", text)
    text = "a file with a mask, which is 0 where --input is padded; one for each input that has one"
    add.repeated("--mask", "FILE", text)
    add.switch("--masks", "draw random masks for the inputs")
    text = "the seed for whatever is drawn at random (default: 0)"
    add.value("--seed", "N", text, type=values.at_least(0), default=0)

    add = _section(parser, "The comparison")
    text = (
        "the largest difference that passes, as a share of the largest expected value (default: "
        "1e-5 for a float32 model)"
    )
    add.value("--tolerance", "X", text, type=values.at_least(0, float))
    add.switch("--json", "print the result as JSON")

    add = _section(parser, "Training, with --dl4j or --classpath")
    text = "also train for this many steps, in Keras and in DL4J, and compare the parameters"
    add.value("--train", "STEPS", text, type=values.at_least(0), default=0)
    text = "a file with the labels to train on; repeat it for each output (default: random labels)"
    add.repeated("--label", "FILE", text)
    text = "a file with a mask, which is 0 where a label does not count; one for each output"
    add.repeated("--label-mask", "FILE", text)

    _section(parser, settings.SCALING)
    _limit(_section(parser, settings.READING))
    _general(parser)


def of_migrate(parser: ArgumentParser) -> None:
    add = _section(parser, "What to read and write")
    add.value("folder", "FOLDER", "a repository, or any folder with models in it", type=Path)
    text = "the folder for the converted models, report.html and manifest.json"
    add.value("-o --output", "OUT", text, type=Path, required=True)
    text = "what to write: %(choices)s; repeat it for several (default: saved_model)"
    add.repeated("--format", "FORMAT", text, choices=list(MIGRATION_TARGETS))
    text = "run each model in the real DL4J, and compare the written files (needs Java and Maven)"
    add.switch("--dl4j", text)
    text = (
        "a TOML file that states what the models' files leave out, such as input shapes (default: "
        f"FOLDER/{FILE_NAME}). The plugins that it names run only if you give this flag."
    )
    add.value("--corrections", "FILE", text, type=Path)

    _limit(_general(parser, strict=False))
    parser.set_defaults(strict=False)


def of_classes(parser: ArgumentParser) -> None:
    _section(parser, "What to print").switch("--json", "print the list as JSON")
    _general(parser)


def _limit(add: _Section) -> None:
    text = (
        "change one of the limits that guard against oversized files, as in parameters=5e9. They "
        f"are {', '.join(limits.NAMES)}."
    )
    add.repeated("--limit", "NAME=N", text, type=values.limit)


def _images(add: _Section) -> None:
    text = "the channels, height and width to read images at, for a model with a flat input"
    add.value("--image-shape", "1,28,28", text, type=values.image_shape)
    add.switch("--crop", "first crop each image as NativeImageLoader's centerCropIfNeeded does")


def _sentences(add: _Section) -> None:
    text = "the word vectors that the model was trained with; the inputs are then sentences"
    add.value("--word-vectors", "FILE", text)
    text = "cut a sentence off after this many words, as maxSentenceLength does in Java (required)"
    add.value("--max-length", "N", text, type=int)
    add.switch_off("--no-unit-vectors", "do not scale each word's vector to length 1")
    words = add.at_most_one()
    text = (
        "delete digits and punctuation and lower the case, as Java's CommonPreprocessor does; you "
        "must give this or --no-preprocessor"
    )
    words.choice("--preprocessor", ["common"], text, default="unstated")
    text = "leave the words as they are, as Java does by default"
    options = {"dest": "preprocessor", "const": None, "default": "unstated"}
    words.switch("--no-preprocessor", text, "store_const", **options)
    add.switch("--keep-unknown", "give an unknown word a vector, in place of dropping it")


def _table(add: _Section) -> None:
    text = (
        "the column of labels, which the model must not get: its name, its index from 0 (-1 is "
        "the last), or a range FIRST:LAST"
    )
    add.value("--label-column", "COLUMN", text, type=values.columns)
    text = (
        "the columns that the model takes, in its order, by name or by index from 0 (default: "
        "those of the training data in --normalizer, or else all but the labels)"
    )
    add.value("--columns", "A,B,C", text, type=values.column_list)
    text = "the number of rows above the data (default: any title and header that are found)"
    add.value("--skip-rows", "N", text, type=values.at_least(0))
    text = "the decimal mark, '.' or ',', if the cells leave it in doubt"
    add.value("--decimal", "MARK", text, choices=[".", ","])


def _encoding(parser: ArgumentParser) -> None:
    text = (
        "the charset, such as cp1252 or gbk, of those files of labels, sentences, word vectors or "
        "CSV rows that are not Unicode"
    )
    _section(parser, "Reading text").value("--encoding", "CHARSET", text, type=values.encoding)


def _general(parser: ArgumentParser, strict: bool = True) -> _Section:
    add = _section(parser, settings.GENERAL)
    add.switch("-h --help", "show this help", "help")
    if strict:
        add.switch("--strict", "treat every warning as an error")
    return add
