"""Writes a Keras model for serving, or for Keras."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from dl4j_converters import progress
from dl4j_converters.errors import ExportError
from dl4j_converters.files.atomic import staged
from dl4j_converters.network.naming import ROLE_SEPARATOR, signature_names
from dl4j_import.stepping import carried_states

if TYPE_CHECKING:
    import keras

Format = Literal["saved_model", "keras"]


def export(
    model: keras.Model,
    path: str | os.PathLike[str],
    *,
    format: Format | None = None,
    overwrite: bool = False,
) -> None:
    """Write `model` as a `.keras` file or, for a path without a suffix, as a SavedModel.

    The output appears whole or not at all, and replaces an existing one only with `overwrite`.
    """
    target = Path(path)
    write = _WRITERS[chosen_format(target, format)]
    progress.report(f"Writing {target.name}")
    with staged(target, overwrite) as fresh:
        write(model, fresh)


def chosen_format(path: Path, format: str | None) -> str:
    if format is not None and format not in _WRITERS:
        raise ExportError(f"format must be one of {', '.join(_WRITERS)}, not {format!r}")
    suffix = path.suffix if path.suffix[1:2].isalpha() else ""
    chosen = format or {"": "saved_model", ".keras": "keras"}.get(suffix)
    if chosen is None:
        raise ExportError(
            f"cannot tell the format from {path.name!r}: end the name in .keras, or leave the "
            "suffix out for a SavedModel, or pass --format (format=)"
        )
    if chosen == "keras" and suffix != ".keras":
        raise ExportError(f"Keras opens only files whose name ends in .keras, not {path.name!r}")
    return chosen


def _write_keras(model: keras.Model, path: Path) -> None:
    model.save(path)


def _write_saved_model(model: keras.Model, path: Path) -> None:
    import keras
    import tensorflow as tf

    if not getattr(model, "inputs", None):
        raise ExportError("only a functional model, whose inputs are known, can be exported")
    input_names, output_names = _port_names(model)
    pairs = zip(signature_names(input_names), model.inputs, strict=True)
    specs = [tf.TensorSpec(x.shape, x.dtype, name=name) for name, x in pairs]
    signature = [keras.tree.pack_sequence_as(model.input, specs)]

    def serve(inputs: Any) -> Any:
        return model(inputs, training=False)

    def serve_by_name(inputs: Any) -> dict[str, Any]:
        return dict(zip(output_names, keras.tree.flatten(serve(inputs)), strict=True))

    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serving_default", serve_by_name, signature)
    archive.add_endpoint("serve", serve, signature)
    try:
        archive.write_out(str(path), verbose=False)
    except tf.errors.OpError as error:
        raise ExportError(f"TensorFlow could not write the SavedModel: {error.message}") from error


def _port_names(model: keras.Model) -> tuple[list[str], list[str]]:
    from dl4j_converters.lowering.origin import origin_of

    if origin := origin_of(model):
        inputs, outputs = list(origin.input_names), list(origin.output_names)
    else:
        inputs = [x.name for x in model.inputs]
        outputs = [name.partition(ROLE_SEPARATOR)[0] for name in model.output_names]
        outputs = sorted(model.output) if isinstance(model.output, dict) else outputs
        states = carried_states(model)
        outputs[len(outputs) - len(states) :] = states
    distinct = [f"{n}_{i}" if n in outputs[:i] else n for i, n in enumerate(outputs)]
    return inputs, distinct


_WRITERS: dict[str, Callable[[keras.Model, Path], None]] = {
    "saved_model": _write_saved_model,
    "keras": _write_keras,
}
