"""Times the real DL4J, the converted model, its exports and a hand-written Keras twin.

    python benchmarks/speed.py [--models mlp lstm] [--json results.json]

Needs Java, Maven and the `onnx` and `litert` extras. Run it on a machine that does nothing else.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from real_dl4j import Dl4j, default_setups
from tables import Row, tables

from dl4j_import.difference import relative_error

# Makes that many calls, and returns the seconds that they took.
Timer = Callable[[int], float]
MODELS = ("mlp", "lenet", "lstm", "resnet50")
_TURN_SECONDS, _WARM_UP_SECONDS, _JIT_SECONDS, _FEWEST_ROUNDS = 0.05, 0.2, 1.2, 3
# Lets the last contestant's threads stop spinning.
_PAUSE_SECONDS = 0.02
# A set-up of DL4J that warms up this much slower than the best is not timed further.
_HOPELESS = 1.5
_LONG_SECONDS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--models", nargs="+", choices=MODELS, default=MODELS)
    add("--batches", nargs="+", type=int, default=[1, 32])
    summary = "DL4J releases with ND4J's native build; each row takes the fastest"
    add("--setups", nargs="+", metavar="RELEASE/BUILD", default=default_setups(), help=summary)
    add("--threads", type=int, default=os.cpu_count())
    add("--seconds", type=float, default=6, help="of rounds for each row (default: 6)")
    add("--keep", type=Path, metavar="FOLDER", help="keep the models here, and reuse them")
    add("--json", type=Path, metavar="FILE", help="write every round's times")
    arguments = parser.parse_args()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import contestants

    contestants.use_threads(arguments.threads)
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for name in arguments.models:
            for row in _rows(name, folder, arguments):
                rows.append(row)
                medians = {k: round(1000 * statistics.median(v), 3) for k, v in row.times.items()}
                print(row.task, row.model, row.batch, medians, file=sys.stderr, flush=True)
                if arguments.json:
                    arguments.json.write_text(json.dumps([vars(each) for each in rows]))
    print(tables(rows))


def _rows(name: str, folder: Path, arguments: argparse.Namespace) -> Iterator[Row]:
    import contestants

    source, files = folder / f"{name}.zip", [folder / f"{n}.npy" for n in ("x", "y", "output")]
    with ExitStack() as stack:
        # On small models ND4J's and OpenBLAS's threads hinder each other, so one may be faster.
        counts = {arguments.threads} if name == "resnet50" else {arguments.threads, 1}
        jvms = {
            f"dl4j {setup} {threads}": stack.enter_context(closing(Dl4j(setup, threads)))
            for setup in arguments.setups
            for threads in sorted(counts)
        }
        first = next(iter(jvms.values()))
        for jvm in jvms.values():
            jvm("create", name)
        if not source.exists():
            first("save", source)
        ours = contestants.Contestants(name, source, first.release, arguments.threads)
        # Inference comes first, while every side still has the file's weights.
        for task, command in (("inference", "output"), ("training", "fit")):
            for batch in arguments.batches:
                x, y = contestants.data(name, batch)
                np.save(files[0], x)
                np.save(files[1], y)
                for jvm in jvms.values():
                    jvm("data", *files[:2])
                calls = ours.inference(x) if task == "inference" else ours.training(x, y)
                if task == "inference":
                    first("record", files[2])
                    _require_same(calls, np.load(files[2]))
                timers: dict[str, Timer] = {k: partial(jvm, command) for k, jvm in jvms.items()}
                timers |= {key: partial(_timed, call) for key, call in calls.items()}
                yield Row(task, name, batch, _interleaved(timers, arguments.seconds))


def _require_same(calls: dict[str, Any], expected: Any) -> None:
    """A fast wrong answer does not count. The twin has weights of its own."""
    for name, call in calls.items():
        if name != "twin" and (error := relative_error(call(), expected)) > 1e-4:
            raise RuntimeError(f"{name} differs from DL4J by {error:.2g}")


def _timed(call: Callable[[], Any], count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return time.perf_counter() - start


def _warmed_up(timer: Timer, seconds: float) -> float:
    """The seconds of one call. The first traces or allocates, and counts only if it is long."""
    first = timer(1)
    spent = each = first if first > _LONG_SECONDS else timer(1)
    while spent < seconds:
        count = max(1, round(_TURN_SECONDS / each))
        each = timer(count) / count
        spent += each * count
    return each


def _interleaved(timers: dict[str, Timer], seconds: float) -> dict[str, list[float]]:
    """The seconds per call of each contestant in each round."""
    warm = {
        name: _warmed_up(timer, _JIT_SECONDS if name.startswith("dl4j") else _WARM_UP_SECONDS)
        for name, timer in timers.items()
    }
    best = min(each for name, each in warm.items() if name.startswith("dl4j"))
    order = [n for n in timers if not n.startswith("dl4j") or warm[n] < _HOPELESS * best]
    times: dict[str, list[float]] = {name: [] for name in order}
    end, random = time.perf_counter() + seconds, np.random.default_rng(0)
    while len(times[order[0]]) < _FEWEST_ROUNDS or time.perf_counter() < end:
        # In a new order each round, so that nobody always finds the caches cold.
        for name in random.permutation(order):
            count = max(1, round(_TURN_SECONDS / warm[name]))
            time.sleep(_PAUSE_SECONDS)
            times[name].append(timers[name](count) / count)
    return times


if __name__ == "__main__":
    main()
