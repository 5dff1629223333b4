"""Decodes with Pillow to the numbers that DataVec gets from OpenCV, or refuses."""

from __future__ import annotations

import re
import warnings

import numpy as np
from PIL import ExifTags, Image, ImageFile, JpegImagePlugin

from dl4j_converters.errors import FileFormatError, ModelWarning
from dl4j_converters.loaders.images_cut import loads_whole, rows_before_the_cut
from dl4j_converters.loaders.images_libjpeg import decoded_by, differs_from_pillow, lacks_scans
from dl4j_converters.loaders.images_opening import opened
from dl4j_converters.loaders.images_orientation import (
    UPSIDE_DOWN,
    tiff_orientation,
    turned_by_exif,
    turned_tiff,
)
from dl4j_converters.loaders.images_pixels import in_bands
from dl4j_converters.loaders.images_rules import PixelRules

_NO_GIF = (
    "from 1.0.0-beta5 on, DataVec gives noise or an error for a GIF; its first frame is read like "
    "a colour PNG"
)


def decoded(contents: bytes, rules: PixelRules) -> np.ndarray:
    """[height, width, channels] as uint8 or uint16. Three channels are in BGR order."""
    try:
        with opened(contents) as image:
            # Pillow would turn a TIFF image by this too.
            image.info.pop("xmp", None)
            if kind := _inexact_kind(image, contents, rules):
                raise FileFormatError(
                    f"DataVec's numbers cannot be reproduced for this kind of {image.format} image "
                    f"({kind}). Save it as a PNG file with 8 bits for each channel"
                )
            if image.format == "TIFF":
                orientation = tiff_orientation(image)
                return turned_tiff(_pixels(image), orientation, rules)
            return turned_by_exif(_unturned(image, contents, rules), image, rules)
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise FileFormatError(f"the image cannot be decoded: {error}") from error


def storage_of(image: ImageFile.ImageFile) -> str:
    """Pillow's name for how the file stores a pixel, which it forgets on loading."""
    settings = image.tile[0].args if image.tile else ""
    return str(settings[0] if isinstance(settings, tuple) else settings)


def _inexact_kind(image: ImageFile.ImageFile, contents: bytes, rules: PixelRules) -> str | None:
    """What keeps this image from being read as DataVec reads it, if anything does."""
    storage = storage_of(image)
    if image.format == "TIFF":
        return _inexact_tiff(image, rules)
    if image.format == "WEBP":
        is_exact = rules.rounds_lossy_webp_as_pillow or b"VP8 " not in contents
        return None if is_exact else "lossy, in a release before 1.0.0-alpha"
    if image.format == "GIF":
        return _inexact_gif(image, rules)
    if image.format == "PPM":
        is_exact = image.tile[0].codec_name == "raw" and image.mode in ("1", "L", "RGB")
    elif image.format == "BMP":
        # OpenCV ignores the masks that give the colours another order.
        is_exact = not image.mode.startswith("RGB") or storage in ("BGR", "BGRX", "BGRA")
    else:
        is_exact = storage != "LA;16B"
    return None if is_exact else storage


def _inexact_gif(image: ImageFile.ImageFile, rules: PixelRules) -> str | None:
    for _, extents, _, settings in image.tile:
        if rules.reads_gif and extents != (0, 0, *image.size):
            return "its first frame does not fill it"
        is_interlaced = isinstance(settings, tuple) and settings[1]
        if is_interlaced and rules.shuffles_interlaced_gif:
            return "interlaced, so that this release shuffles its rows"
    return None


def _inexact_tiff(image: ImageFile.ImageFile, rules: PixelRules) -> str | None:
    storage, tags, orientation = storage_of(image), image.getexif(), tiff_orientation(image)
    is_known = re.fullmatch(r"1(;I?R?)?|L|L;I|LA|P|RGBX?|I;16[BN]?", storage) or (
        storage == "RGBA" and tags.get(ExifTags.Base.ExtraSamples) in (2, (2,))
    )
    is_deep = "16" in storage
    if not is_known or (is_deep and tags.get(ExifTags.Base.PhotometricInterpretation) == 0):
        return storage
    states_depth = ExifTags.Base.BitsPerSample in tags
    if image.mode == "1" and not (
        rules.reads_stated_bit if states_depth else rules.reads_implied_bit
    ):
        return "1-bit, which this release scrambles"
    if "jpeg" in image.info["compression"] and rules.libjpeg in ("9", "9b"):
        return "compressed as JPEG, in a release before 1.0.0-beta2"
    if orientation != 1 and ExifTags.Base.TileWidth in tags:
        return "tiled and turned"
    if orientation in UPSIDE_DOWN and rules.mirrors_tiff_strips and not is_deep:
        return "upside down, which this release turns strip by strip"
    return None


def _unturned(image: ImageFile.ImageFile, contents: bytes, rules: PixelRules) -> np.ndarray:
    if image.format == "PNG" and storage_of(image) in ("RGB;16B", "RGBA;16B"):
        return _deep_colour(image, contents)
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        return _jpeg(image, contents, rules)
    pixels = _pixels(image)
    if image.format == "GIF":
        if rules.reads_gif:
            # It comes from Leptonica, as red, green, blue and zero.
            return np.dstack([pixels[..., ::-1], np.zeros_like(pixels[..., 0])])
        warnings.warn(_NO_GIF, ModelWarning, stacklevel=2)
    if (image.format, image.mode) == ("WEBP", "RGBA") and rules.keeps_webp_alpha:
        return np.dstack([pixels, np.asarray(image.getchannel("A"))])
    if image.mode == "LA" and rules.grey_alpha_is_grey:
        return pixels[..., :1]
    return pixels


def _jpeg(image: JpegImagePlugin.JpegImageFile, contents: bytes, rules: PixelRules) -> np.ndarray:
    # Also where another library decodes it, since Pillow's errors say more.
    is_cut, rows = not loads_whole(image, contents), image.height
    if is_cut and not rules.ends_cut_jpeg:
        rows = rows_before_the_cut(image, contents, rules)
    if lacks_scans(image, contents):
        raise FileFormatError(
            "the JPEG file is progressive and is cut short of its last scans, so DataVec's numbers "
            "cannot be reproduced. Copy it again from its source, or save it as a PNG file"
        )
    is_ended = is_cut and rules.ends_cut_jpeg
    if rules.libjpeg and (is_ended or differs_from_pillow(image, rules.libjpeg)):
        # Frees Pillow's pixels before there is a second copy.
        image.close()
        pixels = _pixels(decoded_by(rules.libjpeg, contents, like=image))
    else:
        pixels = _pixels(image)
    pixels[rows:] = pixels[rows - 1]
    return pixels


def _deep_colour(image: ImageFile.ImageFile, contents: bytes) -> np.ndarray:
    """Pillow keeps only the high byte of 16-bit colour; in the other byte order, the low one."""
    pixels = _pixels(image).astype(np.uint16)
    pixels <<= 8
    with opened(contents) as low:
        low.tile = [tile._replace(args=f"{low.mode};16L") for tile in low.tile]
        pixels |= _pixels(low)
    return pixels


def _pixels(image: Image.Image) -> np.ndarray:
    image.load()
    # Otherwise Pillow warns that a palette's transparency is lost.
    image.info.pop("transparency", None)
    is_grey = _is_grey(image)

    def rows(band: slice) -> np.ndarray:
        part = image.crop((0, band.start, image.width, band.stop))
        if image.mode.startswith("I;16"):
            return np.asarray(part, np.uint16)[..., None]
        if is_grey:
            return np.asarray(part.convert("L"))[..., None]
        if image.mode == "CMYK":
            ink = np.asarray(part, np.int32)
            light = 255 - ink[..., 3:]
            return np.asarray(light - (ink[..., 2::-1] * light >> 8), np.uint8)
        if (image.format, image.mode) == ("TIFF", "RGBA"):
            # Only in a TIFF file is the colour multiplied by its alpha.
            values = np.asarray(part, np.int32)
            return np.asarray((values[..., 2::-1] * values[..., 3:] + 127) // 255, np.uint8)
        blue_first = part.convert("RGB").tobytes("raw", "BGR")
        return np.frombuffer(blue_first, np.uint8).reshape(part.height, part.width, 3)

    return in_bands(image.height, image.width, rows)


def _is_grey(image: Image.Image) -> bool:
    if (image.format, image.mode) == ("BMP", "P"):
        colours = np.reshape(image.getpalette() or [], (-1, 3))
        return bool((colours == colours[:, :1]).all())
    is_plain = image.mode in ("1", "L") and image.format != "GIF"
    return is_plain or (image.format, image.mode) == ("TIFF", "LA")
