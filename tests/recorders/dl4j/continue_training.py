"""Have the real DL4J go on training a model with a recording's batches. Needs a JDK and Maven."""

from __future__ import annotations

import tempfile
import zipfile
from pathlib import Path

from dl4j_import.checking.java import jvm

HERE = Path(__file__).resolve().parent


def continue_training(
    release: str,
    model_zip_path: str | Path,
    recording_zip_path: str | Path,
    first_step: int,
    out_zip_path: str | Path,
) -> None:
    """Load a model with its updater, fit the steps from `first_step` (from 0) on, and save it."""
    sources = [*jvm.recorder_sources(), *sorted(HERE.glob("harness/*.java"))]
    sources += sorted(HERE.glob("training/*.java"))
    classpath = jvm.resolve_classpath(release)
    classpath.insert(0, jvm.compile_java(sources, classpath))
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(recording_zip_path) as archive:
        archive.extractall(folder)
        steps = Path(folder, "recording")
        args = [model_zip_path, steps, str(first_step), out_zip_path]
        jvm.run_java("ContinueTraining", args, classpath, options=["-XX:TieredStopAtLevel=1"])
