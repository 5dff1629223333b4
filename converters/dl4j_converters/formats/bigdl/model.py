"""A BigDL file as a stored model: a flat network and one vector of parameters."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters import limits, progress
from dl4j_converters.errors import (
    Advice,
    FileFormatError,
    ModelError,
    Remedy,
    ShapeError,
    UnsupportedError,
)
from dl4j_converters.formats.bigdl.arrays import Activity, Array, batch_error, leaves
from dl4j_converters.formats.bigdl.input_hints import need_of
from dl4j_converters.formats.bigdl.inputs import Inputs
from dl4j_converters.formats.bigdl.modules import Module, inside
from dl4j_converters.formats.bigdl.protobuf_reader import Model
from dl4j_converters.formats.bigdl.support import translator, unsupported_modules
from dl4j_converters.formats.bigdl.trace import Trace
from dl4j_converters.formats.bigdl.weights import Weights, values_of
from dl4j_converters.formats.stored import StoredModel, not_finite
from dl4j_converters.network.graph import Network
from dl4j_converters.network.parameters import layout, parameter_count
from dl4j_converters.network.shapes import InputShapes
from dl4j_converters.network.types import Shape, TensorType, common_shape
from dl4j_converters.nodes import operations
from dl4j_converters.nodes.traced import TracedVertex
from dl4j_converters.options import Options

_LISTED_MODULES = 1000
_TRIED_SIZES = (7, 16, 32, 64, 128, 224, 512)
# Parameters that no storage holds, such as missing biases, are few.
_FREE_PARAMETERS = 1 << 20
_NO_WEIGHTS = Advice(
    "its weights are in a separate file; pass that as --weights (weights= in Python)",
    Remedy("set", "weights"),
)


@dataclass(frozen=True, eq=False, kw_only=True)
class BigDLModel(StoredModel):
    """The network holds what could be traced. Its parameters are copied only by `complete`."""

    is_traced = True
    model: Model = field(repr=False)
    unsupported: tuple[str, ...] = ()
    # What stopped the trace.
    problem: ModelError | None = None
    types: Mapping[str, TensorType] = field(default_factory=dict, repr=False)
    results: Mapping[Module, Activity] = field(default_factory=dict, repr=False)
    weights: Mapping[str, Weights] = field(default_factory=dict, repr=False)

    def buildable(self, options: Options) -> tuple[BigDLModel, Options]:
        for name in ("masks", "carry_state"):
            if getattr(options, name):
                raise UnsupportedError(f"it is a BigDL model, and {name} is only for DL4J's")
        # It was traced with its input shapes, and holds no loss or optimizer.
        return self.complete(), replace(options, input_shapes=None, compile=False)

    def input_names(self, count_given: Callable[[], int]) -> tuple[str, ...]:
        if self.problem and (count := count_given()) > len(self.network.inputs):
            # It takes a table whose length the file leaves open.
            return tuple(f"input_{position}" for position in range(1, count + 1))
        return self.network.inputs

    def fitted_to(self, shapes: Sequence[Shape]) -> BigDLModel:
        fits = not self.problem and all(
            common_shape(self.types[name].shape, shape) is not None
            for name, shape in zip(self.network.inputs, shapes, strict=True)
        )
        return self if fits else traced(self.model, self.name, shapes)

    def example_shapes(self) -> list[tuple[int, ...]]:
        declared = [self.types[name].shape for name in self.network.inputs]
        for size in _TRIED_SIZES:
            shapes = [tuple(n or size for n in shape) for shape in declared]
            if not traced(self.model, "", shapes).problem:
                break
        return shapes

    def complete(self) -> BigDLModel:
        """With its parameters, or else the reason why it cannot be built."""
        if self.parameters is not None:
            return self
        if self.unsupported:
            lines = "".join(f"\n  {line}" for line in self.unsupported)
            raise UnsupportedError(
                f"these modules are not supported:{lines}\nDescribe each with "
                "dl4j_import.register (on the command line: --plugin FILE).",
                Remedy("set", "plugin"),
            )
        if self.model.lacks_weights:
            raise FileFormatError(_NO_WEIGHTS)
        if self.problem:
            raise self.problem
        flat = self._flat()
        return replace(
            self, parameters=flat, warnings=(*self.warnings, *not_finite(self.network, flat))
        )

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


def traced(model: Model, name: str, input_shapes: InputShapes | None) -> BigDLModel:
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
    return BigDLModel(
        network if problem else _pruned(network),
        None,
        name=name,
        warnings=(
            *model.remarks,
            *trace.warnings(),
            *([_NO_WEIGHTS] if model.lacks_weights else []),
        ),
        model=model,
        unsupported=unsupported,
        problem=problem,
        types={x.name: x.type for x in arrays} | {n: v.gives for n, v in trace.vertices.items()},
        results=trace.results,
        weights=trace.weights,
    )


def _add_advice(error: ModelError, inputs: Inputs) -> None:
    remedy = Remedy("set", "input_shapes")
    if isinstance(error, ShapeError) or error.remedy == remedy:
        error.remedy = remedy
        shapes = ", ".join(f"{name!r} as {inputs.types[name]}" for name in inputs.guessed[:8])
        error.args = (f"{error.args[0]}. (Inferred input {shapes}. {inputs.advice()})",)


def _outputs(trace: Trace, root: Module, result: Activity) -> tuple[str, ...]:
    """Keras needs a layer of its own for each output."""
    names: dict[str, None] = {}
    with inside(root):
        for array in leaves(result):
            if array.is_fixed:
                raise batch_error("one of its outputs is a parameter or a constant")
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
        if name in needed and isinstance(vertex, TracedVertex):
            needed |= {*network.vertex_inputs[name], vertex.owner or name}
    kept = {name: vertex for name, vertex in network.vertices.items() if name in needed}
    return replace(network, vertices=kept, stored_order=tuple(kept))
