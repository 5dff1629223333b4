"""What a model takes and gives. Lowering records it; it is inferred only where nothing did."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from dl4j_converters.errors import ExportError, FileFormatError
from dl4j_converters.lowering.origin import CHANNELS_LAST_SUFFIX, Origin, origin_of
from dl4j_converters.network.graph import Network
from dl4j_converters.network.naming import (
    ROLE_SEPARATOR,
    masked_input_name,
    output_signature_names,
    signature_names,
    state_names,
)
from dl4j_converters.network.scaling import Scaling
from dl4j_converters.network.shapes import Types
from dl4j_converters.network.tensors import order_for
from dl4j_converters.network.traversal import named_nodes, upstream
from dl4j_converters.network.types import Shape, TensorType, axis_names
from dl4j_converters.nodes.dense import Embedding
from dl4j_converters.nodes.ode import batch_wide_inputs
from dl4j_converters.nodes.operations import Lookup

Role = Literal["data", "mask", "state"]
# The attribute in which a model that is apart from its source keeps its ports and `Facts`, as JSON.
FACTS_ATTRIBUTE = "dl4j_facts"


@dataclass(frozen=True)
class Port:
    """One input or output of a model."""

    # As the source spells it.
    name: str
    # As an export spells it, where names are distinct identifiers.
    served_name: str
    role: Role
    dtype: str
    # These three include the batch axis. The last two are empty where they are not known.
    shape: Shape
    axes: tuple[str, ...] = ()
    # The source's array, transposed by these, is this port's.
    source_axes: tuple[int, ...] = ()
    # The name of the input that a mask belongs to.
    masked_input: str | None = None
    # An input of indices takes at least `range(first_index, index_limit)`.
    index_limit: int | None = None
    first_index: int = 0
    # Whether one row serves the whole batch, as a solver's times do.
    is_batch_wide: bool = False
    rows_are_examples: bool = True
    swaps_red_blue: bool = False
    is_normalized_inside: bool = False
    # How the normalizer scales it. That can be as large as an image, so no export stores it.
    scaling: Scaling | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Signature:
    """A model's inputs (data, then masks, then states) and outputs (data, then states)."""

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    # Whether the model has Keras's axis order rather than the source's; None if that is unknown.
    channels_last: bool | None = None
    # False for a file that records no signature, in a format that loses the order of its ports.
    is_ordered: bool = True
    # The source's network, whose shape rules tell the values that an open size can take.
    network: Network | None = field(default=None, compare=False, repr=False)
    types: Types | None = field(default=None, compare=False, repr=False)

    def inputs_of(self, role: Role) -> list[Port]:
        return [port for port in self.inputs if port.role == role]

    def to_json(self) -> str:
        def stored(value: Any) -> dict[str, Any]:
            return {each.name: getattr(value, each.name) for each in fields(value) if each.compare}

        return json.dumps(self, default=stored)

    @classmethod
    def from_json(cls, text: str | bytes) -> Signature:
        """Reads what `to_json` wrote, and skips the keys that a later release has added."""

        def restored(kind: Any, stored: Mapping[str, Any]) -> Any:
            known = {each.name for each in fields(kind) if each.compare} & stored.keys()
            values = {key: stored[key] for key in known}
            # A model's facts leave these to its tensors.
            values = {"dtype": "", "shape": (), **values} if kind is Port else values
            return kind(**{k: tuple(v) if isinstance(v, list) else v for k, v in values.items()})

        try:
            stored = json.loads(text)
            ports = {key: [restored(Port, p) for p in stored[key]] for key in ("inputs", "outputs")}
            signature: Signature = restored(cls, stored | ports)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise FileFormatError(
                f"its stored signature is damaged ({error}); export the model again"
            ) from error
        return signature


def signature_of(model: Any) -> Signature:
    """The signature of a functional Keras model."""
    if not getattr(model, "inputs", None):
        raise ExportError("only a functional model, whose inputs are known, can be exported")
    origin = origin_of(model)
    if origin:
        return _recorded(model, origin)
    text = getattr(model, FACTS_ATTRIBUTE, None)
    return _stated(model, text) if text else _inferred(model)


def signature_of_network(
    network: Network,
    types: Mapping[str, TensorType],
    mask_shapes: Mapping[str, Shape],
    channels_last: bool = False,
    scalings: Mapping[int, Scaling] | None = None,
) -> Signature:
    """The signature of the model that a network converts to, without building that."""

    def port(name: str, **facts: Any) -> Port:
        kind = types[name]
        order = order_for(kind, channels_last)
        return Port(
            name,
            name,
            "data",
            "int64" if kind.indices else "float64",
            (None, *(kind.shape[axis] for axis in order)),
            ("batch", *(axis_names(kind)[axis] for axis in order)),
            (0, *(axis + 1 for axis in order)),
            rows_are_examples=kind.rows == 1,
            **facts,
        )

    def mask(name: str, shape: Shape) -> Port:
        of_input = port(name, masked_input=name)
        of_input = replace(of_input, name=f"{name}_mask", role="mask", dtype="float64")
        if len(shape) == 1:
            return replace(
                of_input, shape=(None, *shape), axes=("batch", "time"), source_axes=(0, 1)
            )
        return replace(of_input, shape=tuple((None, *shape)[i] for i in of_input.source_axes))

    indices, batch_wide = _index_ranges(network), batch_wide_inputs(network)
    scalings = scalings or {}
    inputs = [
        port(
            name,
            index_limit=indices[name].stop if name in indices else None,
            first_index=indices[name].start if name in indices else 0,
            is_batch_wide=name in batch_wide,
            is_normalized_inside=index in scalings,
            scaling=scalings.get(index),
        )
        for index, name in enumerate(network.inputs)
    ]
    inputs += [mask(name, shape) for name, shape in mask_shapes.items()]
    outputs = list(map(port, network.outputs))
    known = Types(types, (), mask_shapes)
    return Signature(*_served(inputs, outputs), channels_last, network=network, types=known)


def signature_of_file(
    inputs: Mapping[str, tuple[Shape, str]],
    outputs: Sequence[str],
    is_ordered: bool,
    axes: Mapping[str, Sequence[str]] | None = None,
) -> Signature:
    """The signature of an export that stores none, from each input's shape and type.

    `axes` holds the names of each input's axes, where the file has those.
    """
    names = list(inputs)
    states = state_names(names)
    ports = [
        replace(_guessed(name, dtype, shape, names, states), axes=tuple((axes or {}).get(name, ())))
        for name, (shape, dtype) in inputs.items()
    ]
    results = [_guessed(name, "", (), (), states) for name in outputs]
    return Signature(tuple(ports), tuple(results), is_ordered=is_ordered)


def packed(model: Any, inputs: Sequence[Any]) -> Any:
    """Puts a flat list of inputs into the structure that the model takes."""
    import keras

    from dl4j_layers.keras_internals import functional

    return keras.tree.pack_sequence_as(functional(model).input, list(inputs))


def _recorded(model: Any, origin: Origin) -> Signature:
    network = origin.network
    base = signature_of_network(
        network, origin.types, origin.mask_shapes, origin.channels_last, origin.input_scalings
    )
    states = [Port(x.name, x.name, "state", "", ()) for x in model.inputs[len(base.inputs) :]]
    outputs = [*base.outputs, *states]
    inputs = [replace(p, swaps_red_blue=p.name in origin.swapped_inputs) for p in base.inputs]
    # A table in a plugin's layer shows only in Keras's graph.
    limits = _index_limits(model)
    for index, x in enumerate(model.inputs[: len(network.inputs)]):
        if id(x) in limits and inputs[index].index_limit is None:
            inputs[index] = replace(inputs[index], index_limit=limits[id(x)], first_index=1)

    def typed(ports: Sequence[Port], tensors: Sequence[Any]) -> list[Port]:
        pairs = zip(ports, tensors, strict=True)
        return [replace(port, dtype=x.dtype, shape=tuple(x.shape)) for port, x in pairs]

    served = _served(typed([*inputs, *states], model.inputs), typed(outputs, model.outputs))
    return replace(base, inputs=served[0], outputs=served[1])


def _stated(model: Any, text: str) -> Signature:
    """The sizes are the model's own, since its source may have been edited."""

    def typed(ports: Sequence[Port], tensors: Sequence[Any]) -> tuple[Port, ...]:
        pairs = list(zip(ports, tensors, strict=False))
        if len(ports) != len(tensors) or any(len(p.axes) != len(x.shape) for p, x in pairs):
            raise FileFormatError(
                f"its inputs and outputs are no longer those that its {FACTS_ATTRIBUTE} describe; "
                "correct these or remove them"
            )
        return tuple(replace(port, dtype=x.dtype, shape=tuple(x.shape)) for port, x in pairs)

    told = Signature.from_json(text)
    inputs, outputs = typed(told.inputs, model.inputs), typed(told.outputs, model.outputs)
    return replace(told, inputs=inputs, outputs=outputs)


def _inferred(model: Any) -> Signature:
    from dl4j_layers.keras_internals import functional

    model = functional(model)
    names = [x.name for x in model.inputs]
    states = state_names(names, [layer.name for layer in model.layers if hasattr(layer, "cell")])
    limits, batch_wide = _index_limits(model), _batch_wide_tensors(model)
    inputs = [
        replace(
            _guessed(x.name, x.dtype, tuple(x.shape), names, states),
            index_limit=limits.get(id(x)),
            # Some tables count from 1.
            first_index=int(id(x) in limits),
            is_batch_wide=id(x) in batch_wide,
        )
        for x in model.inputs
    ]
    results = [name.partition(ROLE_SEPARATOR)[0] for name in model.output_names]
    results = sorted(model.output) if isinstance(model.output, dict) else results
    results[len(results) - len(states) :] = states
    outputs = [
        _guessed(name, y.dtype, tuple(y.shape), (), states)
        for name, y in zip(results, model.outputs, strict=False)
    ]
    is_marked = model.name.endswith(CHANNELS_LAST_SUFFIX)
    return Signature(*_served(inputs, outputs), channels_last=is_marked or None)


def _guessed(
    name: str, dtype: str, shape: Shape, inputs: Sequence[str], states: Sequence[str]
) -> Port:
    """A port whose role is read from its name, as lowering would have chosen that."""
    masked = masked_input_name(name, inputs) if len(shape) in (2, 4) else None
    role: Role = "state" if name in states else "mask" if masked else "data"
    return Port(name, name, role, dtype, shape, masked_input=masked)


def _served(
    inputs: Sequence[Port], outputs: Sequence[Port]
) -> tuple[tuple[Port, ...], tuple[Port, ...]]:
    """Gives the ports the names that they have in an export."""
    served = signature_names(port.name for port in inputs)
    distinct = output_signature_names([port.name for port in outputs])
    return (
        tuple(replace(p, served_name=name) for p, name in zip(inputs, served, strict=True)),
        tuple(replace(p, served_name=name) for p, name in zip(outputs, distinct, strict=True)),
    )


def _index_ranges(network: Network) -> dict[str, range]:
    """By each input or vertex that leads to a table, the indices that every such table has."""
    ranges: dict[str, range] = {}
    for vertex, node in named_nodes(network, deep=True):
        if isinstance(node, Embedding) or (isinstance(node, Lookup) and not node.reverse):
            size = node.n_in if isinstance(node, Embedding) else node.rows
            for name in upstream(network, [vertex]):
                # BigDL counts from 1, and a vertex on the way to DL4J's table may subtract 1.
                first = 0 if isinstance(node, Embedding) and name in network.links[vertex] else 1
                known = ranges.get(name, range(size))
                ranges[name] = range(max(known.start, first), min(known.stop, size))
    return ranges


def _index_limits(model: Any) -> dict[int, int]:
    """By the id of each tensor that leads to an embedding, the size of the smallest such table."""
    import keras

    from dl4j_layers.keras_internals import all_layers, calls_last_to_first

    limits: dict[int, int] = {}
    for node in calls_last_to_first(model):
        inner = all_layers(node.operation)
        sizes = [layer.input_dim for layer in inner if isinstance(layer, keras.layers.Embedding)]
        sizes += [limits[id(y)] for y in node.outputs if id(y) in limits]
        for x in node.input_tensors if sizes else ():
            limits[id(x)] = min(*sizes, limits.get(id(x), sizes[0]))
    return limits


def _batch_wide_tensors(model: Any) -> set[int]:
    """The ids of the tensors that lead to a solver's times, or to a number for the whole batch."""
    import dl4j_layers
    from dl4j_layers.keras_internals import calls_last_to_first

    shared: set[int] = set()
    for node in calls_last_to_first(model):
        if any(id(y) in shared for y in node.outputs):
            shared.update(map(id, node.input_tensors))
        elif isinstance(node.operation, dl4j_layers.OdeVertex):
            shared.update(map(id, node.input_tensors[1:]))
        elif isinstance(node.operation, dl4j_layers.DuplicateScalar):
            shared.add(id(node.input_tensors[0]))
    return shared
