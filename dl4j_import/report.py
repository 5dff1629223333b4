"""What `describe` returns and `inspect` prints."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from dl4j_converters.errors import ModelError
from dl4j_converters.files.checkpoint import Checkpoint
from dl4j_converters.files.legacy.releases import RELEASES
from dl4j_converters.files.normalizers import Normalizer
from dl4j_converters.network.graph import Network
from dl4j_converters.network.naming import Names, signature_names
from dl4j_converters.network.node import Layer, Memory, Node, label
from dl4j_converters.network.shapes import Types
from dl4j_converters.network.support import is_opaque, unknown_classes
from dl4j_converters.network.types import Shape, axis_names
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

    def to_dict(self) -> dict[str, Any]:
        """The report as `inspect --json` prints it."""
        return asdict(self)


def make_report(checkpoint: Checkpoint, types: Types) -> Report:
    network, flat, normalizer = checkpoint.network, checkpoint.parameters, checkpoint._normalizer
    names = Names([*network.inputs, *network.vertices])
    layers = tuple(_layer(network, types, name, names.of[name]) for name in network.order)
    counts = [layer.parameter_count for layer in layers]
    declared = None if None in counts else sum(count or 0 for count in counts)
    served = signature_names(network.inputs)
    return Report(
        source=checkpoint._name,
        kind="MultiLayerNetwork" if network._sequential else "ComputationGraph",
        dtype=network._dtype if flat is None else flat.dtype.name,
        possible_releases=tuple(RELEASES[index] for index in checkpoint._releases),
        read_as=None if checkpoint._release is None else RELEASES[checkpoint._release],
        parameter_count=declared if flat is None else flat.size,
        has_parameters=flat is not None,
        normalizer=normalizer.kind if isinstance(normalizer, Normalizer) else None,
        inputs=tuple(_port(types, *pair) for pair in zip(network.inputs, served, strict=True)),
        outputs=tuple(_port(types, name, name) for name in network.outputs),
        layers=layers,
        warnings=(
            *checkpoint._warnings,
            *checkpoint._mask_warnings,
            *normalizer_warning(checkpoint),
        ),
        unsupported=tuple(str(each) for each in unknown_classes(network) if each.changes_output),
        problems=tuple(map(str, types.errors)),
    )


def normalizer_warning(checkpoint: Checkpoint) -> list[str]:
    normalizer = checkpoint._normalizer
    if isinstance(normalizer, ModelError):
        return [f"the model expects normalized inputs, but {normalizer}"]
    if normalizer is None:
        return []
    return [
        f"the file holds a {normalizer.kind} normalizer, which is left out, as in DL4J's output(). "
        "Pass --normalize (normalize=True) to build it in, or --no-normalize (normalize=False) "
        "if your inputs are already normalized"
    ]


def _port(types: Types, name: str, signature_name: str) -> Port:
    kind = types.known.get(name)
    return Port(
        name, signature_name, kind.shape if kind else None, axis_names(kind) if kind else None
    )


def _layer(network: Network, types: Types, name: str, keras_name: str) -> LayerReport:
    vertex, sources = network.vertices[name], network._vertex_inputs[name]
    kind, preprocessor = types.known.get(name), getattr(vertex, "pre_processor", None)
    return LayerReport(
        name=name,
        keras_name=keras_name,
        type=_type_name(vertex.layer_conf.layer if isinstance(vertex, LayerVertex) else vertex),
        preprocessor=label(preprocessor) if preprocessor else None,
        inputs=tuple(sources),
        output_shape=kind.shape if kind else None,
        parameter_count=None if is_opaque(vertex) else sum(p.size for p in vertex.parameters()),
        scratch_memory=vertex.memory([types.known[each] for each in sources]) if kind else None,
    )


def _type_name(node: Node) -> str:
    inner: Layer | None = node.underlying if isinstance(node, Wrapper) else None
    inner = node.fwd if isinstance(node, Bidirectional) else inner
    return f"{label(node)}({_type_name(inner)})" if inner else label(node)
