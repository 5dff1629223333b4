"""The agent in a program where training and use take turns for a long time."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import dl4j_import
from dl4j_import.checking.java.jvm import compile_java, resolve_classpath, run_java
from dl4j_import.checking.java.maven import resolve_library
from dl4j_import.recording import building
from dl4j_import.recording.journals import read_journals

pytestmark = pytest.mark.java

PROGRAMS = Path(__file__).parents[2] / "recorders/dl4j/programs"
AGENT = Path(building.__file__).with_name("agent")


def test_copying_stops_until_a_state_gets_more_calls_than_any_before():
    sources = [AGENT / f"{name}.java" for name in ("Pace", "CallKind", "Limits")]
    classes = compile_java([PROGRAMS / "Paced.java", *sources], [])
    done = run_java("dl4jimport.agent.Paced", [], [classes])
    assert done.stdout.splitlines() == ["4096 true", "true false"]


def test_the_last_call_is_kept_beside_an_older_byte_buddy_and_a_renamed_dl4j(tmp_path):
    jars = resolve_classpath("1.0.0-M2.1")
    classes = compile_java([PROGRAMS / "TakingTurns.java"], jars)
    # As in a jar that holds the whole program, no file's name tells the release.
    renamed = [
        Path(shutil.copy(jar, tmp_path / "app.jar")) if "deeplearning4j-nn-" in jar.name else jar
        for jar in jars
    ]
    classpath = [classes, *resolve_library("net.bytebuddy:byte-buddy:1.10.22"), *renamed]
    options = [f"-javaagent:{building.agent_jar()}={tmp_path}"]
    lines = run_java("TakingTurns", [], classpath, options=options).stdout.splitlines()
    assert any(line.endswith("byte-buddy-1.10.22.jar") for line in lines)
    journals = read_journals(tmp_path)
    trace, dropped, unsaved, large = journals.traces
    assert (dl4j_import.read(journals.files[large.state["model"]]).parameters == 0.5).all()
    # It wrote into these after the recorded calls, and let the network go without saving it.
    assert (dropped.is_outdated, unsaved.is_outdated) == (False, True)
    # The program wrote into these parameters directly, saved them, and let the network go.
    assert set(dl4j_import.read(journals.files[dropped.state["model"]]).parameters.flat) == {0.25}
    assert journals.notes == trace.notes == []
    assert (trace.release, trace.is_outdated) == ("1.0.0-M2.1", False)
    last = trace.calls[-1]
    assert last["model"] == trace.state["model"]
    assert np.load(journals.files[last["results"][0]]).ravel().tolist() == json.loads(lines[-1])
