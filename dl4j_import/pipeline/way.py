"""`DataWay`: what a user has stated about the way from raw data to a model's answers."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dl4j_import.pipeline.evidence import RecordedData


@dataclass(frozen=True)
class UserFunction:
    """A loader that is a function in a Python file."""

    file: Path
    name: str


@dataclass(frozen=True)
class DataWay:
    """The scaling is not here, since it is built into the model."""

    # An `Images`, `Table`, `Sequences` or `Sentences`, or the user's function itself. A writer gets
    # None unless the whole way is stated, as it may be for an untrained model too.
    loader: Any = None
    # Where that function is defined, if the loader is one.
    function: UserFunction | None = None
    # The names, or the file or folder that has them.
    labels: Any = None
    encoding: str | None = None
    threshold: float | None = None
    overlap: float | None = None
    # The file of a `Sentences` loader's vectors.
    word_vectors: Path | None = None
    # The folder that the stated paths started at. They are joined to it here.
    root: Path | None = None
    # A file or a folder, or a pair of folders with the features and the labels.
    training_data: Path | tuple[Path, Path] | None = None
    test_data: Path | tuple[Path, Path] | None = None
    batch_size: int | None = None
    epochs: int | None = None
    # What the Java program was recorded to do, which becomes a project's test data.
    recorded: RecordedData | None = None
    # Why raw data cannot be taken to answers, as a clause. None if the model is ready.
    not_ready: str | None = "the way from raw data to the model's input is not stated"

    @property
    def pipeline_keywords(self) -> dict[str, Any]:
        """The keywords of `Pipeline` that are stated."""
        names = ("loader", "labels", "encoding", "threshold", "overlap")
        return {name: value for name in names if (value := getattr(self, name)) is not None}
