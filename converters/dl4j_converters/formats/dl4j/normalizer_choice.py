"""Which normalizer is built into a model, and how the model's release applies it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import cast

from dl4j_converters.containers.entries import FileSource, loose_file, source_name
from dl4j_converters.errors import ModelError, located
from dl4j_converters.formats.dl4j import extras, stated_normalizer
from dl4j_converters.formats.dl4j.legacy.arithmetic import doubt
from dl4j_converters.formats.dl4j.legacy.differences import Difference
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.network.scaling import Normalizer, Scaling
from dl4j_converters.options import NormalizerChoice

_CONSTANT_COLUMNS = Difference(
    "whether a constant column is divided by 1e-5 or by 1", Scaling, "M1.1", lambda each: each
)
_VGG16_ORDER = Difference("the order of VGG16's means", Scaling, "beta2", lambda each: each)


def chosen_normalizer(
    checkpoint: Dl4jModel, choice: NormalizerChoice
) -> tuple[Normalizer | None, list[str]]:
    """The normalizer that `load`'s argument `normalize` asks for, and the warnings about it."""
    if choice is None or choice is False:
        return None, [] if choice is False else left_out_warning(checkpoint)
    warnings: list[str] = []
    if choice is True:
        normalizer = _own_normalizer(checkpoint)
    else:
        with located(name := source_name(choice)):
            if isinstance(choice, stated_normalizer.Normalizer):
                normalizer = stated_normalizer.as_numbers(choice, checkpoint.release)
                warnings += _stated_warnings(choice, checkpoint)
            else:
                normalizer = extras.normalizer_in(loose_file(cast(FileSource, choice)))
        if not normalizer.is_finite:
            warnings.append(f"NaN or infinite statistics in {name or 'the normalizer'}")
    _check_counts(normalizer, checkpoint)
    warnings += _edge_warnings(normalizer, checkpoint)
    return as_release(normalizer, checkpoint.release), warnings


def as_release(normalizer: Normalizer, release: int | None) -> Normalizer:
    """From M2 on, ND4J's test for a deviation of 0 also holds for the smallest that it stores."""
    if normalizer.kind == stated_normalizer.VGG16 and reverses_vgg16(release):
        means = normalizer.inputs[0]
        return replace(normalizer, inputs={0: replace(means, center=means.center[::-1])})
    if release is not None and _CONSTANT_COLUMNS.applies(release):
        return normalizer

    def undivided(scalings: Mapping[int, Scaling]) -> dict[int, Scaling]:
        changed = {index: replace(s, spread=s.spread.copy()) for index, s in scalings.items()}
        for scaling in changed.values():
            scaling.spread.flat[list(scaling.constant)] = 1
        return changed

    return Normalizer(normalizer.kind, undivided(normalizer.inputs), undivided(normalizer.outputs))


def reverses_vgg16(release: int | None) -> bool:
    """The early releases subtract red's mean from the first channel, which is blue."""
    return release is not None and _VGG16_ORDER.applies(release)


def normalizer_differences(
    normalizer: Normalizer, releases: Sequence[int]
) -> Iterator[tuple[Difference, str]]:
    """What these releases do differently with it, and where."""
    constant = [column for each in normalizer.scalings for column in each.constant]
    if constant and len(set(map(_CONSTANT_COLUMNS.applies, releases))) > 1:
        yield _CONSTANT_COLUMNS, f"the normalizer's column {constant[0]}"
    if normalizer.kind == stated_normalizer.VGG16 and len(set(map(reverses_vgg16, releases))) > 1:
        yield _VGG16_ORDER, "the normalizer"


def left_out_warning(checkpoint: Dl4jModel) -> list[str]:
    normalizer = checkpoint.normalizer
    if isinstance(normalizer, ModelError):
        return [f"the model expects normalized inputs, but {normalizer}"]
    if normalizer is None:
        return []
    return [
        f"the file holds a {normalizer.kind} normalizer, which is left out, as in DL4J's output(). "
        "Pass --normalize (normalize=True) to build it in, or --no-normalize (normalize=False) "
        "if your inputs are already normalized"
    ]


def _own_normalizer(checkpoint: Dl4jModel) -> Normalizer:
    if checkpoint.normalizer is None:
        raise ModelError(
            "it holds no normalizer; name a separate one with --normalizer (normalize=)"
        )
    if isinstance(checkpoint.normalizer, ModelError):
        raise checkpoint.normalizer
    return checkpoint.normalizer


def _stated_warnings(stated: stated_normalizer.Normalizer, checkpoint: Dl4jModel) -> Iterator[str]:
    if checkpoint.normalizer is not None:
        yield "the file holds a normalizer of its own; the one that you stated is used instead"
    is_oldest = checkpoint.release is not None and checkpoint.release < release_index("0.7.0")
    if is_oldest and stated_normalizer.is_fitted_standardizer(stated):
        yield (
            f"the standardizer was fitted as DL4J fits it from 0.7.0 on, but {checkpoint.read_as} "
            "computes another deviation. For its exact values, give the mean and deviation files "
            "that NormalizerStandardize.save writes"
        )


def _check_counts(normalizer: Normalizer, checkpoint: Dl4jModel) -> None:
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


def _edge_warnings(normalizer: Normalizer, checkpoint: Dl4jModel) -> Iterator[str]:
    releases, release = checkpoint.releases, checkpoint.release
    if release is not None and not checkpoint.is_release_stated:
        for difference, place in normalizer_differences(normalizer, releases):
            yield doubt(difference, place, releases, release)
    if empty := [column for each in normalizer.inputs.values() for column in each.empty]:
        yield (
            f"the normalizer's column {empty[0]} has a range of 0, so DL4J gives NaN or infinite "
            "values for it; here it is divided by 1e-5, as DL4J does for other constant columns"
        )
