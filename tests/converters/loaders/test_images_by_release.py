"""The pixels of each release, against what its DataVec gave."""

import sys

import numpy as np
import pytest

from dl4j_converters.loaders.images import for_releases
from dl4j_import import ChoiceError, FileFormatError, Images, ModelError
from image_recordings import FILES, IMAGES, RELEASES, recordings

NEVER_READ = ["cmyk.tif", "f.tif", "la16.png", "masks.bmp"]
# By the first and last release, what is refused besides.
REFUSED = {
    ("0.4.0", "0.9.1"): [
        *(f"{name}.webp" for name in ("rgb", "rgba", "exif6")),
        *(f"exif{n}.tif" for n in (3, 4, 7, 8)),
        "strips-exif3.tif",
        "interlaced.gif",
    ],
    ("0.4.0", "1.0.0-beta"): ["jpeg.tif"],
    ("0.4.0", "1.0.0-beta3"): ["fax.tif", "stated-1.tif"],
    ("1.0.0-beta5", "1.0.0-beta7"): ["1.tif"],
}


def assert_datavecs(release, most_settings=None):
    at, refused = RELEASES.index, [*NEVER_READ]
    for (first, last), names in REFUSED.items():
        if at(first) <= at(release) <= at(last):
            refused += names
    for name in IMAGES:
        if name in refused:
            with pytest.raises(FileFormatError, match="Save it as a PNG"):
                Images(dl4j_version=release).arrays(FILES[name])
        # Later releases give freed memory for a GIF.
        elif not name.endswith(".gif") or at(release) <= at("1.0.0-beta4"):
            found = list(recordings(name, release))
            assert found, name
            for loader, expected in found[:most_settings]:
                (pixels,) = loader.arrays(FILES[name])
                np.testing.assert_array_equal(pixels, expected, f"{name} {loader}", strict=True)


@pytest.mark.parametrize("release", ["0.9.1", "1.0.0-beta", "1.0.0-beta3", "1.0.0-beta7"])
def test_each_image_is_decoded_as_by_the_release(release):
    assert_datavecs(release, most_settings=2)


@pytest.mark.long
@pytest.mark.parametrize("release", RELEASES)
def test_every_recording_of_every_release(release):
    assert_datavecs(release)


def test_releases_that_agree_on_an_image_ask_nothing():
    for loader, expected in recordings("l.png"):
        (pixels,) = for_releases(loader, tuple(RELEASES)).arrays(FILES["l.png"])
        np.testing.assert_array_equal(pixels, expected)


@pytest.mark.parametrize(
    ("name", "releases"),
    [
        ("exif6.png", ("1.0.0-M1.1", "1.0.0-M2")),
        ("rgb.jpg", ("1.0.0-beta", "1.0.0-beta2")),
        ("1.tif", ("1.0.0-beta7", "1.0.0-M1", "1.0.0-M1.1")),
    ],
)
def test_releases_that_differ_on_an_image_are_asked_for(name, releases):
    with pytest.raises(ChoiceError, match="image 1: Which DL4J release") as raised:
        Images(5, 7, 3, dl4j_version=releases).arrays([FILES["rgb.png"], FILES[name]])
    (choice,) = raised.value.choices
    assert (choice.option, tuple(c.value for c in choice.candidates)) == ("dl4j_version", releases)


def test_a_loaders_own_release_is_kept():
    assert for_releases(Images(dl4j_version="beta3"), ("0.9.1",)).dl4j_version == "beta3"
    with pytest.raises(ModelError, match="not a DL4J release"):
        Images(dl4j_version="1.0")


def test_only_the_old_decoders_need_jpeglib(monkeypatch):
    monkeypatch.setitem(sys.modules, "jpeglib", None)
    Images(dl4j_version="beta3").arrays(FILES["rgb.jpg"])
    with pytest.raises(FileFormatError, match="pip install jpeglib"):
        Images(dl4j_version="0.9.1").arrays(FILES["rgb.jpg"])
