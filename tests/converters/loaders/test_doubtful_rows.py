"""Headers of numbers, rows of totals and orders of columns, which could pass unnoticed."""

import json

import numpy as np
import pytest

from dl4j_converters.loaders.columns import ColumnOrder
from dl4j_converters.loaders.normalizer_text import parse_normalizer
from dl4j_converters.loaders.table import in_order
from dl4j_import import FileFormatError, Sequences, Table

DOUBT = "can be a header or data"


def text_of(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("0,1\n34,170\n51,182\n29,165\n", None),
        ("0,1\n34,0\n251,1\n129,1\n", 1),
        ("0,1\n34,1.75\n51,1.5\n29,2.25\n", None),
        ("0,1\n34,cat\n51,dog\n29,cat\n", 1),
        (",0,1\n0,34,170\n1,51,182\n2,29,165\n", 0),
        ("0,1,2\n34,170,0\n51,182,1\n", 2),
        ("0\n" + text_of([[170 + 7 * at % 23] for at in range(12)]), None),
    ],
)
def test_the_column_numbers_of_pandas_are_not_data(text, label):
    with pytest.raises(FileFormatError, match=DOUBT):
        Table(label).arrays(text.encode())
    assert len(Table(label, skip_rows=1).arrays(text.encode())[0]) == text.count("\n") - 1


@pytest.mark.parametrize(
    "rows",
    [
        [[0, 1], [1, 0], [0, 0], [1, 1]],
        [[0, 1], [1, 300], [2, 90], [3, 4000]],
        [[0, 1], [0, 520], [3, 77], [90, 4]],
        [[0, 1], [10, 250], [20, 31], [30, 700]],
        [[0], *([7 * at % 23] for at in range(1, 20))],
    ],
)
def test_data_may_start_at_zero(rows):
    assert Table().arrays(text_of(rows).encode())[0].tolist() == rows


@pytest.mark.parametrize(
    ("odd", "others", "is_data"),
    [
        ("10,20,30,40", "", True),
        ("10,20,30,40", "10,20,30,40\n", False),
        ("10,20,30,40", "a,b,c,d\n", False),
        ("0,1,2,3", "", False),
    ],
)
def test_a_folder_shows_whether_its_files_have_headers(tmp_path, odd, others, is_data):
    values = np.random.default_rng(0).integers(100, size=(12, 20, 4))
    for index, rows in enumerate(values):
        (tmp_path / f"{index}.csv").write_text((others if index else f"{odd}\n") + text_of(rows))
    with pytest.raises(FileFormatError, match=DOUBT):
        Sequences().arrays((tmp_path / "0.csv").read_bytes())
    if is_data:
        steps = Sequences().arrays(tmp_path)[0][0].T
        assert steps.tolist() == [[10, 20, 30, 40], *values[0].tolist()]
    else:
        with pytest.raises(FileFormatError, match=DOUBT):
            Sequences().arrays(tmp_path)


def with_process(folder, first, step):
    columns = [first, {"Double": {"name": "a"}}, {"Double": {"name": "b"}}]
    tree = {"initialSchema": {"Schema": {"columns": columns}}, "actionList": [{"transform": step}]}
    (folder / "process.json").write_text(json.dumps(tree))
    return Table(process=folder / "process.json")


@pytest.mark.parametrize(
    "text",
    [
        b"id,a,b\nx,1,2\ny,3,4\nTotal,4,6\n",
        b"x,1,2\ny,3,4\nSUM:,4,6\n",
        b"b,note,id,a\n2,,x,1\n4,,y,3\n6,Total,z,4\n",
    ],
)
def test_totals_are_refused_though_a_process_removes_their_caption(tmp_path, text):
    step = {"RemoveColumnsTransform": {"columnsToRemove": ["id"]}}
    table = with_process(tmp_path, {"String": {"name": "id"}}, step)
    with pytest.raises(FileFormatError, match="holds totals"):
        table.arrays(text)
    assert table.arrays(text[: text.rindex(b"\n", 0, -1)])[0].tolist() == [[1, 2], [3, 4]]


def test_a_category_may_be_called_total(tmp_path):
    first = {"Categorical": {"name": "id", "stateNames": ["part", "total"]}}
    table = with_process(tmp_path, first, {"CategoricalToIntegerTransform": {"columnName": "id"}})
    assert table.arrays(b"part,1,2\npart,3,4\ntotal,4,6\n")[0][-1].tolist() == [1, 4, 6]


@pytest.mark.parametrize(("trained", "given"), [("", ""), ("a,b,c\n", ""), ("", "a,b,c\n")])
def test_a_scaler_that_moves_columns_needs_the_order_of_its_inputs(tmp_path, trained, given):
    (tmp_path / "train.csv").write_text(f"{trained}1.5,20,300\n2.5,10,700\n")

    def read(fitted, columns=None):
        names = parse_normalizer(f"min-max:train.csv,columns={fitted}", folder=tmp_path)._columns
        table = in_order(Table(columns=columns), ColumnOrder(names))
        return table.arrays(f"{given}2,15,400\n".encode())[0].tolist()

    with pytest.raises(FileFormatError, match=r"--columns \(columns=\), which is 0,1,2 if"):
        read("2+0+1")
    assert read("2+0+1", [2, 0, 1]) == [[400, 2, 15]]
    assert read("0+1+2") == [[2, 15, 400]]
