"""`migrate` on recordings. Every expected array in them is the real DL4J's."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from dl4j_import import Checkpoint, GraphBuilder, node, write
from dl4j_import.migration.manifest import outcome
from dl4j_import.recording import stored
from helper_recorded import BETA7, cases
from migrations import by_source, run, saved
from recorded import FIXTURES, Recorded


def keep(folder, name, array):
    np.save(folder / f"{name}.npy", array)
    return f"{name}.npy"


def recording(folder, name, toml="", release="1.0.0-M2.1", change=lambda y: y, **call):
    """Stores one of DL4J's runs as the only call of a program."""
    real = name if isinstance(name, Recorded) else Recorded.named(name, release)
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(real.path, folder / "net.zip")
    masks = [real.masks.get(index) for index in range(len(real.inputs))]
    fields = {
        "method": "output",
        "model": "net.zip",
        "java_file": "App.java",
        "line": 12,
        "inputs": tuple(keep(folder, f"x{i}", x) for i, x in enumerate(real.inputs)),
        "masks": tuple(m if m is None else keep(folder, f"m{i}", m) for i, m in enumerate(masks)),
        "results": tuple(keep(folder, f"y{i}", change(y)) for i, y in enumerate(real.outputs)),
    }
    calls = (stored.Call(**fields | call),)
    network = stored.RecordedNetwork(model="net.zip", release=release, helpers=False, calls=calls)
    stored.write(stored.Recording(networks=(network,)), folder)
    (folder / "dl4j-import.toml").write_text(f'["net.zip"]\n{toml}')
    return real


def edit(folder, **changes):
    (network,) = stored.read(folder).networks
    stored.write(stored.Recording(networks=(replace(network, **changes),)), folder)


def states(model):
    return [link["state"] for link in model.links.values()]


def test_recorded_agreement_is_a_proof_and_a_difference_a_mismatch(repo):
    real = recording(repo / "a", "dense_float", 'normalizer = "image"')
    recording(repo / "b", "dense_float", change=lambda y: y * 1.001)
    right, wrong = run(repo).models
    assert (outcome(right), outcome(wrong)) == ("proven", "mismatch")
    assert states(right) == ["not recorded", "proven", "not recorded"]
    assert states(wrong) == ["not recorded", "failed", "not recorded"]
    assert (right.release, right.release_source) == ("1.0.0-M2.1", "recorded")
    assert right.comparisons[0]["output"] == "a/net.keras"
    assert wrong.largest_error == pytest.approx(1e-3, rel=0.01)
    report = (repo / "out/report.html").read_text()
    assert "App.java line 12" in report
    assert "A recording holds real data" in report
    assert f"{real.inputs[0].flat[0]:.4f}"[:-1] not in report
    again = run(repo).models[0]
    assert (again.reused, again.links, again.corrections) == (True, right.links, right.corrections)
    keep(repo / "a", "y0", real.outputs[0][::-1])
    assert run(repo).models[0].status == "mismatch"


@pytest.mark.long
def test_predict_is_held_to_its_classes(repo):
    recording(repo / "a", "dense_float", method="predict", change=lambda y: y.argmax(1))
    recording(repo / "b", "dense_float", method="predict", change=lambda y: abs(y).argmin(1))
    right, wrong = run(repo).models
    assert (outcome(right), outcome(wrong)) == ("converted", "mismatch")
    assert "only classes" in right.not_compared


@pytest.mark.long
def test_calls_that_a_wrong_file_would_pass_prove_nothing(repo):
    real = recording(repo / "a", "dense_float", model="earlier.zip")
    shutil.copy(real.path, repo / "a/earlier.zip")
    recording(repo / "b", "dense_float", change=np.zeros_like, label_masks=("none.npy",))
    keep(repo / "b", "none", np.zeros((len(real.inputs[0]), 1)))
    recording(repo / "c", "image_mask_sentence", "masks = false")
    words = ["last parameters", "masked or saturated", "took none"]
    for model, reason in zip(run(repo).models, words, strict=True):
        assert (outcome(model), states(model)[1]) == ("converted", "not provable")
        assert reason in model.not_compared


def rectified(folder, x, shift):
    """Records a network of two layers. A large negative `shift` turns off its hidden units."""
    w, b, v, c = (np.random.default_rng(1).normal(size=s) for s in ((3, 4), 4, (4, 2), 2))
    hidden = node("DenseLayer", n_in=3, n_out=4, activation="relu")
    last = node("OutputLayer", n_in=4, n_out=2, activation="identity", loss_fn="mse")
    builder = GraphBuilder().add_inputs("x").append_layer("h", hidden).append_layer("y", last)
    flat = np.concatenate([each.ravel("F") for each in (w, b + shift, v, c)]).astype("float32")
    recording(folder, "dense_float")
    write(Checkpoint(builder.set_outputs("y").build(), flat), folder / "net.zip", overwrite=True)
    keep(folder, "x0", x.astype("float32"))
    keep(folder, "y0", (np.maximum(x @ w + b + shift, 0) @ v + c).astype("float32"))


@pytest.mark.long
@pytest.mark.parametrize("examples", [1, 5])
def test_results_that_ignore_the_input_prove_nothing(repo, examples):
    x = np.random.default_rng(0).normal(size=(examples, 3))
    rectified(repo / "a", x, 2)
    rectified(repo / "b", x, -50)
    alive, dead = run(repo).models
    assert (outcome(alive), outcome(dead)) == ("proven", "converted")
    assert "do not vary" in dead.not_compared


def test_an_earlier_state_is_not_proven(repo):
    recording(repo, "dense_float")
    edit(repo, notes=("the recording stopped early, so this may be an earlier state",))
    (model,) = run(repo).models
    assert (outcome(model), states(model)[1]) == ("converted", "not provable")


@pytest.mark.long
def test_a_label_mask_hides_only_its_own_examples(repo):
    for name, factor in (("a", 1), ("b", 1.01)):
        real = recording(repo / name, "dense_float", label_masks=("some.npy",))
        mask = np.arange(len(real.inputs[0]))[:, None] > 0
        keep(repo / name, "some", mask.astype("float32"))
        keep(repo / name, "y0", real.outputs[0] * mask * factor)
    assert list(map(outcome, run(repo).models)) == ["proven", "mismatch"]


def test_a_call_in_training_mode_proves_nothing(repo):
    recording(repo, "dense_float", training=True)
    (model,) = run(repo).models
    assert (outcome(model), states(model)[1]) == ("converted", "not provable")


@pytest.mark.long
def test_each_kind_of_file_is_fed_as_it_was_written(repo):
    options = 'normalizer = "image"\ndata_format = "channels_last"\nswap_red_blue = true'
    recording(repo, "conv2d_float", options)
    (model,) = run(repo, formats=["keras", "py", "project"]).models
    assert outcome(model) == "proven"
    assert [row["output"] for row in model.comparisons] == ["net.keras", "net.py", "net.project"]


@pytest.mark.long
def test_masks_are_settled_by_the_calls(repo):
    recording(repo / "a", "image_mask_sentence")
    recording(repo / "b", "lstm_float", "masks = true")
    seen, stated = run(repo).models
    assert (outcome(seen), outcome(stated)) == ("proven", "proven")
    assert len(seen.model_inputs) == len(stated.model_inputs) == 2


@pytest.mark.long
def test_the_arrays_tell_the_order_of_an_embedding(repo):
    words = Recorded(FIXTURES / "pretrained_embeddings/1.0.0-M2.1/words.zip")
    recording(repo / "a", words)
    recording(repo / "b", words, change=lambda _: words.arrays("output")[0])
    models = run(repo).models
    assert [each.corrections["pretrained_embeddings"] for each in models] == [
        "as_trained",
        "as_restored",
    ]
    assert list(map(outcome, models)) == ["proven", "proven"]


def test_the_users_corrections_win(repo):
    recording(repo / "a", "dense_float", 'normalizer = "image"\nlabel_column = 1\nthreshold = 0.4')
    (repo / "dl4j-import.toml").write_text('["a/net.zip"]\nskip = true\nloader = "images"')
    assert run(repo).skipped == ["a/net.zip"]
    recording(repo / "a", "dense_float", 'normalizer = "image"\ntest_data = "x0.npy"')
    (repo / "dl4j-import.toml").write_text('["a/net.zip"]\nnormalizer = false')
    (model,) = run(repo).models
    assert (model.corrections["normalizer"], model.corrections["test_data"]) == (False, "a/x0.npy")


def cut(path):
    path.write_bytes(path.read_bytes()[:-20])


def changed_json(folder, change):
    tree = json.loads((folder / "recording.json").read_text())
    change(tree)
    (folder / "recording.json").write_text(json.dumps(tree))


def changed_call(**values):
    return lambda f: changed_json(f, lambda t: t["networks"][0]["calls"][0].update(values))


def stated(line):
    return lambda folder: (folder / "dl4j-import.toml").write_text(f'["net.zip"]\n{line}')


def repeated(folder):
    edit(folder, calls=stored.read(folder).networks[0].calls * 3000)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda f: cut(f / "recording.json"), "not whole JSON"),
        (lambda f: (f / "recording.json").write_text(""), "not whole JSON"),
        (lambda f: changed_json(f, lambda t: t.update(format=2)), "upgrade"),
        (lambda f: cut(f / "x0.npy"), "not a whole .npy"),
        (lambda f: (f / "y0.npy").unlink(), "is missing"),
        (lambda f: keep(f, "x0", np.array([{}])), "not a whole .npy"),
        (changed_call(inputs=["../other.txt"]), "outside"),
        (changed_call(inputs=[]), "not those of its network"),
        (changed_call(line="12"), "wrong type"),
        (stated('labels = "../other.txt"'), "outside the recording"),
        (stated('weights = "../other.txt!/../a/net.zip"'), "outside the recording"),
        (stated('["nett.zip"]'), "names no network"),
        (stated('loader = "own.py:read"'), "was not run"),
        pytest.param(repeated, "tensor_values", marks=pytest.mark.long),
    ],
)
def test_a_damaged_recording_is_refused(repo, damage, words):
    recording(repo / "a", "dense_float")
    (repo / "other.txt").write_text("a\nb\n")
    (repo / "mine.toml").write_text('["a/net.zip"]\nnormalizer = false')
    damage(repo / "a")
    (model,) = run(repo, corrections=repo / "mine.toml").models
    assert (model.status, list(model.outputs)) == ("refused", [])
    assert words in model.errors[0]


def test_another_model_points_to_record(repo):
    saved(repo / "m.zip", 1)
    (repo / "recording.json").write_text('{"format": "wav"}')
    (repo / "dl4j-import.toml").write_text("")
    model = by_source(run(repo))["m.zip"]
    assert "dl4j-import record" in model.next_step
    assert states(model) == ["not recorded"] * 3


@pytest.mark.long
def test_the_labels_mean_hides_no_error(repo):
    for name, factor in (("a", 1), ("b", 1.01)):
        real = recording(repo / name, "dense_float", change=lambda y, f=factor: y * f)
        first, count = real.inputs[0].shape[1], real.outputs[0].shape[1]
        rows = np.random.default_rng(0).normal(size=(9, first + count))
        rows[:, first:] += 5000
        np.savetxt(repo / name / "t.csv", rows, delimiter=",")
        text = f"standardize:t.csv,label={first}:{first + count - 1},fit_labels=true"
        stated(f'normalizer = "{text}"')(repo / name)
    right, wrong = run(repo).models
    assert (outcome(right), outcome(wrong)) == ("proven", "mismatch"), right.errors
    assert [row["ok"] for row in wrong.comparisons] == [True, False]


@pytest.mark.long
def test_the_arrays_tell_whether_helpers_ran(repo):
    model, arrays = cases(BETA7)["conv1d_norm"]
    for name, key in (("a", "output"), ("b", "output_with_helpers")):
        recording(repo / name, "dense_float")
        (repo / name / "net.zip").write_bytes(model)
        keep(repo / name, "x0", arrays["input"])
        keep(repo / name, "y0", arrays[key])
        edit(repo / name, release=BETA7, helpers=None)
    models = run(repo).models
    assert [each.corrections["helpers"] for each in models] == [False, True]
    assert list(map(outcome, models)) == ["proven", "proven"]
