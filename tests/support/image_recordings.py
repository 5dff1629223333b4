"""The images in tests/data/images.zip, and what each release of the real DataVec made of them."""

import io
import json
import zipfile

import numpy as np

from dl4j_import import Images
from helpers import ROOT

with zipfile.ZipFile(ROOT / "tests" / "data" / "images.zip") as _archive:
    FILES = {name: _archive.read(name) for name in _archive.namelist()}
FOLDER_LABELS = json.loads(FILES["labels.json"])
RELEASES = list(reversed(FOLDER_LABELS["labels"]))
RECORDED = sorted({name.partition("@")[0] for name in FILES if "@" in name and "/" not in name})
IMAGES = sorted(name for name in FILES if "@" not in name and name != "labels.json")
_SETTINGS = [name.partition("@")[2] for name in FILES if name.startswith("rgb.png@")]


def recordings(image, release=None):
    """Each loader for which DataVec gave an array, with that array."""
    # A release's folder holds only what differs from the next release.
    later = RELEASES[RELEASES.index(release) :] if release else []
    for setting in _SETTINGS:
        names = [*(f"{each}/{image}@{setting}" for each in later), f"{image}@{setting}"]
        if contents := next((FILES[name] for name in names if name in FILES), None):
            *sizes, crop = map(int, setting.removesuffix(".npy").split("_"))
            sizes = [size or None for size in sizes]
            yield (
                Images(*sizes, crop=bool(crop), dl4j_version=release),
                np.load(io.BytesIO(contents)),
            )
