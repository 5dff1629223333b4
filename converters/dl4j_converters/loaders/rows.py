"""CSV text as numbered rows of cells, of which only one block is held at a time."""

from __future__ import annotations

import csv
import io
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, compress, repeat
from typing import Any

from dl4j_converters.errors import FileFormatError
from dl4j_converters.loaders.table_text import Spool, Text

# Stands between the cells of a block's line. A file that holds it is refused as no text.
JOINT = "\0"
_BLOCK_BYTES = 1 << 16


@dataclass(frozen=True)
class Row:
    # From 1, as a spreadsheet shows it.
    number: int
    # Without the empty cells at the end, which `length` still counts.
    cells: list[str]
    length: int

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


@dataclass(frozen=True)
class Block:
    """Rows as lines of bare cells, which whole-text methods and NumPy get through quickly."""

    numbers: Sequence[int]
    lines: list[str]
    # How many rows have each pair of a number of cells and a length.
    sizes: Counter[tuple[int, int]]

    @classmethod
    def of(cls, numbers: Sequence[int], lines: list[str]) -> Block:
        joints = list(map(str.count, lines, repeat(JOINT)))
        filled = list(map(str.rstrip, lines, repeat(JOINT)))
        inner = joints if filled == lines else map(str.count, filled, repeat(JOINT))
        counts = Counter(zip(inner, joints, strict=True))
        return cls(numbers, lines, Counter({(a + 1, b + 1): n for (a, b), n in counts.items()}))

    def row(self, index: int) -> Row:
        line = self.lines[index]
        filled = line.rstrip(JOINT)
        cells = filled.split(JOINT)
        return Row(self.numbers[index], cells, len(cells) + len(line) - len(filled))

    def column(self, index: int) -> list[str]:
        split = (line.split(JOINT, index + 1) for line in self.lines)
        return [cells[index] if index < len(cells) else "" for cells in split]


@dataclass(frozen=True)
class Rows(Sequence[Row]):
    """A slice is a view."""

    _row_at: Callable[[int], Row]
    _block_at: Callable[[int], Block]
    # The index of each block's first row, and then the number of rows.
    _starts: list[int]
    _indices: range

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[Row]:
        return map(self._row_at, self._indices)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return replace(self, _indices=self._indices[index])
        return self._row_at(self._indices[index])

    def blocks(self) -> Iterator[tuple[Block, Rows]]:
        """Each block, with a view of its rows."""
        start = self._indices.start
        while start < self._indices.stop:
            at = bisect_right(self._starts, start) - 1
            block, stop = self._block_at(at), min(self._starts[at + 1], self._indices.stop)
            if stop - start < len(block.lines):
                part = slice(start - self._starts[at], stop - self._starts[at])
                block = Block.of(block.numbers[part], block.lines[part])
            yield block, replace(self, _indices=range(start, stop))
            start = stop

    @cached_property
    def sizes(self) -> Counter[tuple[int, int]]:
        return sum((block.sizes for block, _ in self.blocks()), Counter())


def held_rows(rows: list[Row]) -> Rows:
    """Rows that were computed, and so may hold any character."""

    def block_at(_: int) -> Block:
        lines = (JOINT.join([cell.replace(JOINT, "?") for cell in row.cells]) for row in rows)
        return Block.of([row.number for row in rows], list(lines))

    return Rows(rows.__getitem__, lru_cache(block_at), [0, len(rows)], range(len(rows)))


def all_rows(text: Text, separator: str) -> Rows:
    """Text that is not CSV is refused here, before any row is used."""
    blocks, starts, above = Spool[Block](), [0], 0
    for lines in _joined_records(text, separator):
        numbers: Sequence[int] = range(above + 1, above + len(lines) + 1)
        above += len(lines)
        # Empty records have a number but give no row.
        if not all(filled := list(map(str.strip, lines, repeat(JOINT)))):
            numbers, lines = list(compress(numbers, filled)), list(compress(lines, filled))
        if lines:
            blocks.append(Block.of(numbers, lines))
            starts.append(starts[-1] + len(lines))

    def row_at(index: int) -> Row:
        at = bisect_right(starts, index) - 1
        return blocks.piece(at).row(index - starts[at])

    return Rows(row_at, blocks.piece, starts, range(starts[-1]))


def _joined_records(text: Text, separator: str) -> Iterator[list[str]]:
    """A line for each record, a block at a time."""
    # Only the parser knows which line ends a record, and how many spaces make one separator.
    if separator == " " or any('"' in piece for piece in text):
        yield from _joined(_records(_lines(text), separator))
        return
    above = 0
    for chunk in chain.from_iterable(map(_chunks, text)):
        joined = chunk.replace(separator, JOINT).replace("\r\n", "\n").removesuffix("\n")
        lines = joined.split()
        is_bare = bool(lines) and "\n".join(lines) == joined
        if not is_bare or max(map(len, lines)) > csv.field_size_limit():
            lines = list(chain(*_joined(_records(_lines([chunk]), separator, above))))
        above += len(lines)
        yield lines


def _chunks(piece: str) -> Iterator[str]:
    start = 0
    while start < len(piece):
        end = piece.find("\n", start + _BLOCK_BYTES) + 1 or len(piece)
        yield piece[start:end]
        start = end


def _joined(records: Iterable[list[str]]) -> Iterator[list[str]]:
    lines, size = [], 0
    for record in records:
        lines.append(line := JOINT.join(map(str.strip, record)))
        size += len(line) + 1
        if size >= _BLOCK_BYTES:
            yield lines
            lines, size = [], 0
    yield lines


def rows_of(text: Iterable[str], separator: str, keeps_spaces: bool = False) -> Iterator[Row]:
    for number, record in enumerate(_records(_lines(text), separator, 0, keeps_spaces), 1):
        cells = list(record if keeps_spaces else map(str.strip, record))
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield Row(number, cells, len(record))


def _lines(text: Iterable[str]) -> Iterator[str]:
    chunks = chain.from_iterable(map(_chunks, text))
    return chain.from_iterable(io.StringIO(chunk, newline="") for chunk in chunks)


def _records(
    lines: Iterable[str], separator: str, above: int = 0, keeps_spaces: bool = False
) -> Iterator[list[str]]:
    number = above + 1
    try:
        # Unless it is strict, a quote that is never closed swallows the rows below it.
        for record in csv.reader(
            lines, delimiter=separator, skipinitialspace=not keeps_spaces, strict=True
        ):
            yield record
            number += 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise FileFormatError(
                f"row {number} has a cell of more than {csv.field_size_limit():,} characters, "
                "which is the limit; shorten it, or close the quote that it opens"
            ) from None
        raise FileFormatError(f"row {number} is not CSV ({error}); check its quotes") from None
