"""DL4J's DefaultTokenizerFactory and CommonPreprocessor. The patterns also suit TensorFlow."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from functools import cache
from itertools import groupby

# Other spaces, such as the no-break one, are part of a word.
SEPARATORS = r"[ \t\n\r\f]+"
DELETED = r"""[0-9.:,"'()\[\]|/?!;]+"""
_SEPARATORS, _DELETED = re.compile(SEPARATORS), re.compile(DELETED)
_SIGMA = "\N{GREEK CAPITAL LETTER SIGMA}"
_INNER_SIGMA, _FINAL_SIGMA = "\N{GREEK SMALL LETTER SIGMA}", "\N{GREEK SMALL LETTER FINAL SIGMA}"
# No character from here on has a case.
_END_OF_CASED = 0x1F200
_ROLES = {
    "Lt": "cased",
    **dict.fromkeys(("Lo", "Lm", "Mc"), "uncased"),
    **dict.fromkeys(("Mn", "Me"), "mark"),
    "Cf": "ignored",
    **dict.fromkeys(("Nd", "Nl", "No"), "digit"),
    **dict.fromkeys(("Pd", "Pc"), "joiner"),
}


def tokens(sentence: str, preprocessor: str | None) -> list[str]:
    """A token that the preprocessor empties stays, and is an unknown word."""
    # Python's own split is the fastest, but parts at more than these separators.
    parts = sentence.split() if sentence.isprintable() else _SEPARATORS.split(sentence)
    found = list(filter(None, parts))
    if preprocessor != "common" or not found:
        return found
    if _SIGMA in sentence:
        return list(map(_common, found))
    return _DELETED.sub("", " ".join(found)).lower().split(" ")


def _common(token: str) -> str:
    token = _DELETED.sub("", token)
    if _SIGMA in token:
        for pattern, replacement in sigma_rules():
            token = re.sub(pattern, replacement, token)
    return token.lower()


@cache
def sigma_rules() -> tuple[tuple[str, str], ...]:
    """Replacements that lower a capital sigma as Java does, whose words end unlike Unicode's.

    It takes its final form if a letter with a case precedes it in its word, and none follows.
    """
    cased, uncased, mark, ignored, digit, joiner = map(
        _character_classes().get, ("cased", "uncased", "mark", "ignored", "digit", "joiner")
    )
    letter_tail, join = f"(?:{mark}|{ignored})*", f"(?:{joiner}{ignored}*)?"
    number = f"(?:{digit}{letter_tail})+"
    gap = f"{letter_tail}(?:(?:{join}|{number}){uncased}{letter_tail})*(?:{join}|{number})"
    followed = (f"{_SIGMA}({gap}{cased})", rf"{_INNER_SIGMA}\1")
    preceded = (f"({cased}{gap}){_SIGMA}", rf"\1{_FINAL_SIGMA}")
    # The first pass skips a sigma that it took as the letter after another.
    return followed, followed, preceded, (_SIGMA, _INNER_SIGMA)


@cache
def _character_classes() -> dict[str, str]:
    """For each role that a character can have in Java's words, a pattern for one of them."""
    ranges = defaultdict[str, str](str)
    for role, run in groupby(map(chr, range(_END_OF_CASED)), _role):
        characters = list(run)
        ranges[role] += f"{re.escape(characters[0])}-{re.escape(characters[-1])}"
    return {role: f"[{each}]" for role, each in ranges.items()}


def _role(character: str) -> str:
    if character in "\N{SOFT HYPHEN}\N{HYPHENATION POINT}":
        return "joiner"
    if character.islower() or character.isupper():
        return "cased"
    # Kana and Chinese characters make words of their own.
    if "\u3041" <= character <= "\u30fe" or "\u4e00" <= character <= "\u9fa5":
        return ""
    return _ROLES.get(unicodedata.category(character), "")
