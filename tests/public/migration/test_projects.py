"""A generated project predicts and trains as Java did, without the model's file."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.network import registry
from dl4j_import.cli import main
from doc_examples import blocks
from helpers import ROOT
from migrations import X, network, run, saved
from projects import assert_takes_recorded_steps, run_its_test, run_script, write_project
from recorded import DATA
from saved_files import SAVED
from trained import Trained
from worked_examples import sampler

TABLE, TEXT = ROOT / "samples" / "table", ROOT / "samples" / "text"
ROWS = 'loader = "table"\nlabel_column = 3\nnormalizer = false\n'


def migrated(repo, lines="", source="m.zip", **options):
    corrections = repo / "dl4j-import.toml"
    corrections.write_text(f'["{source}"]\n{lines}', encoding="utf-8")
    (model,) = run(repo, formats="project", corrections=corrections, **options).models
    assert model.outputs, model.errors
    return repo / "out" / model.outputs[0]


def answers(capsys, project, *inputs):
    capsys.readouterr()
    assert run_script(project, "predict", *inputs, "--json") is None
    return json.loads(capsys.readouterr().out)


def assert_scores(rows, expected):
    np.testing.assert_allclose([row["scores"] for row in rows], expected, rtol=0, atol=1e-5)


def labelled_rows(value=0.5):
    np.savetxt("rows.csv", [[*X[0], 0], [value, 2, -3, 1]], delimiter=",")
    return "rows.csv"


@pytest.mark.long
def test_a_table_project_predicts_and_takes_javas_steps(repo, capsys):
    shutil.copy(TABLE / "model.zip", repo / "m.zip")
    data = shutil.copy(TABLE / "data.csv", repo)
    lines = 'label_column = 2\nnormalizer = true\ntraining_data = "data.csv"\nbatch_size = 4'
    project = migrated(repo, lines)
    capsys.readouterr()
    main(["predict", str(repo / "m.zip"), data, "--label-column", "2", "--json"])
    printed = json.loads(capsys.readouterr().out)
    (repo / "m.zip").unlink()
    assert answers(capsys, project, data) == printed
    assert_scores(printed, np.load(TABLE / "scores.npy"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(repo)
        assert run_script(project, "train") is None
    trained = np.load(DATA / "raw_models/table/trained_scores.npy")
    assert_scores(answers(capsys, project, data), trained)
    run_its_test(project)
    for file in project.rglob("*.*"):
        assert str(repo).encode() not in file.read_bytes()


@pytest.mark.long
def test_a_sequence_project_takes_javas_steps(repo, tmp_path, capsys):
    data = tmp_path / "recorded sequences"
    shutil.unpack_archive(DATA / "sequences.zip", data)
    shutil.copy(data / "recorded/end/model.zip", repo / "m.zip")
    project = migrated(repo, 'loader = "sequences"\nnormalizer = true')
    (repo / "m.zip").unlink()
    assert_trains_on_sequences(project, data, capsys)


def assert_trains_on_sequences(project, data, capsys):
    files = [data / f"files/features/{n}.csv" for n in range(5)]
    before, after, is_last = (
        np.load(data / f"recorded/end/{name}.npy") for name in ("before", "after", "label_mask_0")
    )
    assert_scores(answers(capsys, project, *files), before.swapaxes(1, 2)[is_last == 1])
    assert run_script(project, "train", data / "files", "--batch-size", 5) is None
    assert_scores(answers(capsys, project, *files), after.swapaxes(1, 2)[is_last == 1])


@pytest.mark.long
@pytest.mark.parametrize("name", ["schedule_map_epoch", "loss_center", "loss_several_outputs_l2"])
def test_what_stock_keras_lacks_is_trained_as_in_java(name, tmp_path):
    assert_takes_recorded_steps(Trained.named(name), tmp_path)


@pytest.mark.long
def test_a_model_that_samples_passes_its_own_test(tmp_path):
    with pytest.warns(dl4j_import.ModelWarning, match="draws random numbers"):
        project = write_project(sampler(), tmp_path / "m.project")
    run_its_test(project)


@pytest.mark.long
def test_images_are_flattened_for_a_flat_input(repo, capsys):
    shapes = ROOT / "samples" / "shapes"
    shutil.copy(shapes / "model.zip", repo / "m.zip")
    shutil.copy(shapes / "classes.txt", repo)
    project = migrated(repo, 'loader = "images"\nnormalizer = "image"\nlabels = "classes.txt"')
    rows = answers(capsys, project, shapes / "pictures/cross")
    assert [row["label"] for row in rows] == ["cross"] * 3


@pytest.mark.long
def test_an_edited_decide_is_printed_whatever_it_returns(repo, capsys):
    expected = saved(repo / "m.zip", 0)
    project = migrated(repo, ROWS + 'labels = ["a", "b"]')
    script, best = project / "predict.py", int(expected.argmax())
    original, rows = script.read_text(), labelled_rows()
    for answer, columns in {
        "prediction.to_dict()": ["ab"[best]],
        "prediction.to_dict() | {'action': 'review'}": ["ab"[best], "review"],
        "'unsure'": ["unsure"],
        "{'best': prediction.scores.argmax()}": [str(best)],
    }.items():
        script.write_text(original.replace("prediction.to_dict()", answer))
        capsys.readouterr()
        assert run_script(project, "predict", rows) is None
        assert capsys.readouterr().out.splitlines()[0].split("\t")[1:] == columns
    assert answers(capsys, project, rows)[0] == {"best": best}


def test_an_unknown_way_fails_and_says_why(repo):
    saved(repo / "m.zip", 0)
    project = migrated(repo)
    for script in ("predict", "train"):
        assert re.search("not ready.*`prepare`", run_script(project, script, labelled_rows()))


@pytest.mark.long
def test_an_untrained_model_predicts_only_after_training(repo, capsys):
    dl4j_import.write(network(), repo / "m.json")
    project = migrated(repo, ROWS, "m.json")
    assert run_script(project, "train", labelled_rows(), "--epochs", 0) is None
    assert "Run train.py first" in run_script(project, "predict", "rows.csv")
    assert run_script(project, "train", "rows.csv", "--epochs", 30) is None
    assert [np.argmax(row["scores"]) for row in answers(capsys, project, "rows.csv")] == [0, 1]


@pytest.mark.long
def test_a_failed_or_stopped_epoch_leaves_the_weights(repo, monkeypatch):
    saved(repo / "m.zip", 0)
    project = migrated(repo, ROWS)
    assert run_script(project, "train", labelled_rows()) is None
    files = {path: path.read_bytes() for path in project.glob("*.h5*")}
    np.savez("bad.npz", input_0=X * np.nan, label_0=[[0.0, 1.0]])
    assert "not finite" in run_script(project, "train", "bad.npz")

    def interrupt(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr("os.fsync", interrupt)
    assert "Stopped" in run_script(project, "train", "rows.csv")
    assert {path: path.read_bytes() for path in project.glob("*.h5*")} == files


@pytest.mark.long
def test_data_that_cannot_be_paired_up_trains_nothing(repo):
    saved(repo / "m.zip", 0)
    project, rows = migrated(repo, ROWS), labelled_rows()
    np.savez("unequal.npz", input_0=X, label_0=np.eye(2))
    np.savez("misnamed.npz", input_0=X, label_0=[[0.0, 1.0]], masks=[[0.0]])
    assert "unequal numbers" in run_script(project, "train", "unequal.npz", "--batch-size", 1)
    assert "name the arrays" in run_script(project, "train", "misnamed.npz")
    assert "one file" in run_script(project, "train", rows, rows)
    assert not (project / "trained.h5").exists()


@pytest.mark.long
def test_a_model_whose_training_is_not_carried_over_says_so(tmp_path):
    with pytest.warns(dl4j_import.ModelWarning, match="not carried over"):
        project = write_project(Trained.named("schedule_ramp").load(), tmp_path / "m.project")
    assert "not carried over" in run_script(project, "train", "rows.csv")


@pytest.mark.long
def test_a_later_run_replaces_a_used_project_and_spares_a_trained_one(repo, capsys):
    saved(repo / "m.zip", 0)
    project = migrated(repo, ROWS)
    (project / "__pycache__").mkdir()
    (project / "__pycache__/network.pyc").write_bytes(b"compiled")
    expected = saved(repo / "m.zip", 1)
    assert_scores(answers(capsys, migrated(repo, ROWS), labelled_rows())[:1], expected)
    assert run_script(project, "train", "rows.csv") is None
    trained = answers(capsys, project, "rows.csv")
    saved(repo / "m.zip", 2)
    assert "has been changed" in run(repo, formats="project").models[0].errors[0]
    run(repo, formats="keras")
    assert answers(capsys, project, "rows.csv") == trained


def test_users_text_stays_text_and_a_function_is_copied(repo, capsys):
    labels = ['"""+exit(3)#{{ 7 * 7 }}', "<b>é\\`"]
    expected = saved(repo / "m.zip", 0)
    (repo / "json.py").write_text(
        "import numpy as np\n\n\ndef prepare(path):\n    return np.load(path) / 2\n"
    )
    lines = f'loader = "json.py:prepare"\nnormalizer = false\nlabels = {json.dumps(labels)}'
    project = migrated(repo, lines)
    (repo / "json.py").unlink()
    np.save("doubled.npy", 2 * X)
    rows = answers(capsys, project, "doubled.npy")
    assert_scores(rows, expected)
    assert rows[0]["label"] == labels[expected.argmax()]
    assert "<b>" not in (project / "README.md").read_text(encoding="utf-8")


@pytest.mark.long
def test_word_vectors_are_copied(repo, capsys):
    shutil.copy(TEXT / "model.zip", repo / "m.zip")
    shutil.copy(TEXT / "vectors.txt", repo)
    project = migrated(
        repo, 'word_vectors = "vectors.txt"\nmax_length = 8\npreprocessor = "common"'
    )
    (repo / "vectors.txt").unlink()
    assert_scores(answers(capsys, project, TEXT / "sentences.txt"), np.load(TEXT / "scores.npy"))


@pytest.mark.long
def test_a_plugins_layer_is_copied(repo, monkeypatch):
    monkeypatch.setattr(registry, "_classes", dict(registry._classes))
    blend = ROOT / "samples" / "blend"
    shutil.copy(blend / "model.zip", repo / "m.zip")
    guide = blocks(ROOT / "docs/guides/custom-vertex.md")
    (repo / "blend.py").write_text([b for b in guide if "blend_plugin.py" in b.info][-1].content)
    project = migrated(repo, 'plugin = "blend.py"')
    (repo / "blend.py").unlink()
    x, y = (np.load(blend / name) for name in ("input.npy", "dl4j_output.npy"))
    np.savez(project / "cases/java.npz", input_0=x, output_0=y, tolerance=1e-5)
    run_its_test(project)
    np.savez(project / "cases/wrong.npz", input_0=x, output_0=y * 1.001, tolerance=1e-5)
    with pytest.raises(AssertionError):
        run_its_test(project)


@pytest.mark.long
def test_the_requirements_bring_the_package_without_an_index(repo, tmp_path):
    saved(repo / "m.zip", 0)
    project, site = migrated(repo), tmp_path / "site"
    lines = (project / "requirements.txt").read_text().splitlines()
    (ours,) = [line for line in lines if "dl4j" in line]
    install = ["install", "--no-index", "--no-deps", "--no-compile", "--target", site, ours]
    subprocess.run([sys.executable, "-m", "pip", "-q", *install], cwd=project, check=True)
    for package in (ROOT / "dl4j_import", ROOT / "converters/dl4j_converters"):
        files = [f for f in package.rglob("*") if f.is_file() and "__pycache__" not in f.parts]
        for file in files:
            assert (site / file.relative_to(package.parent)).read_bytes() == file.read_bytes()
    assert (site / "dl4j_layers/__init__.py").is_file()


@pytest.mark.long
def test_projects_of_the_first_release_still_predict_and_train(tmp_path, capsys):
    shutil.unpack_archive(SAVED / "first_projects.zip", tmp_path)
    shutil.unpack_archive(DATA / "sequences.zip", tmp_path / "data")
    assert_trains_on_sequences(tmp_path / "sequence.project", tmp_path / "data", capsys)
    table, data = tmp_path / "table.project", TABLE / "data.csv"
    assert_scores(answers(capsys, table, data), np.load(TABLE / "scores.npy"))
    assert run_script(table, "train", data) is None
    trained = np.load(DATA / "raw_models/table/trained_scores.npy")
    assert_scores(answers(capsys, table, data), trained)
    run_its_test(table)
