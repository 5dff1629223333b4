"""JSON and YAML text, as a plain tree."""

from __future__ import annotations

import codecs
import json
import re
from typing import Any

from dl4j_converters.errors import FileFormatError

# An alias may repeat a subtree, but not multiply the document beyond this many times its size.
_MAX_YAML_GROWTH = 100


def parse(data: bytes) -> Any:
    text = _decode(data)
    try:
        return _parse_json(text) if text.lstrip().startswith("{") else _parse_yaml(text)
    except RecursionError:
        raise FileFormatError("the configuration is nested too deeply") from None


def _decode(data: bytes) -> str:
    """DL4J writes in the JVM's default charset, and editors change it."""
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError:
        if encoding not in ("utf-8", "utf-8-sig"):
            raise FileFormatError(f"the configuration is not valid {encoding} text") from None
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode("cp1252")
    except UnicodeDecodeError:
        # Unlike "replace", this keeps different names different.
        return data.decode("latin-1")


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text, strict=False, object_pairs_hook=_without_repeats)
    except ValueError as error:
        raise FileFormatError(f"the configuration is not valid JSON: {error}") from None


def _without_repeats(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    result: dict[Any, Any] = {}
    for key, value in pairs:
        if key in result and result[key] != value:
            raise FileFormatError(f"the key {key!r} stands twice in one object, with two values")
        result[key] = value
    return result


def _parse_yaml(text: str) -> Any:
    import yaml  # Slow to import, and rarely needed.

    try:
        root = yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split())
        raise FileFormatError(f"the configuration is neither JSON nor YAML: {cause}") from None
    budget = _MAX_YAML_GROWTH * len(text)

    def convert(node: Any) -> Any:
        nonlocal budget
        budget -= 10
        if budget < 0:
            raise FileFormatError("the YAML's aliases repeat too much to be a configuration")
        if isinstance(node, yaml.SequenceNode):
            return [convert(item) for item in node.value]
        is_mapping = isinstance(node, yaml.MappingNode)
        tagged = node.tag != "!" and not node.tag.startswith("tag:yaml.org")
        if not is_mapping and not tagged:
            return node.value if node.style else _plain_scalar(node.value)
        pairs = [
            (str(key.value), convert(item)) for key, item in (node.value if is_mapping else [])
        ]
        if any(key == "<<" for key, _ in pairs):
            raise FileFormatError("DL4J does not read YAML's merge key <<; write the keys out")
        fields = _without_repeats(pairs)
        # Jackson writes an object's type as a tag.
        name = node.tag.removeprefix("!")
        return (
            fields if not tagged else {"@class": name, **fields} if "." in name else {name: fields}
        )

    return None if root is None else convert(root)


def _plain_scalar(text: str) -> Any:
    """As Jackson reads it: 1e-8 is a number, and `no` or `010` are not YAML 1.1's values."""
    words = {"": None, "~": None, "null": None, "true": True, "false": False}
    if text.lower() in words:
        return words[text.lower()]
    if re.fullmatch(r"[-+]?(0|[1-9][0-9]{0,30})", text):
        return int(text)
    if re.fullmatch(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?", text):
        return float(text)
    return text
