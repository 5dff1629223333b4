"""The benchmark's results as Markdown."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

_EXPORTS = {
    "saved_model": "SavedModel",
    "saved_model_xla": "SavedModel, XLA",
    "onnx": "ONNX Runtime",
    "tflite": "LiteRT",
}
_KERAS = {"converted": "Converted", "twin": "Twin"}
_TITLES = {
    "mlp": "MLP",
    "lenet": "LeNet",
    "lstm": "LSTM",
    "graves": "GravesLSTM",
    "resnet50": "ResNet50",
}


@dataclass(frozen=True)
class Row:
    task: str
    model: str
    # In one batch, or in the whole epoch.
    examples: int
    # By contestant, the seconds per call in each round.
    times: dict[str, list[float]]
    # The floating-point operations in one call of the model, and of the contestant "product".
    operations: int = 0
    product_operations: int = 0

    @property
    def dl4j(self) -> str:
        """The set-up that was fastest on this row."""
        return min((name for name in self.times if name.startswith("dl4j")), key=self.seconds)

    @property
    def java(self) -> str:
        """ONNX Runtime in the JVM of that set-up."""
        return self.dl4j.replace("dl4j", "java", 1)

    @property
    def machine_rate(self) -> float:
        return self.product_operations / self.seconds("product")

    def share(self, name: str) -> float:
        return self.operations / self.seconds(name) / self.machine_rate

    def seconds(self, name: str) -> float:
        return median(self.times[name])

    def speedup(self, *names: str) -> float:
        return self.seconds(self.dl4j) / min(map(self.seconds, self.times.keys() & names))

    @property
    def against_twin(self) -> float:
        """Round by round, which cancels slow drifts of the machine."""
        pairs = zip(self.times["converted"], self.times["twin"], strict=True)
        return median(ours / twin for ours, twin in pairs)


def tables(rows: Sequence[Row]) -> str:
    inference, training, epochs = (
        [row for row in rows if row.task == task] for task in ("inference", "training", "epoch")
    )
    parts = [
        _means(inference, training),
        _times("Inference", inference, _EXPORTS | _KERAS),
        _times("Training", training, _KERAS),
        _epochs(epochs),
        _in_java(inference),
        _shares([row for row in (*inference, *training) if "product" in row.times]),
    ]
    return "\n\n".join(filter(None, parts))


def _means(inference: Sequence[Row], training: Sequence[Row]) -> str:
    speedups = {
        "SavedModel": [row.speedup("saved_model") for row in inference],
        "Fastest export": [row.speedup(*_EXPORTS) for row in inference],
        "ONNX Runtime in Java": [row.speedup(row.java) for row in inference],
        "Training step": [row.speedup("converted") for row in training],
    }
    slowdowns = {
        title: [row.against_twin for row in rows if "twin" in row.times]
        for title, rows in (("Inference", inference), ("Training step", training))
    }
    lines = [
        [f"{title}, {measure}", f"{geometric_mean(ratios):.2f}", f"{worst(ratios):.2f}"]
        for measure, worst, group in (
            ("times as fast as DL4J", min, speedups),
            ("times the twin's time", max, slowdowns),
        )
        for title, ratios in group.items()
        if ratios
    ]
    return _markdown(["Measure", "Geometric mean", "Worst row"], lines)


def _times(title: str, rows: Sequence[Row], columns: dict[str, str]) -> str:
    lines = [
        [
            *_start(row),
            *(_milliseconds(row.seconds(name)) if name in row.times else "" for name in columns),
            f"{row.against_twin:.2f}" if "twin" in row.times else "",
            _setup(row),
        ]
        for row in rows
    ]
    head = [f"{title}, ms", "Batch", "DL4J", *columns.values()]
    return _markdown([*head, "Converted / twin", "DL4J's release, threads"], lines)


def _epochs(rows: Sequence[Row]) -> str:
    lines = [
        [
            *_start(row),
            _compared(row, "converted"),
            _compared(row, "twin"),
            f"{row.against_twin:.2f}",
            _setup(row),
        ]
        for row in rows
    ]
    head = ["An epoch, ms (times as fast)", "Examples", "DL4J", "As loaded", "Twin"]
    return _markdown([*head, "As loaded / twin", "DL4J's release, threads"], lines)


def _in_java(rows: Sequence[Row]) -> str:
    lines = [[*_start(row), _compared(row, row.java)] for row in rows]
    return _markdown(["In one JVM, ms (times as fast)", "Batch", "DL4J", "ONNX Runtime"], lines)


def _shares(rows: Sequence[Row]) -> str:
    columns = _EXPORTS | {"converted": "Converted"}
    lines = [
        [
            f"{_TITLES[row.model]}, {row.task}",
            str(row.examples),
            f"{row.operations / 1e6:,.0f}",
            f"{row.machine_rate / 1e9:.0f}",
            *(f"{row.share(n):.0%}" if n in row.times else "" for n in (row.dl4j, *columns)),
        ]
        for row in rows
    ]
    head = ["Share of the rate", "Batch", "MFLOP", "Rate, GFLOP/s", "DL4J", *columns.values()]
    return _markdown(head, lines)


def _start(row: Row) -> list[str]:
    return [_TITLES[row.model], f"{row.examples:,}", _milliseconds(row.seconds(row.dl4j))]


def _setup(row: Row) -> str:
    return re.sub(r"dl4j (?:1\.0\.0-)?(.*)/.* (\d+)", r"\1, \2", row.dl4j)


def _compared(row: Row, name: str) -> str:
    return f"{_milliseconds(row.seconds(name))} ({row.speedup(name):.1f})"


def _milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.0f}" if seconds >= 0.1 else f"{1000 * seconds:.3g}"


def _markdown(head: list[str], lines: list[list[str]]) -> str:
    first, *rest = (f"| {' | '.join(line)} |" for line in [head, *lines])
    return "\n".join([first, "|---" * len(head) + "|", *rest]) if lines else ""
