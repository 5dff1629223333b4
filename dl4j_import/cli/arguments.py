"""Parses a command line, and refuses flags that do not go together."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from dl4j_converters.loaders.normalizer_text import is_normalizer_text, parse_normalizer
from dl4j_converters.options import Options
from dl4j_import.api.settings import option_rows
from dl4j_import.cli.parser import make_parsers
from dl4j_import.targets.quantization.calibration import holds_arrays
from dl4j_import.verifying.request import Request


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser, commands = make_parsers()
    arguments = parser.parse_args(argv)
    chosen = commands[arguments.command]
    if arguments.command == "convert" and arguments.weights and len(arguments.models) > 1:
        chosen.error("--weights belongs to one model")
    if arguments.command in ("convert", "predict"):
        _check_loader(chosen, arguments)
    if is_normalizer_text(getattr(arguments, "normalize", None)):
        try:
            encoding = getattr(arguments, "encoding", None)
            arguments.normalize = parse_normalizer(arguments.normalize, encoding)
        except ValueError as error:
            chosen.error(f"argument --normalizer: {error}")
    rows = option_rows(arguments.command)
    given = [(row.name, getattr(arguments, row.argparse_keywords["dest"])) for row in rows]
    arguments.options = Options(**{name: value for name, value in given if value is not None})
    if arguments.command == "verify":
        try:
            arguments.request = _request(arguments)
        except ValueError as error:
            chosen.error(str(error))
    return arguments


def _check_loader(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> None:
    has_preprocessor = arguments.preprocessor != "unstated"
    changed = arguments.keep_unknown or has_preprocessor or not arguments.unit_vectors
    if not arguments.word_vectors and (changed or arguments.max_length is not None):
        parser.error("the flags for sentences need --word-vectors")
    if arguments.word_vectors and (arguments.max_length or 0) < 1:
        parser.error("--word-vectors needs a --max-length of 1 or more: maxSentenceLength in Java")
    for_images = arguments.crop or arguments.image_shape
    table = {"label": arguments.label_column, "columns": arguments.columns}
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


def _request(arguments: argparse.Namespace) -> Request:
    return Request(
        arguments.model,
        arguments.options,
        inputs=arguments.input or None,
        expected=arguments.expected or None,
        masks=arguments.mask or arguments.masks,
        dl4j=arguments.dl4j,
        classpath=arguments.classpath if any(arguments.classpath) else None,
        compare_kernels=arguments.compare_kernels,
        tolerance=arguments.tolerance,
        seed=arguments.seed,
        exported=arguments.exported,
        train=arguments.train,
        labels=arguments.label or None,
        label_masks=arguments.label_mask or None,
        channels_first=arguments.channels_first,
    )
