"""What the report and the terminal count, and what the picture and the manifest describe."""

import json
import re
import shutil
import subprocess
import sys
from html import unescape
from xml.etree import ElementTree

import pytest

import dl4j_import
from dl4j_import import MigratedModel, Migration
from dl4j_import.cli import main
from dl4j_import.inspection.drawing import boxes_of, svg
from dl4j_import.migration.page import render
from dl4j_import.models.hashing import sha256
from helpers import ROOT
from migrations import InProcess, run, run_with, saved
from recorded import Recorded


def model(source, status="converted", ok=None, **facts):
    row = {"output": "m", "reference": "DL4J", "ok": ok, "largest_error": 0.0, "tolerance": 1e-4}
    comparisons = [] if ok is None else [{**row, "notes": [], **facts.pop("comparison", {})}]
    return MigratedModel(source=source, status=status, comparisons=comparisons, **facts)


def migration(*models, **more):
    facts = {"folder": "shop", "formats": ["keras"], "version": "1", "written": "today"}
    return Migration(**facts, complete=True, models=models, **more)


def test_every_model_is_counted_once_and_only_real_proof_is_called_proven():
    every = migration(
        model("known", ok=True, release_source="file"),
        model("assumed", ok=True, release_source="assumed"),
        model("one format of two", ok=True, release_source="file", not_compared="no runtime"),
        model("not compared", not_compared="that was not asked for"),
        model("wrong", "mismatch", ok=False, release_source="assumed"),
        model("half written", "refused", ok=True, release_source="file"),
        model("open", "undecided"),
        model("random", "untrained"),
        skipped=["a", "b"],
        pending=["c"],
    )
    counts = "1 proven, 3 converted, 1 untrained, 1 undecided, 1 refused, 1 mismatch, 2 skipped"
    assert every.summary.startswith(f"Of 11 models: {counts}, 1 pending. For 1, agreement")
    top = render(every).partition("</table>")[0]
    tiles = re.findall(r'<b><span aria-hidden="true">(.)</span> (\d+ \w+)</b>', top)
    assert ", ".join(words for _, words in tiles) == f"{counts}, 1 pending"
    assert len({sign for sign, _ in tiles}) == len(tiles) and top.count("<tr><td>") == 11


def test_a_skipped_model_was_found(repo, capsys):
    saved(repo / "m.zip", 0)
    (repo / "dl4j-import.toml").write_text('["m.zip"]\nskip = true')
    assert main(["migrate", "my repo", "-o", "out", "--format", "keras"]) == 0
    assert "skipped: m.zip\nOf 1 model: 0 proven, 1 skipped." in capsys.readouterr().out
    assert "<td>m.zip</td>" in (repo.parent / "out/report.html").read_text(encoding="utf-8")


def test_a_stopped_run_counts_the_models_that_it_did_not_reach(repo):
    class Stopped(InProcess):
        def call(self, *_, **__):
            raise KeyboardInterrupt

    saved(repo / "a.zip", 0)
    saved(repo / "b.zip", 1)
    with pytest.raises(KeyboardInterrupt):
        run_with(Stopped(), repo)
    assert "Of 2 models: 0 proven, 2 pending" in (repo / "out/report.html").read_text("utf-8")


def test_a_kept_comparison_has_its_own_date_and_versions():
    stamp = {"date": "2020-01-02", "versions": {"keras": "3.0.1"}}
    page = render(migration(model("m", ok=True, comparison=stamp)))
    assert "Compared on 2020-01-02 with keras 3.0.1." in page


def test_the_report_says_where_to_run_its_commands():
    inside, above = (render(migration(model("m"), folder_in_commands=p)) for p in (".", "a/shop"))
    assert "in the migrated folder, <code>shop</code>" in inside
    assert "the migrated folder is <code>a/shop</code>" in above


@pytest.mark.skipif(sys.platform != "linux", reason="the recipe needs sha256sum")
def test_the_recipe_gives_a_folders_hash(tmp_path):
    for name in ("saved_model.pb", "variables/a b", "variables.txt", "Z"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    recipe = unescape(re.findall("<pre>(.*)</pre>", render(migration()))[-1])
    printed = subprocess.check_output(["sh", "-c", recipe], cwd=tmp_path, text=True)
    assert printed.split()[0] == sha256(tmp_path)


def test_a_picture_scales_and_explains_its_colours():
    report = dl4j_import.describe(ROOT / "samples/text/model.zip")
    picture = ElementTree.fromstring(svg(boxes_of(report)))
    assert picture.get("viewBox") == f"0 0 {picture.get('width')} {picture.get('height')}"
    texts = set(picture.itertext())
    assert {"input", "has parameters", "has none", "output"} <= texts and "not drawn" not in texts


def test_a_partial_picture_says_so():
    assert "Incomplete" in svg(boxes_of(dl4j_import.describe(ROOT / "samples/bigdl/cosine.bigdl")))
    report = dl4j_import.describe(ROOT / "samples/shapes/model.zip")
    assert "4 more layers follow" in svg(boxes_of(report, 2))


@pytest.mark.long
def test_the_manifest_describes_the_written_file(repo):
    import keras

    shutil.copy(Recorded.named("mask_lstm_float").path, repo / "m.zip")
    entry = '["m.zip"]\nrelease = "M2.1"\nmasks = true\ndata_format = "channels_last"'
    (repo / "dl4j-import.toml").write_text(entry)
    run(repo)
    (row,) = json.loads((repo / "out/manifest.json").read_text())["models"]
    written = keras.saving.load_model(repo / "out/m.keras")
    assert [port["axes"] for port in row["model_inputs"]] == [["time", "features"], ["time"]]
    for key, tensors in (("model_inputs", written.inputs), ("model_outputs", written.outputs)):
        assert [port["shape"] for port in row[key]] == [list(x.shape[1:]) for x in tensors]
