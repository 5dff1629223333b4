"""`migrate`, from a folder to its outputs, manifest and report."""

import hashlib
import json
import shlex
import shutil
import textwrap
import tomllib
import zipfile
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import keras
import numpy as np
import pytest

import dl4j_import
from bigdl_recorded import case
from dl4j_import import ExportError, GraphBuilder, ModelError, migrate, node
from dl4j_import.cli import main
from dl4j_import.migration import converting, output_folder, running
from dl4j_import.migration.corrections import read_corrections
from dl4j_import.migration.job import Settings
from dl4j_import.migration.naming import output_names
from dl4j_import.migration.next_steps import next_step
from dl4j_import.migration.worker import WorkerDiedError
from helpers import python

X = np.array([[0.5, -1.0, 2.0]], "float32")
MARKUP = "<img src=x onerror=alert(1)>&amp;"


def network(outputs=2, name="out"):
    builder = GraphBuilder(updater=node("Sgd", learning_rate=0.1)).add_inputs("x")
    layer = node("OutputLayer", n_in=3, n_out=outputs, activation="softmax")
    return builder.append_layer(name, layer).set_outputs(name).build()


def saved(path, seed, **options):
    """Writes a model, and returns its result for X."""
    flat = np.random.default_rng(seed).normal(size=8).astype("float32")
    dl4j_import.write(dl4j_import.Checkpoint(network(**options), flat), path, overwrite=True)
    scores = np.exp(X @ flat[:6].reshape((3, 2), order="F") + flat[6:])
    return scores / scores.sum()


def by_source(migration):
    return {model.source: model for model in migration.models}


def typed(model):
    """The parts of its next step that are to be typed."""
    return [textwrap.dedent(p) for p in model.next_step.split("\n\n") if p.startswith("    ")]


def follow(model):
    return main(shlex.split(typed(model)[-1])[1:])


class InProcess:
    """Saves each test the import of TensorFlow."""

    def call(self, function, listener, group=None):
        return function()

    def close(self):
        pass


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "Worker", InProcess)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my repo").mkdir()
    return tmp_path / "my repo"


def run(repo, **options):
    return migrate(repo, repo / "out", **{"formats": "keras", **options})


def test_a_folder_keeps_its_layout_and_each_model_gets_its_status(repo):
    names = ["a/model.zip", "b/model.zip", "b/inner.zip"]
    expected = [saved(repo / name, seed) for seed, name in enumerate(names)]
    with zipfile.ZipFile(repo / "app.apk", "w") as apk:
        apk.write(repo / names[2], "assets/m.zip")
    (repo / names[2]).unlink()
    shutil.copy(repo / names[0], repo / "b/twin.zip")
    dl4j_import.write(network(5), repo / "conf.json")

    assert main(["migrate", "my repo", "-o", "out", "--format", "keras"]) == 0
    rows = json.loads((repo.parent / "out/manifest.json").read_text())["models"]
    assert {row["source"]: (row["status"], row["outputs"], row["copies"]) for row in rows} == {
        "a/model.zip": ("converted", ["a/model.keras"], ["b/twin.zip"]),
        "b/model.zip": ("converted", ["b/model.keras"], []),
        "app.apk!/assets/m.zip": ("converted", ["app_apk/assets/m.keras"], []),
        "conf.json": ("untrained", ["conf-untrained.keras"], []),
    }
    for name, scores in zip(["a/model", "b/model", "app_apk/assets/m"], expected, strict=True):
        np.testing.assert_allclose(keras.saving.load_model(f"out/{name}.keras")(X), scores, 1e-5)
    for row in rows:
        data = (repo.parent / "out" / row["outputs"][0]).read_bytes()
        assert list(row["output_hashes"].values()) == [hashlib.sha256(data).hexdigest()]
        assert row["not_compared"]


@pytest.mark.long
def test_a_second_run_redoes_what_changed_and_spares_what_is_not_its_own(repo):
    for seed, name in enumerate(["same", "changed", "edited", "gone"]):
        saved(repo / f"{name}.zip", seed)
    assert run(repo)
    scores = saved(repo / "changed.zip", 7)
    saved(repo / "new.zip", 8)
    (repo / "gone.zip").unlink()
    for name in ("edited", "new"):
        (repo / f"out/{name}.keras").write_text("mine")
    saved(repo / "out/not searched.zip", 9)

    second = run(repo)
    assert {model.source: (model.status, model.reused) for model in second.models} == {
        "same.zip": ("converted", True),
        "changed.zip": ("converted", False),
        "edited.zip": ("refused", False),
        "new.zip": ("refused", False),
    }
    assert not second and "gone.keras" in second.leftovers
    np.testing.assert_allclose(keras.saving.load_model(repo / "out/changed.keras")(X), scores, 1e-5)
    for name in ("edited", "new"):
        assert (repo / f"out/{name}.keras").read_text() == "mine"
        (repo / f"out/{name}.keras").unlink()
    assert follow(by_source(second)["new.zip"]) == 0


@pytest.mark.parametrize("name", ["manifest.json", "report.html"])
def test_a_manifest_or_report_of_the_users_own_is_not_replaced(repo, name):
    (repo / "out").mkdir()
    (repo / "out" / name).write_text('{"models": []}')
    with pytest.raises(ExportError, match="not replaced"):
        run(repo)
    assert [path.name for path in (repo / "out").iterdir()] == [name]


def test_the_output_folder_is_not_the_migrated_one(repo):
    with pytest.raises(ExportError, match="one of its own"):
        migrate(repo, repo)


def test_a_stopped_run_says_so_and_is_taken_up_again(repo):
    for seed in range(2):
        saved(repo / f"{seed}.zip", seed)

    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(repo, on_model=stop)
    assert "stopped before its end" in (repo / "out/report.html").read_text(encoding="utf-8")
    assert [model.reused for model in run(repo).models] == [True, False]


def test_a_run_stopped_just_after_replacing_a_file_still_owns_it(repo, monkeypatch):
    saved(repo / "m.zip", 0)
    assert run(repo).notes == ["out is the output folder, so it was not searched for models"]
    scores, keep = saved(repo / "m.zip", 1), output_folder.OutputFolder.keep

    def keep_and_stop(*arguments):
        keep(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(output_folder.OutputFolder, "keep", keep_and_stop)
        run(repo)
    again = run(repo)
    assert again and not again.leftovers
    np.testing.assert_allclose(keras.saving.load_model(repo / "out/m.keras")(X), scores, 1e-5)


def test_names_are_kept_apart():
    sources = ["m.zip", "M.bin", "m_zip.net", "a.zip", "a/x.zip", "c.json", "c-untrained.zip"]
    assert output_names([*sources, "x.jar!/../v1.2.zip"]) == {
        "m.zip": "m_zip",
        "M.bin": "M_bin",
        "m_zip.net": "m_zip_net",
        "a.zip": "a_zip",
        "a/x.zip": "a/x",
        "c-untrained.zip": "c-untrained",
        "c.json": "c-2",
        "x.jar!/../v1.2.zip": "x_jar/__/v1_2",
    }


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_markup_in_names_stays_text(repo):
    saved(repo / "m.zip", 0, name=MARKUP)
    (repo / "dl4j-import.toml").write_text(f'["m.zip"]\nlabels = ["<script>", "{MARKUP}"]')
    assert run(repo)
    page = Page(repo / "out/report.html")
    assert "svg" in page.tags and not page.tags & {"img", "script", "link"}
    assert MARKUP in page.texts and "Not compared with DL4J:" in page.texts


def test_corrections_reach_the_model(repo):
    scores = saved(repo / "m.zip", 0)
    saved(repo / "unwanted.zip", 1)
    with zipfile.ZipFile(repo / "m.zip") as archive:
        archive.extract("configuration.json", repo / "conf")
        archive.extract("coefficients.bin", repo / "far/away")
    (repo / "m.zip").unlink()
    (repo / "conf/configuration.json").rename(repo / "conf/net.json")
    lines = ['["./conf/net.json"]', 'weights = "far/away/coefficients.bin"', 'release = "M2.1"']
    lines += ["input_shape = [3]", '["unwanted.zip"]', "skip = true"]
    (repo / "dl4j-import.toml").write_text("\r\n".join(lines), encoding="utf-8-sig")
    (model,) = run(repo).models
    assert (model.release, model.release_found) == ("1.0.0-M2.1", "stated in the corrections")
    np.testing.assert_allclose(
        keras.saving.load_model(repo / "out/conf/net.keras")(X), scores, 1e-5
    )


def test_a_normalizer_that_was_never_saved_is_stated_in_the_corrections(repo):
    def state(words):
        (repo / "dl4j-import.toml").write_text(f'["m.zip"]\nnormalizer = "{words}"')
        return run(repo).models[0]

    def assert_scores(raw):
        np.testing.assert_allclose(keras.saving.load_model(repo / "out/m.keras")(raw), scores, 1e-5)

    scores = saved(repo / "m.zip", 0)
    state("image:low=-1,high=1")
    assert_scores((X + 1) * 127.5)
    for top in (4, 9):
        (repo / "train.csv").write_text(f"1,2,3\n{1 + top},{2 + top},{3 + top}\n")
        assert not state("min-max:train.csv").reused
        assert_scores(X * top + [1, 2, 3])
    assert "corrections: image takes low=" in state("image:lo=1").errors[0]
    assert "outside the folder" in state("standardize:../train.csv").errors[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('["m.zip"\n', "not valid TOML.*line 1"),
        ("[m.zip]\nskip = true", "path in quotes"),
        ("skip = true", "under a model's heading"),
        ('["n.zip"]', 'no model was found there .did you mean "m.zip"'),
        ('["m.zip"]\ninput-shape = [3]', 'did you mean "input_shape"'),
        ('["m.zip"]\ninput_shape = "3,4"', "input_shape: expected sizes"),
        ('["m.zip"]\nrelease = 1.0', "release: 1.0 is not a DL4J release"),
        ('["m.zip"]\nskip = "false"', "true or false"),
    ],
)
def test_a_faulty_correction_stops_the_run(repo, text, words):
    saved(repo / "m.zip", 0)
    (repo / "dl4j-import.toml").write_text(text)
    with pytest.raises(ModelError, match=f"dl4j-import.toml: .*{words}"):
        run(repo)
    assert not (repo / "out").exists()


def test_a_plugin_runs_only_once_the_user_has_pointed_to_its_file(repo):
    saved(repo / "m.zip", 0)
    (repo / "plugin.py").write_text("open('ran', 'w').close()")
    (repo / "dl4j-import.toml").write_text('["m.zip"]\nplugin = "plugin.py"')
    (model,) = run(repo).models
    assert model.status == "refused" and not (repo.parent / "ran").exists()
    assert follow(model) == 0 and (repo.parent / "ran").exists()


def test_a_file_that_came_with_the_folder_names_nothing_outside_it(repo):
    saved(repo / "m.zip", 0)
    (repo.parent / "labels.txt").write_text("a\nb\n")
    (repo / "dl4j-import.toml").write_text('["m.zip"]\nlabels = "../labels.txt"')
    assert "outside the folder" in run(repo).models[0].errors[0]
    assert run(repo, corrections=repo / "dl4j-import.toml")


def test_a_model_that_kills_its_process_costs_only_itself(repo, monkeypatch):
    def call(self, function, *_, **__):
        if function.args[0].name == "a":
            (function.args[1] / "half a file").touch()
            raise WorkerDiedError(-9)
        return function()

    monkeypatch.setattr(InProcess, "call", call)
    saved(repo / "a.zip", 0)
    saved(repo / "b.zip", 1)
    first, second = run(repo).models
    assert (first.status, second.status) == ("refused", "converted")
    assert "signal 9" in first.errors[0]
    left = {path.name for path in (repo / "out").iterdir()}
    assert left == {"b.keras", "manifest.json", "report.html"}


def without_maven(*_, **__):
    raise ModelError("Maven failed")


def test_a_comparison_that_could_not_be_made_stands_in_the_summaries(repo, monkeypatch, capsys):
    monkeypatch.setattr(running, "require_jdk", lambda: None)
    monkeypatch.setattr(converting, "verify", without_maven)
    saved(repo / "m.zip", 0)
    assert main(["migrate", "my repo", "-o", "out", "--format", "keras", "--dl4j"]) == 0
    summary, line, _ = capsys.readouterr().out.splitlines()[-3:]
    assert "1 could NOT be compared" in summary and line == "NOT COMPARED: m.zip: Maven failed"
    top = (repo.parent / "out/report.html").read_text(encoding="utf-8").partition("<table>")[0]
    assert "could not be compared with DL4J" in top and ">m.zip</a>" in top


@pytest.mark.long
def test_only_a_new_comparison_clears_a_mismatch(repo, monkeypatch):
    def with_expected(scores):
        def verify(source, dl4j, **options):
            return dl4j_import.verify(source, inputs=X, expected=scores, **options)

        monkeypatch.setattr(converting, "verify", verify)

    monkeypatch.setattr(running, "require_jdk", lambda: None)
    scores = saved(repo / "m.zip", 0)
    with_expected(scores[:, ::-1])
    (model,) = run(repo, dl4j=True).models
    assert model.status == "mismatch"
    assert model.largest_error == pytest.approx(np.ptp(scores) / scores.max(), 1e-4)
    assert run(repo).models[0].status == "mismatch"
    (repo / "out/m.keras").unlink()
    assert run(repo).models[0].status == "mismatch"
    monkeypatch.setattr(converting, "verify", without_maven)
    assert run(repo, dl4j=True).models[0].status == "mismatch"
    with_expected(scores)
    assert run(repo, dl4j=True).models[0].not_compared is None
    (model,) = run(repo).models
    assert (model.status, model.reused, len(model.comparisons)) == ("converted", True, 1)


def test_a_match_on_one_output_is_followed_by_a_comparison_of_the_layers(repo, monkeypatch):
    def verify(source, dl4j, exported=None, **options):
        # The file agrees, and the comparison without it stands for one that finds a difference.
        expected = np.repeat(scores if exported else scores[:, ::-1], 2, 0)
        arrays = {"inputs": np.repeat(X, 2, 0), "expected": expected}
        return dl4j_import.verify(source, exported=exported, **arrays, **options)

    monkeypatch.setattr(converting, "verify", verify)
    monkeypatch.setattr(running, "require_jdk", lambda: None)
    scores = saved(repo / "m.zip", 0)
    (model,) = run(repo, dl4j=True).models
    assert model.status == "mismatch" and "layer by layer" in model.comparisons[0]["notes"][-1]


def test_a_model_of_another_framework_is_not_given_to_dl4j(repo, monkeypatch):
    monkeypatch.setattr(running, "require_jdk", lambda: None)
    recorded = case("nested_gradients")
    (repo / "m.bigdl").write_bytes(recorded.file)
    shapes = json.dumps(recorded.shapes)
    (repo / "dl4j-import.toml").write_text(f'["m.bigdl"]\ninput_shape = {shapes}')
    (model,) = run(repo, dl4j=True).models
    assert (model.status, model.not_compared) == ("converted", "it is not a DL4J model")


def test_the_next_step_for_two_pairings_can_be_followed(repo):
    expected = {}
    for seed in range(2):
        expected[seed] = saved(repo.parent / "m.zip", seed)
        with zipfile.ZipFile(repo.parent / "m.zip") as archive:
            (repo / "net.json").write_bytes(archive.read("configuration.json"))
            (repo / f"{seed}.bin").write_bytes(archive.read("coefficients.bin"))
    (model,) = run(repo).models
    assert model.status == "untrained"
    (repo / "dl4j-import.toml").write_text(
        typed(model)[0].replace('# weights = "1', 'weights = "1')
    )
    assert follow(model) == 0
    np.testing.assert_allclose(
        keras.saving.load_model(repo / "out/net.keras")(X), expected[1], 1e-5
    )
    (model,) = run(repo).models
    assert (model.status, model.warnings) == ("converted", [])


def test_a_flag_that_migrate_lacks_is_traced_to_its_correction(repo, capsys):
    dl4j_import.write(network(), repo / "conf.json")
    main(["migrate", "my repo", "-o", "out", "--format", "keras"])
    note = f"migrate has no --weights; set `weights` in {Path('my repo/dl4j-import.toml')}"
    assert f"note: conf.json: {note}" in capsys.readouterr().err


def test_the_next_step_asks_about_scaling_until_that_is_stated(repo):
    saved(repo / "m.zip", 0)
    assert "No normalizer is built in" in run(repo).models[0].next_step
    (repo / "dl4j-import.toml").write_text('["m.zip"]\nnormalizer = false')
    assert "normalizer" not in run(repo).models[0].next_step.replace(str(repo), "")


def test_pasting_the_next_step_does_not_choose_a_release(repo):
    model = dl4j_import.MigratedModel(
        source="m.zip",
        status="converted",
        release="1.0.0-beta7",
        warnings=["State the release, for example --dl4j-version 1.0.0-M1.1 (in Python)."],
    )
    settings = Settings(repo, repo / "out", ["keras"], False, read_corrections(repo, None), [])
    entry = typed(replace(model, next_step=next_step(model, settings)))[0]
    assert tomllib.loads(entry) == {"m.zip": {}}
    for release in ("1.0.0-beta7", "1.0.0-M1.1"):
        line = f'release = "{release}"'
        assert tomllib.loads(entry.replace(f"# {line}", line)) == {"m.zip": {"release": release}}


@pytest.mark.long
def test_a_script_needs_no_main_guard(tmp_path):
    saved(tmp_path / "repo/m.zip", 0)
    script = tmp_path / "script.py"
    script.write_text(
        "import sys, dl4j_import\n"
        f"done = dl4j_import.migrate({str(tmp_path / 'repo')!r}, {str(tmp_path / 'out')!r})\n"
        "print(done.models[0].status, 'tensorflow' in sys.modules)"
    )
    printed = python(f"import runpy; runpy.run_path({str(script)!r}, run_name='__main__')")
    assert printed.split() == ["converted", "False"]
    assert (tmp_path / "out/m/saved_model.pb").is_file()


@pytest.mark.java
def test_each_written_file_is_compared_with_dl4j(tmp_path):
    saved(tmp_path / "repo/m.zip", 0)
    formats = ["saved_model", "onnx"]
    (model,) = migrate(tmp_path / "repo", tmp_path / "out", formats=formats, dl4j=True).models
    assert [(row["output"], row["ok"]) for row in model.comparisons] == [
        ("m", True),
        ("m.onnx", True),
    ]
