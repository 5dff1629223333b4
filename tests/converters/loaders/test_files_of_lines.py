"""What the readers of tables, labels, sentences and vectors have in common."""

import gzip
from itertools import repeat

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.containers.text import whole_lines
from dl4j_converters.loaders.labels import read_labels
from dl4j_import import FileFormatError, Table, WordVectors
from dl4j_import.pipeline.items import text_of


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("read", [Table().arrays, read_labels, text_of, WordVectors])
def test_a_line_has_a_limit(read, end, packed, tmp_path):
    (path := tmp_path / "given").write_bytes(packed(b"7 0.5 2.5" + end + b"9 1.25 3.5" + end))
    with dl4j_import.limits(line_length=10):
        read(path)
    refused = pytest.raises(FileFormatError, match=r"10 bytes.*limit is 9.*line_length")
    with dl4j_import.limits(line_length=9), refused as caught:
        read(path)
    assert read is text_of or str(path) in str(caught.value)


def test_an_endless_line_is_not_read_to_its_end():
    with dl4j_import.limits(line_length=50), pytest.raises(FileFormatError, match="60 bytes"):
        list(whole_lines(repeat(b"1," * 10)))


def test_no_line_is_parted():
    pieces = whole_lines([b"a", b"b\r", b"\nc\rd", b"e"])
    assert [each for each in pieces if each] == [b"ab\r\nc\r", b"de"]


@pytest.mark.parametrize("separator", ",;\t ")
def test_a_gzipped_table_is_read(separator):
    data = gzip.compress("1.5,2.5,3.5\n4.5,0.25,6\n".replace(",", separator).encode())
    assert Table().arrays(data)[0].tolist() == [[1.5, 2.5, 3.5], [4.5, 0.25, 6]]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b',"(1.5,2.5)"\n,"(2.5,1.5)"', r"no row of numbers: row 1 has '\(1.5,2.5\)'"),
        # A pattern that goes back over the digits takes hours.
        (b"1,2\n3," + b"1" * 100_000 + b"x", "row 2, column 1 .* is no number"),
        (b"1,2\n3," + b"1" * 200_000, "row 2 has a cell of more than 131,072 characters"),
    ],
    ids=["pairs", "long cell", "longer cell"],
)
def test_a_table_is_refused_with_the_true_cause(data, cause):
    with pytest.raises(FileFormatError, match=cause):
        Table().arrays(data)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("0,1,2,3\n5,0,2,1\n0,4,1,3", None),
        ("0,1\n0.5,1.5\n0.25,3.5", None),
        ("0,1,2\n0.5,1.5,2.25\n0.25,3.5,4.5", None),
        ("0,1,2,3\n5,0,1,1\n0,4,0,3", 2),
        (",0,1,2,3\n0,5,0,2,1\n1,0,4,1,3", 0),
        ("1,2,3,4,5\n5,1,2,1,3\n2,4,1,3,3\n3,3,5,2,1", None),
        ("2019,2020\n15,17", None),
        ("2018,2019,2021\n1500,2200,2900\n2500,2600,3100", None),
        ("land,2019,2020\nPeru,15,17\nChad,4,9", 0),
        ("10,20,30,40\n5,22,31,47\n12,18,35,36\n9,25,27,44", None),
        ("412,443,490,510,555,670\n0.5,0.6,0.7,0.8,0.85,0.9\n0.1,0.2,0.3,0.4,0.5,0.6", None),
    ],
)
def test_a_header_that_looks_like_data_is_asked_about(text, label):
    with pytest.raises(FileFormatError, match="--skip-rows 1 if it is a header"):
        Table(label).arrays(text.encode())
    assert len(Table(label, skip_rows=1).arrays(text.encode())[0]) == text.count("\n")


@pytest.mark.parametrize(
    "rows",
    [
        [[0, 0], [0, 1], [1, 0], [1, 1]],
        [[0, 1], [1, 0], [1, 1]],
        [[0, 1, 2, 3], [1, 2, 3, 4], [2, 3, 4, 5]],
        [[1990, 1994], [1985, 2001], [1970, 1972]],
        [[0, 1, 2], [1, 1, 0], [0, 2, 2], [2, 1, 2], [0, 0, 1]],
        [[1, 2, 4], *([5 + i, 3 + i, 6 + i] for i in range(15))],
        [[1, 2, 3, 4], [0.5, 7, 1.5, 2]],
        np.sort(np.random.default_rng(0).normal(size=(30, 8)).astype("f4")).tolist(),
    ],
)
def test_ordinary_rows_are_data(rows):
    text = "\n".join(",".join(map(str, row)) for row in rows)
    assert Table().arrays(text.encode())[0].tolist() == rows


def test_a_third_column_does_not_become_part_of_a_label(tmp_path):
    (path := tmp_path / "labels.csv").write_text("index,name,note\n1,dog,seen\n0,cat,new\n")
    with pytest.raises(FileFormatError, match="more columns than a number and a name"):
        read_labels(path, 2)
    path.write_text('index,name\n1,"dog, wild"\n0,cat\n')
    assert read_labels(path, 2) == ("cat", "dog, wild")


def test_a_label_in_angle_brackets_is_no_web_page(tmp_path):
    (path := tmp_path / "labels.txt").write_text("<blank>\na\n")
    assert read_labels(path) == ("<blank>", "a")
    path.write_text("<html>\n<body>\n")
    with pytest.raises(FileFormatError, match="a web page"):
        read_labels(path)
