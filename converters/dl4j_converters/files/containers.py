"""Opens a zip, a folder or a loose file, and tells by content which it is."""

from __future__ import annotations

import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from dl4j_converters.errors import FileFormatError, located
from dl4j_converters.files.signatures import HEAD_BYTES, is_bigdl, refuse_foreign
from dl4j_converters.files.stream import DataStream

FileSource = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]
CONFIGURATION = "configuration.json"
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


@dataclass(frozen=True)
class Entry:
    name: str
    size: int
    _open: Callable[[], IO[bytes]]

    @contextmanager
    def stream(self) -> Iterator[DataStream]:
        with located(self.name):
            try:
                with self._open() as file:
                    yield DataStream(file, self.size)
                    # A zip's checksum is tested only at the entry's end.
                    while file.read(1 << 20):
                        pass
            except (*_ZIP_ERRORS, OSError) as error:
                raise FileFormatError(f"it cannot be read ({error}); copy the file again") from None

    def read(self) -> bytes:
        with self.stream() as stream:
            return stream.take(self.size)


@dataclass(frozen=True)
class Container:
    entries: Mapping[str, Entry] = field(default_factory=dict)
    written: date | None = None
    # In place of the entries: the one file of a BigDL model.
    bigdl: Entry | None = None


def source_name(source: Any) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fspath(name) if isinstance(name, str | os.PathLike) else ""


def loose_file(source: FileSource) -> Entry:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        try:
            if path.is_file():
                return Entry("", path.stat().st_size, lambda: path.open("rb"))
            # A pipe has no size, and can be read only once.
            source = path.read_bytes()
        except (OSError, ValueError) as error:
            raise FileFormatError(f"cannot open it: {getattr(error, 'strerror', error)}") from None
    elif hasattr(source, "read"):
        source = source.read()
    if not isinstance(source, bytes | bytearray | memoryview):
        raise TypeError(f"expected a path, bytes or a binary file, not {type(source).__name__}")
    data = bytes(source)
    return Entry("", len(data), lambda: io.BytesIO(data))


@contextmanager
def open_container(source: FileSource) -> Iterator[Container]:
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):  # noqa: PTH112
        yield _folder(Path(source))
        return
    whole = loose_file(source)
    with ExitStack() as stack:
        try:
            file = stack.enter_context(whole._open())
            head = file.read(HEAD_BYTES)
        except OSError as error:
            raise FileFormatError(f"cannot open it: {error.strerror}") from None
        if head.startswith(b"PK"):
            yield _zip(stack.enter_context(_open_zip(file)))
        elif is_bigdl(head):
            yield Container(bigdl=whole)
        else:
            refuse_foreign(head[:1024])
            yield Container({CONFIGURATION: whole})


def _open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except (*_ZIP_ERRORS, OSError, ValueError) as error:
        raise FileFormatError(
            f"the zip is cut short or damaged ({error}); copy or save it again"
        ) from None


def _zip(archive: zipfile.ZipFile) -> Container:
    infos = {PurePosixPath(i.filename.replace("\\", "/")): i for i in archive.infolist()}
    folder = _model_folder(list(infos))
    entries = {
        (name := str(path.relative_to(folder))): Entry(
            name, info.file_size, partial(archive.open, info)
        )
        for path, info in infos.items()
        if path.parent in (folder, folder / "objects") and not info.is_dir()
    }
    try:
        return Container(entries, date(*infos[folder / CONFIGURATION].date_time[:3]))
    except ValueError:
        return Container(entries)


def _folder(root: Path) -> Container:
    try:
        found = [*root.glob("*"), *root.glob(f"*/{CONFIGURATION}")]
        folder = root / _model_folder([PurePosixPath(*p.relative_to(root).parts) for p in found])
        files = [path for path in folder.iterdir() if path.is_file()]
    except OSError as error:
        raise FileFormatError(f"cannot open it: {error.strerror}") from None
    return Container({path.name: replace(loose_file(path), name=path.name) for path in files})


def _model_folder(paths: list[PurePosixPath]) -> PurePosixPath:
    folders = sorted(
        (p.parent for p in paths if p.name == CONFIGURATION and "__MACOSX" not in p.parts),
        key=lambda folder: (len(folder.parts), folder),
    )
    if len(folders) == 1 or (folders and not folders[0].parts):
        return folders[0]
    if folders:
        listed = ", ".join(str(folder) for folder in folders[:20])
        raise FileFormatError(f"it holds several models ({listed}); pass one of those folders")
    listed = ", ".join(str(path) for path in paths[:8]) or "nothing"
    raise FileFormatError(
        f"it has no {CONFIGURATION}, so it is not a model that DL4J's ModelSerializer wrote; "
        f"it holds {listed}"
    )
