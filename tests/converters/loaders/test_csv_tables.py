"""CSV files against the real RecordReaderDataSetIterator, and as people save them."""

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.loaders.base import sized_for
from dl4j_converters.loaders.table import examples
from dl4j_import import FileFormatError, ShapeError, Table, UnsupportedError
from recorded import FIXTURES
from table_rows import numbered_rows

FOLDER = FIXTURES / "tables"
CLEAN = np.array([[1.5, 2, -3], [4, 0.25, 1234.5]], np.float32)


def features(text, *label, **options):
    return Table(*label, **options).arrays(text if isinstance(text, bytes) else text.encode())[0]


@pytest.mark.parametrize(
    ("name", "label", "classes"),
    [
        ("class", 1, 3),
        ("class", "Kind", 3),
        ("last", -1, 4),
        ("regression", (2, 3), 2),
        ("regression", ("depth", "price"), 2),
    ],
)
def test_gives_the_iterators_arrays(name, label, classes):
    expected = [np.load(FOLDER / f"{name}_{part}.npy") for part in ("features", "labels")]
    found = examples(Table(label), FOLDER / "table.csv", classes)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    np.testing.assert_array_equal(Table(label).arrays(FOLDER / "table.csv")[0], expected[0])


def test_without_a_label_every_column_is_a_feature():
    (found,) = Table().arrays(FOLDER / "table.csv")
    np.testing.assert_array_equal(found, np.load(FOLDER / "all_features.npy"), strict=True)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,-3\n4,0.25,1234.5",
        "a,b,c\r\n\r\n1.5, 2, -3\r\n,,\r\n4,0.25,1234.5\r\n\r\n",
        "Sales, 2024\n\na,b,c\n1.5,2,-3\n4,0.25,1234.5",
        "2024 sales;;\nYear;2024;\na;b;c\n1,5;2;-3\n4;0,25;1.234,5",
        "Sales\n1.5,2,-3\n4,0.25,1234.5",
        "sep=;\n1,5;2;-3;\n4;0,25;1 234,5;",
        "a\tb, in cm\tc\r1,5\t2\t\N{MINUS SIGN}3\r4\t0,25\t1234,5",
        '"a","b\nin cm","c"\n"1,5","2","-3"\n"4","0,25","1234,5"',
        'a,b,c,\n1.5,2,-3,\n4,0.25,"1,234.5",',
        "1.5  2  -3\n4  0.25  1234.5",
        "\ufeff1.5,2,-3\n4,0.25,1234.5",
        "a\tb\tc\n1.5\t2\t-3\n4\t0.25\t1234.5".encode("utf-16"),
        "Größe;Höhe;Maß\n1,5;2;-3\n4;0,25;1234,5".encode("cp1252"),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(text):
    np.testing.assert_array_equal(features(text), CLEAN, strict=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n\n1,2\n3,x", r"row 4, column 1 \('b'\): 'x' is no number"),
        ("1,,3\n4,5,6", "row 1, column 1 .*: the cell is empty"),
        ("1,oops,3\n4,5,6", "row 1, column 1 .*: 'oops' is no number.*skip_rows"),
        ("NA,NA\n1,2", "row 1, column 0 .*: 'NA'"),
        ("NA,,\n1,2,3", "row 1, column 0 .*: 'NA'"),
        ("5 kg,6 kg\n1,2", "row 1, column 0 .*: '5 kg'"),
        ("#DIV/0!,#N/A\n1,2", "row 1, column 0"),
        ("a,b\nc,d\n1,2", "row 2, column 0"),
        ("id,7,20\n1,2,3", "row 1, column 0 .*: 'id'.*skip_rows"),
        ("1,2\n3,4,5\n6,7,8", "row 1 has 2 cells, but the table has 3"),
        ("x\n1,5\n2,25", "one column with decimal commas, or two"),
        ("1,2\n3,NaN", "row 2, column 1 .*: 'NaN'"),
        ("1,2\n3,1e39", "too large"),
        ("1,234;5\n6;7", "'1,234' can be a fraction or thousands"),
        ("1.234;5\n6;7", "'1.234' can be a fraction or thousands"),
        ("rooms\tprice\n1\t1.893\n3\t12.900", "'1.893' can be a fraction or thousands"),
        ("1|1.893\n3|2", "'1.893' can be a fraction or thousands"),
        ("1,12.900\n3,950", "'12.900' can be a fraction or thousands"),
        ("1.234;0,5\n6;7", "'1.234' can be a fraction or thousands"),
        ("1,5;2,5\n6.5;7", "'6.5' is no number in a table with decimal commas"),
        ('1,2\n3,"4\n5,6', "row 2 is not CSV"),
        ("a,b\n", "no row of numbers"),
        ("", "no row of numbers"),
        ("PK\3\4\0\0", "not text"),
    ],
)
def test_what_is_unclear_is_named(text, message):
    with pytest.raises(FileFormatError, match=message):
        features(text)


def test_options_settle_what_is_ambiguous():
    assert features("1,250;5", decimal=",").tolist() == [[1.25, 5]]
    assert features("1,250;5", decimal=".").tolist() == [[1250, 5]]
    assert features("1,5\n2,25", decimal=",").tolist() == [[1.5], [2.25]]
    assert features("x\n1,5\n2,25", decimal=",").tolist() == [[1.5], [2.25]]
    assert features("x\n1,5\n2,25", decimal=".").tolist() == [[1, 5], [2, 25]]
    assert features("id,2019,2020\n1,2,3", "id", skip_rows=1).tolist() == [[2, 3]]


def test_a_short_row_never_moves_the_label_among_the_features():
    with pytest.raises(FileFormatError, match="row 3 has 2 cells"):
        features("1,2,0\n3,4,1\n5,1", -1)
    assert features("a,b,kind\n1,2,\n3,4,", "kind").tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("first", [",,cow", "NA,NA,cow", "oops,,cat"])
def test_a_first_row_with_only_its_class_is_no_heading(first):
    with pytest.raises(FileFormatError, match="row 1, column 0"):
        features(f"{first}\n1,2,cat\n3,4,dog", -1)
    assert features("Pets\na,b,kind\n1,2,cat\n3,4,dog", "kind").tolist() == [[1, 2], [3, 4]]


def test_a_bad_row_does_not_lose_the_others():
    found = dict(numbered_rows(Table(), b"a,b\n1,2\n\n3,x\n5,6"))
    assert list(found) == [2, 4, 5]
    assert isinstance(found[4], FileFormatError)
    assert found[5].tolist() == [5, 6]


def test_classes_are_indices_or_names():
    text = b"1,cat\n2,0\n3,dog"
    assert examples(Table(1), text, 2, ["dog", "cat"])[1].tolist() == [[0, 1], [1, 0], [1, 0]]
    assert examples(Table(1), text, 1, ["dog", "cat"])[1].tolist() == [[1], [0], [0]]
    for cell in ("2", "-1", "0.5", "cow"):
        with pytest.raises(FileFormatError, match=f"row 1, column 1 .*: '{cell}' is no class"):
            examples(Table(1), f"1,{cell}".encode(), 2)


def test_the_columns_must_fit_the_model():
    with pytest.raises(ShapeError, match=r"3 columns, but the model takes 2.*label="):
        sized_for(Table(), (2,), ("features",)).arrays(b"1,2,0")
    with pytest.raises(ShapeError, match="rows of numbers"):
        sized_for(Table(), (2, 5), ("features", "time"))
    with pytest.raises(FileFormatError, match="no columns are named 'c'; the header has 'a', 'b'"):
        features("a,b\n1,2", "c")


@pytest.mark.parametrize("name", ["process.json", "process.yaml", "schema.json"])
@pytest.mark.parametrize("read", [Table().arrays, dl4j_import.describe])
def test_a_transform_process_is_recognised(name, read):
    kind = "Schema" if name == "schema.json" else "TransformProcess"
    with pytest.raises(UnsupportedError, match=f"DataVec {kind}, which is neither.*--process"):
        read(FOLDER / name)


def test_points_that_can_only_be_decimal_are_read():
    assert features("1.250,3\n2.500,4").tolist() == [[1.25, 3], [2.5, 4]]
    assert features("1.250\t0.5\n2\t4").tolist() == [[1.25, 0.5], [2, 4]]
    assert features("1\t12.900\n2\t950", decimal=",").tolist() == [[1, 12900], [2, 950]]


SPECTRA = "{},1.5,893.5,-0.25\n{},3.25,909.5,-0.5\n{},0.25,799.5,-0.75"


@pytest.mark.parametrize(
    ("header", "classes"),
    [("class,400,7,420", "121"), ("class,400,410,420", "aba"), ("0,1,2,3", "121")],
)
def test_a_header_of_numbers_is_not_taken_for_data(header, classes):
    text = f"{header}\n{SPECTRA.format(*classes)}"
    with pytest.raises(FileFormatError, match=r"--skip-rows 1 if it is a header, or 0"):
        features(text, 0)
    assert features(text, 0, skip_rows=1)[:, 0].tolist() == [1.5, 3.25, 0.25]
    assert len(features(text, 0, skip_rows=0)) == 4


def test_a_name_that_is_asked_for_shows_the_header():
    text = f"class,400,410,420\n{SPECTRA.format(1, 2, 1)}"
    assert features(text, "class")[:, 0].tolist() == [1.5, 3.25, 0.25]


@pytest.mark.parametrize("text", ["1,2,3\n4,5,6\n7,8,9", "1,2,3\n3,1,2\n0,4,3\n2,2,5"])
def test_an_ordinary_first_row_is_data(text):
    assert features(text)[0].tolist() == [1, 2, 3]


def test_a_message_counts_columns_as_the_settings_do():
    with pytest.raises(FileFormatError, match=r"row 2, column 1 \(counted from 0\)"):
        features("1,2,3\n4,x,6")
    assert features("1,2,3\n4,x,6", 1).tolist() == [[1, 3], [4, 6]]


def test_columns_are_taken_in_the_stated_order():
    text = "id,a,b,kind\nx1,1,2,cat\nx2,3,4,dog"
    assert features(text, columns=["B", 1]).tolist() == [[2, 1], [4, 3]]
    with pytest.raises(FileFormatError, match="column 1 is given as a label and as a feature"):
        features(text, "a", columns=["b", "a"])


def test_float64_is_kept():
    assert features("1700000001,1e39", dtype="float64").tolist() == [[1700000001, 1e39]]


def test_a_name_in_a_guessed_charset_is_not_matched_wrongly():
    data = "Größe,Höhe\n1,2\n3,4".encode("cp850")
    with pytest.raises(FileFormatError, match="--encoding"):
        features(data, "Höhe")
    assert features(data, "Höhe", encoding="cp850").tolist() == [[1], [3]]
    data, names = "1,猫\n2,狗".encode("gbk"), ["狗", "猫"]
    with pytest.raises(FileFormatError, match="--encoding"):
        examples(Table(1), data, 2, names)
    assert examples(Table(1, encoding="gbk"), data, 2, names)[1].tolist() == [[0, 1], [1, 0]]
