"""Numbers as a table's cells spell them: with a decimal point or a decimal comma."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest

import numpy as np

from dl4j_converters.errors import FileFormatError, Remedy
from dl4j_converters.loaders.rows import JOINT

# Gives the lines of each block, anew for each pass.
_Blocks = Callable[[], Iterable[Sequence[str]]]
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
# No pattern here tells these digits apart, so a table has few forms of cells to look at.
_FORM = bytes.maketrans(b"23456789", b"11111111")
_ADVICE = "state the decimal mark with --decimal (decimal=)"


def is_numeral(cell: str) -> bool:
    return cell.isdecimal() or _fits(cell, ".") or _fits(cell, ",")


def plain_value(cell: str) -> float:
    """The value of a numeral with either decimal mark and no groups. Anything else is NaN."""
    is_plain = _PLAIN["."].fullmatch(cell) or _PLAIN[","].fullmatch(cell)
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

    def values(self, lines: Sequence[str], columns: Sequence[int]) -> np.ndarray | None:
        """What `value` gives for all these cells, or None unless all are plain and finite."""
        if self.mark != ".":
            # A point stands between thousands here, or is in doubt.
            lines = [line.replace(".", "?") for line in lines]
        if self.mark == ",":
            lines = [line.replace(",", ".") for line in lines]
        # NumPy would pass over an empty line.
        if not all(lines):
            return None
        try:
            values = np.loadtxt(lines, delimiter=JOINT, comments=None, usecols=columns, ndmin=2)
        except ValueError:
            return None
        return values if np.isfinite(values).all() else None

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


def notation_of(blocks: _Blocks, separator: str, stated: str | None) -> Notation:
    """Goes by the cells that can be read in one way only."""
    if stated:
        return Notation(stated, has_groups=True)
    votes, grouped, has_marks = Counter[str](), set(), False
    for lines in blocks():
        text = JOINT.join(lines)
        if "." not in text and "," not in text:
            continue
        has_marks = True
        for form, count in Counter(_form(text).split(JOINT)).items():
            if ("." in form or "," in form) and (mark := _only_mark(form)):
                votes[mark] += count
                if _OTHER[mark] in form:
                    grouped.add(mark)
    if votes:
        mark = max(_OTHER, key=votes.__getitem__)
        return Notation(mark, mark in grouped)
    # Any other separator leaves the comma free to be the decimal mark, and 1.234 to be a thousand.
    has_points = separator == "," and not (has_marks and _seems_grouped(blocks))
    return Notation("." if has_points else None, has_groups=False)


def _form(text: str) -> str:
    return text.encode(errors="replace").translate(_FORM).decode()


@lru_cache(maxsize=4096)
def _only_mark(cell: str) -> str | None:
    marks = [mark for mark in _OTHER if _fits(cell, mark)]
    return marks[0] if len(marks) == 1 else None


def _seems_grouped(blocks: _Blocks) -> bool:
    """Whoever writes 12.900 for a fraction writes 950.000 in the same column, not 950."""
    padded, short = set(), set()
    for lines in blocks():
        rows = (form.split(JOINT) for form in set(map(_form, lines)))
        for index, column in enumerate(map(set, zip_longest(*rows, fillvalue=""))):
            if any(cell.endswith("0") and _is_ambiguous(cell) for cell in column):
                padded.add(index)
            if any(re.fullmatch(r"-?[1-9]\d{0,2}", cell) for cell in column):
                short.add(index)
    return bool(padded & short)


def _is_ambiguous(cell: str) -> bool:
    return bool(re.fullmatch(r"\D?[1-9]\d{0,2}[.,]\d{3}", cell)) and is_numeral(cell)
