"""A Keras model or file in its source's place: what it kept, and what the user adds to that."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from dl4j_converters.containers.entries import loose_file, source_name
from dl4j_converters.errors import ModelError, Remedy, ShapeError, UnsupportedError, located, warn
from dl4j_converters.formats.dl4j import extras
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.dl4j.normalizer_choice import as_release, normalizer_doubts
from dl4j_converters.network.scaling import Scaling
from dl4j_converters.normalizers.serializer import Scalings
from dl4j_converters.normalizers.stated import Normalizer, as_scalings, is_fitted_standardizer
from dl4j_import.models.facts import (
    FOREIGN_LABELS,
    attach,
    inferred_facts,
    parsed_facts,
    weights_checksum,
)
from dl4j_import.models.keras_sizes import stored_bytes
from dl4j_import.models.keras_sources import load_compiled, load_uncompiled
from dl4j_import.models.lineage import is_untrained, note_untrained
from dl4j_import.models.signature import FACTS_ATTRIBUTE, Port, Signature, packed


def open_stored(path: Path, compile: bool) -> Any:
    """Opens a `.keras` or `.h5` file, and gives the model what the file notes about it."""
    model, reason = load_compiled(path) if compile else (load_uncompiled(path), None)
    if reason:
        warn([f"the model is not compiled: {reason}"])
    notes = _notes_in(path)
    if "untrained" in notes:
        note_untrained(model)
    if "facts" in notes:
        setattr(model, FACTS_ATTRIBUTE, notes["facts"])
    elif "signature" in notes:
        signature = Signature.from_json(notes["signature"])
        # That of a foreign model was only inferred.
        if all(port.axes for port in (*signature.inputs, *signature.outputs)):
            drawn = weights_checksum(model) if is_untrained(model) else None
            facts = replace(inferred_facts(model, signature), labels=notes.get("labels"))
            attach(model, signature, replace(facts, untrained_weights=drawn))
    if "labels" in notes and not hasattr(model, FACTS_ATTRIBUTE):
        setattr(model, FOREIGN_LABELS, notes["labels"])
    return model


def takes_sequences(path: Path) -> bool:
    """Whether a file notes so. This needs no Keras, and leaves a bad file to `open_stored`."""
    with suppress(ModelError, OSError, KeyError, zipfile.BadZipFile):
        stored_bytes(path)
        return "time" in Signature.from_json(_notes_in(path)["signature"]).inputs[0].axes
    return False


def data_settings_in(path: Path) -> Mapping[str, Any]:
    """Those that a file keeps. As above, a bad file is left to `open_stored`."""
    with suppress(ModelError, OSError, KeyError, zipfile.BadZipFile):
        stored_bytes(path)
        return parsed_facts(_notes_in(path)["facts"]).data_settings or {}
    return {}


def _notes_in(path: Path) -> dict[str, Any]:
    import h5py

    notes: dict[str, Any]
    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            notes = dict(file.attrs)
        return notes | ({"labels": tuple(json.loads(notes["labels"]))} if "labels" in notes else {})
    with zipfile.ZipFile(path) as archive:
        names = {"facts.json", "signature.json", "labels.txt", "untrained.txt"}
        found = names.intersection(archive.namelist())
        notes = {Path(name).stem: archive.read(name).decode(errors="replace") for name in found}
    return notes | (
        {"labels": tuple(notes["labels"].split("\n")[:-1])} if "labels" in notes else {}
    )


def scalings_by_release(
    stated: Any, releases: tuple[str, ...], is_float64: bool
) -> tuple[Scalings, bool]:
    """A normalizer as the last of `releases` applies it, and whether the others differ."""
    indices = [release_index(each) for each in releases]
    last = indices[-1] if indices else None
    with located(source_name(stated)):
        if not isinstance(stated, Normalizer):
            scalings = extras.normalizer_in(loose_file(stated))
        elif last is not None and last < release_index("0.7.0") and is_fitted_standardizer(stated):
            raise UnsupportedError(
                f"a standardizer cannot be fitted for DL4J {releases[-1]}, whose deviation depends "
                "on how Java batched the data; give the files that Java saved",
                Remedy("set", "normalize"),
            )
        else:
            fitted = stated._in_float64 if is_float64 and stated._in_float64 else stated
            scalings = as_scalings(fitted, last is not None and last <= release_index("0.7.1"))
    return as_release(scalings, last), any(normalizer_doubts(scalings, indices))


def has_normalizer_layer(model: Any) -> bool:
    """Keras's own `save` drops a model's facts, but keeps the name of this layer."""
    return any(layer.name == _normalizer_name(model) for layer in model.layers)


def _normalizer_name(model: Any) -> str:
    """As `load` names the layer that scales the first input."""
    return f"{model.inputs[0].name}--normalize"


def with_normalizer(model: Any, signature: Signature, scalings: Scalings) -> Any:
    """A model that scales its input, runs `model`, and scales its first output back."""
    import keras

    first = signature.inputs[0]
    inputs = [keras.Input(batch_shape=x.shape, dtype=x.dtype, name=x.name) for x in model.inputs]
    scaled = inputs[0]
    if 0 in scalings.inputs:
        scaled = _affine(scalings.inputs[0], first, undo=False, name=_normalizer_name(model))(
            scaled
        )
    if len(inputs) > 1 and len(first.shape) == 3:
        # DL4J's normalizers leave padding at 0.
        mask = keras.ops.expand_dims(inputs[1], 3 - first.axes.index("time"))
        scaled = scaled * keras.ops.cast(mask, scaled.dtype)
    outputs = keras.tree.flatten(model(packed(model, [scaled, *inputs[1:]])))
    for index, scaling in scalings.outputs.items():
        outputs[index] = _affine(scaling, signature.outputs[index], undo=True)(outputs[index])
    inputs, outputs = (each if len(each) > 1 else each[0] for each in (inputs, outputs))
    return keras.Model(inputs, outputs, name=f"scaled_{model.name}")


def _affine(scaling: Scaling, port: Port, undo: bool, name: str | None = None) -> Any:
    import dl4j_layers

    center, spread, axis = scaling.center, scaling.spread, port.source_axes.index(1)
    if center.ndim and port.shape[axis] not in (None, center.size):
        raise ShapeError(
            f"the normalizer has statistics for {center.size} features, but {port.name!r} has "
            f"{port.shape[axis]}"
        )
    if center.ndim and port.swaps_red_blue:
        center, spread = center[::-1], spread[::-1]
    floor, options = scaling.floor, {"dtype": port.dtype, "name": name}
    if undo:
        return dl4j_layers.Affine(floor, spread.tolist(), center.tolist(), axis, **options)
    return dl4j_layers.Affine(center.tolist(), (1 / spread).tolist(), floor, axis, **options)
