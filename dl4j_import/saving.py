"""`save`: a trained Keras model as a DL4J zip."""

from __future__ import annotations

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING

from dl4j_converters.containers.atomic import staged
from dl4j_converters.containers.entries import FileSource
from dl4j_converters.errors import ExportError, located
from dl4j_converters.formats.dl4j.writing.like_source import write_like
from dl4j_converters.formats.interface import Source
from dl4j_converters.formats.table import dl4j_files, read_dl4j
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
    from dl4j_converters.fit.write_back import progress_of
    from dl4j_converters.lowering.origin import origin_of
    from dl4j_converters.rebinding import bindings_for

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
        progress, warnings = progress_of(model, bindings_for(model, source), source)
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
