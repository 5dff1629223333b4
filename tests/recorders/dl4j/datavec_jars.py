"""The jars of each release's image loader, without the native code of other platforms."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from dl4j_import.checking.java import maven

# The builds of OpenCV and Leptonica that each release of DataVec depends on.
NATIVES = {
    "0.4.0": ("3.1.0-1.2", "1.73-1.2"),
    "0.5.0": ("3.1.0-1.2", "1.73-1.2"),
    "0.6.0": ("3.1.0-1.2", "1.73-1.2"),
    "0.7.0": ("3.1.0-1.2", "1.73-1.2"),
    "0.7.1": ("3.1.0-1.2", "1.73-1.2"),
    "0.7.2": ("3.1.0-1.3", "1.73-1.3"),
    "0.8.0": ("3.1.0-1.3", "1.73-1.3"),
    "0.9.0": ("3.2.0-1.3", "1.73-1.3"),
    "0.9.1": ("3.2.0-1.3", "1.73-1.3"),
    "1.0.0-alpha": ("3.4.1-1.4.1", "1.75.3-1.4.1"),
    "1.0.0-beta": ("3.4.1-1.4.1", "1.75.3-1.4.1"),
    "1.0.0-beta2": ("3.4.2-1.4.2", "1.76.0-1.4.2"),
    "1.0.0-beta3": ("3.4.3-1.4.3", "1.76.0-1.4.3"),
    "1.0.0-beta4": ("4.0.1-1.5", "1.78.0-1.5"),
    "1.0.0-beta5": ("4.1.0-1.5.1", "1.78.0-1.5.1"),
    "1.0.0-beta6": ("4.1.2-1.5.2", "1.78.0-1.5.2"),
    "1.0.0-beta7": ("4.3.0-1.5.3", "1.79.0-1.5.3"),
    "1.0.0-M1": ("4.5.1-1.5.5", "1.80.0-1.5.5"),
    "1.0.0-M1.1": ("4.5.1-1.5.5", "1.80.0-1.5.5"),
    "1.0.0-M2": ("4.5.5-1.5.7", "1.82.0-1.5.7"),
    "1.0.0-M2.1": ("4.5.5-1.5.7", "1.82.0-1.5.7"),
}
_EXCLUSIONS = "".join(
    f"<exclusion><groupId>*</groupId><artifactId>{library}{suffix}</artifactId></exclusion>"
    for library in ("opencv", "leptonica", "ffmpeg", "hdf5")
    for suffix in ("", "-platform")
)


def classpaths(folder: Path) -> dict[str, list[Path]]:
    """By release. One run of Maven, in `folder`, fetches them all."""
    for release in NATIVES:
        (folder / release).mkdir(exist_ok=True)
        dependencies = f"<dependencies>{''.join(_dependencies(release))}</dependencies>"
        (folder / release / "pom.xml").write_text(_pom(f"r{release}", dependencies))
    modules = "".join(f"<module>{release}</module>" for release in NATIVES)
    (folder / "pom.xml").write_text(
        _pom("all", f"<packaging>pom</packaging><modules>{modules}</modules>")
    )
    command = ["mvn", "-B", "-q", "dependency:build-classpath", "-Dmdep.outputFile=jars.txt"]
    subprocess.run(command, cwd=folder, check=True)
    return {
        release: [*map(Path, (folder / release / "jars.txt").read_text().split(os.pathsep))]
        for release in NATIVES
    }


def _dependencies(release: str) -> list[str]:
    opencv, leptonica = NATIVES[release]
    group = "org.bytedeco.javacpp-presets" if opencv < "4" else "org.bytedeco"
    artifacts = [
        f"{artifact}{classifier}"
        for artifact in (
            f"org.nd4j:nd4j-native:{release}",
            f"{group}:opencv:{opencv}",
            f"{group}:leptonica:{leptonica}",
        )
        for classifier in ("", f":{maven._classifier()}")
    ]
    exclusions = f"<exclusions>{_EXCLUSIONS}</exclusions>"
    return [
        maven._dependency("org.datavec:datavec-data-image", release, exclusions),
        *(maven._dependency(artifact, release) for artifact in artifacts),
    ]


def _pom(name: str, body: str) -> str:
    return (
        "<project><modelVersion>4.0.0</modelVersion><groupId>local</groupId>"
        f"<artifactId>{name}</artifactId><version>1</version>{body}</project>"
    )
