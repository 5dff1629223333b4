"""Keras's own files, which hold the model as it is: `.keras`, `.h5` and `.weights.h5`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import keras

import dl4j_layers
from dl4j_converters.lowering.driver import deep_recursion
from dl4j_import.exporters.checking import Run, outputs_of


def write(model: keras.Model, path: Path) -> None:
    with deep_recursion(len(model.layers)):
        if path.suffix == ".keras":
            model.save(path)
        elif path.name.endswith(".weights.h5"):
            model.save_weights(path)
        else:
            # The legacy format cannot bring DL4J's training step back.
            _without_training(model).save(str(path), include_optimizer=False)


def reopen(model: keras.Model, path: Path) -> Run:
    # The file has just been written from this model, so its classes and its code are trusted.
    classes = {type(layer).__name__: type(layer) for layer in model._flatten_layers()}
    own = {k: c for k, c in classes.items() if keras.saving.get_registered_name(c) == k}
    own = {k: c for k, c in own.items() if not c.__module__.startswith("keras.")}
    with deep_recursion(len(model.layers)), keras.saving.custom_object_scope(own):
        if path.name.endswith(".weights.h5"):
            config = keras.saving.serialize_keras_object(model)
            config.pop("compile_config", None)
            loaded = keras.saving.deserialize_keras_object(config, safe_mode=False)
            loaded.load_weights(path)
        else:
            loaded = keras.saving.load_model(path, compile=False, safe_mode=False)
    return partial(outputs_of, loaded)


def _without_training(model: keras.Model) -> Any:
    if not isinstance(model, dl4j_layers.TrainingModel):
        return model
    return keras.Model(model.input, model.output, name=model.name)
