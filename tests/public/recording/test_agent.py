"""The Java agent, against programs that print what they computed."""

import json
import os
import signal
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

import dl4j_import
from dl4j_import.checking.java.jvm import compile_java, find_tool, resolve_classpath, run_java
from dl4j_import.recording.building import agent_jar

pytestmark = pytest.mark.java

PROGRAMS = Path(__file__).parents[2] / "recorders/dl4j/programs"
LATEST = "1.0.0-M2.1"


def classpath(release):
    jars = resolve_classpath(release)
    return [compile_java([PROGRAMS / "Undisturbed.java"], jars), *jars]


def agent(folder):
    return f"-javaagent:{agent_jar()}={folder}"


class Journal:
    def __init__(self, folder):
        (self.folder,) = folder.iterdir()
        lines = (self.folder / "events.jsonl").read_text().splitlines()
        self.events = [json.loads(line) for line in lines]
        self.dropped = {event["model"] for event in self.events if event["event"] == "dropped"}

    def of(self, kind, **keys):
        wanted = {"event": kind, **keys}.items()
        return [
            e for e in self.events if wanted <= e.items() and e.get("model") not in self.dropped
        ]

    def array(self, name):
        return np.load(self.folder / name)

    def values(self, name):
        return self.array(name).ravel().tolist()

    def latest(self, network):
        return self.of("state", network=network)[-1]["model"]

    def parameters(self, model):
        return dl4j_import.read(self.folder / model).parameters.ravel().tolist()


def printed(output):
    pairs = (line.split(": [") for line in output.splitlines() if ": [" in line)
    return {
        name: json.loads(f"[{values}") for name, values in pairs if name.replace(" ", "").isalnum()
    }


@pytest.fixture(autouse=True)
def _sums_in_one_order(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.mark.parametrize("release", ["0.9.1", "1.0.0-beta7", LATEST])
def test_the_program_is_undisturbed_and_the_journal_holds_what_it_computed(release, tmp_path):
    alone = run_java("Undisturbed", [], classpath(release)).stdout
    assert (
        run_java("Undisturbed", [], classpath(release), options=[agent(tmp_path)]).stdout == alone
    )
    journal, said = Journal(tmp_path), printed(alone)
    assert journal.of("fault") == journal.of("note") == []
    assert [network["release"] for network in journal.of("network")] == [release] * 6
    check_training(journal, said)
    check_calls(journal, said)
    check_sequences(journal, said)
    check_graph(journal, said)
    results = [
        journal.values(call["results"][0]) for call in journal.of("call") if call["network"] > 2
    ]
    assert sorted(results) == sorted([said[f"thread {index}"] for index in range(3)] * 8)


def check_training(journal, said):
    first, second, _ = journal.of("step", network=0)
    assert journal.values(first["inputs"][0]) == said["first batch"]
    assert journal.values(first["parameters"]) == said["first parameters"]
    assert [first["score"]] == said["first score"]
    assert journal.parameters(first["model"]) != said["first parameters"]
    assert journal.parameters(second["model"]) == said["first parameters"]
    assert journal.parameters(journal.latest(0)) == said["last parameters"]
    with zipfile.ZipFile(journal.folder / journal.latest(0)) as archive:
        assert "updaterState.bin" in archive.namelist()
    assert len(journal.of("state", network=0)) <= 5
    assert not any((journal.folder / name).exists() for name in journal.dropped)


def check_calls(journal, said):
    # Two batches of the last evaluation, then output, and predict with the output inside it.
    *evaluated, output, _, predict = journal.of("call", model=journal.latest(0))
    assert len(evaluated) == 2
    assert journal.array(output["inputs"][0]).shape == (3, 4)
    assert journal.values(output["inputs"][0]) == said["view"]
    assert journal.values(output["results"][0]) == said["output"]
    assert (predict["method"], journal.values(predict["results"][0])) == (
        "predict",
        said["classes"],
    )
    source = (PROGRAMS / output["java_file"]).read_text().splitlines()
    assert "network.output(view))" in source[output["line"] - 1]


def check_sequences(journal, said):
    mask = [1, 1, 1, 0, 1, 1, 1, 1]
    (step,) = journal.of("step", network=1)
    assert journal.array(step["inputs"][0]).shape == (2, 3, 4)
    assert journal.values(step["masks"][0]) == journal.values(step["label_masks"][0]) == mask
    masked, plain, first, second = journal.of("call", network=1)
    assert journal.values(masked["masks"][0]) == mask
    assert journal.values(masked["results"][0]) == said["masked"]
    assert (plain["masks"], first["state"], first["method"]) == ([], {}, "rnnTimeStep")
    assert journal.values(second["state"]["0"]["prevAct"]) == said["state"]
    assert journal.values(second["results"][0]) == said["stepped"]


def check_graph(journal, said):
    output, _, stepped = journal.of("call", network=2)
    assert journal.values(output["results"][0]) == said["graph"]
    assert journal.array(output["masks"][0]).sum() == 7
    assert set(stepped["state"]["memory"]) == {"prevAct", "prevMem"}
    assert [len(step["label_masks"]) for step in journal.of("step", network=2)] == [1, 1, 1]
    # The program neither saved nor used this state.
    assert journal.parameters(journal.latest(2)) == said["graph parameters"]


def test_a_class_loader_that_is_closed_before_the_jvm_ends(tmp_path):
    loader = compile_java([PROGRAMS / "OwnLoader.java"], [])
    done = run_java("OwnLoader", classpath(LATEST), [loader], options=[agent(tmp_path)])
    journal = Journal(tmp_path)
    assert journal.of("fault") == []
    check_graph(journal, printed(done.stdout))


def test_a_folder_that_cannot_be_written_does_not_reach_the_program(tmp_path):
    done = run_java("Undisturbed", [], classpath(LATEST), options=[agent(tmp_path / "gone")])
    assert "random" in printed(done.stdout)
    assert "dl4jimport" not in done.stdout
    assert list(tmp_path.iterdir()) == []


def test_a_jvm_without_networks_leaves_nothing(tmp_path):
    def version(*options):
        return subprocess.run(
            [find_tool("java"), *options, "-version"], capture_output=True, check=True
        )

    alone, watched = version(), version(agent(tmp_path), agent(tmp_path))
    assert (watched.stdout, watched.stderr) == (alone.stdout, alone.stderr)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(os.name == "nt", reason="sends a signal")
def test_a_signal_during_training_leaves_the_latest_state(tmp_path):
    jars = os.pathsep.join(map(str, classpath(LATEST)))
    command = [find_tool("java"), agent(tmp_path), "-cp", jars, "Undisturbed", "endless"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as program:
        try:
            assert "training\n" in program.stdout
            program.terminate()
            assert program.wait(60) == 128 + signal.SIGTERM
        finally:
            program.kill()
    journal = Journal(tmp_path)
    assert journal.of("fault") == []
    with zipfile.ZipFile(journal.folder / journal.latest(0)) as archive:
        assert json.loads(archive.read("configuration.json"))["iterationCount"] > 50
