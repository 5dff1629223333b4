"""`migrate` replaces, and offers to delete, only what it wrote for the same project."""

import json
import shutil

import pytest

from dl4j_import import ExportError
from dl4j_import.migration.converting import JobResult, draft_of
from migrations import InProcess, run_with, saved


class WithoutKeras(InProcess):
    """Writes the model's hash in the place of each output."""

    def call(self, function, listener, group=None):
        job, drafts = function.args
        (kind,) = job.formats
        digest = job.files["model"].sha256
        if kind == "saved_model":
            names = [job.name]
            (drafts / job.name).mkdir()
            files = [drafts / job.name / "saved_model.pb", drafts / job.name / digest]
        else:
            names = [f"{job.name}.{kind}"]
            if kind == "py":
                names.append(f"{job.name}.by_name.weights.h5")
            files = [draft_of(drafts, name) for name in names]
        for file in files:
            file.write_text(digest)
        return JobResult(outputs=[names])


def run(repo, formats="keras"):
    return run_with(WithoutKeras(), repo, formats=[formats])


def into_out(project):
    return run_with(WithoutKeras(), project, "out")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("second", ["other", "elsewhere/my repo"])
@pytest.mark.parametrize("name", ["m.zip", "n.zip"])
def test_a_second_project_replaces_nothing(repo, second, name):
    saved(repo / "m.zip", 0)
    saved(repo.parent / second / name, 1)
    into_out(repo)
    before = contents(repo.parent / "out")
    with pytest.raises(ExportError, match=r"another project.*Choose another output folder"):
        into_out(second)
    assert contents(repo.parent / "out") == before


def test_one_shared_model_does_not_make_two_projects_one(repo):
    for seed, project in enumerate([repo, repo.parent / "other"]):
        saved(project / "m.zip", seed)
    saved(repo / "shared.zip", 9)
    shutil.copy(repo / "shared.zip", "other")
    into_out(repo)
    with pytest.raises(ExportError, match="another project"):
        into_out("other")


def test_a_project_is_recognised_after_it_has_moved_and_then_changed(repo):
    saved(repo / "m.zip", 0)
    into_out(repo)
    moved = repo.rename(repo.parent / "renamed")
    assert into_out(moved).models[0].reused
    saved(moved / "m.zip", 1)
    assert into_out(moved).models[0].outputs == ["m.keras"]


def test_a_clone_is_recognised_though_its_models_have_changed(repo):
    addresses = {"my repo": "git@forge/a", "clone": "https://me:key@forge/a", "other": "forge/b"}
    for seed, (name, address) in enumerate(addresses.items()):
        saved(repo.parent / name / "m.zip", seed)
        (repo.parent / name / ".git").mkdir()
        (repo.parent / name / ".git/config").write_text(f'[remote "origin"]\n\turl = {address}\n')
    assert into_out(repo) and into_out("clone")
    with pytest.raises(ExportError, match="another project"):
        into_out("other")


def test_an_output_folder_from_before_the_marks_is_recognised(repo):
    saved(repo / "m.zip", 0)
    into_out(repo)
    manifest, report = repo.parent / "out/manifest.json", repo.parent / "out/report.html"
    tree = json.loads(manifest.read_text())
    del tree["marks"], tree["spared"], tree["models"][0]["choices"]
    manifest.write_text(json.dumps(tree))
    report.write_text(report.read_text(encoding="utf-8").partition("<!-- SHA")[0], encoding="utf-8")
    saved(repo.parent / "other/m.zip", 1)
    with pytest.raises(ExportError, match="another project"):
        into_out("other")
    saved(repo / "m.zip", 2)
    assert into_out(repo)


def test_edited_source_and_its_weights_are_not_offered_for_deletion(repo):
    for seed, name in enumerate(["edited", "untouched"]):
        saved(repo / f"{name}.zip", seed)
    run(repo, formats="py")
    (repo / "out/edited.py").write_text("mine")
    assert list(run(repo).leftovers) == ["untouched.by_name.weights.h5", "untouched.py"]
    assert "edited.py" not in (repo / "out/report.html").read_text(encoding="utf-8")
    assert "has been changed" in run(repo, formats="py").models[0].errors[0]
    (repo / "out/edited.py").rename(repo / "mine.py")
    assert run(repo, formats="py")


def test_a_folder_is_replaced_whole_unless_the_user_has_added_to_it(repo):
    for seed in range(3):
        saved(repo / "m.zip", seed)
        assert run(repo, formats="saved_model") and len(contents(repo / "out/m")) == 2
    (repo / "out/m/notes.txt").write_text("mine")
    changed = run(repo, formats="saved_model")
    assert not changed and not changed.leftovers and (repo / "out/m/notes.txt").exists()


def test_a_report_that_the_user_wrote_in_is_not_replaced(repo):
    run(repo)
    report = repo / "out/report.html"
    report.write_bytes(report.read_bytes().replace(b"Summary", b"Signed off"))
    with pytest.raises(ExportError, match="not replaced"):
        run(repo)
