"""What a format says about one of its models, for a report."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from dl4j_converters.errors import Choice
from dl4j_converters.network.shapes import Types
from dl4j_converters.network.types import Shape

ReleaseSource = Literal["stated", "build", "file", "assumed"]


@dataclass(frozen=True)
class TrainingSummary:
    """`notes` says what `fit` would not carry over; the rest is None if that is everything."""

    losses: tuple[str, ...] | None = None
    step_order: str | None = None
    iteration: int | None = None
    epoch: int | None = None
    tbptt_length: int | None = None
    notes: tuple[str, ...] = ()
    # DL4J's `iterations`: how many steps it takes on each batch.
    steps_per_batch: int | None = None


@dataclass(frozen=True)
class ModuleReport:
    """A module's row follows its container's, with a `depth` of one more."""

    name: str
    type: str
    depth: int
    # In a graph, the modules that feed it.
    inputs: tuple[str, ...]
    # One for each tensor that it gives; None for a module that was not run.
    output_shapes: tuple[Shape, ...] | None
    parameter_count: int


@dataclass(frozen=True)
class CustomField:
    key: str
    # The annotation that reads it, such as "tuple[int, ...] | None".
    type: str


@dataclass(frozen=True)
class CustomUse:
    vertex: str
    values: Mapping[str, Any] = field(hash=False)
    input_count: int
    parameter_names: tuple[str, ...]


@dataclass(frozen=True)
class CustomClass:
    """An unknown class of a kind that `register` takes."""

    kind: str
    name: str
    fields: tuple[CustomField, ...]
    uses: tuple[CustomUse, ...]
    # What the known layers leave of the file's parameters, for all unknown ones together.
    parameters_left: int | None


@dataclass(frozen=True, kw_only=True)
class Description:
    """The fields that `dl4j_import.Report` has too mean the same there."""

    kind: str
    dtype: str
    possible_releases: tuple[str, ...]
    read_as: str | None
    # None leaves it to the layers' own counts.
    parameter_count: int | None
    has_parameters: bool
    warnings: tuple[str, ...]
    unsupported: tuple[str, ...]
    problems: tuple[str, ...]
    types: Types
    # The vertices to list, in order.
    vertices: tuple[str, ...]
    # What the user's word or the project's build leaves of DL4J's possible releases.
    candidate_releases: tuple[str, ...] = ()
    release_source: ReleaseSource | None = "file"
    choices: tuple[Choice, ...] = ()
    weights: str | None = None
    normalizer: str | None = None
    extra_entries: tuple[str, ...] = ()
    training: TrainingSummary | None = None
    # By vertex, the size of its updater state and its training settings in words.
    vertex_training: Mapping[str, tuple[int, str]] = field(default_factory=dict)
    modules: tuple[ModuleReport, ...] = ()
    unknown_classes: tuple[CustomClass, ...] = ()
