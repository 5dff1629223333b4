"""Opens a LiteRT file, with no more than LiteRT's interpreter."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from dl4j_import.checking.runners import Runner
from dl4j_import.models.signature import signature_of_file
from dl4j_import.targets.file_runner import file_runner
from dl4j_import.targets.notes import signature_in_zip


def open_litert(path: Path) -> Runner:
    call = Interpreter(model_content=path.read_bytes()).get_signature_runner()
    inputs = {}
    for name, port in call.get_input_details().items():
        shape = tuple(None if size < 0 else int(size) for size in port["shape_signature"])
        inputs[name] = shape, np.dtype(port["dtype"]).name
    inferred = signature_of_file(inputs, list(call.get_output_details()), is_ordered=False)
    return file_runner(lambda feed: call(**feed), inferred, signature_in_zip(path))
