"""Proposes a model's corrections from the calls around it, where all of those agree."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from dl4j_converters.formats.java.entries import runs
from dl4j_converters.formats.java.project import Project
from dl4j_converters.formats.java.proposals_data import Data, Scaler, Stated
from dl4j_converters.formats.java.proposals_paths import ANY, Named
from dl4j_converters.formats.java.proposals_tracing import networks_of
from dl4j_converters.formats.java.proposals_uses import Names, Network, Use
from dl4j_converters.formats.java.values import Place

_WORDS = (b"ModelSerializer", b"ModelGuesser", b"MultiLayerNetwork", b"ComputationGraph")
# The files of one program may differ in these.
_OF_A_FILE = ("skip_rows", "label_column", "align", "batch_size")
_OWN_CHOICE = (
    "the program chooses the class with its own code. If that takes the highest score, state "
    "`labels`; if it compares one score with a number, state that as `threshold` too"
)


class Proposal(NamedTuple):
    """Without a key, `value` says why something is not proposed."""

    key: str
    value: Any
    places: Sequence[Place]


@dataclass(frozen=True)
class Model:
    """What is known of a model apart from the source. Paths start at `root`."""

    root: Path
    paths: Sequence[str]
    # Its paths as the program spells them.
    spellings: Collection[str]
    input_shape: Sequence[int | None] | None
    output_shape: Sequence[int | None] | None
    # Whether the normalizer in a file scales labels too, or None if the file holds none.
    scales_labels: Callable[[str], bool | None]


class _OpenError(Exception):
    def __init__(self, reason: str, *places: Place) -> None:
        self.proposal = Proposal("", reason, places)


def networks_in(project: Project) -> list[Network]:
    """Each network that some entry point of the project makes or restores."""
    return [network for run in runs(project, _WORDS) for network in networks_of(run)]


def saved_files(project: Project) -> list[tuple[Place, str | None]]:
    """The place of each builder whose network is saved, and the path if the source tells it."""
    return [
        (network.builder.place, None if ANY in file.name else file.text.rpartition(ANY)[2])
        for network in networks_in(project)
        for file in network.saved_to
        if network.builder
    ]


def proposals(networks: Sequence[Network], model: Model) -> list[Proposal]:
    """`networks` are all those that stand for the model."""
    uses = list(dict.fromkeys(use for network in networks for use in network.uses))
    # Training may have a way of its own, such as augmentation. The way to the answers counts.
    deciding = [use for use in uses if use.method != "fit"] or uses
    try:
        _require_followed(networks, deciding)
        found = _loader(deciding, uses, model) if uses else []
    except _OpenError as error:
        return [error.proposal]
    if not found:
        return []
    alike = [use for use in uses if _is_alike(use.data, deciding[0].data)]
    steps: list[Callable[[], list[Proposal]]] = [
        lambda: _normalizer(deciding, alike, model),
        lambda: _labels(uses, alike, model),
        lambda: _of_boxes(uses, "threshold"),
        lambda: _of_boxes(uses, "overlap"),
        lambda: _training(alike, {each.key: each.value for each in found}, model),
    ]
    for step in steps:
        try:
            found += step()
        except _OpenError as error:
            found.append(error.proposal)
    return found


def _require_followed(networks: Sequence[Network], deciding: Sequence[Use]) -> None:
    for network in networks:
        is_unused = not network.uses and all(use.method == "fit" for use in deciding)
        if network.restored_from and (network.is_lost or is_unused):
            raise _OpenError("the code that uses the model cannot be followed", network.place)
        steps = [use.place for use in network.uses if use.method == "rnnTimeStep"]
        if steps and not network.clears_state:
            raise _OpenError("the program keeps the network's state between calls", *steps)
    for use in deciding:
        if use.data.own_code or not use.data.value("loader"):
            reason = "the program makes or changes its data in a way that no setting states"
            raise _OpenError(reason, *use.data.own_code, use.place)


def _way(data: Data) -> dict[str, Any]:
    values = {key: each.value for key, each in data.settings.items() if key not in _OF_A_FILE}
    return {key: each.text if isinstance(each, Named) else each for key, each in values.items()}


def _is_alike(data: Data, other: Data) -> bool:
    ways = [_way(each) | {"image_overload": None} for each in (data, other)]
    return not data.own_code and ways[0] == ways[1]


def _one(key: str, stated: Sequence[Stated]) -> Proposal:
    places = [each.place for each in stated]
    if unknown := [each.place for each in stated if each.value is None]:
        raise _OpenError(f"the source does not tell `{key}`", *unknown)
    if any(each.value != stated[0].value for each in stated):
        raise _OpenError(f"these places disagree on `{key}`", *places)
    return Proposal(key, stated[0].value, places)


def _stated(uses: Sequence[Use], key: str) -> list[Stated]:
    return [each for use in uses for name, each in use.settings if name == key]


def _of_boxes(uses: Sequence[Use], key: str) -> list[Proposal]:
    stated = _stated(uses, key)
    if off := [each.place for each in stated if each.value == 0]:
        raise _OpenError(f"with `{key}` at 0, the program's own code may choose the boxes", *off)
    return [_one(key, stated)] if stated else []


def _loader(deciding: Sequence[Use], uses: Sequence[Use], model: Model) -> list[Proposal]:
    def stated(key: str, among: Sequence[Use]) -> list[Stated]:
        found = (use.data.settings[key] for use in among if key in use.data.settings)
        return [
            Stated(value.find(model.root) if isinstance(value, Named) else value, place)
            for value, place in found
        ]

    plain = [use for use in uses if not use.data.own_code]
    found = []
    for key in dict.fromkeys(key for use in deciding for key in _way(use.data)):
        own = stated(key, plain if key == "image_shape" else deciding)
        lacking = [use.place for use in deciding if key not in use.data.settings]
        found.append(_one(key, own + [Stated((), place) for place in lacking]))
    for each in found:
        if each.key == "image_shape" and not _fits(each.value, model.input_shape):
            raise _OpenError("the size of the images does not fit the model", *each.places)
    alike = [use for use in plain if _is_alike(use.data, deciding[0].data)]
    if skipped := stated("skip_rows", deciding):
        # Where the files differ, each one's header is detected.
        _one("skip_rows", [each for each in skipped if each.value is None] or skipped[:1])
        skipped = stated("skip_rows", alike)
        if len({each.value for each in skipped}) == 1:
            found.append(_one("skip_rows", skipped))
    labels = stated("label_column", deciding)
    labels += [each for each in stated("label_column", alike) if each.value is not None]
    if labels:
        label = _one("label_column", labels)
        first = label.value[0] if isinstance(label.value, list) else label.value
        width = (model.input_shape or [None])[0]
        # A file to predict may lack only those labels that stand after all features.
        lacking = [use.place for use in deciding if "label_column" not in use.data.settings]
        if not lacking or (width and first >= width):
            found.append(label)
        elif any(use.is_restored and "label_column" in use.data.settings for use in deciding):
            raise _OpenError("these places disagree on `label_column`", *label.places, *lacking)
    aligned = stated("align", alike)
    if len({each.value for each in aligned}) == 1 and aligned[0].value:
        found.append(_one("align", aligned))
    return found


def _fits(shape: list[int], wanted: Sequence[int | None] | None) -> bool:
    if wanted and len(wanted) == 1:
        return wanted[0] in (None, math.prod(shape))
    orders = (shape, [*shape[1:], shape[0]])
    return not wanted or any(
        all(size in (None, own) for size, own in zip(wanted, order, strict=False))
        for order in orders
    )


def _normalizer(deciding: Sequence[Use], alike: Sequence[Use], model: Model) -> list[Proposal]:
    answers = [use for use in deciding if use.method.startswith(("output", "rnn"))]
    answers = [use for use in answers if use.is_restored] or answers
    if answers and not any(key == "labels" for use in answers for key, _ in use.settings):
        for use in answers:
            if use.computed:
                raise _OpenError("the program converts its answers itself", use.computed)
    reverting = {bool(use.reverted) for use in answers}
    shown = [use.reverted or use.place for use in answers]
    if len(reverting) > 1:
        raise _OpenError("these places disagree on scaling the answers back", *shown)
    reverts = reverting.pop() if reverting else None
    agreed: list[Any] | None = None
    places: list[Place] = []
    for use in dict.fromkeys([*deciding, *alike]):
        scalers = use.data.scalers
        own = [each.changed or each.place for each in scalers] or [use.place]
        values = _spellings(scalers[0], reverts, model) if len(scalers) == 1 else []
        if not scalers:
            values = [False]
        if not values and use in deciding:
            fits = [each.fitted_at for each in scalers if each.fitted_at]
            reason = "no setting scales the data and the answers as the program does"
            raise _OpenError(reason, *own, *fits, *([use.reverted] if use.reverted else []))
        if values:
            places += own
            agreed = values if agreed is None else [each for each in agreed if each in values]
    if not agreed or (reverts and agreed == [False]):
        raise _OpenError("these places disagree on `normalizer`", *places)
    return [Proposal("normalizer", agreed[0], places + [u.reverted for u in answers if u.reverted])]


def _spellings(scaler: Scaler, reverts: bool | None, model: Model) -> list[Any]:
    """Each value of `normalizer` that does what the scaler does."""
    if scaler.changed:
        return []
    values: list[Any] = []
    for file in scaler.files:
        path = file.find(model.root)
        if path in model.paths or (not path and file.text in model.spellings):
            path = model.paths[0]
        scales = model.scales_labels(path) if path else None
        if path and scales is not None and reverts in (None, scales):
            values.append(True if path in model.paths else Path(path))
    defaults = {"low": 0, "high": 1, "bits": 8}
    parts = [f"{key}={each!r}" for key, each in scaler.numbers.items() if each != defaults[key]]
    parts = [part.removesuffix(".0") for part in parts]
    if scaler.kind in ("image", "vgg16") and not reverts:
        values.append(f"{scaler.kind}:{','.join(parts)}".rstrip(":"))
    elif scaler.kind and (fitted := _fitted(scaler, reverts, model.root)):
        values.append(f"{scaler.kind}:{','.join(fitted + parts)}")
    return values


def _fitted(scaler: Scaler, reverts: bool | None, root: Path) -> list[str] | None:
    """The data that a scaler was fitted on, as a normalizer's text names it."""
    data = scaler.fitted_on
    if not data or data.own_code or data.scalers or not data.files:
        return None
    values = {key: each.value for key, each in data.settings.items() if key != "batch_size"}
    path, is_table = data.files[0].find(root), values.get("loader") == "table"
    if values.get("process"):
        values["process"] = values["process"].find(root)
    if not path or None in values.values() or set(path + values.get("process", "")) & set(",="):
        return None
    if values.get("loader") not in ("table", "sequences") or is_table != (root / path).is_file():
        return None
    if isinstance(label := values.pop("label_column", None), list):
        values["label"] = "{}:{}".format(*label)
    elif label is not None:
        values["label"] = label
    if "columns" in values:
        values["columns"] = "+".join(map(str, values["columns"]))
    if data.is_part:
        if not (data.rows and is_table) or "process" in values:
            return None
        with (root / path).open("rb") as lines:
            if data.rows < sum(1 for line in lines if line.strip()) - values["skip_rows"]:
                values["rows"] = data.rows
    if reverts or (reverts is None and scaler.fits_labels):
        if not (scaler.fits_labels and isinstance(label, list)):
            return None
        values["fit_labels"] = "true"
    return [path, *(f"{k}={v}" for k, v in values.items() if k not in ("loader", "align"))]


def _labels(uses: Sequence[Use], alike: Sequence[Use], model: Model) -> list[Proposal]:
    stated = _stated(uses, "labels")
    unknown = [each for each in stated if each.value is None]
    stated = [each for each in stated if each.value is not None]
    if not stated:
        if chosen := [use.chosen for use in uses if use.chosen]:
            raise _OpenError(_OWN_CHOICE, *chosen)
        folders = [u.data for u in alike if u.method == "fit" and u.data.has_folder_labels]
        stated = [Stated(Names(d.files[0], True), d.files[0].place) for d in folders if d.files]
    if not (stated := stated or unknown):
        return []
    spelled = [Stated(_listed(each.value, model.root), each.place) for each in stated]
    if len({str(each.value) for each in spelled}) > 1:
        spelled = [Stated(_in_folder(value, model.root), place) for value, place in spelled]
    found = _one("labels", spelled)
    names, shape = _in_folder(found.value, model.root), model.output_shape
    if partly := [
        each.place for each in _stated(uses, "scores") if each.value not in (shape or ())
    ]:
        raise _OpenError(_OWN_CHOICE, *partly)
    if isinstance(names, list) and shape and shape[0]:
        # Each anchor of a detector has a box, a confidence and the classes.
        is_detector = len(shape) == 3 and shape[0] % (5 + len(names)) == 0
        if not (is_detector or len(names) in shape or (shape[0], len(names)) == (1, 2)):
            raise _OpenError("the number of class names does not fit the model", *found.places)
    limits = _stated(uses, "limit")
    if shape and shape[0] == 1 and not limits:
        raise _OpenError("the source does not tell `threshold` for the one score", *found.places)
    return [found, _one("threshold", limits)] if limits else [found]


def _listed(names: Any, root: Path) -> Any:
    if not isinstance(names, Names):
        return names
    path = names.file.find(root)
    return None if path and names.is_sorted and (root / path).is_file() else path


def _in_folder(names: Any, root: Path) -> Any:
    if not (isinstance(names, str) and (root / names).is_dir()):
        return names
    return sorted(each.name for each in (root / names).iterdir() if each.is_dir())


def _training(alike: Sequence[Use], found: dict[str, Any], model: Model) -> list[Proposal]:
    """These change no answer, so what is open here is passed over in silence."""
    stated: dict[str, list[Stated]] = {}
    for use in alike:
        data, is_training = use.data, use.method == "fit"
        has_labels = data.has_folder_labels or len(data.files) == 2
        if "label_column" in data.settings:
            has_labels = data.value("label_column") == found.get("label_column", ())
        if not has_labels or not (is_training or "eval" in use.method.lower() or use.is_evaluated):
            continue
        paths = [file.find(model.root) for file in data.files]
        is_whole = paths and all(paths) and not (data.is_part and data.rows)
        value = (paths if len(paths) == 2 else paths[0]) if is_whole else None
        place = data.files[0].place if data.files else use.place
        stated.setdefault("training_data" if is_training else "test_data", []).append(
            Stated(value, place)
        )
        if is_training and not data.rows:
            stated.setdefault("batch_size", []).append(data.settings["batch_size"])
            epochs = [each for key, each in use.settings if key == "epochs"]
            stated.setdefault("epochs", []).extend(epochs or [Stated(None, use.place)])
    if len(stated.get("epochs", ())) > 1:
        del stated["epochs"]
    return [
        _one(key, each)
        for key, each in stated.items()
        if each[0].value and all(other.value == each[0].value for other in each)
    ]
