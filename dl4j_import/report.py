"""What `describe` returns and `inspect` prints."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from dl4j_converters.formats.description import Description, ModuleReport, TrainingSummary
from dl4j_converters.formats.stored import StoredModel
from dl4j_converters.network.graph import Network
from dl4j_converters.network.memory import MemoryUse, VertexMemory, memory_use
from dl4j_converters.network.naming import Names, signature_names
from dl4j_converters.network.node import Layer, Memory, Node, label, walk
from dl4j_converters.network.shapes import Types
from dl4j_converters.network.support import is_opaque
from dl4j_converters.network.types import Shape, TensorType, axis_names, product
from dl4j_converters.nodes.kernels import KernelUse, kernel_uses
from dl4j_converters.nodes.ode import OdeVertex
from dl4j_converters.nodes.traced import TracedVertex
from dl4j_converters.nodes.vertices import LayerVertex
from dl4j_converters.nodes.wrappers import Bidirectional, Wrapper


@dataclass(frozen=True)
class Port:
    """An input or output. `shape` and `axes` are in DL4J's order, without the batch axis."""

    name: str
    signature_name: str
    shape: Shape | None
    axes: tuple[str, ...] | None


@dataclass(frozen=True)
class LayerReport:
    name: str
    keras_name: str
    type: str
    preprocessor: str | None
    inputs: tuple[str, ...]
    output_shape: Shape | None
    parameter_count: int | None
    scratch_memory: Memory | None
    # More than 1 where DL4J has folded time steps into the batch axis.
    rows_per_example: int | None = 1
    updater_state_count: int | None = None
    # The updater, penalties and the like, in words; empty for a layer with no parameters.
    training: str = ""
    # For a convolution, pooling, batch norm, LRN or LSTM: can it use an accelerated kernel?
    kernels: tuple[KernelUse, ...] = ()
    # The vertices of a graph that this one holds.
    inner: tuple[LayerReport, ...] = ()


@dataclass(frozen=True)
class Report:
    """A model's description. A value is None where an unknown class or shape hides it."""

    source: str
    kind: str
    dtype: str
    possible_releases: tuple[str, ...]
    read_as: str | None
    parameter_count: int | None
    has_parameters: bool
    normalizer: str | None
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    layers: tuple[LayerReport, ...]
    warnings: tuple[str, ...]
    unsupported: tuple[str, ...]
    problems: tuple[str, ...]
    training: TrainingSummary | None = None
    # The tree of containers, in a format that has one.
    modules: tuple[ModuleReport, ...] = ()

    def memory(
        self,
        batch_size: int = 1,
        *,
        training: bool = False,
        dtype: str | None = None,
        layer: str | None = None,
    ) -> MemoryUse:
        """The bytes that the whole network's arrays take, or those of one `layer`."""
        rows = [each for each in self.layers if layer in (None, each.name)]
        if batch_size < 1 or (layer is not None and not rows):
            raise ValueError(
                f"expected a positive batch size and a layer's name: {batch_size}, {layer!r}"
            )
        vertices = [_vertex_memory(each) for each in rows]
        return memory_use(vertices, batch_size, np.dtype(dtype or self.dtype).itemsize, training)

    def to_dict(self, batch_size: int = 1, dtype: str | None = None) -> dict[str, Any]:
        """The report as `inspect --json` prints it, with the memory for this batch size."""

        def both(rows: Sequence[LayerReport]) -> dict[str, Any]:
            vertices, width = (
                [_vertex_memory(each) for each in rows],
                np.dtype(dtype or self.dtype).itemsize,
            )
            uses = (memory_use(vertices, batch_size, width, training) for training in (False, True))
            return dict(zip(("inference", "training"), map(asdict, uses), strict=True))

        fields = asdict(self)
        for row, layer in zip(fields["layers"], self.layers, strict=True):
            row["memory"] = both([layer])
        return fields | {
            "memory": {"batch_size": batch_size, "dtype": dtype or self.dtype, **both(self.layers)}
        }


def _vertex_memory(layer: LayerReport) -> VertexMemory:
    scratch = layer.scratch_memory or Memory()
    values = None if layer.output_shape is None else product(layer.output_shape)
    activations = product([values, layer.rows_per_example])
    return VertexMemory(
        layer.parameter_count,
        layer.updater_state_count,
        activations,
        scratch.fixed,
        scratch.per_example,
    )


def make_report(stored: StoredModel, found: Description) -> Report:
    network, types = stored.network, found.types
    names = Names([*network.inputs, *network.vertices])
    layers = tuple(
        _layer(network, types, name, names.of[name], found.vertex_training.get(name), found.dtype)
        for name in found.vertices
    )
    counts = [layer.parameter_count for layer in layers]
    declared = None if None in counts else sum(count or 0 for count in counts)
    served = signature_names(network.inputs)
    return Report(
        source=stored.name,
        kind=found.kind,
        dtype=found.dtype,
        possible_releases=found.possible_releases,
        read_as=found.read_as,
        parameter_count=declared if found.parameter_count is None else found.parameter_count,
        has_parameters=found.has_parameters,
        normalizer=found.normalizer,
        inputs=tuple(_port(types, *pair) for pair in zip(network.inputs, served, strict=True)),
        outputs=tuple(_port(types, name, name) for name in network.outputs),
        layers=layers,
        warnings=found.warnings,
        unsupported=found.unsupported,
        problems=found.problems,
        training=found.training,
        modules=found.modules,
    )


def _port(types: Types, name: str, signature_name: str) -> Port:
    kind = types.known.get(name)
    return Port(
        name, signature_name, kind.shape if kind else None, axis_names(kind) if kind else None
    )


def _layer(
    network: Network,
    types: Types,
    name: str,
    keras_name: str,
    training: tuple[int, str] | None,
    dtype: str,
) -> LayerReport:
    vertex, sources = network.vertices[name], network.vertex_inputs[name]
    kind, preprocessor = types.known.get(name), getattr(vertex, "pre_processor", None)
    return LayerReport(
        name=name,
        keras_name=keras_name,
        type=_type_name(vertex.layer_conf.layer if isinstance(vertex, LayerVertex) else vertex),
        preprocessor=label(preprocessor) if preprocessor else None,
        inputs=tuple(sources),
        output_shape=kind.shape if kind else None,
        rows_per_example=kind.rows if kind else None,
        updater_state_count=training[0] if training else None,
        training=training[1] if training else "",
        parameter_count=None if is_opaque(vertex) else sum(p.size for p in vertex.parameters()),
        scratch_memory=vertex.memory([types.known[each] for each in sources]) if kind else None,
        kernels=kernel_uses(vertex, dtype),
        inner=_inner_layers(
            vertex, [types.known[each] for each in sources] if kind else None, dtype
        ),
    )


def _inner_layers(
    vertex: Node, inputs: Sequence[TensorType] | None, dtype: str
) -> tuple[LayerReport, ...]:
    ode = next((node for node in walk(vertex) if isinstance(node, OdeVertex)), None)
    if ode is None:
        return ()
    network, names = ode.conf, Names(ode.conf.vertices)
    types = Types(ode.inner_types(inputs) if inputs else {}, ())
    # Java names the inner inputs after an object's address.
    roles = dict(zip(network.inputs, ("(state)", "(time)"), strict=False))
    layers = (_layer(network, types, name, names.of[name], None, dtype) for name in network.order)
    return tuple(
        replace(each, inputs=tuple(roles.get(n, n) for n in each.inputs)) for each in layers
    )


def _type_name(node: Node) -> str:
    if isinstance(node, TracedVertex):
        return node.module_class
    inner: Layer | None = node.underlying if isinstance(node, Wrapper) else None
    inner = node.fwd if isinstance(node, Bidirectional) else inner
    return f"{label(node)}({_type_name(inner)})" if inner else label(node)
