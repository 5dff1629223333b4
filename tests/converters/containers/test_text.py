"""Bytes become the text that was saved."""

import pytest

from dl4j_converters.containers.text import decoded, plain_text
from dl4j_converters.errors import FileFormatError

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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("stated", [None, "cp1252"])
def test_unicode_needs_no_encoding_and_is_not_overruled_by_one(encoding, stated):
    for text in [*SHORT, "\ufffd", "good\n" * 100_000 + "é"]:
        assert plain_text(text.encode(encoding), "", stated) == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "猫\r\n狗\r\n"),
        ("mac_roman", "The café was naïve, but the crème brûlée was good.\n" * 20),
        ("iso8859-2", "Dobrý den, příliš žluťoučký kůň.\n" * 20),
        ("cp1252", "café\nthé\n"),
    ],
)
def test_text_that_decides_is_not_guessed(encoding, text):
    with pytest.raises(FileFormatError, match="--encoding"):
        plain_text(text.encode(encoding), "")
    assert plain_text(text.encode(encoding), "", encoding) == text


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_a_stray_byte_garbles_no_other_line(mark):
    data = mark + "café\n".encode() * 50 + "thé\n".encode("cp1252") + b"tea\n"
    with pytest.raises(FileFormatError, match="--encoding"):
        plain_text(data, "")
    with pytest.raises(FileFormatError, match=r"line 51 is not .* 0xe9"):
        plain_text(data, "", "utf-8")
