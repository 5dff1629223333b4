"""Where each model's outputs go: its source's folders and name, unless another would share it."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

UNTRAINED = "-untrained"
_NOT_PORTABLE = re.compile(r'[\x00-\x1f\ud800-\udfff<>:"\\|?*]|[. ]$')
# Windows keeps these names for devices, whatever suffix follows.
_DEVICE = re.compile(r"^(con|prn|aux|nul|(com|lpt)[1-9¹²³])(?= *(\.|$))", re.IGNORECASE)


def output_names(sources: Sequence[str]) -> dict[str, str]:
    """By source, a relative path without a suffix. None lies inside another."""
    paths = {source: PurePosixPath(*map(_part, source.split("/"))) for source in sources}
    short = {source: _without_dots(path, path.stem) for source, path in paths.items()}
    # A SavedModel is a folder, so it cannot share its name with one that holds other outputs.
    taken = {_key(folder) for path in paths.values() for folder in path.parents}
    counts = Counter(map(_key, short.values()))
    names = {}
    for source, path in sorted(paths.items()):
        is_clear = counts[_key(short[source])] == 1 and _key(short[source]) not in taken
        name = first = str(short[source] if is_clear else _without_dots(path, path.name))
        number = 1
        while taken & (keys := {_key(name), _key(name + UNTRAINED)}):
            number += 1
            name = f"{first}-{number}"
        taken |= keys
        names[source] = name
    return names


def _part(text: str) -> str:
    """`app.apk!` becomes `app_apk`. An archive's entry may be named `..` or have no name."""
    if text.endswith("!") or not text.strip("."):
        text = text.removesuffix("!").replace(".", "_")
    return _DEVICE.sub(r"\1_", _NOT_PORTABLE.sub("_", text)) or "_"


def _without_dots(path: PurePosixPath, name: str) -> PurePosixPath:
    return path.with_name(_NOT_PORTABLE.sub("_", name.replace(".", "_")))


def _key(path: PurePosixPath | str) -> str:
    """As the disks that ignore letter case compare names."""
    return unicodedata.normalize("NFC", str(path)).casefold()
