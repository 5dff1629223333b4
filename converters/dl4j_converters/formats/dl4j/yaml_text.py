"""YAML as Jackson reads it."""

from __future__ import annotations

import json
import re
from typing import Any

import yaml

from dl4j_converters.errors import FileFormatError, located
from dl4j_converters.formats.dl4j import trees

_BASE_LOADER: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_QUICK_TO_PARSE = 1 << 18
# Java can spell a character such as an emoji in two halves, which libyaml refuses.
_HALVES = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
# Where a list or an object begins: at a bracket, under a key or a tag, or after a list's dash.
_OPENING = re.compile(r"\[|\{|: *[\r\n]|> *[\r\n]|- (?=[^\r\n]*?[:-] )")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]{0,30})")
_REAL = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")


def parse_yaml(text: str) -> Any:
    if len(text) > _QUICK_TO_PARSE:
        _check_by_counting(text)
    text = _HALVES.sub(lambda halves: json.loads(f'"{halves[0]}"'), text)
    try:
        documents = [each for each in yaml.load_all(text, _Loader) if each is not None]
    except RecursionError:
        raise trees.too_deep() from None
    except (yaml.YAMLError, UnicodeError) as error:
        cause = " ".join(str(error).split())
        if "maximum nesting depth" in cause:
            raise trees.too_deep() from None
        raise FileFormatError(f"the configuration is neither JSON nor YAML: {cause}") from None
    if len(documents) > 1:
        raise FileFormatError("the YAML holds several documents; keep one configuration in it")
    return next(iter(documents), None)


def _check_by_counting(text: str) -> None:
    """Parsing is slow, so what plain counting shows is refused first."""
    values = (text.count("\n") or text.count("\r")) + text.count(",")
    trees.check_size(trees.parsed_size(values, 0))
    # A frozen layer or vertex holds another.
    marks = (" layer:", " Layer:", " LAYER:", "Vertex>")
    trees.check_vertices(max(map(text.count, marks)) - text.count("Frozen"))
    trees.check_size(trees.parsed_size(values, sum(1 for _ in _OPENING.finditer(text))))


class _CountingComposer(yaml.composer.Composer):
    """PyYAML's composer in Python, since the one in C has no bound on depth or size."""

    def __init__(self) -> None:
        super().__init__()
        self._size = 0
        self._sizes: dict[yaml.Node | None, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        before = self._size
        node: Any = super().compose_node(parent, index)
        if node in self._sizes:
            # An alias costs nothing here, but would when the tree is read or written out.
            self._size += self._sizes[node]
            with located("the YAML's aliases repeat too much"):
                trees.check_size(self._size)
        else:
            self._size += max(len(node.value), 16) if isinstance(node, yaml.ScalarNode) else 64
            self._sizes[node] = self._size - before
            trees.check_size(self._size)
        return node


class _Loader(_CountingComposer, _BASE_LOADER):
    """A base loader makes only text, lists and dicts, whatever a tag names."""

    def __init__(self, text: str) -> None:
        _BASE_LOADER.__init__(self, text)
        _CountingComposer.__init__(self)

    def construct_scalar(self, node: yaml.ScalarNode) -> Any:
        if _is_type(node.tag):
            return _typed(node.tag, {})
        return node.value if node.style else _plain(node.value)

    def construct_mapping(self, node: yaml.MappingNode) -> dict[str, Any]:
        pairs = [(_key(key), self.construct_object(value)) for key, value in node.value]
        fields = trees.without_repeats(pairs)
        return _typed(node.tag, fields) if _is_type(node.tag) else fields


def _key(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise FileFormatError("the YAML has a list or an object as a key, where DL4J has text")
    if node.value == "<<" and not node.style:
        raise FileFormatError("DL4J does not read YAML's merge key <<; write the keys out")
    return str(node.value)


def _is_type(tag: str) -> bool:
    return not tag.startswith("tag:yaml.org")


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
