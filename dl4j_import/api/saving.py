"""`save`: a trained Keras model as a DL4J zip."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from dl4j_converters.containers.entries import FileSource
from dl4j_converters.formats.interface import Source
from dl4j_converters.options import Options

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
    helpers: bool = True,
) -> None:
    """Write a Keras model as a zip that DL4J's ModelSerializer restores.

    If only the weights have changed since `load`, pass `like`. The zip is then a copy of the source
    with the model's weights, updater state and counters. An edit to a layer is refused if it
    changes the outputs, and is otherwise left out. Without `like`, the layers are translated into
    DL4J's, so the model may be edited or may never have come from DL4J. Either way, the zip is
    read back and compared with the model, and it appears whole or not at all.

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
        helpers: With `like`, pass False for a model from a `.keras` file that was converted with
            `helpers=False`. A model that comes straight from `load` remembers that.

    Raises:
        UnsupportedError: Some layers have no exact form in DL4J. The message names them all.
        ExportError: The file exists or cannot be written, the model does not have the layers or
            the normalizer of `like`, or the zip does not give the model's results.
        ChoiceError: The release that wrote `like` is open, and the model does not remember it.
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
        from dl4j_import.targets.dl4j_zip.copied import write_copy

        options = Options(weights=weights, dl4j_version=dl4j_version, helpers=helpers)
        write_copy(model, Path(path), like, options, overwrite)
        return
    if weights is not None:
        raise ValueError("weights names the second file of `like`, and applies only with it")
    from dl4j_import.targets.dl4j_zip.lifted import write_lifted

    write_lifted(
        model,
        Path(path),
        channels_first=channels_first,
        restore_as=restore_as,
        dl4j_version=dl4j_version,
        overwrite=overwrite,
    )
