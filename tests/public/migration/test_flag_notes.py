"""The report says what takes the place of a flag that migrate lacks."""

import shutil
from html import unescape
from pathlib import Path

import pytest

from dl4j_import import MigratedModel
from dl4j_import.migration.flag_notes import flag_notes
from helpers import ROOT
from migrations import InProcess, run_with


def test_the_report_names_the_correction(repo):
    shutil.copy(ROOT / "samples/bigdl/model.bigdl", repo)
    run_with(InProcess(), repo)
    report = unescape((repo / "out/report.html").read_text("utf-8"))
    assert "migrate has no --input-shape; set `input_shape` in" in report


@pytest.mark.parametrize(
    ("facts", "ways"),
    [
        ({"warnings": ["State the release with --dl4j-version."]}, ["set `release` in"]),
        ({"errors": ["pass --dtype float32, or --no-check"]}, ["`dtype`", "dl4j-import convert"]),
        ({"not_compared": "give your own jars with --classpath."}, ["dl4j-import verify"]),
        ({"comparisons": [{"notes": ["give real ones with --input"]}]}, ["dl4j-import verify"]),
        ({"errors": ["pass --plugin FILE, or --limit, for my--weights.zip"]}, []),
    ],
)
def test_every_kind_of_message_is_covered(facts, ways):
    notes = flag_notes(MigratedModel(source="m", status="refused", **facts), Path("c.toml"))
    for way, note in zip(ways, notes, strict=True):
        assert way in note
