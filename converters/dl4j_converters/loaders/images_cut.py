"""A JPEG file that is cut short or lacks its end marker, which DataVec reads without a word."""

from __future__ import annotations

import io
import math
from typing import cast

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from dl4j_converters.errors import FileFormatError
from dl4j_converters.loaders.images_opening import opened
from dl4j_converters.loaders.images_rules import PixelRules

_CUT = "the JPEG file is cut short or lacks its end marker, and {}. Copy it again from its source"
# No libjpeg reads further ahead of what it decodes.
_READ_AHEAD_BYTES = 8
_BLOCK_ROWS = 8


def loads_whole(image: JpegImageFile, contents: bytes) -> bool:
    """Loads as many rows as the file has, whatever the process has told Pillow to forgive."""
    rest = io.BytesIO(contents)
    ran_out = False

    def read(_: int) -> bytes:
        nonlocal ran_out
        # All at once, as OpenCV passes it, since libjpeg then stops at the same row.
        data = rest.read()
        ran_out = not data
        return data

    image.load_read = read  # type: ignore[method-assign, assignment]
    try:
        image.load()
    except OSError:
        if not ran_out:
            raise
        image.tile = []
    return not ran_out


def rows_before_the_cut(image: JpegImageFile, contents: bytes, rules: PixelRules) -> int:
    """How many rows the release's libjpeg gives. OpenCV repeats the last one to the bottom."""
    rows = _rows_in(contents)
    if not rows:
        cause = "is progressive" if image.info.get("progressive") else "holds no whole row"
        raise FileFormatError(_CUT.format(f"it {cause}, so DataVec gives an error or other pixels"))
    if rules.libjpeg not in ("9", "9b"):
        return rows
    # These stop after the same row of blocks as Pillow, unless the cut is near that row's end.
    band = _BLOCK_ROWS * max(down for _, _, down, _ in image.layer)
    fewest, most = (
        min(math.ceil(_rows_in(each) / band) * band, image.height)
        for each in (contents[:-_READ_AHEAD_BYTES], contents + bytes(_READ_AHEAD_BYTES))
    )
    if fewest != most:
        raise FileFormatError(_CUT.format("the row at which this release stops cannot be told"))
    return most


def _rows_in(contents: bytes) -> int:
    """Pillow does not say where it stopped, but only the rows above that cover any background."""

    def first_column(background: int) -> np.ndarray:
        with cast(JpegImageFile, opened(contents)) as image:
            image.im = Image.new(image.mode, image.size, (background,) * len(image.layer)).im
            loads_whole(image, contents)
            return np.asarray(image.crop((0, 0, 1, image.height))).reshape(image.height, -1)

    return int((first_column(0) == first_column(255)).all(axis=1).sum())
