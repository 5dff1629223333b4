"""A table of many blocks reads as a short one does, and a scaler follows chosen columns."""

import numpy as np
import pytest

from dl4j_converters.loaders import rows, table, table_text
from dl4j_converters.loaders.normalizer_text import parse_normalizer
from table_rows import numbered_rows


@pytest.mark.parametrize("block", [1, 20, 1000])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_size_of_blocks_changes_nothing(monkeypatch, block, end):
    monkeypatch.setattr(rows, "_BLOCK_BYTES", block)
    monkeypatch.setattr(table_text, "_HELD_BYTES", block)
    lines = ["Sales", "note;a;b", f'"two{end}lines";1.250;2', "", "x;3,5;oops", "y;1.000,5;7"]
    text = end.join([*lines, "Total;1;9", ";;", ""])
    found = dict(numbered_rows(table.Table(columns=["b", "a"]), text.encode("utf-8-sig")))
    assert list(found) == [3, 5, 6, 7]
    assert [found[3].tolist(), found[6].tolist()] == [[2, 1250], [7, 1000.5]]
    assert "row 5, column 2 ('b')" in str(found[5])
    assert "row 7 holds totals" in str(found[7])


@pytest.mark.parametrize("header", ["", "a,b,c\n"])
def test_a_scaler_asks_for_columns_that_names_cannot_match(tmp_path, header):
    (tmp_path / "train.csv").write_text(f"{header}1.5,20,300\n2.5,10,700\n")
    with pytest.raises(ValueError, match=r"add ,columns=2\+0\+1 if"):
        parse_normalizer("min-max:train.csv", folder=tmp_path, columns=[2, 0, 1])
    text = "min-max:train.csv,columns=2+0+1"
    fitted = parse_normalizer(text, folder=tmp_path, columns=[2, 0, 1])
    np.testing.assert_array_equal(fitted._statistics[0], [[300, 1.5, 10], [700, 2.5, 20]])
