"""MNIST's idx files: a header of sizes, and then one byte for each pixel or label."""

from __future__ import annotations

import io
import math
import re
import struct
from pathlib import Path

import numpy as np

from dl4j_converters.containers.inflating import GZIP_MAGIC, gunzipped
from dl4j_converters.errors import FileFormatError

IMAGES_MAGIC, LABELS_MAGIC = b"\0\0\x08\x03", b"\0\0\x08\x01"


def is_idx(contents: bytes) -> bool:
    """No other image file is read in a gzip."""
    return contents.startswith((IMAGES_MAGIC, LABELS_MAGIC, GZIP_MAGIC))


def idx_images(contents: bytes, name: str) -> np.ndarray:
    """[images, height, width, 1]"""
    if Path(name).name.lower().startswith("emnist"):
        raise FileFormatError(
            "DL4J's EmnistDataSetIterator swaps the rows and columns of such a file, which is not "
            "done here. Read it with a function of your own as the loader"
        )
    return _array(contents, IMAGES_MAGIC, "images")[..., None]


def idx_labels(contents: bytes) -> np.ndarray:
    return _array(contents, LABELS_MAGIC, "labels")


def _array(contents: bytes, magic: bytes, noun: str) -> np.ndarray:
    if contents.startswith(GZIP_MAGIC):
        contents = b"".join(gunzipped(io.BytesIO(contents)))
    start = 4 + 4 * magic[-1]
    if not contents.startswith(magic) or len(contents) < start:
        other = {IMAGES_MAGIC: "images", LABELS_MAGIC: "labels"}.get(contents[:4], noun)
        found = "something else" if other == noun else other
        raise FileFormatError(f"expected an idx file of {noun}, as MNIST has, but it holds {found}")
    shape = struct.unpack(f">{magic[-1]}I", contents[4:start])
    if 0 in shape:
        raise FileFormatError(f"the idx file holds no {noun}")
    if len(contents) - start != math.prod(shape):
        raise FileFormatError(
            f"it is damaged: its {shape[0]:,} {noun} take {math.prod(shape):,} bytes, but "
            f"it has {len(contents) - start:,}"
        )
    return np.frombuffer(contents, np.uint8, offset=start).reshape(shape)


def labels_beside(images: Path) -> Path:
    """As train-labels-idx1-ubyte is to train-images-idx3-ubyte. Either may be gzipped."""
    name = re.sub(r"images(.*?)(\.gz)?$", r"labels\1", images.name.lower()).replace("idx3", "idx1")
    for file in sorted(images.parent.iterdir()):
        if file.name.lower() in (name, f"{name}.gz") and file.name != images.name:
            return file
    raise FileFormatError(
        "its file of labels is not beside it. Name the two as MNIST does, such as "
        "train-images-idx3-ubyte and train-labels-idx1-ubyte, or give them as a pair"
    )
