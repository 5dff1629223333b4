"""Writes a model zip that differs from its source only in what training changed."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from dl4j_converters.containers.entries import Entry
from dl4j_converters.errors import ExportError
from dl4j_converters.formats.dl4j.entry_names import CONFIGURATION, PARAMETERS, UPDATER_STATE
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, array_mode
from dl4j_converters.formats.dl4j.legacy.spellings import folded_key
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.writing.model_zip import write_zip

_STATE_ENTRIES = (UPDATER_STATE, "updater.bin")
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
    # Pretrained tables have been moved into the order that DL4J restores.
    reorders_tables: bool = False


def write_like(
    path: Path, source: Dl4jModel, entries: Mapping[str, Entry], progress: Progress
) -> None:
    if source.tree is None:
        raise ExportError("`like` must be a saved model; a Network has no configuration text")
    release = len(RELEASES) - 1 if source.release is None else source.release
    mode = array_mode(release) if source.array_mode is None else source.array_mode
    given = {PARAMETERS: progress.parameters, UPDATER_STATE: progress.state}
    arrays = {name: values for name, values in given.items() if values is not None and values.size}
    replaced = {CONFIGURATION, *arrays, *(("noParams.marker",) if arrays else ())}
    replaced.update(
        _STATE_ENTRIES if progress.state is not None or not progress.keeps_state else ()
    )
    others = {n: (e.size, _sound_pieces(e)) for n, e in entries.items() if n not in replaced}
    configuration = _configuration(source, entries.get(CONFIGURATION), progress)
    # The source's date helps to tell its release.
    write_zip(path, configuration, arrays, (mode, source.array_info), others, source.written)


def _sound_pieces(entry: Entry) -> Iterator[bytes]:
    # An updater's state may well be all zeros.
    if entry.name not in _STATE_ENTRIES:
        with entry.guarded():
            entry.check_inflation(entry.size)
    return entry.pieces()


def _copied(tree: Any, reorders_tables: bool) -> Any:
    """Unlike `deepcopy`, this also parts the places that YAML's aliases join."""
    if isinstance(tree, Mapping):
        # A table that was moved has only one reading, so nothing should suggest the other.
        if reorders_tables and _get(tree, "@class") == f"{_WEIGHTS}.embeddings.WeightInitEmbedding":
            return {"@class": f"{_WEIGHTS}.WeightInitXavier"}
        return {key: _copied(value, reorders_tables) for key, value in tree.items()}
    return [_copied(each, reorders_tables) for each in tree] if isinstance(tree, list) else tree


def _spelled(fields: Mapping[Any, Any], key: str) -> Any:
    """The key as this object spells it."""
    return next((each for each in fields if folded_key(each) == folded_key(key)), None)


def _get(fields: Mapping[Any, Any], key: str, default: Any = None) -> Any:
    return fields.get(_spelled(fields, key), default)


def _configuration(source: Dl4jModel, entry: Entry | None, progress: Progress) -> bytes:
    tree = _copied(source.tree, progress.reorders_tables)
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


def _layer_confs(source: Dl4jModel, tree: Any) -> dict[str, Any]:
    if source.network.is_sequential:
        return dict(zip(source.network.order, _get(tree, "confs", ()), strict=False))
    vertices = (_get(tree, "vertices") or {}).items()
    return {name: _get(_get(each, "LayerVertex", each), "layerConf", {}) for name, each in vertices}
