"""Takes the same training steps in Keras and in the real DL4J."""

from __future__ import annotations

import io
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from dl4j_converters import progress
from dl4j_converters.errors import ExportError, JavaError, ModelError, UnsupportedError, first_few
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.training.settings import read_settings
from dl4j_converters.network.parameters import layout, parameter_count
from dl4j_import.checking import drift
from dl4j_import.checking.keras_run import full_precision
from dl4j_import.checking.results import Training
from dl4j_import.verifying.case import Case
from dl4j_import.verifying.dl4j import Engine, Lesson, Steps, record_training, write_model
from dl4j_import.verifying.notes import about_batch
from dl4j_import.verifying.randomness import require_repeatable, without_noise

# An error within this many times DL4J's own, between float and double, is rounding.
_SLACK = 10
_NAMED = 5


@dataclass(frozen=True)
class _Runs:
    """The runs of one comparison. DL4J's vectors wait in `folder`, since each is a whole model."""

    lesson: Lesson
    engine: Engine
    folder: Path

    def theirs(self, case: Case, helpers: bool = False) -> Steps:
        job = Path(tempfile.mkdtemp(dir=self.folder))
        return record_training(case, self.lesson, self.engine, job, helpers)


def require_trainable(checkpoint: Dl4jModel) -> None:
    """Refuses, before Java or Keras is started, a model whose steps cannot be compared."""
    if not parameter_count(checkpoint.network):
        raise UnsupportedError("training cannot be compared: the model has no parameters")
    if not np.isfinite(np.asarray(checkpoint.parameters)).all():
        raise ModelError("training cannot be compared: some parameters are NaN or infinite")
    require_repeatable(checkpoint.network)
    try:
        read_settings(checkpoint)
    except ModelError as error:
        raise type(error)(
            f"training cannot be compared, as it is not carried over: {error}"
        ) from error


def compare_training(
    case: Case,
    lesson: Lesson,
    engine: Engine,
    read_again: Callable[[bytes], Dl4jModel],
    tolerance: float | None,
) -> tuple[Training, list[str]]:
    """The result, and notes on what it does not show."""
    quiet = _without_noise(case, read_again)
    notes: list[str] = []
    if quiet is not case:
        notes.append(
            "dropout and weight noise cannot be compared, since DL4J's random numbers are not "
            "Keras's. They were turned off on both sides"
        )
    if isinstance(state := case.dl4j.updater_state, ModelError):
        notes.append(f"both sides' updaters started afresh: {state}")
    with tempfile.TemporaryDirectory() as folder:
        result = _compared(quiet, _Runs(lesson, engine, Path(folder)), tolerance, notes)
    if result.first_drift:
        notes += about_batch(case, lesson)
    return replace(result, without_noise=quiet is not case), notes


def _without_noise(case: Case, read_again: Callable[[bytes], Dl4jModel]) -> Case:
    tree = without_noise(case.dl4j.tree)
    if tree == case.dl4j.tree:
        return case
    write_model(replace(case.dl4j, tree=tree), file := io.BytesIO())
    network = read_again(file.getvalue()).network
    return replace(case, checkpoint=replace(case.dl4j, network=network, tree=tree))


def _compared(case: Case, runs: _Runs, tolerance: float | None, notes: list[str]) -> Training:
    dtype = np.asarray(case.checkpoint.parameters).dtype.name
    limit = drift.TOLERANCES[dtype] if tolerance is None else tolerance
    is_helped = case.dl4j.follows_helpers
    theirs = runs.theirs(case, is_helped)
    found = _distances(case, _our_steps(case, runs.lesson), theirs)
    if found.is_still.all() and not np.isinf(found.difference).any():
        raise ModelError(
            "training cannot be compared: no parameter moved by more than rounding, on either "
            "side. Give a batch of your own with --input and --label (inputs=, labels=)"
        )
    rows, still = found.rows(limit), found.is_still
    noisy = np.zeros(len(rows), bool)
    if (
        tolerance is None
        and dtype != "float64"
        and not is_helped
        and not all(row.ok for row in rows)
    ):
        wide = case.in_double()
        exact = runs.theirs(wide)
        in_double = _distances(wide, _our_steps(wide, runs.lesson), exact)
        noisy = _is_rounding(found, _distances(case, theirs, exact), in_double, limit)
        again = in_double.rows(drift.TOLERANCES["float64"])
        rows = tuple(
            b if is_noisy else a for a, b, is_noisy in zip(rows, again, noisy, strict=True)
        )
        if noisy.any():
            notes.append(
                f"in {dtype}, rounding decides the steps of {_names(found, noisy)}, as it does "
                "when an updater like Adam scales up a gradient that is only rounding. Those steps "
                "cannot be compared, so their rows are from a second run of both sides in double"
            )
        if all(row.ok for row in again) and not all(row.ok for row in rows):
            notes.append(f"in double the steps agree, so the drift comes with {dtype} alone")
    if (unseen := still & np.array([row.ok for row in rows])).any():
        notes.append(
            f"{_names(found, unseen)} moved by no more than rounding on both sides, so their "
            "steps show nothing"
        )
    if not all(np.isfinite(flat).all() for flat in theirs):
        notes.append("DL4J's own training gave NaN or infinite parameters on this batch")
    helped = _with_helpers(case, runs, theirs, limit, noisy, notes) if runs.engine.helpers else ()
    return Training(runs.lesson.steps, limit, rows, helped)


def _is_rounding(
    found: drift.Distances, own: drift.Distances, in_double: drift.Distances, limit: float
) -> Any:
    """For each slot, whether it is off by no more than DL4J is from itself in double."""
    is_off = (found.errors(limit) > limit).any(axis=0)
    is_off &= np.isfinite(own.difference + in_double.difference).all(axis=0)
    is_within = found.difference.max(axis=0) <= _SLACK * own.difference.max(axis=0)
    return is_off & (is_within | in_double.is_still)


def _with_helpers(
    case: Case, runs: _Runs, plain: Steps, limit: float, noisy: Any, notes: list[str]
) -> Any:
    try:
        helped = runs.theirs(case, helpers=True)
    except JavaError as error:
        notes.append(f"training with DL4J's helpers on was not compared: {error}")
        return ()
    found = _distances(case, helped, plain)
    if (found.errors(limit) > limit).any() and np.asarray(case.checkpoint.parameters).itemsize < 8:
        own = _distances(case, plain, runs.theirs(case.in_double()))
        noisy = noisy | _is_rounding(found, own, own, limit)
    return tuple(row for row, skip in zip(found.rows(limit), noisy, strict=True) if not skip)


def _distances(case: Case, ours: Any, theirs: Steps) -> drift.Distances:
    slots = list(layout(case.checkpoint.network))
    return drift.distances(slots, np.asarray(case.checkpoint.parameters), ours, theirs)


def _names(found: drift.Distances, chosen: Sequence[bool]) -> str:
    names = [drift.name_of(slot) for slot, flag in zip(found.slots, chosen, strict=True) if flag]
    return first_few(names, _NAMED)


def _our_steps(case: Case, lesson: Lesson) -> Iterator[Any]:
    """The flat vector after each step, as `save` would write it."""
    with full_precision():
        from dl4j_converters.fit.write_back import progress_of
        from dl4j_converters.rebinding import bindings_for

        model = case.model(compile=True, quiet=True)
        if not model.compiled:
            raise UnsupportedError(
                "training cannot be compared, since the converted model is not compiled: it has "
                "nothing to train, or `load` warns with the cause"
            )
        weights = [lesson.label_masks.get(index) for index in range(len(lesson.labels))]
        parts: list[list[Any]] = [
            case.arrays,
            list(lesson.labels),
            *([weights] if lesson.label_masks else []),
        ]
        batch = [part if part[1:] else part[0] for part in parts]
        for step in range(lesson.steps):
            progress.report("Training in Keras", step, lesson.steps)
            try:
                model.train_on_batch(*batch)
            except Exception as error:
                raise ModelError(
                    f"the converted model fails to train on this batch: {error}"
                ) from error
            try:
                yield progress_of(model, bindings_for(model, case.checkpoint), case.dl4j)[
                    0
                ].parameters
            except ExportError:
                # It refuses values that are not finite.
                yield np.full_like(case.checkpoint.parameters, np.nan)
                return
