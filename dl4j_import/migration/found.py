"""What a search of a folder gives: plain data, which can go to another process."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from dl4j_converters.containers import zips
from dl4j_converters.containers.entries import Entry, loose_file, spooled, without_gzip
from dl4j_converters.errors import Choice, FileFormatError, located
from dl4j_import.migration.recorded import Recorded

INSIDE = "!/"


@dataclass(frozen=True, order=True)
class Location:
    """A path below the searched folder, then the entry in each archive. Both use slashes."""

    path: str
    entries: tuple[str, ...] = ()
    # It tells apart the networks of one Java file.
    line: int = 0

    def __str__(self) -> str:
        if self.line:
            return f"{self.path}:{self.line}"
        return INSIDE.join((self.path, *self.entries))

    @property
    def name(self) -> str:
        return str(self).rpartition("/")[2]

    @property
    def folder(self) -> str:
        return str(self).rpartition("/")[0]

    def inner(self, entry: str) -> Location:
        return Location(self.path, (*self.entries, entry))

    def source(self, root: Path) -> Path | bytes:
        """What `load` takes as a model, as weights or as a normalizer."""
        if not self.entries:
            return root / self.path
        with located(str(self)), ExitStack() as stack:
            entry = loose_file(root / self.path)
            for name in self.entries[:-1]:
                entry = without_gzip(spooled(_member(entry, name, stack).pieces()))
            return _member(entry, self.entries[-1], stack).read()


def _member(archive: Entry, name: str, stack: ExitStack) -> Entry:
    if (member := zips.members(archive, stack).get(PurePosixPath(name))) is None:
        raise FileFormatError(f"the archive no longer holds {name}")
    return member


@dataclass(frozen=True)
class File:
    location: Location
    sha256: str


@dataclass(frozen=True)
class FoundModel:
    """A model, or what is left of one: a damaged file is refused when it is read."""

    location: Location
    sha256: str
    # The name of its format.
    format: str
    # Whether it is a structure alone, whose weights would be a file of their own.
    is_loose: bool = False
    # Other places that hold the same model with the same weights.
    copies: tuple[Location, ...] = ()
    weights: File | None = None
    # The separate normalizers beside it that fit. None is applied unasked.
    normalizers: tuple[File, ...] = ()
    labels: tuple[Location, ...] = ()
    word_vectors: tuple[Location, ...] = ()
    # The files that could each be its weights, where none was taken.
    weight_candidates: tuple[Location, ...] = ()
    # What the files around it leave open.
    choices: tuple[Choice, ...] = ()
    # Each release that its project's build spells, with a file that spells it.
    build_releases: tuple[tuple[str, str], ...] = ()
    # A sentence for anything else that its user should know, such as weights that do not fit.
    warnings: tuple[str, ...] = ()
    # Why the search gave up on it. It stands for the models that it may hold.
    refusal: str | None = None
    # For Java source, the hash of all the source files of its project.
    project_sha256: str = ""
    # What its program did with it, if it comes from a recording.
    recorded: Recorded | None = None


@dataclass(frozen=True)
class Findings:
    models: tuple[FoundModel, ...]
    # Every model, weight file and normalizer, whether it was paired or not.
    files: tuple[File, ...]
    # A sentence for each file that could not be searched, and for weights that have no model.
    warnings: tuple[str, ...] = ()
    # The folders of the recordings that were refused, each with a slash at its end, or "".
    damaged_recordings: tuple[str, ...] = ()
    # With their whole paths.
    java_files: tuple[Path, ...] = ()
