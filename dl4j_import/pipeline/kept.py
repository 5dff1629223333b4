"""Makes a pipeline of a Keras model or file, and asks for what that has not kept of its source."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from dl4j_converters.errors import (
    Candidate,
    Choice,
    ModelError,
    Remedy,
    ShapeError,
    UnsupportedError,
    located,
    require_settled,
)
from dl4j_converters.loaders.columns import ColumnNames
from dl4j_converters.loaders.releases import release_choice, release_names
from dl4j_converters.loaders.sentences import Sentences
from dl4j_converters.network.types import Shape, TensorType, axis_names, common_shape, format_shape
from dl4j_converters.options import Options
from dl4j_import.inspection.report import Port as ReportPort
from dl4j_import.models.facts import (
    Facts,
    attach,
    facts_of,
    input_type,
    lacks_training,
    weights_checksum,
)
from dl4j_import.models.keras_sources import is_keras_model
from dl4j_import.models.signature import FACTS_ATTRIBUTE, Port, Signature, signature_of
from dl4j_import.models.stored_keras import (
    has_normalizer_layer,
    open_stored,
    scalings_by_release,
    with_normalizer,
)
from dl4j_import.pipeline.choices import unknown_scaling_choice
from dl4j_import.pipeline.items import AnyLoader, ModelInput, Reader
from dl4j_import.pipeline.kept_settings import kept_loader
from dl4j_import.pipeline.preparing import UNTRAINED, can_be_scaled, reader_and_choices

# The others say how a model is built, which has been done.
_APPLICABLE = (
    *("input_shapes", "dl4j_version", "build_releases", "data_format", "masks", "normalize"),
    *("compile", "swap_red_blue"),
)
_LOOK_UP = "The model lacks what dl4j-import notes in a file. See how it was converted or trained."
_NO_NORMALIZER = "The model has no normalizer from dl4j-import, though its own layers may scale."
_AXES = Choice(
    "data_format",
    "On which axis does the model have its channels or features?",
    (
        Candidate("source", "the first after the batch, as is usual in DL4J"),
        Candidate("channels_last", "the last, as is usual in Keras"),
    ),
    _LOOK_UP,
)
_COLOURS = Choice(
    "swap_red_blue",
    "In which order does the model take its colours?",
    (Candidate(False, "BGR, as DL4J loads images"), Candidate(True, "RGB, as Keras loads them")),
    _LOOK_UP,
)
# What a model told before any pipeline added the user's answers to it.
_OWN_FACTS = "_dl4j_own_facts"


def prepare_kept(
    source: Any,
    loader: AnyLoader | None,
    encoding: str | None,
    stated: Mapping[str, Any],
    needs_parameters: bool,
) -> tuple[Reader, Any, AnyLoader | None]:
    """The data's reader, the model, and the loader that applies. `stated` is as for `load`."""
    options = Options(**stated)
    with located(f"model {source.name!r}" if is_keras_model(source) else str(source)):
        _require_applicable(options)
        compile = stated.get("compile", not needs_parameters)
        model = source if is_keras_model(source) else open_stored(Path(source), compile)
        signature, facts = _told(model)
        kept = facts.data_settings or {}
        loader = chosen = kept_loader(kept) if loader is None else loader
        encoding = encoding or kept.get("encoding")
        if options.normalize is not False and has_normalizer_layer(model):
            signature, facts = _normalized_inside(signature), replace(facts, takes_raw_data=True)
        is_trained = not lacks_training(model)
        if needs_parameters and not is_trained:
            raise ModelError(UNTRAINED, Remedy("set", "weights"))
        signature, facts = _with_colours(signature, facts, stated)
        choices = list(_layout_choices(signature, facts, loader, stated))
        if _AXES in choices:
            require_settled(choices)
        signature = _with_layout(signature, stated)
        facts = _with_options(facts, signature, options)
        kind = input_type(signature, facts)
        wanted = _model_input(signature, facts, kind, loader, options)
        reader, loader = reader_and_choices(loader, wanted, encoding, choices)
        is_open = options.normalize is None and not facts.takes_raw_data
        if is_open and is_trained and can_be_scaled(kind, loader):
            choices.append(unknown_scaling_choice(loader, _NO_NORMALIZER))
        require_settled(choices)
        assert reader is not None
        if options.normalize not in (None, True, False):
            model, signature, facts = _scaled(model, signature, facts, options.normalize)
        attach(model, signature, facts)
    return reader, model, chosen


def _require_applicable(options: Options) -> None:
    for field in fields(options):
        if field.name not in _APPLICABLE and getattr(options, field.name) != field.default:
            raise UnsupportedError(
                f"{field.name} applies only where a model is converted; leave it out, or give the "
                "model's source",
                Remedy("omit", field.name),
            )


def _told(model: Any) -> tuple[Signature, Facts]:
    if not getattr(model, "inputs", None):
        raise UnsupportedError("a pipeline needs a model that was built on a keras.Input")
    own = vars(model).setdefault(_OWN_FACTS, getattr(model, FACTS_ATTRIBUTE, ""))
    setattr(model, FACTS_ATTRIBUTE, own)
    signature = signature_of(model)
    if (count := len(signature.inputs_of("data"))) != 1:
        raise UnsupportedError(
            f"a pipeline feeds one input, but the model has {count}; call the model on each "
            "loader's `arrays`"
        )
    if signature.inputs_of("state"):
        raise UnsupportedError(
            "a pipeline carries no state; convert the model without --carry-state (carry_state=)"
        )
    return signature, facts_of(model)


def _layout_choices(
    signature: Signature, facts: Facts, loader: AnyLoader | None, stated: Mapping[str, Any]
) -> Iterator[Choice]:
    first = signature.inputs[0]
    has_layout = any(len(port.shape) > 2 for port in (first, *signature.outputs))
    if has_layout and not first.axes and "data_format" not in stated:
        yield _AXES
    # A function gives the colours as the model takes them.
    if not (facts.is_colour_order_known or callable(loader)):
        yield _COLOURS


def _with_colours(
    signature: Signature, facts: Facts, stated: Mapping[str, Any]
) -> tuple[Signature, Facts]:
    first, *others = signature.inputs
    may_be_colour = len(first.shape) == 4 and 3 in (first.shape[1], first.shape[3])
    is_known = facts.is_colour_order_known and bool(first.axes or not may_be_colour)
    if "swap_red_blue" not in stated:
        return signature, replace(facts, is_colour_order_known=is_known)
    swaps = bool(stated["swap_red_blue"])
    if is_known and swaps != first.swaps_red_blue:
        raise _settled("swap_red_blue")
    inputs = (replace(first, swaps_red_blue=swaps), *others)
    return replace(signature, inputs=inputs), replace(facts, is_colour_order_known=True)


def _settled(option: str) -> UnsupportedError:
    return UnsupportedError(
        f"this {option} contradicts the model, and the pipeline follows that; leave the option out",
        Remedy("omit", option),
    )


def _with_layout(signature: Signature, stated: Mapping[str, Any]) -> Signature:
    is_last = stated.get("data_format") == "channels_last"
    if signature.inputs[0].axes:
        if "data_format" in stated and is_last != bool(signature.channels_last):
            raise _settled("data_format")
        return signature

    def laid_out(port: Port) -> Port:
        rank = len(port.shape) - 1
        is_steps = port.role == "mask" or (port.index_limit and port.shape[1:] != (1,))
        names = axis_names(TensorType(port.shape[1:], indices="sequence" if is_steps else None))
        order = (*range(1, rank), 0) if is_last and rank else tuple(range(rank))
        axes, source_axes = ("batch", *(names[i] for i in order)), (0, *(i + 1 for i in order))
        return replace(port, axes=axes, source_axes=source_axes)

    inputs, outputs = (tuple(map(laid_out, x)) for x in (signature.inputs, signature.outputs))
    return Signature(inputs, outputs, is_last)


def _with_options(facts: Facts, signature: Signature, options: Options) -> Facts:
    port, normalize = signature.inputs[0], options.normalize
    if port.is_normalized_inside and normalize not in (None, True):
        raise UnsupportedError(
            "its normalizer is built in; leave out --normalizer or --no-normalize (normalize=)",
            Remedy("omit", "normalize"),
        )
    if normalize is True and not port.is_normalized_inside:
        raise ModelError(
            "it holds no normalizer; name a separate one with --normalizer (normalize=)",
            Remedy("set", "normalize"),
        )
    if facts.indices and port.axes[1:] == ("time",):
        facts = replace(facts, indices="sequence")
    if options.dl4j_version:
        facts = replace(facts, releases=release_names(options.dl4j_version))
    if names := getattr(normalize, "_columns", None):
        file, is_guessed = Path(names.file).name, names.is_charset_guessed
        facts = replace(
            facts,
            columns=names.names,
            columns_file=file,
            is_charset_guessed=is_guessed,
            are_columns_moved=names.are_moved,
        )
    return replace(facts, takes_raw_data=facts.takes_raw_data or normalize is not None)


def _model_input(
    signature: Signature, facts: Facts, kind: TensorType, loader: Any, options: Options
) -> ModelInput:
    port, reads_sentences = signature.inputs[0], isinstance(loader, Sentences)
    shape = (facts.sentence_shape if reads_sentences else None) or kind.shape
    if options.input_shapes is not None:
        shape = _narrowed(shape, options.input_shapes)
    told = ReportPort(
        port.name, port.served_name, shape, axis_names(kind), facts.image_shape, facts.fitting_sizes
    )
    columns = ColumnNames(
        facts.columns or (), facts.columns_file, facts.is_charset_guessed, facts.are_columns_moved
    )
    return ModelInput(
        told,
        holds_sentence=reads_sentences or facts.sentence_shape is not None,
        is_shape_stated=facts.is_shape_stated or options.input_shapes is not None,
        dtype="float64" if port.dtype == "float64" else "float32",
        releases=facts.releases,
        trained_columns=columns,
    )


def _narrowed(shape: Shape, stated: Any) -> Shape:
    shapes = list(stated.values() if isinstance(stated, Mapping) else stated)
    sizes = tuple(shapes[0] if len(shapes) == 1 and isinstance(shapes[0], list | tuple) else shapes)
    if (common := common_shape(shape, sizes)) is None:
        raise ShapeError(
            f"it takes {format_shape(shape)} in DL4J's order of axes, not {format_shape(sizes)}",
            Remedy("omit", "input_shapes"),
        )
    return common


def _scaled(
    model: Any, signature: Signature, facts: Facts, normalizer: Any
) -> tuple[Any, Signature, Facts]:
    is_double = signature.inputs[0].dtype == "float64"
    scalings, differ = scalings_by_release(normalizer, facts.releases, is_double)
    if differ:
        meanings = dict.fromkeys(facts.releases, "")
        require_settled([release_choice("how they apply this normalizer", meanings)])
    scaled = with_normalizer(model, signature, scalings)
    if lacks_training(model):
        facts = replace(facts, untrained_weights=weights_checksum(scaled))
    return scaled, _normalized_inside(signature), facts


def _normalized_inside(signature: Signature) -> Signature:
    first, *others = signature.inputs
    return replace(signature, inputs=(replace(first, is_normalized_inside=True), *others))
