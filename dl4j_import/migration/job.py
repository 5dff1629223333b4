"""All that decides one model's outputs: what was found, with the user's corrections."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from dl4j_converters import limits
from dl4j_converters.errors import Choice, FileFormatError, ModelError, Remedy
from dl4j_converters.formats.dl4j.format import DL4J
from dl4j_converters.loaders.normalizer_text import files_and_settings, is_normalizer_text
from dl4j_import.api.data_way import data_files
from dl4j_import.migration.corrections import Correction, Corrections
from dl4j_import.migration.found import INSIDE, File, FoundModel, Location
from dl4j_import.migration.recorded import Recorded
from dl4j_import.models.hashing import sha256
from dl4j_import.version import __version__

EDIT_CORRECTIONS = Remedy("edit", "corrections")


@dataclass(frozen=True)
class Settings:
    """The same for every model of a run."""

    folder: Path
    output: Path
    formats: Sequence[str]
    dl4j: bool
    corrections: Corrections
    plugins: Sequence[Path]


@dataclass(frozen=True)
class Job:
    root: Path
    # By role: "model", and the files that were paired with it or that its correction names.
    files: Mapping[str, File]
    correction: Correction
    build_releases: Mapping[str, str]
    # What the search left open, and no correction settles.
    choices: tuple[Choice, ...]
    is_loose: bool
    # The outputs' path, without a suffix.
    name: str
    formats: Sequence[str]
    plugins: tuple[str, ...]
    limits: Mapping[str, float]
    is_dl4j_model: bool
    dl4j: bool
    # What the search said about the model, which its entry repeats.
    remarks: tuple[object, ...]
    recorded: Recorded | None = None
    project_sha256: str = ""

    def settled_by(self, values: Correction) -> Job:
        return replace(self, correction=self.correction | values)

    def fingerprint(self) -> str:
        """`dl4j` is left out: a comparison that was made stays true."""
        hashes = [(role, file.sha256) for role, file in self.files.items()]
        plugins = [sha256(Path(path)) for path in self.plugins]
        facts = (__version__, hashes, plugins, self.correction, self.build_releases, self.name)
        more = (sorted(self.formats), self.choices, self.remarks)
        recording = [self.recorded.digest()] if self.recorded else []
        project = [self.project_sha256] if self.project_sha256 else []
        return sha256(ascii((*facts, *more, *recording, *project)).encode())


def found_files(found: FoundModel) -> dict[str, File]:
    files = {"model": File(replace(found.location, line=0), found.sha256), "weights": found.weights}
    return {role: file for role, file in files.items() if file}


def make_job(found: FoundModel, correction: Correction, name: str, settings: Settings) -> Job:
    if found.refusal:
        raise FileFormatError(found.refusal)
    root, files = settings.folder.resolve(), found_files(found)
    if found.location.line:
        if correction.get("line", found.location.line) != found.location.line:
            raise FileFormatError(
                "its heading names a line, and `line` another", Remedy("omit", "line")
            )
        correction = correction | {"line": found.location.line}
    if correction.get("weights") is False:
        files.pop("weights", None)
    named: dict[str, Any] = {
        role: correction.get(role) for role in ("weights", "normalizer", "plugin")
    }
    if is_normalizer_text(named["normalizer"], root):
        data, stated = files_and_settings(str(named.pop("normalizer")))
        named["normalizer process"] = stated.get("process")
        named |= {f"normalizer data {number}": path for number, path in enumerate(data, 1)}
    named |= data_files(correction)
    for role, path in named.items():
        if isinstance(path, str):
            files[role] = _named_file(role, path, root, settings.corrections)
    plugins = [path.resolve() for path in settings.plugins]
    for role in ("plugin", "loader"):
        if named.get(role) and (code := (root / named[role]).resolve()) not in plugins:
            if not settings.corrections.is_trusted:
                raise ModelError(
                    f"{settings.corrections.path} names the {role} {named[role]}, but you did "
                    f"not point to that file: a {role} is code, and was not run",
                    Remedy("set", "corrections"),
                )
            if role == "plugin":
                plugins.append(code)
    return Job(
        root=root,
        files=files,
        correction=correction,
        build_releases=dict(found.build_releases),
        choices=_open_choices(found, correction, files),
        is_loose=found.is_loose,
        name=name,
        formats=settings.formats,
        plugins=tuple(map(str, plugins)),
        limits=asdict(limits.current()),
        is_dl4j_model=found.format == DL4J.name,
        dl4j=settings.dl4j,
        remarks=found.warnings,
        recorded=found.recorded,
        project_sha256=found.project_sha256,
    )


def _open_choices(
    found: FoundModel, correction: Correction, files: Mapping[str, File]
) -> tuple[Choice, ...]:
    asks_weights = "weights" not in correction and any(c.option == "weights" for c in found.choices)
    is_untrained = found.is_loose and "weights" not in files and not asks_weights
    is_open = {
        "weights": asks_weights,
        "normalize": "normalizer" not in correction and not is_untrained,
    }
    return tuple(each for each in found.choices if is_open[each.option])


def lies_in(path: Path, root: Path) -> bool:
    """A folder lies there only if no link in it leads out."""
    links = (each for each in path.rglob("*") if each.is_symlink())
    return all(each.resolve().is_relative_to(root) for each in chain([path], links))


def _named_file(role: str, path: str, root: Path, corrections: Corrections) -> File:
    outer, *entries = path.split(INSIDE) if role in ("weights", "normalizer") else [path]
    location, named = Location(outer, tuple(entries)), f"{corrections.path} names {path} as {role}"
    try:
        if not (corrections.is_trusted or lies_in(root / outer, root)):
            raise FileFormatError(
                f"{named}, which is outside the folder, or has a link that leads there; only a "
                "file passed as --corrections may do so",
                EDIT_CORRECTIONS,
            )
        return File(location, sha256(location.source(root)))
    except OSError as error:
        raise FileFormatError(
            f"{named}, which cannot be read: {error.strerror}. Paths start at the migrated folder",
            EDIT_CORRECTIONS,
        ) from None
