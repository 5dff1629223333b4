"""The verdict on each array, and on a whole model."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Comparison:
    """`error` is the largest difference, divided by the largest expected magnitude."""

    name: str
    shape: tuple[int, ...]
    expected_shape: tuple[int, ...]
    error: float
    ok: bool
    tolerance: float = field(default=0, repr=False, compare=False)


@dataclass(frozen=True)
class Drift:
    """One parameter in training, at the first step where it is off, or else at its worst.

    `error` is the largest difference, divided by how far the parameter has moved.
    """

    name: str
    shape: tuple[int, ...]
    step: int
    error: float
    ok: bool


@dataclass(frozen=True)
class Training:
    steps: int
    tolerance: float
    parameters: tuple[Drift, ...]
    # DL4J with its helpers on, against DL4J with them off.
    helpers: tuple[Drift, ...] = ()
    # Whether dropout or weight noise had to be turned off.
    without_noise: bool = False

    @property
    def first_drift(self) -> Drift | None:
        return earliest(self.parameters)


def earliest(rows: Sequence[Drift]) -> Drift | None:
    """Of the parameters that are off at the earliest step, the first in DL4J's order."""
    return min((row for row in rows if not row.ok), key=lambda row: row.step, default=None)


@dataclass(frozen=True)
class Verification:
    """The result of `verify`. In an `if`, it counts as its `ok`.

    The objects inside it have the keys of `dl4j-import verify --json` as attributes.

    Attributes:
        reference: What the model was compared with, in words.
        tolerance: The largest error that passes.
        outputs: A row for each output, with its `name`, `shape`, `expected_shape`, `error` and
            `ok`. The error is the largest difference, divided by the largest expected magnitude.
        layers: The same rows for the layers that were compared.
        notes: What else you should know about this comparison.
        helpers: The same rows for DL4J with its accelerated helpers, compared with DL4J without
            them.
        training: The comparison of the training steps, or None if there were none. Its `parameters`
            has a row for each parameter, and its `first_drift` is the first that differs, or None.
        compared: A dict that records what was compared: the `files` with their hashes, and the
            `versions`, `platform`, `read_as`, `normalized` and `seed`.
    """

    reference: str
    tolerance: float
    outputs: tuple[Comparison, ...]
    layers: tuple[Comparison, ...] = ()
    notes: tuple[str, ...] = ()
    helpers: tuple[Comparison, ...] = ()
    training: Training | None = None
    compared: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def first_difference(self) -> str | None:
        """The name of the first thing that differs, or None if everything agrees.

        Layers come first, in DL4J's order, then outputs, then trained parameters. Last come the
        differences that DL4J's helpers cause.
        """
        return self._own_difference or self._helper_difference

    @property
    def _own_difference(self) -> str | None:
        drifts = self.training.parameters if self.training else ()
        return _first((*self.layers, *self.outputs), drifts)

    @property
    def _helper_difference(self) -> str | None:
        return _first(self.helpers, self.training.helpers if self.training else ())

    @property
    def ok(self) -> bool:
        """Whether everything that was compared agrees."""
        return self.first_difference is None

    @property
    def largest_error(self) -> float:
        """The largest error among `outputs` and `layers`."""
        return max(each.error for each in (*self.layers, *self.outputs))

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        """Give the result as plain data, as `dl4j-import verify --json` prints it.

        Returns:
            A dict of the attributes, with `ok` and `first_difference`. An infinite error becomes
            None.
        """
        fields = asdict(self)
        training = fields["training"] or {"parameters": (), "helpers": ()}
        rows = (*fields["outputs"], *fields["layers"], *fields["helpers"])
        for row in (*rows, *training["parameters"], *training["helpers"]):
            row["error"] = row["error"] if math.isfinite(row["error"]) else None
            row.pop("tolerance", None)
        if self.training:
            first = self.training.first_drift
            training["first_drift"] = first and {"name": first.name, "step": first.step}
        return {"ok": self.ok, "first_difference": self.first_difference, **fields}


def _first(arrays: Sequence[Comparison], drifts: Sequence[Drift]) -> str | None:
    row = next((each for each in arrays if not each.ok), None) or earliest(drifts)
    return row.name if row else None


def with_notes(result: Verification, *notes: str) -> Verification:
    return replace(result, notes=(*result.notes, *notes))
