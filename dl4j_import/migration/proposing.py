"""Matches the networks of the Java source with the models, and writes what it proposes for them."""

from __future__ import annotations

import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from dl4j_converters.errors import ModelError
from dl4j_converters.formats.java.project import Project
from dl4j_converters.formats.java.proposals import Model, Proposal, networks_in, proposals
from dl4j_converters.formats.java.proposals_paths import ANY, Named
from dl4j_converters.formats.java.proposals_uses import Network
from dl4j_converters.formats.java.values import Place
from dl4j_converters.loaders.normalizer_text import files_and_settings
from dl4j_converters.normalizers.serializer import read_normalizer
from dl4j_import.api.data_parsers import function_in_file
from dl4j_import.api.data_way import data_files, possible_loaders
from dl4j_import.api.toml_text import heading, one_line, toml_line
from dl4j_import.migration.corrections import Correction, Corrections
from dl4j_import.migration.found import INSIDE, Location
from dl4j_import.migration.job import lies_in
from dl4j_import.migration.manifest import MigratedModel, Row
from dl4j_import.migration.redaction import without_secrets

_HEADER = """\
# Settings that were read from the Java source, each under the lines that it came from.
# They are not in effect. Check them, and then pass this file to migrate as --corrections.
"""
_MOST_LINES, _LONGEST_LINE, _LARGEST_NORMALIZER = 6, 200, 1 << 26
# These hold whichever way the data is read.
_OF_ANSWERS = ("labels", "threshold", "overlap")
_RUN_TIME_PATH = (
    "the program gets its model's path only when it runs. If that is this model, remove the # "
    "before each of its settings in proposed.toml"
)


class Proposer:
    """Reads the source once. `copies` has the other paths of each model, by its own."""

    def __init__(
        self, root: Path, java_files: Sequence[Path], copies: Mapping[str, Sequence[str]]
    ) -> None:
        self._root = root.resolve()
        self.notes: list[str] = []
        self._paths = {source: [source, *others] for source, others in copies.items()}
        self._networks: list[Network] = []
        try:
            if java_files and copies:
                self._networks = networks_in(Project(self._root, java_files))
        except ModelError as error:
            self.notes.append(f"No settings are proposed from the Java source: {error}")

    def rows(self, model: MigratedModel, stated: Correction) -> list[Row]:
        """A row without a key says, as its value, why something is not proposed."""
        if model.is_recorded or len(model.source_shapes) > 1:
            return []
        sure, possible = (self._networks_of(model.source, guesses) for guesses in (False, True))
        rows = self._rows(model, stated, possible)
        if sure == possible or _values(rows) == _values(self._rows(model, stated, sure)):
            return rows
        files = (file for each in possible for file in (each.restored_from, *each.saved_to))
        places = [file.place for file in files if file and ANY in file.name]
        return [{**self._row(Proposal("", _RUN_TIME_PATH, places)), "if_so": rows}]

    def _rows(self, model: MigratedModel, stated: Correction, networks: list[Network]) -> list[Row]:
        files = (file for each in networks for file in (each.restored_from, *each.saved_to))
        known = Model(
            self._root,
            self._paths[model.source],
            {file.text for file in files if file},
            next(iter(model.source_shapes), None),
            model.model_outputs[0]["shape"] if len(model.model_outputs) == 1 else None,
            partial(_scales_labels, self._root),
        )
        found = _beside(proposals(networks, known), stated)
        return [self._row(each) for each in found if _is_inside(each.key, each.value, self._root)]

    def _networks_of(self, source: str, guesses: bool) -> list[Network]:
        """With `guesses`, a path that only the run tells may mean the folder's only model."""
        made = [each for each in self._networks if self._is_built_in(each, source)]
        saved = {file.text for each in made for file in each.saved_to if ANY not in file.name}
        found = [
            each
            for each in self._networks
            if each in made
            or (each.restored_from and each.restored_from.text in saved)
            or any(
                file and (guesses or ANY not in file.name) and self._names(file, source)
                for file in (each.restored_from, *each.saved_to)
            )
        ]
        # One class that restores this file and a missing one of the same name has two models.
        restored = {each: each.restored_from for each in found if each.restored_from}
        missing = [each for each, file in restored.items() if not file.find(self._root)]
        sure = {each.place.file for each in restored if each not in missing}
        others = [each for each in missing if ANY not in restored[each].text]
        return [each for each in found if not (each in others and each.place.file in sure)]

    def _is_built_in(self, network: Network, source: str) -> bool:
        if not network.builder:
            return False
        file = self._relative(network.builder.place)
        return source in (file, f"{file}:{network.builder.place.line}")

    def _names(self, file: Named, source: str) -> bool:
        """A file that is no longer where the program had it is known by its name."""
        if path := file.find(self._root):
            return path in self._paths[source]
        if ANY in file.name:
            ending = file.name.rpartition(ANY)[2]
            return list(self._paths) == [source] and source.endswith(ending)
        owners = [
            owner
            for owner, paths in self._paths.items()
            if any(path.rpartition("/")[2] == file.name for path in paths)
        ]
        return owners == [source]

    def _relative(self, place: Place) -> str:
        file = place.file.resolve()
        return file.relative_to(self._root).as_posix() if self._root in file.parents else file.name

    def _row(self, proposal: Proposal) -> Row:
        lines = [
            {
                "file": self._relative(place),
                "line": place.line,
                "text": without_secrets(one_line(place.text[: 2 * _LONGEST_LINE]))[:_LONGEST_LINE],
            }
            for place in list(dict.fromkeys(proposal.places))[:_MOST_LINES]
        ]
        value = proposal.value.as_posix() if isinstance(proposal.value, Path) else proposal.value
        return {"key": proposal.key, "value": value, "lines": lines}


def proposed_text(models: Sequence[MigratedModel], corrections: Corrections, root: Path) -> str:
    """The proposals with the user's own corrections, since the file takes the place of theirs."""
    own = dict(corrections.by_source)
    entries: dict[str, tuple[Correction, Sequence[Row]]] = {}
    for model in models:
        stated = [own.pop(name) for name in (model.source, *model.copies) if name in own]
        entries[model.source] = (stated[0] if stated else {}, model.proposals)
    entries |= {source: (correction, ()) for source, correction in own.items()}
    lines = [_HEADER]
    for source, (correction, rows) in entries.items():
        if correction or rows:
            kept = _carried_over(correction, corrections.is_trusted, root.resolve())
            lines += [heading(source), *kept, *(line for row in rows for line in _lines(row)), ""]
    return "\n".join(lines)


def _lines(row: Row) -> list[str]:
    quotes = [one_line(f"# {at['file']}, line {at['line']}: {at['text']}") for at in row["lines"]]
    if row["key"]:
        return [*quotes, toml_line(row["key"], row["value"])]
    offers = (line for each in row.get("if_so", ()) for line in _lines(each))
    offered = [line if line.startswith("#") else f"# {line}" for line in offers if line]
    return [f"# Not proposed, because {row['value']}:", *quotes, *offered, ""]


def _values(rows: list[Row]) -> dict[str, Any]:
    return {row["key"]: row["value"] for row in rows if row["key"]}


def _carried_over(correction: Correction, is_trusted: bool, root: Path) -> Iterator[str]:
    for key, value in correction.items():
        is_code = key == "plugin" or (key == "loader" and function_in_file(value))
        # Passing this file must not lend trust to one that came with the folder.
        if is_trusted or (not is_code and _is_inside(key, value, root)):
            yield toml_line(key, value, "from your corrections")
        else:
            yield "# This names code, or a file outside the folder. Remove the # if you trust it."
            yield one_line(f"# {toml_line(key, value)}")


def _beside(found: list[Proposal], stated: Correction) -> list[Proposal]:
    """What the user stated wins, and another loader of theirs puts the source's way aside."""
    kinds = possible_loaders(stated)
    if kinds and not any(each.key == "loader" and each.value in kinds for each in found):
        return [each for each in found if each.key in _OF_ANSWERS and each.key not in stated]
    return [each for each in found if each.key not in stated]


def _is_inside(key: str, value: Any, root: Path) -> bool:
    paths = [path for _, path in data_files({key: value})]
    if key in ("weights", "normalizer") and isinstance(value, str):
        files, settings = files_and_settings(value)
        paths += [value, *files, *filter(None, [settings.get("process")])]
    return all(lies_in(root / path.split(INSIDE)[0], root) for path in paths)


def _scales_labels(root: Path, path: str) -> bool | None:
    outer, *entries = path.split(INSIDE)
    try:
        source = Location(outer, tuple(entries)).source(root)
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            if not zipfile.is_zipfile(file):
                file.seek(0)
                return bool(read_normalizer(file.read(_LARGEST_NORMALIZER)).outputs)
            with zipfile.ZipFile(file).open("normalizer.bin") as entry:
                return bool(read_normalizer(entry.read(_LARGEST_NORMALIZER)).outputs)
    except (ModelError, OSError, KeyError, zipfile.BadZipFile, zlib.error):
        return None
