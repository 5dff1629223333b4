"""A CSV file, as people save it, as a header and numbered rows of cells."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from dl4j_converters.containers.entries import FileSource
from dl4j_converters.containers.signatures import HEAD_BYTES, refuse_placeholder
from dl4j_converters.containers.text import charset_of, text_bytes, typed_text
from dl4j_converters.errors import FileFormatError, Remedy
from dl4j_converters.formats.dl4j.other_kinds import refuse_transform_process
from dl4j_converters.loaders.numerals import is_numeral

# A comma or a space can also stand inside a number, so they are tried last.
_SEPARATORS = "\t;|, "
_SAMPLED_ROWS = 200
_MISSING = re.compile(r"n/?a|nan|null|none|nil|inf(inity)?|true|false", re.IGNORECASE)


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
class Sheet:
    header: list[str] | None
    rows: list[Row]
    width: int
    separator: str
    is_charset_guessed: bool


def read_sheet(
    file: FileSource, skip_rows: int | None, decimal: str | None, encoding: str | None
) -> Sheet:
    """With `skip_rows` None, the title and the header are told from the data by their words."""
    text, is_guess = table_text(file, encoding)
    separator = _separator(text, skip_rows or 0)
    rows = list(rows_of(text, separator))
    if separator == "," and '"' not in text and _is_one_column(rows, decimal):
        rows = list(rows_of(text, separator := ";"))
    if skip_rows is None:
        header, rows = _without_heading(rows)
    else:
        skipped = [row for row in rows if row.number <= skip_rows]
        rows = rows[len(skipped) :]
        fits = skipped and len(skipped[-1].cells) >= _usual_width(rows)
        header = skipped[-1].cells if fits else None
    if not rows:
        raise FileFormatError("it has no row of numbers")
    if not any(map(_numerals, rows)):
        cell = next(filter(None, rows[0].cells))
        raise FileFormatError(
            f"it has no row of numbers: row {rows[0].number} has {cell[:40]!r}. Each cell of a "
            "feature must hold one number and nothing else"
        )
    return Sheet(header, rows, len(header) if header else _usual_width(rows), separator, is_guess)


def commonest(values: Iterable[int]) -> int:
    """Of values that are equally common, the largest."""
    counts = Counter(values)
    return max(counts, key=lambda value: (counts[value], value), default=0)


def table_text(file: FileSource, encoding: str | None) -> tuple[str, bool]:
    """The text, and whether its charset is a guess. Numbers read alike in any."""
    data = text_bytes(file)
    if data and not data.isspace():
        refuse_placeholder(data[:HEAD_BYTES])
    charset = charset_of(data, encoding)
    text = typed_text(data, charset, "save a spreadsheet as CSV first")
    if re.match(r"\s*(\{|---)", text):
        refuse_transform_process(re.findall(r"(@?\b\w+)\"?\s*:", text))
    return text, charset.is_guess


def rows_of(text: str, separator: str, keeps_spaces: bool = False) -> Iterator[Row]:
    lines = io.StringIO(text, newline="")
    number = 0
    try:
        # Unless it is strict, a quote that is never closed swallows the rows below it.
        records = csv.reader(
            lines, delimiter=separator, skipinitialspace=not keeps_spaces, strict=True
        )
        for number, record in enumerate(records, 1):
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


def _separator(text: str, skip_rows: int) -> str:
    """The first one that splits most of the rows with numbers."""
    for separator in _SEPARATORS:
        splits = []
        with suppress(FileFormatError):
            rows = (row for row in rows_of(text, separator) if row.number > skip_rows)
            for row in islice(rows, _SAMPLED_ROWS):
                if _numerals(row) or not is_name(row.cells[0]):
                    splits.append(len(row.cells) > 1)
        if splits and 2 * sum(splits) >= len(splits):
            return separator
    # One column, whose empty neighbours may have left their separators.
    return ";" if re.search(r";\s*$", text) else ","


def _is_one_column(rows: list[Row], decimal: str | None) -> bool:
    """Are the commas decimal marks? A heading of one cell over pairs such as 1,5 leaves doubt."""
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


def _without_heading(rows: list[Row]) -> tuple[list[str] | None, list[Row]]:
    """Whatever may be a damaged row of data stays among the rows, and is refused there."""
    width = _usual_width(rows)
    top = next((i for i, row in enumerate(rows) if 2 * _numerals(row) > width), len(rows))
    words = _columns_of_words([row for row in rows if _numerals(row)])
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
    return None, []


def _columns_of_words(rows: list[Row]) -> dict[int, set[str]]:
    """The words in each column that has mostly words, such as the names of classes."""
    found = defaultdict[int, list[str]](list)
    for row in rows[:_SAMPLED_ROWS]:
        for index, cell in enumerate(row.cells):
            if is_name(cell):
                found[index].append(cell)
    count = min(len(rows), _SAMPLED_ROWS)
    return {index: set(cells) for index, cells in found.items() if 2 * len(cells) > count}


def _may_be_data(row: Row, words: dict[int, set[str]]) -> bool:
    """Is it a class's name whose numbers are missing?"""
    names = {index: cell for index, cell in enumerate(row.cells) if is_name(cell)}
    is_known = any(cell in words.get(index, ()) for index, cell in names.items())
    return is_known or (bool(names) and names.keys() <= words.keys())


def is_title(row: Row, width: int) -> bool:
    filled = [cell for cell in row.cells if cell]
    return len(filled) < width and not is_numeral(filled[0]) and any(map(_has_word, filled))


def _usual_width(rows: list[Row]) -> int:
    return commonest(len(row.cells) for row in rows if _numerals(row))


def _numerals(row: Row) -> int:
    return sum(map(is_numeral, row.cells))


def _has_word(cell: str) -> bool:
    return not _MISSING.fullmatch(cell) and any(map(str.isalpha, cell))


def is_name(cell: str) -> bool:
    """Not 5 kg, $5, NA or #DIV/0!, which are what is left of a value."""
    return _has_word(cell) and not re.match(r"\W*\d|#[A-Z/0]+[!?]?$", cell)
