"""CSV text as numbered rows of cells, of which only one block is held at a time."""

from __future__ import annotations

import csv
import io
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any

from dl4j_converters.errors import FileFormatError
from dl4j_converters.loaders.table_text import Text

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


class _Rows(Sequence[Row]):
    """Parses a row's block again when the row is asked for. A slice is a view."""

    def __init__(self, row_at: Callable[[int], Row], indices: range) -> None:
        self._row_at, self._indices = row_at, indices

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[Row]:
        return map(self._row_at, self._indices)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _Rows(self._row_at, self._indices[index])
        return self._row_at(self._indices[index])


def all_rows(text: Text, separator: str) -> Sequence[Row]:
    """Text that is not CSV is refused here, before any row is used."""
    if text.size <= _BLOCK_BYTES:
        return list(rows_of(text, separator))
    # Empty records have a number but give no row, so both are counted above each block.
    blocks, records_above, rows_above = Text(), [0], [0]
    lines, count = io.StringIO(newline=""), 0

    def kept_lines() -> Iterator[str]:
        for line in _lines(text):
            lines.write(line)
            yield line

    # Only the parser knows which line ends a record.
    for count, row in enumerate(_parsed(kept_lines(), separator), 1):
        if lines.tell() >= _BLOCK_BYTES:
            blocks.append(lines.getvalue())
            lines = io.StringIO(newline="")
            records_above.append(row.number)
            rows_above.append(count)
    blocks.append(lines.getvalue())

    @lru_cache(maxsize=1)
    def rows_in(block: int) -> list[Row]:
        return list(_parsed(_lines([blocks.piece(block)]), separator, records_above[block]))

    def row_at(index: int) -> Row:
        block = bisect_right(rows_above, index) - 1
        return rows_in(block)[index - rows_above[block]]

    return _Rows(row_at, range(count))


def rows_of(text: Iterable[str], separator: str, keeps_spaces: bool = False) -> Iterator[Row]:
    return _parsed(_lines(text), separator, keeps_spaces=keeps_spaces)


def _lines(text: Iterable[str]) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(piece, newline="") for piece in text)


def _parsed(
    lines: Iterable[str], separator: str, above: int = 0, keeps_spaces: bool = False
) -> Iterator[Row]:
    number = above
    try:
        # Unless it is strict, a quote that is never closed swallows the rows below it.
        records = csv.reader(
            lines, delimiter=separator, skipinitialspace=not keeps_spaces, strict=True
        )
        for number, record in enumerate(records, above + 1):
            cells = [cell if keeps_spaces else cell.strip() for cell in record]
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield Row(number, cells, len(record))
    except csv.Error as error:
        if "field limit" in str(error):
            raise FileFormatError(
                f"row {number + 1} has a cell of more than {csv.field_size_limit():,} characters, "
                "which is the limit; shorten it, or close the quote that it opens"
            ) from None
        raise FileFormatError(f"row {number + 1} is not CSV ({error}); check its quotes") from None
