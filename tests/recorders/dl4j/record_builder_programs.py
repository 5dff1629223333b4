"""Runs random builder programs in the real DL4J, and writes tests/data/builder_programs.zip."""

import sys
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[1] / "support"))

from builder_networks import random_program  # noqa: E402
from dl4j_import.checking.java.jvm import compile_java, resolve_classpath, run_java  # noqa: E402

RELEASES = ("0.9.1", "1.0.0-beta3", "1.0.0-beta7", "1.0.0-M2.1")
SAMPLE = HERE.parents[1] / "data" / "builder_programs.zip"


def record(release, seeds, folder):
    """Writes each program, and beside it the `.json` that it built or the `.error` that it met."""
    folder.mkdir(parents=True, exist_ok=True)
    sources = []
    for seed in seeds:
        name, text = random_program(release, seed)
        sources.append(folder / f"{name}.java")
        sources[-1].write_text(text)
    jars = resolve_classpath(release)
    classes = compile_java([HERE / "programs" / "BuilderPrograms.java", *sources], jars)
    run_java("BuilderPrograms", [folder, *(source.stem for source in sources)], [classes, *jars])
    return sources


def main():
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(SAMPLE, "w") as archive:
        for release in RELEASES:
            record(release, range(10), Path(scratch, release))
            for path in sorted(Path(scratch, release).iterdir()):
                entry = zipfile.ZipInfo(f"{release}/{path.name}")
                archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()
