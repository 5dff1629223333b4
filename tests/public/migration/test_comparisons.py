"""`migrate --dl4j`."""

import json
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pytest

import dl4j_import
from bigdl_recorded import case
from dl4j_import import ModelError, migrate
from dl4j_import.api.converting import convert_model
from dl4j_import.cli import main
from dl4j_import.cli.arguments import parse_arguments
from dl4j_import.migration import converting, running
from dl4j_import.verifying.checks import run_checks
from migrations import InProcess, X, network, redated, run, run_with, saved, typed
from recorded import Recorded


def with_arrays(request, inputs, expected):
    return run_checks(replace(request, dl4j=None, inputs=inputs, expected=expected))


def without_maven(*_, **__):
    raise ModelError("Maven failed")


class Comparing(InProcess):
    """Has `verify` stand in for the comparison with the real DL4J."""

    def __init__(self, verify=without_maven):
        self.verify = verify

    def call(self, function, listener, group=None):
        return function(self.verify) if function.func is converting.compare else function()


def compared(repo, verify=without_maven):
    return run_with(Comparing(verify), repo, dl4j=True)


def test_a_comparison_that_could_not_be_made_stands_in_the_summaries(repo, monkeypatch, capsys):
    # The command line has no argument for these.
    monkeypatch.setattr(running, "require_jdk", lambda: None)
    monkeypatch.setattr(running, "Worker", Comparing)
    saved(repo / "m.zip", 0)
    assert main(["migrate", "my repo", "-o", "out", "--format", "keras", "--dl4j"]) == 1
    assert json.loads((repo.parent / "out/manifest.json").read_text())["ok"] is False
    summary, line, _ = capsys.readouterr().out.splitlines()[-3:]
    assert "1 could NOT be compared" in summary and line == "NOT COMPARED: m.zip: Maven failed"
    top = (repo.parent / "out/report.html").read_text(encoding="utf-8").partition("<table>")[0]
    assert "could not be compared with DL4J" in top and ">m.zip</a>" in top


@pytest.mark.long
def test_only_a_new_comparison_clears_a_mismatch(repo):
    def against(scores):
        return compared(repo, lambda request: with_arrays(request, X, scores))

    scores = saved(repo / "m.zip", 0)
    (model,) = against(scores[:, ::-1]).models
    assert model.status == "mismatch"
    assert model.largest_error == pytest.approx(np.ptp(scores) / scores.max(), 1e-4)
    assert run(repo).models[0].status == "mismatch"
    (repo / "out/m.keras").unlink()
    assert run(repo).models[0].status == "mismatch"
    assert compared(repo).models[0].status == "mismatch"
    assert against(scores).models[0].not_compared is None
    (model,) = run(repo).models
    assert (model.status, model.reused, len(model.comparisons)) == ("converted", True, 1)


def test_a_match_on_one_output_is_followed_by_a_comparison_of_the_layers(repo):
    def verify(request):
        # The file agrees, and the comparison without it stands for one that finds a difference.
        expected = np.repeat(scores if request.exported else scores[:, ::-1], 2, 0)
        return with_arrays(request, np.repeat(X, 2, 0), expected)

    scores = saved(repo / "m.zip", 0)
    (model,) = compared(repo, verify).models
    assert model.status == "mismatch" and "layer by layer" in model.comparisons[0]["notes"][-1]


@pytest.mark.long
def test_the_next_step_tells_a_failed_comparison_from_one_that_was_not_asked_for(repo):
    saved(repo / "m.zip", 0)
    assert run(repo).models[0].next_step.startswith("Compare it with the real DL4J")
    assert compared(repo).models[0].next_step.startswith("DL4J could not be run")


@pytest.mark.long
def test_a_mismatch_under_masks_is_looked_for_under_masks(repo):
    def verify(request):
        wrong = recorded.outputs[0] + 1
        return with_arrays(replace(request, masks=recorded.masks[0]), recorded.inputs, wrong)

    recorded = Recorded.named("mask_lstm_float")
    shutil.copy(recorded.path, repo / "m.zip")
    (repo / "dl4j-import.toml").write_text('["m.zip"]\nrelease = "M2.1"\nmasks = true')
    (model,) = compared(repo, verify).models
    assert (model.not_compared, model.status) == (None, "mismatch")
    assert parse_arguments(shlex.split(typed(model)[0])[1:]).request.masks is True


def test_a_run_with_nothing_to_compare_fails(repo):
    dl4j_import.write(network(), repo / "conf.json")
    assert run(repo) and not compared(repo)


@pytest.mark.long
def test_agreement_with_an_assumed_release_is_no_proof(repo):
    def verify(request):
        return with_arrays(request, inputs, expected)

    inputs, expected = redated("activation_cube", repo / "m.zip")
    migration = compared(repo, verify)
    (model,) = migration.models
    assert model.comparisons[0]["ok"] and model.release_source == "assumed"
    assert "no proof" in migration.summary and "no proof" in model.next_step
    assert ">no proof<" in (repo / "out/report.html").read_text(encoding="utf-8")
    (repo / "dl4j-import.toml").write_text('["m.zip"]\nrelease = "beta7"')
    assert "no proof" not in compared(repo, verify).summary


@pytest.mark.long
def test_a_correction_turns_the_helpers_off_on_both_sides(repo, monkeypatch):
    def verify(request):
        raise ModelError(f"helpers {request.options.helpers}")

    def convert(conversion, outputs):
        assert conversion.options.helpers is False
        return convert_model(conversion, outputs)

    monkeypatch.setattr(converting, "convert_model", convert)
    saved(repo / "m.zip", 0)
    (repo / "dl4j-import.toml").write_text('["m.zip"]\nhelpers = false')
    assert compared(repo, verify).models[0].not_compared == "helpers False"


def test_a_model_of_another_framework_is_not_given_to_dl4j(repo):
    recorded = case("nested_gradients")
    (repo / "m.bigdl").write_bytes(recorded.file)
    shapes = json.dumps(recorded.shapes)
    (repo / "dl4j-import.toml").write_text(f'["m.bigdl"]\ninput_shape = {shapes}')
    migration = compared(repo)
    (model,) = migration.models
    assert (model.status, model.not_compared) == ("converted", "it is not a DL4J model")
    assert not migration.ok


@pytest.mark.java
def test_each_written_file_is_compared_with_dl4j(tmp_path):
    saved(tmp_path / "repo/m.zip", 0)
    formats = ["saved_model", "onnx"]
    (model,) = migrate(tmp_path / "repo", tmp_path / "out", formats=formats, dl4j=True).models
    assert [(row["output"], row["ok"]) for row in model.comparisons] == [
        ("m", True),
        ("m.onnx", True),
    ]
