"""Matches a table's columns, by their names, with those that a model takes."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from dl4j_converters.containers.text import UNKNOWN_CHARSET
from dl4j_converters.errors import (
    Candidate,
    Choice,
    ChoiceError,
    FileFormatError,
    Remedy,
    first_few,
)
from dl4j_converters.shell import shell_word


@dataclass(frozen=True)
class ColumnNames:
    """The names of a file's features, in order. Without a header there are none."""

    names: tuple[str, ...]
    file: str
    is_charset_guessed: bool
    # Were they chosen in another order than the file has?
    are_moved: bool = False

    @property
    def keys(self) -> list[str]:
        return [name_key(name) for name in self.names]

    def __str__(self) -> str:
        return first_few([repr(name[:40]) for name in self.names])


class ColumnOrder:
    """What a pipeline knows of the order of its model's features.

    The training data settles it. Without that, the files that it reads must agree with one another.
    """

    def __init__(self, trained: ColumnNames | None = None) -> None:
        self.trained = trained if trained and trained.names else None
        self._moved = trained if trained and trained.are_moved else None
        self._first: ColumnNames | None = None

    def positions(self, found: ColumnNames) -> list[int]:
        """Where each of the model's features stands in `found`."""
        keys, trained = found.keys, self.trained
        if trained is None or keys == trained.keys:
            return list(range(len(keys)))
        wanted = trained.keys
        ours, theirs = Counter(keys), Counter(wanted)
        unmatched = [
            name
            for name, key in zip(trained.names, wanted, strict=True)
            if (ours[key], theirs[key]) != (1, 1)
        ]
        if unmatched:
            _require_charsets(found, trained)
            raise FileFormatError(
                f"the training data, {trained.file}, has the column {unmatched[0][:40]!r}, which "
                f"matches no single one of {found}. Use the same names, or list this file's "
                f"columns for {trained} with --columns (columns=)"
            )
        places = {key: index for index, key in enumerate(keys)}
        return [places[key] for key in wanted]

    def require_as_trained(self, stated: ColumnNames) -> None:
        """The normalizer's statistics are in the order of the training data's columns."""
        if self.trained and _is_reordered(stated, self.trained):
            raise FileFormatError(
                f"the columns are stated as {stated}, but the normalizer was fitted on "
                f"{self.trained}. State the same order for it, as in FILE,columns=NAME+NAME"
            )

    def require_known(self, has_header: bool, count: int) -> None:
        """For a file whose columns are not stated. It may be laid out like the training data."""
        if self._moved and not (has_header and self.trained):
            in_order = ",".join(map(str, range(count))) if count < 10 else f"0,1,...,{count - 1}"
            raise FileFormatError(
                f"the normalizer takes the columns of {self._moved.file} in another order than "
                "they stand there, and without two headers nothing shows this file's order. List "
                "its columns' indices in the model's order with --columns (columns=), which is "
                f"{in_order} if they already stand so",
                Remedy("set", "columns"),
            )

    def require_as_before(self, found: ColumnNames) -> None:
        """Two orders cannot both be the model's, and the first file's is no likelier."""
        self._first = first = self._first or found
        if self.trained or found.keys == first.keys:
            return
        _require_charsets(found, first)
        if _is_reordered(found, first):
            question = (
                f"Its columns stand in another order than those of {first.file}, so the answers "
                "for one of the two would be wrong. Which order was the model trained with?"
            )
            candidates = (_candidate(first), _candidate(found))
            raise ChoiceError([Choice("columns", question, candidates, "See the training data.")])


def name_key(name: str) -> str:
    """Case and spacing do not tell two names apart."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _is_reordered(one: ColumnNames, other: ColumnNames) -> bool:
    ours, theirs = one.keys, other.keys
    shared = set(ours) & set(theirs)
    return any(a != b and (a in shared or b in shared) for a, b in zip(ours, theirs, strict=False))


def _require_charsets(found: ColumnNames, other: ColumnNames) -> None:
    """Names that differ may only have been decoded differently."""
    for one, two, place in ((found, other, ""), (other, found, f"{other.file}: ")):
        if one.is_charset_guessed and not "".join(set(one.keys) - set(two.keys)).isascii():
            raise FileFormatError(f"{place}{UNKNOWN_CHARSET}")


def _candidate(order: ColumnNames) -> Candidate:
    names: Sequence[str] = list(order.names)
    # Quotes keep a comma in its name, and keep a number from being taken for an index.
    cells = (n if n.isidentifier() else '"{}"'.format(n.replace('"', '""')) for n in names)
    return Candidate(
        names,
        f"as in {order.file}",
        keyword=f"loader=Table(columns={names!r})",
        flag=f"--columns {shell_word(','.join(cells))}",
    )
