"""The limits on a parsed configuration, whichever way it was written."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from dl4j_converters import limits
from dl4j_converters.errors import FileFormatError

VERTEX_KEYS = ("confs", "vertices")
_SCALARS = frozenset({str, int, float, bool, type(None)})


def parsed_size(values: int, collections: int) -> int:
    """`{},` is three bytes of text, but costs far more than that to hold."""
    return 16 * values + 64 * collections


def check_size(size: int) -> None:
    limits.require("configuration_bytes", size, "the configuration takes {} bytes or more")


def check_depth(depth: int) -> None:
    limits.require("nesting", depth, "the configuration is nested too deeply: {} levels or more")


def check_vertices(count: int) -> None:
    limits.require("vertices", count, "the configuration has {} layers and vertices or more")


def too_deep() -> FileFormatError:
    """For a RecursionError, which comes before the check can where the nesting is extreme."""
    try:
        check_depth(sys.getrecursionlimit() // 4)
    except FileFormatError as error:
        return error
    return FileFormatError(
        "the configuration is nested too deeply for Python; if it is sound, raise "
        "sys.setrecursionlimit too"
    )


def check_tree(tree: Any) -> None:
    """Level by level, so that a tree which holds itself, or repeats a part, ends at a limit too.

    A graph inside a vertex counts towards the vertices, wherever it stands.
    """
    level, depth, size, vertices = [tree], 0, 0, 0
    while level := [each for each in level if type(each) not in _SCALARS and _holds(each)]:
        depth += 1
        check_depth(depth)
        size += parsed_size(sum(map(len, level)) - len(level), len(level))
        check_size(size)
        objects = [each for each in level if not isinstance(each, list | tuple)]
        lists = (v for each in objects for k, v in each.items() if _names_vertices(k))
        vertices += sum(len(each) for each in lists if _holds(each))
        check_vertices(vertices)
        level = [
            item
            for each in level
            for item in (each if isinstance(each, list | tuple) else each.values())
        ]


def _holds(value: Any) -> bool:
    return isinstance(value, dict | list | tuple | Mapping)


def _names_vertices(key: Any) -> bool:
    return isinstance(key, str) and key.lower() in VERTEX_KEYS


def without_repeats(pairs: Sequence[tuple[Any, Any]]) -> dict[Any, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        for key, value in pairs:
            if result[key] is not value and result[key] != value:
                raise FileFormatError(
                    f"the key {key!r} stands twice in one object, with two values"
                )
    return result
