"""A record of what was compared, so that a result can be tied to its files later."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.normalizers.stated import Normalizer, serialized
from dl4j_import.checking.results import Verification
from dl4j_import.models.hashing import sha256
from dl4j_import.verifying.case import Case
from dl4j_import.verifying.request import Request
from dl4j_import.version import __version__

_LIBRARIES = ("numpy", "keras", "tensorflow", "jax", "torch", "onnxruntime", "ai_edge_litert")


def with_provenance(
    result: Verification, request: Request, case: Case, java: str | None, weights_beside: Any = None
) -> Verification:
    """Fills in `compared`. `weights_beside` is a parameter file that was found and not named."""
    normalize = case.options.normalize
    sources = {
        "model": request.source,
        "weights": request.options.weights or weights_beside,
        "normalizer": serialized(normalize) if isinstance(normalize, Normalizer) else normalize,
        "exported": request.exported,
        "classpath": [jar for jar in request.jars if jar.is_file()],
    }
    arrays = {"input": request.inputs, "mask": request.masks, "expected": request.expected}
    arrays |= {"label": request.labels, "label_mask": request.label_masks}
    sources |= {r: list(x.values()) if isinstance(x, Mapping) else x for r, x in arrays.items()}
    release = case.dl4j.release
    # Only the libraries that this process has loaded.
    loaded = {name: getattr(sys.modules.get(name), "__version__", None) for name in _LIBRARIES}
    loaded |= {"dl4j": request.release, "java": java}
    compared = {
        "files": [
            {"role": role, "path": path, "sha256": digest}
            for role, source in sources.items()
            if not isinstance(source, bool | None)
            for path, digest in _digests(source)
        ],
        "versions": {
            "dl4j_import": __version__,
            "python": platform.python_version(),
            **{name: str(version) for name, version in loaded.items() if version},
        },
        "platform": f"{sys.platform}-{platform.machine()}",
        "read_as": None if release is None else RELEASES[release],
        "normalized": bool(case.options.normalize),
        "seed": int(request.seed),
    }
    return replace(result, compared=compared)


def _digests(source: Any) -> Iterator[tuple[str | None, str | None]]:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        for each in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
            # A pipe has been read to its end.
            is_readable = each.is_file() and os.access(each, os.R_OK)
            yield str(each), sha256(each) if is_readable else None
    elif isinstance(source, np.ndarray | bytes | bytearray | memoryview):
        yield None, sha256(source.tobytes() if isinstance(source, np.ndarray) else source)
    elif isinstance(source, list | tuple):
        for each in source:
            yield from _digests(np.asarray(each) if isinstance(each, list) else each)
    elif getattr(source, "seekable", bool)():
        source.seek(0)
        yield None, sha256(source.read())
    else:
        yield None, None
