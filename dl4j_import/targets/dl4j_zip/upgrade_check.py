"""Reads an upgraded zip back, and compares it with its source."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from dl4j_converters.building import build
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.writing.changed_results import WAYS_OUT
from dl4j_converters.formats.table import read_dl4j
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.support import is_supported
from dl4j_converters.network.traversal import computation
from dl4j_converters.options import Options
from dl4j_import.checking.runners import KerasRunner


def compare_upgraded(source: Dl4jModel, path: Path) -> None:
    """Refuses a zip with other results. It starts Keras only if something was translated."""
    written = replace(read_dl4j(path, pretrained_embeddings="as_restored"), name="")
    if source.parameters is None or written.parameters is None:
        return
    is_same = np.array_equal(source.parameters, written.parameters, equal_nan=True)
    if is_same and computation(source.network) == computation(written.network):
        return
    # Without every class and the input's shape, neither model can be run.
    if not is_supported(source.network) or (types := infer_types(source.network)).errors:
        return
    shapes = [types.known[name].shape for name in source.network.inputs]
    options = Options(input_shapes=shapes, normalize=False)
    model, twin = build(source, options)[0], build(written, options)[0]
    from dl4j_import.checking import read_back

    read_back.check(model, lambda: KerasRunner(twin), "an upgraded zip", False, WAYS_OUT)
