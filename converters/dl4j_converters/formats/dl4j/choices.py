"""What a DL4J model's files leave open, for the use that the options describe."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dl4j_converters.errors import Choice, ModelError
from dl4j_converters.formats.dl4j.legacy.doubts import Doubt, doubt_about
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.normalizer_choice import (
    chosen_normalizer,
    normalizer_doubts,
    stored_normalizer_choice,
)
from dl4j_converters.formats.dl4j.training.settings import Settings, read_settings
from dl4j_converters.masks import masked_inputs
from dl4j_converters.network.shapes import Types
from dl4j_converters.normalizers.serializer import Scalings
from dl4j_converters.options import Options


def open_choices(model: Dl4jModel, options: Options) -> tuple[Choice, ...]:
    """Everything that must be settled before the model gives a number."""
    uses = ("inference", "masks") if options.masks else ("inference",)
    doubts = [doubt for doubt in model.doubts if doubt.use in uses]
    is_open = options.normalize is None
    # A stored normalizer that may yet be chosen counts, so that one round of answers is enough.
    normalizer = model.normalizer if is_open else chosen_normalizer(model, options.normalize)[0]
    if isinstance(normalizer, Scalings):
        doubts += normalizer_doubts(normalizer, model.candidates)
    return (*model.choices_with(doubts), *(stored_normalizer_choice(model) if is_open else ()))


def training_doubts(model: Dl4jModel, types: Types) -> list[Doubt]:
    """Where the candidate releases would take different steps from these parameters."""
    if model.parameters is None:
        return []
    folds_steps = types.known[model.network.outputs[0]].rows != 1

    def settings(release: int) -> Settings | None:
        try:
            found = read_settings(replace(model, release=release))
        except ModelError:
            return None
        return replace(found, counts_labels=found.counts_labels and folds_steps)

    steps = doubt_about("their training step", "", model.candidates, settings, "training")
    return [*(doubt for doubt in model.doubts if doubt.use == "training"), *steps]


def mask_notes(model: Dl4jModel, types: Types) -> Iterator[str]:
    """For a report: a choice that comes up only when the model is loaded with masks."""
    doubts = [str(doubt) for doubt in model.doubts if doubt.use == "masks"]
    is_known = not types.errors and all(name in types.known for name in model.network.order)
    if doubts and is_known and masked_inputs(model.network, types, True):
        yield f"with masks, you must state the release, since the releases differ in {doubts[0]}"
