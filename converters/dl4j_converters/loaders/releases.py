"""The releases that a loader follows. DataVec has the same numbers as DL4J."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from dl4j_converters.errors import Candidate, Choice
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index


def release_names(stated: str | Sequence[str] | None) -> tuple[str, ...]:
    """The full names, oldest first. With none stated, it is the last release."""
    names = [stated] if isinstance(stated, str) else stated or RELEASES[-1:]
    return tuple(RELEASES[index] for index in sorted(set(map(release_index, names))))


def is_between(release: str, first: str = RELEASES[0], last: str = RELEASES[-1]) -> bool:
    return release_index(first) <= release_index(release) <= release_index(last)


def release_choice(subject: str, meanings: Mapping[str, str]) -> Choice:
    """The question for data that a model's candidate releases read differently."""
    return Choice(
        "dl4j_version",
        f"Which DL4J release ran this model? Those that fit its file differ in {subject}.",
        tuple(Candidate(release, meaning) for release, meaning in meanings.items()),
        "Look at the version of DataVec in the application's build, or in its jars' names.",
    )
