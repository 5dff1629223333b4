"""Which normalizer is built into a model, and how the model's release applies it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from dl4j_converters.containers.entries import loose_file, source_name
from dl4j_converters.errors import Candidate, Choice, ModelError, Remedy, UnsupportedError, located
from dl4j_converters.formats.dl4j import extras
from dl4j_converters.formats.dl4j.legacy.differences import Difference
from dl4j_converters.formats.dl4j.legacy.doubts import Doubt, doubt_about
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.network.scaling import Scaling
from dl4j_converters.normalizers.serializer import Scalings
from dl4j_converters.normalizers.stated import (
    VGG16,
    Normalizer,
    as_scalings,
    is_fitted_standardizer,
)
from dl4j_converters.options import NormalizerChoice
from dl4j_converters.shell import shell_word

_RAW = "build it in: the model takes raw data"
_CONSTANT_COLUMNS = Difference(
    "whether a constant column is divided by 1e-5 or by 1", Scaling, "M1.1", lambda each: each
)
_VGG16_ORDER = Difference("the order of VGG16's means", Scaling, "beta2", lambda each: each)


def chosen_normalizer(
    checkpoint: Dl4jModel, choice: NormalizerChoice
) -> tuple[Scalings | None, list[str]]:
    """The normalizer that `load`'s argument `normalize` asks for, and the warnings about it."""
    if choice is None or choice is False:
        return None, []
    warnings: list[str] = []
    release = checkpoint.release
    if choice is True:
        normalizer = _own_normalizer(checkpoint)
    else:
        with located(name := source_name(choice)):
            if isinstance(choice, Normalizer):
                is_early = release is not None and release <= release_index("0.7.1")
                fitted = as_fitted_for(choice, checkpoint)
                normalizer = as_scalings(fitted, is_early)
                warnings += _stated_warnings(choice, checkpoint)
            else:
                normalizer = extras.normalizer_in(loose_file(choice))
        if not normalizer.is_finite:
            warnings.append(f"NaN or infinite statistics in {name or 'the normalizer'}")
    _check_counts(normalizer, checkpoint)
    warnings += _edge_warnings(normalizer)
    return as_release(normalizer, release), warnings


def as_fitted_for(stated: Normalizer, checkpoint: Dl4jModel) -> Normalizer:
    """The normalizer as Java fitted it on a table, which it read in the model's number type."""
    flat = checkpoint.parameters
    dtype = checkpoint.network.dtype if flat is None else flat.dtype.name
    return stated._in_float64 if dtype == "float64" and stated._in_float64 else stated


def as_release(normalizer: Scalings, release: int | None) -> Scalings:
    """From M2 on, ND4J's test for a deviation of 0 also holds for the smallest that it stores."""
    if normalizer.kind == VGG16 and reverses_vgg16(release):
        means = normalizer.inputs[0]
        return replace(normalizer, inputs={0: replace(means, center=means.center[::-1])})
    if release is not None and _CONSTANT_COLUMNS.applies(release):
        return normalizer

    def undivided(scalings: Mapping[int, Scaling]) -> dict[int, Scaling]:
        changed = {index: replace(s, spread=s.spread.copy()) for index, s in scalings.items()}
        for scaling in changed.values():
            scaling.spread.flat[list(scaling.constant)] = 1
        return changed

    return Scalings(normalizer.kind, undivided(normalizer.inputs), undivided(normalizer.outputs))


def reverses_vgg16(release: int | None) -> bool:
    """The early releases subtract red's mean from the first channel, which is blue."""
    return release is not None and _VGG16_ORDER.applies(release)


def normalizer_doubts(normalizer: Scalings, releases: Sequence[int]) -> Iterator[Doubt]:
    """What these releases do differently with it."""
    if constant := [column for each in normalizer.scalings for column in each.constant]:
        place = f"the normalizer's column {constant[0]}"
        yield from doubt_about(
            _CONSTANT_COLUMNS.subject, place, releases, _CONSTANT_COLUMNS.applies
        )
    if normalizer.kind == VGG16:
        yield from doubt_about(_VGG16_ORDER.subject, "", releases, reverses_vgg16)


def stored_normalizer_choice(checkpoint: Dl4jModel) -> list[Choice]:
    """DL4J's output() leaves a saved normalizer to the caller, who may or may not apply it."""
    normalizer = checkpoint.normalizer
    scaled = Candidate(False, "leave it out: the model takes data that you have scaled")
    if normalizer is None:
        files = [
            Candidate(path, _RAW, flag=f"--normalizer {shell_word(path)}")
            for path in map(str, checkpoint.normalizers_beside)
        ]
        question = "Is a normalizer that lies beside the model to be part of it?"
        look_up = "Look for the Java code that restores a normalizer and calls transform."
        return [Choice("normalize", question, (*files, scaled), look_up)] if files else []
    if isinstance(normalizer, ModelError):
        question = f"How are the inputs scaled? The model's normalizer is not usable: {normalizer}."
        another = Candidate(
            "FILE", "build in a normalizer from its own file", flag="--normalizer FILE"
        )
        look_up = "Look for a sound copy, or for the Java code that makes the normalizer."
        return [Choice("normalize", question, (another, scaled), look_up)]
    question = f"Is the file's {normalizer.kind} normalizer to be part of the model?"
    raw = Candidate(True, _RAW)
    look_up = "Java applies it where the program calls restoreNormalizerFromFile and transform."
    return [Choice("normalize", question, (raw, scaled), look_up)]


def _own_normalizer(checkpoint: Dl4jModel) -> Scalings:
    if checkpoint.normalizer is None:
        raise ModelError(
            "it holds no normalizer; name a separate one with --normalizer (normalize=)",
            Remedy("set", "normalize"),
        )
    if isinstance(checkpoint.normalizer, ModelError):
        raise checkpoint.normalizer
    return checkpoint.normalizer


def _stated_warnings(stated: Normalizer, checkpoint: Dl4jModel) -> Iterator[str]:
    if checkpoint.normalizer is not None:
        yield "the file holds a normalizer of its own; the one that you stated is used instead"
    is_oldest = checkpoint.release is not None and checkpoint.release < release_index("0.7.0")
    if is_oldest and is_fitted_standardizer(stated):
        raise UnsupportedError(
            f"a standardizer cannot be fitted for DL4J {checkpoint.read_as}, whose deviation "
            "depends on how Java batched the data. Give the two files that "
            "NormalizerStandardize.save writes: --normalizer standardize:MEAN_FILE,DEVIATION_FILE "
            "(Normalizer.standardize_from_files)",
            Remedy("set", "normalize"),
        )


def _check_counts(normalizer: Scalings, checkpoint: Dl4jModel) -> None:
    sides = (
        ("inputs", normalizer.inputs, checkpoint.network.inputs),
        ("outputs", normalizer.outputs, checkpoint.network.outputs),
    )
    for side, scalings, names in sides:
        covers_all = normalizer.kind == "MULTI_HYBRID" or len(scalings) in (0, len(names))
        if not covers_all or any(not 0 <= index < len(names) for index in scalings):
            raise ModelError(
                f"the normalizer is for {len(scalings)} {side}, but there are {len(names)}"
            )


def _edge_warnings(normalizer: Scalings) -> Iterator[str]:
    if empty := [column for each in normalizer.inputs.values() for column in each.empty]:
        yield (
            f"the normalizer's column {empty[0]} has a range of 0, so DL4J gives NaN or infinite "
            "values for it; here it is divided by 1e-5, as DL4J does for other constant columns"
        )
