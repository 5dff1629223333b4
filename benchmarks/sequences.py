"""Measures how predicting grows with the number of sequence files, and of windows.

    python benchmarks/sequences.py [--count 2000]

Each size runs in a process of its own, after a first run that traces the model. Times are CPU
time, and memory is the process's peak. It needs Linux.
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
from dl4j_import import Checkpoint, GraphBuilder, Pipeline, Sequences, node

COLUMNS, UNITS, OUTPUTS, STEPS = 3, 16, 4, 20


def write_model(file: Path) -> None:
    builder = GraphBuilder(updater=node("Sgd", learning_rate=0.1)).add_inputs("x")
    builder.append_layer("memory", node("LSTM", n_in=COLUMNS, n_out=UNITS, activation="tanh"))
    builder.append_layer(
        "out", node("RnnOutputLayer", n_in=UNITS, n_out=OUTPUTS, activation="softmax")
    )
    count = 4 * UNITS * (COLUMNS + UNITS + 1) + (UNITS + 1) * OUTPUTS
    flat = np.random.default_rng(0).normal(0, 0.3, count).astype("float32")
    dl4j_import.write(Checkpoint(builder.set_outputs("out").build(), flat), file)


def write_data(folder: Path, kind: str, count: int) -> None:
    folder.mkdir()
    random = np.random.default_rng(count)
    lengths = [count + STEPS - 1] if kind == "windows" else [STEPS - n % 3 for n in range(count)]
    for number, steps in enumerate(lengths):
        np.savetxt(folder / f"{number}.csv", random.normal(size=(steps, COLUMNS)), "%.5f", ",")


def measure(root: Path, kind: str, count: str) -> None:
    # Among so many files, a first row looks like a header of numbers by chance.
    loader = Sequences(skip_rows=0, window=STEPS if kind == "windows" else None)
    pipeline = Pipeline(root / "model.zip", loader=loader, normalize=False)
    pipeline.predict(root / f"{kind}-100")
    start = time.process_time()
    answers = sum(1 for _ in pipeline.stream(root / f"{kind}-{count}"))
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(f"| {answers:,} {kind} | {seconds:.2f} | {peak:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--count", type=int, default=2000, help="files; windows are 5 times as many"
    )
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        measure(Path(arguments.measure[0]), *arguments.measure[1:])
        return
    print("| Input | CPU seconds | Peak memory, MB |\n|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        write_model(Path(scratch, "model.zip"))
        for kind, count in (("files", arguments.count), ("windows", 5 * arguments.count)):
            for size in {100, count, 10 * count}:
                write_data(Path(scratch, f"{kind}-{size}"), kind, size)
            for size in (count, 10 * count):
                command = [sys.executable, __file__, "--measure", scratch, kind, str(size)]
                subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
