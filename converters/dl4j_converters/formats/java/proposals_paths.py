"""The files that Java's values name, and where those lie in the project."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from dl4j_converters.formats.java.values import Instance, Place, Unknown, parts

# Stands for a part of a path that the source does not tell.
ANY = "\0"
_JOINING = {"File", "Paths.get", "Path.of", "FilenameUtils.concat"}
_OF_ARGUMENT = {
    *("FileInputStream", "FileOutputStream", "BufferedInputStream", "BufferedOutputStream"),
    *("Files.newInputStream", "Files.newOutputStream", "ClassPathResource", "String"),
    *(".getResource", ".getResourceAsStream", "Resources.asFile", "Objects.requireNonNull"),
    *("Files.readAllBytes", "Files.readString", "FileUtils.readFileToString"),
}
_OF_TARGET = {
    *(".getAbsolutePath", ".getCanonicalPath", ".getAbsoluteFile", ".getCanonicalFile", ".getPath"),
    *(".toAbsolutePath", ".toPath", ".toFile", ".getFile", ".toString", ".toURI", ".normalize"),
    ".getInputStream",
}


class Named(NamedTuple):
    """A path as the program spells it."""

    text: str
    place: Place
    # How many files of this folder the program reads, if it counts them.
    files: int | None = None

    @property
    def name(self) -> str:
        return self.text.rpartition("/")[2]

    def find(self, root: Path) -> str | None:
        """Its path from `root`, if it is there. The program may run in any folder above it."""
        if ANY in self.text or not self.text:
            return None
        for folder in self.place.file.resolve().parents:
            if not folder.is_relative_to(root):
                break
            resource = folder / "src/main/resources" / self.text.lstrip("/")
            for path in (folder / self.text, resource):
                if os.path.exists(path) and path.resolve().is_relative_to(root):  # noqa: PTH110
                    if self.files is not None and self.files != len(list(path.glob("[!.]*"))):
                        return None
                    return path.resolve().relative_to(root).as_posix()
        return None


def named(value: Any, place: Place, takes_default: bool = False) -> Named:
    """`takes_default` reads `args.length > 0 ? args[0] : "model.zip"` as that file."""
    return Named(_text(value, takes_default, 30).replace("\\", "/"), place)


def _text(value: Any, takes_default: bool, depth: int) -> str:
    def text(part: Any) -> str:
        return _text(part, takes_default, depth - 1)

    if isinstance(value, str):
        return value
    if isinstance(value, Unknown) and [type(each) for each in value.sources] == [Instance]:
        return text(value.sources[0])
    if depth and isinstance(value, Unknown) and len(value.sources) == 2:
        if value.is_choice:
            texts = set(map(text, value.sources)) - ({ANY} if takes_default else set())
            return texts.pop() if len(texts) == 1 else ANY
        if not isinstance(value.sources[0], list | dict):
            joined = "".join(map(text, value.sources))
            return joined if joined.strip(ANY) else ANY
    if not (depth and isinstance(value, Instance) and value.origin):
        return ANY
    if value.kind in _JOINING:
        return "/".join(map(text, value.arguments))
    if value.kind == ".resolve":
        return "/".join(map(text, [value.origin.target, *value.arguments]))
    if value.kind in _OF_ARGUMENT and value.arguments:
        return text(value.arguments[0])
    if value.kind in _OF_TARGET:
        return text(value.origin.target)
    return "." if (value.kind, value.arguments) == ("System.getProperty", ["user.dir"]) else ANY


def is_among(file: Any, written: list[Any], place: Place) -> bool:
    """Whether a file or stream may be one of those that the program wrote."""
    texts = {named(each, place).text for each in written} - {ANY}
    is_in_memory = getattr(file, "kind", "") == "ByteArrayInputStream"
    if is_in_memory:
        return any(getattr(each, "kind", "") == "ByteArrayOutputStream" for each in written)
    return named(file, place).text in texts or any(each in written for each in parts(file))


def is_file(value: Any, depth: int = 8) -> bool:
    """Whether an image loader gets a file's bytes, and not pixels that the program made."""
    if isinstance(value, Instance):
        kinds = {*_JOINING, *_OF_ARGUMENT, *_OF_TARGET, ".listFiles", "FileUtils.listFiles"}
        if value.kind in kinds or value.declared in ("File", "String", "InputStream"):
            return True
        if value.kind in ("Arrays.asList", "Arrays.stream", "Stream.of", "ArrayList"):
            return bool(value.arguments) and is_file(value.arguments, depth - 1)
        if value.kind == "ByteArrayInputStream":
            return is_file(value.arguments[:1], depth - 1)
        is_element = value.kind in (".get", ".next", ".iterator", ".stream", ".sorted", ".filter")
        return bool(is_element and value.origin and is_file(value.origin.target, depth - 1))
    for each in value.variables if isinstance(value, Unknown) and not value.is_choice else ():
        # The variable of a loop over files.
        if re.search(rf"\bFile\s+{re.escape(each.name)}\s*:", each.place.text):
            return True
    if depth and isinstance(value, Unknown) and value.sources:
        sources = value.sources if value.is_choice else value.sources[:1]
        return all(is_file(each, depth - 1) for each in sources if each is not None)
    if depth and isinstance(value, list):
        return all(is_file(each, depth - 1) for each in value)
    return isinstance(value, str)
