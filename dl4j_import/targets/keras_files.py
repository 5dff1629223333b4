"""Keras's own files, which hold the model as it is: `.keras`, `.h5` and `.weights.h5`."""

from __future__ import annotations

import io
import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import keras

import dl4j_layers
from dl4j_converters.lowering.driver import deep_recursion
from dl4j_import.checking.runners import FunctionRunner, KerasRunner, Runner
from dl4j_import.models.facts import stated_facts
from dl4j_import.models.keras_sizes import stored_bytes, weights_within
from dl4j_import.models.refusals import CannotCheckError, summary
from dl4j_import.models.signature import Signature
from dl4j_import.pipeline import Pipeline, data_settings_of
from dl4j_import.targets.notes import (
    FACTS,
    SIGNATURE,
    Notes,
    add_to_hdf5,
    add_to_zip,
    signature_in_zip,
)
from dl4j_import.targets.target import Target, WriteOptions
from dl4j_import.targets.writer import Writer
from dl4j_layers.indices import checks_in, with_checks_as_layers
from dl4j_layers.inference import class_for
from dl4j_layers.keras_internals import all_layers

_PACKAGES = ("keras", "dl4j_layers")
# In layers. A file's own number is not known until it is open.
_DEEPEST = 2000


# HDF5 crashes the process when a write fails, so it writes to memory. Keras tells the format from
# `str` of its target.
class _WeightsBuffer(io.BytesIO):
    def __str__(self) -> str:
        return "model.weights.h5"


class _LegacyFile(h5py.File):
    def __str__(self) -> str:
        return "model.h5"


class KerasWriter(Writer):
    def __init__(self, target: Target, source: Any, path: Path, options: WriteOptions) -> None:
        if isinstance(source, Pipeline):
            options = replace(options, data_settings=data_settings_of(source))
        super().__init__(target, source, path, options)

    def write(self, draft: Path) -> None:
        with deep_recursion(len(self.model.layers)):
            self.model.save(draft)

    def notes(self) -> dict[str, str]:
        facts = stated_facts(self.model, tuple(self.labels))
        if facts and self.options.data_settings:
            facts["data_settings"] = self.options.data_settings
        return super().notes() | ({FACTS: json.dumps(facts)} if facts else {})

    def add_notes(self, draft: Path, notes: Notes) -> None:
        add_to_zip(draft, notes)

    def reopen(self, draft: Path) -> Runner:
        config = keras.saving.serialize_keras_object(self.model)
        config.pop("compile_config", None)
        classes = {type(layer) for layer in all_layers(self.model)}
        foreign = {cls.__name__: cls for cls in classes if not cls.__module__.startswith(_PACKAGES)}
        try:
            with deep_recursion(len(self.model.layers)), keras.saving.custom_object_scope(foreign):
                return KerasRunner(self.load(draft, config))
        except Exception as error:
            if foreign or _names_foreign_code(config):
                raise CannotCheckError(_why_closed(error)) from error
            raise

    def load(self, draft: Path, config: dict[str, Any]) -> keras.Model:
        return keras.saving.load_model(draft, compile=False, safe_mode=False)


class LegacyWriter(KerasWriter):
    def write(self, draft: Path) -> None:
        buffer = io.BytesIO()
        with deep_recursion(len(self.model.layers)), _LegacyFile(buffer, "w") as file:
            _for_legacy_format(self.model).save(file, include_optimizer=False)
            _name_our_model_class(file)
        draft.write_bytes(buffer.getbuffer())

    def add_notes(self, draft: Path, notes: Notes) -> None:
        add_to_hdf5(draft, notes)


class WeightsWriter(LegacyWriter):
    def write(self, draft: Path) -> None:
        buffer = _WeightsBuffer()
        with deep_recursion(len(self.model.layers)):
            self.model.save_weights(buffer)
        draft.write_bytes(buffer.getbuffer())

    def load(self, draft: Path, config: dict[str, Any]) -> keras.Model:
        model = keras.saving.deserialize_keras_object(config, safe_mode=False)
        model.load_weights(draft)
        return model


def open_keras(path: Path) -> Runner:
    """Opens a `.keras` or `.h5` file in Keras's safe mode."""
    with deep_recursion(_DEEPEST), weights_within(stored_bytes(path)):
        runner = KerasRunner(keras.saving.load_model(path, compile=False, safe_mode=True))
    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            stored = file.attrs.get(SIGNATURE)
    else:
        stored = signature_in_zip(path)
    return FunctionRunner(Signature.from_json(stored), runner.run) if stored else runner


def _why_closed(error: Exception) -> str:
    # At each level of nesting, Keras puts a whole configuration before the cause.
    cause = summary(Exception(str(error).rpartition("Exception encountered: ")[2]))
    if re.search("Could not (locate|interpret)|Unknown ", cause):
        return f"it opens only with your own code: {cause}"
    return (
        "Keras cannot open it again, even with your own code. Each layer of yours needs a "
        f"get_config, and also a from_config if it holds other layers. Keras says: {cause}"
    )


def advise_import(path: Path) -> list[str]:
    """Says so if a `.keras` file names one of our classes, as a layer or as a part of training."""
    with zipfile.ZipFile(path) as archive:
        needs_ours = b'"registered_name": "dl4j_layers>' in archive.read("config.json")
    return [f"to open {path}, run `import dl4j_layers` first"] if needs_ours else []


def _names_foreign_code(config: Any) -> bool:
    if isinstance(config, dict):
        if "class_name" in config and not str(config.get("module", "keras")).startswith(_PACKAGES):
            return True
        return config.get("class_name") == "__lambda__" or _names_foreign_code([*config.values()])
    return isinstance(config, list | tuple) and any(map(_names_foreign_code, config))


def _name_our_model_class(file: h5py.File) -> None:
    """Replaces the bare name of our model class with the registered one, which Keras looks up."""
    config = json.loads(file.attrs["model_config"])
    if config["class_name"] == dl4j_layers.InferenceModel.__name__:
        config["class_name"] = keras.saving.get_registered_name(dl4j_layers.InferenceModel)
        file.attrs["model_config"] = json.dumps(config)


def _for_legacy_format(model: keras.Model) -> Any:
    """Drops DL4J's training step and makes layers of index checks, which `.h5` cannot restore."""
    is_ours = isinstance(model, dl4j_layers.InferenceModel)
    if not (is_ours or (getattr(model, "inputs", None) and any(checks_in(model)))):
        return model
    return class_for(model)(*with_checks_as_layers(model), name=model.name)
