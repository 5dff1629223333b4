"""TensorFlow's SavedModel."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import keras

from dl4j_import.exporters import ports
from dl4j_import.exporters.inference import Inference, require_portable
from dl4j_import.exporters.portable_methods import for_any_cpu
from dl4j_import.exporters.read_back import Run
from dl4j_import.exporters.shipped import open_saved_model


def write(model: keras.Model, path: Path, fold: bool = True) -> None:
    inference = Inference(model, for_any_cpu, fold)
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
    archive.write_out(str(path), verbose=False)


def may_fold(model: keras.Model) -> bool:
    return any(isinstance(layer, keras.layers.BatchNormalization) for layer in model.layers)


def reopen(model: keras.Model, path: Path) -> Run:
    return open_saved_model(path).like(model)
