"""The output folder, in which only what an earlier run wrote, and nobody changed, is replaced."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath

from dl4j_converters.errors import ExportError, Remedy
from dl4j_import.migration import page
from dl4j_import.migration.found import File
from dl4j_import.migration.identity import is_same_project, marks_of
from dl4j_import.migration.manifest import MigratedModel, Migration, parse_manifest
from dl4j_import.migration.work_area import WorkArea
from dl4j_import.models.hashing import sha256

MANIFEST, REPORT, PROPOSED = "manifest.json", "report.html", "proposed.toml"
_MOVE_AWAY = Remedy("move_away", "output")
# Its value tells a file of the user's from a link that leads out of the folder.
KEPT = Remedy("move_away", "output", "kept")
_SEAL = re.compile(r"<!-- SHA-256 of the rest: (\w+) -->\n")
_TOML_SEAL = "# SHA-256 of the rest: {}\n"


def _text_hash(text: str) -> str:
    return sha256(text.encode("utf-8", "backslashreplace"))


def _is_as_written(report: str) -> bool:
    """The reports of the first releases have no seal."""
    seal = _SEAL.search(report)
    return page.MARK in report and (not seal or seal[1] == _text_hash(_SEAL.sub("", report)))


def _require_ours(path: Path, is_ours: bool) -> None:
    if path.is_symlink() or (path.exists() and not is_ours):
        raise ExportError(
            f"{path} is not as migrate wrote it, so it is not replaced; move it away, or "
            "choose another output folder"
        )


def _require_our_report(path: Path) -> None:
    _require_ours(path, path.is_file() and _is_as_written(path.read_text("utf-8", "replace")))


def _stem(name: str) -> PurePosixPath:
    path = PurePosixPath(name)
    return path.with_name(path.name.partition(".")[0] or path.name)


class OutputFolder:
    def __init__(self, path: Path, project: Path, files: Sequence[File], area: WorkArea) -> None:
        self.path, self._area = path, area
        self.marks = marks_of(project, path)
        self.earlier: dict[str, MigratedModel] = {}
        self._written: dict[str, str] = {}
        manifest = path / MANIFEST
        last = parse_manifest(manifest.read_bytes()) if manifest.is_file() else None
        _require_ours(manifest, last is not None)
        _require_our_report(path / REPORT)
        if last is not None:
            if not is_same_project(last, project, path, files):
                raise ExportError(
                    f"{path} holds the migration of another project, in a folder named "
                    f"{last.folder}, so nothing in it is replaced. Choose another output folder, "
                    "or move that one away"
                )
            self.earlier = {model.source: model for model in last.models}
            for model in last.models:
                self._written |= model.output_hashes
            # A stopped run may have replaced a file whose model still has its earlier entry.
            self._written |= {**last.leftovers, **last.spared}
        for name, value in area.recover():
            if name not in self._written or self._holds(name, value):
                self._written[name] = value

    def still_holds(self, model: MigratedModel) -> bool:
        return all(self._holds(name, value) for name, value in model.output_hashes.items())

    def require_free(self, name: str) -> None:
        target = self.path / name
        if not self._is_inside(name):
            raise ExportError(
                f"{target} is reached through a link, so it is not written", _MOVE_AWAY
            )
        if target.exists() and not self._holds(name, self._written.get(name)):
            cause = "has been changed" if name in self._written else "was not written by migrate"
            raise ExportError(
                f"{target} {cause}, so it is kept as it is. To get a new one, move it away or "
                "choose another output folder. To go on with yours, set `skip = true` for this "
                "model in the corrections",
                KEPT,
            )

    def drafts(self) -> AbstractContextManager[Path]:
        """For the worker to write in, so that nothing is left of a model that kills it."""
        return self._area.drafts()

    def keep(self, draft: Path, name: str) -> str:
        """Returns its hash."""
        value = sha256(draft)
        self.require_free(name)
        self._area.note(name, value)
        try:
            self._area.move_out(draft, name)
        finally:
            # Ctrl+C may come just after the move.
            if not draft.exists():
                self._written[name] = value
        return value

    def unused(self, models: Iterable[MigratedModel]) -> tuple[dict[str, str], dict[str, str]]:
        """The hashes of earlier outputs that can be deleted, and of those that the user needs."""
        used = {each for model in models for each in model.output_hashes.items()}
        unused = {
            name: value
            for name, value in sorted(self._written.items())
            if (name, value) not in used and self._is_inside(name) and (self.path / name).exists()
        }
        # Source code that was edited still needs its weights.
        changed = {_stem(name) for name, value in unused.items() if not self._holds(name, value)}
        spared = {name: value for name, value in unused.items() if _stem(name) in changed}
        return {name: value for name, value in unused.items() if name not in spared}, spared

    def write_manifest(self, migration: Migration) -> None:
        self._area.write(MANIFEST, json.dumps(migration.to_dict(), indent=2) + "\n")

    def write_proposals(self, text: str) -> bool:
        """False if a file of that name is in the way, as one is that the user has edited."""
        path = self.path / PROPOSED
        if path.is_symlink() or path.is_dir():
            return False
        if path.exists():
            seal, _, rest = path.read_text("utf-8", "replace").partition("\n")
            if f"{seal}\n" != _TOML_SEAL.format(_text_hash(rest)):
                return False
        text = re.sub(r"\r\n?", "\n", text)
        self._area.write(PROPOSED, _TOML_SEAL.format(_text_hash(text)) + text)
        return True

    def finish(self, migration: Migration) -> None:
        """Writes the manifest for the last time, and the report."""
        self.write_manifest(migration)
        # The user may have written in it during the run.
        _require_our_report(self.path / REPORT)
        text = re.sub(r"\r\n?", "\n", page.render(migration)) + "\n"
        self._area.write(REPORT, f"{text}<!-- SHA-256 of the rest: {_text_hash(text)} -->\n")
        self._area.remove()

    def _is_inside(self, name: str) -> bool:
        root = self.path.resolve()
        resolved = (root / name).resolve()
        return resolved == root / name and resolved.is_relative_to(root)

    def _holds(self, name: str, value: str | None) -> bool:
        target = self.path / name
        if not (value and self._is_inside(name) and target.exists()):
            return False
        # A folder's hash does not cover the links that the user has put in it.
        return not any(map(Path.is_symlink, target.rglob("*"))) and sha256(target) == value
