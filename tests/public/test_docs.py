"""Runs the examples in the README and docs, in a folder that holds the samples."""

import re
import runpy
import shlex
import shutil

import pytest

import support_table
from dl4j_import.cli import main
from helpers import ROOT, python
from recorded import Recorded

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These need Java, or a model of the reader's own.
NOT_RUN = re.compile(r"--dl4j |--classpath|MODEL")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    return [line for line in lines if line.startswith("dl4j-import ") and not NOT_RUN.search(line)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    shutil.copy(Recorded.named("mask_simple_rnn").path, tmp_path / "recurrent.zip")
    shutil.copy(Recorded.named("image_mask_sentence").path, tmp_path / "sentences.zip")
    shutil.copy(ROOT / "tests/data/sentences/model.zip", tmp_path / "vectors.zip")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples(page, folder):
    assert python("\n".join([*blocks(page, "python"), "print('done')"])).endswith("done\n")


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda p: p.name)
def test_command_examples(page, folder):
    for line in commands(page):
        assert main(shlex.split(line, comments=True)[1:]) == 0, line


def test_the_demo(folder):
    printed = python(
        "import runpy; runpy.run_path('samples/convert_shapes.py', run_name='__main__')"
    )
    assert "16 of 16 held-out images right" in printed


def test_the_support_table_is_current():
    assert support_table.PAGE.read_text(encoding="utf-8") == support_table.page()


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+)[)#]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("resume_training", "wrote build/resumed.zip"),
        ("fine_tune", ": 100%"),
        ("new_head_for_java", ": 100%; wrote build/circles.zip"),
    ],
)
def test_training_samples(script, words, folder, capsys, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "samples")
    monkeypatch.setattr("sys.argv", [script])
    runpy.run_path(f"samples/{script}.py")
    assert words in capsys.readouterr().out.replace("\\", "/")


def test_the_neural_ode_sample(folder, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["neural_ode"])
    runpy.run_path("samples/neural_ode.py", run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1]) < 0.02
    assert (folder / "build" / "oscillator" / "saved_model.pb").is_file()
