"""The files that a model was loaded from, for an export to name by their hashes."""

from __future__ import annotations

import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dl4j_converters.formats.dl4j.extras import NORMALIZER_ENTRIES
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.formats.dl4j.model import Dl4jModel, as_dl4j
from dl4j_converters.formats.stored import StoredModel
from dl4j_converters.formats.table import files_in_folder
from dl4j_converters.loaders.columns import ColumnNames
from dl4j_converters.options import Options
from dl4j_import.models.hashing import sha256


@dataclass(frozen=True)
class _File:
    """Hashed only when asked, since most loads lead to no export."""

    path: Path
    stamp: tuple[int, ...]

    def sha256(self) -> str | None:
        """None if the file is no longer the one that was loaded."""
        with suppress(OSError):
            if _stamp(self.path) == self.stamp:
                return sha256(self.path)
        return None


@dataclass(frozen=True)
class Lineage:
    # By role: a file, or the hash of bytes.
    files: Mapping[str, _File | str]
    has_normalizer: bool
    swaps_red_blue: bool
    # The DL4J releases that can have run the model.
    candidate_releases: tuple[str, ...]
    # False if it was read as DL4J computes it without its MKL-DNN helpers.
    helpers: bool
    # The entries that hold the source's normalizer, whether or not it was built in.
    normalizer_entries: Mapping[str, bytes]
    # As in `Facts`.
    takes_raw_data: bool
    is_shape_stated: bool
    trained_columns: ColumnNames | None

    def hashes(self) -> dict[str, str]:
        found = {role: x if isinstance(x, str) else x.sha256() for role, x in self.files.items()}
        return {role: digest for role, digest in found.items() if digest}


def note_lineage(model: Any, source: Any, stored: StoredModel, options: Options) -> None:
    found = options.weights or as_dl4j(stored).weights_beside
    given = {"source": source, "weights": found, "normalizer": options.normalize}
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):  # noqa: PTH112
        given["source"], weights = files_in_folder(Path(source))
        given["weights"] = found or weights
    files: dict[str, _File | str] = {}
    for role, each in given.items():
        if isinstance(each, bytes | bytearray | memoryview):
            files[role] = sha256(each)
        # Unlike Path's, this test does not raise for text that is too long to be a name.
        elif isinstance(each, str | os.PathLike) and os.path.isfile(each):  # noqa: PTH113
            files[role] = _File(Path(each).absolute(), _stamp(Path(each)))
    if is_untrained_source(stored):
        note_untrained(model)
    model._dl4j_lineage = Lineage(
        files,
        bool(options.normalize),
        bool(options.swap_red_blue),
        tuple(RELEASES[release] for release in as_dl4j(stored).candidates),
        options.helpers,
        normalizer_entries(as_dl4j(stored)),
        takes_raw_data=bool(options.normalize) or _is_unscaled(as_dl4j(stored), options),
        is_shape_stated=options.input_shapes is not None,
        trained_columns=getattr(options.normalize, "_columns", None),
    )


def _is_unscaled(model: Dl4jModel, options: Options) -> bool:
    """Where the source has a normalizer, False may mean that the caller applies it."""
    has_one = model.normalizer is not None or model.normalizers_beside or model.has_filters
    return options.normalize is False and not has_one


def normalizer_entries(model: Dl4jModel) -> dict[str, bytes]:
    return {name: data for name, data in model.other_entries.items() if name in NORMALIZER_ENTRIES}


def is_untrained_source(stored: StoredModel) -> bool:
    """Whether it is a configuration alone, or a zip that we made of one."""
    if not isinstance(stored, Dl4jModel):
        return False
    return stored.parameters is None or stored.is_marked_untrained


def note_untrained(model: Any) -> None:
    if model.weights:
        model._dl4j_drawn_weights = _checksum(model)


def is_untrained(model: Any) -> bool:
    """Whether the model came from a configuration alone, and still has the weights drawn for it."""
    drawn = getattr(model, "_dl4j_drawn_weights", None)
    return drawn is not None and drawn == _checksum(model)


def _checksum(model: Any) -> int:
    checksum = 0
    for variable in model.weights:
        checksum = zlib.crc32(variable.numpy().tobytes(), checksum)
    return checksum


def lineage_of(model: Any) -> Lineage | None:
    return getattr(model, "_dl4j_lineage", None)


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
