"""Pairs each model with the weights that are stored apart from it, where only one pairing fits."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from dl4j_converters.containers.entries import loose_file
from dl4j_converters.errors import ModelError, first_few
from dl4j_converters.formats.clues import Marks, Role
from dl4j_import.migration.found import FoundModel, Location
from dl4j_import.migration.scanning import Scan, Seen


@dataclass(frozen=True)
class _Wish:
    """A model that lacks its weights."""

    model: Seen
    # None where an unknown class, or damage, hides what it needs.
    needs: tuple[Marks, ...] | None

    def fits(self, weights: Seen) -> bool:
        if weights.format is not self.model.format or weights.marks is None:
            return False
        if self.needs is None:
            return self.is_beside(weights)
        return any(each <= weights.marks for each in self.needs)

    def is_beside(self, other: Seen) -> bool:
        return other.location.folder == self.model.location.folder

    def is_unzipped_with(self, weights: Seen) -> bool:
        layout, names = self.model.format.clues.layout, (self.model.location, weights.location)
        usual = [layout.main, layout.parameters] if layout else None
        return self.is_beside(weights) and [each.name for each in names] == usual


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
    pairs = {
        Path(model.location.path): Pair(
            Path(model.weights.location.path) if model.weights else None,
            (*model.ambiguities, *model.warnings),
        )
        for model in paired(Path(), [each for each in scan.seen if not each.location.entries])
    }
    return {name: pairs[path] for name, path in paths.items() if path in pairs}


def paired(root: Path, seen: Sequence[Seen]) -> list[FoundModel]:
    seen = sorted(seen, key=lambda each: each.location)
    weights = [each for each in seen if each.role is Role.WEIGHTS]
    models = {
        each.location: FoundModel(each.location, each.file.sha256, each.format.name)
        for each in seen
        if each.role in (Role.MODEL, Role.STRUCTURE)
    }
    formats = {each.format.name for each in weights}
    wishes = [
        wish
        for each in seen
        if each.role is Role.STRUCTURE and each.format.name in formats
        if (wish := _Wish(each, _needs(root, each))).needs != ()
    ]
    # These are the names that the format itself gives to one model's files.
    unzipped = {w.model.location: e for w in wishes for e in weights if w.is_unzipped_with(e)}
    for location, each in unzipped.items():
        models[location] = replace(models[location], weights=each.file)
    wishes = [wish for wish in wishes if wish.model.location not in unzipped]
    free = [each for each in weights if each not in unzipped.values()]
    fitting = {wish.model.location: [each for each in free if wish.fits(each)] for wish in wishes}
    near = {w.model.location: list(filter(w.is_beside, fitting[w.model.location])) for w in wishes}
    claimed = {each.file.sha256 for group in (*near.values(), unzipped.values()) for each in group}
    choices = {
        location: near[location] or [each for each in group if each.file.sha256 not in claimed]
        for location, group in fitting.items()
    }
    for wish in wishes:
        own = choices[location := wish.model.location]
        rivals = [
            other.model
            for other in wishes
            if other.model.file.sha256 != wish.model.file.sha256
            and any(each in own for each in choices[other.model.location])
        ]
        beside = [e for e in free if wish.is_beside(e) and e.format is wish.model.format]
        unclaimed = [each for each in beside if each.file.sha256 not in claimed]
        models[location] = (
            _chosen(models[location], wish, own, rivals)
            if own
            else _without_fit(models[location], unclaimed)
        )
    companions = [each for each in seen if each.role is Role.COMPANION]
    for each in seen:
        if each.role is Role.STRUCTURE:
            model = models[each.location]
            warnings = (*model.warnings, *_remarks(each, companions))
            models[each.location] = replace(model, warnings=warnings)
    return list(models.values())


def _remarks(model: Seen, companions: Sequence[Seen]) -> Iterable[str]:
    folder = str(model.location).removesuffix(model.location.name)
    heads = {
        str(each.location).removeprefix(folder): each.head
        for each in companions
        if str(each.location).startswith(folder)
    }
    return model.format.clues.remarks(heads)


def _needs(root: Path, model: Seen) -> tuple[Marks, ...] | None:
    with suppress(ModelError, MemoryError, RecursionError):
        return model.format.clues.needs(loose_file(model.location.source(root)))
    return None


def _chosen(model: FoundModel, wish: _Wish, own: list[Seen], rivals: list[Seen]) -> FoundModel:
    if len({each.file.sha256 for each in own}) > 1:
        doubt = f"several files fit as its weights ({_names(own)})"
    elif rivals:
        doubt = f"{_names(own)} fits as its weights, but also as those of {_names(rivals)}"
    elif not (wish.is_beside(own[0]) or wish.model.format.clues.marks_identify):
        doubt = f"{_names(own)} has the right number of parameters, but lies in another folder"
    else:
        return replace(model, weights=own[0].file)
    return replace(
        model,
        weight_candidates=tuple(each.location for each in own),
        ambiguities=(f"{doubt}, so no weights were taken",),
    )


def _without_fit(model: FoundModel, beside: list[Seen]) -> FoundModel:
    if len(beside) == 1 and beside[0].marks is None:
        # Reading the two will refuse the model, and say what is wrong with the file.
        return replace(model, weights=beside[0].file)
    if not beside:
        return model
    return replace(model, warnings=(f"the weights beside it ({_names(beside)}) do not fit it",))


def _names(files: Iterable[Seen]) -> str:
    return listed(each.location for each in files)


def listed(locations: Iterable[Location]) -> str:
    return first_few([str(each) for each in sorted(locations)], 10)
