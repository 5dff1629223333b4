"""Tells a SavedModel's own files from those that its owner has put into the same folder."""

from __future__ import annotations

import filecmp
import json
from contextlib import suppress
from pathlib import Path

from dl4j_converters.errors import ExportError
from dl4j_import.models.hashing import sha256

EXTRAS = Path("assets.extra")
LABELS = EXTRAS / "labels.txt"
_RECORD = EXTRAS / "dl4j_import_files.json"
_MODEL_PATTERNS = (
    "saved_model.pb",
    "fingerprint.pb",
    "keras_metadata.pb",
    "variables/variables.index",
    "variables/variables.data-?????-of-?????",
)


def record_assets(folder: Path) -> None:
    """Notes the hash of each file whose name alone does not show who wrote it."""
    if hashes := _asset_hashes(folder):
        (folder / EXTRAS).mkdir(exist_ok=True)
        (folder / _RECORD).write_text(json.dumps(hashes, indent=2), encoding="utf-8")


def replaceable_files(old: Path, new: Path) -> list[Path]:
    """The files of the export in `old`. Refuses if `new` would displace any other."""
    if not old.is_dir():
        return []
    recorded = {}
    with suppress(OSError, ValueError, TypeError):
        recorded = dict(json.loads((old / _RECORD).read_bytes()))
    own = {file for pattern in _MODEL_PATTERNS for file in old.glob(pattern)}
    own |= {old / _RECORD} if recorded else set()
    own |= {old / name for name, digest in recorded.items() if _is_intact(old, name, digest)}
    # Labels that stayed would pass for the new model's.
    for name in sorted({LABELS, *map(Path, _asset_hashes(new))}):
        theirs, ours = old / name, new / name
        is_same = ours.is_file() and theirs.is_file() and filecmp.cmp(ours, theirs, shallow=False)
        if theirs.exists() and theirs not in own and not is_same:
            raise ExportError(
                f"{theirs} may be your own work, and does not belong to the new export; move it "
                "away or delete it, or choose another folder"
            )
    return [file.relative_to(old) for file in own]


def _asset_hashes(folder: Path) -> dict[str, str]:
    files = sorted(folder.glob("assets*/*"))
    return {f.relative_to(folder).as_posix(): sha256(f) for f in files if f != folder / _RECORD}


def _is_intact(folder: Path, name: str, digest: str) -> bool:
    # The record is data, so a name counts only if it is that of an asset in this folder.
    file = folder / name
    return file in folder.glob("assets*/*") and file.is_file() and sha256(file) == digest
