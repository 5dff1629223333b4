"""`Item`: one example, or a run of a file's rows or windows, before it is read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from dl4j_converters.errors import ModelError
from dl4j_converters.loaders.images import Region

Arrays = list[np.ndarray]
# Every row of a long file may be bad, and its errors must not all be held.
_MOST_ERRORS = 1000


@dataclass(slots=True)
class Item:
    name: str
    # Gives arrays with a row for each example, or raises a ModelError.
    read: Callable[[], Arrays]
    # Makes DL4J's arrays of a batch of such rows, where a sentence is only its words' indices.
    expand: Callable[[Arrays], Arrays] = list
    # What each example adds to the name.
    suffixes: Sequence[object] = ("",)
    # The part of an image that the arrays show.
    region: Callable[[], Region] | None = None

    def names(self, part: slice = slice(None)) -> list[str]:
        name = self.name
        return [f"{name}{suffix}" for suffix in self.suffixes[part]]

    def examples(self) -> Iterator[tuple[str, Arrays]]:
        """Each example's name, and DL4J's arrays for it as a batch of one."""
        arrays = self.read()
        for row, name in enumerate(self.names()):
            yield name, self.expand([array[row : row + 1] for array in arrays])


class UnreadableError(Exception):
    """None of the inputs can be read."""

    def __init__(self, errors: list[ModelError]) -> None:
        self.errors = errors


def require_readable(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, once one of them has been read or very many have failed."""
    seen, errors = [], []
    for item in items:
        seen.append(item)
        try:
            item.read()
        except ModelError as error:
            errors.append(error)
        if len(errors) < len(seen) or len(errors) > _MOST_ERRORS:
            return chain(seen, items)
    if errors:
        raise UnreadableError(errors)
    return items
