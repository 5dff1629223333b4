"""Record the scenarios in the real DL4J, into tests/data/recordings. Needs a JDK and Maven.

A scenario is one line in scenarios/; harness/Spec.java explains the notation. Set
DL4J_IMPORT_TRACE=1 to see the JVM's output and the stack trace of each failure.

An older release keeps the main scenario of each class, and the variants whose outputs differ from
those of the newest release. The others would only slow the tests down.

With --training the scenarios are those in tests/recorders/dl4j/training_scenarios, and they go to
tests/data/training_recordings. training/Training.java describes what such a recording holds.
"""

from __future__ import annotations

import argparse
import io
import os
import re
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from dl4j_converters.errors import JavaError
from dl4j_import.checking.java import jvm

HERE = Path(__file__).resolve().parent
RECORDINGS = HERE.parents[1] / "data" / "recordings"
TRAINING_RECORDINGS = HERE.parents[1] / "data" / "training_recordings"

NEWEST = "1.0.0-M2.1"
MAJOR = ("1.0.0-beta7", "1.0.0-beta3", "0.9.1")
# These get only the scenarios marked everyRelease().
MINOR = (
    *(f"1.0.0-{name}" for name in ("M2", "M1.1", "M1", "beta6", "beta5", "beta4")),
    *(f"1.0.0-{name}" for name in ("beta2", "beta", "alpha")),
    *("0.8.0", "0.7.2", "0.7.1", "0.6.0"),
)
# The training step changed between these. M1.1 is for AdaBelief, which M2.1 cannot run.
TRAINED = (NEWEST, *MAJOR, "1.0.0-beta2", "1.0.0-beta", "0.8.0", "1.0.0-M1.1")

# Object addresses and generated op names differ from run to run.
_VARYING = r"@[0-9a-f]{5,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12} ?"

Journal = dict[str, tuple[str, str]]


def build(release: str, *folders: str) -> list[Path]:
    """Compile the harness with the sources in these folders, and return the class path."""
    sources = jvm.recorder_sources()
    for folder in ("harness", *folders):
        sources += sorted((HERE / folder).glob("*.java"))
    classpath = jvm.resolve_classpath(release)
    return [jvm.compile_java(sources, classpath), *classpath]


def run_scenarios(release: str, pattern: str, folder: Path, training: bool) -> Journal:
    """Record into `folder`, and return the status and its detail for each scenario."""
    folders = ("training", "training_scenarios") if training else ("scenarios",)
    families = sorted((HERE / folders[-1]).glob("*.java"))
    classpath = build(release, *folders)
    scope = "newest" if release == NEWEST else "major" if release in MAJOR else "minor"
    args = [release, scope, pattern, str(folder), *(family.stem for family in families)]
    file = folder / "journal"
    file.touch()
    while True:
        size = file.stat().st_size
        done = jvm.run_java(
            "Generate",
            args,
            classpath,
            options=["-XX:TieredStopAtLevel=1"],
            check=False,
            capture="DL4J_IMPORT_TRACE" not in os.environ,
        )
        if done.returncode == 0:
            rows = (line.split("\t") for line in file.read_text(encoding="utf-8").splitlines())
            return {name: (status, detail) for name, status, detail in rows}
        if file.stat().st_size == size:
            raise JavaError(f"DL4J {release} did not start:\n{(done.stdout or '')[-3000:]}")


def regenerate(release: str, pattern: str, keep_all: bool, verbose: bool, training: bool) -> None:
    """Replace one release's recordings whose scenario matches the pattern."""
    target = (TRAINING_RECORDINGS if training else RECORDINGS) / release

    def selected(name: str) -> bool:
        return re.search(pattern, re.sub("_(float|half)$", "", name)) is not None

    with tempfile.TemporaryDirectory() as temporary:
        journal = run_scenarios(release, pattern, Path(temporary), training)
        recorded = [name for name, (status, _) in journal.items() if status == "recorded"]
        kept = [
            name
            for name in recorded
            if keep_all
            or training
            or release == NEWEST
            or journal[name][1] == "main"
            or not _same_as_newest(Path(temporary, f"{name}.zip"))
        ]
        target.mkdir(parents=True, exist_ok=True)
        for old in target.glob("*.zip"):
            if selected(old.stem) and old.stem not in kept:
                old.unlink()
        for name in kept:
            (target / f"{name}.zip").write_bytes(Path(temporary, f"{name}.zip").read_bytes())

    failures = _failures(journal)
    listing = target / "not-runnable.txt"
    earlier = listing.read_text(encoding="utf-8").splitlines() if listing.exists() else []
    lines = sorted([*failures, *(line for line in earlier if not selected(line.split(":")[0]))])
    listing.unlink(missing_ok=True)
    if lines:
        listing.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")

    absent = [f"{name}: no {what}" for name, (s, what) in journal.items() if s == "absent"]
    print(
        f"{release}: {len(recorded)} recorded, {len(kept)} kept, {len(failures)} not runnable, "
        f"{len(absent)} need a class or an option that it lacks"
    )
    if verbose:
        for line in [*failures, *absent]:
            print(f"  {line}")


def _same_as_newest(recording: Path) -> bool:
    """Whether the newest release gave the same outputs. All get the same parameters and inputs."""
    newest = RECORDINGS / NEWEST / recording.name
    if not newest.exists():
        return False
    ours, theirs = _outputs(recording), _outputs(newest)
    return ours.keys() == theirs.keys() and all(
        ours[key].shape == theirs[key].shape
        and np.allclose(ours[key], theirs[key], rtol=1e-12, atol=1e-12, equal_nan=True)
        for key in ours
    )


def _outputs(recording: Path) -> dict[str, np.ndarray]:
    with zipfile.ZipFile(recording) as archive:
        names = [name for name in archive.namelist() if re.search(r"output_\d+\.npy", name)]
        return {name: np.load(io.BytesIO(archive.read(name))) for name in names}


def _failures(journal: Journal) -> list[str]:
    """One line for each failure. A retry in float that failed as well adds nothing."""
    errors = {
        name: re.sub(_VARYING, "", detail)[:240].strip() or "the JVM crashed"
        for name, (status, detail) in journal.items()
        if status in ("failed", "started")
    }
    return [
        f"{name}: {error}"
        for name, error in errors.items()
        if not (name.endswith("_float") and name.removesuffix("_float") in errors)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("releases", nargs="*", metavar="RELEASE", help="default: all")
    parser.add_argument("--only", default="", metavar="PATTERN", help="regex for scenario names")
    parser.add_argument("--all", action="store_true", help="keep every recording")
    parser.add_argument("--training", action="store_true", help="record training, not inference")
    parser.add_argument("-v", "--verbose", action="store_true", help="list what was not recorded")
    options = parser.parse_args()
    default = TRAINED if options.training else (NEWEST, *MAJOR, *MINOR)
    try:
        for release in options.releases or default:
            regenerate(release, options.only, options.all, options.verbose, options.training)
    except JavaError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
