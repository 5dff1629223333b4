"""Building the Java agent's jar from its source."""

from __future__ import annotations

import hashlib
import zipfile
from collections.abc import Iterator
from pathlib import Path

from dl4j_converters.containers.atomic import staging_folder
from dl4j_converters.errors import JavaError
from dl4j_import.checking.java.jvm import compile_java, find_tool
from dl4j_import.checking.java.maven import cache_dir, cache_error, resolve_library

_BYTE_BUDDY = "net.bytebuddy:byte-buddy:1.18.2"
_SOURCES = Path(__file__).with_name("agent")
_JAR = "dl4j-import-agent.jar"
# On the boot class path, the agent is visible from every class loader that may hold DL4J.
_MANIFEST = f"""\
Manifest-Version: 1.0
Premain-Class: dl4jimport.agent.Agent
Boot-Class-Path: {_JAR}
Can-Retransform-Classes: true
Multi-Release: true
"""


def agent_jar() -> Path:
    """The jar in the cache. It stays there, for any JVM that outlives the recorded command."""
    sources = sorted(_SOURCES.glob("*.java"))
    digest = hashlib.sha256(f"{_BYTE_BUDDY}{_MANIFEST}".encode())
    for source in sources:
        digest.update(hashlib.sha256(source.read_bytes()).digest())
    jar = cache_dir() / "agents" / digest.hexdigest()[:24] / _JAR
    if jar.is_file():
        return jar
    if find_tool("javac") is None:
        raise JavaError(
            "recording needs Java, and `javac` is neither under JAVA_HOME nor on PATH. "
            "Install a JDK, version 8 or later."
        )
    libraries = resolve_library(_BYTE_BUDDY)
    classes = compile_java(sources, libraries)
    try:
        jar.parent.mkdir(parents=True, exist_ok=True)
        with staging_folder(jar.parent) as folder:
            with zipfile.ZipFile(folder / _JAR, "w") as archive:
                archive.writestr("META-INF/MANIFEST.MF", _MANIFEST)
                for name, content in _entries(classes, libraries):
                    archive.writestr(_relocated(name.encode()).decode(), _relocated(content))
            (folder / _JAR).replace(jar)
    except OSError as error:
        # Another process may have built the same jar meanwhile.
        if not jar.is_file():
            raise cache_error(error) from error
    return jar


def _entries(classes: Path, libraries: list[Path]) -> Iterator[tuple[str, bytes]]:
    for path in sorted(classes.rglob("*.class")):
        yield path.relative_to(classes).as_posix(), path.read_bytes()
    for library in libraries:
        with zipfile.ZipFile(library) as archive:
            for name in archive.namelist():
                if name.endswith(".class") and "net/bytebuddy/" in name:
                    yield name, archive.read(name)


def _relocated(content: bytes) -> bytes:
    """Renames ByteBuddy's package, so that a program with its own ByteBuddy still gets that one.

    A class file stays valid because the two names are equally long.
    """
    content = content.replace(b"net/bytebuddy", b"dl4jimport/bb")
    return content.replace(b"net.bytebuddy", b"dl4jimport.bb")
