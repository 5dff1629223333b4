"""Finds the model in a zip, a folder, a wrapper or a loose file, going by content alone."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePath, PurePosixPath
from typing import TypeVar

from dl4j_converters.containers import inflating, weka, zips
from dl4j_converters.containers.entries import (
    Entry,
    FileSource,
    file_entry,
    source_name,
    spooled,
    stored_file,
    without_gzip,
)
from dl4j_converters.containers.stream import JAVA_OBJECT_MAGIC
from dl4j_converters.errors import FileFormatError, first_few, located

_ZIP_MAGIC = b"PK"
_MOST_WRAPPERS = 3
Files = Mapping[PurePosixPath, Entry]
T = TypeVar("T")


@dataclass(frozen=True)
class Container:
    entries: Mapping[str, Entry] = field(default_factory=dict)
    written: date | None = None
    warnings: tuple[str, ...] = ()
    # The files in folders below the model's, which are no part of it.
    deeper: Mapping[str, Entry] = field(default_factory=dict)
    # Whether the source holds more than the model's folder, as an app or a Weka model does.
    is_part: bool = False
    # Whether the model's files are entries of a zip.
    is_zipped: bool = False
    # If it has no parameters: the models beside it that have them, by name.
    trained_beside: Mapping[str, Container] = field(default_factory=dict)
    # The damage to a zip's list of files that may hide one of them.
    lost: str | None = None
    has_filters: bool = False


@dataclass(frozen=True)
class Layout:
    """How a format lays a model's files out, in a folder or an archive."""

    # The file whose folder is the model's, and the one that a trained model has beside it.
    main: str
    parameters: str
    # Files that a model may lack, and the one folder below it that is part of it.
    optional: tuple[str, ...]
    subfolder: str
    # Names that other programs give to these files.
    aliases: Mapping[str, str]
    # Matches in the head of a true main file: an app may have one of that name for itself.
    main_words: re.Pattern[bytes]
    # A Java stream that begins with a class of this package is not searched for zips.
    java_package: bytes
    # The refusal of these files, and that of a Java stream, where they hold no model.
    why_not: Callable[[Files], str]
    why_not_java: str


class NoModelError(FileFormatError):
    """The file is sound, and something else; in an archive the search goes on past it."""

    def __init__(self, cause: str, files: Files | None = None) -> None:
        super().__init__(cause)
        self.files = files or {}


@dataclass(frozen=True)
class Place:
    """What the user named: a folder, or a file, which is unpacked if it is a gzip."""

    folder: Path | None = None
    file: Entry | None = None
    # The file's size as it is stored, and as a gzip unpacks, if it is one.
    sizes: tuple[int, int] = (0, 0)
    # Of its name, in lower case. Only a program's source is told by that.
    suffix: str = ""

    @classmethod
    def of(cls, source: FileSource) -> Place:
        if isinstance(source, str | os.PathLike) and os.path.isdir(source):  # noqa: PTH112
            return cls(Path(source))
        whole = without_gzip(stored := stored_file(source))
        sizes = stored.size, 0 if whole is stored else whole.size
        return cls(None, whole, sizes, Path(source_name(source)).suffix.lower())

    @cached_property
    def head(self) -> bytes:
        return self.file.head() if self.file else b""

    @property
    def is_loose_file(self) -> bool:
        return self.file is not None and not _is_archive(self.head)


def _is_archive(head: bytes) -> bool:
    return head.startswith((_ZIP_MAGIC, JAVA_OBJECT_MAGIC)) or zips.is_launched_jar(head)


def find_model(place: Place, layout: Layout, stack: ExitStack) -> Container:
    """Searches a folder or an archive. The files stay open until `stack` is closed."""
    if place.file:
        return _Search(layout, stack, *place.sizes).inside(place.file, 0)
    assert place.folder is not None
    files = _folder_files(place.folder, layout)
    return _Search(layout, stack, sum(entry.size for entry in files.values())).among(files, {}, 0)


@dataclass
class _Search:
    """Goes through archives in archives."""

    layout: Layout
    stack: ExitStack
    source_size: int
    unpacked_size: int = 0
    archives: int = 0

    def inside(self, entry: Entry, depth: int) -> Container:
        head = entry.head()
        if head.startswith(JAVA_OBJECT_MAGIC):
            return self._in_java_stream(entry, depth)
        if not _is_archive(head):
            raise NoModelError("it is no zip")
        if self.unpacked_size:
            with located("counting each file that it lists as 1 KiB"):
                self._count(zips.listing_cost(entry.pieces()))
        with entry.guarded():
            file = self.stack.enter_context(entry.open())
            archive = self.stack.enter_context(zips.open_zip(file))
        infos, lost = zips.files_in(archive), zips.lost_entry(archive)
        files = zips.entries_in(archive)
        try:
            container = self.among(files, infos, depth)
        except NoModelError:
            if lost:
                raise zips.damaged(lost) from None
            raise
        return _with_lost_entry(container, self.layout, lost) if lost else container

    def among(
        self, files: Files, infos: Mapping[PurePosixPath, zipfile.ZipInfo], depth: int
    ) -> Container:
        files = {path: entry for path, entry in files.items() if not is_litter(path)}
        files, infos = self._renamed(files), self._renamed(infos)
        named = [path for path in files if path.name == self.layout.main]
        if sure := [path for path in named if self._is_main(path, files)]:
            return self._unzipped(_model_folder(sure), files, infos, depth)
        if found := dict(self._wrapped(files, depth + 1)):
            if len(found) > 1:
                raise several_models(found, bool(infos))
            return next(iter(found.values()))
        if named:
            return self._unzipped(_model_folder(named), files, infos, depth)
        raise NoModelError(self.layout.why_not(files), files)

    def _renamed(self, by_path: Mapping[PurePosixPath, T]) -> Mapping[PurePosixPath, T]:
        def usual(path: PurePosixPath) -> PurePosixPath:
            name = self.layout.aliases.get(path.name)
            is_alias = name and path.with_name(self.layout.main) not in by_path
            return path.with_name(name) if name and is_alias else path

        return {usual(path): value for path, value in by_path.items()}

    def _is_main(self, path: PurePosixPath, files: Files) -> bool:
        if path.with_name(self.layout.parameters) in files:
            return True
        # Without its zeros, UTF-16 reads as ASCII.
        return bool(self.layout.main_words.search(files[path].head().replace(b"\0", b"")))

    def _unzipped(
        self,
        folder: PurePosixPath,
        files: Files,
        infos: Mapping[PurePosixPath, zipfile.ZipInfo],
        depth: int,
    ) -> Container:
        entries, deeper, outside = dict[str, Entry](), dict[str, Entry](), {}
        for path, entry in files.items():
            if path.is_relative_to(folder):
                name = str(path.relative_to(folder))
                is_read = path.parent in (folder, folder / self.layout.subfolder)
                (entries if is_read else deeper)[name] = replace(entry, name=name)
            else:
                outside[path] = entry
        trained: dict[str, Container] = {}
        if self.layout.parameters in entries:
            for name in self._other_model(outside, depth):
                raise several_models([str(folder), name], bool(infos))
        else:
            trained = dict(self._trained_models(files, infos, depth))
        written = _date(infos.get(folder / self.layout.main))
        is_alias = not files[folder / self.layout.main].name.endswith(self.layout.main)
        is_part = depth > 0 or bool(outside) or is_alias
        return Container(entries, written, (), deeper, is_part, bool(infos), trained)

    def _other_model(self, files: Files, depth: int) -> list[str]:
        with suppress(FileFormatError):
            return [name for name, _ in islice(self._wrapped(files, depth + 1), 1)]
        return []

    def _trained_models(
        self, files: Files, infos: Mapping[PurePosixPath, zipfile.ZipInfo], depth: int
    ) -> Iterator[tuple[str, Container]]:
        for path in files:
            if path.name == self.layout.parameters and path.with_name(self.layout.main) in files:
                own = {p: entry for p, entry in files.items() if p.is_relative_to(path.parent)}
                found = self._unzipped(path.parent, own, infos, depth)
                yield str(path.parent), replace(found, is_part=True)
        with suppress(FileFormatError):
            for name, container in self._wrapped(files, depth + 1):
                if self.layout.parameters in container.entries:
                    yield name, container

    def _wrapped(self, files: Files, depth: int) -> Iterator[tuple[str, Container]]:
        """A damaged archive among the files is refused, since it may be the model that is meant."""
        for path, entry in files.items() if depth <= _MOST_WRAPPERS else ():
            if not _may_wrap(entry):
                continue
            with suppress(NoModelError), located(str(path)):
                if (unpacked := self._unpacked(replace(entry, name=""))) is not None:
                    self.archives += 1
                    zips.check_nested(self.archives)
                    yield str(path), self.inside(unpacked, depth)

    def _unpacked(self, entry: Entry) -> Entry | None:
        """As a file to seek in; None for a gzip of anything but an archive."""
        with entry.guarded(), entry.open() as file:
            if entry.head().startswith(inflating.GZIP_MAGIC):
                first = next(inflating.gunzipped(file), b"")
                self._count(len(first))
                if not _is_archive(first):
                    return None
        if entry.packed_size is not None:
            entry.check_inflation(entry.size)
            self._count(entry.size)
            entry = spooled(entry.pieces())
        if (unpacked := without_gzip(entry)) is not entry:
            self._count(unpacked.size)
        return unpacked

    def _count(self, size: int) -> None:
        self.unpacked_size += size
        inflating.check_inflation(self.unpacked_size, self.source_size)

    def _in_java_stream(self, entry: Entry, depth: int) -> Container:
        found: dict[str, Container] = {}
        for each in weka.embedded_zips(entry, self.layout.java_package):
            with suppress(NoModelError), located("the zip in the Java stream"):
                container = self.inside(each, depth + 1)
                found[f"network {len(found) + 1}"] = container
        if not found:
            raise NoModelError(self.layout.why_not_java)
        if len(found) > 1:
            raise _several(found, "save each from Java as a file of its own")
        (container,) = found.values()
        if not weka.names_filters(entry):
            return container
        warnings = (*container.warnings, weka.FILTER_WARNING)
        return replace(container, warnings=warnings, has_filters=True)


def _may_wrap(entry: Entry) -> bool:
    start = entry.head(4)
    if re.match(zips.LAUNCH_SCRIPT, start):
        return zips.is_launched_jar(entry.head())
    return start.startswith((b"PK\3\4", JAVA_OBJECT_MAGIC, inflating.GZIP_MAGIC))


def _with_lost_entry(container: Container, layout: Layout, cause: str) -> Container:
    if layout.parameters not in container.entries:
        raise zips.damaged(cause)
    return replace(container, lost=cause)


def several_models(names: Iterable[str], is_zipped: bool) -> FileFormatError:
    advice = "unpack it and pass one of them" if is_zipped else "pass one of them"
    return _several(names, advice)


def _several(names: Iterable[str], advice: str) -> FileFormatError:
    return FileFormatError(f"it holds several models ({first_few(sorted(names))}); {advice}")


def is_litter(path: PurePath) -> bool:
    return not path.name or "__MACOSX" in path.parts or path.name.startswith("._")


def _date(info: zipfile.ZipInfo | None) -> date | None:
    try:
        return date(*info.date_time[:3]) if info else None
    except ValueError:
        return None


def _folder_files(root: Path, layout: Layout) -> Files:
    try:
        models = [root / layout.main, *root.glob(f"*/{layout.main}")]
        folders = {root, *(path.parent for path in models if os.path.isfile(path))}  # noqa: PTH113
        found = [
            path
            for each in folders
            for place in ("*", f"{layout.subfolder}/*")
            for path in each.glob(place)
        ]
        return {
            PurePosixPath(*path.relative_to(root).parts): file_entry(path)
            for path in sorted(found)
            if path.is_file()
        }
    except OSError as error:
        raise FileFormatError(f"cannot open it: {error.strerror}") from None


def _model_folder(configurations: list[PurePosixPath]) -> PurePosixPath:
    folders = sorted(
        (path.parent for path in configurations), key=lambda folder: (len(folder.parts), folder)
    )
    if len(folders) > 1 and folders[0].parts:
        listed = first_few([str(folder) for folder in folders])
        raise FileFormatError(f"it holds several models ({listed}); pass one of those folders")
    return folders[0]
