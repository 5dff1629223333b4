"""Joda's patterns and fields, for times that are milliseconds since 1970."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from dl4j_converters.loaders.process.saved import unsupported
from dl4j_converters.loaders.process.values import BLANKS

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_OFFSET = r"[-+]\d\d(?::?[0-5]\d)?"
_TOKEN = re.compile(r"(?s)([A-Za-z])\1*|'[^']+'(?!')|.")
# Two digits of a year are left out: Joda reads them by the day on which it runs.
_SUPPORTED = re.compile(r"[yY]{4}|M{1,3}|dd?|HH?|hh?|mm?|ss?|S{1,3}|a|ZZ?")
_NUMERIC = re.compile(r"[ydHhmsS]+|MM?")
_WORDS = {"MMM": "|".join(_MONTHS), "a": "AM|PM", "Z": f"Z|{_OFFSET}", "ZZ": f"Z|{_OFFSET}"}
_PRINTED = {"y": "year", "M": "month", "d": "day", "H": "hour", "m": "minute", "s": "second"}

MILLISECONDS = {
    "MILLISECONDS": 1,
    "SECONDS": 1000,
    "MINUTES": 60_000,
    "HOURS": 3_600_000,
    "DAYS": 86_400_000,
}
FIELDS: dict[str, Callable[[datetime], int]] = {
    "year": lambda t: t.year,
    "yearOfEra": lambda t: t.year,
    "yearOfCentury": lambda t: t.year % 100,
    "centuryOfEra": lambda t: t.year // 100,
    "monthOfYear": lambda t: t.month,
    "weekyear": lambda t: t.isocalendar().year,
    "weekOfWeekyear": lambda t: t.isocalendar().week,
    "dayOfYear": lambda t: t.timetuple().tm_yday,
    "dayOfMonth": lambda t: t.day,
    "dayOfWeek": lambda t: t.isoweekday(),
    "halfdayOfDay": lambda t: t.hour // 12,
    "hourOfDay": lambda t: t.hour,
    "hourOfHalfday": lambda t: t.hour % 12,
    "clockhourOfDay": lambda t: t.hour or 24,
    "clockhourOfHalfday": lambda t: t.hour % 12 or 12,
    "minuteOfDay": lambda t: t.hour * 60 + t.minute,
    "minuteOfHour": lambda t: t.minute,
    "secondOfDay": lambda t: t.hour * 3600 + t.minute * 60 + t.second,
    "secondOfMinute": lambda t: t.second,
    "millisOfDay": lambda t: FIELDS["secondOfDay"](t) * 1000 + t.microsecond // 1000,
    "millisOfSecond": lambda t: t.microsecond // 1000,
}


def zone_of(name: str) -> tzinfo:
    if name.upper() in ("UTC", "Z"):
        return UTC
    try:
        if re.fullmatch(_OFFSET, name):
            offset = timedelta(hours=int(name[1:3]), minutes=int(name[3:].lstrip(":") or 0))
            return timezone(-offset if name[0] == "-" else offset)
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise unsupported(f"the time zone {name[:40]!r}") from None


def moment(milliseconds: int, zone: tzinfo) -> datetime:
    return (_EPOCH + milliseconds * _MILLISECOND).astimezone(zone)


def _tokens(pattern: str) -> list[tuple[str, str]]:
    """Each is a field's letters or literal text, and the other of the two is empty."""
    tokens = []
    for token in _TOKEN.finditer(pattern):
        if token[0] == "'" or (token[1] and not _SUPPORTED.fullmatch(token[0])) or token.end() > 99:
            raise unsupported(f"{token[0][:40]!r} in the time pattern {pattern[:100]!r}")
        tokens.append((token[0].replace("Y", "y"), "") if token[1] else ("", token[0].strip("'")))
    return tokens


def parser(pattern: str, zone: tzinfo, locale: str) -> Callable[[str], int]:
    tokens = _tokens(pattern)
    letters = [field[0] for field, _ in tokens if field]
    date = "".join(letter for letter in "yMd" if letter in letters)
    clock = "".join(letter for letter in "Hha" if letter in letters)
    is_whole = "yMd".startswith(date) and clock in ("", "H", "ha")
    has_words = any(field in ("MMM", "a") for field, _ in tokens)
    if not is_whole or len(set(letters)) < len(letters):
        raise unsupported(f"the time pattern {pattern!r}, which lacks or repeats a field,")
    if has_words and not locale.startswith("en"):
        raise unsupported(f"the time pattern {pattern!r} in the locale {locale[:40]!r}")
    parts = []
    for (field, literal), (following, _) in zip(tokens, [*tokens[1:], ("", "")], strict=True):
        most = len(field) if field[:1] in ("S", "y") else 2
        if field == "yyyy" and not _NUMERIC.fullmatch(following):
            most = 9
        body = _WORDS.get(field, rf"\d{{1,{most}}}")
        # Joda never gives back what a field has taken.
        parts.append(f"(?P<{field[0]}>(?>{body}))" if field else re.escape(literal))
    compiled = re.compile("".join(parts), re.ASCII | re.IGNORECASE)

    def parse(text: str) -> int:
        try:
            if found := compiled.fullmatch(text.strip(BLANKS).replace("'T'", "T", 1)):
                return _milliseconds(found.groupdict(), zone)
            cause = ""
        except ValueError as error:
            cause = f": {error}"
        raise ValueError(f"{text[:40]!r} is no time of the pattern {pattern!r}{cause}")

    return parse


def _milliseconds(fields: dict[str, str], zone: tzinfo) -> int:
    year, day = int(fields.get("y", 1970)), int(fields.get("d", 1))
    hour, minute, second = (int(fields.get(letter, 0)) for letter in "Hms")
    name = fields.get("M", "1")
    month = int(name) if name.isdigit() else _MONTHS.index(name.title()) + 1
    if "h" in fields:
        if not 1 <= int(fields["h"]) <= 12:
            raise ValueError("hour must be in 1..12")
        hour = int(fields["h"]) % 12 + (12 if fields["a"].upper() == "PM" else 0)
    zone = zone_of(fields["Z"]) if "Z" in fields else zone
    fraction = int(fields.get("S", "").ljust(6, "0"))
    local = datetime(year, month, day, hour, minute, second, fraction, zone)
    result = (local - _EPOCH) // _MILLISECOND
    if moment(result, zone).replace(tzinfo=None) != local.replace(tzinfo=None):
        raise ValueError(f"the clocks of {zone} skipped it")
    return result


def printer(pattern: str, zone: tzinfo) -> Callable[[int], str]:
    tokens = _tokens(pattern)
    for field, _ in tokens:
        if field and (field[0] not in _PRINTED or field == "MMM"):
            raise unsupported(f"writing {field!r} of the time pattern {pattern!r}")

    def printed(milliseconds: int) -> str:
        time = moment(milliseconds, zone)
        return "".join(
            str(getattr(time, _PRINTED[field[0]])).zfill(len(field)) if field else literal
            for field, literal in tokens
        )

    return printed
