"""MNIST's own files in a pipeline: scaled exactly once, and paired with their labels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dl4j_converters.errors import FileFormatError, first_few, located
from dl4j_converters.loaders.folders import content_of
from dl4j_converters.loaders.images import Images, batch_of, contents_of, pictures
from dl4j_converters.loaders.images_mnist import idx_labels, labels_beside

# A normalizer that was fitted on values up to 1 spans far less than this, and one for pixels more.
_LEAST_PIXEL_SPAN = 10


def scaled_once(loader: Images, model: Any) -> Images:
    """`loader`, leaving the division by 255 to a model that begins with it."""
    if loader.scale_mnist is None and _input_span(model) > _LEAST_PIXEL_SPAN:
        return replace(loader, scale_mnist=False)
    return loader


def _input_span(model: Any) -> float:
    """The largest input that its normalizer expects. The layers tell even without the source."""
    from dl4j_layers.keras_internals import all_layers

    for layer in all_layers(model):
        # Generated source has a class of its own for Affine.
        kind = type(layer).__name__
        if kind == "Rescaling":
            return float(1 / np.abs(layer.scale).min())
        if kind == "Normalization":
            return float(np.max(np.abs(layer.mean) + np.sqrt(layer.variance)))
        if kind == "Affine":
            return float(np.max(np.abs(layer.center) + 1 / np.abs(layer.scale)))
        if layer.weights and not hasattr(layer, "layers"):
            break
    return 1


def mnist_examples(
    loader: Images, data: Any
) -> tuple[Callable[[np.ndarray], list[np.ndarray]], list[int]] | None:
    """What reads the images at some positions, and each image's class. None for other data."""
    files = _idx_files(data)
    if files is None:
        return None
    images, labels = files
    with located(str(images)):
        found = list(pictures(loader, images))
        labels = labels or labels_beside(images)
    with located(str(labels)):
        classes = idx_labels(contents_of(labels))
        if len(classes) != len(found):
            raise FileFormatError(
                f"it has {len(classes):,} labels, but {images} has {len(found):,} images"
            )
    # A copy, since each picture would keep its stretched pixels.
    return lambda at: batch_of(loader, [replace(found[i]).pixels for i in at]), classes.tolist()


def _idx_files(data: Any) -> tuple[Path, Path | None] | None:
    if isinstance(data, tuple | list) and len(data) == 2:
        is_pair = all(isinstance(each, str | PathLike) for each in data)
        return (Path(data[0]), Path(data[1])) if is_pair else None
    if not isinstance(data, str | PathLike):
        return None
    if not Path(data).is_dir():
        return (Path(data), None) if content_of(Path(data)).is_idx else None
    contents = {file: content_of(file) for file in sorted(Path(data).glob("*-ubyte*"))}
    images = [file for file, content in contents.items() if content.is_idx and content.kinds]
    if len(images) > 1:
        names = first_few([file.name for file in images])
        raise FileFormatError(f"{data} holds several idx files of images ({names}); name one")
    return (images[0], None) if images else None
