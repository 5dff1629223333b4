"""`migrate`, from a folder to its outputs, manifest and report."""

import hashlib
import json
import shutil
import zipfile
from html.parser import HTMLParser

import keras
import numpy as np
import pytest

import dl4j_import
from dl4j_import import ExportError, migrate
from dl4j_import.cli import main
from dl4j_import.migration import output_folder
from dl4j_import.migration.naming import output_names
from dl4j_import.migration.worker import WorkerDiedError
from helpers import python
from migrations import InProcess, X, by_source, follow, network, run, run_with, saved
from saved_files import SAVED

MARKUP = "<img src=x onerror=alert(1)>&amp;"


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


@pytest.mark.long
def test_a_stopped_run_says_so_and_is_taken_up_again(repo):
    for seed in range(2):
        saved(repo / f"{seed}.zip", seed)

    def stop(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(repo, on_model=stop)
    assert "stopped before its end" in (repo / "out/report.html").read_text(encoding="utf-8")
    assert [model.reused for model in run(repo).models] == [True, False]


@pytest.mark.long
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


def test_a_model_that_kills_its_process_costs_only_itself(repo):
    class Dying(InProcess):
        def call(self, function, *_, **__):
            job, drafts = function.args
            if job.name == "a":
                (drafts / "half a file").touch()
                raise WorkerDiedError("SIGKILL(-9)")
            return function()

    saved(repo / "a.zip", 0)
    saved(repo / "b.zip", 1)
    first, second = run_with(Dying(), repo).models
    assert (first.status, second.status) == ("refused", "converted")
    assert "SIGKILL" in first.errors[0] and "more free memory" in first.next_step
    left = {path.name for path in (repo / "out").iterdir()}
    assert left == {"b.keras", "manifest.json", "proposed.toml", "report.html"}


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


def test_an_output_folder_of_the_first_release_is_recognised(repo):
    shutil.copytree(SAVED / "first_migration", repo, dirs_exist_ok=True)
    saved(repo / "other/m.zip", 1)
    with pytest.raises(ExportError, match="another project"):
        migrate(repo / "other", repo / "out", formats="keras")
    scores = saved(repo / "project/m.zip", 2)
    assert migrate(repo / "project", repo / "out", formats="keras")
    np.testing.assert_allclose(keras.saving.load_model(repo / "out/m.keras")(X), scores, 1e-5)
