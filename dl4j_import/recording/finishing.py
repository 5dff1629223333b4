"""Turning the agent's journals into the folder that `stored` describes."""

from __future__ import annotations

import json
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dl4j_import.recording import stored
from dl4j_import.recording.journals import Event, Journals, Trace
from dl4j_import.recording.stored import Call, File, RecordedNetwork, Recording, Step
from dl4j_import.recording.way import Way, way_of

_CORRECTIONS = "dl4j-import.toml"
_OUTDATED = (
    "the program ended, or let the network go, before its last parameters could be saved, so this "
    f"is {stored.EARLIER_STATE}. Record a run that saves the network, or one that loads and uses it"
)
# Keys of a configuration that use, saving or loading changes, and that change no result.
_INCIDENTAL = ("iterationCount", "epochCount", "variables")


def finish(journals: Journals, folder: Path) -> Recording:
    networks, entries = [], []
    for number, traces in enumerate(_same_networks(journals), 1):
        network, way = _Copier(journals, traces, folder, f"network-{number}").network()
        networks.append(network)
        entries.append(way.as_toml(network.model))
    (folder / _CORRECTIONS).write_text("\n".join(entries), encoding="utf-8")
    recording = Recording(networks=tuple(networks))
    stored.write(recording, folder)
    return recording


def _same_networks(journals: Journals) -> list[list[Trace]]:
    """A network that is trained, saved and loaded again is one network, in any number of JVMs."""
    groups = defaultdict(list)
    for trace in journals.traces:
        if state := trace.state:
            # With one seed, networks of different design start with the same parameters.
            design = _design(journals.files[state["model"]])
            groups[state["fingerprint"], trace.release, design].append(trace)
    return list(groups.values())


def _design(model: Path) -> str:
    def essential(tree: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in tree.items() if key not in _INCIDENTAL}

    with zipfile.ZipFile(model) as archive:
        # Java writes it in the platform's encoding, and Latin-1 takes any bytes.
        text = archive.read("configuration.json").decode("latin-1")
    return json.dumps(json.loads(text, object_hook=essential), sort_keys=True)


class _Copier:
    """Copies the files of one network into the recording, and names them there."""

    def __init__(
        self, journals: Journals, traces: Sequence[Trace], folder: Path, name: str
    ) -> None:
        self._files, self._traces, self._folder, self._name = journals.files, traces, folder, name
        self._states = [trace.state for trace in traces if trace.state]
        self._model = self._copy(self._states[0]["model"], f"{name}.zip")

    def network(self) -> tuple[RecordedNetwork, Way]:
        traces = self._traces
        calls = [call for trace in traces for call in trace.calls]
        steps = [step for trace in traces for step in trace.steps]
        events = [event for trace in traces for event in trace.surroundings]
        results = (self._files[name] for call in calls for name in call["results"])
        shapes = [np.load(path, mmap_mode="r").shape for path in results]
        way = way_of(calls, steps, events, shapes, self._keep_data)
        notes = [note for trace in traces for note in trace.notes]
        if any(trace.is_outdated for trace in traces):
            notes.append(_OUTDATED)
        network = RecordedNetwork(
            model=self._model,
            release=traces[0].release,
            helpers=any(state["helpers"] for state in self._states),
            calls=tuple(self._call(call, way) for call in calls),
            steps=tuple(self._step(step, way) for step in steps),
            reverts_labels=bool(way.reverts_labels),
            notes=tuple(dict.fromkeys(notes)),
        )
        return network, way

    def _call(self, event: Event, way: Way) -> Call:
        is_latest = any(event["model"] == state["model"] for state in self._states)
        return Call(
            **self._fed(event, way),
            method=event["method"],
            model=self._model if is_latest else self._keep(event["model"]),
            results=tuple(map(self._keep, event["results"])),
            training=event.get("training", False),
            state={
                layer: {key: self._keep(name) for key, name in arrays.items() if name}
                for layer, arrays in event["state"].items()
                if arrays
            },
        )

    def _step(self, event: Event, way: Way) -> Step:
        return Step(
            **self._fed(event, way),
            model=self._keep(event["model"]),
            labels=tuple(map(self._keep, event["labels"])),
            parameters=self._keep(event["parameters"]),
        )

    def _fed(self, event: Event, way: Way) -> dict[str, Any]:
        is_step = event["event"] == "step"
        arrays = {
            key: tuple(name and self._keep(name) for name in event[key])
            for key in ("inputs", "masks", "label_masks")
        }
        return arrays | {
            "java_file": event.get("java_file"),
            "line": event.get("line"),
            "origins": way.origins(event, self._keep_data, is_step),
            "candidates": way.candidates(event, self._keep_data, is_step),
        }

    def _keep(self, key: str) -> File:
        return self._copy(key, f"{self._name}/{key.replace('/', '-')}")

    def _keep_data(self, key: str) -> File:
        return self._copy(key, f"data/{key}")

    def _copy(self, key: str, name: str) -> File:
        target = self._folder / name
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self._files[key], target)
        return File(name)
