"""JSON and YAML text, as a plain tree."""

from __future__ import annotations

import codecs
import json
import re
from contextlib import suppress
from typing import Any

from dl4j_converters.containers import signatures
from dl4j_converters.containers.entries import Entry
from dl4j_converters.errors import FileFormatError
from dl4j_converters.formats.dl4j import trees
from dl4j_converters.formats.dl4j.other_kinds import refuse_binary


class _BadJsonError(FileFormatError):
    """The syntax is wrong, which another charset may explain."""


def read_configuration(entry: Entry) -> Any:
    head = entry.head()
    with entry.guarded():
        signatures.refuse_placeholder(head)
        refuse_binary(head)
        trees.check_size(entry.size)
    try:
        return _parse(_decode(entry.read()))
    except _BadJsonError:
        if (text := _in_two_byte_charset(entry.read())) is not None:
            with suppress(_BadJsonError):
                return _parse_json(text)
        raise


def parse(data: bytes) -> Any:
    return _parse(_decode(data))


def _parse(text: str) -> Any:
    if re.match(r"\s*\{", text):
        return _parse_json(text)
    from dl4j_converters.formats.dl4j.yaml_text import (
        parse_yaml,
    )  # Slow to import, and rarely needed.

    return parse_yaml(text)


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


def _in_two_byte_charset(data: bytes) -> str | None:
    """On Japanese and Chinese Windows, a character's second byte can be that of a backslash."""
    if re.search(rb"[\x81-\xfe]\\", data):
        for encoding in ("utf-8", "cp932", "cp950", "gbk"):
            with suppress(UnicodeDecodeError):
                return data.decode(encoding)
    return None


def _parse_json(text: str) -> Any:
    trees.check_size(trees.parsed_size(text.count(","), text.count("{") + text.count("[")))
    # Wrappers and names repeat these words, so only a share of them surely stands for vertices.
    trees.check_vertices(max(text.count('"layer"'), text.count('Vertex"')) // 5)
    try:
        return json.loads(text, strict=False, object_pairs_hook=trees.without_repeats)
    except ValueError as error:
        raise _BadJsonError(f"the configuration is not valid JSON: {error}") from None
    except RecursionError:
        raise trees.too_deep() from None
