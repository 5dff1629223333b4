"""A wheel of the installed package, which no index has, and the requirements that name it."""

from __future__ import annotations

import base64
import hashlib
import importlib.metadata
import io
import zipfile
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path

import keras

from dl4j_import.version import __version__

_PACKAGES = ("dl4j_import", "dl4j_converters", "dl4j_layers")
_SUFFIXES = (".py", ".typed", ".java", ".jinja", ".json", ".gz")
_STEM = f"dl4j_import-{__version__}"
_WHEEL = f"wheels/{_STEM}-py3-none-any.whl"
_TAGS = "Wheel-Version: 1.0\nGenerator: dl4j-import\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def requirement_files() -> dict[str, str | bytes]:
    lines = [
        "# Install from this folder. The path keeps pip from looking for the name on an index.",
        f"./{_WHEEL}",
        # The source may have arguments that an older Keras lacks.
        f"keras>={keras.__version__}",
        "pytest",
    ]
    return {"requirements.txt": "".join(f"{line}\n" for line in lines), _WHEEL: _wheel()}


@cache
def _wheel() -> bytes:
    entries, record = dict(_entries()), f"{_STEM}.dist-info/RECORD"
    rows = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in entries.items()]
    entries[record] = "".join([*rows, f"{record},,\n"]).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in entries.items():
            # It has no date, so that each run writes the same bytes.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _entries() -> Iterator[tuple[str, bytes]]:
    for package in _PACKAGES:
        folder = Path(str(files(package)))
        for path in sorted(folder.rglob("*")):
            if path.suffix in _SUFFIXES:
                yield f"{package}/{path.relative_to(folder).as_posix()}", path.read_bytes()
    installed = importlib.metadata.distribution("dl4j-import")
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        yield f"{_STEM}.dist-info/{name}", str(installed.read_text(name)).encode()
    yield f"{_STEM}.dist-info/WHEEL", _TAGS.encode()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
