"""A network of a recording, as `migrate` carries it, and the links that it can prove."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dl4j_converters import limits
from dl4j_import.checking.given_arrays import Array
from dl4j_import.models.hashing import sha256
from dl4j_import.recording import stored

# By their key in the manifest, with their titles in the report.
LINKS = {
    "raw_to_array": "Raw file to array",
    "array_to_output": "Array to output",
    "training": "Training",
}
CORRECTIONS = "dl4j-import.toml"
_BEGINNING = re.compile(rb'\s*\{\s*"format"\s*:\s*\d+\s*,.*"networks"', re.DOTALL)
_HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class Link:
    state: Literal["proven", "failed", "not provable", "not recorded"]
    # It goes into the report, so it holds no recorded value and no raw file's name.
    reason: str


@dataclass(frozen=True)
class Recorded:
    # The recording's folder, resolved.
    folder: Path
    network: stored.RecordedNetwork

    def array(self, name: stored.File) -> Array:
        return stored.read_array(self.folder, name)

    @property
    def missed_last_state(self) -> str | None:
        """The note that says so, if the program may have changed the network since it was saved."""
        return next((note for note in self.network.notes if stored.EARLIER_STATE in note), None)

    def digest(self) -> str:
        hashes = [sha256(self.folder / name) for name in sorted(set(stored.files_of(self.network)))]
        return sha256(ascii((self.network, hashes)).encode())

    def __hash__(self) -> int:
        return hash((self.folder, self.network.model))


def is_recording(folder: Path) -> bool:
    """A damaged one counts. Another program's file of the same name does not."""
    path = folder / stored.FILE_NAME
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if _BEGINNING.match(head):
            return True
        if not (folder / CORRECTIONS).is_file():
            return False
        if b'"networks"' in head or len(head) == _HEAD_BYTES:
            return b'"networks"' in head
        json.loads(head)
    except (ValueError, RecursionError):
        return True
    except OSError:
        return (folder / CORRECTIONS).exists()
    return False


def recorded_in(folder: Path) -> list[Recorded]:
    networks = stored.read(folder).networks
    zips = sum(1 + len({c.model for c in n.calls} | {s.model for s in n.steps}) for n in networks)
    limits.require("nested_archives", zips, "it names {} saved networks")
    return [Recorded(folder, network) for network in networks]
