"""Finds the networks that exist only as builder code."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from dl4j_converters.errors import Advice, ModelError, Remedy
from dl4j_converters.formats.dl4j.format import DL4J
from dl4j_converters.formats.dl4j.legacy.builds import releases_in_build
from dl4j_converters.formats.java.entries import builders
from dl4j_converters.formats.java.format import JAVA, configurations, other_language
from dl4j_converters.formats.java.project import Project
from dl4j_converters.formats.java.project_files import SourceTree, is_derived, tree_of
from dl4j_converters.formats.java.values import Instance
from dl4j_import.migration.corrections import Correction
from dl4j_import.migration.found import FoundModel, Location
from dl4j_import.migration.saved_networks import Coded, holders, saved_near
from dl4j_import.models.hashing import sha256

_BUILDER = re.compile(rb"NeuralNetConfiguration\s*\.\s*([Bb]uilder|[{*_])")


def networks_in_source(
    root: Path,
    sources: Sequence[str],
    models: Sequence[FoundModel],
    headings: Mapping[str, Correction],
) -> tuple[list[FoundModel], list[str]]:
    """The networks that none of `models` holds, and a note on each of the others."""
    hashes, by_tree = _hashes_and_builders(root, sources)
    found, notes = [], []
    saved = [model for model in models if model.format == DL4J.name]
    for tree, paths in by_tree.items():
        near = saved_near(root, tree.root, {each.root for each in by_tree}, saved)
        for path in (each for each in paths if not each.endswith(".java")):
            cause = other_language(Path(path).suffix)
            if near and path not in headings:
                notes.append(f"{path} may build a network that was never saved. {cause}")
            else:
                found.append(FoundModel(Location(path), hashes[path], JAVA.name, refusal=cause))
        files = list(tree.files())
        project, start = Project(tree.root, files), len(str(root / "_")) - 1
        names = sorted(file.as_posix()[start:] for file in files)
        whole = sha256(ascii([(name, hashes.get(name)) for name in names]).encode())
        java = (path for path in paths if path.endswith(".java"))
        coded = [each for path in java for each in _coded(root, project, path, headings)]
        held = holders(root, project, coded, near)
        for each in coded:
            if each in held and str(each.location) not in headings:
                notes.append(
                    f"the network in {each.location} is taken to be that of "
                    f"{held[each].location}, so its source was not converted"
                )
            else:
                model = FoundModel(
                    each.location,
                    hashes[each.location.path],
                    JAVA.name,
                    build_releases=tuple(sorted(each.build_releases.items())),
                    refusal=each.refusal,
                    project_sha256=whole,
                )
                found.append(model)
    return found, notes


def _hashes_and_builders(
    root: Path, sources: Sequence[str]
) -> tuple[dict[str, str], dict[SourceTree, list[str]]]:
    """The hash of every file and, by project, the files that may make a builder."""
    hashes, by_tree = {}, defaultdict(list)
    for path in sources:
        # The scan has warned of a file that cannot be opened.
        with suppress(OSError):
            hashes[path] = sha256(text := (root / path).read_bytes())
            # Without its zeros, UTF-16 reads as ASCII.
            if not _BUILDER.search(text.replace(b"\0", b"")):
                continue
            if not any(is_derived(root / folder) for folder in Path(path).parents[:-1]):
                by_tree[tree_of(root / path, root)].append(path)
    return hashes, by_tree


def _by_call(
    project: Project, file: Path, group: Sequence[Instance], releases: Sequence[str]
) -> dict[int, list[Instance]]:
    """By the line of its call, each network of a helper that the file calls for several."""

    def outcome(made: Sequence[Instance]) -> str:
        try:
            return repr([configurations(each, releases) for each in made])
        except ModelError as error:
            return str(error)

    if len(group[0].call_lines) < 2:
        return {}
    apart, seen = {}, {outcome(group)}
    for line in group[0].call_lines:
        made = [each for each in builders(project, file, line=line) if each.place == group[0].place]
        if len(made) == 1 and (key := outcome(made)) not in seen:
            seen.add(key)
            apart[line] = made
    return apart if len(apart) > 1 else {}


def _coded(
    root: Path, project: Project, path: str, headings: Mapping[str, Correction]
) -> list[Coded]:
    file = root / path
    in_build = releases_in_build(file, named_from=root)
    by_line = defaultdict(list)
    try:
        for builder in builders(project, file):
            by_line[builder.place.line].append(builder)
        for line, group in list(by_line.items()):
            if apart := _by_call(project, file, group, list(in_build)):
                del by_line[line]
                by_line.update(apart)
        stated = headings.get(path, {}).get("line")
        meant = [each.place.line for each in builders(project, file, line=stated)] if stated else []
    except ModelError as error:
        return [Coded(Location(path), [], in_build, Advice(str(error), error.remedy))]
    except Exception as error:
        # As in the worker, one file's fault must not cost the other models.
        cause = f"an unexpected error: {type(error).__name__}: {str(error)[:1000]}"
        return [Coded(Location(path), [], in_build, Advice(cause, Remedy("report")))]

    def name(line: int) -> Location:
        """It has a line only where it needs one, and where no heading has `line` instead."""
        numbered, is_clear = (
            Location(path, line=line),
            len(by_line) == 1 or line == stated or [line] == meant,
        )
        return Location(path) if is_clear and str(numbered) not in headings else numbered

    return [Coded(name(line), group, in_build) for line, group in by_line.items()]
