"""The files in a folder of data, and what each of them holds."""

from __future__ import annotations

import gzip
import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dl4j_converters.containers.inflating import GZIP_MAGIC, UNPACKING_ERRORS
from dl4j_converters.errors import FileFormatError, first_few, warn
from dl4j_converters.loaders.images_formats import SAVE_AS_PNG, UNKNOWN_TO_DATAVEC, format_of
from dl4j_converters.loaders.images_mnist import IMAGES_MAGIC, LABELS_MAGIC

# "text" is any text, and "sentences" is text that is not named as another kind of document.
Kind = Literal["image", "table", "sentences", "text"]
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
_HEAD_BYTES = 1 << 14
# A file with such a name is meant as data, so a damaged one is an error and not passed over.
_BY_NAME: dict[str, tuple[Kind, ...]] = {
    r".*\.(bmp|gif|jfif|jpe|jpe?g|p[bgnp]m|png|tiff?|webp)": ("image",),
    r".*\.(csv|tsv|data)(\.gz)?": ("table", "text"),
    r".*\.txt(\.gz)?": ("table", "sentences", "text"),
}
_NO_EXTENSION = r"(?!readme|licen[cs]e)[^.]*(\.\d+)*(\.gz)?"
# An editor's copy would count each example twice.
_BACKUP = re.compile(r"(~|\.(bak|orig|old))\Z", re.IGNORECASE)
_NOUNS = {"image": "an image", "table": "a table", "sentences": "plain text", "text": "text"}


@dataclass(frozen=True)
class Content:
    kinds: tuple[Kind, ...] = ()
    # Why no loader takes it, where that is more than being of another kind.
    obstacle: str = ""
    is_foreign_image: bool = False
    is_idx: bool = False


def files_in(folder: Path) -> Iterator[Path]:
    """At any depth and through links, without hidden files and those of the system."""

    def refuse(error: OSError) -> None:
        raise FileFormatError(f"cannot list {error.filename}: {error.strerror}")

    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        # A link to a folder that the walk is already in would repeat its files.
        below = Path(parent).relative_to(folder)
        entered = {(folder / each).resolve() for each in (below, *below.parents)}
        onward = (name for name in folders if Path(parent, name).resolve() not in entered)
        folders[:] = sorted(filter(_is_own, onward), key=java_order)
        yield from (Path(parent, name) for name in sorted(filter(_is_own, files), key=java_order))


def _is_own(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _SYSTEM_FILES


def java_order(name: str) -> bytes:
    return name.encode("utf-16-be", "surrogatepass")


def kinds_by_name(file: Path) -> tuple[Kind, ...]:
    name = file.name.lower()
    return next((kinds for form, kinds in _BY_NAME.items() if re.fullmatch(form, name, re.S)), ())


def content_of(file: Path) -> Content:
    """Opens only a regular file, since a pipe would wait for a writer."""
    named = kinds_by_name(file)
    try:
        if not stat.S_ISREG(file.stat().st_mode):
            return Content(obstacle="not a regular file")
        with file.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
        image_format = format_of(head)
        if head.startswith(GZIP_MAGIC):
            with gzip.open(file) as unpacked:
                head = unpacked.read(_HEAD_BYTES)
    except UNPACKING_ERRORS as error:
        return Content(named, f"cannot be read: {getattr(error, 'strerror', None) or error}")
    if head.startswith(IMAGES_MAGIC):
        return Content(("image",), is_idx=True)
    if head.startswith(LABELS_MAGIC):
        return Content(obstacle="an idx file of labels", is_idx=True)
    if image_format in UNKNOWN_TO_DATAVEC:
        obstacle = f"{image_format}, which DataVec does not read. {SAVE_AS_PNG}"
        return Content(named if "image" in named else (), obstacle, is_foreign_image=True)
    # A table whose first row is "P1 10 20" begins as a PNM image does.
    is_row = "table" in named and re.match(rb"P.[ \t]", head)
    if image_format and not is_row:
        return Content(("image",))
    return Content(named or _kinds_of_text(head, file.name))


def _kinds_of_text(head: bytes, name: str) -> tuple[Kind, ...]:
    is_wide = head.startswith((b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff"))
    if b"\0" in head and not is_wide:
        return ()
    kinds: list[Kind] = ["text"]
    if _is_mostly_numbers(head.replace(b"\0", b"")):
        kinds.append("table")
    if re.fullmatch(_NO_EXTENSION, name.lower()):
        kinds.append("sentences")
    return tuple(kinds)


def _is_mostly_numbers(text: bytes) -> bool:
    """Below the first line, which may be a header. JSON and XML do not count."""
    if text.lstrip().startswith((b"{", b"[", b"<")):
        return False
    lines = text.strip().splitlines()
    cells = re.findall(rb'[^\s,;|"]+', b" ".join(lines[1:] or lines))
    numbers = sum(bool(re.fullmatch(rb"[-+.]*\d[-+.\deE]*", cell)) for cell in cells)
    # One number alone is a version or a count.
    is_lone = len(lines) == len(cells) == 1
    return not is_lone and 2 * numbers >= len(cells) > 0


def files_of_kind(contents: Mapping[Path, Content], kind: Kind) -> list[Path]:
    """Warns of the others by name, or refuses if they are all that there is."""
    files, others = [], defaultdict(list)
    for file, content in contents.items():
        if _BACKUP.search(file.name):
            others["a backup copy"].append(str(file))
        elif kind in content.kinds:
            files.append(file)
        else:
            others[content.obstacle or f"not {_NOUNS[kind]}"].append(str(file))
    notes = [f"{first_few(names)} ({cause})" for cause, names in others.items()]
    if not files:
        found = "; ".join(notes) or "no file"
        raise FileFormatError(f"expected {_NOUNS[kind]} in the folder, but it holds {found}")
    warn(f"left out: {note}" for note in notes)
    return files
