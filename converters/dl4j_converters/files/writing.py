"""Writes a model zip that differs from its source only in what training changed."""

from __future__ import annotations

import copy
import json
import shutil
import time
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from dl4j_converters.errors import ExportError
from dl4j_converters.files.arrays import write_vector
from dl4j_converters.files.checkpoint import Checkpoint
from dl4j_converters.files.containers import CONFIGURATION, Entry
from dl4j_converters.files.legacy.releases import RELEASES, array_mode

_STATE_ENTRIES = ("updaterState.bin", "updater.bin")


@dataclass(frozen=True, eq=False)
class Progress:
    """What training changed; None leaves the source's as it is."""

    parameters: NDArray[Any]
    state: NDArray[Any] | None = None
    iteration: int | None = None
    epoch: int | None = None
    rates: Mapping[tuple[str, str], float] = field(default_factory=dict)
    keeps_state: bool = True


def write_like(
    path: Path, source: Checkpoint, entries: Mapping[str, Entry], progress: Progress
) -> None:
    if source._tree is None:
        raise ExportError("`like` must be a saved model; a Network has no configuration text")
    mode = source._array_mode
    mode = (
        array_mode(len(RELEASES) - 1 if source._release is None else source._release)
        if mode is None
        else mode
    )
    given = {"coefficients.bin": progress.parameters, "updaterState.bin": progress.state}
    arrays = {name: values for name, values in given.items() if values is not None and values.size}
    replaced = {CONFIGURATION, *arrays, *(("noParams.marker",) if arrays else ())}
    replaced.update(
        _STATE_ENTRIES if progress.state is not None or not progress.keeps_state else ()
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:

        def opened(name: str, size: int) -> Any:
            # The source's date helps to tell its release.
            info = zipfile.ZipInfo(
                name, source._written.timetuple()[:6] if source._written else _now()
            )
            info.compress_type = zipfile.ZIP_DEFLATED
            return archive.open(info, "w", force_zip64=size > 2**31 - 2**20)

        with opened(CONFIGURATION, 0) as file:
            file.write(_configuration(source, entries.get(CONFIGURATION), progress))
        for name, values in arrays.items():
            with opened(name, values.nbytes) as file:
                write_vector(file, values, mode, source._array_info)
        for name, entry in entries.items():
            if name not in replaced:
                with opened(name, entry.size) as file, entry._open() as original:
                    shutil.copyfileobj(original, file)


def _now() -> tuple[int, int, int, int, int, int]:
    return time.localtime()[:6]


def _configuration(source: Checkpoint, entry: Entry | None, progress: Progress) -> bytes:
    tree = copy.deepcopy(source._tree)
    confs = _layer_confs(source, tree)
    # A release that does not know a key refuses the file, so only existing ones are set.
    for key, count in (("iterationCount", progress.iteration), ("epochCount", progress.epoch)):
        if count is not None and key in tree:
            tree[key] = count
    for (vertex, name), rate in progress.rates.items():
        rates = confs[vertex].get("learningRateByParam") or {}
        if name in rates:
            rates[name] = rate
    original = entry.read() if entry else b""
    if tree == source._tree and original.lstrip().startswith(b"{"):
        return original
    return json.dumps(tree, indent=2).encode()


def _layer_confs(source: Checkpoint, tree: Any) -> dict[str, Any]:
    if source.network._sequential:
        return dict(zip(source.network.order, tree.get("confs", ()), strict=False))
    vertices = tree.get("vertices", {}).items()
    return {name: each.get("LayerVertex", each).get("layerConf", {}) for name, each in vertices}
