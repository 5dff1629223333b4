"""Keras models as sources: recognising them without Keras, and opening their files."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dl4j_converters.errors import FileFormatError

if TYPE_CHECKING:
    import keras


def is_keras_file(source: Any) -> bool:
    is_path = isinstance(source, str | os.PathLike)
    return is_path and Path(source).suffix == ".keras" and Path(source).is_file()


def is_keras_model(source: Any) -> bool:
    return isinstance(source, getattr(sys.modules.get("keras"), "Model", ()))


def safely_loaded(path: str | os.PathLike[str], compiled: bool) -> keras.Model:
    import keras

    import dl4j_layers  # noqa: F401  (registers its classes)
    from dl4j_import.exporters.read_back import summary

    try:
        return keras.saving.load_model(path, compile=compiled, safe_mode=True)
    except Exception as error:
        # Keras raises errors of many classes.
        raise FileFormatError(
            "Keras cannot open it in safe mode. If it needs your own code, load it in Python and "
            f"pass the model itself. Keras says: {summary(error)}"
        ) from error
