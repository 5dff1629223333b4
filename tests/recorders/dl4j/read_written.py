"""Have the real DL4J read configurations and model zips, and run them. Needs a JDK and Maven."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dl4j_import.checking.java import jvm

PROGRAM = Path(__file__).resolve().parent / "programs" / "ReadWritten.java"
RELEASE = "1.0.0-M2.1"

Job = tuple[str | Path, np.ndarray | None, Sequence[np.ndarray]]


def outputs_in_dl4j(jobs: Sequence[Job]) -> list[list[np.ndarray] | str]:
    """Give each job's outputs, or the message of the root cause if DL4J throws.

    A job is a .json, .yaml or .zip file, flat parameters or None, and the inputs.
    """
    classpath = jvm.resolve_classpath(RELEASE)
    classpath = [jvm.compile_java([PROGRAM, *jvm.recorder_sources()], classpath), *classpath]
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(index)) for index in range(len(jobs))]
        for folder, job in zip(folders, jobs, strict=True):
            _write_job(folder, job)
        args = [scratch, str(len(jobs))]
        jvm.run_java("ReadWritten", args, classpath, options=["-XX:TieredStopAtLevel=1"])
        return [_read_result(folder) for folder in folders]


def _write_job(folder: Path, job: Job) -> None:
    path, parameters, inputs = job
    folder.mkdir()
    (folder / "path.txt").write_text(str(Path(path).resolve()), encoding="utf-8")
    arrays = {f"input_{index}": array for index, array in enumerate(inputs)}
    if parameters is not None:
        arrays["parameters"] = np.ravel(parameters)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", np.ascontiguousarray(array, dtype="<f8"))


def _read_result(folder: Path) -> list[np.ndarray] | str:
    error = folder / "error.txt"
    if error.exists():
        return error.read_text(encoding="utf-8")
    count = len(list(folder.glob("output_*.npy")))
    return [np.load(folder / f"output_{index}.npy") for index in range(count)]
