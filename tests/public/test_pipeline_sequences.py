"""Sequence files and windows through a pipeline, against DL4J's outputs and training."""

import json
import zipfile

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.loaders.normalizer_text import parse_normalizer
from dl4j_import import ChoiceError, Pipeline, Sequences, UnsupportedError
from dl4j_import.cli import main
from dl4j_import.pipeline import feed_of, training
from sequences_recorded import CASES, data_of, recorded, unpacked


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return unpacked(tmp_path_factory.mktemp("sequences"))


def zip_of(root, case):
    return root / "recorded" / case / "model.zip"


def last_real_steps(root, case):
    outputs, mask = recorded(root, case, "before"), recorded(root, case, "mask_0")
    return outputs[range(5), :, -1 if mask is None else mask.sum(1).astype(int) - 1]


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=2e-5, atol=1e-5)


@pytest.mark.long
@pytest.mark.parametrize(
    "case", ["end", "pooled", "uneven_end", "class_column", "windows_end", "windows_equal"]
)
def test_an_epoch_takes_javas_steps(root, case):
    pipeline = Pipeline(zip_of(root, case), loader=CASES[case][0])
    data = pipeline.dataset(data_of(root, case), batch_size=5, shuffle=False)
    pipeline.model.fit(data, verbose=0, shuffle=False)
    after = recorded(root, case, "after")
    assert not np.allclose(after, recorded(root, case, "before"), rtol=1e-3)
    assert_close(pipeline.model(next(iter(data))[0]), after)


@pytest.mark.long
def test_predict_needs_no_flag_for_the_loader(root, capsys):
    assert main(["predict", str(zip_of(root, "end")), str(root / "files"), "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    folder = root / "files" / "features"
    assert [row["input"] for row in rows] == [str(folder / f"{n}.csv") for n in range(12)]
    assert_close([row["scores"] for row in rows[:5]], last_real_steps(root, "end"))


@pytest.mark.long
def test_forecasts_are_in_the_datas_units_up_to_the_last_row(root):
    pipeline = Pipeline(zip_of(root, "windows_end"), loader=CASES["windows_end"][0])
    results = pipeline.predict(root / "series.csv")
    assert [each.input.rpartition(":")[2] for each in (results[0], results[-1])] == ["2-5", "38-41"]
    assert_close([each.scores for each in results[:5]], last_real_steps(root, "windows_end"))


@pytest.mark.long
def test_a_model_without_a_mask_is_scored_but_not_trained_on_padding(root):
    pipeline = Pipeline(zip_of(root, "pooled"), masks=False)
    with pytest.raises(UnsupportedError, match="takes no mask"):
        pipeline.batches(root / "files")
    feed = feed_of(pipeline)
    found = training.examples(feed, pipeline.loader, None, root / "files", None)
    scores = np.concatenate([scores for scores, _ in training.scored(feed, found, 5)])
    assert_close(scores[:5], recorded(root, "pooled", "before"))


@pytest.mark.long
def test_an_evaluation_counts_each_labelled_step_once(root):
    pipeline = Pipeline(zip_of(root, "class_column"), loader=Sequences(1))
    files = [root / "inline" / f"{number}.csv" for number in range(5)]
    outputs, labels, mask = (
        recorded(root, "class_column", name) for name in ("before", "labels_0", "label_mask_0")
    )
    expected = np.zeros((4, 4))
    np.add.at(expected, (labels.argmax(1)[mask > 0], outputs.argmax(1)[mask > 0]), 1)
    np.testing.assert_array_equal(pipeline.evaluate(files, batch_size=2).confusion, expected)


@pytest.mark.long
def test_class_folders_and_a_function_give_datavecs_batch(root, tmp_path):
    files = [root / "files" / "features" / f"{number}.csv" for number in range(5)]
    classes = [int((root / "files" / "labels" / file.name).read_text()) for file in files]
    for file, number in zip(files, classes, strict=True):
        (tmp_path / "abcd"[number]).mkdir(exist_ok=True)
        (tmp_path / "abcd"[number] / file.name).write_bytes(file.read_bytes())

    def read(file):
        return np.loadtxt(file, delimiter=",").T[None]

    names = ("features_0", "mask_0", "labels_0", "label_mask_0")
    order = np.argsort(classes, kind="stable")
    for loader in (Sequences(), read):
        pipeline = Pipeline(zip_of(root, "end"), loader=loader, labels=list("abcd"), masks=True)
        ((inputs, *labels),) = pipeline.batches(tmp_path, shuffle=False)
        for ours, name in zip((*inputs, *labels), names, strict=True):
            np.testing.assert_array_equal(ours, recorded(root, "end", name)[order])
    assert_close([each.scores for each in pipeline.predict(files)], last_real_steps(root, "end"))


@pytest.mark.long
@pytest.mark.parametrize(
    ("case", "text"),
    [
        ("end", "standardize:files"),
        ("target_columns", "standardize:inline,label=2:3,fit_labels=true"),
        (
            "windows_end",
            "standardize:series.csv,label=sold,columns=warmth+sold,window=4,horizon=2,stride=3,"
            "fit_labels=true",
        ),
    ],
)
def test_a_stated_scaler_is_the_one_that_java_fitted(root, case, text):
    scaler = parse_normalizer(text, folder=root)
    with pytest.warns(dl4j_import.ModelWarning, match="a normalizer of its own"):
        model = dl4j_import.load(zip_of(root, case), normalize=scaler)
    outputs, mask = model(recorded(root, case, "features_0")), recorded(root, case, "mask_0")
    kept = 1 if mask is None else mask[:, None]
    assert_close(outputs * kept, recorded(root, case, "before") * kept)


def test_the_scaling_is_asked_for(root, tmp_path):
    with (
        zipfile.ZipFile(zip_of(root, "end")) as whole,
        zipfile.ZipFile(tmp_path / "bare.zip", "w") as bare,
    ):
        for name in ("configuration.json", "coefficients.bin"):
            bare.writestr(name, whole.read(name))
    with pytest.raises(ChoiceError, match="How was the data scaled") as raised:
        Pipeline(tmp_path / "bare.zip")
    assert "standardize" in str(raised.value)
    assert "pixels" not in str(raised.value)
