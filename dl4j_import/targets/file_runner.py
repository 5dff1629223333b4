"""Makes a `Runner` of a runtime that takes and gives arrays by name."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from dl4j_import.checking.given_arrays import Array
from dl4j_import.checking.runners import Batch, FunctionRunner, Runner
from dl4j_import.models.signature import Signature


def file_runner(
    call: Callable[[dict[str, Array]], Mapping[str, Array]],
    inferred: Signature,
    stored: str | bytes | None,
) -> Runner:
    """Gives `call` the `stored` signature, or else the one `inferred` from the runtime's ports."""
    signature = _with_ports_of(inferred, Signature.from_json(stored)) if stored else inferred

    def run(arrays: Batch) -> Batch:
        pairs = zip(signature.inputs, arrays, strict=True)
        results = call({p.served_name: np.asarray(x, p.dtype, order="C") for p, x in pairs})
        return [results[port.served_name] for port in signature.outputs]

    return FunctionRunner(signature, run)


def _with_ports_of(inferred: Signature, stored: Signature) -> Signature:
    """Takes sizes and types from the runtime, since other tools edit files and keep their notes.

    A stored signature with other names is no longer this file's.
    """
    for ours, theirs in ((stored.inputs, inferred.inputs), (stored.outputs, inferred.outputs)):
        if {port.served_name for port in ours} != {port.served_name for port in theirs}:
            return inferred
    actual = {port.served_name: port for port in inferred.inputs}
    inputs = (
        replace(port, shape=actual[port.served_name].shape, dtype=actual[port.served_name].dtype)
        for port in stored.inputs
    )
    return replace(stored, inputs=tuple(inputs))
