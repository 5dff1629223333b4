"""Finds files in a model's folder that make it doubtful what the user means to load."""

from __future__ import annotations

import heapq
import math
import os
import re
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from dl4j_converters.containers import zips
from dl4j_converters.containers.entries import Entry, loose_file
from dl4j_converters.errors import ModelError
from dl4j_converters.formats.clues import Role
from dl4j_converters.formats.dl4j.beside import is_same_network, roles_of
from dl4j_converters.formats.dl4j.entry_names import CONFIGURATION, PARAMETERS, UNTRAINED
from dl4j_converters.formats.dl4j.extras import normalizer_in
from dl4j_converters.network.graph import Network
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.types import Shape

# A folder may hold a whole data set, so only the files with the likeliest names are opened.
_MOST_FILES = 100
_NORMALIZER_NAMES = (
    r"normali[sz]|norm\b|scaler|standardi|min.?max|preproc",
    r"^[^.]*$|\.(bin|ser|dat)$",
)
_MODEL_NAMES = (r"\.(zip|model)$", r"^[^.]*$|\.(bin|net)$")


def normalizers_beside(model: Path, network: Network) -> tuple[Path, ...]:
    """The saved normalizers that fit the network's inputs."""
    files = _likeliest_files(model if model.is_dir() else model.parent, _NORMALIZER_NAMES)
    found = [path for path, role in roles_of(files) if role is Role.NORMALIZER]
    if not found:
        return ()
    types = infer_types(network, None).known
    shapes = [types[name].shape if name in types else None for name in network.inputs]
    return tuple(path for path in found if normalizer_suits(path, shapes))


def normalizer_suits(source: Path | bytes, input_shapes: Sequence[Shape | None]) -> bool:
    try:
        scalings = normalizer_in(loose_file(source)).inputs
    except ModelError:
        # Its user should still learn that the model seems to need one.
        return True
    for index, scaling in scalings.items():
        if index >= len(input_shapes):
            return False
        if (shape := input_shapes[index]) and shape[0] and scaling.center.ndim:
            sizes = (1, shape[0], math.prod(size or 1 for size in shape))
            if scaling.center.size not in sizes:
                return False
    return True


def trained_zip_beside(configuration: Path) -> Path | None:
    """A saved model of the same network."""
    for path in _likeliest_files(configuration.parent, _MODEL_NAMES):
        if zipfile.is_zipfile(path) and _is_trained_from(loose_file(configuration), path):
            return path
    return None


def _is_trained_from(configuration: Entry, path: Path) -> bool:
    with suppress(ModelError, OSError), ExitStack() as stack:
        files = {key.name: entry for key, entry in zips.members(loose_file(path), stack).items()}
        if {CONFIGURATION, PARAMETERS} <= files.keys() and UNTRAINED not in files:
            return is_same_network(configuration, files[CONFIGURATION])
    return False


def _likeliest_files(folder: Path, likely_names: Sequence[str]) -> list[Path]:
    patterns = [re.compile(each, re.IGNORECASE) for each in likely_names]

    def rank(name: str) -> tuple[list[bool], str]:
        return [not pattern.search(name) for pattern in patterns], name

    with suppress(OSError), os.scandir(folder) as entries:
        names = (entry.name for entry in entries if entry.is_file())
        return [folder / name for name in heapq.nsmallest(_MOST_FILES, names, key=rank)]
    return []
