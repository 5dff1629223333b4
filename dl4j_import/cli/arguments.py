"""Parses a command line, and refuses flags that do not go together."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dl4j_converters.loaders.normalizer_text import is_normalizer_text, parse_normalizer
from dl4j_converters.options import Options
from dl4j_import.api.data_settings import DATA_SETTINGS
from dl4j_import.api.data_way import possible_loaders
from dl4j_import.api.setting_row import RUNNING
from dl4j_import.api.settings import option_rows
from dl4j_import.cli.corrections import fill_from_corrections
from dl4j_import.cli.parser import make_parsers
from dl4j_import.targets.quantization.calibration import holds_arrays
from dl4j_import.verifying.request import Request


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser, commands = make_parsers()
    arguments = parser.parse_args(argv)
    if arguments.command == "record":
        return arguments
    chosen = commands[arguments.command]
    if arguments.command == "convert" and len(arguments.models) > 1:
        for name, flag in (("weights", "--weights"), ("values", "--value"), ("line", "--line")):
            if getattr(arguments, name):
                chosen.error(f"{flag} belongs to one model")
    if arguments.command in RUNNING and arguments.corrections:
        fill_from_corrections(arguments)
    try:
        if arguments.command in ("convert", *RUNNING):
            arguments.stated = _stated_data(arguments)
        if arguments.command == "evaluate":
            arguments.data = _labelled_data(arguments.data)
    except ValueError as error:
        chosen.error(str(error))
    if is_normalizer_text(getattr(arguments, "normalize", None)):
        try:
            inputs: dict[str, Any] = {
                key: vars(arguments).get(key) for key in ("encoding", "process", "columns")
            }
            arguments.normalize = parse_normalizer(arguments.normalize, **inputs)
        except ValueError as error:
            chosen.error(f"argument --normalizer: {error}")
    rows = option_rows(arguments.command)
    given = [(row.name, getattr(arguments, row.argparse_keywords["dest"])) for row in rows]
    arguments.stated_options = {name: value for name, value in given if value is not None}
    arguments.options = Options(**arguments.stated_options)
    if arguments.command == "verify":
        try:
            arguments.request = _request(arguments)
        except ValueError as error:
            chosen.error(str(error))
    return arguments


def _stated_data(arguments: argparse.Namespace) -> dict[str, Any]:
    """The settings of the data by their keys, once they are known to go together."""
    rows = [row for row in DATA_SETTINGS if arguments.command in row.commands]
    given = {row.name: getattr(arguments, row.name) for row in rows}
    stated = {key: value for key, value in given.items() if value is not None}
    flags = {row.name: row.flag for row in reversed(rows)}
    if stated.get("preprocessor") is False:
        flags["preprocessor"] = "--no-preprocessor"
    kinds = possible_loaders(stated, flags.__getitem__)
    if arguments.command != "convert":
        return stated
    if holds_arrays(arguments.calibration):
        if "table" in kinds:
            raise ValueError("the flags for tables need a CSV file as --calibration")
        if ("sentences" in kinds) != (arguments.raw == "sentences"):
            raise ValueError("--raw sentences and --word-vectors need each other")
        if "images" in kinds and arguments.raw != "images":
            flag = next(row.flag for row in rows if row.loaders and row.name in stated)
            raise ValueError(f"{flag} needs --raw images")
    return stated | {"loader": "images"} if arguments.raw == "images" and not kinds else stated


def _labelled_data(paths: Sequence[str]) -> Path | tuple[Path, ...]:
    if len(paths) not in (1, 2):
        raise ValueError("give DATA: one file or folder, or a folder of features and one of labels")
    return Path(paths[0]) if len(paths) == 1 else tuple(map(Path, paths))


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
