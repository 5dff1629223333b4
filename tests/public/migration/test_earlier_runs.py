"""What an earlier run, or its user, left in the output folder."""

import json
from dataclasses import replace

import pytest

from dl4j_import import ExportError, MigratedModel
from dl4j_import.migration.converting import JobResult
from dl4j_import.migration.manifest import outcome
from migrations import InProcess, run_with, saved

PORT = {"name": "x", "shape": [3], "axes": ["features"]}
AGREES = {
    "output": "m.keras",
    "reference": "DL4J",
    "ok": True,
    "largest_error": 0.0,
    "tolerance": 1e-4,
    "notes": [],
}


class OneFile(InProcess):
    def call(self, function, listener, group=None):
        job, drafts = function.args
        (drafts / f"{job.name}.keras").write_text("written")
        facts = {"model_inputs": [PORT], "source_shapes": [[3]]}
        return JobResult(outputs=[[f"{job.name}.keras"]], facts=facts)


@pytest.fixture
def area(repo):
    saved(repo / "m.zip", 0)
    (folder := repo / "out/.partial-run").mkdir(parents=True)
    return folder


@pytest.mark.parametrize(("line", "ports"), [("", [PORT]), ('data_format = "channels_last"', [])])
def test_a_comparison_in_a_released_manifest_is_kept(repo, line, ports):
    saved(repo / "m.zip", 0)
    (repo / "dl4j-import.toml").write_text(f'["m.zip"]\n{line}')
    tree = run_with(OneFile(), repo).to_dict()
    del tree["models"][0]["source_shapes"]
    tree["models"][0] |= {"comparisons": [AGREES], "not_compared": None}
    (repo / "out/manifest.json").write_text(json.dumps(tree))
    for _ in range(2):
        (model,) = run_with(OneFile(), repo).models
        assert model.reused and model.comparisons == [AGREES] and list(model.model_inputs) == ports


def test_a_release_that_the_first_manifests_assumed_is_no_proof():
    model = MigratedModel(source="m.zip", status="converted", comparisons=[AGREES])
    assert outcome(replace(model, release_found="assumed; its files allow a, b")) == "converted"
    assert outcome(replace(model, release_found="told by the model's own file")) == "proven"


def test_the_manifest_of_a_stopped_run_is_not_ok(repo):
    class Stopped(InProcess):
        def call(self, *arguments, **options):
            raise KeyboardInterrupt

    saved(repo / "m.zip", 0)
    with pytest.raises(KeyboardInterrupt):
        run_with(Stopped(), repo)
    manifest = json.loads((repo / "out/manifest.json").read_text())
    assert (manifest["pending"], manifest["ok"]) == (["m.zip"], False)


def test_the_users_files_in_the_work_area_are_kept(repo, area):
    (area / ".partial-notes").mkdir()
    mine = [area / "notes.txt", area / ".partial-notes/more.txt"]
    for path in mine:
        path.write_text("mine")
    assert run_with(OneFile(), repo)
    assert [path.read_text() for path in mine] == ["mine", "mine"]


def test_a_journal_that_is_a_link_is_not_written_through(repo, area):
    (mine := repo / "notes.txt").write_text("mine")
    (area / "journal").symlink_to(mine)
    with pytest.raises(ExportError, match="is a link"):
        run_with(OneFile(), repo)
    assert mine.read_text() == "mine"


def test_lines_that_migrate_cannot_have_written_in_the_journal_are_passed_over(repo, area):
    names = [1, [], "", ".", "a\0b", "../m.zip", str((repo / "out/m.keras").resolve())]
    lines = [5, None, *([name, "hash"] for name in names)]
    (area / "journal").write_text("\n".join(map(json.dumps, lines)))
    migration = run_with(OneFile(), repo)
    assert migration and not migration.leftovers and not migration.spared
