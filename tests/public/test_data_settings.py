"""The settings of the data, as flags and as keys."""

import re
import shlex
from pathlib import Path

import pytest

from dl4j_converters.loaders.sequences import Sequences
from dl4j_import import Images, ModelError, Table
from dl4j_import.api.data_way import way_of
from dl4j_import.api.toml_text import as_toml
from dl4j_import.cli.arguments import parse_arguments
from dl4j_import.migration.corrections import read_corrections


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def from_flags(line):
    return parse_arguments(["predict", "m.zip", "x", *shlex.split(line)]).stated


def from_toml(text, source="m.zip"):
    Path("dl4j-import.toml").write_text(text, encoding="utf-8")
    return read_corrections(Path(), None).by_source[source]


@pytest.mark.parametrize(
    ("flags", "lines", "loader"),
    [
        ("--loader table", 'loader = "table"', Table()),
        (
            "--image-shape 1,5,7 --crop",
            "image_shape = [1, 5, 7]\ncrop = true",
            Images(5, 7, 1, crop=True),
        ),
        (
            "--image-overload buffered_image",
            'image_overload = "buffered_image"',
            Images(overload="buffered_image"),
        ),
        (
            "--label-column 2:4 --columns a,0",
            'label_column = [2, 4]\ncolumns = ["a", 0]',
            Table((2, 4), columns=["a", 0]),
        ),
        (
            "--skip-rows 0 --window 6 --stride 2",
            "skip_rows = 0\nwindow = 6\nstride = 2",
            Sequences(skip_rows=0, window=6, stride=2),
        ),
    ],
)
def test_flags_and_keys_give_the_same_loader(flags, lines, loader):
    stated = from_toml(f'["m.zip"]\n{lines}')
    assert stated == from_flags(flags)
    assert way_of(stated, Path(), lambda: False).loader == loader


def test_a_setting_of_tables_and_sequences_follows_the_model():
    assert way_of({"skip_rows": 1}, Path(), lambda: True).loader == Sequences(skip_rows=1)


@pytest.mark.parametrize(
    ("flags", "lines", "words"),
    [
        ("--crop --skip-rows 1", "crop = true\nskip_rows = 1", "not a mixture"),
        ("--loader table --window 3", 'loader = "table"\nwindow = 3', "for the loader sequences"),
        ("--loader a.py:f --crop", 'loader = "a.py:f"\ncrop = true', "for the loader images"),
        ("--max-length 3", "max_length = 3", "need .*word.vectors"),
        ("--stride 3", "stride = 3", "needs .*window"),
        ("--threshold 50", "threshold = 50", "from 0 to 1"),
        ("--window 0", "window = true", "1"),
        ("--loader csv", 'loader = "csv"', "sentences"),
    ],
)
def test_both_doors_refuse_the_same_mistakes(flags, lines, words, capsys):
    with pytest.raises(ModelError, match=words):
        from_toml(f'["m.zip"]\n{lines}')
    with pytest.raises(SystemExit, match="2"):
        from_flags(flags)
    assert re.search(words, capsys.readouterr().err)


def test_labels_with_commas_are_names_unless_a_file_has_that_name():
    assert from_flags("""--labels 'cat, "dog, big",I/O'""")["labels"] == ("cat", "dog, big", "I/O")
    Path("cat,dog").write_text("a\nb")
    assert from_flags("--labels cat,dog")["labels"] == "cat,dog"


@pytest.mark.parametrize(("text", "words"), [("a,b.txt", "like a path"), ("a,,b", "is empty")])
def test_doubtful_labels_get_a_message(text, words, capsys):
    with pytest.raises(SystemExit, match="2"):
        from_flags(f"--labels {text}")
    assert words in capsys.readouterr().err


def test_a_correction_comes_back_from_its_toml():
    source = 'a "b"/\\m\x7f😀.zip'
    correction = {
        "input_shape": {"a b": (3, None)},
        "label_column": (0, "last"),
        "labels": ('x"\n', "é"),
        "normalizer": False,
        "threshold": 1e-05,
        "test_data": ("f", "l"),
    }
    text = as_toml(source, correction, {"threshold": "Main.java:7\nskip = true"})
    assert from_toml(text, source) == correction


def test_a_command_takes_the_models_entry_and_a_flag_wins():
    Path("repo/models").mkdir(parents=True)
    Path("repo/models/m.zip").touch()
    Path("repo/c.toml").write_text(
        '["models/m.zip"]\nnormalizer = false\nskip_rows = 2\nlabel_column = 1\n'
        'labels = "names.txt"\ntest_data = "test.csv"'
    )
    words = ["--corrections", "repo/c.toml", "--skip-rows", "0"]
    arguments, repo = (
        parse_arguments(["evaluate", "repo/models/m.zip", *words]),
        Path.cwd() / "repo",
    )
    assert arguments.stated == {
        "labels": str(repo / "names.txt"),
        "label_column": 1,
        "skip_rows": 0,
    }
    assert (arguments.data, arguments.options.normalize) == (repo / "test.csv", False)
    with pytest.raises(ModelError, match="has no entry"):
        parse_arguments(["evaluate", "other/models/m.zip", *words])


def test_what_a_loader_refuses_is_a_model_error():
    with pytest.raises(ModelError, match="align"):
        way_of({"window": 3, "align": "start"}, Path(), lambda: True)
