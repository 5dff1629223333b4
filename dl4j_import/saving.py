"""`save`: a trained Keras model as a DL4J zip."""

from __future__ import annotations

import io
import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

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
    like: Source | None = None,
    weights: FileSource | None = None,
    dl4j_version: str | None = None,
    overwrite: bool = False,
    channels_first: bool = False,
    restore_as: Literal["MultiLayerNetwork", "ComputationGraph"] | None = None,
) -> None:
    """Write `model` as a zip that DL4J's ModelSerializer restores.

    Args:
        like: What the model was loaded from, with its `weights` and `dl4j_version`. The zip is then
            that file with the model's weights, updater state and counters, and `path` may be `like`
            itself. Without it, the model's layers are translated, so it may be any Keras model.
        dl4j_version: Without `like`, the release that is to read the zip.
        overwrite: Replaces an existing file.
        channels_first: Without `like`, Java takes and gives images and sequences in DL4J's order.
        restore_as: Without `like`, the Java class. By default a model without branches becomes a
            MultiLayerNetwork, and any other a ComputationGraph.
    """
    if like is not None:
        if channels_first or restore_as:
            raise ValueError("channels_first and restore_as apply only without `like`")
        _save_like(model, path, like, weights, dl4j_version, overwrite)
        return
    if weights is not None:
        raise ValueError("weights names the second file of `like`, and applies only with it")
    from dl4j_import.saving_any import write_lifted

    write_lifted(
        model,
        Path(path),
        channels_first=channels_first,
        restore_as=restore_as,
        dl4j_version=dl4j_version,
        overwrite=overwrite,
    )


def _save_like(
    model: keras.Model,
    path: str | os.PathLike[str],
    like: Source,
    weights: FileSource | None,
    dl4j_version: str | None,
    overwrite: bool,
) -> None:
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
    warn(warnings, stacklevel=4)
