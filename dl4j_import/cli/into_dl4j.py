"""`convert` from a Keras or BigDL file to a DL4J zip."""

from __future__ import annotations

import warnings
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import dl4j_import
from dl4j_converters.errors import ExportError, ModelWarning, located
from dl4j_converters.formats.table import is_dl4j
from dl4j_import.models.keras_sources import is_keras_file, load_compiled

if TYPE_CHECKING:
    import keras


def needs_lifting(source: str) -> bool:
    return is_keras_file(source) or (Path(source).is_file() and not is_dl4j(source))


def opened(source: str, arguments: Namespace) -> keras.Model:
    if not is_keras_file(source):
        return dl4j_import.load(
            source, weights=arguments.weights, input_shapes=arguments.input_shapes
        )
    if arguments.weights or arguments.input_shapes:
        raise ExportError("--weights and --input-shape do not apply to a Keras file")
    from dl4j_import.targets.dl4j_zip.lifted import left_out

    with located(source):
        model, reason = load_compiled(source)
    if reason:
        warnings.warn(left_out([reason]), ModelWarning, stacklevel=1)
    return model


def write(model: keras.Model, output: Path, arguments: Namespace) -> str:
    """Returns the Java class that restores the zip."""
    from dl4j_import.targets.dl4j_zip.lifted import write_lifted

    return write_lifted(
        model,
        output,
        channels_first=arguments.channels_first,
        restore_as=arguments.restore_as,
        dl4j_version=arguments.dl4j_version,
        overwrite=arguments.force,
    )
