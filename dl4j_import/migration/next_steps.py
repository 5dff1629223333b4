"""What a model's owner should do next. What is to be typed stands indented, as a paragraph."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import cast

from dl4j_converters import limits
from dl4j_converters.formats.dl4j.format import DL4J
from dl4j_import.api.exporting import Format
from dl4j_import.api.normalizer_words import words_of
from dl4j_import.migration.converting import OUT_OF_MEMORY, UNEXPECTED
from dl4j_import.migration.corrections import heading, quoted
from dl4j_import.migration.job import PLUGIN_NOT_ALLOWED, SUFFIXES, Settings
from dl4j_import.migration.manifest import MigratedModel
from dl4j_import.migration.one_model import DIED, NOT_ASKED, lacks_comparison
from dl4j_import.migration.questions import HOW_TO_ANSWER, question_lines

# Messages name the flags of `convert`. For each, the correction that does the same.
_CORRECTIONS = {
    "--input-shape": "input_shape = [3, 224, 224]  # replace with its sizes, without the batch",
    "--dl4j-version": '# release = "RELEASE"  # name the one that ran it, and remove the #',
    "--weights": 'weights = "PATH"  # its parameter file, from the migrated folder',
    "--plugin": 'plugin = "PATH"  # a Python file that registers the classes',
    "--no-helpers": "# helpers = false  # remove the # if it ran on a GPU or on ARM",
    "--dtype float32": 'dtype = "float32"',
}
_KEY_OF_FLAG = {
    "--input-shape": "input_shape",
    "--dl4j-version": "release",
    "--weights": "weights",
    "--pretrained-embeddings": "pretrained_embeddings",
    "--no-helpers": "helpers",
    "--dtype": "dtype",
    "--normalize": "normalizer",
    "--normalizer": "normalizer",
}
_UNSCALED = (
    "No normalizer is built in. If the old program scaled its data before the model got it, scale "
    'yours in the same way, or state that in the corrections, as in normalizer = "image".'
)


def flag_notes(model: MigratedModel, corrections: Path) -> Iterator[str]:
    """What takes the place of each flag that its messages name, and that `migrate` lacks."""
    flags = re.findall(r"--[\w-]+", "\n".join([*model.warnings, *model.errors]))
    for flag in dict.fromkeys(flags):
        if key := _KEY_OF_FLAG.get(flag):
            yield f"migrate has no {flag}; set `{key}` in {corrections}"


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
    if model.not_compared == NOT_ASKED:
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
        yield from _correct(model, settings, [_CORRECTIONS["--dl4j-version"]])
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
    yield _single("verify", model, settings, "--dl4j", model.release or "")
    yield from _unpacking(model)
    yield (
        "If it finds none, the fault is in the written file, so try another format. If another "
        "release trained the model, state that in the corrections. To compare it again:"
    )
    yield _again(settings, dl4j=True)


def _refused(model: MigratedModel, settings: Settings) -> Iterator[str]:
    said = "\n".join(model.errors)
    lines, stated = _corrections_for(model, said), model.corrections
    if PLUGIN_NOT_ALLOWED in said:
        yield f"Read {stated['plugin']}, and any other plugin in the corrections. To run them:"
        yield _again(settings, trusting=True)
    elif str(settings.corrections.path) in said:
        yield f"Mend its entry in {settings.corrections.path}, and run:"
        yield _again(settings)
    elif re.search("so it is not (replaced|written)", said):
        yield "Move what is in the way out of the output folder, and run:"
        yield _again(settings)
    elif DIED in said or OUT_OF_MEMORY in said:
        yield "Run this again with more free memory; the other models are not redone:"
        yield _again(settings)
    elif limit := re.search(r"--limit (\w+)=N", said):
        yield "If the file is sound, lift the limit:"
        yield _again(settings, "--limit", f"{limit[1]}=inf")
    elif lines:
        if "plugin" in lines and model.source_format == DL4J.name and "plugin" not in stated:
            name = re.sub(r"\W+", "_", model.source) + "_plugin.py"
            lines["plugin"] = f"plugin = {quoted(name)}"
            yield "Write a plugin for its unknown classes. This starts one, for you to fill in:"
            yield _single("inspect", model, settings, "--skeleton", _path(settings.folder / name))
            yield from _unpacking(model)
        every = [*lines.values(), *question_lines(model)]
        yield from _correct(model, settings, every, trusting="plugin" in lines)
    elif unchecked := re.search(r"^(\w+): .*--no-check", said, re.MULTILINE):
        yield "migrate keeps only files that it has checked. To write this one unchecked:"
        name = re.sub(r"\W+", "_", model.source) + SUFFIXES[cast(Format, unchecked[1])]
        yield _single("convert", model, settings, "--no-check", "-o", name)
        yield from _unpacking(model)
    else:
        if UNEXPECTED in said:
            yield "This is a fault in dl4j-import or in a plugin. Please report it."
        elif model.outputs:
            yield "Use the formats that were written, or remove the cause given for the others."
        else:
            yield "Deal with the cause that its error names, and migrate again."
        yield from _correct(model, settings, ["skip = true"], "To leave the model out instead, put")


def _corrections_for(model: MigratedModel, said: str) -> dict[str, str]:
    """By key, a line for each flag that the errors name and that no open choice asks about."""
    asked = {choice["key"] for choice in model.choices}
    offered = {line.lstrip("# ").split()[0]: (flag, line) for flag, line in _CORRECTIONS.items()}
    lines = {
        key: line for key, (flag, line) in offered.items() if flag in said and key not in asked
    }
    if "weights" in lines:
        lines["weights"] = _weights(model)
    shapes = [[size or "?" for size in port["shape"] or [None]] for port in model.model_inputs]
    if "input_shape" in lines and shapes:
        value = json.dumps(shapes if shapes[1:] else shapes[0])
        lines["input_shape"] = f"input_shape = {value}  # replace with every size but the batch's"
    return lines


def _seen(model: MigratedModel, role: str) -> list[str]:
    return [row["path"] for row in model.nearby if row["role"] == role]


def _weights(model: MigratedModel) -> str:
    """Where several files fit, each is offered as a comment, so that none is taken unread."""
    offers = [f"# weights = {quoted(path)}" for path in _seen(model, "possible_weights")]
    if not offers:
        return _CORRECTIONS["--weights"]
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
    paths = {row["role"]: _path(settings.folder / row["path"]) for row in model.files}
    words, stated = [verb, paths["model"]], model.corrections
    if in_words := words_of(stated.get("normalizer"), settings.folder):
        paths["normalizer"] = str(in_words.starting_at(settings.folder))
    for role in ("weights", "plugin") if verb == "inspect" else ("weights", "plugin", "normalizer"):
        words += [f"--{role}", paths[role]] if role in paths else []
    if verb != "inspect" and isinstance(stated.get("normalizer"), bool):
        words.append("--normalize" if stated["normalizer"] else "--no-normalize")
    if model.source_format == DL4J.name and model.release and verb == "convert":
        words += ["--dl4j-version", model.release]
    if reading := stated.get("pretrained_embeddings"):
        words += ["--pretrained-embeddings", reading]
    if stated.get("helpers") is False:
        words.append("--no-helpers")
    shapes = stated.get("input_shape") or {}
    if isinstance(shapes, dict):
        named = [(f"{name}=", shape) for name, shape in shapes.items()]
    else:
        named = [("", shape) for shape in (shapes if isinstance(shapes, list) else [shapes])]
    for name, shape in named:
        words += ["--input-shape", name + ",".join(str(size or "?") for size in shape)]
    return _command(settings, *words, *more)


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
