"""A recording states `skip_rows`, so a later file with a header needs to be told the way out."""

import pytest

from dl4j_import import FileFormatError, Table


def test_a_header_below_the_stated_rows_gets_the_advice(tmp_path):
    (path := tmp_path / "new.csv").write_text("length,width\n5.1,3.5\n6.3,3.3\n")
    with pytest.raises(FileFormatError, match=r"'length' is no number; .*--skip-rows"):
        Table(skip_rows=0).arrays(path)


@pytest.mark.parametrize("text", ["x,3.5\n6.3,3.3\n", "5.1,3.5\nx,x\n"])
def test_a_damaged_row_does_not(tmp_path, text):
    (path := tmp_path / "new.csv").write_text(text)
    with pytest.raises(FileFormatError, match=r"'x' is no number$"):
        Table(skip_rows=0).arrays(path)
