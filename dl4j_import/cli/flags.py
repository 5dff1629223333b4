"""Each command's flags, in the order and under the headings of its help."""

from __future__ import annotations

from argparse import ArgumentParser
from itertools import groupby
from pathlib import Path
from typing import Any

from dl4j_converters import limits
from dl4j_import.api import data_settings as data
from dl4j_import.api import model_settings as model
from dl4j_import.api.data_parsers import at_least
from dl4j_import.api.setting_parsers import release
from dl4j_import.api.setting_row import READING
from dl4j_import.api.settings import SETTINGS
from dl4j_import.cli import values
from dl4j_import.migration.corrections import FILE_NAME
from dl4j_import.targets.table import MIGRATION_TARGETS, TARGETS

_MODEL = (
    "a zip that DL4J saved, that zip unpacked into a folder, a JSON or YAML configuration, a "
    ".java file that builds a network, or a BigDL file"
)
_RUNNABLE = f"{_MODEL}; or a .keras file that convert wrote"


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


def _section(parser: ArgumentParser, heading: str, purpose: str = "") -> _Section:
    """Start a heading, with the flags that the table of settings has there for this command."""
    group = parser.add_argument_group(heading + purpose)
    command = parser.get_default("command")
    rows = [row for row in SETTINGS if row.heading == heading and command in row.commands]
    for _, same in groupby(rows, lambda row: row.argparse_keywords["dest"]):
        rivals = list(same)
        place = group.add_mutually_exclusive_group() if len(rivals) > 1 else group
        for row in rivals:
            place.add_argument(row.flag, **row.argparse_keywords)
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
    add.value("--batch-size", "N", text, type=at_least(1), default=1)
    text = "the number type to assume (default: the model's own)"
    add.choice("--dtype", ["float16", "float32", "float64"], text)

    _limit(_section(parser, READING))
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

    _limit(_section(parser, READING))
    _section(parser, model.SCALING)
    _section(parser, model.CONVERTED_MODEL)
    _section(parser, data.ANSWERS)

    add = _section(parser, model.SMALL_FILES)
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
    _section(parser, data.IMAGES, either)
    _section(parser, data.SENTENCES, either)
    _section(parser, data.TABLES, ", for --calibration")
    _section(parser, data.ANY_DATA)
    _general(parser)


def of_predict(parser: ArgumentParser) -> None:
    add = _section(parser, "What to run")
    add.value("model", "MODEL", _RUNNABLE)
    text = (
        "an image, a CSV file, a text file with a sentence on each line, or a folder of such "
        "files; - reads standard input"
    )
    add.value("inputs", "INPUT", text, nargs="+")
    _running(
        add,
        "how many inputs to run at a time (default: chosen from the model's sizes, or 32 if the "
        "inputs may affect each other, as in a neural ODE)",
    )

    add = _section(parser, "What to print or write")
    form = add.at_most_one()
    form.switch("--json", "print every score as JSON, in place of the table")
    form.switch("--csv", "print every score as CSV, in place of the table")
    text = "write each image into this folder, with a detector's boxes drawn on it"
    add.value("--draw", "FOLDER", text, type=Path)
    add.switch("--force", "replace the images of --draw if they exist")
    _way_of_data(parser)


def of_evaluate(parser: ArgumentParser) -> None:
    add = _section(parser, "What to measure")
    add.value("model", "MODEL", _RUNNABLE)
    text = (
        "the labelled data: a folder with a subfolder for each class, a CSV file with "
        "--label-column, or for sequences a folder of features and then one of labels (default: "
        "test_data in the corrections)"
    )
    add.value("data", "DATA", text, nargs="*", type=values.not_empty)
    _running(
        add,
        "the batch size that Java used, which decides how sentences and sequences are padded "
        "(default: as in batches of 32)",
    )
    _section(parser, "What to print").switch("--json", "print the figures as JSON")
    _way_of_data(parser)


def _running(add: _Section, batch_size_help: str) -> None:
    text = f"take the settings from MODEL's entry in this {FILE_NAME}; a flag wins over its key"
    add.value("--corrections", "FILE", text, type=Path)
    add.value("--batch-size", "N", batch_size_help, type=at_least(1))


def _way_of_data(parser: ArgumentParser) -> None:
    loaders = (data.ANY_DATA, data.IMAGES, data.SENTENCES, data.TABLES, data.SEQUENCES)
    for heading in (data.ANSWERS, model.SCALING, *loaders, model.CONVERTED_MODEL):
        _section(parser, heading)
    _limit(_section(parser, READING))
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
    text = "use no DL4J, but compare the fast with the reference kernels; see --kernels"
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
    add.value("--seed", "N", text, type=at_least(0), default=0)

    add = _section(parser, "The comparison")
    text = (
        "the largest difference that passes, as a share of the largest expected value (default: "
        "1e-5 for a float32 model)"
    )
    add.value("--tolerance", "X", text, type=at_least(0, float))
    add.switch("--json", "print the result as JSON")

    add = _section(parser, "Training, with --dl4j or --classpath")
    text = "also train for this many steps, in Keras and in DL4J, and compare the parameters"
    add.value("--train", "STEPS", text, type=at_least(0), default=0)
    text = "a file with the labels to train on; repeat it for each output (default: random labels)"
    add.repeated("--label", "FILE", text)
    text = "a file with a mask, which is 0 where a label does not count; one for each output"
    add.repeated("--label-mask", "FILE", text)

    _section(parser, model.SCALING)
    _limit(_section(parser, READING))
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


def of_record(parser: ArgumentParser) -> None:
    add = _section(parser, "What to run and write")
    text = "the command that starts your program, with its arguments; put -- before it"
    add.value("program", "COMMAND", text, nargs="+")
    text = "a new or empty folder for the recording"
    add.value("-o --output", "FOLDER", text, type=Path, required=True)
    _general(parser, strict=False)


def of_classes(parser: ArgumentParser) -> None:
    _section(parser, "What to print").switch("--json", "print the list as JSON")
    _general(parser)


def _limit(add: _Section) -> None:
    text = (
        "change one of the limits that guard against oversized files, as in parameters=5e9. They "
        f"are {', '.join(limits.NAMES)}."
    )
    add.repeated("--limit", "NAME=N", text, type=values.limit)


def _general(parser: ArgumentParser, strict: bool = True) -> _Section:
    add = _section(parser, model.GENERAL)
    add.switch("-h --help", "show this help", "help")
    if strict:
        add.switch("--strict", "treat every warning as an error")
    return add
