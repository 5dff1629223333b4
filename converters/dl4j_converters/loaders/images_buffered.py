"""The bytes of the BufferedImage from `ImageIO.read`, which DataVec takes as they lie."""

from __future__ import annotations

import io

import numpy as np
from PIL import Image, ImageChops, ImageCms, ImageFile, JpegImagePlugin

from dl4j_converters.errors import FileFormatError
from dl4j_converters.loaders.images_decoding import storage_of
from dl4j_converters.loaders.images_libjpeg import differs_from_pillow
from dl4j_converters.loaders.images_opening import opened
from dl4j_converters.loaders.images_rules import PixelRules

_UNSET = "under 8 bits for a pixel, where from 1.0.0-beta4 on it reads memory that was never set"
_BMP_STORAGES = ((8, "L"), (8, "P"), (24, "BGR"), (32, "BGRX"))


def buffered(contents: bytes, rules: PixelRules) -> np.ndarray:
    """[height, width, channels]. A palette gives its indices, and nothing is turned."""
    try:
        with opened(contents) as image:
            bits = _packed_bits(image, contents)
            if (
                kind := _UNSET
                if bits and not rules.clears_frames
                else _inexact_kind(image, contents)
            ):
                raise FileFormatError(
                    "the numbers that DataVec gets from a BufferedImage cannot be reproduced for "
                    f"this kind of {image.format} image ({kind}). Save it as an RGB or grey PNG "
                    "file with 8 bits for each channel and no transparent colour"
                )
            return _packed(image, contents, bits) if bits else _pixels(image, contents)
    except (OSError, SyntaxError, ValueError, EOFError, ImageCms.PyCMSError) as error:
        raise FileFormatError(f"the image cannot be decoded: {error}") from error


def _pixels(image: ImageFile.ImageFile, contents: bytes) -> np.ndarray:
    storage = storage_of(image)
    if storage in ("RGB;16B", "RGBA;16B"):
        # Pillow keeps only the high byte, or in the other byte order the low one.
        with opened(contents) as low:
            low.tile = [tile._replace(args=f"{low.mode};16L") for tile in low.tile]
            return np.asarray(np.asarray(image, np.uint16) << 8 | np.asarray(low))
    if storage == "BGRX":
        # Java holds such a pixel in an int, whose unused byte comes first.
        return _bmp_bytes(image, contents, 4 * image.width).reshape(image.height, -1, 4)[..., ::-1]
    if image.mode == "I;16":
        return np.asarray(image, np.uint16)[..., None]
    # Blue, green and red, with any alpha before them.
    return np.atleast_3d(np.asarray(image))[..., ::-1]


def _inexact_kind(image: ImageFile.ImageFile, contents: bytes) -> str | None:
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        return _inexact_jpeg(image)
    if image.format == "PNG":
        return _inexact_png(image)
    if image.format == "BMP":
        return _inexact_bmp(image, contents)
    if image.format == "GIF":
        return _inexact_gif(image)
    return "only PNG, JPEG, BMP and GIF are read"


def _inexact_png(image: ImageFile.ImageFile) -> str | None:
    storage = storage_of(image)
    if storage.startswith("LA"):
        return "grey with alpha, whose two channels DataVec cannot convert"
    if image.mode != "P" and "transparency" in image.info:
        return "with a transparent colour, which only newer versions of Java turn into alpha"
    return None


def _inexact_jpeg(image: JpegImagePlugin.JpegImageFile) -> str | None:
    if image.mode == "L":
        return None
    if image.mode != "RGB":
        return image.mode
    if differs_from_pillow(image, "turbo200"):
        return "with 4:4:0 sampling, which builds of Java decode differently"
    if "jfif" not in image.info and [each[0] for each in image.layer] != [1, 2, 3]:
        return "its colour space is not marked"
    if profile := image.info.get("icc_profile"):
        in_srgb = ImageCms.profileToProfile(
            image, ImageCms.getOpenProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        )
        if in_srgb and ImageChops.difference(image, in_srgb).getbbox():
            return "with a colour profile, by which Java converts it"
    return None


def _inexact_bmp(image: ImageFile.ImageFile, contents: bytes) -> str | None:
    header_size, bits = contents[14], contents[28]
    if header_size < 40 or image.info["compression"]:
        return "compressed, with colour masks, or from OS/2"
    is_known = bits < 8 or (bits, storage_of(image)) in _BMP_STORAGES
    return None if is_known else f"{bits} bits for a pixel, as {storage_of(image)}"


def _inexact_gif(image: ImageFile.ImageFile) -> str | None:
    if any(tile.extents != (0, 0, *image.size) for tile in image.tile):
        return "its first frame does not fill it"
    # Pillow drops a palette that only counts up in grey, whose size decides the packing.
    if image.mode == "L" and np.asarray(image).max() < 16:
        return "nearly black, with a palette of plain greys"
    return None


def _packed_bits(image: ImageFile.ImageFile, contents: bytes) -> int | None:
    """The bits for a pixel, if Java puts several pixels into a byte."""
    if image.format == "GIF":
        return {2: 1, 4: 2, 8: 4, 16: 4}.get(len(image.getpalette() or ()) // 3)
    place = {"PNG": 24, "BMP": 28}.get(image.format or "")
    return contents[place] if place and contents[place] in (1, 2, 4) else None


def _packed(image: ImageFile.ImageFile, contents: bytes, bits: int) -> np.ndarray:
    """DataVec takes each byte for a pixel, so the rest of every row is zeros."""
    if image.format == "BMP":
        rows = _bmp_bytes(image, contents, -(-image.width * bits // 8))
    else:
        # Pillow stretches greys to 255 by repeating their bits, so the lowest are the file's.
        spread = np.unpackbits(np.asarray(image).astype(np.uint8)[..., None], axis=2)[..., -bits:]
        rows = np.packbits(spread.reshape(image.height, -1), axis=1)
    return np.pad(rows, [(0, 0), (0, image.width - rows.shape[1])])[..., None]


def _bmp_bytes(image: ImageFile.ImageFile, contents: bytes, row_bytes: int) -> np.ndarray:
    *_, offset, settings = image.tile[0]
    assert isinstance(settings, tuple)
    size = (row_bytes, image.height)
    return np.asarray(Image.frombytes("L", size, contents[offset:], "raw", "L", *settings[1:]))
