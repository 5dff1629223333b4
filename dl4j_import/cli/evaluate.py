"""`evaluate`."""

from __future__ import annotations

import json
from argparse import Namespace

from dl4j_import.cli.data import pipeline_from
from dl4j_import.cli.terminal import Session, complain, printable
from dl4j_import.models.devices import unused_gpu_note


def evaluate(arguments: Namespace, session: Session) -> int:
    data = arguments.data
    pipeline = pipeline_from(arguments, data[:1] if isinstance(data, tuple) else [data])
    session.check_warnings()
    if note := unused_gpu_note():
        complain("note", note)
    result = pipeline.evaluate(data, batch_size=arguments.batch_size)
    session.check_warnings()
    session.end_progress()
    print(json.dumps(result.to_dict()) if arguments.json else printable(str(result)))
    return 0
