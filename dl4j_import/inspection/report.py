"""What `describe` returns and `inspect` prints."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from dl4j_converters.errors import Choice
from dl4j_converters.formats.description import (
    CustomClass,
    Description,
    ModuleReport,
    TrainingSummary,
)
from dl4j_converters.formats.stored import StoredModel
from dl4j_converters.image_sizes import fitting_sizes, unflattened_shape
from dl4j_converters.network.graph import Network
from dl4j_converters.network.naming import Names, signature_names
from dl4j_converters.network.node import Layer, Memory, Node, label
from dl4j_converters.network.shapes import Types
from dl4j_converters.network.support import is_opaque
from dl4j_converters.network.traversal import walk
from dl4j_converters.network.types import Shape, TensorType, axis_names
from dl4j_converters.nodes.kernels import KernelUse, kernel_uses
from dl4j_converters.nodes.ode import OdeVertex
from dl4j_converters.nodes.traced import TracedVertex
from dl4j_converters.nodes.vertices import LayerVertex
from dl4j_converters.nodes.wrappers import Bidirectional, Wrapper
from dl4j_import.inspection.layer_settings import (
    DropoutReport,
    WindowReport,
    activation_of,
    dropout_of,
    innermost_layer,
    window_of,
)
from dl4j_import.inspection.memory import MemoryUse, memory_use


@dataclass(frozen=True)
class Port:
    """An input or output. `shape` and `axes` are in DL4J's order, without the batch axis."""

    name: str
    signature_name: str
    shape: Shape | None
    axes: tuple[str, ...] | None
    # The channels, height and width of the image that the network makes of a flat input.
    image_shape: Shape | None = None
    # By open axis, the sizes that a later flatten accepts, if there is one that tells.
    fitting_sizes: Mapping[str, tuple[int, ...]] | None = None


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
    activation: str | None = None
    window: WindowReport | None = None
    dropout: DropoutReport | None = None


@dataclass(frozen=True)
class Report:
    """What `describe` found out about a model.

    Shapes are in the source's axis order, without the batch axis. None stands for a size that may
    vary, or for a value that an unknown class hides. The objects inside a report have the keys of
    `dl4j-import inspect --json` as attributes, apart from `memory`.

    Attributes:
        source: The name of the file that was read, or empty text if it has none.
        kind: "MultiLayerNetwork", "ComputationGraph", or "BigDL" followed by the class of the
            outermost module.
        dtype: The type of the model's numbers, such as "float32".
        possible_releases: The releases that could have written the file.
        read_as: The release whose arithmetic the converted model follows. None for a `Network`.
        parameter_count: The number of parameters.
        has_parameters: False for a configuration that comes without its parameters.
        normalizer: The kind of normalizer that the file holds, or None.
        inputs: The inputs in order, each with its `name`, `shape` and `axes`, and with the
            `signature_name` that it has in an export.
        outputs: The outputs, in the same form.
        layers: The layers and other vertices in order. Among other things, each has a `name`, a
            `type`, its `inputs`, an `output_shape` and a `parameter_count`.
        warnings: What you should know before you use the model.
        unsupported: A message for each class or fault that keeps the model from loading.
        problems: A message for each shape that does not fit or cannot be inferred.
        training: The losses and counters of training, with `notes` on what `fit` would not carry
            over. It is None for a BigDL model.
        modules: The modules of a BigDL model, each after its container.
        unknown_classes: The classes that you would have to `register`, with their fields and the
            places where they are used.
        extra_entries: The names of the objects that `ModelSerializer.addObjectToFile` put into the
            zip.
        release_source: What tells the release: "stated" for your word, "build" for the project's
            build files, "file" for the model's own file, or "assumed" if several releases remain.
        choices: What `load` would ask for, in the form of `ChoiceError.choices`.
        weights: The parameter file that was found beside the configuration, or None.
    """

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
    modules: tuple[ModuleReport, ...] = ()
    unknown_classes: tuple[CustomClass, ...] = ()
    extra_entries: tuple[str, ...] = ()
    release_source: str | None = None
    choices: tuple[Choice, ...] = ()
    weights: str | None = None

    def memory(
        self,
        batch_size: int = 1,
        *,
        training: bool = False,
        dtype: str | None = None,
        layer: str | None = None,
    ) -> MemoryUse:
        """Count the bytes that the network's arrays take.

        The framework's own buffers are not counted, so a real run needs more.

        Args:
            batch_size: The number of examples in a batch.
            training: Also counts the gradients and the updater's state.
            dtype: The type of the numbers, such as "float16". By default it is the model's.
            layer: The name of the one layer to count. By default all are counted.

        Returns:
            An object with the bytes of the `parameters`, `gradients`, `updater_state` and
            `activations`, and their `total` with any scratch space. The total is also split into a
            `fixed` part and a part `per_example`. A count is None if it depends on a size that is
            not known.

        Raises:
            ValueError: `batch_size` is less than 1, or no layer has that name.

        Examples:
            >>> report = dl4j_import.describe("samples/shapes/model.zip")
            >>> report.memory(batch_size=64).parameters  # 6,812 numbers of 4 bytes
            27248
        """
        rows = [each for each in self.layers if layer in (None, each.name)]
        if batch_size < 1 or (layer is not None and not rows):
            raise ValueError(
                f"expected a positive batch size and a layer's name: {batch_size}, {layer!r}"
            )
        return memory_use(rows, batch_size, dtype or self.dtype, training)

    def to_dict(self, batch_size: int = 1, dtype: str | None = None) -> dict[str, Any]:
        """Give the report as plain data, as `dl4j-import inspect --json` prints it.

        Args:
            batch_size: The batch size for which the memory is counted.
            dtype: The type of numbers for which it is counted. By default it is the model's.

        Returns:
            A dict of the report's attributes, with `memory` added at the top and in each layer.
        """
        dtype = dtype or self.dtype

        def both(rows: Sequence[LayerReport]) -> dict[str, Any]:
            uses = (memory_use(rows, batch_size, dtype, training) for training in (False, True))
            return dict(zip(("inference", "training"), map(asdict, uses), strict=True))

        tree = asdict(self) | {"choices": [choice.to_dict() for choice in self.choices]}
        for row, layer in zip(tree["layers"], self.layers, strict=True):
            row["memory"] = both([layer])
        return tree | {"memory": {"batch_size": batch_size, "dtype": dtype, **both(self.layers)}}


def make_report(stored: StoredModel, found: Description) -> Report:
    network, types = stored.network, found.types
    names = Names([*network.inputs, *network.vertices])
    layers = tuple(
        _layer_report(
            network, types, name, names.of[name], found.vertex_training.get(name), found.dtype
        )
        for name in found.vertices
    )
    counts = [layer.parameter_count for layer in layers]
    declared = None if None in counts else sum(count or 0 for count in counts)
    served = signature_names(network.inputs)
    shared = {f.name: getattr(found, f.name) for f in fields(Report) if hasattr(found, f.name)}
    if found.parameter_count is None:
        shared["parameter_count"] = declared
    return Report(
        source=stored.name,
        inputs=tuple(
            _input_port(network, types, *pair) for pair in zip(network.inputs, served, strict=True)
        ),
        outputs=tuple(_port(types, name, name) for name in network.outputs),
        layers=layers,
        **shared,
    )


def _input_port(network: Network, types: Types, name: str, signature_name: str) -> Port:
    return replace(
        _port(types, name, signature_name),
        image_shape=unflattened_shape(network, types, name),
        fitting_sizes=fitting_sizes(network, types, name),
    )


def _port(types: Types, name: str, signature_name: str) -> Port:
    kind = types.known.get(name)
    return Port(
        name, signature_name, kind.shape if kind else None, axis_names(kind) if kind else None
    )


def _layer_report(
    network: Network,
    types: Types,
    name: str,
    keras_name: str,
    training: tuple[int, str] | None,
    dtype: str,
) -> LayerReport:
    vertex, sources = network.vertices[name], network.vertex_inputs[name]
    kind, preprocessor = types.known.get(name), getattr(vertex, "pre_processor", None)
    layer = innermost_layer(vertex)
    inputs = [types.known[each] for each in sources] if kind else None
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
        scratch_memory=None if inputs is None else vertex.memory(inputs),
        kernels=kernel_uses(vertex, dtype),
        activation=activation_of(layer),
        window=window_of(layer),
        dropout=dropout_of(layer),
        inner=_inner_layers(vertex, inputs, dtype),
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
    layers = (
        _layer_report(network, types, name, names.of[name], None, dtype) for name in network.order
    )
    return tuple(
        replace(each, inputs=tuple(roles.get(n, n) for n in each.inputs)) for each in layers
    )


def _type_name(node: Node) -> str:
    if isinstance(node, TracedVertex):
        return node.module_class
    inner: Layer | None = node.underlying if isinstance(node, Wrapper) else None
    inner = node.fwd if isinstance(node, Bidirectional) else inner
    return f"{label(node)}({_type_name(inner)})" if inner else label(node)
