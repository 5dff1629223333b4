"""Decodes a JPEG file with an older libjpeg, which fills in the colour between pixels otherwise."""

from __future__ import annotations

import re
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, JpegImagePlugin

from dl4j_converters.containers.plain_paths import plain_temporary_files
from dl4j_converters.errors import FileFormatError

# jpeglib holds the chosen version for the whole process.
_VERSION_LOCK = threading.Lock()
# The start of a segment that states its length, or the end of the image.
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
_END = b"\xff\xd9"
_SCAN = b"\xff\xda"
_GUESSED_COEFFICIENTS = 10
_METADATA = re.compile(rb"\xff[\xe0-\xef\xfe]")
_COLOUR_SPACE = re.compile(rb"\xff\xe0..(JFIF)\0|\xff\xee..(Adobe)", re.DOTALL)


def differs_from_pillow(image: JpegImagePlugin.JpegImageFile, libjpeg: str) -> bool:
    factors = [(across, down) for _, across, down, _ in image.layer]
    most_across, most_down = map(max, zip(*factors, strict=True))
    if libjpeg == "turbo200":
        # It repeats colour that was halved only downwards, which later versions interpolate.
        return any((across, 2 * down) == (most_across, most_down) for across, down in factors)
    if libjpeg == "9":
        return len(set(factors)) > 1
    # From 9a the conversion to RGB has other constants too.
    return len(factors) > 1


def decoded_by(libjpeg: str, contents: bytes, like: Image.Image) -> Image.Image:
    """`like` is the same file as Pillow has opened it."""
    try:
        import jpeglib
    except ImportError as error:
        raise FileFormatError(
            "this release's DataVec decodes it with an older libjpeg, which the package jpeglib "
            "has. Run `pip install jpeglib`"
        ) from error
    with (
        _VERSION_LOCK,
        plain_temporary_files(),
        tempfile.TemporaryDirectory() as folder,
        jpeglib.version(libjpeg),
    ):
        file = Path(folder) / "image.jpg"
        file.write_bytes(_without_metadata(contents))
        try:
            values = jpeglib.read_spatial(file).spatial
        except OSError as error:
            raise FileFormatError(
                "the libjpeg of this release's DataVec cannot decode it. Save it as a PNG file"
            ) from error
    # Like Pillow, take four channels to be stored inverted.
    values = np.invert(values) if like.mode == "CMYK" else values
    return Image.frombytes(like.mode, like.size, np.ascontiguousarray(values).data)


def lacks_scans(image: JpegImagePlugin.JpegImageFile, contents: bytes) -> bool:
    """Whether a progressive file leaves coarse detail open, which each libjpeg guesses its way."""
    if not image.info.get("progressive"):
        return False
    missing = {(layer[0], index) for layer in image.layer for index in range(_GUESSED_COEFFICIENTS)}
    for _, segment in _segments(contents):
        if segment.startswith(_SCAN):
            first, last, precision = segment[-3:]
            if precision & 0xF == 0:
                named = segment[5:-3:2]
                missing = {(c, n) for c, n in missing if not (c in named and first <= n <= last)}
    return bool(missing)


def _without_metadata(contents: bytes) -> bytes:
    """jpeglib fails on many segments and crashes on an empty one, so keep only what is needed."""
    parts, seen = [], set()
    for before, segment in _segments(contents):
        parts.append(before)
        if (colours := _COLOUR_SPACE.match(segment)) and colours.groups() not in seen:
            seen.add(colours.groups())
            parts.append(segment)
        elif not _METADATA.match(segment):
            parts.append(segment)
    return b"".join(parts)


def _segments(contents: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each segment, after the bytes before it. The last is an end marker, even if there is none."""
    position = 0
    while (marker := _MARKER.search(contents, position)) and marker[0] != _END:
        before = contents[position : marker.start()]
        length = int.from_bytes(contents[marker.end() : marker.end() + 2], "big")
        position = marker.end() + max(length, 2)
        yield before, contents[marker.start() : position]
    yield contents[position : marker.start() if marker else None], _END
