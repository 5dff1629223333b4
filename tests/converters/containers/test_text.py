"""Bytes become the text that was saved."""

import pytest

from dl4j_converters.containers.text import decoded

SHORT = [
    "",
    "é",
    "°",
    "±1",
    "€5",
    "ñ;ñ",
    "é,è\n",
    "Ã©",
    "猫",
    "😀",
    "a +AOk- b",
    "~{ab~}",
    "\x1b[0m",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_is_never_misread(encoding):
    for text in [*SHORT, "# coding: latin-1\né", "1,2\n" * 100_000 + "é"]:
        assert decoded(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Größe;Länge\r\n1,5;2\r\n"),
        ("cp1251", "\n".join(["кошка", "собака", "лошадь"])),
        (
            "cp932",
            "名前,説明\n猫,家の中で飼われている小さな動物です。\n犬,毎日の散歩が必要な動物です。\n",
        ),
        ("utf-16-le", "width,height\n1,2\n"),
    ],
)
def test_windows_charsets(encoding, text):
    assert decoded(text.encode(encoding)) == text
