"""Measures `predict` and `evaluate` against reading the data and one large `predict_on_batch`.

    python benchmarks/predicting.py [--rounds 3] [--only rows]

Times are the least CPU time of the rounds, without imports. A command loads and traces its model,
and so does the floor that it is compared with.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import dl4j_import
from dl4j_import import Checkpoint, GraphBuilder, Pipeline, Sentences, Sequences, Table, cli, node

COLUMNS, UNITS, STEPS, WORDS, WORD_SIZE = 20, 32, 20, 10_000, 100
LABELS = ["low", "middle", "high"]
RANDOM = np.random.default_rng(0)


@dataclass
class Case:
    title: str
    data: Path
    loader: Callable[[], Any]
    flags: str
    # What `evaluate` takes.
    labelled: Any = None

    def pipeline(self) -> Pipeline:
        loader = self.loader()
        return Pipeline("model.zip", loader=loader, labels=LABELS, normalize=False, compile=False)

    def floor(self, pipeline: Pipeline | None = None) -> None:
        pipeline = pipeline or self.pipeline()
        is_text = isinstance(pipeline.loader, Sentences)
        arrays = pipeline.loader.arrays(
            self.data.read_text().splitlines() if is_text else self.data
        )
        pipeline.model.predict_on_batch(arrays if len(pipeline.model.inputs) > 1 else arrays[0])

    def command(self, *form: str) -> None:
        flags = [*self.flags.split(), "--no-normalize", "--labels", ",".join(LABELS), *form]
        with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
            if cli.main(["predict", "model.zip", str(self.data), *flags]):
                raise SystemExit(1)


def write_model(kind: str, width: int) -> None:
    builder = GraphBuilder(updater=node("Sgd", learning_rate=0.1)).add_inputs("x")
    builder.append_layer("hidden", node(kind, n_in=width, n_out=UNITS, activation="tanh"))
    last = "RnnOutputLayer" if kind == "LSTM" else "OutputLayer"
    builder.append_layer("out", node(last, n_in=UNITS, n_out=len(LABELS), activation="softmax"))
    hidden = 4 * UNITS * (width + UNITS + 1) if kind == "LSTM" else UNITS * (width + 1)
    flat = RANDOM.normal(0, 0.3, hidden + (UNITS + 1) * len(LABELS)).astype("float32")
    dl4j_import.write(Checkpoint(builder.set_outputs("out").build(), flat), "model.zip")


def write_table(file: str, count: int) -> Path:
    values = np.c_[RANDOM.normal(size=(count, COLUMNS)), RANDOM.integers(len(LABELS), size=count)]
    np.savetxt(file, values, ["%.5f"] * COLUMNS + ["%d"], ",")
    return Path(file)


def rows() -> Case:
    write_model("DenseLayer", COLUMNS)
    file = write_table("rows.csv", 200_000)
    return Case("200,000 rows", file, partial(Table, -1), f"--label-column {COLUMNS}", file)


def sentences() -> Case:
    write_model("LSTM", WORD_SIZE)
    words = ["".join(chr(ord("a") + int(digit)) for digit in f"{n:04}") for n in range(WORDS)]
    vectors = RANDOM.normal(size=(WORDS, WORD_SIZE)).round(4).astype(str)
    Path("vectors.txt").write_text("\n".join(map(" ".join, np.c_[words, vectors])))
    picks = (RANDOM.integers(WORDS, size=RANDOM.integers(5, 31)) for _ in range(20_000))
    lines = [" ".join(words[n] for n in each).capitalize() + "." for each in picks]
    Path("lines.txt").write_text("\n".join(lines))
    loader = partial(Sentences, "vectors.txt", max_length=64, preprocessor="common")
    flags = "--word-vectors vectors.txt --max-length 64 --preprocessor common"
    pairs = [(line, LABELS[len(line) % 3]) for line in lines]
    return Case("20,000 sentences", Path("lines.txt"), loader, flags, pairs)


def windows() -> Case:
    write_model("LSTM", COLUMNS)
    file = write_table("series.csv", 50_000 + STEPS - 1)
    loader = partial(Sequences, COLUMNS, window=STEPS, horizon=0)
    flags = f"--label-column {COLUMNS} --window {STEPS} --horizon 0"
    return Case("50,000 windows", file, loader, flags, file)


def files() -> Case:
    write_model("LSTM", COLUMNS)
    Path("files").mkdir()
    for number in range(2000):
        write_table(f"files/{number}.csv", STEPS - number % 3)
    # Among so many files, a first row looks like a header of numbers by chance.
    loader, flags = (
        partial(Sequences, COLUMNS, skip_rows=0),
        f"--label-column {COLUMNS} --skip-rows 0",
    )
    return Case("2,000 sequence files", Path("files"), loader, flags, Path("files"))


def measure(case: Case, rounds: int) -> None:
    pipeline = case.pipeline()
    in_python = {
        "floor": partial(case.floor, pipeline),
        "`Pipeline.predict`": partial(pipeline.predict, case.data),
        "`Pipeline.evaluate`": partial(pipeline.evaluate, case.labelled),
    }
    commands = {
        "floor": case.floor,
        "`predict`": case.command,
        "`predict --csv`": partial(case.command, "--csv"),
        "`predict --json`": partial(case.command, "--json"),
    }
    for ways in (in_python, commands):
        times = [{name: seconds(run) for name, run in ways.items()} for _ in range(rounds)]
        least = {name: min(each[name] for each in times) for name in ways}
        floor = least.pop("floor")
        for name, own in least.items():
            print(f"| {case.title} | {name} | {own:.2f} | {floor:.2f} | {own / floor:.1f} |")


def seconds(run: Callable[[], object]) -> float:
    start = time.process_time()
    run()
    return time.process_time() - start


def main() -> None:
    cases = {each.__name__: each for each in (rows, sentences, windows, files)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=cases, default=list(cases))
    arguments = parser.parse_args()
    print("| Input | Way | CPU seconds | Floor | Times the floor |\n|---|---|---|---|---|")
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            measure(cases[name](), arguments.rounds)


if __name__ == "__main__":
    main()
