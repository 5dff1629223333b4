"""Takes a recording's batches apart into examples, and joins its single steps into sequences."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dl4j_import.migration.recorded import Recorded
from dl4j_import.pipeline.evidence import Example, JavaCall, unpadded
from dl4j_import.recording.stored import Call, Fed, File

_STEPPING = "rnnTimeStep"


@dataclass(frozen=True)
class Journal(Recorded):
    """A recorded network, with the place of time in a batch of its input."""

    time_axis: int | None

    @property
    def step_axis(self) -> int | None:
        """That of time in one example."""
        return None if self.time_axis is None else self.time_axis - 1

    @property
    def is_stepped(self) -> bool:
        return any(call.method == _STEPPING for call in self.network.calls)

    @property
    def answering(self) -> list[Call]:
        return [call for call in self.network.calls if not call.training]

    @property
    def raw_files(self) -> tuple[str, ...]:
        return _files_of([*self.network.calls, *self.network.steps])

    @property
    def knows_origins(self) -> bool:
        fed: Sequence[Fed] = self.answering or self.network.steps
        return any(any(call.origins) for call in fed)

    @property
    def starts_with_state(self) -> bool:
        """Whether its first step began with a state that no recorded step had made."""
        first = next((call for call in self.answering if call.method == _STEPPING), None)
        return first is not None and _has_state(self, first)

    def arrays(self, names: Iterable[File | None]) -> list[np.ndarray | None]:
        return [self.array(name) if name else None for name in names]


def examples_of(journal: Journal) -> list[Example]:
    """Those that it answered. Training may distort its examples, so it counts only without them."""
    whole = [call for call in journal.answering if call.method != _STEPPING]
    found = _without_warm_up([list(_in_batch(journal, call)) for call in whole])
    runs = _runs(journal)
    found += _without_warm_up([list(_in_run(journal, run, run is runs[-1])) for run in runs])
    if not found:
        trained = [*journal.network.steps, *(x for x in journal.network.calls if x.training)]
        found = _without_warm_up([list(_in_batch(journal, each)) for each in trained])
    return found


def java_calls(journal: Journal) -> Iterator[JavaCall]:
    """Those of the latest parameters. Steps from an empty state on are one call of a sequence."""
    latest = journal.network.model
    for call in journal.answering:
        if call.model == latest and call.method != _STEPPING:
            yield JavaCall(
                list(map(journal.array, call.inputs)),
                journal.arrays(call.masks),
                list(map(journal.array, call.results)),
                journal.arrays(call.label_masks),
                gives_classes=call.method == "predict",
            )
    for run in _runs(journal):
        if all(call.model == latest for call in run) and not _has_state(journal, run[0]):
            inputs, results = (
                [_joined(journal, names) for names in zip(*files, strict=False)]
                for files in ([call.inputs for call in run], [call.results for call in run])
            )
            yield JavaCall(inputs, [], results)


def _files_of(batches: Iterable[Fed]) -> tuple[str, ...]:
    names: list[str] = []
    for fed in batches:
        names += [origin.file for origins in fed.origins for origin in origins]
        names += fed.candidates
    return tuple(dict.fromkeys(names))


def _in_batch(journal: Journal, fed: Fed) -> Iterator[Example]:
    if not fed.inputs:
        return
    batch = np.atleast_2d(journal.array(fed.inputs[0]))
    mask = next(iter(journal.arrays(fed.masks[:1])), None)
    origins, files = next(iter(fed.origins), ()), _files_of([fed])
    for number, features in enumerate(batch):
        own_mask = mask[number] if mask is not None and len(mask) == len(batch) else None
        example = Example(unpadded(features, own_mask, journal.step_axis), files)
        if len(origins) == len(batch):
            example = replace(example, files=(origins[number].file,), row=origins[number].row)
        yield example


def _has_state(journal: Journal, call: Call) -> bool:
    names = (name for arrays in call.state.values() for name in arrays.values())
    return any(journal.array(name).any() for name in names)


def _runs(journal: Journal) -> list[list[Call]]:
    """The calls of `rnnTimeStep`, parted wherever the program had cleared the state."""
    runs: list[list[Call]] = []
    for call in journal.answering:
        if call.method == _STEPPING and call.inputs:
            if not runs or not _has_state(journal, call):
                runs.append([])
            runs[-1].append(call)
    return runs


def _joined(journal: Journal, names: Sequence[File]) -> np.ndarray:
    axis = journal.time_axis or 2
    steps = [np.atleast_2d(journal.array(name)) for name in names]
    return np.concatenate([x if x.ndim > 2 else np.expand_dims(x, axis) for x in steps], axis)


def _in_run(journal: Journal, run: list[Call], is_last: bool) -> Iterator[Example]:
    files = _files_of(run)
    for features in _joined(journal, [call.inputs[0] for call in run]):
        yield Example(features, files, may_be_cut=is_last)


def _without_warm_up(batches: list[list[Example]]) -> list[Example]:
    """Servers often begin with arrays of zeros or ones, which say nothing about their data."""
    for start, batch in enumerate(batches):
        if not any(all((x.features == blank).all() for x in batch) for blank in (0, 1)):
            return [example for later in batches[start:] for example in later]
    return []
