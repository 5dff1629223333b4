"""Each command's --help, and the page that lists the flags and JSON keys."""

import re
import shlex
import shutil

import pytest

from dl4j_import.cli import main
from dl4j_import.cli.arguments import parse_arguments
from dl4j_import.cli.parser import make_parsers
from dl4j_import.targets.table import TARGETS
from helpers import ROOT, SHAPES
from interface import promised

TOP, COMMANDS = make_parsers()
PARSERS = {"": TOP, **COMMANDS}
PAGE = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^## ([^\n]+)\n(.*?)(?=^## |\Z)", PAGE, re.M | re.S))
FLAG = r"(?<![\w-])--[a-z][a-z0-9-]*"


def examples_of(parser):
    return re.findall(r"^  dl4j-import (.+)", parser.epilog, re.M)


def flags_of(parser):
    return {flag for flag in parser._option_string_actions if flag.startswith("--")}


EXAMPLES = sorted({line for parser in PARSERS.values() for line in examples_of(parser)})


@pytest.mark.parametrize("name", PARSERS)
def test_every_flag_is_explained_under_a_heading(name):
    parser = PARSERS[name]
    assert parser._positionals._group_actions + parser._optionals._group_actions == []
    explained = [*TOP._subparsers._group_actions] if not name else []
    assert [each.dest for each in parser._actions if not each.help and each not in explained] == []


@pytest.mark.parametrize("name", PARSERS)
def test_help_fits_a_terminal_names_real_flags_and_ends_with_an_example(name, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(SystemExit, match="0"):
        main([*name.split(), "--help"])
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= 80
    assert printed.splitlines()[-1].startswith(f"  dl4j-import {name}")
    assert set(re.findall(FLAG, printed)) == flags_of(PARSERS[name])


def test_the_help_of_the_output_names_every_ending():
    text = COMMANDS["convert"]._option_string_actions["-o"].help
    endings = {each.suffix for each in TARGETS.values() if each.suffix}
    assert set(re.findall(r" (\.\w+(?:\.\w+)?)", text)) == endings


@pytest.mark.parametrize("line", EXAMPLES)
def test_an_example_parses(line):
    assert parse_arguments(shlex.split(line)).command == line.split()[0]


@pytest.mark.parametrize(
    "line",
    [
        pytest.param(line, marks=[pytest.mark.long] * ("migrate" in line or ".onnx" in line))
        for line in EXAMPLES
        if "--dl4j" not in line and not line.startswith("record ")
    ],
)
def test_an_example_runs(line, tmp_path, monkeypatch):
    shutil.copytree(SHAPES, tmp_path, dirs_exist_ok=True)
    shutil.copytree(SHAPES, tmp_path / "my-project")
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(line)) == 0


def test_the_index_of_the_page_has_each_flag_once():
    rows = re.findall(r"^\|.+", SECTIONS["Flags"], re.M)
    flags = {flag for parser in COMMANDS.values() for flag in flags_of(parser)}
    assert sorted(re.findall(FLAG, " ".join(rows))) == sorted(flags)


def test_the_pages_python_names_exist():
    calls = re.findall(r"`([\w.]+)\(([\w=, ]+=)\)`", PAGE)
    names = [(f, x) for f, arguments in calls for x in re.findall(r"\w+", arguments)]
    known = {key.replace(".__init__", "") for key in promised()}
    assert names
    assert [(f, x) for f, x in names if f"dl4j_import.{f}({x})" not in known] == []


def test_the_page_explains_each_json_key_under_its_command():
    keys = [path for path, kind in promised().items() if kind == "key"]
    pairs = {(re.split(r"[ :]", path)[1], path.rpartition(".")[2]) for path in keys}
    assert pairs
    assert [(name, key) for name, key in pairs if f"`{key}`" not in SECTIONS[name]] == []
