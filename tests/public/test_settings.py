"""The table of settings: every door takes the same values, and spells them so that they work."""

import inspect
import re
from dataclasses import fields

import pytest

import dl4j_import
from dl4j_converters.options import Options
from dl4j_import.api import settings
from dl4j_import.api.setting_row import READING
from dl4j_import.cli.arguments import parse_arguments
from dl4j_import.migration.corrections import read_corrections
from helpers import ROOT

VALUES = [
    ("weights", "far/away.bin", 'weights = "far/away.bin"'),
    ("input_shapes", [(3, None), (5,)], 'input_shape = [[3, "?"], [5]]'),
    ("input_shapes", {"a b": (3, None), "c": (5,)}, 'input_shape = { "a b" = [3, -1], c = [5] }'),
    ("dl4j_version", "1.0.0-beta7", 'release = "beta7"'),
    ("pretrained_embeddings", "as_trained", 'pretrained_embeddings = "as_trained"'),
    ("helpers", False, "helpers = false"),
    ("normalize", True, "normalizer = true"),
    ("normalize", False, "normalizer = false"),
    ("normalize", "scaler.bin", 'normalizer = "scaler.bin"'),
    ("data_format", "channels_last", 'data_format = "channels_last"'),
    ("swap_red_blue", True, "swap_red_blue = true"),
    ("masks", True, "masks = true"),
]


def options_from_flags(words):
    return parse_arguments(["convert", "m.zip", "-o", "m.keras", *words]).options


def options_from_toml(line, folder):
    (folder / "dl4j-import.toml").write_text(f'["m.zip"]\n{line}')
    return settings.options_of(read_corrections(folder, None).by_source["m.zip"])


@pytest.mark.parametrize(("name", "value", "line"), VALUES)
def test_a_value_comes_back_from_its_flags_and_from_its_line_of_toml(name, value, line, tmp_path):
    wanted = Options(**{name: value})
    assert options_from_flags(settings.as_flags(name, value)) == wanted
    assert options_from_toml(line, tmp_path) == wanted


def test_single_inputs_are_masked_by_name(tmp_path):
    words = ["--masked-input", "a", "--masks", "--masked-input", "b"]
    assert options_from_flags(words).masks == ["a", "b"]
    assert options_from_toml('masks = ["a", "b"]', tmp_path).masks == ("a", "b")


def test_a_command_gets_no_flag_that_it_lacks():
    assert settings.as_flags("normalize", False, "verify") == ["--no-normalize"]
    assert settings.as_flags("normalize", False, "inspect") == []
    assert settings.as_flags("masks", True, "verify") == []


def test_load_takes_every_option_and_describe_every_reading_option():
    internal = {"build_releases", "expose_activations", "source_boundary", "source_sha256"}
    loading = set(inspect.signature(dl4j_import.load).parameters) - {"source"}
    assert loading == {each.name for each in fields(Options)} - internal
    reading = {row.name for row in settings.SETTINGS if row.heading == READING}
    assert set(inspect.signature(dl4j_import.describe).parameters) - {"source"} == reading


def test_the_page_lists_every_correction():
    page = (ROOT / "docs" / "migrating.md").read_text(encoding="utf-8")
    tables = page.partition("## Corrections")[2].partition("### Plugins")[0]
    cells = " ".join(re.findall(r"^\| (`.+?) \|", tables, re.M))
    assert set(re.findall(r"\w+", cells)) == {*settings.NAME_OF_KEY, "skip"}
