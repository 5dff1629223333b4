"""Writes configurations, model zips and named arrays."""

from __future__ import annotations

import json
import math
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.formats.dl4j.writing.encoding import encode_network
from dl4j_converters.formats.dl4j.writing.upgrade import Upgraded
from dl4j_converters.nd4j_arrays import write_vector
from dl4j_converters.network.graph import Network
from dl4j_converters.network.parameters import initial_parameters, layout


def _finite(tree: Any) -> Any:
    """Jackson quotes NaN and Infinity."""
    if isinstance(tree, Mapping):
        return {key: _finite(item) for key, item in tree.items()}
    if isinstance(tree, list):
        return [_finite(item) for item in tree]
    return json.dumps(tree) if isinstance(tree, float) and not math.isfinite(tree) else tree


def json_text(network: Network) -> str:
    return json.dumps(_finite(encode_network(network)), indent=2) + "\n"


def yaml_text(network: Network) -> str:
    import yaml

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

    def mapping(dumper: Any, tree: dict[str, Any]) -> Any:
        # Jackson's YAML takes an object's class from its tag.
        key = "type" if str(tree.get("type")).endswith("Distribution") else "@class"
        fields = [(name, item) for name, item in tree.items() if name != key]
        return dumper.represent_mapping(tree.get(key, "tag:yaml.org,2002:map"), fields)

    def text(dumper: Any, value: str) -> Any:
        # Quoted, so that a name such as 1e3 stays text.
        return dumper.represent_scalar(
            "tag:yaml.org,2002:str", value, None if value.isidentifier() else '"'
        )

    Dumper.add_representer(dict, mapping)
    Dumper.add_representer(str, text)
    return str(yaml.dump(_finite(encode_network(network)), Dumper=Dumper, explicit_start=True))


def write_zip(path: Path, model: Upgraded, other_entries: Mapping[str, bytes]) -> None:
    flat = initial_parameters(model.network) if model.parameters is None else model.parameters
    arrays = {"coefficients.bin": flat, "updaterState.bin": model.updater_state}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("configuration.json", json_text(model.network))
        for name, values in arrays.items():
            if values is not None and values.size:
                # Rank 1, which only M2.1 writes, tells a reader the release.
                like = (1, 2, 1, {2: 4096, 4: 8192, 8: 16384}[values.itemsize], 1, ord("c"))
                with archive.open(name, "w", force_zip64=values.nbytes > 2**30) as file:
                    write_vector(file, values, "MIXED_DATA_TYPES", like)
        if not flat.size:
            archive.writestr("coefficients.bin", b"")
            archive.writestr("noParams.marker", b"")
        for name, data in other_entries.items():
            archive.writestr(name, data)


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
