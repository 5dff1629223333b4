"""Finds where each of a model's variables lies in a source's parameters, to write it back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray

from dl4j_converters.building import build
from dl4j_converters.errors import ExportError, ModelError
from dl4j_converters.fit.write_back import WITHOUT_LIKE
from dl4j_converters.formats.stored import StoredModel
from dl4j_converters.lowering.bindings import Binding
from dl4j_converters.lowering.origin import CHANNELS_LAST_SUFFIX, origin_of, variable_places
from dl4j_converters.network.naming import ROLE_SEPARATOR, safe_name, state_names
from dl4j_converters.network.parameters import layout
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.traversal import named_nodes
from dl4j_converters.nodes.initializers import WeightInitEmbedding
from dl4j_converters.options import Options


@dataclass(frozen=True)
class Rebinding:
    bindings: Sequence[Binding]
    # With these, the source gives a model of the same inputs and outputs.
    options: Options


def rebind(model: keras.Model, source: StoredModel) -> Rebinding:
    if origin := origin_of(model):
        bindings = _with_slots_of(source, origin.bindings)
        names = source.network.inputs
        own = [origin.types[name].shape for name in origin.network.inputs]
        shapes = dict(zip(names, own, strict=False))
        # An image's mask can have several shapes.
        shapes |= {f"{n}_mask": shape for n, shape in origin.mask_shapes.items() if len(shape) == 3}
        options = replace(
            _evident_options(model),
            input_shapes=shapes,
            data_format="channels_last" if origin.channels_last else "source",
            masks=list(origin.mask_shapes),
        )
        return Rebinding(bindings, options)
    # A model from a .keras file has no bindings, so they are taken from one built in the same way.
    for options in _ways_of_loading(model, source) if getattr(model, "inputs", None) else ():
        with suppress(ModelError):
            twin, _ = build(source, options)
            if _has_same_layout(twin, model) and (found := _through(twin, model)) is not None:
                return Rebinding(found, options)
    raise ExportError(
        f"the model's layers are not those that this file converts to; {WITHOUT_LIKE}"
    )


def bindings_for(model: keras.Model, source: StoredModel) -> Sequence[Binding]:
    return rebind(model, source).bindings


def has_tables_as_trained(model: keras.Model, source: StoredModel, flat: NDArray[Any]) -> bool:
    """Whether the model has the source's pretrained tables in the order of their training."""
    if origin := origin_of(model):
        nodes = named_nodes(origin.network, deep=True)
        return any(getattr(node, "keeps_rows", False) for _, node in nodes)
    # A .keras file does not say, but training leaves a table near its start.
    for slot in layout(source.network):
        if source.parameters is not None and isinstance(
            slot.parameter.initial, WeightInitEmbedding
        ):
            restored, table = slot.view(source.parameters), slot.view(flat)
            trained = restored.ravel("F").reshape(restored.shape)
            if np.linalg.norm(table - trained) < np.linalg.norm(table - restored):
                return True
    return False


def _evident_options(model: keras.Model) -> Options:
    """The options of `load` that show in the model's layers."""
    policies = {layer.dtype_policy.name for layer in model.layers if layer.weights}
    preferred = ("mixed_float16", "mixed_bfloat16", "float64", "float32")
    recurrent = [layer.name for layer in model.layers if hasattr(layer, "cell")]
    return Options(
        normalize=False,
        carry_state=bool(state_names([x.name for x in model.inputs], recurrent)),
        swap_red_blue=any(x.name.endswith(f"{ROLE_SEPARATOR}swap") for x in model.layers),
        dtype_policy=next((name for name in preferred if name in policies), None),
    )


def _with_slots_of(source: StoredModel, bindings: Sequence[Binding]) -> list[Binding]:
    used = (slot for slot in layout(source.network) if slot.parameter.used)
    slots = {(slot.vertex, slot.offset, slot.parameter.shape): slot for slot in used}
    keys = [(b.slot.vertex, b.slot.offset, b.slot.parameter.shape) for b in bindings]
    if slots.keys() != set(keys):
        raise ExportError("the model was loaded from a network with other parameters")
    return [replace(binding, slot=slots[key]) for binding, key in zip(bindings, keys, strict=True)]


def _ways_of_loading(model: keras.Model, source: StoredModel) -> Iterator[Options]:
    """The first is the one that the model's name records.

    The other is for a model that was renamed, or saved before names recorded the layout.
    """
    names = source.network.inputs
    shapes = [x.shape[1:] for x in model.inputs[: len(names)]]
    others = {x.name for x in model.inputs[len(names) :]}
    masks = [name for name in names if f"{safe_name(name)}_mask" in others]
    as_source = replace(_evident_options(model), input_shapes=shapes, masks=masks)
    known = infer_types(source.network).known
    moved = [
        shape if name in known and known[name].channels_last else shape[-1:] + shape[:-1]
        for name, shape in zip(names, shapes, strict=False)
    ]
    channels_last = replace(as_source, input_shapes=moved, data_format="channels_last")
    is_marked = model.name.endswith(CHANNELS_LAST_SUFFIX)
    yield from (channels_last, as_source) if is_marked else (as_source, channels_last)


def _has_same_layout(twin: keras.Model, model: keras.Model) -> bool:
    def transposes(each: keras.Model) -> int:
        return sum(isinstance(layer, keras.layers.Permute) for layer in each.layers)

    return transposes(twin) == transposes(model)


def _through(twin: Any, model: Any) -> list[Binding] | None:
    """The twin's bindings for the same variables of `model`, or None if the two differ."""
    origin, places = origin_of(twin), variable_places(twin)
    theirs = {layer.name: layer.weights for layer in model.layers}
    bindings = []
    for binding in origin.bindings if origin else ():
        if place := places.get(id(binding.variable)):
            variable = next(iter(theirs.get(place[0], [])[place[1] :]), None)
            if variable is None or variable.shape != binding.variable.shape:
                return None
            bindings.append(replace(binding, variable=variable))
    return bindings
