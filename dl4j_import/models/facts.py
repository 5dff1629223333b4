"""What a pipeline needs to know of a model's source, in a form that outlives that source."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from dl4j_converters.errors import FileFormatError
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.image_sizes import fitting_sizes, unflattened_shape
from dl4j_converters.lowering.origin import Origin, origin_of
from dl4j_converters.masks import masked_inputs, with_word_size
from dl4j_converters.network.shapes import Types
from dl4j_converters.network.traversal import holds, walk
from dl4j_converters.network.types import Shape, TensorType
from dl4j_converters.nodes.activations import ActivationSigmoid, ActivationSoftmax
from dl4j_converters.nodes.outputs import Yolo2OutputLayer
from dl4j_converters.nodes.pooling import GlobalPoolingLayer
from dl4j_import.models.lineage import is_untrained, lineage_of
from dl4j_import.models.signature import FACTS_ATTRIBUTE, Port, Signature, signature_of

# The attribute for the labels that were exported with a model that has no facts.
FOREIGN_LABELS = "_dl4j_labels"


@dataclass(frozen=True)
class Facts:
    """About the first input and output. Files store these fields, so none may be renamed."""

    # The DL4J releases that can have run the model. Empty for BigDL.
    releases: tuple[str, ...] = tuple(RELEASES)
    # Whether the model takes raw data: it holds its normalizer, or none was used.
    takes_raw_data: bool = False
    # The names of the features that the normalizer was fitted on, and that file's name.
    columns: tuple[str, ...] | None = None
    columns_file: str = ""
    is_charset_guessed: bool = False
    # Whether the normalizer took them in another order than that file has.
    are_columns_moved: bool = False
    # False for a foreign model that a function has fed, of which nobody has stated this.
    is_colour_order_known: bool = True
    # As in `TensorType`.
    indices: str | None = None
    # Whether the user has said that the sizes which are still open do vary.
    is_shape_stated: bool = False
    # As in a report's port.
    image_shape: Shape | None = None
    fitting_sizes: Mapping[str, tuple[int, ...]] | None = None
    # The input's shape if it is given a sentence. None if it cannot hold one.
    sentence_shape: Shape | None = None
    has_global_pooling: bool = False
    # "sigmoid" or "softmax", if the output is that of either.
    activation: str | None = None
    # A detector's number of anchor boxes. 0 for any other model.
    anchors: int = 0
    labels: tuple[str, ...] | None = None
    # The checksum of weights that were only drawn at random.
    untrained_weights: int | None = None
    # The loader, charset and thresholds that were stated. Only a Keras file keeps them.
    data_settings: Mapping[str, Any] | None = None


def facts_of(model: Any) -> Facts:
    """Those that the model was given, or else its source's, or else what its layers show."""
    if text := getattr(model, FACTS_ATTRIBUTE, None):
        return parsed_facts(text)
    if not (origin := origin_of(model)):
        return inferred_facts(model, signature_of(model))
    # The search for the sizes that fit is slow in a large network.
    if not hasattr(model, "_dl4j_recorded_facts"):
        model._dl4j_recorded_facts = _recorded(model, origin)
    facts: Facts = model._dl4j_recorded_facts
    return facts


def stated_facts(model: Any, labels: tuple[str, ...] | None = None) -> dict[str, Any] | None:
    """What a file or generated source keeps, as plain data. None where nothing is known."""
    if not (origin_of(model) or getattr(model, FACTS_ATTRIBUTE, None)):
        return None
    facts = facts_of(model)
    checksum = weights_checksum(model) if lacks_training(model) else None
    facts = replace(facts, labels=labels or facts.labels, untrained_weights=checksum)
    return _plain(signature_of(model), facts)


def attach(model: Any, signature: Signature, facts: Facts) -> None:
    setattr(model, FACTS_ATTRIBUTE, json.dumps(_plain(signature, facts)))


def lacks_training(model: Any) -> bool:
    """Whether the weights are still those drawn at random, here or before the model was stored."""
    text = getattr(model, FACTS_ATTRIBUTE, None)
    drawn = parsed_facts(text).untrained_weights if text else None
    return is_untrained(model) or (drawn is not None and drawn == weights_checksum(model))


def weights_checksum(model: Any) -> int:
    """A sum, since generated source may make the layers in another order."""
    return sum(zlib.crc32(w.numpy().tobytes()) for layer in model.layers for w in layer.weights)


def input_type(signature: Signature, facts: Facts) -> TensorType:
    """That of the first input, in DL4J's order of axes."""
    port = signature.inputs[0]
    order = [port.source_axes.index(axis) for axis in range(1, len(port.shape))]
    is_last = len(order) > 1 and port.axes[order[-1]] in ("features", "channels")
    indices: Any = facts.indices
    return TensorType(tuple(port.shape[axis] for axis in order), is_last, indices=indices)


def _recorded(model: Any, origin: Origin) -> Facts:
    network, lineage = origin.network, lineage_of(model)
    name, types = network.inputs[0], Types(dict(origin.types), ())
    last = network.vertices.get(network.outputs[0])
    nodes = list(walk(last)) if last else []
    activations = {"sigmoid": ActivationSigmoid, "softmax": ActivationSoftmax}
    holds_sentence = name in masked_inputs(network, types, True)
    facts = Facts(
        releases=(),
        takes_raw_data=0 in origin.input_scalings,
        indices=origin.types[name].indices,
        image_shape=unflattened_shape(network, types, name),
        fitting_sizes=fitting_sizes(network, types, name),
        sentence_shape=with_word_size(network, types, name) if holds_sentence else None,
        has_global_pooling=any(holds(x, GlobalPoolingLayer) for x in network.vertices.values()),
        activation=next((k for k, cls in activations.items() if last and holds(last, cls)), None),
        anchors=next((len(x.priors) for x in nodes if isinstance(x, Yolo2OutputLayer)), 0),
    )
    if lineage is None:
        return facts
    columns = lineage.trained_columns
    return replace(
        facts,
        releases=lineage.candidate_releases,
        takes_raw_data=lineage.takes_raw_data,
        is_shape_stated=lineage.is_shape_stated,
        columns=columns.names if columns else None,
        columns_file=Path(columns.file).name if columns else "",
        is_charset_guessed=bool(columns and columns.is_charset_guessed),
        are_columns_moved=bool(columns and columns.are_moved),
    )


def inferred_facts(model: Any, signature: Signature) -> Facts:
    """What the layers and the signature show, of a model that was stored without its facts."""
    import keras

    from dl4j_layers.keras_internals import all_layers, calls_last_to_first, functional

    port, layers = signature.inputs[0], list(all_layers(model))
    moving = (keras.layers.Permute, keras.layers.Reshape, keras.layers.Identity)
    last, tensor = None, model.outputs[0]
    for call in calls_last_to_first(functional(model)):
        if any(each is tensor for each in call.outputs):
            last = call.operation
            tensor = call.input_tensors[0] if isinstance(last, moving) else None
    last = getattr(last, "layer", last)
    activation = getattr(getattr(last, "activation", None), "__name__", type(last).__name__.lower())
    # Generated source has a class of its own with this name.
    detectors = [each for each in layers if type(each).__name__ == "YoloActivation"]
    return Facts(
        takes_raw_data=port.is_normalized_inside,
        indices=("sequence" if "time" in port.axes else "single") if port.index_limit else None,
        has_global_pooling=any("Global" in type(each).__name__ for each in layers),
        activation=activation if activation in ("sigmoid", "softmax") else None,
        anchors=len(detectors[0].priors) if detectors else 0,
        labels=tuple(getattr(model, FOREIGN_LABELS, ())) or None,
    )


def _plain(signature: Signature, facts: Facts) -> dict[str, Any]:
    """Without what is the default, and without what the model's tensors tell."""

    def changed(value: Port | Facts) -> dict[str, Any]:
        kept = (x for x in fields(value) if x.compare and x.name not in ("shape", "dtype"))
        return {x.name: getattr(value, x.name) for x in kept if getattr(value, x.name) != x.default}

    ports = {key: list(map(changed, getattr(signature, key))) for key in ("inputs", "outputs")}
    # The default grows with each release of DL4J, so the list is always written.
    told = {"channels_last": signature.channels_last, "releases": facts.releases}
    return dict(json.loads(json.dumps(ports | told | changed(facts))))


def parsed_facts(text: str) -> Facts:
    """Skips the keys that a later release has added."""

    def frozen(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: frozen(each) for key, each in value.items()}
        return tuple(value) if isinstance(value, list) else value

    try:
        stored = frozen(json.loads(text))
        if not isinstance(dict(stored).get("data_settings", {}), dict):
            raise TypeError("the settings for its data are no table")
        return Facts(**{x.name: stored[x.name] for x in fields(Facts) if x.name in stored})
    except (ValueError, TypeError) as error:
        raise FileFormatError(f"its facts are damaged ({error}); convert it again") from error
