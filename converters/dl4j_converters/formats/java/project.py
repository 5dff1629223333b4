"""A project's Java files. Each is parsed only when its bytes show that it is needed."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from dl4j_converters.containers.text import decoded
from dl4j_converters.errors import FileFormatError
from dl4j_converters.formats.java.declarations import Field, Method, Source, Type

_LARGEST_FILE = 8 << 20
_ONLY_WORDS = bytes(c if c > 127 or chr(c).isalnum() or c in b"_$" else 32 for c in range(256))


def _read(path: Path) -> bytes:
    """The bytes of a source file, in a charset that agrees with ASCII."""
    try:
        if not path.is_file():
            raise FileFormatError(f"{path.name} is not a file")
        if path.stat().st_size > _LARGEST_FILE:
            raise FileFormatError(f"{path.name} is over {_LARGEST_FILE >> 20} MB of Java source")
        data = path.read_bytes()
    except OSError as error:
        raise FileFormatError(f"cannot open {path.name}: {error.strerror}") from None
    return decoded(data).encode() if b"\0" in data[:64] else data


class Project:
    def __init__(self, root: Path, files: Iterable[Path] | None = None) -> None:
        self.root = root
        found = root.rglob("*.java") if files is None else files
        self._named: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(found, key=str):
            self._named[path.stem].append(path)
        self._sources: dict[Path, Source] = {}
        self._containing: dict[bytes, list[Path]] = {}
        self._types: dict[tuple[str, Type], Type | None] = {}
        # Searches that every run would otherwise repeat.
        self.callers: dict[Method, list[Method]] = {}
        self.changers: dict[Field, list[Method]] = {}
        self._lineages: dict[Type, list[Type]] = {}

    @cached_property
    def _contents(self) -> dict[Path, bytes]:
        contents = {}
        for paths in self._named.values():
            for path in paths:
                try:
                    contents[path] = _read(path)
                except FileFormatError:
                    continue  # It is refused if the code that is followed names its class.
        return contents

    def containing(self, word: bytes) -> list[Path]:
        if word not in self._containing:
            self._containing[word] = [path for path, data in self._contents.items() if word in data]
        return self._containing[word]

    @cached_property
    def _users(self) -> dict[bytes, list[Path]]:
        users: dict[bytes, list[Path]] = {os.fsencode(name): [] for name in self._named}
        names = set(users)
        for path, data in self._contents.items():
            for name in names.intersection(data.translate(_ONLY_WORDS).split()):
                users[name].append(path)
        return users

    def users(self, owner: Type, word: str) -> Iterator[Source]:
        """The files that have the word, and name the class or one that it extends."""
        paths = {owner.source.path: None}
        for each in self.lineage(owner):
            while each.outer:
                each = each.outer
            name = each.name.encode()
            paths |= dict.fromkeys(self._users.get(name) or self.containing(name))
        for path in paths:
            if path == owner.source.path or word.encode() in self._contents[path]:
                yield self.source(path)

    def source(self, path: Path) -> Source:
        if path not in self._sources:
            data = _read(path)
            try:
                text = data.decode()
            except UnicodeDecodeError:
                text = decoded(data)
            text = text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
            # Java reads an escaped line break as a real one, even in a comment.
            text = re.sub(r"\\(?<!\\\\)u+000[aAdD]", "\n", text)
            self._sources[path] = Source(path, text.encode())
        return self._sources[path]

    def find_type(self, name: str, context: Type) -> Type | None:
        """The project's class that a name means inside `context`; None for a library's."""
        key = name, context
        if key not in self._types:
            # Classes that extend each other in a circle end here.
            self._types[key] = None
            first, *rest = name.split(".")
            found = self._simple_type(first, context)
            if found:
                self._types[key] = self._nested(found, rest)
            else:
                self._types[key] = self._qualified(name, context.source)
        return self._types[key]

    def lineage(self, owner: Type) -> list[Type]:
        """The class, and then all the project's classes and interfaces that it extends."""
        if owner not in self._lineages:
            found = self._lineages[owner] = [owner]
            for name in owner.parent_names:
                if parent := self.find_type(name, owner.outer or owner):
                    found += [each for each in self.lineage(parent) if each not in found]
        return self._lineages[owner]

    def _simple_type(self, name: str, context: Type) -> Type | None:
        around: Type | None = context
        while around:
            if found := self._nested(around, [name]):
                return found
            around = around.outer
        source = context.source
        if name in source.types:
            return source.types[name]
        if name in source.imports:
            return self._qualified(source.imports[name], source)
        for start in (source.package, *source.stars):
            if found := self._qualified(f"{start}.{name}".lstrip("."), source):
                return found
        if name[0].isupper():
            for path in self._declaring.get(name, ()):
                other = self.source(path)
                if path.parent == source.path.parent and name in other.types:
                    return other.types[name]
        return None

    @cached_property
    def _declaring(self) -> dict[str, list[Path]]:
        """The classes that are not public, which may lie in a file of another name."""
        found = defaultdict(list)
        pattern = re.compile(rb"\n(?:final |abstract )?(?:class|interface|enum|record) +(\w+)")
        for path, data in self._contents.items():
            for name in pattern.findall(data):
                found[name.decode()].append(path)
        return found

    def _nested(self, owner: Type | None, names: list[str]) -> Type | None:
        for name in names:
            family = self.lineage(owner) if owner else []
            owner = next((each.inner[name] for each in family if name in each.inner), None)
        return owner

    def _qualified(self, name: str, user: Source) -> Type | None:
        words = name.split(".")
        for index, word in enumerate(words):
            # Of several modules with the same class, the nearest is the user's own.
            nearest = sorted(
                self._named.get(word, ()),
                key=lambda path: -len(set(path.parents) & set(user.path.parents)),
            )
            for path in nearest:
                source = self.source(path)
                if source.package == ".".join(words[:index]):
                    return self._nested(source.types.get(word), words[index + 1 :])
        return None


def library_name(name: str, source: Source) -> tuple[str, str]:
    """The package of a library's class, if the file tells it, and the rest of its name."""
    first, *rest = name.split(".")
    words = [*source.imports.get(first, first).split("."), *rest]
    start = next((i for i, word in enumerate(words) if word[:1].isupper()), len(words) - 1)
    return ".".join(words[:start]), ".".join(words[start:])
