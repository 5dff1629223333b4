"""A stored model and the user's options in, a Keras model out."""

from __future__ import annotations

from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, cast

from dl4j_converters import progress
from dl4j_converters.containers.entries import loose_file
from dl4j_converters.errors import Choice, ModelError, located, require_settled
from dl4j_converters.formats.dl4j import choices
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.formats.dl4j.model import as_dl4j
from dl4j_converters.formats.dl4j.normalizer_choice import chosen_normalizer
from dl4j_converters.formats.stored import StoredModel
from dl4j_converters.masks import masked_inputs
from dl4j_converters.network.naming import safe_name
from dl4j_converters.network.parameters import initial_parameters
from dl4j_converters.network.shapes import Types, infer_types
from dl4j_converters.network.structure import listed
from dl4j_converters.network.support import require_supported
from dl4j_converters.options import Options

if TYPE_CHECKING:
    import keras


def open_choices(stored: StoredModel, options: Options) -> list[Choice]:
    """What `build` would ask for."""
    return list(choices.open_choices(as_dl4j(stored), options))


def build(stored: StoredModel, options: Options) -> tuple[keras.Model, list[str]]:
    """The model and its warnings. What can be refused without Keras is refused first."""
    with located(stored.name):
        stored, options = stored.buildable(options)
        dl4j, network = as_dl4j(stored), stored.network
        require_supported(network)
        dl4j.require_usable()
        if hasattr(options.normalize, "read"):
            # It is read twice, which an open file allows only once.
            options = replace(options, normalize=loose_file(cast(Any, options.normalize)).read())
        require_settled(open_choices(stored, options))
        types = _checked_types(stored, options)
        masked = masked_inputs(network, types, options.masks)
        normalizer, about_normalizer = chosen_normalizer(dl4j, options.normalize)
        flat = initial_parameters(network) if stored.parameters is None else stored.parameters

        progress.report("Starting Keras")
        from dl4j_converters.fit.compiled_model import compiled
        from dl4j_converters.lowering.driver import Blueprint, build_model
        from dl4j_converters.lowering.policies import global_policy_warnings

        name = safe_name(PurePath(stored.name).stem, "dl4j_model")
        blueprint = Blueprint(name, network, types.known, flat, masked, normalizer, dl4j.read_as)
        model, about_layers = build_model(blueprint, options)
        warnings = [*stored.warnings, *dl4j.finish_reading(), *about_layers]
    if options.masks and not masked:
        warnings.append("no mask input was added, since no input is a sequence or a sentence")
    warnings += about_normalizer
    if options.dtype_policy is None:
        warnings += global_policy_warnings(model.compute_dtype)
    if options.compile and (doubts := choices.training_doubts(dl4j, types)):
        names = " or ".join(RELEASES[release] for release in dl4j.candidates)
        warnings.append(
            "training is not carried over, so the model is not compiled: the file is from "
            f"{names}, and these differ in {doubts[0]}. State the release with --dl4j-version "
            "(dl4j_version=)"
        )
    elif options.compile:
        model, about_training = compiled(model, dl4j, normalizer)
        warnings += about_training
    return model, warnings


def _checked_types(stored: StoredModel, options: Options) -> Types:
    types = infer_types(stored.network, options.input_shapes)
    if not stored.network.outputs:
        raise ModelError("the network declares no outputs")
    if types.errors:
        first, *others = types.errors
        remedy = next((error.remedy for error in types.errors if error.remedy), None)
        raise type(first)(listed(list(map(str, types.errors))), remedy) if others else first
    return types
