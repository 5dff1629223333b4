"""Numbers as a table's cells spell them: with a decimal point or a decimal comma."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from dl4j_converters.errors import FileFormatError, Remedy

# Gives the cells of each row, anew for each pass.
_Cells = Callable[[], Iterable[Sequence[str]]]
_OTHER = {".": ",", ",": "."}
_WORDS = {".": "point", ",": "comma"}
_PLAIN = {
    mark: re.compile(rf"[-+−]?(\d++[{mark}]?\d*+|[{mark}]\d+)([eE][-+]?\d+)?")  # noqa: RUF001
    for mark in _OTHER
}
_GROUPED = {
    mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}([{other}'’\s]\d{{3}})+([{mark}]\d*)?")  # noqa: RUF001
    for mark, other in _OTHER.items()
}
# Most cells are such, and need none of the slower questions.
_SURE_POINT = re.compile(r"-?\d+\.(\d\d?|\d{4,})")
_ADVICE = "state the decimal mark with --decimal (decimal=)"


def is_numeral(cell: str) -> bool:
    return cell.isdecimal() or _fits(cell, ".") or _fits(cell, ",")


def plain_value(cell: str) -> float:
    """The value of a numeral with either decimal mark and no groups. Anything else is NaN."""
    is_plain = any(pattern.fullmatch(cell) for pattern in _PLAIN.values())
    return float(_with_point(cell)) if is_plain else float("nan")


def _with_point(cell: str) -> str:
    return cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")


def _fits(cell: str, mark: str) -> bool:
    return bool(_PLAIN[mark].fullmatch(cell) or _GROUPED[mark].fullmatch(cell))


@dataclass(frozen=True)
class Notation:
    # None where no cell tells it.
    mark: str | None
    # Is the other mark known to stand between thousands?
    has_groups: bool

    def value(self, cell: str) -> float:
        return float(self.plain(cell))

    def plain(self, cell: str) -> str:
        """The number with a decimal point and no groups."""
        mark = self.mark or "."
        if _PLAIN[mark].fullmatch(cell) and (self.mark or not _is_ambiguous(cell)):
            digits = cell
        elif _is_ambiguous(cell) and not self.has_groups:
            raise FileFormatError(
                f"{cell!r} can be a fraction or thousands; {_ADVICE}", Remedy("set", "decimal")
            )
        elif _GROUPED[mark].fullmatch(cell):
            digits = re.sub(rf"[{_OTHER[mark]}'’\s]", "", cell)  # noqa: RUF001
        elif is_numeral(cell):
            raise FileFormatError(f"{cell!r} is no number in a table with decimal {_WORDS[mark]}s")
        else:
            raise FileFormatError(f"{cell[:40]!r} is no number" if cell else "the cell is empty")
        return _with_point(digits)


def notation_of(rows: _Cells, separator: str, stated: str | None) -> Notation:
    """Goes by the cells that can be read in one way only."""
    if stated:
        return Notation(stated, has_groups=True)
    votes, grouped = Counter[str](), set()
    for cell in chain.from_iterable(rows()):
        if cell.isdigit():
            continue
        if _SURE_POINT.fullmatch(cell):
            votes["."] += 1
            continue
        marks = [mark for mark in _OTHER if _fits(cell, mark)]
        if len(marks) == 1:
            votes.update(marks)
            if _OTHER[marks[0]] in cell:
                grouped.add(marks[0])
    if votes:
        mark = max(_OTHER, key=votes.__getitem__)
        return Notation(mark, mark in grouped)
    # Any other separator leaves the comma free to be the decimal mark, and 1.234 to be a thousand.
    has_points = separator == "," and not _seems_grouped(rows)
    return Notation("." if has_points else None, has_groups=False)


def _seems_grouped(rows: _Cells) -> bool:
    """Whoever writes 12.900 for a fraction writes 950.000 in the same column, not 950."""
    padded = {
        index
        for row in rows()
        for index, cell in enumerate(row)
        if cell.endswith("0") and _is_ambiguous(cell)
    }
    return any(
        index in padded and re.fullmatch(r"-?[1-9]\d{0,2}", cell)
        for row in rows()
        for index, cell in enumerate(row)
    )


def _is_ambiguous(cell: str) -> bool:
    return bool(re.fullmatch(r"\D?[1-9]\d{0,2}[.,]\d{3}", cell)) and is_numeral(cell)
