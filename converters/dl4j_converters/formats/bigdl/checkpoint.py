"""A BigDL file as a `Checkpoint`: a flat network and one vector of parameters."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters import limits, progress
from dl4j_converters.containers.search import Entry, FileSource, loose_file, source_name
from dl4j_converters.errors import (
    FileFormatError,
    ModelError,
    ShapeError,
    UnsupportedError,
    located,
)
from dl4j_converters.formats.bigdl.arrays import Activity, Array, leaves
from dl4j_converters.formats.bigdl.input_hints import need_of
from dl4j_converters.formats.bigdl.inputs import Inputs
from dl4j_converters.formats.bigdl.modules import Module, inside
from dl4j_converters.formats.bigdl.reading import Model, read_model
from dl4j_converters.formats.bigdl.support import translator, unsupported_modules
from dl4j_converters.formats.bigdl.trace import Trace
from dl4j_converters.formats.bigdl.weight_file import read_weight_file
from dl4j_converters.formats.bigdl.weights import Weights, values_of
from dl4j_converters.formats.dl4j.checkpoint import Checkpoint
from dl4j_converters.network.graph import Network
from dl4j_converters.network.parameters import layout, parameter_count
from dl4j_converters.network.shapes import InputShapes
from dl4j_converters.network.types import TensorType
from dl4j_converters.nodes import operations

_LISTED_MODULES = 1000
# Parameters that no storage holds, such as missing biases, are few.
_FREE_PARAMETERS = 1 << 20
_NO_WEIGHTS = "its weights are in a separate file; pass that as --weights (weights= in Python)"


@dataclass(frozen=True, eq=False, kw_only=True)
class BigDLCheckpoint(Checkpoint):
    """The network holds what could be traced. Its parameters are copied only by `complete`."""

    model: Model = field(repr=False)
    unsupported: tuple[str, ...] = ()
    # What stopped the trace.
    problem: ModelError | None = None
    types: Mapping[str, TensorType] = field(default_factory=dict, repr=False)
    results: Mapping[Module, Activity] = field(default_factory=dict, repr=False)
    weights: Mapping[str, Weights] = field(default_factory=dict, repr=False)

    def complete(self) -> BigDLCheckpoint:
        """With its parameters, or else the reason why it cannot be built."""
        if self.parameters is not None:
            return self
        if self.unsupported:
            lines = "".join(f"\n  {line}" for line in self.unsupported)
            raise UnsupportedError(
                f"these modules are not supported:{lines}\nDescribe each with "
                "dl4j_import.register (on the command line: --plugin FILE)."
            )
        if self.model.lacks_weights:
            raise FileFormatError(_NO_WEIGHTS)
        if self.problem:
            raise self.problem
        flat = self._flat()
        return replace(self, parameters=flat, warnings=(*self.warnings, *self._spoilt(flat)))

    def _flat(self) -> NDArray[Any]:
        count = parameter_count(self.network)
        limits.require("parameters", count, "it has {} parameters")
        ratio = (count - _FREE_PARAMETERS) / max(self.model.stored_count, 1)
        limits.require("inflation_ratio", ratio, "its parameters are {} times those that it stores")
        flat = np.empty(count, self.model.dtype)
        with np.errstate(all="ignore"):
            for slot in layout(self.network):
                progress.report("Reading parameters", slot.offset, count)
                values = values_of(self.weights[slot.vertex][slot.parameter.name])
                slot.view(flat)[...] = np.reshape(values, slot.parameter.shape)
        return flat

    def _spoilt(self, flat: NDArray[Any]) -> Iterator[str]:
        slots = layout(self.network)
        if names := {slot.vertex: None for slot in slots if not np.isfinite(slot.view(flat)).all()}:
            yield f"NaN or infinite parameters in {', '.join(map(repr, names))}"


def read_bigdl(
    weights: FileSource | None,
    input_shapes: InputShapes | None,
    dl4j_version: str | None,
    entry: Entry,
    name: str,
) -> BigDLCheckpoint:
    if dl4j_version is not None:
        raise UnsupportedError(
            "it is a BigDL model, which no DL4J release can read; leave the release out. To verify "
            "it, pass arrays that BigDL computed as --input and --expected (inputs=, expected=)"
        )
    storages = None
    if weights is not None:
        with located(source_name(weights) or "weights"):
            storages = read_weight_file(loose_file(weights).read())
    return traced(read_model(entry.read(), storages), name, input_shapes)


def traced(model: Model, name: str, input_shapes: InputShapes | None) -> BigDLCheckpoint:
    unsupported = tuple(islice(unsupported_modules(model.root), _LISTED_MODULES))
    trace = Trace(model.root, model.dtype, translator)
    inputs: Inputs | None = None
    arrays: list[Array] = []
    outputs: tuple[str, ...] = ()
    problem = None
    try:
        inputs = Inputs(need_of(model.root), input_shapes)
        arrays = list(leaves(given := inputs.traced(trace)))
        outputs = _outputs(trace, model.root, trace.run(model.root, given))
    except ModelError as error:
        problem = error
        if (
            isinstance(error, ShapeError | UnsupportedError)
            and inputs
            and arrays
            and inputs.guessed
        ):
            _add_advice(error, inputs)
    network = Network(
        inputs.names if inputs else ("input",),
        outputs,
        trace.vertices,
        trace.links,
        stored_order=tuple(trace.vertices),
        dtype=model.dtype,
        input_shapes={array.name: array.shape for array in arrays},
    )
    return BigDLCheckpoint(
        network if problem else _pruned(network),
        None,
        name=name,
        warnings=(*trace.warnings(), *([_NO_WEIGHTS] if model.lacks_weights else [])),
        model=model,
        unsupported=unsupported,
        problem=problem,
        types={x.name: x.type for x in arrays} | {n: v.gives for n, v in trace.vertices.items()},
        results=trace.results,
        weights=trace.weights,
    )


def refuse_options(**given: object) -> None:
    for option, value in given.items():
        if value:
            raise UnsupportedError(f"it is a BigDL model, and {option} is only for DL4J's")


def _add_advice(error: ModelError, inputs: Inputs) -> None:
    if isinstance(error, ShapeError) or "input's shape" in error.args[0]:
        shapes = ", ".join(f"{name!r} as {inputs.types[name]}" for name in inputs.guessed[:8])
        error.args = (f"{error.args[0]}. (Inferred input {shapes}. {inputs.advice()})",)


def _outputs(trace: Trace, root: Module, result: Activity) -> tuple[str, ...]:
    """Keras needs a layer of its own for each output."""
    names: dict[str, None] = {}
    with inside(root):
        for array in leaves(result):
            array = trace.buffers.read(root, array)
            if array.name in names or array.name not in trace.vertices:
                array = trace.add(root, operations.Function(name="linear"), array, role="output")
            names[array.name] = None
    return tuple(names)


def _pruned(network: Network) -> Network:
    """Without the vertices that no output needs, such as the other items of a split."""
    needed = set(network.outputs)
    for name in reversed(list(network.vertices)):
        vertex = network.vertices[name]
        if name in needed and isinstance(vertex, operations.TracedVertex):
            needed |= {*network.vertex_inputs[name], vertex.owner or name}
    kept = {name: vertex for name, vertex in network.vertices.items() if name in needed}
    return replace(network, vertices=kept, stored_order=tuple(kept))
