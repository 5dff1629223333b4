"""Runs a written file, or else the converted model, on the calls that a program made."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from dl4j_converters.errors import ShapeError, UnsupportedError
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.normalizer_choice import chosen_normalizer
from dl4j_converters.network.scaling import Scaling
from dl4j_converters.network.types import Shape
from dl4j_converters.options import Options
from dl4j_import.checking.compare import compare_arrays, tolerance_for
from dl4j_import.checking.examples import as_raw
from dl4j_import.checking.given_arrays import Array
from dl4j_import.checking.results import Comparison
from dl4j_import.checking.runners import KerasRunner, full_precision
from dl4j_import.migration.recorded import Recorded
from dl4j_import.migration.recorded_cases import case_of, read_state, with_masks
from dl4j_import.recording.stored import Call, File
from dl4j_import.verifying.case import Case
from dl4j_import.verifying.exported import Export, export_of, in_colours_of, run_export


@dataclass
class Replay:
    """Both sides' results. All calls are pooled, since one result may lie close to 0."""

    recorded: Recorded
    calls: list[Call] = field(default_factory=list)
    # By the output's name, a pair of our values and DL4J's for each call.
    pairs: dict[str, list[tuple[Array, Array]]] = field(default_factory=dict)
    dtypes: set[str] = field(default_factory=set)
    # Why the other calls were left out.
    obstacles: list[str] = field(default_factory=list)
    # Whether the results were compared in the labels' units, where a large mean hides an error.
    is_scaled_back: bool = False
    # While the last parameters got only one example: that, and our results for a slightly other.
    only_example: list[Array] | None = None
    nearby: dict[str, Array] = field(default_factory=dict)

    @property
    def tolerance(self) -> float:
        own = tolerance_for("export", *self.dtypes)
        has_helpers = self.recorded.network.helpers and "float32" in self.dtypes
        return max(own, tolerance_for("helpers", "float32")) if has_helpers else own

    @property
    def rows(self) -> list[Comparison]:
        rows = []
        for name, pairs in self.pairs.items():
            odd = [pair for pair in pairs if pair[0].shape != pair[1].shape]
            pooled = (np.concatenate(side, axis=None) for side in zip(*pairs, strict=True))
            ours, theirs = odd[0] if odd else pooled
            rows.append(compare_arrays(name, ours, theirs, self.tolerance))
        return rows

    @property
    def agrees(self) -> bool:
        return bool(self.calls) and all(row.ok for row in self.rows)

    @property
    def telling_outputs(self) -> set[str]:
        """Those for which a call with the last parameters would have shown a wrong computation."""
        return {
            name
            for name in self.pairs
            if not all(_is_saturated(each, self.tolerance) for each in self._results(name))
        }

    @property
    def varying_outputs(self) -> set[str]:
        """Those that depend on the input. Any other is the same whatever the layers before do."""
        nearby = {name: [results] for name, results in self.nearby.items()}
        return {
            name
            for name in self.pairs
            if _varies(self._results(name) + nearby.get(name, []), self.tolerance)
        }

    def _counts(self, call: Call) -> bool:
        return call.model == self.recorded.network.model and call.method != "predict"

    def _results(self, name: str) -> list[Array]:
        pairs = zip(self.calls, self.pairs[name], strict=True)
        return [theirs for call, (_, theirs) in pairs if self._counts(call)]

    def _try_nearby(self, export: Export, case: Case, shapes: list[Shape]) -> None:
        """One example cannot show that the results vary, so our model gets a second."""
        first = self.only_example or [x[0] for x in case.data]
        pairs = zip(case.data, first, strict=True)
        if not all(np.array_equal(row, one) for x, one in pairs for row in x):
            self.nearby = {}
        elif not self.only_example:
            # Whole numbers may be indices, and must stay whole.
            data = [np.trunc(x * 0.9) if (x % 1 == 0).all() else x * 0.9 for x in case.data]
            outputs, _ = run_export(export, replace(case, data=data), shapes)
            self.nearby = dict(zip(case.checkpoint.network.outputs, outputs, strict=True))
        self.only_example = first

    def add(self, call: Call, export: Export, case: Case, scalings: Mapping[int, Scaling]) -> None:
        """`scalings` are those that the export undoes in its outputs."""
        expected = list(map(self.recorded.array, call.results))
        outputs, _ = run_export(export, case, [y.shape for y in expected])
        names, pairs = case.checkpoint.network.outputs, []
        for index, (ours, theirs) in enumerate(zip(outputs, expected, strict=True)):
            if call.method == "predict":
                if scalings or ours.ndim != 2 or ours.shape[1] == 1:
                    raise UnsupportedError("the classes of `predict` say nothing about this output")
                pairs.append(_by_classes(ours, theirs))
                continue
            self.dtypes.add(theirs.dtype.name)
            if ours.squeeze().shape == theirs.squeeze().shape:
                theirs = theirs.reshape(ours.shape)
            theirs = as_raw(theirs, scalings.get(index))
            if mask := dict(enumerate(call.label_masks)).get(index):
                is_last = case.types[names[index]].channels_last
                ours, theirs = _labelled(ours, theirs, self.recorded.array(mask), is_last)
            pairs.append((ours, theirs))
        if not any(np.isfinite(theirs).any() for _, theirs in pairs):
            raise UnsupportedError("DL4J's own results hold no finite number")
        self.dtypes |= {y.dtype.name for y in (*outputs, np.asarray(case.checkpoint.parameters))}
        for name, pair in zip(names, pairs, strict=True):
            self.pairs.setdefault(name, []).append(pair)
        self.calls.append(call)
        if self._counts(call):
            self._try_nearby(export, case, [y.shape for y in expected])


def comparable(recorded: Recorded) -> list[Call]:
    """A call in training mode drew random numbers, or used its batch's own statistics."""
    return [call for call in recorded.network.calls if call.model and not call.training]


def replay_file(recorded: Recorded, export: Export, model: Dl4jModel, options: Options) -> Replay:
    """Takes the calls that ran with the file's parameters, and began with no state."""
    normalizer, _ = chosen_normalizer(model, options.normalize)
    inputs, outputs = (normalizer.inputs, normalizer.outputs) if normalizer else ({}, {})
    replay = Replay(recorded, is_scaled_back=bool(outputs))
    for call in comparable(recorded):
        if call.model != recorded.network.model or any(call.state.values()):
            continue
        try:
            case = with_masks(case_of(recorded, call, model, options), list(export.masks))
            # The network got scaled arrays, and this file scales them itself.
            data = [as_raw(x.astype(float), inputs.get(i)) for i, x in enumerate(case.data)]
            replay.add(call, export, in_colours_of(export, replace(case, data=data)), outputs)
        except (ShapeError, UnsupportedError) as error:
            replay.obstacles.append(str(error))
    return replay


def replay_converted(recorded: Recorded, calls: Iterable[Call], options: Options) -> Replay:
    """Converts the parameters that each call ran with, and carries state where it did."""
    replay, exports = Replay(recorded), {}

    @cache
    def state(name: File) -> Dl4jModel:
        return read_state(recorded, name, options)

    for call in calls:
        assert call.model
        try:
            case = case_of(recorded, call, state(call.model), options)
            ranks = tuple((index, mask.ndim) for index, mask in case.masks.items())
            key = (call.model, ranks, bool(case.states))
            if key not in exports:
                model = case.model(quiet=True, carry_state=bool(case.states), compile=False)
                runner = KerasRunner(model, "eager")
                exports[key] = export_of(Path(call.model), runner, case.checkpoint.network)
            with full_precision():
                replay.add(call, exports[key], case, {})
        except (ShapeError, UnsupportedError) as error:
            replay.obstacles.append(str(error))
    return replay


def _is_saturated(results: Array, tolerance: float) -> bool:
    """Many networks give the same 0, 1 and -1, where their activations flatten out."""
    sizes = np.abs(results[np.isfinite(results)].astype(float))
    return bool((np.minimum(sizes, abs(sizes - 1)) <= tolerance * sizes.max(initial=0)).all())


def _varies(results: list[Array], tolerance: float) -> bool:
    """Whether two examples differ by more than a wrong constant could pass for both."""
    if not results:
        return False
    common = tuple(map(slice, np.min([each.shape[1:] for each in results], axis=0).astype(int)))
    examples = np.concatenate([each[(slice(None), *common)] for each in results]).astype(float)
    # A mask leaves zeros, which differ from a constant too.
    known = np.ma.masked_equal(np.ma.masked_invalid(examples), 0)
    return bool((known.ptp(axis=0) > 2 * tolerance * abs(known).max()).filled(False).any())


def _by_classes(scores: Array, classes: Array) -> tuple[Array, Array]:
    """Our score for DL4J's class beside our best one, so that a tie is no difference."""
    classes = classes.ravel()
    if len(classes) != len(scores) or not np.isin(classes, np.arange(scores.shape[1])).all():
        return np.full(1, math.inf), np.zeros(1)
    chosen = scores[np.arange(len(scores)), classes.astype(int)]
    # Early releases take the largest magnitude.
    return chosen, np.where(np.abs(chosen) == np.abs(scores).max(1), chosen, scores.max(1))


def _labelled(ours: Array, theirs: Array, mask: Array, is_last: bool) -> Sequence[Array]:
    """DL4J multiplies an output by its label mask, which no written file takes."""
    if mask.ndim < ours.ndim:
        mask = np.expand_dims(mask, -1 if is_last else 1)
    try:
        return [np.where(mask == 1, side, 0) for side in (ours, theirs)]
    except ValueError:
        raise ShapeError("a recorded label mask does not fit its output") from None
