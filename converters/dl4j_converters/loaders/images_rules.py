"""What differs between releases in the pixels of an image. Most of it comes with their OpenCV."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial

from dl4j_converters.loaders.releases import is_between

# By last release, the libjpeg in its OpenCV, as jpeglib names it. Later ones decode as Pillow does.
_LIBJPEG = {"0.9.1": "9", "beta": "9b", "beta6": "turbo200"}


@dataclass(frozen=True)
class PixelRules:
    libjpeg: str | None
    # A JPEG file that is cut short gets an end marker, so that its rest is grey.
    ends_cut_jpeg: bool
    # Whether the orientation tag is applied in full.
    turns_jpeg: bool
    turns_png: bool
    turns_tiff: bool
    # A TIFF file that is upside down is mirrored strip by strip.
    mirrors_tiff_strips: bool
    # Whether a 1-bit TIFF file is read, if it states its depth and if it does not.
    reads_stated_bit: bool
    reads_implied_bit: bool
    rounds_lossy_webp_as_pillow: bool
    keeps_webp_alpha: bool
    reads_gif: bool
    shuffles_interlaced_gif: bool
    # Otherwise a grey PNG file with alpha gives three channels.
    grey_alpha_is_grey: bool
    # Whether the memory that a BufferedImage is copied into begins as zeros.
    clears_frames: bool
    # For blue, green and red. They sum to a power of two.
    grey_weights: tuple[int, int, int]


@cache
def pixel_rules(release: str) -> PixelRules:
    between = partial(is_between, release)
    return PixelRules(
        libjpeg=next((name for last, name in _LIBJPEG.items() if between(last=last)), None),
        ends_cut_jpeg=between(last="0.5.0"),
        # OpenCV then turned only what it read from a path, and 0.6.0 began to pass it bytes.
        turns_jpeg=not between("0.6.0", "0.9.1"),
        turns_png=between("M2"),
        turns_tiff=between("beta6"),
        mirrors_tiff_strips=between(last="0.9.1"),
        reads_stated_bit=between("beta4"),
        reads_implied_bit=not between("beta5", "beta7"),
        rounds_lossy_webp_as_pillow=between("alpha"),
        keeps_webp_alpha=between(last="beta3"),
        # From beta5 the pixels come from freed memory, and from M2 DataVec throws.
        reads_gif=between(last="beta4"),
        shuffles_interlaced_gif=between(last="0.9.1"),
        grey_alpha_is_grey=between(last="0.8.0"),
        clears_frames=between(last="beta3"),
        grey_weights=(3735, 19235, 9798) if between("beta4") else (1868, 9617, 4899),
    )
