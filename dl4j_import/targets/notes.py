"""What an export notes beside the model, and the kinds of place where formats keep that."""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

LABELS, UNTRAINED, SIGNATURE, FACTS = "labels", "untrained", "signature", "facts"
SIGNATURE_FILE = "signature.json"
# Text by key. The labels, the signature and the facts are in JSON.
Notes = Mapping[str, str]


def as_files(notes: Notes) -> dict[str, bytes]:
    """Gives each note a file name and contents. The labels get a line each."""
    files = {}
    for key, text in notes.items():
        lines = json.loads(text) if key == LABELS else [text]
        name = f"{key}.json" if key in (SIGNATURE, FACTS) else f"{key}.txt"
        files[name] = "".join(f"{line}\n" for line in lines).encode()
    return files


def add_to_zip(path: Path, notes: Notes) -> None:
    """Adds the notes to a zip, or puts a zip of them at the end of another file."""
    with zipfile.ZipFile(path, "a") as archive:
        for name, contents in as_files(notes).items():
            archive.writestr(zipfile.ZipInfo(name), contents)


def signature_in_zip(path: Path) -> bytes | None:
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
        return archive.read(SIGNATURE_FILE)
    return None


def add_to_hdf5(path: Path, notes: Notes) -> None:
    """Makes each note an attribute of the root group."""
    import h5py

    # In memory, since HDF5 crashes the process when a write fails.
    buffer = io.BytesIO(path.read_bytes())
    with h5py.File(buffer, "r+") as file:
        file.attrs.update(notes)
    path.write_bytes(buffer.getbuffer())
