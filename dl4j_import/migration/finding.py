"""Finds the models in a folder, each with what belongs to it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path

from dl4j_converters.errors import Advice, Candidate, Choice, FileFormatError, ModelError, remedy_of
from dl4j_converters.formats.clues import Role
from dl4j_converters.formats.dl4j.format import DL4J
from dl4j_converters.formats.dl4j.legacy.builds import releases_in_build
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.neighbours import normalizer_suits
from dl4j_converters.formats.table import open_model
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.types import Shape
from dl4j_converters.options import Options
from dl4j_import.migration.corrections import Correction
from dl4j_import.migration.found import File, Findings, FoundModel, Location
from dl4j_import.migration.java_networks import networks_in_source
from dl4j_import.migration.pairing import listed, paired
from dl4j_import.migration.recorded import recorded_in
from dl4j_import.migration.scanning import Scan
from dl4j_import.models.hashing import sha256
from dl4j_import.recording.stored import FILE_NAME

_BUILD_FOLDERS = {"target", "build", "out", "bin"}
_MOST_LISTED = 20


@dataclass(frozen=True)
class _Facts:
    has_normalizer: bool
    input_shapes: tuple[Shape | None, ...]


def find_models(
    folder: Path,
    skip: Collection[Path] = (),
    stated: Collection[str] = (),
    headings: Mapping[str, Correction] | None = None,
) -> Findings:
    """Only reads, and outside `folder` only build files. The folders in `skip` are left out.

    `stated` names the files that the user has paired with a model. `headings` has the corrections,
    which may ask for a network in Java source.
    """
    if not (root := folder.resolve()).is_dir():
        raise FileFormatError(f"{folder} is not a folder")
    (scan := Scan()).folder(root, [each.resolve() for each in skip])
    facts = cache(partial(_facts, root))
    stopped = {file.location for file in scan.oversized}
    models = _without_copies(paired(root, [s for s in scan.seen if s.location not in stopped]))
    normalizers = [each.file for each in scan.seen if each.role is Role.NORMALIZER]
    fitting = {
        model: [n for n in _beside(model, normalizers) if _suits(root, n, facts(model))]
        for model in models
    }
    labels, vectors = _nearest(models, scan.labels), _nearest(models, scan.word_vectors)
    builds, results = cache(partial(releases_in_build, named_from=root)), []
    for model in models:
        result = _with_normalizers(model, fitting[model])
        if model.format == DL4J.name:
            result = replace(result, build_releases=_build_releases(root, model, builds))
        results.append(replace(result, labels=labels[model], word_vectors=vectors[model]))
    results += _without_copies(
        FoundModel(file.location, file.sha256, DL4J.name, refusal=refusal)
        for file, refusal in scan.oversized.items()
    )
    recorded = {prefix: _recorded_models(root, prefix) for prefix in scan.recordings}
    results += chain(*recorded.values())
    coded, about_code = networks_in_source(root, sorted(scan.sources), results, headings or {})
    results += coded
    results.sort(key=lambda model: model.location)
    warnings = (*sorted(scan.warnings), *_left_over(scan, results, stated), *about_code)
    files = [each.file for each in scan.seen]
    files += [File(each.location, each.sha256) for each in chain(*recorded.values())]
    files += [File(Location(each.location.path), each.sha256) for each in coded]
    damaged = [prefix for prefix, found in recorded.items() if any(m.refusal for m in found)]
    java = tuple(root / path for path in sorted(scan.sources) if path.endswith(".java"))
    return Findings(tuple(results), tuple(files), warnings, tuple(damaged), java)


def _recorded_models(root: Path, prefix: str) -> list[FoundModel]:
    """Equal networks stay apart, since each has its own calls and its own way of the data."""
    try:
        models = [
            FoundModel(
                Location(prefix + each.network.model),
                sha256(each.folder / each.network.model),
                DL4J.name,
                warnings=each.network.notes,
                recorded=each,
            )
            for each in recorded_in(root / prefix)
        ]
        if len({model.location for model in models}) < len(models):
            raise FileFormatError("it lists one network twice; record the program again")
    except (ModelError, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        refusal = Advice(f"the recording cannot be used: {cause}", remedy_of(error))
        return [FoundModel(Location(prefix + FILE_NAME), "", DL4J.name, refusal=refusal)]
    return models


def _without_copies(models: Iterable[FoundModel]) -> list[FoundModel]:
    def distance(model: FoundModel) -> tuple[int, bool, int, Location]:
        """The original is the one that no build has packed or copied."""
        place, parts = model.location, model.location.path.split("/")
        return len(place.entries), not _BUILD_FOLDERS.isdisjoint(parts), len(parts), place

    groups = defaultdict(list)
    for model in sorted(models, key=distance):
        groups[model.sha256, model.weights and model.weights.sha256, model.choices].append(model)
    firsts = (
        replace(first, copies=tuple(each.location for each in others))
        for first, *others in groups.values()
    )
    return sorted(firsts, key=lambda model: model.location)


def _places(model: FoundModel) -> tuple[Location, ...]:
    return (model.location, *model.copies)


def _build_releases(
    root: Path, model: FoundModel, releases_around: Callable[[Path], dict[str, str]]
) -> tuple[tuple[str, str], ...]:
    """The model may come from the build of any of its copies."""
    builds = [releases_around((root / each.path).parent) for each in _places(model)]
    spelled = {release: file for build in reversed(builds) for release, file in build.items()}
    return tuple(sorted(spelled.items())) if all(builds) else ()


def _facts(root: Path, model: FoundModel) -> _Facts | None:
    """None for a model that cannot be read, which its conversion will explain."""
    with suppress(ModelError, MemoryError):
        weights = model.weights.location.source(root) if model.weights else None
        options = Options(weights=weights, build_releases={})
        with open_model(model.location.source(root), options) as stored:
            if isinstance(stored, Dl4jModel):
                types = infer_types(stored.network, None).known
                return _Facts(
                    stored.normalizer is not None,
                    tuple(types[n].shape if n in types else None for n in stored.network.inputs),
                )
    return None


def _beside(model: FoundModel, files: Iterable[File]) -> list[File]:
    folders = {each.folder for each in _places(model)}
    beside = sorted((f for f in files if f.location.folder in folders), key=lambda f: f.location)
    return list({each.sha256: each for each in reversed(beside)}.values())


def _suits(root: Path, file: File, facts: _Facts | None) -> bool:
    if facts is None or facts.has_normalizer:
        return False
    return normalizer_suits(file.location.source(root), facts.input_shapes)


def _with_normalizers(model: FoundModel, files: Sequence[File]) -> FoundModel:
    if not files:
        return model
    raw = [Candidate(str(each.location), "build it in: the model takes raw data") for each in files]
    choice = Choice(
        "normalize",
        "Is a normalizer that lies beside the model to be part of it?",
        (*raw, Candidate(False, "none: the model takes data that you have scaled")),
        "Look for the Java code that restores a normalizer and calls transform.",
    )
    return replace(model, normalizers=tuple(files), choices=(*model.choices, choice))


def _nearest(
    models: Sequence[FoundModel], files: Iterable[Location]
) -> dict[FoundModel, tuple[Location, ...]]:
    """A file goes with the models in its folder or, failing that, with those near it."""
    within, around = defaultdict(list), defaultdict(list)
    for model in models:
        within[model.location.folder].append(model)
        around[_parent(model.location.folder)].append(model)
    copied = {each.folder for model in models for each in model.copies}
    found: dict[FoundModel, list[Location]] = {model: [] for model in models}
    for file in sorted(files):
        own, parent = file.folder, _parent(file.folder)
        # Folders at the top are often projects that have nothing to do with each other.
        farther = around[own] or within[parent] or (around[parent] if parent else [])
        for model in within[own] or ([] if own in copied else farther):
            found[model].append(file)
    return {model: tuple(files[:_MOST_LISTED]) for model, files in found.items()}


def _parent(folder: str) -> str:
    return folder.rpartition("/")[0]


def _left_over(scan: Scan, models: Sequence[FoundModel], stated: Collection[str]) -> Iterator[str]:
    taken = {file.sha256 for m in models for file in (m.weights, *m.normalizers) if file}
    taken |= {each.file.sha256 for each in scan.seen if str(each.location) in stated}
    named = {each for m in models for each in (*m.weight_candidates, *m.word_vectors)}
    spare = [each for each in scan.seen if each.file.sha256 not in taken]
    for role, words in ((Role.WEIGHTS, "weights or arrays"), (Role.NORMALIZER, "normalizers")):
        if files := {each.location for each in spare if each.role is role} - named:
            yield f"these {words} were paired with no model: {listed(files)}"
    if files := set(scan.word_vectors) - named:
        yield f"these word vectors lie near no model: {listed(files)}"
