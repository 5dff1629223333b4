"""Numbers as a table's cells spell them: with a decimal point or a decimal comma."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from dl4j_converters.errors import FileFormatError

_LARGEST = float(np.finfo(np.float32).max)
_OTHER = {".": ",", ",": "."}
_WORDS = {".": "point", ",": "comma"}
_PLAIN = {
    mark: re.compile(rf"[-+−]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)?")  # noqa: RUF001
    for mark in _OTHER
}
_GROUPED = {
    mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}([{other}'’\s]\d{{3}})+([{mark}]\d*)?")  # noqa: RUF001
    for mark, other in _OTHER.items()
}
_ADVICE = "state the decimal mark with --decimal (decimal=)"


def is_numeral(cell: str) -> bool:
    return _fits(cell, ".") or _fits(cell, ",")


def _fits(cell: str, mark: str) -> bool:
    return bool(_PLAIN[mark].fullmatch(cell) or _GROUPED[mark].fullmatch(cell))


@dataclass(frozen=True)
class Notation:
    # None where no cell tells it.
    mark: str | None
    # Is the other mark known to stand between thousands?
    has_groups: bool

    def value(self, cell: str) -> float:
        mark = self.mark or "."
        if _PLAIN[mark].fullmatch(cell) and (self.mark or not _is_ambiguous(cell)):
            digits = cell
        elif _is_ambiguous(cell) and not self.has_groups:
            raise FileFormatError(f"{cell!r} can be a fraction or thousands; {_ADVICE}")
        elif _GROUPED[mark].fullmatch(cell):
            digits = re.sub(rf"[{_OTHER[mark]}'’\s]", "", cell)  # noqa: RUF001
        elif is_numeral(cell):
            raise FileFormatError(f"{cell!r} is no number in a table with decimal {_WORDS[mark]}s")
        else:
            raise FileFormatError(f"{cell[:40]!r} is no number" if cell else "the cell is empty")
        value = float(digits.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        if abs(value) > _LARGEST:
            raise FileFormatError(f"{cell[:40]!r} is too large for float32")
        return value


def notation_of(cells: Iterable[str], separator: str, stated: str | None) -> Notation:
    """Goes by the cells that can be read in one way only."""
    if stated:
        return Notation(stated, has_groups=True)
    votes, grouped = Counter[str](), set()
    for cell in cells:
        marks = [mark for mark in _OTHER if _fits(cell, mark)]
        if len(marks) == 1:
            votes.update(marks)
            if _OTHER[marks[0]] in cell:
                grouped.add(marks[0])
    # Spreadsheets write semicolons where the comma is the decimal mark and 1.234 is a thousand.
    mark = max(_OTHER, key=votes.__getitem__) if votes or separator != ";" else None
    return Notation(mark, mark in grouped)


def _is_ambiguous(cell: str) -> bool:
    return bool(re.fullmatch(r"\D?[1-9]\d{0,2}[.,]\d{3}", cell)) and is_numeral(cell)
