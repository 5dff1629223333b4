"""Makes each network's entry in `dl4j-import.toml` of what the agent saw of its data.

The agent adds "data" to each call and step: for each input, its "shape", the "source" and the
"normalizers" that it went through, and the "origins" of its examples or else the "candidates" for
them. These are claims, which `migrate` accepts only if its own loader makes the recorded arrays.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dl4j_import.api.toml_text import as_toml
from dl4j_import.recording.stored import File, Origin
from dl4j_import.recording.way_settings import (
    Keep,
    Settings,
    Stated,
    folder_labels,
    loader_settings,
    normalizer_setting,
)

Event = Mapping[str, Any]
# These say where the labels are, which data to predict does not show.
_OF_LABELS = ("label_column", "align")


@dataclass(frozen=True)
class Way:
    settings: Settings
    # Whether the program scaled its results back, or None if its labels were not scaled.
    reverts_labels: bool | None = None

    def as_toml(self, model: str) -> str:
        values = {key: each.value for key, each in self.settings.items()}
        remarks = {key: each.at for key, each in self.settings.items() if each.at}
        return as_toml(model, values, remarks)

    def origins(self, fed: Event, keep: Keep, is_step: bool) -> tuple[tuple[Origin, ...], ...]:
        """For each input of a call or step, the raw file of each example."""
        origins = tuple(
            tuple(Origin(file=File(keep(at["file"])), row=at.get("row")) for at in each["origins"])
            for each in self._inputs(fed, keep, is_step)
        )
        return origins if any(origins) else ()

    def candidates(self, fed: Event, keep: Keep, is_step: bool) -> tuple[File, ...]:
        """The raw files that the examples of unknown origin may have come from."""
        names = (name for each in self._inputs(fed, keep, is_step) for name in each["candidates"])
        return tuple(File(keep(name)) for name in dict.fromkeys(names))

    def _inputs(self, fed: Event, keep: Keep, is_step: bool) -> list[Event]:
        """Training may have had a way of its own, which says nothing about this one."""
        inputs = fed.get("data") or []
        return [] if is_step and len(inputs) == 1 and not self._covers(inputs[0], keep) else inputs

    def _covers(self, data: Event, keep: Keep) -> bool:
        reader = (data.get("source") or {}).get("recordReader") or {}
        if (reader.get("imageLoader") or {}).get("imageTransform"):
            return False
        stated, own = _values(self.settings), _values(_settings(data, keep))
        if "skip_rows" not in stated:
            own.pop("skip_rows", None)
        for key in ("threshold", "overlap", "batch_size", "labels", "align"):
            stated.pop(key, None)
            own.pop(key, None)
        return own == stated


def way_of(
    calls: Sequence[Event],
    steps: Sequence[Event],
    events: Iterable[Event],
    result_shapes: Iterable[Sequence[int]],
    keep: Keep,
) -> Way:
    """One network's way, from its own calls and steps and from all `events` of its JVM."""
    events = list(events)
    shapes = {tuple(shape[1:]) for shape in result_shapes if len(shape) > 1}
    of_calls, of_steps = _only_inputs(calls), _only_inputs(steps)
    seen = of_calls + of_steps
    # The way to the answers counts, and a call on made-up numbers, to warm up, has none.
    known = [each for each in of_calls if _is_traced(each)] or of_steps
    settings: Settings = {}
    reverts = None
    if known:
        chosen = max(known, key=_rank)
        settings = _merged(chosen, seen, keep)
        reverts = _reverts(chosen, events)
    # A folder to test on may lack a class, so training is asked first.
    found = (
        folder_labels(each.get("source") or {}, {s[0] for s in shapes})
        for each in of_steps + of_calls
    )
    settings |= next(filter(None, found), {})
    for data in of_steps[:1]:
        source = data.get("source") or {}
        if (size := source.get("batchSize", source.get("miniBatchSize", 0))) > 0:
            settings["batch_size"] = Stated(size, source.get("at"))
    return Way(settings | _thresholds(events, shapes), reverts)


def _only_inputs(fed: Sequence[Event]) -> list[Event]:
    """The corrections have one loader, so they cannot state the way of several inputs."""
    return [each["data"][0] for each in fed if len(each.get("data") or ()) == 1]


def _is_traced(data: Event) -> bool:
    return bool(data.get("source") or data.get("normalizers") or data["candidates"])


def _rank(data: Event) -> tuple[bool, ...]:
    """Prefers what is certain, and then data without labels, as the users' own data will be."""
    source = data.get("source") or {}
    has_labels = source.get("labelIndex", -1) >= 0 or bool(source.get("labelsReader"))
    return bool(source), data["is_exact"], not has_labels


def _settings(data: Event, keep: Keep) -> Settings:
    source = data.get("source") or {}
    loader = loader_settings(source, 0, keep)
    return loader | normalizer_setting(source if loader else {}, data["normalizers"], keep)


def _merged(chosen: Event, seen: list[Event], keep: Keep) -> Settings:
    """The chosen way, with what the same kind of loader told about labels elsewhere."""
    settings = _settings(chosen, keep)
    kind = _values(settings).get("loader")
    for data in seen if kind else ():
        other = loader_settings(data.get("source") or {}, 0, keep)
        if _values(other).get("loader") != kind:
            continue
        if _values(other).get("skip_rows") != _values(settings).get("skip_rows"):
            # No one number suits all of its files, so each file's header is detected.
            settings.pop("skip_rows", None)
        for key in _OF_LABELS:
            if key not in other or key in settings:
                continue
            if key != "label_column" or _follows_features(other[key].value, chosen):
                settings[key] = other[key]
    return settings


def _follows_features(label: int | list[int], data: Event) -> bool:
    """A file to predict may lack only those labels that stand after all features."""
    first = label[0] if isinstance(label, list) else label
    return len(data["shape"]) > 1 and bool(first >= data["shape"][1])


def _values(settings: Settings) -> dict[str, Any]:
    return {key: each.value for key, each in settings.items()}


def _reverts(data: Event, events: list[Event]) -> bool | None:
    scaling = {
        each["id"] for each in data["normalizers"] if each.get("fitLabels") and each.get("saved")
    }
    if not scaling:
        return None
    return any(each["event"] == "reverted" and each["normalizer"] in scaling for each in events)


def _thresholds(events: list[Event], shapes: set[tuple[int, ...]]) -> Settings:
    """What YOLO's boxes were chosen by, if the program always chose them alike."""
    own = [e for e in events if e["event"] == "boxes" and tuple(e["shape"][1:]) in shapes]
    # Boxes may be found first, and thinned out by a call of their own.
    thinned = [each for each in own if each["is_nms"]]
    own = thinned + [each for each in own if each["overlap"] or not thinned]
    if len({(each["threshold"], each["overlap"]) for each in own}) != 1:
        return {}
    first = own[0]
    if not (0 <= first["threshold"] <= 1 and 0 <= first["overlap"] <= 1):
        return {}
    # At 0, DL4J leaves the choice to the program, whose own code the agent does not see.
    return {k: Stated(first[k], first.get("at")) for k in ("threshold", "overlap") if first[k]}
