"""JSON and YAML text, as a plain tree."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from functools import partial
from typing import Any

from dl4j_converters.containers import signatures
from dl4j_converters.containers.entries import Entry
from dl4j_converters.containers.text import decoded
from dl4j_converters.errors import FileFormatError
from dl4j_converters.formats.dl4j import trees
from dl4j_converters.formats.dl4j.other_kinds import refuse_binary

# On Japanese and Chinese Windows, a character's second byte can be that of a backslash.
_SECOND_BYTE = re.compile(r"(?<=[^\0-\x7f])\\")


def read_configuration(entry: Entry) -> Any:
    head = entry.head()
    with entry.guarded():
        signatures.refuse_placeholder(head)
        refuse_binary(head)
        trees.check_size(entry.size)
    text = decoded(entry.read())
    if re.match(r"\s*\{", text):
        return _parse_json(text)
    # PyYAML is slow to import, and rarely needed.
    from dl4j_converters.formats.dl4j.yaml_text import parse_yaml

    return parse_yaml(text)


def _parse_json(text: str) -> Any:
    trees.check_size(trees.parsed_size(text.count(","), text.count("{") + text.count("[")))
    # Wrappers and names repeat these words, so only a share of them surely stands for vertices.
    trees.check_vertices(max(text.count('"layer"'), text.count('Vertex"')) // 5)
    loads = partial(json.loads, strict=False, object_pairs_hook=trees.without_repeats)
    try:
        return loads(text)
    except ValueError as error:
        with suppress(ValueError, RecursionError):
            return loads(_SECOND_BYTE.sub(r"\\\\", text))
        raise FileFormatError(f"the configuration is not valid JSON: {error}") from None
    except RecursionError:
        raise trees.too_deep() from None
