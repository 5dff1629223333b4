"""Writes a model zip that differs from its source only in what training changed."""

from __future__ import annotations

import json
import time
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from dl4j_converters.containers.search import CONFIGURATION, Entry
from dl4j_converters.errors import ExportError
from dl4j_converters.formats.dl4j.checkpoint import Checkpoint
from dl4j_converters.formats.dl4j.codec import folded_key
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, array_mode
from dl4j_converters.nd4j_arrays import write_vector

_STATE_ENTRIES = ("updaterState.bin", "updater.bin")
_WEIGHTS = "org.deeplearning4j.nn.weights"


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
    if source.tree is None:
        raise ExportError("`like` must be a saved model; a Network has no configuration text")
    mode = source.array_mode
    mode = (
        array_mode(len(RELEASES) - 1 if source.release is None else source.release)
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
                name, source.written.timetuple()[:6] if source.written else _now()
            )
            info.compress_type = zipfile.ZIP_DEFLATED
            return archive.open(info, "w", force_zip64=size > 2**31 - 2**20)

        with opened(CONFIGURATION, 0) as file:
            file.write(_configuration(source, entries.get(CONFIGURATION), progress))
        for name, values in arrays.items():
            with opened(name, values.nbytes) as file:
                write_vector(file, values, mode, source.array_info)
        for name, entry in entries.items():
            if name not in replaced:
                with opened(name, entry.size) as file:
                    file.writelines(_sound_pieces(entry))


def _sound_pieces(entry: Entry) -> Iterator[bytes]:
    # An updater's state may well be all zeros.
    if entry.name not in _STATE_ENTRIES:
        with entry.guarded():
            entry.check_inflation(entry.size)
    return entry.pieces()


def _copied(tree: Any) -> Any:
    """Unlike `deepcopy`, this also parts the places that YAML's aliases join."""
    if isinstance(tree, Mapping):
        # The table is written as DL4J restores it, so nothing should suggest the other order.
        if _get(tree, "@class") == f"{_WEIGHTS}.embeddings.WeightInitEmbedding":
            return {"@class": f"{_WEIGHTS}.WeightInitXavier"}
        return {key: _copied(value) for key, value in tree.items()}
    return [_copied(each) for each in tree] if isinstance(tree, list) else tree


def _spelled(fields: Mapping[Any, Any], key: str) -> Any:
    """The key as this object spells it."""
    return next((each for each in fields if folded_key(each) == folded_key(key)), None)


def _get(fields: Mapping[Any, Any], key: str, default: Any = None) -> Any:
    return fields.get(_spelled(fields, key), default)


def _now() -> tuple[int, int, int, int, int, int]:
    return time.localtime()[:6]


def _configuration(source: Checkpoint, entry: Entry | None, progress: Progress) -> bytes:
    tree = _copied(source.tree)
    confs = _layer_confs(source, tree)
    # A release that does not know a key refuses the file, so only existing ones are set.
    for key, count in (("iterationCount", progress.iteration), ("epochCount", progress.epoch)):
        if count is not None and (spelled := _spelled(tree, key)):
            tree[spelled] = count
    for (vertex, name), rate in progress.rates.items():
        rates = _get(confs[vertex], "learningRateByParam") or {}
        if name in rates:
            rates[name] = rate
    original = entry.read() if entry else b""
    if tree == source.tree and original.lstrip().startswith(b"{"):
        return original
    return json.dumps(tree, indent=2).encode()


def _layer_confs(source: Checkpoint, tree: Any) -> dict[str, Any]:
    if source.network.is_sequential:
        return dict(zip(source.network.order, _get(tree, "confs", ()), strict=False))
    vertices = (_get(tree, "vertices") or {}).items()
    return {name: _get(_get(each, "LayerVertex", each), "layerConf", {}) for name, each in vertices}
