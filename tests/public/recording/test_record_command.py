"""The program runs as it would without `record`. Python stands in for it, so no Java is needed."""

import json
import os
import signal
import subprocess
import sys

import pytest

import dl4j_import
from dl4j_import.cli import main
from dl4j_import.recording import building, recorder

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


@pytest.fixture
def jar(tmp_path, monkeypatch):
    path = tmp_path / "my cache" / "agent.jar"
    monkeypatch.setattr(recorder, "agent_jar", lambda: path)
    return path


def python(code, *arguments):
    return [sys.executable, "-S", "-c", code, *map(str, arguments)]


def test_streams_arguments_and_status_pass_through(jar, tmp_path, capfd):
    code = "import sys; print(sys.argv[1:]); print('oops', file=sys.stderr); sys.exit(7)"
    program = python(code, "-o", "two words", "--", "--help")
    assert main(["record", "-o", str(tmp_path / "out"), "--", *program]) == 7
    out, error = capfd.readouterr()
    assert out.strip() == "['-o', 'two words', '--', '--help']"
    assert error.startswith("oops") and "used no network" in error
    assert not (tmp_path / "out").exists()


def test_only_the_options_of_java_and_gradle_change(jar, tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Xmx1g")
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    program = python("import json, os; print(json.dumps(dict(os.environ)))")
    plain = json.loads(subprocess.check_output(program, env=os.environ))
    main(["record", "-o", str(tmp_path / "out"), "--", *program])
    seen = json.loads(capfd.readouterr().out)
    assert seen.pop("JAVA_TOOL_OPTIONS").startswith(f'-Xmx1g "-javaagent:{jar}=')
    assert seen.pop("GRADLE_OPTS").endswith("-Dorg.gradle.daemon=false")
    assert seen == {k: v for k, v in plain.items() if k not in ("JAVA_TOOL_OPTIONS", "GRADLE_OPTS")}


@posix_only
def test_a_signal_goes_to_the_program(jar, tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    code = "import os, signal, time; os.kill(os.getppid(), signal.SIGTERM); time.sleep(20)"
    assert dl4j_import.record(python(code), tmp_path / "out").status == 128 + signal.SIGTERM
    assert signal.getsignal(signal.SIGTERM) == before


@pytest.mark.parametrize("output", [".", "notes.txt", "notes.txt/inside"])
def test_a_place_in_use_is_refused_before_the_program_runs(jar, tmp_path, output):
    (tmp_path / "notes.txt").write_text("mine")
    program = python("import sys; open(sys.argv[1], 'w')", tmp_path / "ran")
    with pytest.raises(dl4j_import.ExportError, match=r"already exists|cannot write"):
        dl4j_import.record(program, tmp_path / output)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("notes.txt", "mine")]


def test_missing_java_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DL4J_IMPORT_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    assert main(["record", "-o", str(tmp_path / "out"), "--", "java", "-jar", "app.jar"]) == 1
    assert "Install Java" in capsys.readouterr().err
    with pytest.raises(dl4j_import.JavaError, match="Install a JDK"):
        building.agent_jar()


def test_a_command_in_one_string_is_refused(tmp_path):
    with pytest.raises(ValueError, match="list of words"):
        dl4j_import.record("java -jar app.jar", tmp_path)
