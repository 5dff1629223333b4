"""A model's parameters by name, as a NumPy archive."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.network.graph import Network
from dl4j_converters.network.parameters import layout


def named_arrays(network: Network, flat: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """By the keys of DL4J's `paramTable()`."""
    numbers = {name: str(index) for index, name in enumerate(network.order)}
    owners = numbers if network.is_sequential else {name: name for name in numbers}
    return {f"{owners[s.vertex]}_{s.parameter.name}": s.view(flat) for s in layout(network)}


def _entry_name(key: str) -> str:
    """A key that would lead out of the folder where the file is unzipped is percent-encoded."""
    is_path = re.search(r"^/|^.:|\\|(^|/)\.\./", key) or not key.isprintable()
    return quote(key, safe="") if is_path else key


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in arrays.items():
            with archive.open(f"{_entry_name(name)}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, values)
