"""What a model's owner should do next. What is to be typed stands indented, as a paragraph."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dl4j_converters import limits
from dl4j_converters.errors import remedy_of
from dl4j_converters.formats.dl4j.format import DL4J
from dl4j_converters.loaders.normalizer_text import is_normalizer_text, text_in_folder
from dl4j_import.api.settings import KEY_OF_NAME, NAME_OF_KEY, SETTINGS, as_flags
from dl4j_import.migration.corrections import heading, quoted
from dl4j_import.migration.job import Settings
from dl4j_import.migration.manifest import MigratedModel
from dl4j_import.migration.one_model import lacks_comparison
from dl4j_import.migration.questions import HOW_TO_ANSWER, question_lines
from dl4j_import.targets.table import TARGETS

# By key, the lines for the corrections in which the user has something to fill in or confirm.
_TEMPLATES = {
    "input_shape": "input_shape = [3, 224, 224]  # replace with its sizes, without the batch",
    "release": '# release = "RELEASE"  # name the one that ran it, and remove the #',
    "weights": 'weights = "PATH"  # its parameter file, from the migrated folder',
    "normalizer": 'normalizer = "PATH"  # or a kind, in the words that --normalizer takes',
    "plugin": 'plugin = "PATH"  # a Python file that registers the classes',
    "helpers": "# helpers = false  # remove the # if it ran on a GPU or on ARM",
}
_UNSCALED = (
    "No normalizer is built in. If the old program scaled its data before the model got it, scale "
    'yours in the same way, or state that in the corrections, as in normalizer = "image".'
)


def flag_notes(model: MigratedModel, corrections: Path) -> Iterator[str]:
    """Names the correction that takes the place of each flag that its messages advise."""
    flags = {row.name: row.flag for row in SETTINGS if row.key and "migrate" not in row.commands}
    for action, option in dict.fromkeys((row["action"], row["option"]) for row in model.remedies):
        if option in flags:
            key = KEY_OF_NAME[option]
            change = f"remove `{key}` from" if action == "omit" else f"set `{key}` in"
            yield f"migrate has no {flags[option]}; {change} {corrections}"


def next_step(model: MigratedModel, settings: Settings) -> str:
    advise = {
        "converted": _converted,
        "untrained": _untrained,
        "undecided": _undecided,
        "refused": _refused,
        "mismatch": _mismatch,
    }
    return "\n\n".join(advise[model.status](model, settings))


def _converted(model: MigratedModel, settings: Settings) -> Iterator[str]:
    if lacks_comparison(model) and not settings.dl4j:
        yield "Compare it with the real DL4J, which needs Java and Maven:"
        yield _again(settings, dl4j=True)
    elif lacks_comparison(model):
        yield (
            "DL4J could not be run on it, for the reason given. If that can be mended, run the "
            "command below. If not, compare it with arrays that your Java program recorded, using "
            "dl4j-import verify with --exported, --input and --expected."
        )
        yield _again(settings, dl4j=True)
    elif model.not_compared:
        yield (
            "Compare it with arrays that the original computed, using dl4j-import verify with "
            "--exported, --input and --expected."
        )
    elif model.release_source == "assumed":
        yield (
            "It agrees with a release that was assumed, which is no proof. State the release that "
            "your application used."
        )
        yield from _correct(model, settings, [_TEMPLATES["release"]])
    elif model.warnings:
        yield "Read its warnings, then use it."
    elif "normalizer" in model.corrections:
        yield "None: it is ready to use."
    if "normalizer" not in model.corrections:
        yield _UNSCALED


def _undecided(model: MigratedModel, settings: Settings) -> Iterator[str]:
    yield f"Its files leave open what it computes, so nothing was written. {HOW_TO_ANSWER}"
    yield from _correct(model, settings, list(question_lines(model)))


def _untrained(model: MigratedModel, settings: Settings) -> Iterator[str]:
    yield "Its weights are random. Train it, or name its parameter file if it has one."
    yield from _correct(model, settings, [_weights(model)])


def _mismatch(model: MigratedModel, settings: Settings) -> Iterator[str]:
    yield "Do not use it. This command looks for the first layer that differs:"
    flags = ["--dl4j", model.release or ""]
    if model.corrections.get("masks"):
        flags.append("--masks")
    yield _single("verify", model, settings, *flags)
    yield from _unpacking(model)
    yield (
        "If it finds none, the fault is in the written file, so try another format. If another "
        "release trained the model, state that in the corrections. To compare it again:"
    )
    yield _again(settings, dl4j=True)


def _refused(model: MigratedModel, settings: Settings) -> Iterator[str]:
    remedies = list(filter(None, map(remedy_of, model.errors)))
    actions, stated = {remedy.action for remedy in remedies}, model.corrections
    to_set = {remedy.option: remedy.value for remedy in remedies if remedy.action == "set"}
    to_omit = {KEY_OF_NAME.get(remedy.option) for remedy in remedies if remedy.action == "omit"}
    if "corrections" in to_set:
        yield f"Read {stated['plugin']}, and any other plugin in the corrections. To run them:"
        yield _again(settings, trusting=True)
    elif keys := [f"`{key}`" for key in stated if key in to_omit]:
        yield f"Remove {' and '.join(keys)} from its entry in {settings.corrections.path}, and run:"
        yield _again(settings)
    elif "edit" in actions:
        yield f"Mend its entry in {settings.corrections.path}, and run:"
        yield _again(settings)
    elif "move_away" in actions:
        yield "Move what is in the way out of the output folder, and run:"
        yield _again(settings)
    elif "free_memory" in actions:
        yield "Run this again with more free memory; the other models are not redone:"
        yield _again(settings)
    elif "limits" in to_set:
        yield "If the file is sound, lift the limit:"
        yield _again(settings, "--limit", f"{to_set['limits']}=inf")
    elif lines := _corrections_for(model, to_set):
        if "plugin" in lines and model.source_format == DL4J.name and "plugin" not in stated:
            name = re.sub(r"\W+", "_", model.source) + "_plugin.py"
            lines["plugin"] = f"plugin = {quoted(name)}"
            yield "Write a plugin for its unknown classes. This starts one, for you to fill in:"
            yield _single("inspect", model, settings, "--skeleton", _path(settings.folder / name))
            yield from _unpacking(model)
        every = [*lines.values(), *question_lines(model)]
        yield from _correct(model, settings, every, trusting="plugin" in lines)
    elif "format" in to_set:
        yield "migrate keeps only files that it has checked. To write this one unchecked:"
        target = TARGETS[to_set["format"]]
        name = re.sub(r"\W+", "_", model.source) + target.suffix
        rounding = as_flags("dtype", stated.get("dtype")) if "dtype" in target.options else []
        yield _single("convert", model, settings, *rounding, "--no-check", "-o", name)
        yield from _unpacking(model)
    else:
        if "report" in actions:
            yield "This is a fault in dl4j-import or in a plugin. Please report it."
        elif model.outputs:
            yield "Use the formats that were written, or remove the cause given for the others."
        else:
            yield "Deal with the cause that its error names, and migrate again."
        yield from _correct(model, settings, ["skip = true"], "To leave the model out instead, put")


def _corrections_for(model: MigratedModel, to_set: Mapping[str, Any]) -> dict[str, str]:
    """Gives, by key, a line for each option to set that no open choice asks about."""
    asked = {choice["key"] for choice in model.choices}
    lines = {
        key: _TEMPLATES.get(key) or f"{key} = {json.dumps(to_set[name])}"
        for name, key in KEY_OF_NAME.items()
        if name in to_set and key not in asked
    }
    if "weights" in lines:
        lines["weights"] = _weights(model)
    shapes = [[size or "?" for size in port["shape"] or [None]] for port in model.model_inputs]
    if "input_shape" in lines and shapes:
        value = json.dumps(shapes if len(shapes) > 1 else shapes[0])
        lines["input_shape"] = f"input_shape = {value}  # replace with every size but the batch's"
    return lines


def _weights(model: MigratedModel) -> str:
    """Where several files fit, each is offered as a comment, so that none is taken unread."""
    paths = [row["path"] for row in model.nearby if row["role"] == "possible_weights"]
    offers = [f"# weights = {quoted(path)}" for path in paths]
    if not offers:
        return _TEMPLATES["weights"]
    return "\n".join(["# Remove the # before the right one.", *offers])


def _correct(
    model: MigratedModel,
    settings: Settings,
    lines: Sequence[str],
    opening: str = "Put",
    trusting: bool = False,
) -> Iterator[str]:
    merged = ", in the entry that it has there" if model.corrections else ""
    yield f"{opening} this in {settings.corrections.path}{merged}:"
    yield textwrap.indent("\n".join([heading(model.source), *lines]), "    ")
    yield "Then run this, which also runs every plugin named there:" if trusting else "Then run:"
    yield _again(settings, trusting=trusting)


def _again(settings: Settings, *more: str, dl4j: bool = False, trusting: bool = False) -> str:
    words = ["migrate", _path(settings.folder), "-o", _path(settings.output)]
    if list(settings.formats) != ["saved_model"]:
        words += [word for kind in settings.formats for word in ("--format", kind)]
    if trusting or settings.corrections.is_trusted:
        words += ["--corrections", _path(settings.corrections.path)]
    if dl4j or settings.dl4j:
        words.append("--dl4j")
    return _command(settings, *words, *more)


def _single(verb: str, model: MigratedModel, settings: Settings, *more: str) -> str:
    """Spells a command for this model alone, with its files and corrections as flags."""
    paths = {row["role"]: _path(settings.folder / row["path"]) for row in model.files}
    stated = {**model.corrections, "weights": None, "labels": None, "dtype": None, **paths}
    if is_normalizer_text(text := model.corrections.get("normalizer", ""), settings.folder):
        stated["normalizer"] = text_in_folder(text, settings.folder)
    is_read_as_release = verb == "convert" and model.source_format == DL4J.name
    stated["release"] = model.release if is_read_as_release else None
    words = [
        word for key, name in NAME_OF_KEY.items() for word in as_flags(name, stated.get(key), verb)
    ]
    return _command(settings, verb, paths["model"], *words, *more)


def _unpacking(model: MigratedModel) -> Iterator[str]:
    for row in model.files:
        if "!/" in row["path"]:
            yield f"First unzip {row['path']}, and put its new path in the command."


def _command(settings: Settings, *words: str) -> str:
    every = ["dl4j-import", *words]
    every += [word for path in settings.plugins for word in ("--plugin", _path(path))]
    for name, value in asdict(limits.current()).items():
        if value != getattr(limits.Limits, name):
            every += ["--limit", f"{name}={value}"]
    return "    " + (subprocess.list2cmdline(every) if os.name == "nt" else shlex.join(every))


def _path(path: Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)
