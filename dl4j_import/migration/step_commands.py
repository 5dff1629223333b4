"""Spells what a next step asks to be typed: commands, and lines for the corrections."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from dl4j_converters import limits
from dl4j_converters.formats.dl4j.format import DL4J
from dl4j_converters.formats.java.format import JAVA
from dl4j_converters.loaders.normalizer_text import is_normalizer_text, text_in_folder
from dl4j_converters.shell import shell_word
from dl4j_import.api.data_settings import DATA_KEYS
from dl4j_import.api.settings import NAME_OF_KEY, as_flags
from dl4j_import.api.toml_text import heading
from dl4j_import.migration.job import Settings
from dl4j_import.migration.manifest import MigratedModel
from dl4j_import.migration.questions import stated_heading


def correct(
    model: MigratedModel,
    settings: Settings,
    lines: Sequence[str],
    trusting: bool = False,
    dl4j: bool = False,
) -> Iterator[str]:
    yield from paste(model, settings, lines)
    yield "Then run this, which also runs every plugin named there:" if trusting else "Then run:"
    yield again(settings, trusting=trusting, dl4j=dl4j)


def paste(
    model: MigratedModel, settings: Settings, lines: Sequence[str], opening: str = "Put"
) -> Iterator[str]:
    """TOML refuses a heading or a key that comes twice, so the lines repeat neither."""
    path, text = settings.corrections.path, "\n".join(lines)
    if stated := stated_heading(model, settings.corrections):
        offered = re.findall(r"^(?:# )?(\w+) = ", text, re.MULTILINE)
        old = " and ".join(f"`{key}`" for key in model.corrections if key in offered)
        place = f", in place of its {old}" if old else ""
        yield f"{opening} this in {path}, right under {stated}{place}:"
    else:
        yield f"{opening} this at the end of {path}:"
        text = f"{heading(model.source)}\n{text}"
    yield textwrap.indent(text, "    ")


def again(settings: Settings, *more: str, dl4j: bool = False, trusting: bool = False) -> str:
    words = ["migrate", path_word(settings.folder), "-o", path_word(settings.output)]
    if list(settings.formats) != ["saved_model"]:
        words += [word for kind in settings.formats for word in ("--format", kind)]
    if trusting or settings.corrections.is_trusted:
        words += ["--corrections", path_word(settings.corrections.path)]
    if dl4j or settings.dl4j:
        words.append("--dl4j")
    return command(settings, *words, *more)


def single(verb: str, model: MigratedModel, settings: Settings, *more: str) -> Iterator[str]:
    """Spells a command for this model alone, with its files and corrections as flags."""
    paths = {row["role"]: path_word(settings.folder / row["path"]) for row in model.files}
    stated = {**model.corrections, "weights": None, "dtype": None, **paths}
    stated |= {**dict.fromkeys(DATA_KEYS), "labels": paths.get("labels")}
    if is_normalizer_text(text := model.corrections.get("normalizer", ""), settings.folder):
        stated["normalizer"] = text_in_folder(text, settings.folder)
    is_read_as_release = model.source_format == DL4J.name and verb != "inspect"
    is_read_as_release &= "--dl4j" not in more
    stated["release"] = model.release if is_read_as_release else None
    if model.source_format == JAVA.name:
        stated["release"] = model.release
        if model.source != (file := model.files[0]["path"]):
            stated["line"] = model.source.removeprefix(f"{file}:")
    words = [
        word for key, name in NAME_OF_KEY.items() for word in as_flags(name, stated.get(key), verb)
    ]
    yield command(settings, verb, paths["model"], *words, *more)
    for row in model.files:
        if "!/" in row["path"]:
            yield f"First unzip {row['path']}, and put its new path in the command."


def command(settings: Settings, *words: str) -> str:
    every = ["dl4j-import", *words]
    every += [word for path in settings.plugins for word in ("--plugin", path_word(path))]
    for name, value in asdict(limits.current()).items():
        if value != getattr(limits.Limits, name):
            every += ["--limit", f"{name}={value}"]
    return "    " + " ".join(map(shell_word, every))


def path_word(path: Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)
