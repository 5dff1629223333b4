"""Models whose files leave a choice open, and the evidence or the answers that settle it."""

import json
import shutil
import tomllib

import keras
import numpy as np
import pytest

from dl4j_import.cli import main
from helpers import assert_matches
from migrations import follow, redated, run, typed
from packing import packed, unpacked
from recorded import FIXTURES, LATEST, TESTS, Recorded

TABLE = TESTS.parent / "samples/table"


def gradle(*releases):
    return "\n".join(f"api 'org.deeplearning4j:deeplearning4j-core:{each}'" for each in releases)


def answer(repo, model, *lines):
    """Pastes the next step, removes the # before these lines, and runs its command."""
    entry = typed(model)[0]
    assert tomllib.loads(entry) == {model.source: {}}
    for line in lines:
        assert f"# {line}" in entry
        entry = entry.replace(f"# {line}", line)
    (repo / "dl4j-import.toml").write_text(entry)
    return follow(model)


def written(repo, name="m.keras"):
    return keras.saving.load_model(repo / "out" / name)


@pytest.mark.parametrize("build", ["", gradle("1.0.0-beta7", "1.0.0-M1.1"), gradle("0.9.1")])
def test_an_open_release_is_asked_for(repo, build):
    redated("conv1d", repo / "m.zip")
    (repo / "build.gradle").write_text(build)
    migration = run(repo)
    (model,) = migration.models
    assert (migration.ok, model.status, model.release) == (False, "undecided", None)
    assert {path.name for path in (repo / "out").iterdir()} == {
        "manifest.json",
        "proposed.toml",
        "report.html",
    }
    assert 'class="badge undecided"' in (repo / "out/report.html").read_text(encoding="utf-8")


def test_the_answer_gives_that_releases_numbers(repo):
    inputs, expected = redated("conv1d", repo / "m.zip")
    assert answer(repo, run(repo).models[0], 'release = "1.0.0-beta7"') == 0
    assert_matches(written(repo)(inputs), expected)


@pytest.mark.long
def test_the_build_settles_the_release_of_a_model_in_an_archive(repo):
    inputs, expected = redated("conv1d", repo.parent / "m.zip")
    (repo / "app.jar").write_bytes(
        packed({"A.class": b"", "m": (repo.parent / "m.zip").read_bytes()})
    )
    (repo / "build.gradle").write_text(gradle("1.0.0-beta7", "0.9.1"))
    (model,) = run(repo).models
    assert model.release_source == "build" and "build.gradle" in model.release_found
    assert_matches(written(repo, "app_jar/m.keras")(inputs), expected)

    (repo / "build.gradle").write_text(gradle("1.0.0-SNAPSHOT"))
    again = run(repo)
    assert (again.models[0].status, list(again.leftovers)) == ("undecided", ["app_jar/m.keras"])


@pytest.mark.long
def test_the_order_of_a_pretrained_table_is_asked_for(repo):
    recorded = Recorded(FIXTURES / "pretrained_embeddings" / LATEST / "words.zip")
    shutil.copy(recorded.path, repo / "m.zip")
    assert answer(repo, run(repo).models[0], 'pretrained_embeddings = "as_restored"') == 0
    assert_matches(written(repo)(recorded.feed()), recorded.arrays("output")[0])


@pytest.mark.parametrize("line", ["normalizer = true", 'normalizer = "scaler.bin"'])
@pytest.mark.long
def test_a_normalizer_in_or_beside_the_model_is_asked_about(repo, line):
    entries = unpacked((TABLE / "model.zip").read_bytes())
    if "scaler" in line:
        (repo / "scaler.bin").write_bytes(entries.pop("normalizer.bin"))
    (repo / "m.zip").write_bytes(packed(entries))
    (model,) = run(repo).models
    assert model.status == "undecided"
    assert answer(repo, model, line) == 0
    rows = np.genfromtxt(TABLE / "data.csv", delimiter=",")
    assert_matches(written(repo)(np.delete(rows, 2, axis=1)), np.load(TABLE / "scores.npy"))


def test_the_terminal_asks_everything_at_once(repo, capsys):
    redated("conv1d", repo / "a.zip")
    normalizer = unpacked((TABLE / "model.zip").read_bytes())["normalizer.bin"]
    entries = {**unpacked((repo / "a.zip").read_bytes()), "normalizer.bin": normalizer}
    (repo / "a.zip").write_bytes(packed(entries))
    shutil.copy(TABLE / "model.zip", repo / "b.zip")
    assert main(["migrate", "my repo", "-o", "out"]) == 1
    entries = capsys.readouterr().out.split("\n\n")[2:-1]
    rows = json.loads((repo.parent / "out/manifest.json").read_text())["models"]
    assert [[each["key"] for each in row["choices"]] for row in rows] == [
        ["release", "normalizer"],
        ["normalizer"],
    ]
    assert tomllib.loads("\n".join(entries)) == {"a.zip": {}, "b.zip": {}}
