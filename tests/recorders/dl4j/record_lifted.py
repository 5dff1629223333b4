"""Runs the zips that `save` makes of Keras models in the real DL4J. Needs a JDK and Maven.

Only the cases whose zip has changed are run again. One that DL4J computes otherwise than Keras,
with its helpers off or on, is printed and loses its recording, so that its test fails.
"""

import argparse
import fnmatch
import json
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "support"))

import lifted_recorded as lifted
from dl4j_converters.errors import ModelError
from dl4j_import.checking.java import jvm
from lifted_training import STEPS


@dataclass
class Job:
    name: str
    folder: Path
    fingerprint: lifted.Fingerprint
    # Keras's outputs; None for a training case.
    outputs: list | None

    def result(self):
        """DL4J's arrays, or what is wrong with them."""
        if error := json.loads((self.folder / "manifest.json").read_bytes()).get("error"):
            return error[:300]
        if self.outputs:
            arrays = [np.load(self.folder / f"output_{i}.npy") for i in range(len(self.outputs))]
            error, limit = lifted.output_error(arrays, self.outputs), lifted.OUTPUT_TOLERANCE
        else:
            arrays = [lifted.stored_vector(self.folder / f"parameters_{STEPS}.bin")]
            zips = (self.folder / "model.zip", self.folder / "trained.zip")
            error, limit = lifted.training_error(arrays[0], *zips), lifted.TRAINING_TOLERANCE
        return arrays if error <= limit else f"the error is {error:.1e}"


def prepare(name, releases, scratch):
    """The job of each release whose recording is not of this zip."""
    case, jobs = lifted.Case(name), {}
    outputs = None if case.labels else case.outputs()
    for release in releases:
        (folder := scratch / release / name).mkdir(parents=True)
        case.write(folder / "model.zip", release)
        mark, old = (
            lifted.Fingerprint.of(folder / "model.zip"),
            lifted.recordings(release).get(name),
        )
        if old and old.fingerprint.matches(mark):
            shutil.rmtree(folder)
            continue
        for stem, arrays in (("input", case.java_inputs()), ("label", case.java_labels())):
            for index, array in enumerate(arrays):
                np.save(folder / f"{stem}_{index}.npy", np.ascontiguousarray(array, np.float64))
        jobs[release] = Job(name, folder, mark, outputs)
    if case.labels and jobs:
        case.go_on_training()
        for release, job in jobs.items():
            (job.folder / "steps.txt").write_text(str(STEPS), encoding="ascii")
            case.write(job.folder / "trained.zip", release)
    return jobs


def record(release, jobs):
    """Returns the number of faults."""
    found = dict(lifted.recordings(release))
    classpath, faults = jvm.resolve_classpath(release), 0
    for helpers in (False, True):
        jvm.record([job.folder for job in jobs], classpath, helpers, per_jvm=1000)
        results = [(job, job.result()) for job in jobs]
        for job, result in results:
            if isinstance(result, str):
                print(f"{release} {job.name}{' with helpers' * helpers}: {result}", flush=True)
                found.pop(job.name, None)
                faults += 1
            elif not helpers:
                found[job.name] = lifted.Recording(job.fingerprint, result)
        jobs = [job for job, result in results if not isinstance(result, str)]
    lifted.store_recordings(release, {n: found[n] for n in lifted.NAMES[release] if n in found})
    print(f"{release}: {len(jobs)} recorded anew, {faults} faults", flush=True)
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="cases, such as 'conv2d_*'")
    patterns, faults = parser.parse_args().patterns, 0
    jobs = {release: [] for release in lifted.NAMES}
    with tempfile.TemporaryDirectory() as scratch:
        for name in lifted.BUILDERS:
            if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns):
                releases = [release for release, names in lifted.NAMES.items() if name in names]
                try:
                    for release, job in prepare(name, releases, Path(scratch)).items():
                        jobs[release].append(job)
                except ModelError as error:
                    print(f"{name}: {error}", flush=True)
                    faults += 1
        return faults + sum(record(release, waiting) for release, waiting in jobs.items())


if __name__ == "__main__":
    sys.exit(bool(main()))
