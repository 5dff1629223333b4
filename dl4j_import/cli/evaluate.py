"""`evaluate`."""

from __future__ import annotations

import json
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from dl4j_converters.containers.entries import stored_file
from dl4j_converters.loaders.sequences import Sequences
from dl4j_converters.loaders.table import Table
from dl4j_import.cli.data import opening_error, pipeline_from
from dl4j_import.cli.terminal import Session, complain, printable
from dl4j_import.models.devices import unused_gpu_note
from dl4j_import.pipeline.item import UnreadableError, require_readable
from dl4j_import.pipeline.items import Reader


def evaluate(arguments: Namespace, session: Session) -> int:
    data = arguments.data
    paths = data if isinstance(data, tuple) else (data,)
    try:
        pipeline = pipeline_from(arguments, paths[:1], partial(_look_at, paths))
    except UnreadableError as unreadable:
        raise unreadable.errors[0] from None
    session.check_warnings()
    if note := unused_gpu_note():
        complain("note", note)
    result = pipeline.evaluate(data, batch_size=arguments.batch_size)
    session.check_warnings()
    session.end_progress()
    print(json.dumps(result.to_dict()) if arguments.json else printable(str(result)))
    return 0


def _look_at(paths: Sequence[Path], reader: Reader) -> None:
    for path in paths:
        if error := opening_error(path):
            raise error
    # Only a file that looks wrong is read here, since the labels need another reading.
    if paths[0].is_file() and isinstance(reader.loader_for(paths[0]), Table | Sequences):
        head = stored_file(paths[0]).head()
        if not head.strip() or b"\0" in head:
            require_readable(reader.items(paths[0]))
