"""A CSV file, as people save it, as a header and numbered rows of cells."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile

from dl4j_converters.containers.entries import FileSource
from dl4j_converters.errors import FileFormatError, Remedy
from dl4j_converters.loaders.columns import name_key
from dl4j_converters.loaders.numerals import is_numeral
from dl4j_converters.loaders.rows import Row, Rows, all_rows, rows_of
from dl4j_converters.loaders.table_text import Text, table_text

# A comma or a space can also stand inside a number, so they are tried last.
_SEPARATORS = "\t;|, "
_SAMPLED_ROWS = 200
_TOTALS = {"total", "totals", "grand total", "sum"}
_MISSING = re.compile(r"n/?a|nan|null|none|nil|inf(inity)?|true|false", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    header: list[str] | None
    rows: Rows
    width: int
    separator: str
    is_charset_guessed: bool
    # The number of a row that is called a total in a column that a process has removed.
    totals: int | None = None


def read_sheet(
    file: FileSource, skip_rows: int | None, decimal: str | None, encoding: str | None
) -> Sheet:
    """With `skip_rows` None, the title and the header are told from the data by their words."""
    text, is_guess = table_text(file, encoding)
    separator = _separator(text, skip_rows or 0)
    rows = all_rows(text, separator)
    if (
        separator == ","
        and all('"' not in piece for piece in text)
        and _is_one_column(rows, decimal)
    ):
        rows = all_rows(text, separator := ";")
    if skip_rows is None:
        header, rows = _without_heading(rows)
    else:
        skipped = list(takewhile(lambda row: row.number <= skip_rows, rows))
        rows = rows[len(skipped) :]
        fits = skipped and len(skipped[-1].cells) >= _usual_width(rows)
        header = skipped[-1].cells if fits else None
    if not rows:
        raise FileFormatError("it has no row of numbers")
    if not any(map(_has_numeral, rows)):
        cell = next(filter(None, rows[0].cells))
        raise FileFormatError(
            f"it has no row of numbers: row {rows[0].number} has {cell[:40]!r}. Each cell of a "
            "feature must hold one number and nothing else"
        )
    return Sheet(header, rows, len(header) if header else _usual_width(rows), separator, is_guess)


def commonest(counted: Iterable[tuple[int, int]]) -> int:
    """Takes values with their counts. Of values that are equally common, the largest."""
    counts = Counter[int]()
    for value, count in counted:
        counts[value] += count
    return max(counts, key=lambda value: (counts[value], value), default=0)


def is_total(cell: str) -> bool:
    return name_key(cell).rstrip(":") in _TOTALS


def has_totals(rows: Sequence[Row], unused: Iterable[int]) -> bool:
    """A spreadsheet's last row would pass for data if its caption is in an unused column."""
    last = rows[-1].cells if len(rows) > 2 else []
    captions = [at for at in unused if at < len(last) and is_total(last[at])]
    return any(sum(row.cells[at : at + 1] == [last[at]] for row in rows) == 1 for at in captions)


def _separator(text: Text, skip_rows: int) -> str:
    """The first one that splits most of the rows with numbers."""
    for separator in _SEPARATORS:
        if all(separator not in piece for piece in text):
            continue
        splits = []
        with suppress(FileFormatError):
            rows = (row for row in rows_of(text, separator) if row.number > skip_rows)
            for row in islice(rows, _SAMPLED_ROWS):
                if _has_numeral(row) or not is_name(row.cells[0]):
                    splits.append(len(row.cells) > 1)
        if splits and 2 * sum(splits) >= len(splits):
            return separator
    # One column, whose empty neighbours may have left their separators.
    last = ""
    for piece in text:
        last = piece.rstrip()[-1:] or last
    return ";" if last == ";" else ","


def _is_one_column(rows: Rows, decimal: str | None) -> bool:
    """Are the commas decimal marks? A heading of one cell over pairs such as 1,5 leaves doubt."""
    if decimal != "," and all(length > 1 for _, length in rows.sizes):
        return False
    if all(filled == 1 for filled, _ in rows.sizes):
        return False
    if not any(len(row.cells) > 1 for row in rows if _numerals(row)):
        return False
    if not all(is_numeral(",".join(row.cells)) for row in rows if _numerals(row)):
        return False
    headings = [row for row in rows if not _numerals(row)]
    if decimal is None and headings and headings[-1].length == 1 and len(headings) < len(rows):
        raise FileFormatError(
            "it can be one column with decimal commas, or two columns under a title; "
            "state the decimal mark with --decimal (decimal=)",
            Remedy("set", "decimal"),
        )
    return decimal == ","


def _without_heading(rows: Rows) -> tuple[list[str] | None, Rows]:
    """Whatever may be a damaged row of data stays among the rows, and is refused there."""
    width = _usual_width(rows)
    top = next((i for i, row in enumerate(rows) if 2 * _numerals(row) > width), len(rows))
    if top == 0:
        return None, rows
    words = _columns_of_words(list(islice(filter(_has_numeral, rows), _SAMPLED_ROWS)))
    for index, row in enumerate(rows[:top]):
        names = sum(map(is_name, row.cells))
        if len(row.cells) >= width and not _numerals(row) and 2 * names >= len(row.cells):
            is_topmost = all(is_title(above, width) for above in rows[:index])
            if is_topmost and not _may_be_data(row, words):
                return row.cells, rows[index + 1 :]
            break
    for index, row in enumerate(rows):
        if _numerals(row) or not is_title(row, width) or _may_be_data(row, words):
            return None, rows[index:]
    return None, rows[:0]


def _columns_of_words(rows: Sequence[Row]) -> dict[int, set[str]]:
    """The words in each column that has mostly words, such as the names of classes."""
    found = defaultdict[int, list[str]](list)
    for row in rows:
        for index, cell in enumerate(row.cells):
            if not cell.isdecimal() and is_name(cell):
                found[index].append(cell)
    return {index: set(cells) for index, cells in found.items() if 2 * len(cells) > len(rows)}


def _may_be_data(row: Row, words: dict[int, set[str]]) -> bool:
    """Is it a class's name whose numbers are missing?"""
    names = {index: cell for index, cell in enumerate(row.cells) if is_name(cell)}
    is_known = any(cell in words.get(index, ()) for index, cell in names.items())
    return is_known or (bool(names) and names.keys() <= words.keys())


def is_title(row: Row, width: int) -> bool:
    filled = [cell for cell in row.cells if cell]
    return len(filled) < width and not is_numeral(filled[0]) and any(map(_has_word, filled))


def _usual_width(rows: Rows) -> int:
    """The commonest number of cells in the rows that have a numeral."""
    likely = commonest((filled, count) for (filled, _), count in rows.sizes.items())
    others = sum(count for (filled, _), count in rows.sizes.items() if filled != likely)
    # Once it outnumbers all other rows, the rest need not be read.
    alike = (row for row in rows if len(row.cells) == likely and _has_numeral(row))
    if next(islice(alike, others, None), None):
        return likely
    return commonest((len(row.cells), 1) for row in rows if _has_numeral(row))


def _has_numeral(row: Row) -> bool:
    return any(map(is_numeral, row.cells))


def _numerals(row: Row) -> int:
    return sum(map(is_numeral, row.cells))


def _has_word(cell: str) -> bool:
    return not _MISSING.fullmatch(cell) and any(map(str.isalpha, cell))


def is_name(cell: str) -> bool:
    """Not 5 kg, $5, NA or #DIV/0!, which are what is left of a value."""
    return _has_word(cell) and not re.match(r"\W*\d|#[A-Z/0]+[!?]?$", cell)
