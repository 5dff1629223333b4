"""Fits a loader to a model and asks for all that is open, before Keras is started."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from dl4j_converters.building import build, open_choices
from dl4j_converters.errors import (
    Choice,
    ChoiceError,
    ModelError,
    Remedy,
    UnsupportedError,
    located,
    require_settled,
)
from dl4j_converters.formats.description import Description
from dl4j_converters.formats.interface import Source
from dl4j_converters.formats.stored import StoredModel
from dl4j_converters.formats.table import describe_model
from dl4j_converters.loaders.images import Images
from dl4j_converters.loaders.sentences import PREPROCESSOR_CHOICE, Sentences
from dl4j_converters.loaders.table import Table
from dl4j_converters.masks import masked_inputs, with_word_size
from dl4j_converters.network.graph import Network
from dl4j_converters.network.types import TensorType
from dl4j_converters.options import Options
from dl4j_import.inspection.report import make_report
from dl4j_import.pipeline.choices import scaling_choice
from dl4j_import.pipeline.items import AnyLoader, ModelInput, Reader

UNTRAINED = (
    "it is a configuration without trained parameters, so its answers would be random. Give the "
    "trained model, or name the file of its parameters with --weights (weights=)"
)


def prepare(
    source: Source,
    loader: AnyLoader | None,
    encoding: str | None,
    given: Options,
    needs_parameters: bool,
) -> tuple[Reader, Options]:
    """Make the reader of a pipeline's data, and complete the options for loading its model."""
    stored, found = describe_model(source, given)
    with located(stored.name):
        _require_one_input(stored.network, given)
        is_trained = found.has_parameters or found.parameter_count == 0
        if needs_parameters and not is_trained:
            raise ModelError(UNTRAINED, Remedy("set", "weights"))
        model = _model_input(stored, found, loader, given)
        options = replace(given, masks=_takes_mask(model, loader, given, needs_parameters))
        # One that cannot be read counts too, so that it is refused and not left out.
        if given.normalize is None and getattr(stored, "normalizer", None) is not None:
            options = replace(options, normalize=True)
        if found.unsupported or found.problems:
            # This raises `load`'s refusal, which no answer about the data would mend.
            build(stored, options)
        choices = open_choices(stored, options)
        may_be_sentence = model.holds_sentence and loader is None
        reader, loader = reader_and_choices(loader, model, encoding, choices)
        kind = found.types.known.get(stored.network.inputs[0])
        if given.normalize is None and is_trained and can_be_scaled(kind, loader):
            # A normalizer beside the model is asked about already.
            asked = {each.option for each in choices}
            scaling = scaling_choice(stored, loader, may_be_sentence)
            choices += [each for each in scaling if each.option not in asked]
        require_settled(choices)
    assert reader is not None
    return reader, options


def reader_and_choices(
    loader: AnyLoader | None, model: ModelInput, encoding: str | None, choices: list[Choice]
) -> tuple[Reader | None, AnyLoader | None]:
    """Adds what is open about the loader to `choices`. There is a reader unless a size is open."""
    try:
        reader = Reader(loader, model, encoding)
        loader = reader.loader
    except ChoiceError as error:
        choices += error.choices
        # Only the size of images is asked for here.
        return None, loader or Images()
    if isinstance(loader, Sentences) and loader.preprocessor == "unstated":
        choices.append(PREPROCESSOR_CHOICE)
    return reader, loader


def _takes_mask(
    model: ModelInput, loader: AnyLoader | None, given: Options, only_predicts: bool
) -> bool | Collection[str]:
    is_sequence = "time" in (model.port.axes or ())
    may_pad = model.holds_sentence and not isinstance(loader, Images | Table)
    if given.masks and not may_pad:
        raise UnsupportedError(
            "a pipeline has masks only for sentences and sequences; leave them out"
        )
    if given.masks is not None:
        return given.masks
    if isinstance(loader, Sentences):
        return may_pad
    # Windows are equally long, and only equal lengths are predicted together.
    return may_pad and is_sequence and not (only_predicts or getattr(loader, "window", None))


def _model_input(
    stored: StoredModel, found: Description, loader: AnyLoader | None, options: Options
) -> ModelInput:
    port = make_report(stored, found).inputs[0]
    holds_sentence = _may_hold_sentence(stored.network, found)
    if isinstance(loader, Sentences) and holds_sentence:
        port = replace(port, shape=with_word_size(stored.network, found.types, port.name))
    is_float64 = "float64" in (found.dtype, options.dtype_policy)
    return ModelInput(
        port,
        holds_sentence,
        is_shape_stated=options.input_shapes is not None,
        dtype="float64" if is_float64 else "float32",
        releases=found.candidate_releases,
        trained_columns=getattr(options.normalize, "_columns", None),
    )


def _require_one_input(network: Network, options: Options) -> None:
    if len(network.inputs) != 1:
        raise UnsupportedError(
            f"a pipeline feeds one input, but the model has {len(network.inputs)}; call the model "
            "from `load` on each loader's `arrays`"
        )
    if options.carry_state:
        raise UnsupportedError(
            "a pipeline carries no state; leave --carry-state (carry_state=) out"
        )


def _may_hold_sentence(network: Network, found: Description) -> bool:
    is_known = not found.types.errors and all(name in found.types.known for name in network.order)
    return is_known and bool(masked_inputs(network, found.types, True))


def can_be_scaled(kind: TensorType | None, loader: AnyLoader | None) -> bool:
    """Whether the input is a row, a sequence or an image, and holds no indices or word vectors."""
    is_numbers = kind is None or (len(kind.shape) <= 3 and not kind.indices)
    return is_numbers and not isinstance(loader, Sentences)
