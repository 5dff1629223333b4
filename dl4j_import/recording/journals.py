"""Reading what the agent wrote. Agent.java describes the events."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dl4j_import.recording.stored import EARLIER_STATE

Event = Mapping[str, Any]
# As long as the agent may take to save the networks when its JVM ends.
_EXIT_SECONDS = 20


@dataclass
class Trace:
    """The events of one network object."""

    release: str | None
    # All events of its JVM.
    surroundings: list[Event]
    state: Event | None = None
    # Whether its parameters changed after that state.
    is_outdated: bool = True
    calls: list[Event] = field(default_factory=list)
    steps: list[Event] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, event: Event) -> None:
        match event["event"]:
            case "state":
                self.state, self.is_outdated = event, False
            case "changed":
                self.is_outdated = True
            case "call":
                self.calls.append(event)
            case "step":
                self.steps.append(event)
            case "dropped":
                self.calls = [call for call in self.calls if call["model"] != event["model"]]
            case "note":
                self.notes.append(event["text"])


@dataclass
class Journals:
    """What all JVMs of a command wrote. Events name a file by its key in `files`."""

    files: dict[str, Path] = field(default_factory=dict)
    traces: list[Trace] = field(default_factory=list)
    # About no saved network, or about all.
    notes: list[str] = field(default_factory=list)


def read_journals(folder: Path) -> Journals:
    journals = Journals()
    for number, path in enumerate(sorted(folder.glob("*/events.jsonl")), 1):
        _read_journal(path, number, journals)
    return journals


def await_journals(folder: Path) -> None:
    """After a signal, a script or a build tool may end while its JVM is still saving."""
    deadline, before = time.monotonic() + _EXIT_SECONDS, Journals()
    while time.monotonic() < deadline:
        now = read_journals(folder)
        if now == before and not any(each.is_outdated and not each.notes for each in now.traces):
            return
        before = now
        time.sleep(0.5)


def _read_journal(path: Path, number: int, journals: Journals) -> None:
    # A JVM that was killed may have left half a line.
    *lines, _ = path.read_bytes().split(b"\n")
    names = {each.relative_to(path.parent).as_posix() for each in path.parent.rglob("*.*")}
    keys = {name: f"{number}/{name}" for name in names}
    journals.files |= {key: path.parent / name for name, key in keys.items()}
    events = [_with_keys(json.loads(line), keys) for line in lines]
    traces: dict[int, Trace] = {}
    for event in events:
        if event["event"] == "network":
            traces[event["network"]] = Trace(event["release"], events)
        elif event.get("network") in traces:
            traces[event["network"]].add(event)
        elif event["event"] == "note":
            journals.notes.append(event["text"])
        elif event["event"] == "fault":
            journals.notes.append(
                f"a fault in the agent stopped the recording, but not the program: {event['error']}"
            )
            for trace in traces.values():
                trace.notes.append(f"the recording stopped early, so this may be {EARLIER_STATE}")
    journals.traces += traces.values()
    for trace in traces.values():
        if trace.state is None:
            reason = "; ".join(trace.notes) or "the program ended before it could be saved"
            journals.notes.append(f"a network was left out: {reason}")


def _with_keys(value: Any, keys: Mapping[str, str]) -> Any:
    """Each JVM numbers its files from 1, so their names alone would clash."""
    if isinstance(value, dict):
        return {name: _with_keys(item, keys) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_keys(item, keys) for item in value]
    return keys.get(value, value) if isinstance(value, str) else value
