"""The manifest and the report hold no absolute path, host or credential."""

import json
import os
from pathlib import Path

import pytest

from dl4j_import import MigratedModel, Migration
from dl4j_import.cli import main
from dl4j_import.migration.redaction import redacted
from migrations import follow, redated, run, saved

MIRROR = (
    "[ERROR] Could not transfer artifact org.nd4j:nd4j-native:pom from/to vault "
    "(https://alice:s3cret@nexus.invalid/maven): Unknown host nexus.invalid -> [Help 1]"
)


def shared(folder):
    return "".join((folder / n).read_text("utf-8") for n in ("manifest.json", "report.html"))


def cleaned(text, folder=Path("repo")):
    model = MigratedModel(source="net@2x.net", status="refused", errors=[text])
    facts = {"folder": "", "formats": [], "version": "", "written": "", "complete": True}
    return redacted(Migration(models=[model], **facts), folder, []).models[0].errors[0]


@pytest.mark.skipif(os.name == "nt", reason="The stand-in for Maven is a shell script.")
def test_a_mirror_that_fails_is_shown_only_on_the_terminal(repo, monkeypatch, capsys):
    tools = repo.parent / "jdk/bin"
    tools.mkdir(parents=True)
    for name in ("mvn", "java", "javac"):
        (tools / name).write_text(f"#!/bin/sh\necho '{MIRROR}'\nexit 1\n")
        (tools / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("JAVA_HOME", str(tools.parent))
    monkeypatch.setenv("DL4J_IMPORT_CACHE", str(repo.parent / "cache"))
    saved(repo / "m.zip", 0)
    assert main(["migrate", str(repo), "-o", str(repo / "out"), "--format", "keras", "--dl4j"]) == 1
    assert "Unknown host nexus.invalid" in capsys.readouterr().out
    text = shared(repo / "out")
    assert "Maven could not fetch" in text
    assert [w for w in ("alice", "s3cret", "nexus", "vault", str(repo.parent)) if w in text] == []


def test_a_plugins_failure_names_no_folder(repo):
    saved(repo / "m.zip", 0)
    plugin = repo.parent / "it's mine" / "plugin.py"
    plugin.parent.mkdir()
    plugin.write_text("import pathlib\nopen(pathlib.Path.home() / 'no such folder/keys.txt')")
    (model,) = run(repo, plugins=[plugin]).models
    assert str(Path.home()) in model.errors[0].replace("\\\\", "\\")
    text = shared(repo / "out")
    assert "plugin.py, line 2: FileNotFoundError" in text
    assert [w for w in (repo.parent.name, "no such folder", f"{Path.home()}/") if w in text] == []


@pytest.mark.parametrize("is_far", [False, True])
def test_the_command_in_the_manifest_can_be_run(repo, monkeypatch, is_far):
    redated("conv1d", repo / "m.zip")
    monkeypatch.chdir(repo.anchor if is_far else repo.parent)
    run(repo)
    assert repo.parent.name not in shared(repo / "out")
    manifest = json.loads((repo / "out/manifest.json").read_text())
    assert (manifest["folder_in_commands"] == ".") == is_far
    (repo / "dl4j-import.toml").write_text('["m.zip"]\nskip = true')
    monkeypatch.chdir(repo if is_far else repo.parent)
    assert follow(MigratedModel(**manifest["models"][0])) == 0
    assert json.loads((repo / "out/manifest.json").read_text())["models"] == []


@pytest.mark.parametrize(
    "text",
    [
        "no jnind4j in java.library.path: /opt/zed/lib:/srv/zed",
        "java.io.FileNotFoundException: /Users/Zed Zedson/.javacpp/cache/a.so (denied)",
        r"cannot start C:\Users\Zed Zedson\jdk\bin\java.exe",
        r"cannot open 'C:\\Program Files (x86)\\zed\\a.dll'",
        r"\\zed\share\a.jar is locked",
        "jar:file:/home/zed/.m2/a.jar!/b",
        "Picked up JAVA_TOOL_OPTIONS: -Dhttp.proxyHost=zed -Dhttp.proxyPassword=zed",
        "cannot reach https://me:z/e@d@zed:8081/a?key=zed, since zed is down",
        "java.net.UnknownHostException: zed",
        "me:zed@zed refused",
        "zed.corp.example.com and 10.20.30.40:8081 timed out",
        "repo.zed.de, mirror.zed.net and zed:3128 are down",
        "Authorization: Bearer zed",
    ],
)
def test_what_other_programs_say_of_the_machine_is_hidden(text):
    assert "zed" not in cleaned(text).lower() and "10.20" not in cleaned(text)


@pytest.mark.parametrize(
    "text",
    [
        "net@2x.net: vertex 'a/b': org.deeplearning4j.nn.conf.layers.Dense has no \"@class\"",
        "other.net and data.tar.gz were left out",
        "app.apk!/assets/m.zip and ../pom.xml name DL4J 1.0.0-M2.1, so x / 255 is 1/2",
        "dl4j-import migrate repo -o out --limit array_bytes=inf",
    ],
)
def test_the_projects_own_names_stay(text):
    assert cleaned(text) == text
