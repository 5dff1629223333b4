"""What a format tells about its files, so that they can be found among others and paired."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from dl4j_converters.containers.entries import Entry
from dl4j_converters.containers.search import Files, Layout

# Numbers that tie weights to their model, such as a count. Weights fit if they have all of them.
Marks = frozenset[int]


class Role(Enum):
    MODEL = auto()
    # A model whose weights may be in another file.
    STRUCTURE = auto()
    WEIGHTS = auto()
    NORMALIZER = auto()
    WORD_VECTORS = auto()
    # No part of a network, but it tells something about the model in its folder.
    COMPANION = auto()


@dataclass(frozen=True)
class Clues:
    # A quick pattern for a file's first kilobyte. Only a file that matches it is given to `role`.
    beginning: bytes
    role: Callable[[Entry], Role | None]
    # The marks that a structure accepts: none if it needs no weights, None if that is unknown.
    needs: Callable[[Entry], tuple[Marks, ...] | None]
    # The marks of a weight file. It raises ModelError for a damaged one.
    offers: Callable[[Entry], Marks]
    # Whether marks that fit are proof enough for files in different folders.
    marks_identify: bool = False
    archive_role: Callable[[Files], Role | None] = lambda _: None
    layout: Layout | None = None
    # Warnings about a model, given the heads of its companions by their paths from its folder.
    remarks: Callable[[Mapping[str, bytes]], Iterable[str]] = lambda _: ()
