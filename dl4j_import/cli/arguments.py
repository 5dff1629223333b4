"""The command line's verbs and flags."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import dl4j_import
from dl4j_converters import limits
from dl4j_converters.errors import ModelError
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index
from dl4j_converters.network.types import Shape
from dl4j_import.cli import normalizers
from dl4j_import.exporters import Format
from dl4j_import.exporters.quantization.calibration import holds_arrays
from dl4j_import.migration.corrections import FILE_NAME
from dl4j_import.migration.job import SUFFIXES


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="dl4j-import",
        description="Turn saved Deeplearning4j models into Keras models and SavedModels.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=dl4j_import.__version__)
    verbs = parser.add_subparsers(dest="command", required=True)

    def verb(name: str, summary: str) -> argparse.ArgumentParser:
        return verbs.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    inspect = verb("inspect", "print a model's layers, shapes, parameter counts and warnings")
    convert = verb("convert", "write models for Keras, for serving, or for DL4J")
    predict = verb("predict", "run a model on image files, sentences or CSV rows")
    verify = verb("verify", "compare the converted model with recorded arrays or the real DL4J")
    _add_migrate_flags(verb("migrate", "convert every model in a folder, and write a report"))
    classes = verb("classes", "list the DL4J classes that are supported")
    summary = "a model zip, an unzipped folder, or JSON or YAML"
    convert.add_argument("models", metavar="MODEL", nargs="+", help=summary)
    for each in (inspect, predict, verify):
        each.add_argument("model", metavar="MODEL", help=summary)
    for each in (inspect, convert, predict, verify):
        _add_model_flags(each)
    _add_inspect_flags(inspect)
    _add_convert_flags(convert)
    _add_predict_flags(predict)
    _add_verify_flags(verify)
    for each in (convert, predict):
        _add_loader_flags(each)
    for each in (convert, predict, verify):
        _add_normalizer_flags(each)
        summary = "reference: build from basic operations only, with no accelerated kernel"
        each.add_argument("--kernels", choices=["fast", "reference"], default="fast", help=summary)
    for each in (inspect, verify, classes):
        each.add_argument("--json", action="store_true", help="print JSON")
    for each in (inspect, convert, predict, verify, classes):
        each.add_argument("--strict", action="store_true", help="fail on any warning")
        _repeatable(each, "--plugin", "FILE", "run this Python file's registrations first")

    arguments = parser.parse_args(argv)
    chosen = verbs.choices[arguments.command]
    if arguments.command not in ("classes", "migrate"):
        arguments.input_shapes = _input_shapes(chosen, arguments.input_shape)
    if arguments.command == "verify":
        _check_verify(chosen, arguments)
    if arguments.command == "convert" and arguments.weights and len(arguments.models) > 1:
        chosen.error("--weights belongs to one model")
    if arguments.command in ("convert", "predict"):
        _check_loader(chosen, arguments)
    if arguments.command in ("inspect", "predict") and arguments.batch_size < 1:
        chosen.error("--batch-size must be 1 or more")
    if isinstance(getattr(arguments, "normalize", None), str):
        try:
            arguments.normalize = normalizers.normalizer(arguments.normalize)
        except ValueError as error:
            chosen.error(f"argument --normalizer: {error}")
    return arguments


def _repeatable(parser: Any, flag: str, metavar: str, summary: str, **options: Any) -> None:
    parser.add_argument(flag, metavar=metavar, help=summary, action="append", default=[], **options)


def _add_model_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--weights", metavar="FILE", help="the parameter file of a model kept as two files")
    summary = "an input's shape in DL4J's order, without the batch; ? leaves a size open"
    _repeatable(parser, "--input-shape", "[NAME=]3,224,224", summary, type=_named_shape)
    add("--dl4j-version", metavar="RELEASE", type=_release, help="the release that wrote the file")
    summary = "how to read an embedding table that was initialized from pretrained vectors"
    add("--pretrained-embeddings", choices=["as_restored", "as_trained"], help=summary)
    _add_limit_flag(parser)


def _add_limit_flag(parser: argparse.ArgumentParser) -> None:
    summary = f"change what a file may ask for: {', '.join(limits.NAMES)}"
    _repeatable(parser, "--limit", "NAME=N", summary, type=_limit)


def _add_normalizer_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    summary = "build the file's normalizer into the model, or leave it out without a warning"
    add("--normalize", action=argparse.BooleanOptionalAction, help=summary)
    add(
        "--normalizer",
        dest="normalize",
        metavar="FILE|KIND",
        help=normalizers.HELP,
    )


def _add_inspect_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--batch-size", type=int, default=1, help="for the memory figures (default: 1)")
    add("--dtype", choices=["float16", "float32", "float64"], help="for the memory figures")
    add("--draw", metavar="FILE", type=Path, help="draw the graph: .svg, .png, .mmd or .dot")
    summary = "write a plugin for the unknown classes, with their logic left to fill in"
    add("--skeleton", metavar="FILE", type=Path, help=summary)
    add("--force", action="store_true", help="replace an existing picture or skeleton")


def _add_convert_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    summary = (
        "ends in .keras, .onnx, .tflite, .h5, .weights.h5, .py, .json, .yaml, .zip, .npz, or "
        "nothing (SavedModel); for many, a folder"
    )
    add("-o", "--output", metavar="OUT", type=Path, required=True, help=summary)
    formats = [*get_args(Format), "json", "yaml", "zip", "npz"]
    add("--format", choices=formats, help="instead of going by the suffix")
    add("--dtype", choices=["float32"], help="round the model to this for ONNX or LiteRT")
    summary = "store the weights of an ONNX or LiteRT file in this type"
    add("--quantize", choices=["float16", "int8"], help=summary)
    summary = "typical inputs, to quantize activations too: arrays, or what predict reads"
    _repeatable(parser, "--calibration", "PATH", summary, type=_not_empty)
    add("--xla", action="store_true", help="have XLA compile a SavedModel's recurrent layers")
    summary = "do not run the export to compare it with the model"
    add("--no-check", dest="check", action="store_false", help=summary)
    add("--force", action="store_true", help="replace an existing output")
    summary = "the axis order of inputs and outputs (default: source, as in DL4J)"
    add("--data-format", choices=["source", "channels_last"], default="source", help=summary)
    summary = "take RGB images where the network was trained on BGR, or the reverse"
    add("--swap-red-blue", action="store_true", help=summary)
    add("--masks", action="store_true", help="add a mask input for each sequence or sentence")
    _repeatable(parser, "--masked-input", "NAME", "add a mask input for this input only")
    add("--compile", action="store_true", help="keep the loss and optimizer in .keras or .py")
    add("--carry-state", action="store_true", help="add recurrent states as inputs and outputs")
    summary = "add the signature raw to a SavedModel, which takes encoded image files or text"
    add("--raw", choices=["images", "sentences"], help=summary)
    summary = "from .keras to .zip: Java takes and gives images and sequences in DL4J's order"
    add("--channels-first", action="store_true", help=summary)
    summary = "from .keras to .zip: the Java class (default: the first, unless there are branches)"
    add("--restore-as", choices=["MultiLayerNetwork", "ComputationGraph"], help=summary)


def _add_predict_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    summary = "an image, a CSV file, a text file with a sentence on each line, or a folder of them"
    add("inputs", metavar="INPUT", nargs="+", help=summary)
    add("--batch-size", type=int, default=32, help="how many to run at a time (default: 32)")
    printed = parser.add_mutually_exclusive_group().add_argument
    printed("--json", action="store_true", help="print JSON")
    printed("--csv", action="store_true", help="print CSV, with every score")


def _add_loader_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    summary = "the classes: a text file with one on each line, or a folder of class folders"
    add("--labels", metavar="PATH", help=summary)
    summary = "the channels, height and width to read images at, for a model with a flat input"
    add("--image-shape", metavar="1,28,28", type=_image_shape, help=summary)
    add("--crop", action="store_true", help="crop images as NativeImageLoader's centre crop does")
    add("--word-vectors", metavar="FILE", help="read sentences, with these word vectors")
    add("--max-length", metavar="N", type=int, help="the most words of a sentence that count")
    summary = "do not scale word vectors to length 1"
    add("--no-unit-vectors", dest="unit_vectors", action="store_false", help=summary)
    summary = "keep each word's case, digits and punctuation (no CommonPreprocessor)"
    add("--no-preprocessor", dest="preprocessor", action="store_false", help=summary)
    add("--keep-unknown", action="store_true", help="give unknown words a vector")
    summary = "the CSV column to leave out: its name, its index from 0 (-1: last), or FIRST:LAST"
    add("--label-column", metavar="COLUMN", type=_columns, help=summary)
    summary = "the number of rows above a CSV file's data (default: its title and header)"
    add("--skip-rows", metavar="N", type=_at_least_zero(int), help=summary)
    summary = "a CSV file's decimal mark, . or , where its cells do not tell it"
    add("--decimal", metavar="MARK", choices=[".", ","], help=summary)


def _check_loader(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> None:
    changed = arguments.keep_unknown or not (arguments.unit_vectors and arguments.preprocessor)
    if not arguments.word_vectors and (changed or arguments.max_length is not None):
        parser.error("the flags for sentences need --word-vectors")
    if arguments.word_vectors and (arguments.max_length or 0) < 1:
        parser.error("--word-vectors needs a --max-length of 1 or more: maxSentenceLength in Java")
    for_images = arguments.crop or arguments.image_shape
    table = {"label": arguments.label_column}
    table |= {"skip_rows": arguments.skip_rows, "decimal": arguments.decimal}
    arguments.table = {name: value for name, value in table.items() if value is not None}
    if arguments.command == "predict" or not holds_arrays(arguments.calibration):
        if sum(map(bool, (for_images, arguments.word_vectors, arguments.table))) > 1:
            parser.error("give the flags for images, for sentences or for tables, not a mixture")
    elif arguments.table:
        parser.error("the flags for tables need a CSV file as --calibration")
    elif bool(arguments.word_vectors) != (arguments.raw == "sentences"):
        parser.error("--raw sentences and --word-vectors need each other")
    elif for_images and arguments.raw != "images":
        parser.error(f"{'--crop' if arguments.crop else '--image-shape'} needs --raw images")


def _add_migrate_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="FOLDER", type=Path, help="a repository, or any folder with models in it")
    summary = "the folder for the results, report.html and manifest.json"
    add("-o", "--output", metavar="OUT", type=Path, required=True, help=summary)
    summary = f"{', '.join(SUFFIXES)}; repeat it for several (default: saved_model)"
    _repeatable(parser, "--format", "FORMAT", summary, choices=list(SUFFIXES))
    summary = "compare each written file with the DL4J of its release (needs Java and Maven)"
    add("--dl4j", action="store_true", help=summary)
    summary = f"read this in place of FOLDER/{FILE_NAME}, and run the plugins that it names"
    add("--corrections", metavar="FILE", type=Path, help=summary)
    _repeatable(parser, "--plugin", "FILE", "run this Python file's registrations first")
    _add_limit_flag(parser)
    parser.set_defaults(strict=False)


def _add_verify_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    _repeatable(parser, "--input", "FILE", "input arrays, in order: .npy, .npz or ND4J binary")
    _repeatable(parser, "--mask", "FILE", "the mask of each input that takes one, in order")
    _repeatable(parser, "--expected", "FILE", "the outputs that DL4J gave for those inputs")
    add("--dl4j", metavar="RELEASE", type=_release, help="run this release (needs Java and Maven)")
    add("--classpath", metavar="JARS", help="run your own jars (needs Java)")
    summary = "compare the fast kernels with the reference kernels, on this machine"
    add("--compare-kernels", action="store_true", help=summary)
    summary = "run this SavedModel, .onnx, .tflite, .keras or .h5 file in the model's place"
    summary += "; for a .keras model, the zip that DL4J is to run"
    add("--exported", metavar="FILE", help=summary)
    summary = "also take this many training steps on the inputs, in Keras and in the real DL4J"
    add("--train", metavar="STEPS", type=_at_least_zero(int), default=0, help=summary)
    _repeatable(parser, "--label", "FILE", "each output's labels for --train (default: random)")
    _repeatable(parser, "--label-mask", "FILE", "each output's label mask for --train")
    summary = "do not run the real DL4J a second time, with its default helpers on"
    add("--no-helpers", dest="helpers", action="store_false", help=summary)
    summary = "for a .keras file: its zip takes and gives DL4J's channels-first order"
    add("--channels-first", action="store_true", help=summary)
    add("--masks", action="store_true", help="draw random masks too")
    add("--seed", type=_at_least_zero(int), default=0, help="for random inputs (default: 0)")
    summary = "the largest error, relative to the largest expected value (default: 1e-5 for float)"
    add("--tolerance", type=_at_least_zero(float), help=summary)


def _check_verify(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> None:
    runs_dl4j = bool(arguments.dl4j or arguments.classpath)
    if [runs_dl4j, bool(arguments.expected), arguments.compare_kernels].count(True) != 1:
        parser.error(
            "give either --input and --expected, or --dl4j or --classpath, or --compare-kernels"
        )
    if arguments.compare_kernels and arguments.kernels != "fast":
        parser.error("--compare-kernels runs both kinds; leave --kernels out")
    if arguments.expected and (not arguments.input or (arguments.masks and not arguments.mask)):
        parser.error("--expected needs the --input, and any --mask, that gave it")
    others = arguments.compare_kernels or arguments.train or arguments.kernels != "fast"
    if arguments.exported is not None and others:
        parser.error("--exported runs the file as it is; leave --train and the kernel flags out")
    if arguments.train and not runs_dl4j:
        parser.error("--train needs --dl4j or --classpath")
    if (arguments.label or arguments.label_mask) and not (arguments.train and arguments.input):
        parser.error("--label and --label-mask need --train, and the --input that they belong to")


def _at_least_zero(kind: type) -> Any:
    def number(text: str) -> Any:
        if not kind(text) >= 0:
            raise argparse.ArgumentTypeError(f"must be 0 or more, not {text}")
        return kind(text)

    return number


def _not_empty(text: str) -> str:
    """An unset shell variable would otherwise mean the current folder."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return text


def _columns(text: str) -> Any:
    ends = tuple(int(end) if re.fullmatch(r"-?[0-9]+", end) else end for end in text.split(":", 1))
    return ends if ends[1:] else ends[0]


def _limit(text: str) -> tuple[str, float]:
    name, _, number = text.partition("=")
    name = name.replace("-", "_")
    with suppress(ValueError):
        if name in limits.NAMES and float(number) > 0:
            return name, float(number)
    raise argparse.ArgumentTypeError(
        f"expected NAME=N with a positive N and one of {', '.join(limits.NAMES)}, not {text!r}"
    )


def _release(text: str) -> str:
    try:
        return RELEASES[release_index(text)]
    except ModelError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _named_shape(text: str) -> tuple[str | None, Shape]:
    name, equals, sizes = text.rpartition("=")
    words = re.split(r"\s*[,x]\s*", sizes.strip("()[], "))
    if not all(re.fullmatch(r"[1-9][0-9]{0,17}|\?|None|-1", word) for word in words):
        raise argparse.ArgumentTypeError(f"expected sizes such as 3,224,224 or 8,?, not {sizes!r}")
    return name if equals else None, tuple(int(word) if word.isdigit() else None for word in words)


def _image_shape(text: str) -> Shape:
    _, shape = _named_shape(text)
    if len(shape) != 3 or None in shape or shape[0] not in (1, 3, 4):
        raise argparse.ArgumentTypeError(
            f"expected 1, 3 or 4 channels, the height and the width, such as 1,28,28, not {text!r}"
        )
    return shape


def _input_shapes(parser: argparse.ArgumentParser, pairs: list[tuple[str | None, Shape]]) -> Any:
    names = [name for name, _ in pairs]
    if not any(name is not None for name in names):
        return [shape for _, shape in pairs] or None
    if None in names or len(set(names)) < len(names):
        parser.error("name every --input-shape once, or none of them")
    return dict(pairs)
