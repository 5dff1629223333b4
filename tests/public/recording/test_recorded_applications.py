"""Real Java programs, from `record` through `migrate` to the generated project."""

import json
import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import dl4j_import
from dl4j_import.checking.java.jvm import compile_java, find_tool, resolve_classpath
from dl4j_import.recording import stored
from dl4j_import.recording.building import agent_jar

pytestmark = pytest.mark.java
SOURCES = sorted((Path(__file__).parents[2] / "recorders" / "applications").glob("*.java"))


@pytest.fixture(scope="module")
def java():
    jars = resolve_classpath("1.0.0-M2.1", ["org.deeplearning4j:deeplearning4j-datavec-iterators"])
    classpath = os.pathsep.join(map(str, [compile_java(SOURCES, jars), *jars]))
    return [find_tool("java"), "-cp", classpath]


def write_table(path, count):
    random = np.random.default_rng(count)
    rows = random.normal([5, -20, 300, 0], [1, 4, 50, 0.1], (count, 4)).round(3)
    lines = [";".join(map(str, [*row, index % 3])) for index, row in enumerate(rows)]
    path.write_text("\n".join(["a;b;c;d;kind", *lines, ""]))
    return str(path)


def links(output):
    (model,) = json.loads((output / "manifest.json").read_text())["models"]
    return {name: link["state"] for name, link in model["links"].items()}


def test_a_recorded_application_that_trains_is_ready(java, tmp_path, capfd):
    tables = [write_table(tmp_path / "old rows.csv", 21), write_table(tmp_path / "new.csv", 5)]
    program = [*java, "Orchard", *tables]
    unrecorded = subprocess.run(program, capture_output=True, text=True, check=True).stdout
    run = dl4j_import.record(program, tmp_path / "my recording")
    assert (run.status, run.notes, capfd.readouterr().out) == (0, (), unrecorded)

    output = tmp_path / "migrated"
    (model,) = dl4j_import.migrate(run.folder, output, formats="project").models
    assert model.ready
    assert links(output) == dict.fromkeys(["raw_to_array", "array_to_output", "training"], "proven")
    predict = [sys.executable, output / model.outputs[0] / "predict.py", tables[1], "--json"]
    scores = [row["scores"] for row in json.loads(subprocess.check_output(predict))]
    np.testing.assert_allclose(scores, json.loads(unrecorded), atol=1e-5)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_recorded_application_that_steps_is_proven_after_ctrl_c(java, tmp_path):
    folder = tmp_path / "recording"
    words = [sys.executable, "-m", "dl4j_import", "record", "-o", folder, "--", *java, "Gauge"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(words, text=True, start_new_session=True, **pipes) as server:
        answers = []
        for line in ("0.5 -1 2", "1.5 0.25 -3", "-2 1 0.75"):
            print(line, file=server.stdin, flush=True)
            answers.append(json.loads(server.stdout.readline()))
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 130
        said = server.stderr.read()
    assert "3 calls of rnnTimeStep" in said and "real data" in said

    (network,) = stored.read(folder).networks
    assert {call.java_file for call in network.calls} == {"Gauge.java"}
    results = [stored.read_array(folder, call.results[0]).ravel() for call in network.calls]
    np.testing.assert_allclose(results, answers, atol=1e-7)
    assert dl4j_import.migrate(folder, tmp_path / "migrated", formats="keras").ok
    assert links(tmp_path / "migrated")["array_to_output"] == "proven"


def test_a_recorded_application_keeps_its_own_byte_buddy():
    with zipfile.ZipFile(agent_jar()) as jar:
        assert any(name.endswith("/ByteBuddy.class") for name in jar.namelist())
        assert not [name for name in jar.namelist() if "net/bytebuddy" in name]
