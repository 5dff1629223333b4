"""Sequences against DataVec's own batches, and from files as people save them."""

import numpy as np
import pytest

from dl4j_converters.errors import (
    ChoiceError,
    FileFormatError,
    ModelError,
    ModelWarning,
    ShapeError,
)
from dl4j_converters.loaders import sequences_data
from dl4j_converters.loaders.base import sized_for
from dl4j_converters.loaders.sequences import Sequences, blocks_in
from sequences_recorded import CASES, data_of, recorded, unpacked
from table_rows import singly


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return unpacked(tmp_path_factory.mktemp("sequences"))


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def pairs_of(loader, data, outputs):
    sources = sequences_data.label_sources(loader, data)
    return sequences_data.labelled(loader, sources, sequences_data.Outputs(outputs))


def listed(loader, data, outputs):
    return [(x.tolist(), y.tolist()) for x, y in pairs_of(loader, data, outputs)]


@pytest.mark.parametrize("case", CASES)
def test_batches_are_datavecs(root, case):
    loader, _, outputs = CASES[case]
    pairs = pairs_of(loader, data_of(root, case), outputs)
    assert len(pairs) == 12
    for index in range(3):
        arrays, (labels, mask) = sequences_data.aligned(loader, pairs[5 * index : 5 * index + 5])
        ours = (*arrays, labels.transpose(0, 2, 1), mask)
        for name, array in zip(("features", "mask", "labels", "label_mask"), ours, strict=True):
            theirs = recorded(root, case, f"{name}_{index}")
            np.testing.assert_array_equal(array, 1 if theirs is None else theirs, name)


def test_arrays_of_a_labelled_folder_are_its_features_in_numeric_order(root):
    features, mask = Sequences().arrays(root / "files")
    assert len(features) == 12
    np.testing.assert_array_equal(features[5:10], recorded(root, "end", "features_1"))
    np.testing.assert_array_equal(mask[5:10], recorded(root, "end", "mask_1"))


@pytest.mark.parametrize(
    ("shape", "axes", "expected"),
    [((None, 1), ("time", "features"), [[[3], [5]]]), ((None,), ("time",), [[3, 5]])],
)
def test_the_axes_are_the_models(shape, axes, expected):
    assert sized_for(Sequences(), shape, axes).arrays(b"3\n5\n")[0].tolist() == expected


def test_a_spreadsheets_file_gives_the_clean_files_arrays():
    saved = "\ufeffRecording 7\r\nX;Y\r\n1,5;2\r\n;\r\n-3;4,25\r\n\r\n".encode()
    assert Sequences().arrays(saved)[0].tolist() == [[[1.5, -3], [2, 4.25]]]


@pytest.mark.parametrize(
    ("features", "labels"),
    [
        (("features/2.csv", "features/10.csv"), ("labels/2.TXT", "labels/10.TXT")),
        (("Features/x_2.csv", "Features/x_10.csv"), ("Labels/y_02.csv", "Labels/y_10.csv")),
        (("features/ann.csv", "features/bob.csv"), ("labels/Ann.csv", "labels/bob.csv")),
        (("features/2", "features/10"), ("labels/2", "labels/10")),
    ],
)
def test_files_are_paired_by_name_or_number(tmp_path, features, labels):
    written(tmp_path, dict(zip((*features, *labels), ("7\n8\n", "9\n", "1", "0"), strict=True)))
    assert listed(Sequences(), tmp_path, 2) == [([[7], [8]], [[0, 1]]), ([[9]], [[1, 0]])]


@pytest.mark.parametrize(
    ("labels", "named"),
    [
        (["0.csv"], r"1\.csv"),
        (["0.csv", "2.csv"], r"2\.csv"),
        (["0.csv", "1.csv", "1.txt"], r"1\."),
    ],
)
def test_files_are_never_paired_by_position(tmp_path, labels, named):
    files = ["features/0.csv", "features/1.csv", *(f"labels/{name}" for name in labels)]
    with pytest.raises(FileFormatError, match=f"no partner: .*{named}"):
        pairs_of(Sequences(), written(tmp_path, dict.fromkeys(files, "1\n")), 2)


def test_backups_and_notes_are_left_out_by_name(tmp_path):
    written(tmp_path, {"0.csv": "1\n2\n", "0.csv~": "1\n2\n", "README.md": "Two gestures."})
    with pytest.warns(ModelWarning, match="left out"):
        assert len(Sequences().arrays(tmp_path)[0]) == 1


@pytest.mark.parametrize("labels", ["1\n", "class\n1\n", "0\n1\n"])
def test_a_label_file_may_lack_the_skipped_row(tmp_path, labels):
    written(tmp_path, {"features/0.csv": "0\n7\n8\n9\n", "labels/0.csv": labels})
    assert listed(Sequences(skip_rows=1), tmp_path, 2) == [([[7], [8], [9]], [[0, 1]])]


@pytest.mark.parametrize(
    ("loader", "labels", "message"),
    [
        (Sequences(), "3\n", r"labels.0\.csv: 3 is no class; expected 0 to 2"),
        (Sequences(), "1.5\n", "1.5 is no class"),
        (Sequences(), "1,0\n", "2 label columns, but the model gives 3"),
        (Sequences(align="equal"), "1\n", "2 steps, but 1 rows of labels; pass --align"),
        (Sequences(0), "1\n", "a label column is named too"),
    ],
)
def test_labels_that_do_not_fit_are_refused(tmp_path, loader, labels, message):
    written(tmp_path, {"features/0.csv": "1,2\n3,4\n", "labels/0.csv": labels})
    with pytest.raises(ModelError, match=message):
        pairs_of(loader, tmp_path, 3)


def test_files_without_labels_are_refused(root):
    with pytest.raises(FileFormatError, match="the sequences have no labels"):
        pairs_of(Sequences(), root / "inline", 4)


def test_files_of_unlike_width_are_refused():
    with pytest.raises(ShapeError, match="1 columns, but the files before it have 2"):
        Sequences().arrays([b"1,2\n", b"3\n"])


@pytest.mark.parametrize("label", [None, 0, (0, 0)])
def test_a_series_of_one_column_forecasts_itself(label):
    found = listed(Sequences(label, window=2), [b"5\n6\n7\n8\n"], 1)
    assert found == [([[5], [6]], [[7]]), ([[6], [7]], [[8]])]


def test_a_class_in_the_windows_own_row_is_no_feature():
    found = listed(Sequences(1, window=2, horizon=0), [b"5,0\n6,1\n7,0\n"], 2)
    assert found == [([[5], [6]], [[0, 1]]), ([[6], [7]], [[1, 0]])]


def test_no_window_spans_a_bad_row():
    found = dict(singly(blocks_in(Sequences(window=2, stride=2), b"x\n1\n2\n3\nNA\n5\n6\n7\n")))
    assert list(found) == [":2-3", ":5", ":6-7"]
    assert "row 5" in str(found[":5"])
    assert found[":6-7"].tolist() == [[5], [6]]


def test_a_short_table_is_refused():
    with pytest.raises(FileFormatError, match="2 rows, but a window takes 3"):
        Sequences(window=3).arrays(b"1\n2\n")
    with pytest.raises(FileFormatError, match="3 rows, but a window and its target take 5"):
        pairs_of(Sequences(window=3, horizon=2), [b"1\n2\n3\n"], 1)


@pytest.mark.parametrize(
    "settings",
    [
        {"window": 0},
        {"window": 2.0},
        {"stride": 2},
        {"align": "middle"},
        {"window": 2, "horizon": -1},
    ],
)
def test_wrong_settings_are_refused(settings):
    with pytest.raises(ValueError, match=list(settings)[-1]):
        Sequences(**settings)


def test_files_with_their_columns_in_two_orders_are_asked_about():
    with pytest.raises(ChoiceError, match="another order"):
        Sequences().arrays([b"x,y\n1,2\n", b"y,x\n2,1\n"])
