"""The names of classes, and the zip's entries in which Java programs keep them."""

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.loaders.labels import read_labels
from dl4j_import import ChoiceError, FileFormatError, ShapeError
from dl4j_import.cli import main
from helpers import chain, dense, model_zip
from image_recordings import FOLDER_LABELS, RELEASES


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


@pytest.mark.parametrize(
    "text",
    [
        "cat,2\nant,0\nsea lion,1",
        'name;index\n"cat";3\n"ant";1\n"sea lion";2',
        '"2","cat"\n"0","ant"\n"1","sea lion"',
        "cat,2.0,checked\nant,0.0,checked\nsea lion,1.0,new",
        "2 cat\n0 ant\n1 sea lion",
        "cat 3\nant 1\nsea lion 2",
        "3. cat\n1. ant\n2. sea lion",
        "{cat=2, ant=0, sea lion=1}",
        "{2=cat, 0=ant, 1=sea lion}",
        "{2: 'cat',\n 0: 'ant',\n 1: 'sea lion'}",
        "#Saved by Java\n#in 2019\ncat=2\nant=0\nsea lion=1",
        '{"cat": 2, "ant": 0, "sea lion": 1}',
        '{"3": "cat", "1": "ant", "2": "sea lion"}',
    ],
)
def test_numbered_labels_are_matched_by_number(tmp_path, text):
    (file := tmp_path / "labels.txt").write_text(text)
    assert read_labels(file, 3) == ("ant", "sea lion", "cat")


@pytest.mark.parametrize(
    "labels",
    [
        ("class 1", "class 10", "class 2"),
        ("1 star", "2 stars", "3 stars"),
        ("Volvo 2007", "Audi 1994", "Fiat 2012"),
        ("2", "0", "1"),
        ("background", "1 euro", "2 cents"),
    ],
)
def test_a_number_may_be_part_of_a_name(tmp_path, labels):
    (file := tmp_path / "labels.txt").write_text("\n".join(labels))
    assert read_labels(file, 3) == labels


@pytest.mark.parametrize(
    "text",
    [
        '"x\nc",2\na,0\nb,1',
        "c,3\na,0\nb,1",
        "1 a\n1 b\n0 c",
        "2,c\n0,a\nb",
        "0,2\n1,0\n2,1",
        '{"a": 0, "b": 2, "c": 2}',
    ],
)
def test_numbers_that_give_no_one_order_are_refused(tmp_path, text):
    (file := tmp_path / "labels.txt").write_text(text)
    with pytest.raises(FileFormatError, match="list"):
        read_labels(file, 3)


def test_a_charset_is_not_guessed(tmp_path):
    (file := tmp_path / "labels.txt").write_bytes("圆形\n方形\n".encode("gbk"))
    with pytest.raises(FileFormatError, match="--encoding"):
        read_labels(file, 2)
    assert read_labels(file, 2, "gbk") == ("圆形", "方形")


def class_folders(root, names):
    for name in names:
        (root / name).mkdir()
        (root / name / "a.png").touch()
    return root


def test_folders_come_in_the_order_of_each_release(tmp_path):
    folder = class_folders(tmp_path, FOLDER_LABELS["folders"])
    whole_names = {"St": "St. Bernard", "v1.5": "v1.5.x"}
    for release, labels in FOLDER_LABELS["labels"].items():
        if labels == sorted(labels):
            expected = tuple(whole_names.get(label, label) for label in labels)
            assert read_labels(folder, releases=[release]) == expected
        else:
            with pytest.raises(FileFormatError, match=r"happened to meet.*--labels"):
                read_labels(folder, releases=[release])


def test_the_release_is_asked_for_only_where_the_order_depends_on_it(tmp_path):
    folder = class_folders(tmp_path, ["St. Bernard", "cat"])
    assert read_labels(folder, releases=RELEASES[3:]) == ("St. Bernard", "cat")
    with pytest.raises(ChoiceError, match="list the labels instead"):
        read_labels(folder, releases=["0.6.0", "0.7.0"])
    class_folders(folder, ["St Johns"])
    with pytest.raises(ChoiceError, match=r'(?s)alpha" +St\. Bernard, St J.*beta" +St Johns, St\.'):
        read_labels(folder, releases=["alpha", "beta"])
    class_folders(folder, ["St. Kitts"])
    with pytest.raises(FileFormatError, match="made one class"):
        read_labels(folder, releases=["0.9.1"])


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


@pytest.mark.parametrize("form", ["{1}_{0}", "{1}-{0}", "{1}.{0}", "{0} ({1})", "Class {1}: {0}"])
def test_numbers_in_any_other_form_must_be_in_order(tmp_path, form):
    lines = [form.format(name, number) for number, name in enumerate(["cat", "ant", "bee"])]
    (file := tmp_path / "labels.txt").write_text("\n".join(lines))
    assert read_labels(file, 3) == tuple(lines)
    file.write_text("\n".join([lines[1], lines[2], lines[0]]))
    with pytest.raises(FileFormatError, match="not that of their numbers"):
        read_labels(file, 3)
