"""JPEG files that are cut short, against what each release's DataVec made of them."""

import numpy as np
import pytest
from PIL import ImageFile

from dl4j_import import FileFormatError, Images
from helpers import ROOT
from image_recordings import RELEASES

with np.load(ROOT / "tests" / "data" / "cut_jpegs.npz") as _archive:
    RECORDED = dict(_archive)
FILES = {name: data.tobytes() for name, data in RECORDED.items() if "/" not in name}


def datavecs(name, release):
    keys = (f"{each}/{name}" for each in RELEASES[RELEASES.index(release) :])
    return next(RECORDED[key] for key in keys if key in RECORDED)


def is_refused(name, release):
    at = RELEASES.index
    if at(release) <= at("0.5.0"):
        return name in ("progressive-half.jpg", "progressive-scans-lost.jpg")
    return "progressive" in name or ("no-end" in name and at(release) <= at("1.0.0-beta"))


@pytest.mark.parametrize("release", RELEASES)
def test_a_cut_file_gives_datavecs_pixels_or_its_cause(release):
    loader = Images(dl4j_version=release)
    for name, contents in FILES.items():
        if is_refused(name, release):
            with pytest.raises(FileFormatError, match="is cut short"):
                loader.arrays(contents)
        else:
            (pixels,) = loader.arrays(contents)
            np.testing.assert_array_equal(pixels, datavecs(name, release), name)


@pytest.mark.parametrize("forgives", [False, True])
def test_pillows_own_switch_neither_counts_nor_changes(forgives, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", forgives)
    (pixels,) = Images().arrays(FILES["colour-half.jpg"])
    np.testing.assert_array_equal(pixels, datavecs("colour-half.jpg", RELEASES[-1]))
    assert ImageFile.LOAD_TRUNCATED_IMAGES is forgives


def test_a_file_cut_before_its_first_row_is_refused():
    contents = FILES["colour-half.jpg"]
    with pytest.raises(FileFormatError, match="holds no whole row"):
        Images().arrays(contents[: contents.index(b"\xff\xda") + 20])
