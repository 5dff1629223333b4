"""Jars behind a launch script, archives without end, and files that are none."""

import io
import os
import zipfile

import numpy as np
import pytest

import dl4j_import
from dl4j_import.migration.finding import find_models
from migrations import by_source, run, saved, typed
from packing import packed

BASH = b"#!/bin/bash\n" + b"# A long script.\n" * 600 + b'exec java -jar "$0"\nexit 0\n'
BATCH = b'@echo off\r\njava -jar "%~f0"\r\nexit /b\r\n'


def model(repo):
    saved(path := repo.parent / "model.zip", 0)
    return path.read_bytes()


def launched(script, files, counts_script):
    """Tools differ on whether a jar's offsets count the script."""
    if not counts_script:
        return script + packed(files)
    with zipfile.ZipFile(file := io.BytesIO(script), "a") as jar:
        for name, data in files.items():
            jar.writestr(name, data)
    return file.getvalue()


@pytest.mark.parametrize("counts_script", [False, True])
@pytest.mark.parametrize("script", [BASH, BATCH], ids=["bash", "batch"])
@pytest.mark.parametrize("outer", ["", "dist.zip"])
def test_a_jar_behind_a_launch_script_is_searched(repo, script, counts_script, outer):
    data = model(repo)
    jar = launched(script, {"BOOT-INF/lib/a.jar": packed({"m.zip": data})}, counts_script)
    path = repo / (outer or "app")
    path.write_bytes(packed({"app": jar, "start.sh": script}) if outer else jar)
    (repo / "start.sh").write_bytes(script)
    findings = find_models(repo)
    [found] = findings.models
    assert str(found.location).endswith("app!/BOOT-INF/lib/a.jar!/m.zip")
    assert found.location.source(repo) == data and not findings.warnings
    expected = dl4j_import.read(data).parameters
    np.testing.assert_array_equal(dl4j_import.read(path).parameters, expected)


def test_a_launched_jar_that_is_cut_short_is_named(repo):
    (repo / "app.jar").write_bytes(BASH + packed({"m.zip": model(repo)})[:-30])
    assert find_models(repo).warnings[0].startswith("app.jar was not searched: the zip is cut")


def jar_of_twelve(**others):
    inner = packed({f"{n}.jar": packed({"A.class": b""}) for n in range(3)})
    return packed({**{f"{n}.jar": inner for n in range(3)}, **others})


def test_a_file_of_too_many_archives_fails_the_run_and_names_the_limit(repo):
    (repo / "big.ear").write_bytes(jar_of_twelve(last=model(repo)))
    for name in ("a.jar", "b.jar"):
        (repo / name).write_bytes(jar_of_twelve())
    with dl4j_import.limits(nested_archives=12):
        migration = run(repo)
        with pytest.raises(dl4j_import.FileFormatError, match=r"big\.ear.*nested_archives"):
            dl4j_import.read(repo / "big.ear")
    [(source, entry)] = by_source(migration).items()
    assert not migration and (source, entry.status) == ("big.ear", "refused")
    assert "13 archives or more, but the limit is 12" in entry.errors[0]
    assert "--limit nested_archives=inf" in typed(entry)[-1]
    with dl4j_import.limits(nested_archives=13):
        assert [str(each.location) for each in find_models(repo).models] == ["big.ear!/last"]


def test_archives_that_together_inflate_too_far_are_refused(repo):
    inner = packed({f"{n}.class": b"" for n in range(100)})
    (repo / "big.jar").write_bytes(packed({f"{n}.jar": inner for n in range(20)}))
    with dl4j_import.limits(inflated_bytes=1_000_000):
        assert "inflated_bytes" in run(repo).models[0].errors[0]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
@pytest.mark.parametrize("kind", ["pipe", "loop"])
def test_pipes_and_looping_links_do_not_stop_the_search(repo, kind):
    saved(repo / "m.zip", 0)
    (repo / ".git").mkdir()
    (repo / ".mvn").mkdir()
    names = ["model.zip", "labels.txt", "normalizer.bin", "pom.xml", "build.gradle", "build.sbt"]
    for name in [*names, "gradle.properties", ".git/config", ".mvn/maven.config", "buildSrc"]:
        if kind == "loop":
            (repo / name).symlink_to(repo / name)
        else:
            os.mkfifo(repo / name)
    assert [str(each.location) for each in find_models(repo).models] == ["m.zip"]
