"""The recording that a release made of tests/recorders/saved_recording/Plant.java."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dl4j_import.migration.manifest import outcome
from dl4j_import.recording import stored
from migrations import run

SAVED = Path(__file__).parents[2] / "saved" / "first_recording"
TRAINED, STEPPED, NOISY = range(3)


def only(repo, number):
    shutil.copytree(SAVED, repo, dirs_exist_ok=True)
    network = stored.read(repo).networks[number]
    (repo / "dl4j-import.toml").write_text("")
    stored.write(stored.Recording(networks=(network,)), repo)
    return network


def states(model):
    return [link["state"] for link in model.links.values()]


def test_it_opens_whole():
    networks = stored.read(SAVED).networks
    assert [(each.release, len(each.steps)) for each in networks] == [
        ("1.0.0-M2.1", steps) for steps in (2, 0, 1)
    ]
    assert [call.method for call in networks[STEPPED].calls] == ["rnnTimeStep"] * 3
    assert stored.read_array(SAVED, networks[TRAINED].calls[0].inputs[0]).shape == (6, 3)


@pytest.mark.long
def test_each_link_is_proven_where_it_can_be(repo):
    shutil.copytree(SAVED, repo / "plant")
    models = run(repo).models
    assert list(map(outcome, models)) == ["proven"] * 3
    assert list(map(states, models)) == [
        ["proven", "proven", "proven"],
        ["not provable", "proven", "not recorded"],
        ["proven", "proven", "not provable"],
    ]
    assert [model.ready for model in models] == [True, False, True]
    for name in ("manifest.json", "report.html"):
        text = (repo / "out" / name).read_text()
        assert not any(word in text for word in ("plant.csv", "23.25", str(repo)))


@pytest.mark.long
def test_another_state_is_a_mismatch(repo):
    state = only(repo, STEPPED).calls[-1].state
    name = state[max(state)]["prevMem"]
    np.save(repo / name, np.load(repo / name) * 1.1)
    (model,) = run(repo).models
    assert (model.status, states(model)[1]) == ("mismatch", "failed")
    assert [row["ok"] for row in model.comparisons] == [True, False]


@pytest.mark.long
def test_another_step_is_a_mismatch(repo):
    network = only(repo, TRAINED)
    step = network.steps[1]
    flat = np.load(repo / step.parameters)
    # The output's last bias, which Adam has moved by about 0.05.
    flat.flat[-1] += 0.001
    np.save(repo / step.parameters, flat)
    stored.write(stored.Recording(networks=(replace(network, steps=(step,)),)), repo)
    (model,) = run(repo).models
    assert (model.status, states(model)[1:]) == ("mismatch", ["proven", "failed"])
    assert "/b differs after step 1" in model.links["training"]["reason"]
    assert "--train" in model.next_step
