"""Opens an image under our own limit. `Image.open` has Pillow's, which is one for the process."""

from __future__ import annotations

import io

from PIL import (
    BmpImagePlugin,
    ExifTags,
    GifImagePlugin,
    Image,
    ImageFile,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)

from dl4j_converters import limits
from dl4j_converters.errors import FileFormatError
from dl4j_converters.loaders.images_formats import SAVE_AS_PNG, UNKNOWN_TO_DATAVEC, format_of

_READERS: dict[str, type[ImageFile.ImageFile]] = {
    "PNG": PngImagePlugin.PngImageFile,
    "JPEG": JpegImagePlugin.JpegImageFile,
    "BMP": BmpImagePlugin.BmpImageFile,
    "GIF": GifImagePlugin.GifImageFile,
    "TIFF": TiffImagePlugin.TiffImageFile,
    "PPM": PpmImagePlugin.PpmImageFile,
    "WEBP": WebPImagePlugin.WebPImageFile,
}
# OpenCV's bound. Each row costs memory of its own, so the count of pixels is not enough.
_LONGEST_SIDE = 1 << 20


def opened(contents: bytes) -> ImageFile.ImageFile:
    """Its header is read, and its pixels are not."""
    name = format_of(contents)
    if name is None:
        raise FileFormatError("is not a PNG, JPEG, BMP, GIF, TIFF, PNM or WebP image")
    if name not in _READERS:
        cause = "DataVec does not read" if name in UNKNOWN_TO_DATAVEC else "cannot be read here"
        raise FileFormatError(f"its format is {name}, which {cause}. {SAVE_AS_PNG}")
    try:
        image = _READERS[name](io.BytesIO(contents))
    except Image.DecompressionBombError as error:
        # The readers of WebP and GIF apply Pillow's limit themselves.
        limits.require("pixels", 2 * (Image.MAX_IMAGE_PIXELS or 0), "it has over {} pixels")
        raise FileFormatError(f"Pillow reads no {name} image this large. {SAVE_AS_PNG}") from error
    size = f"it is {image.width:,} wide and {image.height:,} high"
    limits.require("pixels", image.width * image.height, size + ", which makes {} pixels")
    if max(image.size) > _LONGEST_SIDE:
        raise FileFormatError(f"{size}, but the limit for a side is {_LONGEST_SIDE:,} pixels")
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        # This reader applies Pillow's limit if it has to make the room itself.
        stored = image.tag_v2[ExifTags.Base.ImageWidth], image.tag_v2[ExifTags.Base.ImageLength]
        image.im = Image.new(image.mode, stored, None).im
    return image
