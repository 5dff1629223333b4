"""Goes through a folder and its archives, and tells by content what each file is."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from dl4j_converters.containers import inflating, zips
from dl4j_converters.containers.entries import Entry, file_entry, spooled, without_gzip
from dl4j_converters.containers.search import is_litter
from dl4j_converters.containers.signatures import SIGNATURE_BYTES, refuse_placeholder
from dl4j_converters.errors import Advice, FileFormatError, ModelError
from dl4j_converters.formats.clues import Marks, Role
from dl4j_converters.formats.interface import Format
from dl4j_converters.formats.table import FORMATS
from dl4j_import.migration.found import File, Location
from dl4j_import.migration.recorded import is_recording
from dl4j_import.migration.work_area import AREA
from dl4j_import.models.hashing import sha256

_SKIPPED_FOLDERS = {".git", ".hg", ".svn", ".bzr", "_darcs", "CVS", ".jj", "__MACOSX", AREA}
_ZIP_MAGIC = b"PK\3\4"
_WRAPPERS = (_ZIP_MAGIC, zips.LAUNCH_SCRIPT, inflating.GZIP_MAGIC)
_MOST_WRAPPERS = 3
_POINTER = rb"version https://(?:git-lfs|hawser)|(?:/annex|[./]*\.git/annex)/objects/"
_BEGINNINGS = [(each, re.compile(each.clues.beginning, re.DOTALL)) for each in FORMATS]
_WORTH_A_LOOK = re.compile(
    b"|".join([*_WRAPPERS, _POINTER, *(each.clues.beginning for each in FORMATS)]), re.DOTALL
)
# Names count only where a file's content is gone, or says nothing, as that of labels does.
_MODEL_WORDS = r"(model|net|lstm|cnn|rnn|mlp|graph|classifier|checkpoint|coeffic|param|weight)"
_MODEL_NAME = re.compile(
    rf"(?!.*pytorch)(.*\.(model|net|nn|dl4j|bigdl)|.*{_MODEL_WORDS}[^/]*(/[^/]*)?\.(zip|bin|ser|gz)"
    r"|.*model[^/.]*)",
    re.IGNORECASE,
)
_MODEL_SUFFIXES = (".zip", ".dl4j", ".bigdl")
_ARCHIVE_SUFFIXES = (".zip", ".bin", ".jar", ".war", ".apk", ".aar", ".aab", ".gz")
_SOURCE_SUFFIXES = (".java", ".scala", ".kt", ".kts", ".groovy")
_LABEL_SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".names", ".labels")
_LABEL_NAME = re.compile(
    r"labels|label(\.|.?(map|list|names))|classes|class.?(names|index)|synset|categories|\.names$"
)


@dataclass(frozen=True, eq=False)
class Seen:
    file: File
    format: Format[Any]
    role: Role
    # Those of a weight file, unless it is damaged.
    marks: Marks | None = None
    # The first bytes of a companion.
    head: bytes = b""

    @property
    def location(self) -> Location:
        return self.file.location


class _OversizedError(Exception):
    """Ends the search of a whole file, where a `ModelError` ends only that of one entry."""


@dataclass
class _Cost:
    """What the archives inside one file have asked for so far."""

    file_size: int
    archives: int = 0
    unpacked_size: int = 0

    def add(self, archive: Entry) -> None:
        self.archives += 1
        self.unpacked_size += archive.size + zips.listing_cost(archive.pieces())
        try:
            zips.check_nested(self.archives)
            inflating.check_inflation(self.unpacked_size, self.file_size)
        except FileFormatError as error:
            cause = f"not all of it was searched for models: {error}"
            raise _OversizedError(Advice(cause, error.remedy)) from None


@dataclass
class Scan:
    seen: list[Seen] = field(default_factory=list)
    labels: list[Location] = field(default_factory=list)
    word_vectors: list[Location] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # The files whose search was stopped at a limit, each with the refusal.
    oversized: dict[File, Advice] = field(default_factory=dict)
    # The folders that `record` wrote, as the start of a path. They are not searched.
    recordings: list[str] = field(default_factory=list)
    # The paths of the program's source files, in any language of the JVM.
    sources: list[str] = field(default_factory=list)
    _cost: _Cost = field(default_factory=lambda: _Cost(0))

    def folder(self, root: Path, skip: Collection[Path] = ()) -> None:
        """`root` and `skip` are resolved paths."""
        skipped, waiting = set(map(str, skip)), [(str(root), "")]
        while waiting:
            folder, prefix = waiting.pop()
            if is_recording(Path(folder)):
                self.recordings.append(prefix)
                continue
            for each in self._listing(folder, prefix):
                path = prefix + each.name
                if each.is_symlink() and not self._follows(Path(each.path), path, root):
                    continue
                if each.is_file():
                    self.file(each.path, path)
                    if path.endswith(_SOURCE_SUFFIXES):
                        self.sources.append(path)
                elif each.is_dir() and each.name not in _SKIPPED_FOLDERS:
                    # A junction of Windows is no symbolic link, and may lead anywhere too.
                    is_here = os.path.realpath(each.path) == each.path
                    if is_here and each.path not in skipped:
                        waiting.append((each.path, f"{path}/"))

    def _listing(self, folder: str, prefix: str) -> Iterator[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as listing:
                yield from (each for each in listing if not each.name.startswith("._"))
        except OSError as error:
            self.warnings.append(f"{prefix or folder} was not searched: {error.strerror}")

    def _follows(self, link: Path, path: str, root: Path) -> bool:
        target = Path(os.path.realpath(link))
        if target.is_relative_to(root) and os.path.exists(target):  # noqa: PTH110
            return True
        if os.path.isdir(target) or _MODEL_NAME.fullmatch(path):  # noqa: PTH112
            self.warnings.append(f"{path} is a link to nothing in the folder, and was not followed")
        return False

    def file(self, whole_path: str, path: str) -> None:
        try:
            # Python's file objects would double the time that most files take.
            descriptor = os.open(whole_path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
            try:
                head = os.read(descriptor, SIGNATURE_BYTES)
            finally:
                os.close(descriptor)
            if _deserves_a_look(path, head):
                self._search(Location(path), Path(whole_path), head)
        except OSError as error:
            self.warnings.append(f"{path} was not searched: {error.strerror}")

    def _search(self, location: Location, path: Path, head: bytes) -> None:
        stored = file_entry(path)
        self._cost = _Cost(stored.size)
        try:
            self._look(location, stored, head)
        except _OversizedError as error:
            self.oversized[File(location, sha256(path))] = error.args[0]

    def _look(self, location: Location, stored: Entry, head: bytes) -> None:
        try:
            if _is_labels(location.name):
                self.labels.append(location)
            if _is_placeholder(location, head):
                self._add(location, stored, FORMATS[-1], Role.MODEL)
            elif re.match(_POINTER, head) and location.name.endswith(_ARCHIVE_SUFFIXES):
                refuse_placeholder(head)
            else:
                self._by_content(location, stored, head)
        except (ModelError, MemoryError) as error:
            if kind := _damaged_model(location, head):
                self._add(location, stored, kind, Role.MODEL)
            else:
                cause = str(error).removeprefix(f"{stored.name}: ") or "memory ran out"
                self.warnings.append(f"{location} was not searched: {cause}")

    def _by_content(self, location: Location, stored: Entry, head: bytes) -> None:
        entry = stored
        if head.startswith(inflating.GZIP_MAGIC):
            entry = _start_of_gzip(stored)
            head = entry.head(SIGNATURE_BYTES)
        is_script = re.match(zips.LAUNCH_SCRIPT, head)
        if head.startswith(_ZIP_MAGIC) or (is_script and zips.is_launched_jar(entry.head())):
            self._archive(location, stored)
            return
        for kind, beginning in _BEGINNINGS:
            if beginning.match(head) and (role := kind.clues.role(entry)):
                self._add(location, stored, kind, role)
                return

    def _archive(self, location: Location, stored: Entry) -> None:
        if len(location.entries) > _MOST_WRAPPERS:
            raise FileFormatError("it lies too deep in other archives")
        entry = stored
        if stored.packed_size is not None:
            stored.check_inflation(stored.size)
            entry = spooled(stored.pieces())
        entry = without_gzip(entry)
        if location.entries:
            self._cost.add(entry)
        with ExitStack() as stack:
            members = zips.members(entry, stack)
            files = {path: each for path, each in members.items() if not is_litter(path)}
            for kind in FORMATS:
                if role := kind.clues.archive_role(files):
                    self._add(location, stored, kind, role)
                    parts = [path for path in files if _is_part(path, kind)]
                    top = min((path.parent for path in parts), default=None)
                    files = {p: e for p, e in files.items() if p.parent != top or p not in parts}
                    break
            for path, member in files.items():
                if path.suffix != ".class" and _SKIPPED_FOLDERS.isdisjoint(path.parts):
                    self._member(location.inner(str(path)), member)

    def _member(self, location: Location, member: Entry) -> None:
        try:
            head = member.head(SIGNATURE_BYTES)
        except ModelError as error:
            self.warnings.append(f"a file in {location.path} was not searched: {error}")
        else:
            if _deserves_a_look(str(location), head):
                self._look(location, member, head)

    def _add(self, location: Location, stored: Entry, kind: Format[Any], role: Role) -> None:
        if role is Role.WORD_VECTORS:
            self.word_vectors.append(location)
            return
        marks = None
        if role is Role.WEIGHTS:
            with suppress(ModelError):
                marks = kind.clues.offers(without_gzip(stored))
        head = stored.head(SIGNATURE_BYTES) if role is Role.COMPANION else b""
        if marks is None or marks:
            file = File(location, sha256(_readable_pieces(stored)))
            self.seen.append(Seen(file, kind, role, marks, head))


def _deserves_a_look(path: str, head: bytes) -> bool:
    if _WORTH_A_LOOK.match(head):
        return True
    name = path.rpartition("/")[2].lower()
    return name.endswith(_MODEL_SUFFIXES) or _is_labels(name)


def _is_labels(name: str) -> bool:
    name = name.lower()
    return name.endswith(_LABEL_SUFFIXES) and _LABEL_NAME.search(name) is not None


def _is_placeholder(location: Location, head: bytes) -> bool:
    """Whether a checkout or a download left something else where a model belongs."""
    if re.match(_POINTER, head) or location.name.lower().endswith(_MODEL_SUFFIXES):
        try:
            refuse_placeholder(head)
        except FileFormatError:
            return _MODEL_NAME.fullmatch(str(location)) is not None
    return False


def _damaged_model(location: Location, head: bytes) -> Format[Any] | None:
    """A zip that is cut short still begins with the name of its first file."""
    is_zip = head.startswith(_ZIP_MAGIC)
    name = head[30 : 30 + int.from_bytes(head[26:28], "little")].decode("latin-1")
    for kind in FORMATS:
        if is_zip and _is_part(PurePosixPath(name), kind):
            return kind
    is_named = head.startswith(inflating.GZIP_MAGIC) and _MODEL_NAME.fullmatch(location.name)
    return FORMATS[-1] if is_named else None


def _is_part(path: PurePosixPath, kind: Format[Any]) -> bool:
    if (layout := kind.clues.layout) is None:
        return False
    names = (layout.main, layout.parameters, *layout.optional, *layout.aliases)
    return path.name in names


def _start_of_gzip(stored: Entry) -> Entry:
    """Enough to tell what it is: the whole may be gigabytes of data."""
    with stored.guarded(), stored.open() as file:
        return replace(spooled(islice(inflating.gunzipped(file), 1)), name=stored.name)


def _readable_pieces(entry: Entry) -> Iterator[bytes]:
    """A damaged entry is told apart by as much as can be read."""
    with suppress(ModelError):
        entry.check_inflation(entry.size)
        yield from entry.pieces()
