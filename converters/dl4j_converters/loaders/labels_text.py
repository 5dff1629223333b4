"""The labels in a text file, in the order of their numbers if they have any."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from dl4j_converters.containers.entries import FileSource
from dl4j_converters.containers.signatures import HEAD_BYTES, refuse_placeholder
from dl4j_converters.containers.text import plain_text, text_bytes
from dl4j_converters.errors import FileFormatError

_NUMBER = r"""["']?(?P<number>[0-9]{1,9})(?:\.0)?["']?"""
_SEPARATOR = r"(?>\s*(?:=>|->|\s-\s|[,;:=|\t])\s*)"
_MORE_CELLS = r"(?(mark)(?:[,;\t].*)?)"
# Each has the mark that sets the number apart, or else only spaces.
_NUMBER_FIRST = re.compile(rf"[(\[]?{_NUMBER}(?:(?P<mark>{_SEPARATOR}|[.)\]]\s+)|\s+)(?P<name>.+)")
_NUMBER_LAST = re.compile(rf"(?P<name>.*?\S)(?:(?P<mark>{_SEPARATOR})|\s+){_NUMBER}{_MORE_CELLS}")
# No label is this long, and the patterns would be slow on such a line.
_LONGEST_NUMBERED = 500
_AS_A_LIST = 'If the numbers belong to the names, write the labels as a JSON list: ["a", "b"]'


@dataclass(frozen=True)
class _Numbered:
    line: int
    number: int
    name: str
    has_mark: bool


def labels_in_file(
    file: FileSource, counts: Sequence[int], encoding: str | None
) -> tuple[str, ...]:
    data = text_bytes(file)
    # A first label such as <blank> would be taken for a web page.
    if data.strip() and not re.match(rb"(?i)<(?!html)\w+>[\r\n,]", data):
        refuse_placeholder(data[:HEAD_BYTES])
    return labels_in(plain_text(data, "expected one label on each line", encoding), counts)


def labels_in(text: str, counts: Sequence[int]) -> tuple[str, ...]:
    """`counts` holds the numbers of labels that would fit the model, if they are known."""
    text = text.strip()
    with suppress(ValueError, RecursionError):
        if isinstance(tree := json.loads(text), list | dict):
            return _in_json(tree)
    lines = _lines(text)
    patterns = (_NUMBER_FIRST, _NUMBER_LAST)
    readings = [found for each in patterns if (found := _numbered(lines, each))]
    orders = {order for each in readings if (order := _by_number(each, lines, counts))}
    if len(orders) > 1:
        raise FileFormatError(
            f"its lines, such as {lines[-1][:40]!r}, have a number at each end, and either can be "
            "the class's. Write one name on each line, in the order of the scores, as a JSON list"
        )
    if orders:
        return orders.pop()
    for each in (*readings, *_numbered_in_any_form(lines)):
        _require_ascending(each, lines)
    return tuple(map(_unquoted, lines))


def _in_json(tree: list[object] | dict[str, object]) -> tuple[str, ...]:
    values = tree.values() if isinstance(tree, dict) else tree
    if any(isinstance(value, list | dict) for value in values):
        raise FileFormatError("it is nested JSON; expected a list, or one label on each line")
    if isinstance(tree, list):
        return tuple(map(str, tree))
    pairs = list(tree.items())
    if all(isinstance(value, int) for value in values):
        pairs = [(str(number), name) for name, number in pairs]
    names = {key: str(name) for key, name in pairs}
    for first in (0, 1):
        keys = [str(first + index) for index in range(len(pairs))]
        if names.keys() == set(keys):
            return tuple(names[key] for key in keys)
    raise FileFormatError(
        "it is a JSON object that does not number its labels from 0 or 1; write them as a list"
    )


def _lines(text: str) -> list[str]:
    """Without the brackets of a printed collection, and the empty cells of a spreadsheet."""
    if text.startswith("{") and text.endswith("}"):
        text = text[1:-1]
    lines = [each for line in text.splitlines() if (each := line.strip().rstrip(",;\t "))]
    if len(lines) == 1:
        # All on one line, as Java prints a list or a map.
        parts = re.split(r"[,;\t]", lines[0].removeprefix("[").removesuffix("]"))
        if len(parts) > 1:
            lines = [part.strip() for part in parts]
    return [line for line in lines if _unquoted(line)]


def _unquoted(text: str) -> str:
    quoted = re.fullmatch(r"""(["'])(.*)\1""", text)
    return quoted[2].replace('""', '"') if quoted else text


def _numbered(lines: list[str], pattern: re.Pattern[str]) -> list[_Numbered]:
    """The lines that fit the pattern, or none if the numbers are rather part of the names."""
    found = [
        _Numbered(index, int(match["number"]), _unquoted(match["name"]), bool(match["mark"]))
        for index, line in enumerate(lines)
        if len(line) <= _LONGEST_NUMBERED and (match := pattern.fullmatch(line))
    ]
    # As in "Volvo XC90 2007", a number may be far too large for a class's.
    found = [each for each in found if each.has_mark or each.number <= 2 * len(lines)]
    # As in "class 1" and "class 2", the numbers may be all that tells the names apart.
    is_series = 2 * len({each.name for each in found}) <= len(found)
    return [] if is_series or len(found) < max(2, len(lines) / 2) else found


def _numbered_in_any_form(lines: list[str]) -> Iterator[list[_Numbered]]:
    """As in "1_cat" or "cat (1)": the first or the last numbers of the lines count the classes."""
    numbers = [re.findall(r"[0-9]{1,9}", line) for line in lines]
    names = [re.sub(r"[0-9]", "", line) for line in lines]
    if not all(numbers) or 2 * len(set(names)) <= len(lines):
        return
    for end in (0, -1):
        found = [int(each[end]) for each in numbers]
        if sorted(found) in (list(range(len(lines))), list(range(1, len(lines) + 1))):
            yield [_Numbered(index, n, lines[index], False) for index, n in enumerate(found)]


def _by_number(
    found: list[_Numbered], lines: list[str], counts: Sequence[int]
) -> tuple[str, ...] | None:
    """The names, if they are numbered from 0 or from 1 without a gap."""
    above = lines[: len(lines) - len(found)]
    # A line that leaves a quote open is the start of a label.
    is_header = len(found) in counts and "".join(above).count('"') % 2 == 0
    if found[0].line != len(above) or (above and not is_header):
        return None
    ordered = sorted(found, key=lambda each: each.number)
    first, names = ordered[0].number, tuple(each.name for each in ordered)
    if first > 1 or [each.number - first for each in ordered] != list(range(len(found))):
        return None
    if above:
        _require_one_column(above[-1], names)
    # "1 star", "2 stars" and "3 stars" would lose what tells them apart.
    needs_numbers = len(set(names)) < len(names) and not all(each.has_mark for each in found)
    return None if needs_numbers else names


def _require_one_column(header: str, names: Sequence[str]) -> None:
    """Without a header that shows a third column, a comma is part of the name."""
    for separator in ",;\t|":
        if header.count(separator) > 1 and any(separator in name for name in names):
            raise FileFormatError(
                f"its header, {header[:60]!r}, has more columns than a number and a name, and "
                "any of them can be the label. Keep only those two columns"
            )


def _require_ascending(found: list[_Numbered], lines: list[str]) -> None:
    """Lines may be taken as they stand only where their numbers give no other order."""
    for before, after in pairwise(found):
        if after.number <= before.number:
            raise FileFormatError(
                f"{lines[after.line][:40]!r} follows {lines[before.line][:40]!r}, so the order of "
                "the lines is not that of their numbers. Number them from 0 or from 1, without a "
                f"gap or a repeat, in lines such as '0,cat'. {_AS_A_LIST}"
            )
