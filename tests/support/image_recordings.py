"""The images in tests/data/images.zip, and what the real DataVec made of them."""

import io
import zipfile

import numpy as np

from dl4j_import import Images
from helpers import ROOT

with zipfile.ZipFile(ROOT / "tests" / "data" / "images.zip") as _archive:
    FILES = {name: _archive.read(name) for name in _archive.namelist()}
RECORDED = sorted({name.partition("@")[0] for name in FILES if "@" in name})


def recordings(image):
    """Each loader that was recorded for an image, with its array."""
    for name in FILES:
        if name.startswith(f"{image}@"):
            *sizes, crop = map(int, name.removesuffix(".npy").partition("@")[2].split("_"))
            loader = Images(*(size or None for size in sizes), crop=bool(crop))
            yield loader, np.load(io.BytesIO(FILES[name]))
