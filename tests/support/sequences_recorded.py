"""The files of `record_sequences.py`, and how each of its recordings read them."""

import zipfile

import numpy as np

from dl4j_converters.loaders.sequences import Sequences
from helpers import ROOT

UNEVEN = ("files/features", "files/uneven")
WINDOWS = {"columns": ["warmth", "sold"], "window": 4, "horizon": 2, "stride": 3}
# The loader, the labelled data and the number of outputs.
CASES = {
    "end": (Sequences(), "files", 4),
    "start": (Sequences(align="start"), "files", 4),
    "pooled": (Sequences(), "files", 4),
    "uneven_end": (Sequences(), UNEVEN, 2),
    "uneven_start": (Sequences(align="start"), UNEVEN, 2),
    "class_column": (Sequences(1), "inline", 4),
    "target_columns": (Sequences((2, 3)), "inline", 2),
    "windows_end": (Sequences("sold", **WINDOWS), "series.csv", 1),
    "windows_equal": (Sequences("sold", **WINDOWS, align="equal"), "series.csv", 1),
}


def unpacked(folder):
    with zipfile.ZipFile(ROOT / "tests" / "data" / "sequences.zip") as archive:
        archive.extractall(folder)
    return folder


def data_of(root, case):
    data = CASES[case][1]
    return tuple(root / each for each in data) if isinstance(data, tuple) else root / data


def recorded(root, case, name):
    """None for a mask that DataVec left out, which it does when nothing is padded."""
    file = root / "recorded" / case / f"{name}.npy"
    return np.load(file) if file.exists() else None
