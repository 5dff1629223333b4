"""Turns an image by its orientation tag, where and as OpenCV does."""

from __future__ import annotations

import struct
from contextlib import suppress

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin

from dl4j_converters.loaders.images_rules import PixelRules

_EXIF_HEADER = len(b"Exif\0\0")
_UPRIGHT = 1
# Orientations 5 to 8 are 1 to 4 after the rows and columns have changed places.
_TRANSPOSED = 4
UPSIDE_DOWN = (3, 4, 7, 8)


def tiff_orientation(image: Image.Image) -> int:
    """Pillow forgets it on loading."""
    found = image.getexif().get(ExifTags.Base.Orientation, _UPRIGHT)
    return int(found) if found in range(1, 9) else _UPRIGHT


def turned_tiff(pixels: np.ndarray, orientation: int, rules: PixelRules) -> np.ndarray:
    """Takes the pixels as Pillow gives them, which is turned in full."""
    if rules.turns_tiff:
        return pixels
    stored = _turned(pixels, {6: 8, 8: 6}.get(orientation, orientation))
    if pixels.dtype == np.uint16:
        return stored
    # libtiff mirrors an 8-bit image, but does not transpose it.
    return _turned(stored, orientation - _TRANSPOSED if orientation > _TRANSPOSED else orientation)


def turned_by_exif(pixels: np.ndarray, image: Image.Image, rules: PixelRules) -> np.ndarray:
    exif = b""
    if isinstance(image, JpegImagePlugin.JpegImageFile) and rules.turns_jpeg:
        # OpenCV looks at the first such segment only, even if that holds XMP.
        exif = next((data for name, data in image.applist if name == "APP1"), b"")
    elif image.format == "PNG" and rules.turns_png:
        exif = image.info.get("exif", b"")
    return _turned(pixels, _exif_orientation(exif[_EXIF_HEADER:]))


def _exif_orientation(exif: bytes) -> int:
    """OpenCV takes the value's first two bytes, whatever type the tag has."""
    order = "<" if exif.startswith(b"II") else ">"
    with suppress(struct.error):
        magic, start = struct.unpack_from(f"{order}HI", exif, 2)
        (count,) = struct.unpack_from(f"{order}H", exif, start) if magic == 42 else (0,)
        for index in range(count):
            tag, value = struct.unpack_from(f"{order}H6xH", exif, start + 2 + 12 * index)
            if tag == ExifTags.Base.Orientation:
                return int(value) if value in range(1, 9) else _UPRIGHT
    return _UPRIGHT


def _turned(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation > _TRANSPOSED:
        pixels, orientation = pixels.swapaxes(0, 1), orientation - _TRANSPOSED
    return np.flip(pixels, {1: (), 2: (1,), 3: (0, 1), 4: (0,)}[orientation])
