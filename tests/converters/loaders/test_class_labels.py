"""The names of classes, and the zip's entries in which Java programs keep them."""

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.loaders.labels import read_labels
from dl4j_import import FileFormatError, ShapeError
from dl4j_import.cli import main
from helpers import chain, dense, model_zip


@pytest.mark.parametrize(
    "content",
    [
        "ant\nsea lion\ncafé".encode(),
        "\ufeffant \r\n\r\nsea lion\r\ncafé\r\n\r\n".encode(),
        "ant\nsea lion\ncafé\n".encode("utf-16"),
        'ant;\n"sea lion";\ncafé;\n;\n'.encode(),
        "ant,sea lion,café\n".encode(),
        "[ant, sea lion, café]".encode(),
        '["ant", "sea lion", "café"]'.encode(),
        "2,café\n0,ant\n1,sea lion".encode(),
    ],
)
def test_a_text_file_as_people_save_it(tmp_path, content):
    (file := tmp_path / "labels.txt").write_bytes(content)
    assert read_labels(file, 3) == ("ant", "sea lion", "café")


def test_a_label_may_hold_a_comma_or_be_a_number(tmp_path):
    (file := tmp_path / "labels.txt").write_text("tench, Tinca tinca\n10\n")
    assert read_labels(file, 2) == ("tench, Tinca tinca", "10")


def test_folders_with_a_file_come_in_javas_order(tmp_path):
    # Java compares UTF-16 units, so the emoji comes before the full-width letter.
    names = ("10", "2", "Dog", "_x", "ant", "cat", "\U0001f600", "\uff21")
    for name in (*reversed(names), ".git"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.png").touch()
    (tmp_path / "empty").mkdir()
    (tmp_path / "empty" / ".DS_Store").touch()
    (tmp_path / "notes.txt").touch()
    assert read_labels(tmp_path, 8) == names
    with pytest.raises(FileFormatError, match="no folder with a file"):
        read_labels(tmp_path / "cat")


def test_the_count_must_fit_the_output():
    assert read_labels(["no", "yes"], 1) == ("no", "yes")
    for count in (1, 2, 4):
        with pytest.raises(ShapeError, match=f"3 labels .* gives {count} scores"):
            read_labels(["a", "b", "c"], count)


def test_inspect_lists_extra_entries_without_opening_them(tmp_path, capsys):
    extra = {"objects/labels": b"\xac\xed\0\5 cut short", "objects/author": b""}
    (file := tmp_path / "m.zip").write_bytes(model_zip(chain(dense(2, 3)), np.ones(9), **extra))
    assert sorted(dl4j_import.describe(file).to_dict()["extra_entries"]) == ["author", "labels"]
    assert main(["inspect", str(file)]) == 0
    assert "labels" in capsys.readouterr().out.partition("Extra entries")[2]
