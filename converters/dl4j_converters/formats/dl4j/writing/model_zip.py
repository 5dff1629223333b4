"""Writes the zip that DL4J's ModelSerializer restores."""

from __future__ import annotations

import time
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import IO, Any

from numpy.typing import NDArray

from dl4j_converters.formats.dl4j.entry_names import (
    CONFIGURATION,
    PARAMETERS,
    UNTRAINED,
    UPDATER_STATE,
)
from dl4j_converters.formats.dl4j.legacy.releases import TARGET_KEY
from dl4j_converters.formats.dl4j.legacy.spellings import folded_key
from dl4j_converters.formats.dl4j.writing.beta7 import BETA7
from dl4j_converters.formats.dl4j.writing.configuration_text import json_text
from dl4j_converters.formats.dl4j.writing.upgrade import Upgraded
from dl4j_converters.nd4j_arrays import write_vector
from dl4j_converters.network.parameters import initial_parameters

_DTYPE_FLAGS = {2: 4096, 4: 8192, 8: 16384}
# Where the preprocessors of Keras import are, and where they were.
_BETA7_PACKAGE = (
    '"@class": "org.deeplearning4j.preprocessors.',
    '"@class": "org.deeplearning4j.nn.modelimport.keras.preprocessors.',
)
UNTRAINED_NOTE = "This model is untrained: its source had no parameters, so its weights are random."
UNTRAINED_ENTRY = {UNTRAINED: f"{UNTRAINED_NOTE}\n".encode()}
NO_PARAMETERS = dict.fromkeys((PARAMETERS, "noParams.marker"), (0, [b""]))


def write_zip(
    path: Path | IO[bytes],
    configuration: bytes,
    vectors: Mapping[str, NDArray[Any] | None],
    header: tuple[str, Sequence[int]],
    others: Mapping[str, tuple[int, Iterable[bytes]]],
    written: date | None = None,
    packed: bool = True,
) -> None:
    """`header` is the vectors' mode and shape record; `others` gives a size and its pieces."""
    with zipfile.ZipFile(path, "w") as archive:

        def opened(name: str, size: int) -> IO[bytes]:
            info = zipfile.ZipInfo(name, (written.timetuple() if written else time.localtime())[:6])
            info.compress_type = zipfile.ZIP_DEFLATED if packed else zipfile.ZIP_STORED
            return archive.open(info, "w", force_zip64=size > 2**31 - 2**20)

        with opened(CONFIGURATION, 0) as file:
            file.write(configuration)
        for name, values in vectors.items():
            if values is not None and values.size:
                with opened(name, values.nbytes) as file:
                    write_vector(file, values, *header)
        for name, (size, pieces) in others.items():
            with opened(name, size) as file:
                file.writelines(pieces)


def write_upgraded(path: Path, model: Upgraded, other_entries: Mapping[str, bytes]) -> None:
    flat = initial_parameters(model.network) if model.parameters is None else model.parameters
    others = {name: (len(data), [data]) for name, data in other_entries.items()}
    state = (
        None if model.updater_state is None else model.updater_state.astype(flat.dtype, copy=False)
    )
    # Rank 1, which only M2.1 writes, tells a reader the release.
    shape_record: Sequence[int] = (1, 2, 1, _DTYPE_FLAGS[flat.itemsize], 1, ord("c"))
    text = json_text(model.network)
    if model.network.settings.get(folded_key(TARGET_KEY)) == BETA7:
        text, shape_record = text.replace(*_BETA7_PACKAGE), ()
    write_zip(
        path,
        text.encode(),
        {PARAMETERS: flat, UPDATER_STATE: state},
        ("MIXED_DATA_TYPES", shape_record),
        others if flat.size else NO_PARAMETERS | others,
    )
