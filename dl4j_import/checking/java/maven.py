"""Fetching the jars of a DL4J release, or of another library, with Maven."""

from __future__ import annotations

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from dl4j_converters.containers.atomic import staging_folder
from dl4j_converters.containers.plain_paths import plain_folder
from dl4j_converters.errors import JavaError
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES

UTF8_OPTIONS = tuple(f"-D{name}.encoding=UTF-8" for name in ("file", "stdout", "stderr"))
_RELEASE = re.compile(r"\d+\.\d+\.\d+(-[A-Za-z0-9]+(\.\d+)?)?", re.ASCII)
_ARTIFACT = re.compile(r"[\w.-]+(:[\w.-]+){1,3}", re.ASCII)
_SYSTEMS = {"linux": "linux", "darwin": "macosx", "win32": "windows"}
_PROCESSORS = {"amd64": "x86_64", "aarch64": "arm64"}
_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:2.8:build-classpath"
_NO_DEPENDENCIES = (
    "<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>"
)
# Words the error, from Maven's complaint, or from None if Maven is missing.
_Failure = Callable[[str | None], JavaError]


def cache_dir() -> Path:
    """Where class paths and compiled classes are kept: DL4J_IMPORT_CACHE, or the user's cache."""
    if chosen := os.environ.get("DL4J_IMPORT_CACHE"):
        return Path(chosen).absolute()
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    default = "Library/Caches" if platform.system() == "Darwin" else ".cache"
    return (Path(base) if base else Path.home() / default) / "dl4j-import"


def resolve_classpath(release: str, extra_artifacts: Sequence[str] = ()) -> list[Path]:
    """The jars that run a DL4J release on this platform's CPU, with its Keras-import classes.

    An extra artifact is `group:artifact[:version[:classifier]]`; the version defaults to `release`.
    """
    if not _RELEASE.fullmatch(release):
        if release in RELEASES:
            raise JavaError(
                f"DL4J {release} is too old for dl4j-import to run. Record arrays with your Java "
                "program, and compare with those (verify with --input and --expected)."
            )
        raise JavaError(f"{release!r} is not a DL4J release. Name one like 1.0.0-M2.1 or 0.9.1.")
    return _fetch(release, _pom(release, extra_artifacts), partial(_release_error, release))


def resolve_library(coordinates: str) -> list[Path]:
    """The jars of `group:artifact:version` and its dependencies."""
    name = coordinates.split(":")[1]

    def error(cause: str | None) -> JavaError:
        if cause is None:
            return JavaError(
                f"Maven is needed to fetch {name}, and `mvn` is not on PATH. Install Maven."
            )
        return JavaError(f"Maven could not fetch {name}: {cause[:600]}\nCheck your connection.")

    return _fetch(name, _project([_dependency(coordinates, "")]), error)


def _fetch(name: str, pom: str, failure: _Failure) -> list[Path]:
    digest = hashlib.sha256(pom.encode()).hexdigest()[:16]
    listing = cache_dir() / "classpaths" / f"{name}-{digest}.txt"
    if listing.is_file():
        jars = _read_listing(listing)
        if all(jar.is_file() for jar in jars):
            return jars
    try:
        listing.parent.mkdir(parents=True, exist_ok=True)
        # On Windows, Maven is a batch file, which cannot run in a folder on a network share.
        with plain_folder(near=listing.parent) as folder:
            fetched = _run_maven(pom, folder, failure).read_bytes()
        with staging_folder(listing.parent) as folder:
            (folder / listing.name).write_bytes(fetched)
            (folder / listing.name).replace(listing)
    except OSError as error:
        raise cache_error(error) from error
    return _read_listing(listing)


def cache_error(error: OSError) -> JavaError:
    """The error for a cache that cannot be written."""
    return JavaError(
        f"cannot write to {cache_dir()} ({error}). Set DL4J_IMPORT_CACHE to a writable folder."
    )


def utf8_environment() -> dict[str, str]:
    """Makes a Java tool read and write UTF-8. This variable outranks the user's other settings."""
    options = [os.environ.get("_JAVA_OPTIONS", ""), *UTF8_OPTIONS]
    return {**os.environ, "_JAVA_OPTIONS": " ".join(options).strip()}


def without_notices(output: str) -> str:
    """Java repeats the options that it finds in the environment, which may hold a password."""
    return re.sub(r"(?m)^(NOTE: )?Picked up \w+: .*\n?", "", output)


def _read_listing(listing: Path) -> list[Path]:
    """A listing in another encoding names jars that do not exist, and so is fetched again."""
    return [Path(jar) for jar in listing.read_text("utf-8", "replace").strip().split(os.pathsep)]


def _run_maven(pom: str, folder: Path, failure: _Failure) -> Path:
    # A shell script named mvn lies beside mvn.cmd, and Python 3.12.0 finds that one first.
    maven = shutil.which("mvn.cmd" if sys.platform == "win32" else "mvn")
    if maven is None:
        raise failure(None)
    (folder / "pom.xml").write_text(pom, encoding="utf-8")
    done = subprocess.run(
        [maven, "--batch-mode", "--quiet", _GOAL, "-Dmdep.outputFile=classpath.txt"],
        cwd=folder,
        capture_output=True,
        env=utf8_environment(),
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode != 0:
        output = re.sub(r"\x1b\[\d*m", "", done.stdout + done.stderr)
        lines = without_notices(output).strip().splitlines()
        cause = next((line for line in lines if "[ERROR]" in line), " ".join(lines[:3]))
        raise failure(cause)
    return folder / "classpath.txt"


def _release_error(release: str, cause: str | None) -> JavaError:
    if cause is None:
        return JavaError(
            f"Maven is needed to fetch DL4J {release}, and `mvn` is not on PATH. "
            "Install Maven, or give your own jars with --classpath."
        )
    if _lacks_build(release, cause):
        return JavaError(
            f"DL4J {release} has no build for this platform, {_classifier()}. Run verify on "
            "x86-64, for example in a linux/amd64 container, or on Apple silicon with an "
            "x86-64 Python and JDK under Rosetta. Or record arrays where your application "
            "runs, and compare with those (--input and --expected)."
        )
    return JavaError(
        f"Maven could not fetch DL4J {release} for {_classifier()}: {cause[:600]}\n"
        "Check the release's name and your connection, or give your own jars with --classpath."
    )


def _lacks_build(release: str, cause: str) -> bool:
    """Whether the repository has the release, but not its native code for this platform."""
    is_missing = re.search("Could not find artifact|Failure to find|was not found in", cause)
    lacks_release = f"org.nd4j:nd4j-native:jar:{release}" in cause
    return bool(is_missing) and f":jar:{_classifier()}:" in cause and not lacks_release


def _classifier() -> str:
    processor = platform.machine().lower()
    return f"{_SYSTEMS.get(sys.platform, sys.platform)}-{_PROCESSORS.get(processor, processor)}"


def _pom(release: str, extra_artifacts: Sequence[str]) -> str:
    version = tuple(int(part) for part in release.partition("-")[0].split("."))
    networks = "deeplearning4j-nn" if version >= (0, 6, 0) else "deeplearning4j-core"
    dependencies = [
        _dependency(f"org.deeplearning4j:{networks}", release),
        _dependency("org.nd4j:nd4j-native", release),
        _dependency(f"org.nd4j:nd4j-native:{release}:{_classifier()}", release),
        *(_dependency(artifact, release) for artifact in extra_artifacts),
    ]
    keras_import = "org.deeplearning4j:deeplearning4j-modelimport"
    if version >= (0, 7, 2) and keras_import not in extra_artifacts:
        # Imported models name its preprocessors. Its dependencies bring HDF5 for every platform.
        dependencies.append(_dependency(keras_import, release, _NO_DEPENDENCIES))
    return _project(dependencies)


def _project(dependencies: Sequence[str]) -> str:
    return (
        "<project><modelVersion>4.0.0</modelVersion><groupId>local</groupId>"
        "<artifactId>dl4j-import-recorder</artifactId><version>1</version>"
        f"<dependencies>{''.join(dependencies)}</dependencies></project>"
    )


def _dependency(coordinates: str, release: str, more: str = "") -> str:
    if not _ARTIFACT.fullmatch(coordinates):
        raise JavaError(
            f"{coordinates!r} is not a Maven artifact. Write group:artifact[:version[:classifier]]."
        )
    parts = coordinates.split(":")
    if len(parts) == 2:
        parts.append(release)
    tags = zip(("groupId", "artifactId", "version", "classifier"), parts, strict=False)
    return f"<dependency>{''.join(f'<{t}>{value}</{t}>' for t, value in tags)}{more}</dependency>"
