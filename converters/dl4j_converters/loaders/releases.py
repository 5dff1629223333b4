"""The releases that a loader follows. DataVec has the same numbers as DL4J."""

from __future__ import annotations

from collections.abc import Sequence

from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index


def release_names(stated: str | Sequence[str] | None) -> tuple[str, ...]:
    """The full names, oldest first. With none stated, it is the last release."""
    names = [stated] if isinstance(stated, str) else stated or RELEASES[-1:]
    return tuple(RELEASES[index] for index in sorted(set(map(release_index, names))))
