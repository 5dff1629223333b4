"""The DL4J releases that a model's Maven, Gradle, sbt or Leiningen build spells.

No build is evaluated. A variable has every value that any file gives it, whichever would win.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from dl4j_converters.errors import ModelError
from dl4j_converters.formats.dl4j.legacy.build_files import build_files
from dl4j_converters.formats.dl4j.legacy.build_spellings import (
    OPTIONAL,
    Spelled,
    Spellings,
    spellings_in,
)
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index

Build = Mapping[Path, Spellings]
Variables = Mapping[str, Mapping[str, Path]]
# The artifacts that share DL4J's version. Many projects copy its group from its examples.
_LIBRARY = re.compile(r"(?!.*example)(deeplearning4j|dl4j-spark|nd4j|arbiter|rl4j|scalnet|[$_]).*")
_REFERENCE = re.compile(r"\$\{([^}]{,200})\}|\$([\w.]*\w)")
# Maven's [exactly], Gradle's strictly!!, and Spark's artifacts, as in 0.9.1_spark_2.
_DECORATION = re.compile(r"^\[|(_spark_\d)?(\]|!!)?$")
_MOST_STEPS = 200


def releases_in_build(path: Path, named_from: Path | None = None) -> dict[str, str]:
    """Each release that the build around a model spells, with a file that spells it.

    It is empty outside a project, and where the build may also use a release that it does not
    spell: a snapshot, a range, or a version that comes from a file out of sight. Files are named
    from the folder `named_from`, by default the model's.
    """
    try:
        folder = (path if path.is_dir() else path.parent).resolve()
        build = {file: spellings_in(file, text) for file, text in build_files(folder).items()}
        if any(_may_inherit_unseen(file, build) for file in build):
            return {}
        return {
            release: Path(os.path.relpath(file, named_from or folder)).as_posix()
            for release, file in _releases(build).items()
        }
    except (ModelError, OSError, SyntaxError, ValueError, RuntimeError):
        return {}


def _releases(build: Build) -> dict[str, Path]:
    """Raises ModelError for a version that is no release."""
    variables: dict[str, dict[str, Path]] = defaultdict(dict)
    for file, spellings in build.items():
        for each in spellings.variables:
            variables[each.name].setdefault(each.text, file)
    modules = {spellings.own.name for spellings in build.values() if spellings.own}
    used = [(f, each) for f in build for each in _libraries(build[f]) if each.name not in modules]
    versioned = {each.name for _, each in used if each.text}
    has_bom = any(name.endswith(("-parent", "-bom", "4j")) for name in versioned)
    found: dict[str, Path] = {}
    for file, each in used:
        names = [each.name] if each.text or has_bom else _names(each.name, file, variables)
        if each.text or not (has_bom or each.name in versioned or versioned.issuperset(names)):
            scope = {**variables, **_own_versions(file, build[file])}
            for version, source in _expanded(each.text, file, scope):
                found.setdefault(RELEASES[release_index(_DECORATION.sub("", version))], source)
    return found


def _names(artifact: str, file: Path, variables: Variables) -> list[str]:
    """The artifacts that a name such as ${nd4j.backend} can stand for."""
    try:
        return [name for name, _ in _expanded(artifact, file, variables)]
    except ModelError:
        return [artifact]


def _libraries(spellings: Spellings) -> list[Spelled]:
    return [each for each in spellings.dependencies if _LIBRARY.fullmatch(each.name)]


def _own_versions(file: Path, spellings: Spellings) -> Variables:
    named = {"project.version": spellings.own, "project.parent.version": spellings.parent}
    return {name: {each.text: file} for name, each in named.items() if each}


def _expanded(version: str, file: Path, variables: Variables) -> Iterator[tuple[str, Path]]:
    """Every text that a version can come to, with the file that gave its last part."""
    waiting, is_spelled = [(version, file)], False
    # The list grows while it is read.
    for text, source in waiting:
        if reference := _REFERENCE.search(text):
            for value, place in _values(reference[1] or reference[2] or "", variables).items():
                step = (text[: reference.start()] + value + text[reference.end() :], place)
                if len(waiting) > _MOST_STEPS or len(step[0]) > _MOST_STEPS:
                    raise ModelError(f"{version} has no end")
                if step not in waiting:
                    waiting.append(step)
        else:
            is_spelled = True
            yield text.strip(), source
    if not is_spelled:
        raise ModelError(f"{version} refers to itself")


def _values(expression: str, variables: Variables) -> Mapping[str, Path]:
    """Finds `dl4j` for rootProject.ext.versions.dl4j, and for pins["dl4j"]."""
    is_optional, expression = expression.startswith(OPTIONAL), expression.removeprefix(OPTIONAL)
    if key := re.search(r"[\"']([\w.-]+)[\"']", expression):
        names = [key[1], "versions." + re.sub("[-_]", ".", key[1])]
    else:
        words = re.sub(r"\.(get(\(\))?|value)$", "", expression.strip()).split(".")
        names = [".".join(words[start:]) for start in range(len(words))]
    # So many things have a `version` that the word alone tells nothing.
    if names != ["version"] or len(variables.get("version", ())) > 1:
        names = [name for name in names if name != "version"]
    values = {text: file for name in names for text, file in variables.get(name, {}).items()}
    if is_optional:
        # It may as well be the condition.
        return {text: file for text, file in values.items() if re.match(r"\d+\.", text)}
    if not values:
        raise ModelError(f"{expression} has no value")
    return values


def _may_inherit_unseen(file: Path, build: Build) -> bool:
    """Whether a POM may take its release from a parent that is not among the build's files."""
    family = {file: build[file]}
    parent = build[file].parent
    while parent and (above := _pom_of(parent, build)) and above not in family:
        family[above], parent = build[above], build[above].parent
    if parent is None:
        return False
    if not any(map(_libraries, family.values())):
        own = build[file].own
        has_children = any(each.parent == own for each in build.values())
        return file == next(iter(build)) and not has_children
    # What a profile spells holds only while it is active, and the parent decides otherwise.
    always = {
        name: replace(
            spellings,
            dependencies=[each for each in spellings.dependencies if not each.in_profile],
            variables=[each for each in spellings.variables if not each.in_profile],
        )
        for name, spellings in build.items()
        if name in family or name.suffix == ".config"
    }
    return not _releases(always)


def _pom_of(artifact: Spelled, build: Build) -> Path | None:
    return next((file for file, spellings in build.items() if spellings.own == artifact), None)
