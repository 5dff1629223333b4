"""`save`: a trained Keras model as a DL4J zip."""

from __future__ import annotations

import io
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dl4j_converters.building import build
from dl4j_converters.containers.atomic import staged
from dl4j_converters.containers.entries import FileSource
from dl4j_converters.errors import ExportError, ModelError, located
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.writing.like_source import write_like
from dl4j_converters.formats.interface import Source
from dl4j_converters.formats.table import dl4j_files, read_dl4j
from dl4j_converters.network.parameters import layout
from dl4j_converters.options import DataFormat, Options
from dl4j_import.api import warn

if TYPE_CHECKING:
    import keras


def save(
    model: keras.Model,
    path: str | os.PathLike[str],
    *,
    like: Source,
    weights: FileSource | None = None,
    dl4j_version: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write `model`'s weights, updater state and counters as a DL4J zip in the dialect of `like`.

    `like`, `weights` and `dl4j_version` are what the model was loaded from. `path` may be `like`
    itself, if that is the model's own zip; any other existing file needs `overwrite`.
    """
    from dl4j_converters.fit.write_back import harvest
    from dl4j_converters.lowering.origin import origin_of

    if isinstance(like, io.IOBase):
        # `load` has usually read it to its end.
        like.seek(0)
        like = like.read()
    origin, target = origin_of(model), Path(path)
    release = dl4j_version or (origin.release if origin else None)
    # A pretrained table is always written in the order in which Java restores it.
    source = read_dl4j(
        like,
        weights=weights,
        dl4j_version=release,
        with_state=True,
        pretrained_embeddings="as_restored",
    )
    is_source = isinstance(like, str | os.PathLike) and target.is_file() and target.samefile(like)
    with located(source.name):
        progress, warnings = harvest(model, _bindings(model, source), source)
    with staged(target, overwrite or is_source) as fresh, dl4j_files(like) as container:
        if is_source and container.is_part and not overwrite:
            raise ExportError(
                f"{target} holds more than the model, and the rest would be lost; choose another "
                "path, or pass overwrite=True"
            )
        entries = {**container.entries, **(container.deeper if is_source else {})}
        write_like(fresh, source, entries, progress)
        if "preprocessor.bin" in container.entries:
            warnings.append("preprocessor.bin, a Java-serialized object, is copied over unopened")
    warn(warnings)


def _bindings(model: keras.Model, source: Dl4jModel) -> Any:
    from dl4j_converters.fit.write_back import bindings_through
    from dl4j_converters.lowering.origin import origin_of

    if origin := origin_of(model):
        slots = {
            (slot.vertex, slot.offset, slot.parameter.shape): slot
            for slot in layout(source.network)
            if slot.parameter.used
        }
        keys = [(b.slot.vertex, b.slot.offset, b.slot.parameter.shape) for b in origin.bindings]
        if slots.keys() == set(keys):
            pairs = zip(origin.bindings, keys, strict=True)
            return tuple(replace(binding, slot=slots[key]) for binding, key in pairs)
        raise ExportError("the model was loaded from a network with other parameters")
    # A model from a .keras file has no bindings, so they are taken from one built in the same way.
    count = len(source.network.inputs)
    shapes = [x.shape[1:] for x in model.inputs[:count]]
    masks = [
        n for n in source.network.inputs if any(x.name == f"{n}_mask" for x in model.inputs[count:])
    ]
    ways: tuple[tuple[DataFormat, Any], ...] = (
        ("source", shapes),
        ("channels_last", None),
        ("channels_last", [s[-1:] + s[:-1] for s in shapes]),
    )
    for data_format, given in ways:
        with suppress(ModelError):
            twin, _ = build(
                source,
                Options(input_shapes=given, data_format=data_format, masks=masks, normalize=False),
            )
            fits = [x.shape[1:] for x in twin.inputs[:count]] == shapes
            transposes = {layer.name for layer in twin.layers if type(layer).__name__ == "Permute"}
            ours = {layer.name for layer in model.layers if type(layer).__name__ == "Permute"}
            if (
                fits
                and len(transposes) == len(ours)
                and (bindings := bindings_through(twin, model)) is not None
            ):
                return bindings
    raise ExportError("the model's layers are not those that this file converts to")
