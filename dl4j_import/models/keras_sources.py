"""Keras models as sources: recognising them without Keras, and opening their files."""

from __future__ import annotations

import json
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dl4j_converters.errors import FileFormatError, ModelError, UnsupportedError, first_few
from dl4j_converters.formats.dl4j.entry_names import UNTRAINED
from dl4j_import.models.keras_sizes import (
    require_tensors_within_limits,
    stored_bytes,
    weights_within,
)
from dl4j_import.models.lineage import note_untrained
from dl4j_import.models.refusals import summary

if TYPE_CHECKING:
    import keras

_SUFFIXES = (".keras", ".h5", ".hdf5")
_WEIGHTS = "model.weights.h5"
_FROM_KERAS_2 = (
    'To move it by hand, run numpy.savez("weights.npz", *model.get_weights()) in Keras 2. Build '
    "the same model from Keras 3's layers and keras.ops, with keras.ops.clip(0.2 * x + 0.5, 0, 1) "
    'for hard_sigmoid. Call model.set_weights(list(numpy.load("weights.npz").values())), and pass '
    "the model to dl4j_import.save"
)
_IN_PYTHON = "open it in Python with custom_objects, and pass the model to dl4j_import.save"


@dataclass(frozen=True)
class _KerasFile:
    path: Path
    is_hdf5: bool
    version: str
    backend: str
    configuration: str | bytes
    # The same, parsed, without how it was compiled.
    tree: Mapping[str, Any]
    compiled: Any
    # Whether `export` marked it so. Keras drops the mark when it saves the model again.
    is_untrained: bool
    stored_bytes: int


def is_keras_file(source: Any) -> bool:
    is_path = isinstance(source, str | os.PathLike)
    return is_path and Path(source).suffix.lower() in _SUFFIXES and Path(source).is_file()


def is_keras_model(source: Any) -> bool:
    return isinstance(source, getattr(sys.modules.get("keras"), "Model", ()))


def load_uncompiled(path: str | os.PathLike[str]) -> keras.Model:
    """Opens the file without running any code that it holds."""
    model = _loaded(_inspected(Path(path)))
    require_tensors_within_limits(model)
    return model


def load_compiled(path: str | os.PathLike[str]) -> tuple[keras.Model, str | None]:
    """The model and, if the file's training settings cannot be read, the reason."""
    file = _inspected(Path(path))
    model, reason = _with_training(file)
    require_tensors_within_limits(model)
    if file.is_untrained:
        note_untrained(model)
    return model, reason


def _with_training(file: _KerasFile) -> tuple[keras.Model, str | None]:
    if not file.compiled:
        return _loaded(file), None
    if file.is_hdf5 or not file.version.startswith("3"):
        reason = "the settings are read only from a .keras file of Keras 3"
        return _loaded(file), reason
    try:
        with weights_within(file.stored_bytes):
            return _loaded_by_keras(file, compiled=True), None
    except Exception as error:
        failure = f"Keras cannot restore the settings: {summary(error)}"
    named = [
        f"its {part} {name!r}"
        for part, tree in file.compiled.items()
        for _, name in _own_code(tree, part)
    ]
    return _loaded(file), f"the file lacks the code of {first_few(named)}" if named else failure


def _inspected(path: Path) -> _KerasFile:
    import h5py

    try:
        size = stored_bytes(path)
        if h5py.is_hdf5(path):
            with h5py.File(path) as file:
                facts = {
                    k: v.decode() if isinstance(v, bytes) else v for k, v in file.attrs.items()
                }
            return _inspected_hdf5(path, facts, size)
        with zipfile.ZipFile(path) as archive:
            text, facts = archive.read("config.json"), json.loads(archive.read("metadata.json"))
            is_untrained = UNTRAINED in archive.namelist()
        tree = json.loads(text)
        compiled = tree.pop("compile_config", None)
        version = facts["keras_version"]
        return _KerasFile(path, False, version, "", text, tree, compiled, is_untrained, size)
    except KeyError as error:
        raise FileFormatError(f"it is no model that Keras saved: {error.args[0]}") from error
    except PermissionError as error:
        raise FileFormatError(f"cannot open it: {error.strerror}") from error
    except (OSError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise _damaged(error) from error


def _inspected_hdf5(path: Path, facts: Mapping[str, Any], size: int) -> _KerasFile:
    if "model_config" not in facts:
        raise FileFormatError(
            "it holds at most weights, and no layers. Build the model in Keras, call its "
            "load_weights with this file, and then its save"
        )
    text, version = facts["model_config"], facts.get("keras_version", "1")
    backend, compiled = facts.get("backend", ""), facts.get("training_config")
    tree, is_untrained = json.loads(text), "untrained" in facts
    return _KerasFile(path, True, version, backend, text, tree, compiled, is_untrained, size)


def _damaged(cause: object) -> FileFormatError:
    return FileFormatError(
        f"it is cut short, damaged or no Keras file ({cause}); copy or save it again"
    )


def _loaded(file: _KerasFile) -> keras.Model:
    with weights_within(file.stored_bytes):
        return _loaded_or_refused(file)


def _loaded_or_refused(file: _KerasFile) -> keras.Model:
    is_old = file.version.startswith(("1", "2"))
    try:
        return _rebuilt(file) if is_old else _loaded_by_keras(file, compiled=False)
    except Exception as error:
        # Keras raises errors of many classes.
        _check_entries(file)
        if is_old:
            raise UnsupportedError(
                f"Keras {file.version} wrote it, and this model cannot be rebuilt as Keras 2 "
                f"computed it: {summary(error).rstrip('.')}. {_FROM_KERAS_2}"
            ) from error
        if isinstance(error, ModelError):
            raise
        raise _refusal(file, summary(error)) from error


def _rebuilt(file: _KerasFile) -> keras.Model:
    from dl4j_converters.lifting.keras2 import rebuilt

    if file.version.startswith("1"):
        raise UnsupportedError("its layers are those of Keras 1, so first open it in Keras 2")
    if file.backend == "theano" and "Conv" in json.dumps(file.tree):
        raise UnsupportedError("Theano's kernels are mirrored, so flip their spatial axes")
    if file.is_hdf5:
        return rebuilt(file.configuration, file.path, is_whole_model=True)
    with zipfile.ZipFile(file.path) as archive, tempfile.TemporaryDirectory() as folder:
        weights = Path(archive.extract(_WEIGHTS, folder))
        return rebuilt(file.configuration, weights, is_whole_model=False)


def _loaded_by_keras(file: _KerasFile, compiled: bool) -> keras.Model:
    import keras

    import dl4j_layers  # noqa: F401  (registers its classes)

    if file.is_hdf5:
        _check_hdf5_layers(file)
    with _named(file.path, ".h5" if file.is_hdf5 else ".keras") as path:
        return keras.saving.load_model(path, compile=compiled, safe_mode=True)


def _check_hdf5_layers(file: _KerasFile) -> None:
    for spec in _specs(file.tree):
        if spec["class_name"] == "Lambda":
            # Older releases of Keras would run its code, even in safe mode.
            raise _refusal(file, "")
        axis = spec["config"].get("axis", -1)
        axes = axis.get("items") if isinstance(axis, dict) else axis
        if not isinstance(axes, int) and len(axes or ()) != 1:
            raise UnsupportedError(
                f"Keras forgets the axis of layer {spec['config'].get('name')!r} when it opens an "
                ".h5 file. Build the model again, call its load_weights with this file, and save "
                "it as .keras"
            )


@contextmanager
def _named(path: Path, suffix: str) -> Iterator[Path]:
    """Keras tells a file's format by its suffix alone."""
    if path.suffix == suffix:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        yield Path(shutil.copyfile(path, Path(folder, f"model{suffix}")))


def _check_entries(file: _KerasFile) -> None:
    if file.is_hdf5:
        return
    try:
        with zipfile.ZipFile(file.path) as archive:
            broken = archive.testzip()
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise _damaged(error) from error
    if broken:
        raise _damaged(f"{broken} cannot be read")


def _refusal(file: _KerasFile, keras_says: str) -> ModelError:
    """Advises opening the file in Python only if `save` would then take the model."""
    found = list(_own_code(file.tree, "layers"))
    computing = [name for key, name in found if key.endswith(("layer", "layers", "activation"))]
    if computing:
        return UnsupportedError(
            f"{first_few(list(map(repr, computing)))}: that is Python code, which DL4J cannot run. "
            "Build the model again with keras.ops or stock layers in its place, call its "
            "load_weights with this file, and save it"
        )
    if found:
        names = first_few([repr(name) for _, name in found])
        return FileFormatError(f"it needs your own code for {names}; {_IN_PYTHON}")
    if file.is_hdf5:
        return FileFormatError(
            "Keras cannot open it. Build the model again, call its load_weights with this file, "
            f"and save it as .keras. Keras says: {keras_says}"
        )
    return FileFormatError(
        f"Keras cannot open it; try Keras {file.version}, which wrote it. Keras says: {keras_says}"
    )


def _specs(tree: Any) -> Iterator[Mapping[str, Any]]:
    """Each serialized object that has options, at any depth."""
    if isinstance(tree, dict) and "class_name" in tree and isinstance(tree.get("config"), dict):
        yield tree
    if isinstance(tree, dict | list):
        for each in tree.values() if isinstance(tree, dict) else tree:
            yield from _specs(each)


def _own_code(tree: Any, key: str) -> Iterator[tuple[str, str]]:
    """The name of each of the user's classes and functions, after the key that holds it."""
    if isinstance(tree, list):
        for each in tree:
            yield from _own_code(each, key)
    if not isinstance(tree, dict):
        return
    kind, config, module = tree.get("class_name"), tree.get("config"), tree.get("module", "keras")
    if kind == "Lambda":
        yield key, f"Lambda {config['name']}" if isinstance(config, dict) else kind
    elif kind == "__lambda__":
        yield key, "lambda"
    elif kind and not str(module).startswith(("keras", "dl4j_layers")):
        yield key, config if isinstance(config, str) else kind
    else:
        for inner, each in tree.items():
            yield from _own_code(each, key if inner == "config" else inner)
