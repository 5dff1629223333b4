"""Finds the model in a zip, a folder, a wrapper or a loose file, going by content alone."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import TypeVar

from dl4j_converters.containers import inflating, signatures, weka, zip_directory
from dl4j_converters.containers.entries import (
    Entry,
    FileSource,
    file_entry,
    loose_file,
    source_name,
    spooled,
    stored_file,
    without_gzip,
)
from dl4j_converters.containers.stream import JAVA_OBJECT_MAGIC
from dl4j_converters.errors import FileFormatError, located

__all__ = [
    "CONFIGURATION",
    "Container",
    "Entry",
    "FileSource",
    "loose_file",
    "open_container",
    "source_name",
]

CONFIGURATION = "configuration.json"
PARAMETERS = "coefficients.bin"
# KNIME's first port objects hold a model's parts under names of their own.
_KNIME_NAMES = {"mln_config": CONFIGURATION, "mln_params": PARAMETERS, "mln_updater": "updater.bin"}
_ZIP_MAGIC = b"PK"
_DL4J_KEY = re.compile(rb"confs|vertices|vertexinputs|networkinputs", re.IGNORECASE)
_MOST_WRAPPERS = 3
_LISTED = 20
Files = Mapping[PurePosixPath, Entry]
T = TypeVar("T")


@dataclass(frozen=True)
class Container:
    entries: Mapping[str, Entry] = field(default_factory=dict)
    written: date | None = None
    # In place of the entries: the one file of a BigDL model.
    bigdl: Entry | None = None
    warnings: tuple[str, ...] = ()
    # The files in folders below the model's, which DL4J does not read.
    deeper: Mapping[str, Entry] = field(default_factory=dict)
    # Whether the source holds more than the model's folder, as an app or a Weka model does.
    is_part: bool = False


class _NoModelError(FileFormatError):
    """The file is sound, and something else; in an archive the search goes on past it."""


@contextmanager
def open_container(source: FileSource) -> Iterator[Container]:
    """A loose file stands as the configuration entry, whatever it holds."""
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike) and os.path.isdir(source):  # noqa: PTH112
            files = _folder_files(Path(source))
            yield _Search(stack, sum(entry.size for entry in files.values())).among(files, {}, 0)
            return
        whole = without_gzip(stored := stored_file(source))
        head = whole.head()
        if head.startswith((_ZIP_MAGIC, JAVA_OBJECT_MAGIC)):
            yield _Search(stack, stored.size, 0 if whole is stored else whole.size).inside(whole, 0)
        elif signatures.is_bigdl(head):
            yield Container(bigdl=whole)
        else:
            signatures.refuse_foreign(head)
            yield Container({CONFIGURATION: whole})


@dataclass
class _Search:
    """Goes through archives in archives. Their files stay open until `stack` is closed."""

    stack: ExitStack
    source_size: int
    unpacked_size: int = 0

    def inside(self, entry: Entry, depth: int) -> Container:
        head = entry.head()
        if head.startswith(JAVA_OBJECT_MAGIC):
            return self._in_java_stream(entry, depth)
        if not head.startswith(_ZIP_MAGIC):
            raise _NoModelError("it is no zip")
        if self.unpacked_size:
            with located("counting each file that it lists as 1 KiB"):
                self._count(zip_directory.listing_cost(entry.pieces()))
        with entry.guarded():
            file = self.stack.enter_context(entry.open())
            archive = self.stack.enter_context(zip_directory.open_zip(file))
            infos, lost = zip_directory.listing(archive, file)
        files = {
            path: Entry(
                str(path), i.file_size, partial(inflating.open_entry, archive, i), i.compress_size
            )
            for path, i in infos.items()
        }
        try:
            container = self.among(files, infos, depth)
        except _NoModelError:
            if lost:
                raise zip_directory.damaged(lost[0]) from None
            raise
        return _with_lost_entry(container, lost[0]) if lost else container

    def among(
        self, files: Files, infos: Mapping[PurePosixPath, zipfile.ZipInfo], depth: int
    ) -> Container:
        files = {path: entry for path, entry in files.items() if not _is_litter(path)}
        files, infos = _with_dl4j_names(files), _with_dl4j_names(infos)
        named = [path for path in files if path.name == CONFIGURATION]
        if sure := [path for path in named if _is_dl4js(path, files)]:
            return self._unzipped(_model_folder(sure), files, infos, depth)
        if found := dict(self._wrapped(files, depth + 1)):
            return _only(found, "unpack it and pass one of them" if infos else "pass one of them")
        if named:
            return self._unzipped(_model_folder(named), files, infos, depth)
        for path, entry in islice(files.items(), _LISTED):
            if signatures.is_bigdl(entry.head()):
                raise _NoModelError(f"{path} in it is a BigDL model; pass that file by itself")
        kind = signatures.archive_kind({path.name for path in files})
        listed = ", ".join(str(path) for path in list(files)[:8]) or "nothing"
        raise _NoModelError(
            f"it has no {CONFIGURATION}, so it is not a model that DL4J's ModelSerializer wrote; "
            + (f"it looks like {kind}" if kind else f"it holds {listed}")
        )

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
                is_read = path.parent in (folder, folder / "objects")
                (entries if is_read else deeper)[name] = replace(entry, name=name)
            else:
                outside[path] = entry
        warnings = []
        with suppress(FileFormatError):
            for name, _ in islice(self._wrapped(outside, depth + 1), 1):
                warnings.append(f"the model in {folder} is taken, but {name} is a model too")
            if PARAMETERS not in entries:
                for name in islice(self._trained_models(files, depth + 1), 1):
                    taken = folder / CONFIGURATION
                    warnings.append(f"{taken} is taken, but the model in {name} has parameters")
        written = _date(infos.get(folder / CONFIGURATION))
        is_knime = files[folder / CONFIGURATION].name.endswith("mln_config")
        is_part = depth > 0 or bool(outside) or is_knime
        return Container(entries, written, None, tuple(warnings), deeper, is_part)

    def _trained_models(self, files: Files, depth: int) -> Iterator[str]:
        yield from (str(path.parent) for path in files if path.name == PARAMETERS)
        yield from (name for name, c in self._wrapped(files, depth) if PARAMETERS in c.entries)

    def _wrapped(self, files: Files, depth: int) -> Iterator[tuple[str, Container]]:
        """A damaged archive among the files is refused, since it may be the model that is meant."""
        for path, entry in files.items() if depth <= _MOST_WRAPPERS else ():
            if not entry.head(4).startswith((b"PK\3\4", JAVA_OBJECT_MAGIC, inflating.GZIP_MAGIC)):
                continue
            with suppress(_NoModelError), located(str(path)):
                if (unpacked := self._unpacked(replace(entry, name=""))) is not None:
                    yield str(path), self.inside(unpacked, depth)

    def _unpacked(self, entry: Entry) -> Entry | None:
        """As a file to seek in; None for a gzip of anything but an archive."""
        with entry.guarded(), entry.open() as file:
            if entry.head().startswith(inflating.GZIP_MAGIC):
                first = next(inflating.gunzipped(file), b"")
                self._count(len(first))
                if not first.startswith((_ZIP_MAGIC, JAVA_OBJECT_MAGIC)):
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
        for each in weka.embedded_zips(entry):
            with suppress(_NoModelError), located("the zip in the Java stream"):
                container = self.inside(each, depth + 1)
                found[f"network {len(found) + 1}"] = container
        if not found:
            raise _NoModelError(signatures.java_object(entry.head()))
        container = _only(found, "save each from Java with ModelSerializer.writeModel")
        warnings = (weka.FILTER_WARNING,) if weka.names_filters(entry) else ()
        return replace(container, warnings=(*container.warnings, *warnings))


def _with_lost_entry(container: Container, cause: str) -> Container:
    if PARAMETERS not in container.entries:
        raise zip_directory.damaged(cause)
    if missing := [n for n in ("updaterState.bin", "normalizer.bin") if n not in container.entries]:
        warning = f"{cause}, and may have been {' or '.join(missing)}"
        return replace(container, warnings=(*container.warnings, warning))
    return container


def _only(found: Mapping[str, Container], advice: str) -> Container:
    if len(found) > 1:
        raise FileFormatError(f"it holds several models ({_listed(sorted(found))}); {advice}")
    return next(iter(found.values()))


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more


def _with_dl4j_names(by_path: Mapping[PurePosixPath, T]) -> Mapping[PurePosixPath, T]:
    def renamed(path: PurePosixPath) -> PurePosixPath:
        is_knime = path.name in _KNIME_NAMES and path.with_name(CONFIGURATION) not in by_path
        return path.with_name(_KNIME_NAMES[path.name]) if is_knime else path

    return {renamed(path): value for path, value in by_path.items()}


def _is_litter(path: PurePosixPath) -> bool:
    return not path.name or "__MACOSX" in path.parts or path.name.startswith("._")


def _date(info: zipfile.ZipInfo | None) -> date | None:
    try:
        return date(*info.date_time[:3]) if info else None
    except ValueError:
        return None


def _folder_files(root: Path) -> Files:
    try:
        models = [root / CONFIGURATION, *root.glob(f"*/{CONFIGURATION}")]
        folders = {root, *(path.parent for path in models if os.path.isfile(path))}  # noqa: PTH113
        found = [
            path for each in folders for place in ("*", "objects/*") for path in each.glob(place)
        ]
        return {
            PurePosixPath(*path.relative_to(root).parts): file_entry(path)
            for path in sorted(found)
            if path.is_file()
        }
    except OSError as error:
        raise FileFormatError(f"cannot open it: {error.strerror}") from None


def _is_dl4js(path: PurePosixPath, files: Files) -> bool:
    """An app may have a configuration.json of its own."""
    if path.with_name(PARAMETERS) in files:
        return True
    # Without its zeros, UTF-16 reads as ASCII.
    return bool(_DL4J_KEY.search(files[path].head().replace(b"\0", b"")))


def _model_folder(configurations: list[PurePosixPath]) -> PurePosixPath:
    folders = sorted(
        (path.parent for path in configurations), key=lambda folder: (len(folder.parts), folder)
    )
    if len(folders) > 1 and folders[0].parts:
        listed = _listed([str(folder) for folder in folders])
        raise FileFormatError(f"it holds several models ({listed}); pass one of those folders")
    return folders[0]
