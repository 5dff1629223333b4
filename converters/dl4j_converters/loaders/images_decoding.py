"""Decodes with Pillow to the numbers that DataVec gets from OpenCV, or refuses."""

from __future__ import annotations

import io
import re
import warnings

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from dl4j_converters.errors import FileFormatError, ModelWarning

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "PPM", "WEBP")


def decoded(contents: bytes) -> np.ndarray:
    """[height, width, 1 or 3] in BGR order, as uint8 or uint16."""
    try:
        with Image.open(io.BytesIO(contents), formats=_FORMATS) as image:
            if image.format == "PNG" and _storage(image) in ("RGB;16B", "RGBA;16B"):
                return _deep_colour(image, contents)
            _require_exact(image)
            return _pixels(image)
    except UnidentifiedImageError as error:
        raise FileFormatError("is not a PNG, JPEG, BMP, GIF, TIFF, PNM or WebP image") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise FileFormatError(f"the image cannot be decoded: {error}") from error


def _storage(image: ImageFile.ImageFile) -> str:
    """Pillow's name for how the file stores a pixel, which it forgets on loading."""
    settings = image.tile[0].args if image.tile else ""
    return str(settings[0] if isinstance(settings, tuple) else settings)


def _require_exact(image: ImageFile.ImageFile) -> None:
    storage = _storage(image)
    if image.format == "TIFF":
        tags = image.getexif()
        is_exact = re.fullmatch(r"1(;I?R?)?|L|L;I|LA|P|RGBX?|I;16[BN]?", storage) or (
            storage == "RGBA" and tags.get(ExifTags.Base.ExtraSamples) in (2, (2,))
        )
        is_inverted = tags.get(ExifTags.Base.PhotometricInterpretation) == 0
        is_exact = is_exact and not (is_inverted and "16" in storage)
    elif image.format == "PPM":
        is_exact = image.tile[0].codec_name == "raw" and image.mode in ("1", "L", "RGB")
    else:
        is_exact = image.mode == "I;16" or not re.search(";1[56]", storage)
    if not is_exact:
        raise FileFormatError(
            f"DataVec's numbers cannot be reproduced for this kind of {image.format} image "
            f"({storage}). Save it as a PNG file with 8 bits for each channel"
        )
    if image.format == "GIF":
        message = "DataVec 1.0.0-M2.1 cannot read a GIF; its first frame is read like a colour PNG"
        warnings.warn(message, ModelWarning, stacklevel=2)


def _deep_colour(image: ImageFile.ImageFile, contents: bytes) -> np.ndarray:
    """Pillow keeps only the high byte of 16-bit colour; in the other byte order, the low one."""
    with Image.open(io.BytesIO(contents)) as low:
        low.tile = [tile._replace(args=f"{low.mode};16L") for tile in low.tile]
        return np.asarray(_pixels(image).astype(np.uint16) << 8 | _pixels(low))


def _pixels(image: Image.Image) -> np.ndarray:
    image.load()
    # OpenCV turns by EXIF alone, where Pillow also goes by XMP, and it turns no WebP image.
    image.info = {k: v for k, v in image.info.items() if k == "exif" and image.format != "WEBP"}
    if image.getexif().get(ExifTags.Base.Orientation) and "exif" in image.info:
        # Otherwise Pillow writes the tags again, which fails on some cameras' own.
        image.info.clear()
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16"):
        return np.asarray(image, np.uint16)[..., None]
    if _is_grey(image):
        return np.asarray(image.convert("L"))[..., None]
    if image.mode == "CMYK":
        ink = np.asarray(image, np.int32)
        light = 255 - ink[..., 3:]
        return np.asarray(light - (ink[..., 2::-1] * light >> 8), np.uint8)
    if (image.format, image.mode) == ("TIFF", "RGBA"):
        # Only in a TIFF file is the colour multiplied by its alpha.
        values = np.asarray(image, np.int32)
        return np.asarray((values[..., 2::-1] * values[..., 3:] + 127) // 255, np.uint8)
    return np.asarray(image.convert("RGB"))[..., ::-1]


def _is_grey(image: Image.Image) -> bool:
    if (image.format, image.mode) == ("BMP", "P"):
        colours = np.reshape(image.getpalette() or [], (-1, 3))
        return bool((colours == colours[:, :1]).all())
    is_plain = image.mode in ("1", "L") and image.format != "GIF"
    return is_plain or (image.format, image.mode) == ("TIFF", "LA")
