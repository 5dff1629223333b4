"""`dl4j-import.toml`, and the next steps that lead to it."""

import json
import shlex
import shutil
import zipfile
from pathlib import Path

import keras
import numpy as np
import pytest

import dl4j_import
from bigdl_recorded import case
from dl4j_converters.errors import Advice, Remedy
from dl4j_import import ModelError
from dl4j_import.cli import main
from dl4j_import.cli.arguments import parse_arguments
from dl4j_import.migration.converting import JobResult
from migrations import InProcess, X, follow, network, run, run_with, saved, typed
from recorded import Recorded


def test_corrections_reach_the_model(repo):
    scores = saved(repo / "m.zip", 0)
    saved(repo / "unwanted.zip", 1)
    with zipfile.ZipFile(repo / "m.zip") as archive:
        archive.extract("configuration.json", repo / "conf")
        archive.extract("coefficients.bin", repo / "far/away")
    (repo / "m.zip").unlink()
    (repo / "conf/configuration.json").rename(repo / "conf/net.json")
    lines = ['["./conf/net.json"]', 'weights = "far/away/coefficients.bin"', 'release = "M2.1"']
    lines += ["input_shape = [3]", '["unwanted.zip"]', "skip = true"]
    (repo / "dl4j-import.toml").write_text("\r\n".join(lines), encoding="utf-8-sig")
    (model,) = run(repo).models
    assert (model.release, model.release_found) == ("1.0.0-M2.1", "stated in the corrections")
    np.testing.assert_allclose(
        keras.saving.load_model(repo / "out/conf/net.keras")(X), scores, 1e-5
    )


@pytest.mark.parametrize(
    "dl4j", [False, pytest.param(True, marks=pytest.mark.java)], ids=["alone", "with DL4J"]
)
def test_corrections_choose_the_axis_order_the_colours_and_the_masks(repo, dl4j):
    images, sequences = Recorded.named("conv2d_float"), Recorded.named("mask_lstm_float")
    shutil.copy(images.path, repo / "images.zip")
    shutil.copy(sequences.path, repo / "sequences.zip")
    both = ['release = "M2.1"', 'data_format = "channels_last"']
    lines = ['["images.zip"]', *both, "swap_red_blue = true"]
    lines += ['["sequences.zip"]', *both, "masks = true"]
    (repo / "dl4j-import.toml").write_text("\n".join(lines))
    for model in run(repo, dl4j=dl4j).models:
        assert model.status == "converted"
        assert [row["ok"] for row in model.comparisons] == ([True] if dl4j else [])
    feeds = {
        "images": (images, np.moveaxis(images.inputs[0][:, ::-1], 1, -1).copy()),
        "sequences": (sequences, [np.moveaxis(sequences.inputs[0], 1, -1), sequences.masks[0]]),
    }
    for name, (recorded, arrays) in feeds.items():
        actual = keras.saving.load_model(repo / f"out/{name}.keras")(arrays)
        np.testing.assert_allclose(actual, np.moveaxis(recorded.outputs[0], 1, -1), atol=1e-5)


@pytest.mark.long
def test_a_normalizer_that_was_never_saved_is_stated_in_the_corrections(repo):
    def state(words):
        (repo / "dl4j-import.toml").write_text(f'["m.zip"]\nnormalizer = "{words}"')
        return run(repo).models[0]

    def assert_scores(raw):
        np.testing.assert_allclose(keras.saving.load_model(repo / "out/m.keras")(raw), scores, 1e-5)

    scores = saved(repo / "m.zip", 0)
    state("image:low=-1,high=1")
    assert_scores((X + 1) * 127.5)
    for top in (4, 9):
        (repo / "train.csv").write_text(f"1,2,3\n{1 + top},{2 + top},{3 + top}\n")
        assert not state("min-max:train.csv").reused
        assert_scores(X * top + [1, 2, 3])
    assert "corrections: image takes low=" in state("image:lo=1").errors[0]
    assert "outside the folder" in state("standardize:../train.csv").errors[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('["m.zip"\n', "not valid TOML.*line 1"),
        ("[m.zip]\nskip = true", "path in quotes"),
        ("skip = true", "under a model's heading"),
        ('["n.zip"]', 'no model was found there .did you mean "m.zip"'),
        ('["m.zip"]\ninput-shape = [3]', 'did you mean "input_shape"'),
        ('["m.zip"]\ninput_shape = "3,4"', "input_shape: expected sizes"),
        ('["m.zip"]\nrelease = 1.0', "release: 1.0 is not a DL4J release"),
        ('["m.zip"]\nskip = "false"', "true or false"),
    ],
)
def test_a_faulty_correction_stops_the_run(repo, text, words):
    saved(repo / "m.zip", 0)
    (repo / "dl4j-import.toml").write_text(text)
    with pytest.raises(ModelError, match=f"dl4j-import.toml: .*{words}"):
        run(repo)
    assert not (repo / "out").exists()


def test_a_plugin_runs_only_once_the_user_has_pointed_to_its_file(repo):
    saved(repo / "m.zip", 0)
    (repo / "plugin.py").write_text("open('ran', 'w').close()")
    (repo / "dl4j-import.toml").write_text('["m.zip"]\nplugin = "plugin.py"')
    (model,) = run(repo).models
    assert model.status == "refused" and not (repo.parent / "ran").exists()
    assert follow(model) == 0 and (repo.parent / "ran").exists()


def test_a_file_that_came_with_the_folder_names_nothing_outside_it(repo):
    saved(repo / "m.zip", 0)
    (repo.parent / "labels.txt").write_text("a\nb\n")
    (repo / "dl4j-import.toml").write_text('["m.zip"]\nlabels = "../labels.txt"')
    assert "outside the folder" in run(repo).models[0].errors[0]
    assert run(repo, corrections=repo / "dl4j-import.toml")


@pytest.mark.long
def test_the_next_step_for_two_pairings_can_be_followed(repo):
    expected = {}
    for seed in range(2):
        expected[seed] = saved(repo.parent / "m.zip", seed)
        with zipfile.ZipFile(repo.parent / "m.zip") as archive:
            (repo / "net.json").write_bytes(archive.read("configuration.json"))
            (repo / f"{seed}.bin").write_bytes(archive.read("coefficients.bin"))
    (model,) = run(repo).models
    assert (model.status, model.outputs) == ("undecided", [])
    (repo / "dl4j-import.toml").write_text(
        typed(model)[0].replace('# weights = "1', 'weights = "1')
    )
    assert follow(model) == 0
    np.testing.assert_allclose(
        keras.saving.load_model(repo / "out/net.keras")(X), expected[1], 1e-5
    )
    (model,) = run(repo).models
    assert (model.status, model.warnings) == ("converted", [])


def test_a_configuration_can_be_said_to_have_no_weights(repo):
    saved(repo.parent / "m.zip", 0)
    with zipfile.ZipFile(repo.parent / "m.zip") as archive:
        archive.extractall(repo)
    (repo / "dl4j-import.toml").write_text('["configuration.json"]\nweights = false')
    assert run(repo).models[0].outputs == ["configuration-untrained.keras"]


def test_a_flag_that_migrate_lacks_is_traced_to_its_correction(repo, capsys):
    dl4j_import.write(network(), repo / "conf.json")
    note = f"migrate has no --weights; set `weights` in {Path('my repo/dl4j-import.toml')}"
    for is_reused in (False, True):
        main(["migrate", "my repo", "-o", "out", "--format", "keras"])
        printed = capsys.readouterr()
        assert ("(unchanged)" in printed.out) == is_reused
        assert f"note: conf.json: {note}" in printed.err


def test_the_next_step_asks_about_scaling_until_that_is_stated(repo):
    saved(repo / "m.zip", 0)
    assert "No normalizer is built in" in run(repo).models[0].next_step
    (repo / "dl4j-import.toml").write_text('["m.zip"]\nnormalizer = false')
    assert "normalizer" not in run(repo).models[0].next_step.replace(str(repo), "")


@pytest.mark.long
def test_the_next_step_for_needless_weights_is_to_remove_them(repo, capsys):
    recorded = case("nested_gradients")
    (repo / "m.bigdl").write_bytes(recorded.file)
    (repo / "w.bin").write_bytes(case("one_storage_weight_file").weights)
    entry = f'["m.bigdl"]\ninput_shape = {json.dumps(recorded.shapes)}\n'
    (repo / "dl4j-import.toml").write_text(f'{entry}weights = "w.bin"')
    (model,) = run(repo).models
    assert "leave --weights" in model.errors[0]
    assert model.next_step.startswith("Remove `weights`") and "weights =" not in model.next_step
    assert follow(model) == 1 and "remove `weights` from" in capsys.readouterr().err
    (repo / "dl4j-import.toml").write_text(entry)
    assert follow(model) == 0


def test_a_flag_in_a_name_does_not_change_the_next_step(repo):
    saved(repo / "m.zip", 0)
    (repo / "dl4j-import.toml").write_text('["m.zip"]\nlabels = "--weights.txt"')
    assert run(repo).models[0].next_step.startswith("Mend its entry")


@pytest.mark.parametrize(("kind", "dtype"), [("tflite", "float32"), ("keras", None)])
def test_the_command_for_an_unchecked_file_rounds_where_the_format_can(repo, kind, dtype):
    class Unchecked(InProcess):
        def call(self, *_, **__):
            return JobResult(errors=[Advice("it cannot be checked", Remedy("set", "format", kind))])

    saved(repo / "m.zip", 0)
    (repo / "dl4j-import.toml").write_text('["m.zip"]\ndtype = "float32"')
    (model,) = run_with(Unchecked(), repo, formats=[kind]).models
    arguments = parse_arguments(shlex.split(typed(model)[0])[1:])
    assert (arguments.output.suffix, arguments.check, arguments.dtype) == (f".{kind}", False, dtype)


def test_the_next_step_lifts_the_limit_that_was_passed(repo):
    saved(repo / "m.zip", 0)
    with dl4j_import.limits(parameters=7):
        (model,) = run(repo).models
    assert "--limit parameters=inf" in typed(model)[-1]


@pytest.mark.long
def test_the_next_step_for_one_refused_format_can_be_followed(repo):
    double = dl4j_import.GraphBuilder(network(), dtype="float64").build()
    flat = np.random.default_rng(0).normal(size=8)
    dl4j_import.write(dl4j_import.Checkpoint(double, flat), repo / "m.zip")
    (model,) = run(repo, formats=["tflite", "py"]).models
    assert (model.status, model.outputs) == ("refused", ["m.py", "m.by_name.weights.h5"])
    assert typed(model)[0] == '["m.zip"]\ndtype = "float32"'
    (repo / "dl4j-import.toml").write_text(typed(model)[0])
    assert follow(model) == 0 and (repo / "out/m.tflite").is_file()
