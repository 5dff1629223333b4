"""Measures whether the memory of `migrate` grows with the number of models.

    python benchmarks/migration_memory.py [--counts 10 100] [--format keras] [--keep FOLDER]

Each count runs in a fresh process. Memory is the peak resident size that Linux reports.
"""

from __future__ import annotations

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import dl4j_import
from dl4j_import import Checkpoint, GraphBuilder, node


def write_models(folder: Path, count: int) -> None:
    """Each has a width of its own, so that nothing traced for one model serves the next."""
    for index in range(count):
        width = 5 + index
        builder = GraphBuilder(updater=node("Sgd", learning_rate=0.1)).add_inputs("x")
        builder.append_layer("hidden", node("DenseLayer", n_in=4, n_out=width, activation="tanh"))
        builder.append_layer("out", node("OutputLayer", n_in=width, n_out=3, activation="softmax"))
        flat = np.random.default_rng(index).normal(size=8 * width + 3).astype("float32")
        model = Checkpoint(builder.set_outputs("out").build(), flat)
        dl4j_import.write(model, folder / f"module-{index:03}" / "model.zip")


def measure(folder: Path, kind: str) -> None:
    start = time.perf_counter()
    migration = dl4j_import.migrate(folder, folder / "out", formats=kind)
    assert {model.status for model in migration.models} == {"converted"}, migration.summary
    own, workers = (
        resource.getrusage(who).ru_maxrss * 1024 / 1e6
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    seconds = time.perf_counter() - start
    print(f"| {len(migration.models)} | {seconds:.0f} | {own:.0f} | {workers:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--format", default="saved_model")
    parser.add_argument("--keep", type=Path, help="a new folder for the models and the reports")
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        measure(arguments.measure, arguments.format)
        return
    print("| Models | Seconds | Main process, MB | Largest worker, MB |\n|---|---|---|---|")
    sys.stdout.flush()
    with tempfile.TemporaryDirectory() as scratch:
        for count in arguments.counts:
            folder = (arguments.keep or Path(scratch)) / f"{count}-models"
            write_models(folder, count)
            command = [sys.executable, __file__, "--measure", folder, "--format", arguments.format]
            subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
