"""YAML as Jackson reads it. The tree is built from the parser's events, with no recursion."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import yaml

from dl4j_converters.errors import FileFormatError
from dl4j_converters.formats.dl4j import trees

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# An alias may repeat a subtree, but not multiply the document beyond this many times its size.
_MAX_GROWTH = 200
_SHORT_TEXT = 100
_QUICK_TO_PARSE = 1 << 18
# Java can spell a character such as an emoji in two halves, which libyaml refuses.
_HALVES = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
# Where a list or an object begins: at a bracket, under a key or a tag, or after a list's dash.
_OPENING = re.compile(r"\[|\{|: *[\r\n]|> *[\r\n]|- (?=[^\r\n]*?[:-] )")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]{0,30})")
_REAL = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")
_VALUE_SIZE, _COLLECTION_SIZE = trees.parsed_size(1, 0), trees.parsed_size(0, 1)


@dataclass
class _Open:
    """A list or an object that has not ended yet. An object's keys and values alternate."""

    start: Any
    is_mapping: bool
    size_before: int
    holds_vertices: bool = False
    items: list[Any] = field(default_factory=list)

    @property
    def wants_key(self) -> bool:
        return self.is_mapping and not len(self.items) % 2


def parse_yaml(text: str) -> Any:
    if len(text) > _QUICK_TO_PARSE:
        _check_by_counting(text)
    text = _HALVES.sub(lambda halves: json.loads(f'"{halves[0]}"'), text)
    try:
        return _Reader(len(text)).read(yaml.parse(text, _LOADER))
    except (yaml.YAMLError, UnicodeError) as error:
        cause = " ".join(str(error).split())
        # libyaml looks ahead, and can meet its own limit before any event shows the depth.
        if "maximum nesting depth" in cause:
            raise trees.too_deep() from None
        raise FileFormatError(f"the configuration is neither JSON nor YAML: {cause}") from None


def _check_by_counting(text: str) -> None:
    """Parsing is slow, so what plain counting shows is refused first."""
    values = (text.count("\n") or text.count("\r")) + text.count(",")
    trees.check_size(trees.parsed_size(values, 0))
    # A frozen layer or vertex holds another.
    marks = (" layer:", " Layer:", " LAYER:", "Vertex>")
    trees.check_vertices(max(map(text.count, marks)) - text.count("Frozen"))
    openings, collections = _OPENING.finditer(text), 0
    while found := len(list(islice(openings, 1 << 14))):
        collections += found
        trees.check_size(trees.parsed_size(values, collections))


class _Reader:
    def __init__(self, length: int) -> None:
        self._most = _MAX_GROWTH * length
        self._stack = [_Open(None, False, 0)]
        # By anchor, a scalar's event or a finished collection, and the size that it stands for.
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = self._checked_size = self._vertices = 0

    def read(self, events: Any) -> Any:
        for event in events:
            if isinstance(event, yaml.ScalarEvent):
                if event.anchor:
                    self._anchors[event.anchor] = event, 0
                self._add_scalar(event)
            elif isinstance(event, yaml.CollectionStartEvent):
                self._open(event)
            elif isinstance(event, yaml.CollectionEndEvent):
                self._close()
            elif isinstance(event, yaml.AliasEvent):
                self._repeat(event.anchor or "")
        documents = [each for each in self._stack[0].items if each is not None]
        if len(documents) > 1:
            raise FileFormatError("the YAML holds several documents; keep one configuration in it")
        return next(iter(documents), None)

    def _add_scalar(self, event: Any) -> None:
        parent = self._stack[-1]
        # A long text costs nothing to repeat here, but would when the tree is written out.
        self._size += max(len(event.value) - _SHORT_TEXT, 0)
        if parent.wants_key:
            if event.value == "<<" and not event.style:
                raise FileFormatError("DL4J does not read YAML's merge key <<; write the keys out")
            parent.items.append(event.value)
        elif _is_type(event.tag):
            self._add(_typed(event.tag, {}))
        else:
            self._add(event.value if event.style else _plain(event.value))

    def _open(self, event: Any) -> None:
        parent = self._stack[-1]
        trees.check_depth(len(self._stack))
        key = parent.items[-1] if parent.is_mapping and parent.items else None
        holds_vertices = isinstance(key, str) and key.lower() in trees.VERTEX_KEYS
        is_mapping = isinstance(event, yaml.MappingStartEvent)
        self._stack.append(_Open(event, is_mapping, self._size, holds_vertices))
        self._size += _COLLECTION_SIZE

    def _close(self) -> None:
        done = self._stack.pop()
        value: Any = done.items
        if done.is_mapping:
            value = trees.without_repeats(list(zip(value[::2], value[1::2], strict=True)))
            value = _typed(done.start.tag, value) if _is_type(done.start.tag) else value
        if done.start.anchor:
            self._anchors[done.start.anchor] = value, self._size - done.size_before
        self._add(value)

    def _repeat(self, anchor: str) -> None:
        if anchor not in self._anchors:
            raise FileFormatError(f"the YAML's alias *{anchor} names nothing that ends before it")
        value, size = self._anchors[anchor]
        self._size += size
        if self._size > self._most:
            raise FileFormatError("the YAML's aliases repeat too much to be a configuration")
        if isinstance(value, yaml.ScalarEvent):
            self._add_scalar(value)
        else:
            self._add(value)

    def _add(self, value: Any) -> None:
        parent = self._stack[-1]
        if parent.wants_key:
            raise FileFormatError("the YAML has a list or an object as a key, where DL4J has text")
        parent.items.append(value)
        self._size += _VALUE_SIZE
        if self._size > self._checked_size + 4096:
            trees.check_size(self._size)
            self._checked_size = self._size
        if parent.holds_vertices:
            self._vertices += 1
            trees.check_vertices(self._vertices)


def _is_type(tag: str | None) -> bool:
    return tag is not None and tag != "!" and not tag.startswith("tag:yaml.org")


def _typed(tag: str, fields: dict[str, Any]) -> dict[str, Any]:
    """Jackson writes an object's type as a tag."""
    name = tag.removeprefix("!")
    return {"@class": name, **fields} if "." in name else {name: fields}


def _plain(text: str) -> Any:
    """1e-8 is a number, and `no` or `010` are not YAML 1.1's values."""
    if len(text) < 6 and text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _WHOLE.fullmatch(text):
        return int(text)
    return float(text) if _REAL.fullmatch(text) else text
