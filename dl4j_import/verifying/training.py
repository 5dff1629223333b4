"""Takes the same training steps in Keras and in the real DL4J."""

from __future__ import annotations

import io
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dl4j_converters import progress
from dl4j_converters.errors import ExportError, JavaError, ModelError, UnsupportedError, first_few
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.training.settings import read_settings
from dl4j_converters.formats.table import read_dl4j
from dl4j_converters.network.parameters import layout, parameter_count
from dl4j_converters.network.tensors import one_or_list
from dl4j_import.checking import drift
from dl4j_import.checking.compare import SLACK, tolerance_for
from dl4j_import.checking.given_arrays import Array
from dl4j_import.checking.results import Training, Verification, with_notes
from dl4j_import.checking.runners import full_precision
from dl4j_import.verifying.case import Case
from dl4j_import.verifying.dl4j import Dl4jRunner, TrainingBatch, write_model
from dl4j_import.verifying.randomness import require_repeatable, without_noise

_NAMED = 5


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


def with_training(
    result: Verification, dl4j: Dl4jRunner, batch: TrainingBatch, tolerance: float | None
) -> Verification:
    """Adds the comparison of the steps, and notes on what it does not show."""
    case, quiet = dl4j.case, _without_noise(dl4j.case)
    notes: list[str] = []
    if quiet is not case:
        notes.append(
            "dropout and weight noise cannot be compared, since DL4J's random numbers are not "
            "Keras's. They were turned off on both sides"
        )
    if isinstance(state := case.dl4j.updater_state, ModelError):
        notes.append(f"both sides' updaters started afresh: {state}")
    with tempfile.TemporaryDirectory() as folder:
        training = _compare_steps(replace(dl4j, case=quiet), batch, Path(folder), tolerance, notes)
    training = replace(training, without_noise=quiet is not case)
    return with_notes(replace(result, training=training), *notes)


def _without_noise(case: Case) -> Case:
    tree = without_noise(case.dl4j.tree)
    if tree == case.dl4j.tree:
        return case
    write_model(replace(case.dl4j, tree=tree), file := io.BytesIO())
    release = case.dl4j.read_as or RELEASES[0]
    options = replace(case.options, weights=None, normalize=False, dl4j_version=release)
    network = read_dl4j(file.getvalue(), **vars(options)).network
    return replace(case, checkpoint=replace(case.dl4j, network=network, tree=tree))


def _compare_steps(
    dl4j: Dl4jRunner, batch: TrainingBatch, folder: Path, tolerance: float | None, notes: list[str]
) -> Training:
    @cache
    def steps(in_double: bool = False, helpers: bool = dl4j.helpers) -> Iterable[Array]:
        runner = replace(dl4j.in_double() if in_double else dl4j, helpers=helpers)
        return runner.train(batch, Path(tempfile.mkdtemp(dir=folder)))

    case, theirs = dl4j.case, steps()
    dtype = np.asarray(case.checkpoint.parameters).dtype.name
    limit = tolerance_for("training", dtype) if tolerance is None else tolerance
    found = _distances(case, _our_steps(case, batch), theirs)
    if found.is_still.all() and not np.isinf(found.difference).any():
        raise ModelError(
            "training cannot be compared: no parameter moved by more than rounding, on either "
            "side. Give a batch of your own with --input and --label (inputs=, labels=)"
        )
    rows, still = found.rows(limit), found.is_still
    noisy = np.zeros(len(rows), bool)
    if dl4j.can_run_in_double and tolerance is None and not all(row.ok for row in rows):
        wide, exact = case.in_double(), steps(in_double=True)
        in_double = _distances(wide, _our_steps(wide, batch), exact)
        noisy = is_rounding(found, _distances(case, theirs, exact), in_double, limit)
        again = in_double.rows(tolerance_for("training", "float64"))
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
    if not dl4j.can_turn_helpers_on:
        return Training(batch.steps, limit, rows)
    try:
        helped = _distances(case, steps(helpers=True), theirs)
    except JavaError as error:
        notes.append(f"training with DL4J's helpers on was not compared: {error}")
        return Training(batch.steps, limit, rows)
    if dl4j.can_run_in_double and (helped.errors(limit) > limit).any():
        own = _distances(case, theirs, steps(in_double=True))
        noisy = noisy | is_rounding(helped, own, own, limit)
    pairs = zip(helped.rows(limit), noisy, strict=True)
    return Training(batch.steps, limit, rows, tuple(row for row, skip in pairs if not skip))


def is_rounding(
    found: drift.Distances, own: drift.Distances, in_double: drift.Distances, limit: float
) -> Any:
    """For each slot, whether it is off by no more than DL4J is from itself in double."""
    is_off = (found.errors(limit) > limit).any(axis=0)
    is_off &= np.isfinite(own.difference + in_double.difference).all(axis=0)
    is_within = found.difference.max(axis=0) <= SLACK * own.difference.max(axis=0)
    return is_off & (is_within | in_double.is_still)


def _distances(case: Case, ours: Iterable[Array], theirs: Iterable[Array]) -> drift.Distances:
    slots = list(layout(case.checkpoint.network))
    return drift.distances(slots, np.asarray(case.checkpoint.parameters), ours, theirs)


def _names(found: drift.Distances, chosen: Sequence[bool]) -> str:
    names = [drift.name_of(slot) for slot, flag in zip(found.slots, chosen, strict=True) if flag]
    return first_few(names, _NAMED)


def _our_steps(case: Case, batch: TrainingBatch) -> Iterator[Any]:
    return our_steps(case, [(case.arrays, batch)] * batch.steps)


def our_steps(case: Case, batches: Sequence[tuple[list[Array], TrainingBatch]]) -> Iterator[Any]:
    """Trains in Keras, and gives the flat vector after each step, as `save` would write it."""
    with full_precision():
        from dl4j_converters.fit.write_back import progress_of
        from dl4j_converters.rebinding import bindings_for

        model = case.model(compile=True, quiet=True)
        if not model.compiled:
            raise UnsupportedError(
                "training cannot be compared, since the converted model is not compiled: it has "
                "nothing to train, or `load` warns with the cause"
            )
        for step, (arrays, batch) in enumerate(batches):
            progress.report("Training in Keras", step, len(batches))
            weights = [batch.label_masks.get(index) for index in range(len(batch.labels))]
            parts: list[list[Any]] = [
                arrays,
                list(batch.labels),
                *([weights] if batch.label_masks else []),
            ]
            try:
                model.train_on_batch(*map(one_or_list, parts))
            except Exception as error:
                raise ModelError(
                    f"the converted model fails to train on this batch: {error}"
                ) from error
            try:
                state, _ = progress_of(model, bindings_for(model, case.checkpoint), case.dl4j)
            except ExportError:
                # It refuses values that are not finite.
                yield np.full_like(case.checkpoint.parameters, np.nan)
                return
            yield state.parameters
