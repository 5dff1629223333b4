"""Files in a folder whose content alone would mislead."""

import pytest

from dl4j_converters.errors import ModelWarning
from dl4j_converters.loaders.folders import content_of, files_in, files_of_kind


def tables_in(folder):
    contents = {file: content_of(file) for file in files_in(folder)}
    return [file.name for file in files_of_kind(contents, "table")]


def test_a_table_that_begins_like_a_pnm_image_is_a_table(tmp_path):
    (tmp_path / "patients.tsv").write_text("P1\t54\t120\nP2\t61\t135\n")
    assert tables_in(tmp_path) == ["patients.tsv"]


@pytest.mark.parametrize("name", ["rows.csv~", "rows.csv.BAK", "rows.csv.orig"])
def test_a_backup_copy_is_named_and_not_read_again(name, tmp_path):
    for each in ("rows.csv", name):
        (tmp_path / each).write_text("1.5,2\n3,0.5\n")
    with pytest.warns(ModelWarning, match=f"{name} .a backup copy"):
        assert tables_in(tmp_path) == ["rows.csv"]


def test_a_file_with_one_number_is_no_table_unless_named_as_one(tmp_path):
    for name in ("VERSION", "row.csv"):
        (tmp_path / name).write_text("1.2\n")
    with pytest.warns(ModelWarning, match="VERSION .not a table"):
        assert tables_in(tmp_path) == ["row.csv"]
