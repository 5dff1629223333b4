"""Data that can be read in two ways is read in the right one, or refused."""

import json
from pathlib import Path

import numpy as np
import pytest

from dl4j_converters.loaders import sequences_data
from dl4j_converters.loaders.normalizer_text import parse_normalizer
from dl4j_import import FileFormatError, ModelWarning, Pipeline, Sequences
from dl4j_import.cli.arguments import parse_arguments

SAMPLES = Path(__file__).parents[2] / "samples" / "sequences"
SERIES = "id,fee,sold\na,2,10\nb,-1,20\nc,6,30\nd,8,50\ne,4,70\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    columns = [{"String": {"name": "id"}}, *({"Double": {"name": x}} for x in ("fee", "sold"))]
    negative = {"DoubleColumnCondition": {"columnName": "fee", "op": "LessThan", "value": 0}}
    halve = {"columnName": "fee", "mathOp": "Divide", "scalar": 2.0}
    steps = [
        {"transform": {"RemoveColumnsTransform": {"columnsToRemove": ["id"]}}},
        {"filter": {"ConditionFilter": {"condition": negative}}},
        {"transform": {"DoubleMathOpTransform": halve}},
    ]
    tree = {"initialSchema": {"Schema": {"columns": columns}}, "actionList": steps}
    Path("process.json").write_text(json.dumps(tree))
    Path("series.csv").write_text(SERIES)


def test_a_sequence_goes_through_its_process():
    loader = Sequences("sold", process="process.json")
    with pytest.warns(ModelWarning, match="filters out 1 of 5 rows: 3"):
        ((steps, targets),) = sequences_data.labelled(loader, [("series.csv", None)], None)
    assert steps.tolist() == [[1], [3], [4], [2]]
    assert targets.tolist() == [[10], [30], [50], [70]]


@pytest.mark.filterwarnings("ignore:.*the process filters out")
def test_windows_and_their_scaler_go_through_the_process():
    loader = Sequences("sold", process="process.json", window=2)
    pairs = sequences_data.labelled(loader, [("series.csv", None)], None)
    assert [(steps.tolist(), target.tolist()) for steps, target in pairs] == [
        ([[1, 10], [3, 30]], [[50]]),
        ([[3, 30], [4, 50]], [[70]]),
    ]
    assert loader.arrays("series.csv")[0][-1].tolist() == [[4, 2], [50, 70]]
    text = "min-max:series.csv,process=process.json,label=sold,window=2,fit_labels=true"
    features, labels = parse_normalizer(text)._statistics
    np.testing.assert_array_equal(features, [[1, 10], [4, 50]])
    np.testing.assert_array_equal(labels, [[50], [70]])


@pytest.mark.filterwarnings("ignore:.*the process filters out")
def test_a_scalers_data_must_say_whether_it_goes_through_the_process(capsys):
    def fitted(more):
        scaler = f"min-max:series.csv,columns=fee{more}"
        flags = ["--process", "process.json", "--normalizer", scaler]
        return parse_arguments(["predict", "model.zip", "series.csv", *flags]).normalize

    with pytest.raises(SystemExit):
        fitted("")
    assert "add ,process=process.json if it holds raw rows" in capsys.readouterr().err
    np.testing.assert_array_equal(fitted(",process=process.json")._statistics[0], [[1], [4]])
    np.testing.assert_array_equal(fitted(",processed=true")._statistics[0], [[-1], [8]])


def test_a_folder_of_labels_is_not_forecast():
    for folder in map(Path, ("steps", "targets")):
        folder.mkdir()
        (folder / "0.csv").write_text("1\n5\n2\n7\n")
    with pytest.raises(FileFormatError, match="targets can hold labels, or more series"):
        sequences_data.label_sources(Sequences(window=2), ("steps", "targets"))


@pytest.mark.long
def test_a_classifiers_windows_have_the_class_of_their_folder():
    for name, rows in zip("abcd", (3, 4, 6, 5), strict=True):
        Path("data", name).mkdir(parents=True)
        np.savetxt(f"data/{name}/0.csv", np.random.default_rng(rows).normal(size=(rows, 3)))
    pipeline = Pipeline(SAMPLES / "model.zip", loader=Sequences(window=3), labels=list("dcba"))
    assert pipeline.evaluate("data").confusion.sum(axis=1).tolist() == [3, 4, 2, 1]


def test_a_row_of_totals_is_no_step():
    loader = Sequences(columns=["fee", "sold"], window=2)
    with pytest.raises(FileFormatError, match="row 7 holds totals"):
        loader.arrays(f"{SERIES}Total:,19,180\n".encode())
    assert loader.arrays(b"id,fee,sold\nsum,1,2\nmean,3,4\nsum,5,6\n")[0].shape == (2, 2, 2)
