"""Keeps a model and its normalizer together when `save` writes a zip."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any

import keras
import numpy as np

from dl4j_converters.errors import ExportError, ModelError
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.writing.normalizer_entry import NORMALIZER, for_release
from dl4j_converters.lifting.driver import Lifted
from dl4j_converters.lowering.origin import origin_of
from dl4j_converters.network.naming import ROLE_SEPARATOR
from dl4j_converters.normalizers.serializer import read_normalizer
from dl4j_import.models.lineage import lineage_of, normalizer_entries
from dl4j_import.models.signature import signature_of
from dl4j_layers.stand_ins import standing_in


def normalizing_layers(model: keras.Model) -> list[Any]:
    """The layers that `load` made of a normalizer. Their names tell, also after reopening."""
    pattern = re.compile(rf"{ROLE_SEPARATOR}(de)?normalize(_\d+)?$")
    return [layer for layer in model.layers if pattern.search(layer.name)]


def without_normalizers(models: Sequence[keras.Model]) -> AbstractContextManager[None]:
    """Inside the block, the models take normalized inputs and give normalized outputs."""
    scaling = {id(layer) for model in models for layer in normalizing_layers(model)}
    # A normalizer also sets the padding of a masked sequence back to zero.
    masking = {f"{x.name}{ROLE_SEPARATOR}masked" for model in models for x in model.inputs}

    def first_input(layer: Any, inputs: Any, **_: Any) -> Any:
        return keras.tree.flatten(inputs)[0]

    def stand_ins(layer: Any) -> dict[str, Any]:
        return {"call": first_input} if id(layer) in scaling or layer.name in masking else {}

    return standing_in(models, stand_ins)


def require_same_normalizer(model: keras.Model, twin: keras.Model, source: Dl4jModel) -> None:
    """Refuses a `like` that holds another normalizer than the model's.

    Where it holds none, the application scales its inputs itself, and goes on doing so.
    """
    lineage = lineage_of(model)
    if normalizing_layers(model):
        is_same = not normalizing_layers(twin) or _scale_alike(model, twin)
    elif lineage and lineage.normalizer_entries:
        is_same = lineage.normalizer_entries == normalizer_entries(source)
    else:
        is_same = True
    if not is_same:
        raise ExportError(
            "its normalizer is not the one that the model was loaded with. Pass the zip that holds "
            "that one as `like`, or call `save` without `like`"
        )


def _scale_alike(model: keras.Model, twin: keras.Model) -> bool:
    def constants(each: keras.Model) -> list[Any]:
        layers = sorted(normalizing_layers(each), key=lambda layer: layer.name)
        values = keras.tree.flatten([dict(x.get_config(), trainable=True) for x in layers])
        return [value for value in values if isinstance(value, int | float)]

    ours, theirs = constants(model), constants(twin)
    return len(ours) == len(theirs) and np.allclose(ours, theirs, 1e-6, 0, equal_nan=True)


def normalizer_entry(model: keras.Model, lifted: Lifted, release: str) -> dict[str, bytes]:
    """The source's normalizer as an entry for a new zip, unless the model has one built in."""
    lineage, origin = lineage_of(model), origin_of(model)
    if not (lineage and origin and lineage.normalizer_entries) or lineage.has_normalizer:
        return {}
    entries, scalings = dict(lineage.normalizer_entries), None
    with suppress(ModelError):
        scalings = read_normalizer(entries.get(NORMALIZER, b"")).scalings
    is_by_feature = scalings is None or any(each.center.ndim for each in scalings)
    signature = signature_of(model)
    ports = (*signature.inputs, *signature.outputs)
    orders = (*lifted.input_orders, *lifted.output_orders)
    moves_axes = any(
        port.source_axes[order[0] + 1] != 1
        for port, order in zip(ports, orders, strict=True)
        if port.role == "data" and order
    )
    if is_by_feature and (moves_axes or lineage.swaps_red_blue):
        raise ExportError(
            "the source's normalizer would not fit the new zip, whose features are in another "
            "order; load the model with normalize=True, so that it becomes part of the network"
        )
    read_as = release_index(origin.release or release)
    if NORMALIZER in entries:
        entries[NORMALIZER] = for_release(entries[NORMALIZER], read_as, release_index(release))
    return entries
