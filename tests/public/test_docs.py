"""Runs the examples in the README and docs, in a folder that holds the samples."""

import re
import runpy
import shutil
import subprocess
import sys

import pytest

import doc_examples
import support_table
from dl4j_import.cli import main
from helpers import ROOT
from recorded import Recorded

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
OTHER_PAGES = [ROOT / name for name in ("CHANGELOG.md", "CONTRIBUTING.md", "benchmarks/README.md")]
# Each page starts TensorFlow anew, so all but the README are left to the long run.
WITH_EXAMPLES = [
    pytest.param(page, id=page.name, marks=[pytest.mark.long] * (page.parent != ROOT))
    for page in PAGES
    if any(map(doc_examples.is_run, doc_examples.blocks(page)))
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    shutil.copy(Recorded.named("mask_simple_rnn").path, tmp_path / "recurrent.zip")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_examples(page):
    # A process of its own, since examples register classes.
    command = [sys.executable, doc_examples.__file__, page]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_examples(page, folder):
    done = run_examples(page)
    assert done.returncode == 0, done.stderr


def test_a_page_that_shows_another_output_fails(folder):
    (folder / "page.md").write_text("```python\nprint(2)\n```\n\n```text\n3\n```\n")
    assert "line 5 shows another output" in run_examples("page.md").stderr


def test_the_demo(folder, monkeypatch):
    for name in ("TF_CPP_MIN_LOG_LEVEL", "TF_ENABLE_ONEDNN_OPTS"):
        monkeypatch.delenv(name, raising=False)
    command = [sys.executable, "samples/convert_shapes.py"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "16 of 16 held-out images right" in done.stdout
    assert (folder / "build" / "shapes" / "saved_model.pb").is_file()


def test_the_picture_of_the_sample_is_current(folder):
    assert main(["inspect", "samples/shapes/model.zip", "--draw", "drawn.svg"]) == 0
    assert (folder / "drawn.svg").read_text() == (ROOT / "docs/pictures/shapes.svg").read_text()


def test_the_support_table_is_current():
    assert support_table.PAGE.read_text(encoding="utf-8") == support_table.page()


def test_the_navigation_lists_each_page():
    listed = re.findall(r"- (\S+\.md)$", (ROOT / "mkdocs.yml").read_text(), re.MULTILINE)
    assert sorted(ROOT / "docs" / name for name in listed) == PAGES[1:]


@pytest.mark.parametrize("page", [*PAGES, *OTHER_PAGES], ids=lambda p: str(p.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)[)#]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_sample_of_a_new_head_for_java(folder, capsys, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "samples")
    monkeypatch.setattr("sys.argv", ["new_head_for_java"])
    runpy.run_path("samples/new_head_for_java.py")
    assert ": 100%; wrote build/circles.zip" in capsys.readouterr().out.replace("\\", "/")


@pytest.mark.long
def test_the_neural_ode_sample(folder, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["neural_ode"])
    runpy.run_path("samples/neural_ode.py", run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1]) < 0.02
    assert (folder / "build" / "oscillator" / "saved_model.pb").is_file()
