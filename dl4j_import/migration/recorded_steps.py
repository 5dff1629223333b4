"""Takes the steps of `fit` that a program took, and compares the parameters after each."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dl4j_converters.errors import ModelError, UnsupportedError
from dl4j_converters.network.parameters import layout
from dl4j_converters.options import Options
from dl4j_import.checking import drift
from dl4j_import.checking.compare import tolerance_for
from dl4j_import.checking.results import Training
from dl4j_import.migration.recorded import Recorded
from dl4j_import.migration.recorded_cases import case_of, read_state, reshaped, with_masks
from dl4j_import.recording.stored import Step
from dl4j_import.verifying.dl4j import TrainingBatch
from dl4j_import.verifying.randomness import without_noise
from dl4j_import.verifying.training import is_rounding, our_steps, require_trainable


def compare_steps(recorded: Recorded, options: Options) -> tuple[Training, list[str]]:
    """Also names the parameters that were left out. Raises a `ModelError` if all would be."""
    results = [_compare_run(recorded, run, options) for run in _runs(recorded.network.steps)]
    if not (runs := [run for run, _ in results]):
        raise UnsupportedError("the parameters before the steps were not kept")
    rows, done = [], 0
    for run in runs:
        rows += [replace(row, step=row.step + done) for row in run.parameters]
        done += run.steps
    unseen = list(dict.fromkeys(name for _, names in results for name in names))
    return Training(done, max(run.tolerance for run in runs), tuple(rows)), unseen


def _runs(steps: Sequence[Step]) -> Iterator[Sequence[Step]]:
    starts = [index for index, step in enumerate(steps) if step.model]
    for start, end in zip(starts, [*starts[1:], len(steps)], strict=False):
        yield steps[start:end]


def _compare_run(
    recorded: Recorded, steps: Sequence[Step], options: Options
) -> tuple[Training, list[str]]:
    assert steps[0].model
    model = read_state(recorded, steps[0].model, options, with_state=True)
    if without_noise(model.tree) != model.tree:
        raise UnsupportedError(
            "it trains with dropout or weight noise, and DL4J's random numbers are not Keras's"
        )
    require_trainable(model)
    if isinstance(model.updater_state, ModelError):
        raise model.updater_state
    if '"EPOCH"' in json.dumps(model.tree, default=str):
        # A recording does not say where an epoch ended, and such a schedule depends on that.
        steps = steps[:1]
    cases = [case_of(recorded, step, model, options) for step in steps]
    masked = sorted({index for case in cases for index in case.masks})
    cases, batches = [with_masks(case, masked) for case in cases], []
    for step, case in zip(steps, cases, strict=True):
        shapes = [case.types[name].shape for name in model.network.outputs]
        labels = list(map(reshaped, map(recorded.array, step.labels), shapes))
        masks = {i: recorded.array(name) for i, name in enumerate(step.label_masks) if name}
        batches.append((case.arrays, TrainingBatch(1, labels, masks)))
    start, slots = np.asarray(model.parameters), list(layout(model.network))
    theirs = [recorded.array(step.parameters).ravel() for step in steps]
    if any(flat.shape != start.shape for flat in theirs):
        raise ModelError("the recorded parameters do not fit the network")
    if not all(np.isfinite(flat).all() for flat in theirs):
        raise ModelError("DL4J's own training gave NaN or infinite parameters")
    ours, limit = list(our_steps(cases[0], batches)), tolerance_for("training", start.dtype.name)
    found = drift.distances(slots, start, ours, theirs)
    if found.is_still.all() and not np.isinf(found.difference).any():
        raise ModelError("no parameter moved by more than rounding, on either side")
    rows, unseen = found.rows(limit), []
    if not all(row.ok for row in rows) and start.dtype != np.float64:
        # DL4J cannot be run again in double, so our own two runs tell what rounding decides.
        exact = list(our_steps(cases[0].in_double(), batches))
        if len(exact) == len(ours):
            own, wide = (drift.distances(slots, start, each, exact) for each in (ours, exact))
            # A parameter that stands still in double may move only if it does in our float too.
            noisy = is_rounding(found, own, wide, limit) & ~own.is_still
            unseen = [row.name for row, skip in zip(rows, noisy, strict=True) if skip]
            rows = tuple(row for row in rows if row.name not in unseen)
    if not rows:
        raise ModelError("rounding decides the steps of every parameter")
    return Training(len(steps), limit, rows), unseen
