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
    """Write a Keras model as a zip that DL4J's ModelSerializer restores.

    If only the weights have changed since `load`, pass `like`. The zip is then a copy of the source
    with the model's weights, updater state and counters. Without `like`, the layers are translated
    into DL4J's, so the model may be edited or may never have come from DL4J. Either way, the file
    appears whole or not at all.

    Args:
        model: The Keras model.
        path: The zip to write. It may be `like` itself.
        like: The source that the model was loaded from, as for `load`.
        weights: The parameter file of `like`, if that is kept as two files.
        dl4j_version: With `like`, the release that wrote it, as for `load`. Without `like`, the
            release that is to read the zip: "1.0.0-M2.1", which is the default, or "1.0.0-beta7".
        overwrite: Replaces an existing file. It is not needed to replace `like`, unless that file
            holds more than the model.
        channels_first: Makes the Java model take and return images and sequences in DL4J's usual
            axis order, instead of the Keras model's. It applies only without `like`.
        restore_as: The Java class, "MultiLayerNetwork" or "ComputationGraph". By default it is the
            first if DL4J can run the model as a plain chain of layers. It applies only without
            `like`.

    Raises:
        UnsupportedError: Some layers have no exact form in DL4J. The message names them all.
        ExportError: The file exists or cannot be written, the model does not have the layers of
            `like`, or the zip does not give the model's results.
        ModelError: `like` cannot be read as a DL4J model.
        ValueError: An option is given that applies only with `like`, or only without it.

    Examples:
        >>> source = "samples/shapes/model.zip"
        >>> model = dl4j_import.load(source)
        >>> _ = model.get_layer("shape").bias.assign([1, 2, 3, 4])  # in place of training
        >>> dl4j_import.save(model, "changed.zip", like=source)
        >>> dl4j_import.read("changed.zip").parameters[-4:].tolist()
        [1.0, 2.0, 3.0, 4.0]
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
