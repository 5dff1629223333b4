"""Compiling and running Java programs against a real DL4J release."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from dl4j_converters.containers.atomic import staging_folder
from dl4j_converters.containers.plain_paths import plain_folder
from dl4j_converters.errors import JavaError
from dl4j_import.checking.java.maven import (
    UTF8_OPTIONS,
    cache_dir,
    cache_error,
    resolve_classpath,
    utf8_environment,
    without_notices,
)

__all__ = ["compile_java", "record", "recorder_sources", "resolve_classpath", "run_java"]

_JOBS_PER_JVM = 100
_JAVA = Path(__file__).parent
_LAUNCHER = _JAVA / "Launcher.java"
_READY = "recorder ready"
_JAVA_OPTIONS = (
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:-CreateCoredumpOnCrash",
    *UTF8_OPTIONS,
    # Older releases reflect on direct buffers and collections, which Java 16 closed.
    *(
        f"--add-opens=java.base/java.{package}=ALL-UNNAMED"
        for package in ("nio", "lang", "util", "util.concurrent", "util.concurrent.atomic")
    ),
)


def recorder_sources() -> list[Path]:
    """The Java files of the recorder, for programs that call it in their own JVM."""
    return sorted(set(_JAVA.glob("*.java")) - {_LAUNCHER})


def compile_java(sources: Sequence[Path], classpath: Sequence[Path]) -> Path:
    """Compile Java 8 sources, unless that was done before, and return the folder of classes."""
    digest = hashlib.sha256(os.fsencode(_join(classpath)))
    for source in sources:
        digest.update(hashlib.sha256(source.read_bytes()).digest())
    classes = cache_dir() / "classes" / digest.hexdigest()[:24]
    if classes.is_dir():
        return classes
    javac = _tool("javac")
    options = ["-source", "8", "-target", "8", "-encoding", "UTF-8", "-proc:none", "-nowarn"]
    try:
        classes.parent.mkdir(parents=True, exist_ok=True)
        with staging_folder(classes.parent) as folder:
            fresh = folder / "classes"
            fresh.mkdir()
            done = _javac(
                javac, [*options, "-cp", _join([fresh, *classpath]), "-d", fresh, *sources]
            )
            if re.search(r"package org\.nd4j\S* does not exist", done.stdout):
                raise JavaError(
                    "the class path lacks DL4J or ND4J; add their jars, or give the release with "
                    "--dl4j (dl4j=), which is then fetched and run beside your classes"
                )
            if done.returncode != 0:
                raise JavaError(
                    f"javac failed:\n{without_notices(done.stdout).strip()[:3000]}\n"
                    "The class path needs deeplearning4j-nn with its dependencies, and a JDK as "
                    "new as they are."
                )
            fresh.rename(classes)
    except OSError as error:
        # Another process may have compiled the same sources meanwhile.
        if not classes.is_dir():
            raise cache_error(error) from error
    return classes


def run_java(
    main: str,
    args: Sequence[str | Path],
    classpath: Sequence[Path],
    *,
    options: Sequence[str] = (),
    check: bool = True,
    capture: bool = True,
) -> subprocess.CompletedProcess[str]:
    """Run a class. With `capture`, `stdout` of the result holds both output streams."""
    launcher = compile_java([_LAUNCHER], []) / "Launcher.class"
    # A command line on Windows holds 32,767 characters, and only those of one code page.
    with plain_folder() as folder:
        shutil.copyfile(launcher, folder / launcher.name)
        arguments = _write(folder, "\0".join([_join(classpath), main, *map(str, args)]))
        crash_log = f"-XX:ErrorFile={folder / 'crash.log'}"
        java = [_tool("java"), *_JAVA_OPTIONS, crash_log, *options]
        done = _run([*java, "-cp", folder, "Launcher", arguments], capture=capture)
    if check and done.returncode != 0:
        raise JavaError(f"{main} ended with status {done.returncode}:\n{_summary(done)}")
    return done


def record(
    jobs: Sequence[Path],
    classpath: Sequence[Path],
    helpers: bool = False,
    per_jvm: int = _JOBS_PER_JVM,
) -> None:
    """Run the recorder on job folders, as described in Recorder.java.

    Every job ends with a manifest.json. It holds "error" if DL4J threw or crashed on that job.
    `helpers` leaves DL4J's accelerated helpers as they are by default.
    """
    classpath = [compile_java(recorder_sources(), classpath), *classpath]
    for job in jobs:
        (job / "manifest.json").unlink(missing_ok=True)
    waiting = list(jobs)
    while waiting:
        batch = waiting[:per_jvm]
        options = ["-Drecorder.helpers=true"] if helpers else []
        done = run_java("Recorder", batch, classpath, options=options, check=False)
        if _READY not in done.stdout:
            raise JavaError(
                f"DL4J did not start:\n{_summary(done)}\nThe class path needs nd4j-native with its "
                "jars for this platform. To try another Java, set JAVA_HOME."
            )
        unfinished = [job for job in batch if not (job / "manifest.json").exists()]
        if unfinished:
            error = f"the JVM ended with status {done.returncode}: {_summary(done)}"
            (unfinished[0] / "manifest.json").write_text(json.dumps({"error": error}))
        waiting = unfinished[1:] + waiting[per_jvm:]


def require_jdk() -> None:
    _tool("javac")


def find_tool(name: str) -> str | None:
    home = os.environ.get("JAVA_HOME")
    return (home and shutil.which(name, path=Path(home) / "bin")) or shutil.which(name)


def _tool(name: str) -> str:
    found = find_tool(name)
    if not found:
        raise JavaError(
            f"running DL4J needs a JDK, and `{name}` is neither under JAVA_HOME nor on PATH. "
            "Install JDK 11 or later, or compare with recorded arrays (--input and --expected)."
        )
    return found


def _join(classpath: Sequence[Path]) -> str:
    return os.pathsep.join(str(entry.absolute()) for entry in classpath)


def _javac(javac: str, arguments: Sequence[str | Path]) -> subprocess.CompletedProcess[str]:
    quoted = [json.dumps(str(argument), ensure_ascii=False) for argument in arguments]
    with plain_folder() as folder:
        file = _write(folder, "\n".join(quoted))
        return _run([javac, f"@{file}"], environment=utf8_environment())


def _write(folder: Path, arguments: str) -> Path:
    file = folder / "arguments"
    file.write_bytes(arguments.encode("utf-8", "surrogateescape"))
    return file


def _run(
    command: Sequence[str | Path], capture: bool = True, environment: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if capture else None,
            stderr=subprocess.STDOUT if capture else None,
            env=environment,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except OSError as error:
        raise JavaError(f"cannot start {command[0]} ({error}). Check JAVA_HOME.") from error


def _summary(done: subprocess.CompletedProcess[str]) -> str:
    """The last lines of a JVM's output, without stack frames and logging notices."""
    lines = [line.strip("# \t") for line in without_notices(done.stdout or "").splitlines()]
    noise = ("at ", "...", "SLF4J", _READY)
    return "\n".join([line[:300] for line in lines if line and not line.startswith(noise)][-12:])
