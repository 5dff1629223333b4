"""The commands, and what their help says before and after the flags."""

from __future__ import annotations

import textwrap
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable
from typing import NamedTuple

import dl4j_import
from dl4j_import.cli import flags

_DESCRIPTION = """\
Turns saved Deeplearning4j (DL4J) and BigDL models into native Keras 3 models,
and into files for TensorFlow Serving, ONNX Runtime and LiteRT."""

_WHERE_TO_START = """\
`dl4j-import COMMAND --help` explains a command and its flags.

Where to start:
  # If you have one model, see what is in it, and then convert it.
  dl4j-import inspect model.zip
  dl4j-import convert model.zip -o model.keras

  # If you have a whole project, find and convert all of its models.
  dl4j-import migrate my-project -o migrated"""


class _Command(NamedTuple):
    summary: str
    usage: str
    description: str
    add_flags: Callable[[ArgumentParser], None]
    # Each command line, with what it does.
    examples: dict[str, str]


_COMMANDS = {
    "inspect": _Command(
        "show what is in a model, without converting it",
        "MODEL",
        "Shows a model's inputs, layers, shapes, parameter counts, training settings and memory "
        "use, and anything that would stop its conversion.",
        flags.of_inspect,
        {
            "model.zip": "Print the report.",
            "model.zip --draw model.svg": "Also draw how the layers are connected.",
        },
    ),
    "convert": _Command(
        "write a model as a Keras, SavedModel, ONNX, LiteRT or DL4J file",
        "MODEL [MODEL ...] -o OUT",
        "Writes a model in another format, which the ending of the output's name chooses. It also "
        "goes the other way, from a .keras file to a zip that DL4J can open.",
        flags.of_convert,
        {
            "model.zip -o model.keras": "Make a file that Keras opens.",
            "model.zip -o model.onnx --normalizer image": (
                "Make an ONNX file that takes pixels from 0 to 255 and scales them itself."
            ),
        },
    ),
    "predict": _Command(
        "run a model on images, sentences, CSV rows or sequences",
        "MODEL INPUT [INPUT ...]",
        "Reads images, sentences or CSV rows as DL4J's own loaders do, runs the model on them, and "
        "prints a result for each. A model's file does not say how Java prepared the data, so "
        "state that with the flags.",
        flags.of_predict,
        {
            "model.zip pictures --normalizer image --labels classes.txt": (
                "Scale each image in the folder as Java did, and name its class."
            ),
        },
    ),
    "evaluate": _Command(
        "measure a model's accuracy or error on labelled data",
        "MODEL [DATA]",
        "Runs a model on labelled data, and prints the figures of DL4J's Evaluation or "
        "RegressionEvaluation. It reads the data as predict does, and takes the same flags.",
        flags.of_evaluate,
        {
            "model.zip pictures --normalizer image --labels pictures": (
                "Print the accuracy and the confusion matrix for these class folders."
            ),
        },
    ),
    "verify": _Command(
        "check that the converted model gives the same numbers as DL4J",
        "MODEL",
        "Converts a model in memory, runs it, and compares its outputs with DL4J's. The exit "
        "status is 1 if they differ.",
        flags.of_verify,
        {
            "model.zip --input images.npy --expected dl4j_output.npy": (
                "Compare with the outputs that your Java program gave."
            ),
            "model.zip --dl4j 1.0.0-M2.1": "Run the real DL4J, and compare every layer.",
        },
    ),
    "migrate": _Command(
        "find and convert every model in a folder, and write a report",
        "FOLDER -o OUT",
        "Finds every model in a folder, also inside archives, and converts each one. "
        "OUT/report.html then says what became of each model and what to do next. A second run "
        "redoes only the models that changed, were refused or were undecided.",
        flags.of_migrate,
        {
            "my-project -o migrated": "Write each model as a SavedModel.",
            "my-project -o migrated --format onnx --dl4j": (
                "Write ONNX files, and compare each with the real DL4J."
            ),
        },
    ),
    "record": _Command(
        "run a Java program, and record what its networks compute",
        "-o FOLDER -- COMMAND ...",
        "Runs your program unchanged, and saves each DL4J network that it uses, with the first "
        "inputs and results and how the data was prepared. migrate then proves the converted "
        "models against that recording, which holds real data. It needs a JDK and Maven.",
        flags.of_record,
        {
            "-o recording -- java -jar app.jar": "Record a program.",
            "-o recording -- mvn test": "Record the networks that a project's tests use.",
        },
    ),
    "classes": _Command(
        "list the DL4J and BigDL classes that are supported",
        "",
        "Lists the layers, activations and other DL4J and BigDL classes that are supported, with "
        "any that a plugin adds.",
        flags.of_classes,
        {"--json": "Print the list for another program to read."},
    ),
}


class _Formatter(RawDescriptionHelpFormatter):
    def _split_lines(self, text: str, width: int) -> list[str]:
        """A flag that is broken at a hyphen could not be copied or searched for."""
        return textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=False)


def make_parsers() -> tuple[ArgumentParser, dict[str, ArgumentParser]]:
    """The parser of the whole command line, and by name those of its commands."""
    parser = ArgumentParser(
        prog="dl4j-import",
        description=_DESCRIPTION,
        epilog=_WHERE_TO_START,
        formatter_class=_Formatter,
        add_help=False,
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(
        title="Commands", dest="command", metavar="COMMAND", required=True
    )
    add = parser.add_argument_group("General").add_argument
    add("-h", "--help", action="help", help="show this help")
    add("--version", action="version", version=dl4j_import.__version__, help="show the version")
    for name, command in _COMMANDS.items():
        examples = [
            f"  # {purpose}\n  dl4j-import {name} {line}"
            for line, purpose in command.examples.items()
        ]
        # What follows -- belongs to another program, so no flag of ours can stand there.
        others = "" if " -- " in command.usage else "[--help] [other flags]"
        own = commands.add_parser(
            name,
            help=command.summary,
            usage=" ".join(filter(None, ["%(prog)s", command.usage, others])),
            description=textwrap.fill(command.description, 78),
            epilog=("Examples:\n" if len(examples) > 1 else "Example:\n") + "\n\n".join(examples),
            formatter_class=_Formatter,
            add_help=False,
            allow_abbrev=False,
        )
        own.set_defaults(command=name)
        command.add_flags(own)
    return parser, commands.choices
