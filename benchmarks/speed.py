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
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from real_dl4j import Dl4j, default_setups
from tables import Row, tables

from dl4j_import.checking.difference import relative_error

if TYPE_CHECKING:
    from contestants import Call, Contestants
    from products import Product

# Makes that many calls, and returns the seconds that they took.
Timer = Callable[[int], float]
MODELS = ("mlp", "lenet", "lstm", "graves", "resnet50")
TASKS = ("inference", "training", "epoch")
# The examples in an epoch, which DL4J gets through in a second or two.
_EPOCHS = {"mlp": 16_000, "lenet": 960, "lstm": 320}
_EPOCH_BATCH, _COMPARED_STEPS = 32, 5
_TURN_SECONDS, _WARM_UP_SECONDS, _JIT_SECONDS, _FEWEST_ROUNDS = 0.05, 0.2, 1.2, 3
# After a turn, idle threads go on spinning, and would take a core from the next contestant.
_SPIN_SECONDS = {"dl4j": 0.11, "product": 0.11, "onnx": 0.07, "java": 0.05, "tflite": 0.05}
# A set-up of DL4J that warms up this much slower than the best is not timed further.
_HOPELESS = 1.5
_LONG_SECONDS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--models", nargs="+", choices=MODELS, default=MODELS)
    add("--tasks", nargs="+", choices=TASKS, default=TASKS)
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
    product = _fastest_product(arguments.threads)
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for name in arguments.models:
            for row in _rows(name, folder, product, arguments):
                rows.append(row)
                medians = {k: round(1000 * statistics.median(v), 3) for k, v in row.times.items()}
                print(row.task, row.model, row.examples, medians, file=sys.stderr, flush=True)
                if arguments.json:
                    arguments.json.write_text(json.dumps([vars(each) for each in rows]))
    print(tables(rows))


def _fastest_product(threads: int) -> Product:
    import products

    found = {f"product {each.library} {each.size}": each for each in products.candidates(threads)}
    times = _interleaved({key: partial(_timed, each.call) for key, each in found.items()}, 6)
    rates = {key: found[key].operations / statistics.median(times[key]) for key in found}
    print("GFLOP/s", {key: round(rate / 1e9) for key, rate in rates.items()}, file=sys.stderr)
    return found[max(rates, key=rates.__getitem__)]


def _rows(
    name: str, folder: Path, product: Product, arguments: argparse.Namespace
) -> Iterator[Row]:
    import contestants

    source = folder / f"{name}.zip"
    with ExitStack() as stack:
        # On small models ND4J's and OpenBLAS's threads hinder each other, so one may be faster.
        counts = {arguments.threads} if name == "resnet50" else {arguments.threads, 1}
        jvms = {
            f"{setup} {threads}": stack.enter_context(closing(Dl4j(setup, threads)))
            for setup in arguments.setups
            for threads in sorted(counts)
        }
        first = next(iter(jvms.values()))
        for jvm in jvms.values():
            jvm("create", name)
        if not source.exists():
            first("save", source)
        ours = contestants.Contestants(name, source, first.release, arguments.threads)
        race = Race(name, folder, jvms, ours, product, arguments.threads, arguments.seconds)
        # Inference comes first, while every side still has the file's weights.
        if "inference" in arguments.tasks:
            yield from map(race.inference, arguments.batches)
        if "training" in arguments.tasks:
            yield from map(race.training, arguments.batches)
        if "epoch" in arguments.tasks and name in _EPOCHS:
            yield race.epoch(_EPOCHS[name])


@dataclass(frozen=True)
class Race:
    """One model's rows. `jvms` has a JVM for each set-up, and the first wrote the model's file."""

    name: str
    folder: Path
    jvms: dict[str, Dl4j]
    ours: Contestants
    product: Product
    threads: int
    seconds: float

    def inference(self, batch: int) -> Row:
        x, _ = self._data(batch)
        self._tell_all("open_onnx", self.ours.paths["onnx"], self.threads)
        calls, expected = self.ours.inference(x), self._recorded("record")
        # The twin has weights of its own.
        outputs = {key: call() for key, call in calls.items() if key != "twin"}
        outputs["java"] = self._recorded("record_onnx").reshape(expected.shape)
        _require_same(outputs, expected, 1e-4)
        return self._row("inference", x, calls, dl4j="output", java="onnx")

    def training(self, batch: int) -> Row:
        x, y = self._data(batch)
        return self._row("training", x, self.ours.training(x, y), dl4j="fit")

    def epoch(self, examples: int) -> Row:
        self.ours.start_again()
        # Single steps show which set-ups need not be tried on whole epochs.
        self._data(_EPOCH_BATCH)
        hopeless = _hopeless(_dl4j_warmed_up(self._timers({}, dl4j="fit")))
        self._tell_all("create", self.name)

        def epochs_of(count: int) -> tuple[Any, dict[str, Call]]:
            x, y = self._data(count)
            self._tell_all("batches", _EPOCH_BATCH)
            return x, self.ours.epoch(x, y, _EPOCH_BATCH)

        # A short epoch is compared. Rounding now and then tips a ReLU or a maximum the other way,
        # and hundreds of steps magnify that until DL4J does not even agree with itself.
        x, calls = epochs_of(_COMPARED_STEPS * _EPOCH_BATCH)
        self._first("epoch", 1)
        calls["converted"]()
        outputs = {"converted": np.asarray(self.ours.converted(x))}
        _require_same(outputs, self._recorded("record"), 2e-3)
        timers = self._timers(epochs_of(examples)[1], dl4j="epoch")
        timers = {name: each for name, each in timers.items() if _setup(name) not in hopeless}
        return Row("epoch", self.name, examples, _interleaved(timers, 3 * self.seconds))

    @property
    def _first(self) -> Dl4j:
        return next(iter(self.jvms.values()))

    def _tell_all(self, *words: object) -> None:
        for jvm in self.jvms.values():
            jvm(*words)

    def _data(self, examples: int) -> tuple[Any, Any]:
        import contestants

        x, y = contestants.data(self.name, examples)
        np.save(self.folder / "x.npy", x)
        np.save(self.folder / "y.npy", y)
        self._tell_all("data", self.folder / "x.npy", self.folder / "y.npy")
        return x, y

    def _recorded(self, command: str) -> Any:
        self._first(command, self.folder / "output.npy")
        return np.load(self.folder / "output.npy")

    def _timers(self, calls: Mapping[str, Call], **commands: str) -> dict[str, Timer]:
        in_java: dict[str, Timer] = {
            f"{side} {setup}": partial(jvm, command)
            for side, command in commands.items()
            for setup, jvm in self.jvms.items()
        }
        return in_java | {key: partial(_timed, call) for key, call in calls.items()}

    def _row(self, task: str, x: Any, calls: dict[str, Call], **commands: str) -> Row:
        import products

        # The bare product takes its turns too, since the machine's speed drifts.
        if len(x) > 1:
            calls = calls | {"product": self.product.call}
        times = _interleaved(self._timers(calls, **commands), self.seconds)
        operations = products.operation_count(self.ours.converted, x, task)
        return Row(task, self.name, len(x), times, operations, self.product.operations)


def _require_same(outputs: dict[str, Any], expected: Any, tolerance: float) -> None:
    """A fast wrong answer does not count."""
    errors = {name: relative_error(output, expected) for name, output in outputs.items()}
    print(f"largest difference from DL4J: {max(errors.values()):.2g}", file=sys.stderr)
    for name, error in errors.items():
        if not error <= tolerance:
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


def _dl4j_warmed_up(timers: dict[str, Timer]) -> dict[str, float]:
    return {n: _warmed_up(timers[n], _JIT_SECONDS) for n in timers if n.startswith("dl4j ")}


def _hopeless(warm: dict[str, float]) -> set[str]:
    return {_setup(name) for name in warm if warm[name] > _HOPELESS * min(warm.values())}


def _setup(name: str) -> str:
    return name.partition(" ")[2]


def _interleaved(timers: dict[str, Timer], seconds: float) -> dict[str, list[float]]:
    """The seconds per call of each contestant in each round."""
    warm = _dl4j_warmed_up(timers)
    order = [name for name in timers if _setup(name) not in _hopeless(warm)]
    for name in order:
        if name not in warm:
            in_jvm = name.startswith("java ")
            warm[name] = _warmed_up(timers[name], _JIT_SECONDS if in_jvm else _WARM_UP_SECONDS)
    times: dict[str, list[float]] = {name: [] for name in order}
    end, random = time.perf_counter() + seconds, np.random.default_rng(0)
    while len(times[order[0]]) < _FEWEST_ROUNDS or time.perf_counter() < end:
        # In a new order each round, so that nobody always finds the caches cold.
        for name in random.permutation(order):
            count = max(1, round(_TURN_SECONDS / warm[name]))
            times[name].append(timers[name](count) / count)
            time.sleep(_SPIN_SECONDS.get(name.partition(" ")[0], 0.01))
    return times


if __name__ == "__main__":
    main()
