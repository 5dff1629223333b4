"""`migrate --dl4j`."""

import json
from dataclasses import replace

import numpy as np
import pytest

import dl4j_import
from bigdl_recorded import case
from dl4j_import import ModelError, migrate
from dl4j_import.api.converting import convert_model
from dl4j_import.cli import main
from dl4j_import.migration import converting, running
from dl4j_import.verifying.checks import run_checks
from migrations import X, network, redated, run, saved


def with_arrays(request, inputs, expected):
    return run_checks(replace(request, dl4j=None, inputs=inputs, expected=expected))


def without_maven(*_, **__):
    raise ModelError("Maven failed")


def test_a_comparison_that_could_not_be_made_stands_in_the_summaries(repo, monkeypatch, capsys):
    monkeypatch.setattr(running, "require_jdk", lambda: None)
    monkeypatch.setattr(converting, "run_checks", without_maven)
    saved(repo / "m.zip", 0)
    assert main(["migrate", "my repo", "-o", "out", "--format", "keras", "--dl4j"]) == 1
    assert json.loads((repo.parent / "out/manifest.json").read_text())["ok"] is False
    summary, line, _ = capsys.readouterr().out.splitlines()[-3:]
    assert "1 could NOT be compared" in summary and line == "NOT COMPARED: m.zip: Maven failed"
    top = (repo.parent / "out/report.html").read_text(encoding="utf-8").partition("<table>")[0]
    assert "could not be compared with DL4J" in top and ">m.zip</a>" in top


@pytest.mark.long
def test_only_a_new_comparison_clears_a_mismatch(repo, monkeypatch):
    def with_expected(scores):
        def verify(request):
            return with_arrays(request, X, scores)

        monkeypatch.setattr(converting, "run_checks", verify)

    monkeypatch.setattr(running, "require_jdk", lambda: None)
    scores = saved(repo / "m.zip", 0)
    with_expected(scores[:, ::-1])
    (model,) = run(repo, dl4j=True).models
    assert model.status == "mismatch"
    assert model.largest_error == pytest.approx(np.ptp(scores) / scores.max(), 1e-4)
    assert run(repo).models[0].status == "mismatch"
    (repo / "out/m.keras").unlink()
    assert run(repo).models[0].status == "mismatch"
    monkeypatch.setattr(converting, "run_checks", without_maven)
    assert run(repo, dl4j=True).models[0].status == "mismatch"
    with_expected(scores)
    assert run(repo, dl4j=True).models[0].not_compared is None
    (model,) = run(repo).models
    assert (model.status, model.reused, len(model.comparisons)) == ("converted", True, 1)


def test_a_match_on_one_output_is_followed_by_a_comparison_of_the_layers(repo, monkeypatch):
    def verify(request):
        # The file agrees, and the comparison without it stands for one that finds a difference.
        expected = np.repeat(scores if request.exported else scores[:, ::-1], 2, 0)
        return with_arrays(request, np.repeat(X, 2, 0), expected)

    monkeypatch.setattr(converting, "run_checks", verify)
    monkeypatch.setattr(running, "require_jdk", lambda: None)
    scores = saved(repo / "m.zip", 0)
    (model,) = run(repo, dl4j=True).models
    assert model.status == "mismatch" and "layer by layer" in model.comparisons[0]["notes"][-1]


def test_a_run_with_nothing_to_compare_fails(repo, monkeypatch):
    monkeypatch.setattr(running, "require_jdk", lambda: None)
    dl4j_import.write(network(), repo / "conf.json")
    assert run(repo) and not run(repo, dl4j=True)


def test_agreement_with_an_assumed_release_is_no_proof(repo, monkeypatch):
    def verify(request):
        return with_arrays(request, inputs, expected)

    monkeypatch.setattr(converting, "run_checks", verify)
    monkeypatch.setattr(running, "require_jdk", lambda: None)
    inputs, expected = redated("activation_cube", repo / "m.zip")
    migration = run(repo, dl4j=True)
    (model,) = migration.models
    assert model.comparisons[0]["ok"] and model.release_source == "assumed"
    assert "no proof" in migration.summary and "no proof" in model.next_step
    assert ">no proof<" in (repo / "out/report.html").read_text(encoding="utf-8")
    (repo / "dl4j-import.toml").write_text('["m.zip"]\nrelease = "beta7"')
    assert "no proof" not in run(repo, dl4j=True).summary


def test_a_correction_turns_the_helpers_off_on_both_sides(repo, monkeypatch):
    def verify(request):
        raise ModelError(f"helpers {request.options.helpers}")

    def convert(conversion, outputs):
        assert conversion.options.helpers is False
        return convert_model(conversion, outputs)

    monkeypatch.setattr(converting, "run_checks", verify)
    monkeypatch.setattr(converting, "convert_model", convert)
    monkeypatch.setattr(running, "require_jdk", lambda: None)
    saved(repo / "m.zip", 0)
    (repo / "dl4j-import.toml").write_text('["m.zip"]\nhelpers = false')
    assert run(repo, dl4j=True).models[0].not_compared == "helpers False"


def test_a_model_of_another_framework_is_not_given_to_dl4j(repo, monkeypatch):
    monkeypatch.setattr(running, "require_jdk", lambda: None)
    recorded = case("nested_gradients")
    (repo / "m.bigdl").write_bytes(recorded.file)
    shapes = json.dumps(recorded.shapes)
    (repo / "dl4j-import.toml").write_text(f'["m.bigdl"]\ninput_shape = {shapes}')
    migration = run(repo, dl4j=True)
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
