"""Pairs each model with the weights that are stored apart from it, where only one pairing fits."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from dl4j_converters.containers.entries import loose_file
from dl4j_converters.errors import Advice, Candidate, Choice, ModelError, Remedy, first_few
from dl4j_converters.formats.clues import Marks, Role
from dl4j_converters.formats.dl4j.beside import parameters_beside
from dl4j_converters.formats.dl4j.format import DL4J
from dl4j_import.migration.found import FoundModel, Location
from dl4j_import.migration.scanning import Scan, Seen

NAME_WEIGHTS = Remedy("set", "weights")


@dataclass(frozen=True)
class Pair:
    weights: Path | None = None
    doubts: tuple[str, ...] = ()


def paired_files(names: Sequence[str]) -> dict[str, Pair]:
    """For each model among these files, its weights: one of the others, or a file beside it."""
    paths = {name: Path(os.path.realpath(Path(name).parent), Path(name).name) for name in names}
    scan, given = Scan(), set(paths.values())

    def look_at(files: Iterable[Path]) -> None:
        for path in filter(os.path.isfile, files):
            scan.file(str(path), path.as_posix())

    look_at(given)
    loose = [each.location for each in scan.seen if each.role is Role.STRUCTURE]
    for folder in {Path(each.path).parent for each in loose if not each.entries}:
        with suppress(OSError):
            look_at(set(folder.iterdir()) - given)
    pairs = {}
    for model in paired(Path(), [each for each in scan.seen if not each.location.entries]):
        # Loading a DL4J configuration asks its question.
        questions = [each.question for each in model.choices if model.format != DL4J.name]
        weights = Path(model.weights.location.path) if model.weights else None
        pairs[Path(model.location.path)] = Pair(weights, (*questions, *model.warnings))
    return {name: pairs[path] for name, path in paths.items() if path in pairs}


def paired(root: Path, seen: Sequence[Seen]) -> list[FoundModel]:
    seen = sorted(seen, key=lambda each: each.location)
    structures = [each for each in seen if each.role is Role.STRUCTURE]
    weights = [each for each in seen if each.role is Role.WEIGHTS]
    formats = {each.format.name for each in weights}
    needs = {each: _needs(root, each) if each.format.name in formats else () for each in structures}
    fitting = {each: _fitting(each, needs[each], weights) for each in structures}
    near = {each: _beside(each, fitting[each]) for each in structures}
    claimed = {each.file.sha256 for group in near.values() for each in group}
    offered = {
        model: near[model] or [each for each in fitting[model] if each.file.sha256 not in claimed]
        for model in structures
    }
    companions = [each for each in seen if each.role is Role.COMPANION]
    models = [_found(each) for each in seen if each.role is Role.MODEL]
    for each in structures:
        if each.format.clues.marks_identify:
            model = _by_its_tensors(each, offered)
        else:
            model = _as_load_pairs(root, each, _beside(each, [*structures, *weights]))
        if needs[each] != () and not (model.weights or model.choices):
            spare = [w for w in _beside(each, weights) if w.file.sha256 not in claimed]
            model = _without_weights(model, spare, offered[each])
        models.append(replace(model, warnings=(*model.warnings, *_remarks(each, companions))))
    return models


def _found(model: Seen) -> FoundModel:
    is_loose = model.role is Role.STRUCTURE
    return FoundModel(model.location, model.file.sha256, model.format.name, is_loose=is_loose)


def _beside(model: Seen, files: Iterable[Seen]) -> list[Seen]:
    folder = model.location.folder
    return [f for f in files if f.location.folder == folder and f.format is model.format]


def _needs(root: Path, model: Seen) -> tuple[Marks, ...] | None:
    """None where an unknown class, or damage, hides what it needs."""
    with suppress(ModelError, MemoryError, RecursionError):
        return model.format.clues.needs(loose_file(model.location.source(root)))
    return None


def _fitting(model: Seen, needs: Sequence[Marks] | None, weights: Iterable[Seen]) -> list[Seen]:
    sound = {w: w.marks for w in weights if w.format is model.format and w.marks is not None}
    if needs is None:
        return _beside(model, sound)
    return [each for each, marks in sound.items() if any(need <= marks for need in needs)]


def _as_load_pairs(root: Path, model: Seen, neighbours: Sequence[Seen]) -> FoundModel:
    weights = {each.location.name: each for each in neighbours if each.role is Role.WEIGHTS}
    found = None
    if weights:
        with (
            suppress(ModelError, OSError, MemoryError, RecursionError),
            _on_disk(root, model.location, neighbours) as configuration,
        ):
            found = parameters_beside(configuration)
    if isinstance(found, Choice):
        names = [Path(each.value).name for each in found.candidates]
        files = [weights[name] for name in names if name in weights]
        return _asking(model, found.question, files) if files else _found(model)
    if found and found.name in weights:
        return replace(_found(model), weights=weights[found.name].file)
    return _found(model)


@contextmanager
def _on_disk(root: Path, model: Location, neighbours: Iterable[Seen]) -> Iterator[Path]:
    """The model's path. One in an archive is unpacked for a moment, with its neighbours."""
    if not model.entries:
        yield root / model.path
        return
    with tempfile.TemporaryDirectory() as folder:
        for each in neighbours:
            data = loose_file(each.location.source(root)).read()
            Path(folder, Path(each.location.name).name).write_bytes(data)
        yield Path(folder, Path(model.name).name)


def _by_its_tensors(model: Seen, offered: Mapping[Seen, Sequence[Seen]]) -> FoundModel:
    own = offered[model]
    rivals = [
        other
        for other, files in offered.items()
        if other.file.sha256 != model.file.sha256 and any(each in own for each in files)
    ]
    question = "Which file holds this model's weights?"
    if len({each.file.sha256 for each in own}) > 1:
        return _asking(model, f"{question} Several fit ({_names(own)}).", own)
    if rivals:
        return _asking(model, f"{question} {_names(own)} fits it, but also {_names(rivals)}.", own)
    return replace(_found(model), weights=own[0].file if own else None)


def _asking(model: Seen, question: str, files: Sequence[Seen]) -> FoundModel:
    candidates = [Candidate(str(each.location), "the parameters in this file") for each in files]
    if model.format is DL4J:
        candidates.append(Candidate(False, "none: the model is untrained"))
    choice = Choice("weights", question, tuple(candidates), "Look at the code that saved it.")
    locations = tuple(each.location for each in files)
    return replace(_found(model), choices=(choice,), weight_candidates=locations)


def _without_weights(model: FoundModel, beside: list[Seen], far: list[Seen]) -> FoundModel:
    if len(beside) == 1 and beside[0].marks is None:
        # Reading the two will refuse the model, and say what is wrong with the file.
        return replace(model, weights=beside[0].file)
    if far := [each for each in far if each.location.folder != model.location.folder]:
        warning = f"the weights in {_names(far)} fit it, but lie in another folder"
        candidates = tuple(each.location for each in far)
        return replace(
            model, weight_candidates=candidates, warnings=(Advice(warning, NAME_WEIGHTS),)
        )
    if beside:
        warning = f"the weights beside it ({_names(beside)}) do not fit it"
        return replace(model, warnings=(Advice(warning, NAME_WEIGHTS),))
    return model


def _remarks(model: Seen, companions: Sequence[Seen]) -> Iterable[str]:
    folder = str(model.location).removesuffix(model.location.name)
    heads = {
        str(each.location).removeprefix(folder): each.head
        for each in companions
        if str(each.location).startswith(folder)
    }
    return model.format.clues.remarks(heads)


def _names(files: Iterable[Seen]) -> str:
    return listed(each.location for each in files)


def listed(locations: Iterable[Location]) -> str:
    return first_few([str(each) for each in sorted(locations)], 10)
