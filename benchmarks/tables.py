"""The benchmark's results as Markdown."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

_EXPORTS = ("saved_model", "onnx", "tflite")
_TITLES = {"mlp": "MLP", "lenet": "LeNet", "lstm": "LSTM", "resnet50": "ResNet50"}


@dataclass(frozen=True)
class Row:
    task: str
    model: str
    batch: int
    # By contestant, the seconds per call in each round.
    times: dict[str, list[float]]

    @property
    def dl4j(self) -> str:
        """The set-up that was fastest on this row."""
        return min((name for name in self.times if name.startswith("dl4j")), key=self.seconds)

    def seconds(self, name: str) -> float:
        return median(self.times[name])

    def speedup(self, *names: str) -> float:
        return self.seconds(self.dl4j) / min(map(self.seconds, names))

    @property
    def against_twin(self) -> float:
        """Round by round, which cancels slow drifts of the machine."""
        pairs = zip(self.times["converted"], self.times["twin"], strict=True)
        return median(ours / twin for ours, twin in pairs)


def tables(rows: Sequence[Row]) -> str:
    inference = [row for row in rows if row.task == "inference"]
    training = [row for row in rows if row.task == "training"]
    served = {"saved_model": "SavedModel", "onnx": "ONNX Runtime", "tflite": "LiteRT"}
    keras = {"converted": "Converted", "twin": "Twin"}
    parts = [_targets(inference, training), _times(inference, served | keras)]
    return "\n\n".join([*parts, _times(training, keras)])


def _targets(inference: Sequence[Row], training: Sequence[Row]) -> str:
    def mean(rows: Sequence[Row], *names: str) -> str:
        ratios = [row.speedup(*names) for row in rows]
        return f"{geometric_mean(ratios):.2f} times as fast; worst row {min(ratios):.2f}"

    def twin(rows: Sequence[Row]) -> str:
        ratios = [row.against_twin for row in rows]
        return f"{geometric_mean(ratios):.2f} times its time; worst row {max(ratios):.2f}"

    lines = [
        ["SavedModel against DL4J", mean(inference, "saved_model")],
        ["Fastest export against DL4J", mean(inference, *_EXPORTS)],
        ["Training step against DL4J", mean(training, "converted")],
        ["Inference against the twin", twin(inference)],
        ["Training step against the twin", twin(training)],
    ]
    return _markdown(["Measure", "Geometric mean"], lines)


def _times(rows: Sequence[Row], columns: dict[str, str]) -> str:
    lines = [
        [
            _TITLES[row.model],
            str(row.batch),
            *(_milliseconds(row.seconds(name)) for name in (row.dl4j, *columns)),
            f"{row.against_twin:.2f}",
            re.sub(r"dl4j (?:1\.0\.0-)?(.*)/.* (\d+)", r"\1, \2", row.dl4j),
        ]
        for row in rows
    ]
    head = [f"{rows[0].task.title()}, ms", "Batch", "DL4J", *columns.values()]
    return _markdown([*head, "Converted / twin", "DL4J's release, threads"], lines)


def _milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.0f}" if seconds >= 0.1 else f"{1000 * seconds:.3g}"


def _markdown(head: list[str], lines: list[list[str]]) -> str:
    first, *rest = (f"| {' | '.join(line)} |" for line in [head, *lines])
    return "\n".join([first, "|---" * len(head) + "|", *rest])
