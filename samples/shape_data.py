"""The sample model and its held-out images, for the training examples."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FOLDER = Path(__file__).resolve().parent / "shapes"
MODEL = FOLDER / "model.zip"
CLASSES = (FOLDER / "classes.txt").read_text().split()


def labelled_images() -> tuple[NDArray[Any], NDArray[Any]]:
    """Flat images, and one-hot labels."""
    indices = [CLASSES.index(name) for name in (FOLDER / "labels.txt").read_text().split()]
    return np.load(FOLDER / "images.npy"), np.eye(len(CLASSES), dtype=np.float32)[indices]
