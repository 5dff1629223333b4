"""The BufferedImage overload, against what record_buffered_images.py got from DataVec."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

from dl4j_converters.errors import FileFormatError
from dl4j_converters.loaders.images import Images

DATA = Path(__file__).resolve().parents[2] / "data"
RELEASES = ["1.0.0-M2.1", "1.0.0-M1.1", "1.0.0-beta7", "1.0.0-beta4", "1.0.0-beta3", "0.9.1"]
STEADY_BUT_REFUSED = {
    *("cmyk.jpg", "halved-downwards.jpg", "la.png", "la16.png"),
    *("transparent-l.png", "transparent-rgb.png", "masks.bmp"),
}
# Memory that was never set can happen to be the same in each run.
PACKED_GIFS = {"colours16.gif", "grey-palette.gif", "transparent-palette.gif"}


@pytest.fixture(scope="module")
def entries():
    with zipfile.ZipFile(DATA / "images.zip") as archive:
        found = {name: archive.read(name) for name in archive.namelist() if "@" not in name}
    with zipfile.ZipFile(DATA / "buffered_images.zip") as archive:
        return found | {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(
    "release", [RELEASES[0], *(pytest.param(x, marks=pytest.mark.long) for x in RELEASES[1:])]
)
def test_pixels_are_those_of_datavec(entries, release):
    arrays = {name: data for name, data in entries.items() if "@" in name and "/" not in name}
    for each in RELEASES[1 : RELEASES.index(release) + 1]:
        own = (name for name in entries if name.startswith(f"{each}/"))
        arrays |= {name.split("/")[1]: entries[name] for name in own}
    assert len(arrays) > 150
    refused = STEADY_BUT_REFUSED | (set() if release in RELEASES[-2:] else PACKED_GIFS)
    for key, data in arrays.items():
        name, settings = key.removesuffix(".npy").split("@")
        if name not in refused:
            *sizes, crop, _ = (int(n) or None for n in settings.split("_"))
            loader = Images(
                *sizes, crop=bool(crop), dl4j_version=release, overload="buffered_image"
            )
            (pixels,) = loader.arrays(entries[name])
            np.testing.assert_array_equal(pixels, np.load(io.BytesIO(data)), key)


def test_what_java_does_not_settle_is_refused(entries):
    unsteady = entries["unsteady.txt"].decode().split()
    assert "1.png" in unsteady
    for name in [*unsteady, *PACKED_GIFS, *STEADY_BUT_REFUSED, "rgb.tif"]:
        with pytest.raises(FileFormatError, match=r"BufferedImage.*Save it as"):
            Images(overload="buffered_image").arrays(entries[name])


def test_a_jpeg_whose_profile_changes_its_colours_is_refused():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    file = io.BytesIO()
    Image.new("RGB", (9, 7), (200, 90, 30)).save(file, "JPEG", icc_profile=swapped)
    with pytest.raises(FileFormatError, match="colour profile"):
        Images(overload="buffered_image").arrays(file.getvalue())


def test_an_unknown_overload_is_refused():
    with pytest.raises(ValueError, match="overload must be"):
        Images(overload="BufferedImage")
