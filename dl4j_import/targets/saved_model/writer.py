"""TensorFlow's SavedModel."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras

from dl4j_converters.errors import ModelWarning
from dl4j_import.checking.read_back import Run
from dl4j_import.models import ports
from dl4j_import.models.stand_ins import for_any_cpu
from dl4j_import.targets.shipped import open_saved_model
from dl4j_import.targets.tracing.inference import Inference, require_portable
from dl4j_import.targets.tracing.loops import can_compile, compiled_loop
from dl4j_layers.keras_internals import all_layers

if TYPE_CHECKING:
    from dl4j_import.targets.saved_model.raw import RawSignature


def write(
    model: keras.Model,
    path: Path,
    fold: bool = True,
    raw: RawSignature | None = None,
    xla: bool = False,
) -> None:
    inference = Inference(model, _with_xla if xla else for_any_cpu, fold)
    signature = [ports.packed(model, inference.specs)]
    archive = keras.export.ExportArchive()
    for layer in inference.layers:
        archive.track(layer)

    def serve(inputs: Any) -> Any:
        return inference(inputs)

    def serve_by_name(inputs: Any) -> dict[str, Any]:
        return dict(zip(inference.output_names, keras.tree.flatten(serve(inputs)), strict=True))

    archive.add_endpoint("serving_default", serve_by_name, signature)
    require_portable(archive.add_endpoint("serve", serve, signature).get_concrete_function())
    if raw:
        if raw.resources is not None:
            archive.track(raw.resources)
        archive.add_endpoint(raw.name, raw.function(inference), [raw.spec])
    archive.write_out(str(path), verbose=False)


def _with_xla(layer: Any) -> dict[str, Any]:
    """Only the loops: elsewhere XLA drops assertions and clamps an embedding's indices."""
    return {"inner_loop": compiled_loop} if can_compile(layer) else for_any_cpu(layer)


def warn_if_nothing_compiles(model: keras.Model) -> None:
    if not any(map(can_compile, all_layers(model))):
        message = "--xla (xla=) changes nothing: the model has no LSTM, GRU or simple RNN layer"
        warnings.warn(message, ModelWarning, stacklevel=3)


def may_fold(model: keras.Model) -> bool:
    return any(isinstance(layer, keras.layers.BatchNormalization) for layer in model.layers)


def reopen(model: keras.Model, path: Path) -> Run:
    return open_saved_model(path).like(model)
