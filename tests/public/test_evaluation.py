"""Evaluations, against the figures of the real DL4J."""

import json

import numpy as np
import pytest

from dl4j_import import ChoiceError, ModelError, RegressionEvaluation
from dl4j_import.cli import main
from dl4j_import.models.facts import Facts
from dl4j_import.pipeline.evaluation import evaluated
from helpers import ROOT

RECORDED = json.loads((ROOT / "tests/data/evaluations.json").read_text())
FIGURES, LATEST = RECORDED["figures"], "1.0.0-M2.1"
JAVA_NAMES = {
    "meanSquaredError": "mse",
    "meanAbsoluteError": "mae",
    "rootMeanSquaredError": "rmse",
    "relativeSquaredError": "rse",
    "correlationR2": "correlation",
    "rSquared": "r2",
}


def measured(name, *releases):
    kind, threshold, *texts = RECORDED["cases"][name]
    targets, scores = (np.array([r.split(",") for r in t.split(";")], np.float32) for t in texts)
    batches = [(scores[i : i + 3], targets[i : i + 3]) for i in range(0, len(scores), 3)]
    facts = Facts(releases, activation="sigmoid" if kind == "Evaluation" else None)
    return evaluated(batches, facts, None, threshold)


@pytest.mark.parametrize("release", FIGURES)
def test_figures_are_those_of_the_release(release):
    for name, figures in FIGURES[release].items():
        result = measured(name, release)
        for figure, text in figures.items():
            ours = np.array(getattr(result, JAVA_NAMES.get(figure, figure)))
            # These releases put a single score's true classes in the columns.
            if (name, figure) == ("sigmoid", "confusion") and release <= "0.8.0":
                ours = ours.T
            expected = list(map(float, text.split()))
            np.testing.assert_allclose(ours.ravel(), expected, 1e-5, err_msg=f"{name} {figure}")


def test_the_release_is_asked_for_only_where_the_figures_differ():
    assert measured("three", "0.9.1", LATEST) == measured("three", LATEST)
    with pytest.raises(ChoiceError, match=r"precision 0\.7000(.|\n)*precision 0\.8000"):
        measured("two", "0.9.1", LATEST)


def test_json_has_no_nan_and_no_infinity():
    assert measured("constant", LATEST).to_dict()["r2"][:2] == [None, None]
    assert measured("all-wrong", LATEST).to_dict()["f1"] is None


def test_large_values_lose_no_precision():
    targets = 1e9 + np.array([[1.0], [2], [3], [6]])
    result = evaluated([(targets + 1, targets)], Facts(), None, None)
    assert result.r2 == pytest.approx([1 - 4 / 14])


def test_one_score_is_a_class_only_for_a_sigmoid_and_labels_of_0_and_1():
    scores, classes = np.array([[0.2], [0.9]]), np.array([[0.0], [1]])
    for activation, targets in ((None, classes), ("sigmoid", classes / 2)):
        result = evaluated([(scores, targets)], Facts(activation=activation), None, None)
        assert isinstance(result, RegressionEvaluation)
    with pytest.raises(ModelError, match="not all 0 or 1"):
        evaluated([(scores, classes / 2)], Facts(), None, 0.3)


def test_nan_is_refused():
    with pytest.raises(ModelError, match="NaN for example or step 2"):
        evaluated([(np.array([[1, 0], [np.nan, 0]]), np.eye(2))], Facts(), None, None)


@pytest.mark.parametrize(
    ("count", "shown"), [(3, "kind 2\nkind 0"), (12, "11 kind 11"), (900, "commonest")]
)
def test_any_number_of_classes_fits_a_screen(count, shown):
    targets, labels = np.eye(count), [f"kind {index}" for index in range(count)]
    text = str(evaluated([(np.roll(targets, 1, 0), targets)], Facts((LATEST,)), labels, None))
    assert shown in text
    assert len(text.splitlines()) < 60
    assert max(map(len, text.splitlines())) <= 100


def test_the_command_counts_what_dl4j_predicted(capsys):
    folder = ROOT / "samples/table"
    actual = np.loadtxt(folder / "data.csv", delimiter=",", usecols=2, dtype=int)
    expected = np.zeros((3, 3), int)
    np.add.at(expected, (actual, np.load(folder / "scores.npy").argmax(axis=1)), 1)
    words = ["evaluate", str(folder / "model.zip"), str(folder / "data.csv"), "--json"]
    assert main([*words, "--label-column", "2", "--batch-size", "5"]) == 0
    assert json.loads(capsys.readouterr().out)["confusion"] == expected.tolist()
    assert main(words) == 1
    assert "--label-column" in capsys.readouterr().err
