"""Holds a model's written files and its training to its recording, and words the result."""

from __future__ import annotations

import importlib
import math
import runpy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath
from typing import Any

from dl4j_converters import progress
from dl4j_converters.errors import ModelError, first_few
from dl4j_converters.network.graph import Network
from dl4j_converters.options import Options
from dl4j_import.checking.runners import KerasRunner, full_precision
from dl4j_import.migration.recorded import Link, Recorded
from dl4j_import.migration.recorded_calls import Replay, comparable, replay_converted, replay_file
from dl4j_import.migration.recorded_cases import read_state
from dl4j_import.migration.recorded_steps import compare_steps
from dl4j_import.recording.stored import Fed
from dl4j_import.targets.table import MIGRATION_TARGETS, choose_target
from dl4j_import.verifying.exported import Export, export_of, open_export

CONVERTED, TRAINING = "the converted model", "the converted model's training"
_NAMED_PLACES = 3


@dataclass
class Proof:
    # As in the manifest.
    comparisons: list[dict[str, Any]] = field(default_factory=list)
    links: dict[str, Link] = field(default_factory=dict)


def prove(recorded: Recorded, drafts: Mapping[str, Path], options: Options) -> Proof:
    """`drafts` holds the written files, by their names as outputs."""
    proof = Proof()
    proof.links["array_to_output"] = _prove_calls(recorded, drafts, options, proof.comparisons)
    proof.links["training"] = _prove_steps(recorded, options, proof.comparisons)
    return proof


def _prove_calls(
    recorded: Recorded, drafts: Mapping[str, Path], options: Options, rows: list[dict[str, Any]]
) -> Link:
    if not recorded.network.calls:
        return Link("not recorded", "the program did not call output, predict or rnnTimeStep")
    model, replays = read_state(recorded, recorded.network.model, options), {}
    for name, draft in drafts.items():
        progress.report(f"Comparing {draft.name} with the recording")
        with full_precision():
            replays[name] = replay_file(recorded, _opened(draft, model.network), model, options)
    calls = comparable(recorded)
    left = [
        call
        for call in calls
        if any(each.is_scaled_back or call not in each.calls for each in replays.values())
    ]
    replays[CONVERTED] = rest = replay_converted(recorded, left, options)
    made = {name: replay for name, replay in replays.items() if replay.calls}
    if not made:
        unusable = "each call ran in training mode, or with parameters that were not kept"
        return Link("not provable", next(iter(rest.obstacles), unusable))
    for name, replay in made.items():
        differing = next((row.name for row in replay.rows if not row.ok), None)
        error, notes = max(row.error for row in replay.rows), list(_notes(replay, name))
        reference = f"{_count(replay.calls, 'recorded call')} of {_title(recorded)}"
        rows.append(_row(name, reference, differing, error, replay.tolerance, notes))
    if failed := [name for name, replay in made.items() if not replay.agrees]:
        return Link("failed", f"the recorded results are not those of {first_few(failed)}")
    if gap := _gap(recorded, replays, model.network):
        return Link("not provable", f"it agrees with the recorded calls, but {gap}")
    done = [call for call in calls if any(call in each.calls for each in made.values())]
    reason = f"it agrees in {_count(done, 'recorded call')}{_places(done)}"
    if others := len(recorded.network.calls) - len(done):
        reason += f"; {others} more could not be compared"
    if len(made.keys() - {CONVERTED}) < len(drafts):
        reason += ". Those were run on the converted model, and the written files were held to that"
    return Link("proven", reason)


def _gap(recorded: Recorded, replays: Mapping[str, Replay], network: Network) -> str | None:
    """Why a wrong file could have agreed too."""
    if recorded.missed_last_state:
        return recorded.missed_last_state
    last = recorded.network.model
    for name, replay in replays.items():
        if name != CONVERTED and replay.obstacles and not replay.calls:
            return f"only as converted anew: {name} took none of them ({replay.obstacles[0]})"
    calls = [call for each in replays.values() for call in each.calls if call.model == last]
    if not calls:
        return "none of them ran with the last parameters, which are the ones that were written"
    if not (scored := [call for call in calls if call.method != "predict"]):
        return "predict gives only classes, so the scores were not compared"
    if not any(recorded.array(name).any() for call in scored for name in call.inputs):
        return "their inputs are all zeros, which hides the weights"
    unscaled = [each for each in replays.values() if not each.is_scaled_back]
    telling = {name for each in unscaled for name in each.telling_outputs}
    if flat := [name for name in network.outputs if name not in telling]:
        return f"the results of {first_few(flat)} are all masked or saturated at 0, 1 or -1"
    varying = {name for each in unscaled for name in each.varying_outputs}
    if flat := [name for name in network.outputs if name not in varying]:
        return f"the results of {first_few(flat)} do not vary with the input"
    return None


def _notes(replay: Replay, name: str) -> Iterator[str]:
    if all(call.method == "predict" for call in replay.calls):
        yield "predict gives only classes, so the scores were not compared"
    if name == CONVERTED and any(any(call.state.values()) for call in replay.calls):
        yield "the written files take no state, so this model was converted to carry it"
    if any(call.model != replay.recorded.network.model for call in replay.calls):
        yield "a call from before the last step of training ran with the parameters of its time"
    yield from (f"a call was left out: {each}" for each in dict.fromkeys(replay.obstacles))


def _prove_steps(recorded: Recorded, options: Options, rows: list[dict[str, Any]]) -> Link:
    if not (steps := recorded.network.steps):
        return Link("not recorded", "the program did not call fit")
    try:
        training, unseen = compare_steps(recorded, options)
    except ModelError as error:
        return Link("not provable", str(error))
    counted, drift = _count(range(training.steps), "recorded step"), training.first_drift
    largest, name = max(row.error for row in training.parameters), drift.name if drift else None
    notes = ["this error is relative to how far each parameter has moved"]
    if unseen:
        notes.append(f"rounding decides the steps of {first_few(unseen, 5)}, so those show nothing")
    reference = f"{counted} of {_title(recorded)}"
    rows.append(_row(TRAINING, reference, name, largest, training.tolerance, notes))
    if drift:
        return Link("failed", f"{drift.name} differs after step {drift.step}{_places(steps)}")
    return Link("proven", f"the parameters agree after {counted}{_places(steps)}")


def _opened(draft: Path, network: Network) -> Export:
    """Source code is run only here, where it has just been written."""
    if choose_target(draft, None, MIGRATION_TARGETS).opener:
        return open_export(draft, network)
    from dl4j_import.targets.project.writer import importing_from
    from dl4j_import.targets.source import running_source

    with running_source(len(network.order)):
        if draft.is_dir():
            with importing_from(draft):
                model = importlib.import_module("network").load_model()
        else:
            model = runpy.run_path(str(draft))["load_model"]()
    return export_of(draft, KerasRunner(model), network)


def _row(
    output: str,
    reference: str,
    first_difference: str | None,
    error: float,
    tolerance: float,
    notes: list[str],
) -> dict[str, Any]:
    return {
        "output": output,
        "reference": reference,
        "ok": first_difference is None,
        "largest_error": error if math.isfinite(error) else None,
        "tolerance": tolerance,
        "first_difference": first_difference,
        "notes": notes,
        "versions": {},
        "date": datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC"),
    }


def _title(recorded: Recorded) -> str:
    return f"DL4J {recorded.network.release or ''}".strip()


def _count(items: Sequence[Any], noun: str) -> str:
    return f"{len(items)} {noun}{'' if len(items) == 1 else 's'}"


def _places(calls: Sequence[Fed]) -> str:
    places = [
        PureWindowsPath(each.java_file).name + (f" line {each.line}" if each.line else "")
        for each in calls
        if each.java_file
    ]
    return f" ({first_few(list(dict.fromkeys(places)), _NAMED_PLACES)})" if places else ""
