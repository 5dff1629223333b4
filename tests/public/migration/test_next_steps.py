"""Each next step is followed as a user would: by pasting its lines and running its commands."""

import re
import shlex
import shutil
import tomllib

import pytest

from dl4j_import import MigratedModel
from dl4j_import.cli import main
from dl4j_import.cli.arguments import parse_arguments
from dl4j_import.migration.corrections import read_corrections
from dl4j_import.migration.job import Settings
from dl4j_import.migration.next_steps import next_step
from helpers import ROOT
from migrations import follow, run, typed
from packing import packed, unpacked

SAMPLES = ROOT / "samples"


def paste(repo, text):
    with (repo / "dl4j-import.toml").open("a") as file:
        file.write(f"\n{text}\n")


def step_for(repo, **facts):
    facts = {"source_format": "DL4J", "status": "converted", "outputs": ["m.keras"], **facts}
    model = MigratedModel(source="m.zip", files=[{"role": "model", "path": "m.zip"}], **facts)
    settings = Settings(repo, repo / "out", ["keras"], False, read_corrections(repo, None), ())
    return MigratedModel(source="m.zip", status="converted", next_step=next_step(model, settings))


@pytest.mark.long
def test_an_input_shape_is_asked_for_until_it_fits(repo):
    shutil.copy(SAMPLES / "bigdl/model.bigdl", repo / "m.bigdl")
    paste(repo, typed(run(repo).models[0])[0])
    (unedited,) = run(repo).models
    assert 'right under ["m.bigdl"]' in unedited.next_step
    paste(repo, typed(unedited)[0].replace('# input_shape = [2, "?", "?"]', "input_shape = [9]"))
    assert "`input_shape`" in run(repo).models[0].next_step
    (repo / "dl4j-import.toml").write_text('["m.bigdl"]\ninput_shape = [2, 6, 7]')
    (model,) = run(repo).models
    shutil.copy(SAMPLES / "bigdl/input.npy", "INPUT1.npy")
    shutil.copy(SAMPLES / "bigdl/output.npy", "OUTPUT1.npy")
    assert main(shlex.split(typed(model)[0])[1:]) == 0


@pytest.mark.long
def test_an_unfinished_plugin_is_to_be_finished(repo):
    # Under a name of its own, since a class stays registered in this process.
    entries = unpacked((SAMPLES / "blend/model.zip").read_bytes())
    entries["configuration.json"] = entries["configuration.json"].replace(b"BlendV", b"UnfinishedV")
    (repo / "m.zip").write_bytes(packed(entries))
    skeleton, entry, _ = typed(run(repo).models[0])
    main(shlex.split(skeleton)[1:])
    paste(repo, entry)
    (model,) = run(repo, corrections=repo / "dl4j-import.toml").models
    assert "unfinished plugin" in model.errors[0] and model.has_own_classes
    assert "finish or mend m_zip_plugin.py" in model.next_step
    assert typed(model)[-1] == "skip = true" and "--corrections" in typed(model)[0]


def test_a_model_with_its_own_class_is_compared_with_its_own_jar(repo):
    step = step_for(repo, has_own_classes=True, release="1.0.0-M2.1", not_compared="not asked")
    words = shlex.split(typed(step)[0])
    request = parse_arguments(words[1:]).request
    assert (request.dl4j, str(request.exported)) == ("1.0.0-M2.1", str(repo / "out/m.keras"))
    assert "--classpath" in words and "--dl4j" not in typed(step)[-1]


@pytest.mark.parametrize(
    ("shape", "axes", "kinds"),
    [
        ([5, None], ["features", "time"], ["standardize", "min-max"]),
        ([4], ["features"], ["standardize", "min-max"]),
        ([784], ["features"], ["image", "standardize", "min-max"]),
        ([3, 8, 9], ["channels", "height", "width"], ["image", "vgg16"]),
    ],
)
def test_the_normalizers_that_are_offered_suit_the_input(repo, shape, axes, kinds):
    block = typed(step_for(repo, model_inputs=[{"shape": shape, "axes": axes}]))[0]
    assert re.findall(r'normalizer = "([a-z0-9-]+)', block) == kinds
    assert tomllib.loads(block) == {"m.zip": {}}


def test_no_pasted_block_repeats_a_heading(repo, capsys):
    shutil.copy(SAMPLES / "table/model.zip", repo / "m.zip")
    shutil.copy(SAMPLES / "table/model.zip", repo / "other.zip")
    paste(repo, '["other.zip"]\nrelease = "M2.1"')
    (model,) = run(repo).models
    assert follow(model) == 1
    place, asked = capsys.readouterr().out.split("\n\n")[1:3]
    assert 'right under ["other.zip"]' in place and asked == typed(model)[0]
    paste(repo, asked.replace("# normalizer = true", "normalizer = true"))
    assert read_corrections(repo, None).by_source["other.zip"]["normalizer"] is True


@pytest.mark.long
def test_a_normalizer_that_was_built_in_is_not_called_unpaired(repo):
    entries = unpacked((SAMPLES / "table/model.zip").read_bytes())
    (repo / "far").mkdir()
    (repo / "far/scaler.bin").write_bytes(entries.pop("normalizer.bin"))
    (repo / "m.zip").write_bytes(packed(entries))
    paste(repo, '["m.zip"]\nnormalizer = "far/scaler.bin"')
    migration = run(repo)
    assert migration.ok and not any("paired with no model" in note for note in migration.notes)
