"""Fits a loader to a model and asks for all that is open, before Keras is started."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

from dl4j_converters.building import build, open_choices
from dl4j_converters.errors import ChoiceError, UnsupportedError, located, require_settled
from dl4j_converters.formats.description import Description
from dl4j_converters.formats.interface import Source
from dl4j_converters.formats.stored import StoredModel
from dl4j_converters.formats.table import describe_model
from dl4j_converters.loaders.images import Images
from dl4j_converters.loaders.sentences import PREPROCESSOR_CHOICE, Sentences
from dl4j_converters.masks import masked_inputs, with_word_size
from dl4j_converters.network.graph import Network
from dl4j_converters.options import Options
from dl4j_import.inspection.report import make_report
from dl4j_import.pipeline.choices import scaling_choice
from dl4j_import.pipeline.items import AnyLoader, ModelInput, Reader

# They do not change how the file is read, and `load` alone knows all their forms.
_BUILDING_OPTIONS = ("compile", "dtype_policy")


def prepared(
    source: Source,
    loader: AnyLoader | None,
    encoding: str | None,
    given: dict[str, Any],
    check_parameters: Callable[[bool], None],
) -> tuple[Reader, dict[str, Any]]:
    """The reader of a pipeline's data, and the options with which to load its model."""
    stored, found = describe_model(source, _as_options(given))
    options = dict(given)
    with located(stored.name):
        _require_one_input(stored.network, options)
        is_trained = found.has_parameters or found.parameter_count == 0
        check_parameters(is_trained)
        model = _model_input(stored, found, loader, options)
        if isinstance(loader, Sentences) and model.holds_sentence:
            options.setdefault("masks", True)
        elif options.get("masks"):
            raise UnsupportedError("a pipeline has masks only for sentences; leave them out")
        # One that cannot be read counts too, so that it is refused and not left out.
        if options.get("normalize") is None and getattr(stored, "normalizer", None) is not None:
            options["normalize"] = True
        if found.unsupported or found.problems:
            # This raises `load`'s refusal, which no answer about the data would mend.
            build(stored, _as_options(options))
        choices = open_choices(stored, _as_options(options))
        try:
            reader = Reader(loader, model, encoding)
            loader = reader.loader
        except ChoiceError as error:
            choices += error.choices
            # Only the size of images is asked for here.
            loader = loader or Images()
        if isinstance(loader, Sentences):
            if loader.preprocessor == "unstated":
                choices.append(PREPROCESSOR_CHOICE)
        elif given.get("normalize") is None and is_trained and _can_be_scaled(stored, found):
            choices += scaling_choice(stored, loader, model.holds_sentence and loader is None)
        require_settled(choices)
    return reader, options


def _as_options(given: dict[str, Any]) -> Options:
    names = {each.name for each in fields(Options)}.difference(_BUILDING_OPTIONS)
    return Options(**{name: value for name, value in given.items() if name in names})


def _model_input(
    stored: StoredModel, found: Description, loader: AnyLoader | None, options: dict[str, Any]
) -> ModelInput:
    port = make_report(stored, found).inputs[0]
    holds_sentence = _may_hold_sentence(stored.network, found)
    if isinstance(loader, Sentences) and holds_sentence:
        port = replace(port, shape=with_word_size(stored.network, found.types, port.name))
    policy = options.get("dtype_policy")
    is_float64 = "float64" in (found.dtype, getattr(policy, "name", policy))
    return ModelInput(
        port,
        holds_sentence,
        is_shape_stated=options.get("input_shapes") is not None,
        dtype="float64" if is_float64 else "float32",
        releases=found.candidate_releases,
        trained_columns=getattr(options.get("normalize"), "_columns", None),
    )


def _require_one_input(network: Network, options: dict[str, Any]) -> None:
    if len(network.inputs) != 1:
        raise UnsupportedError(
            f"a pipeline feeds one input, but the model has {len(network.inputs)}; call the model "
            "from `load` on each loader's `arrays`"
        )
    if options.get("carry_state"):
        raise UnsupportedError(
            "a pipeline carries no state; leave --carry-state (carry_state=) out"
        )


def _may_hold_sentence(network: Network, found: Description) -> bool:
    is_known = not found.types.errors and all(name in found.types.known for name in network.order)
    return is_known and bool(masked_inputs(network, found.types, True))


def _can_be_scaled(stored: StoredModel, found: Description) -> bool:
    """Whether the input is a row or an image, and holds no indices."""
    kind = found.types.known.get(stored.network.inputs[0])
    return kind is None or (len(kind.shape) in (1, 3) and not kind.indices)
