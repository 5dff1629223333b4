"""Recurrent and BiRecurrent. Each becomes one Keras layer, but for a convolutional cell."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dl4j_converters.errors import FileFormatError, UnsupportedError
from dl4j_converters.formats.bigdl.arrays import Activity, Array, as_array, as_table
from dl4j_converters.formats.bigdl.modules import Module, StoredTensor, inside
from dl4j_converters.formats.bigdl.trace import Trace, translates
from dl4j_converters.formats.bigdl.translators import activations
from dl4j_converters.formats.bigdl.translators.cells import (
    CELLS,
    CONVOLUTIONAL_CELLS,
    Cell,
    linear_tensors,
    read_cell,
)
from dl4j_converters.formats.bigdl.translators.containers import wrapped
from dl4j_converters.formats.bigdl.translators.normalization import batch_norm_weights
from dl4j_converters.formats.bigdl.translators.steps import selected, unsqueezed
from dl4j_converters.formats.bigdl.translators.tables import joined
from dl4j_converters.formats.bigdl.weights import Computed, descendants, tensors_of, values_of
from dl4j_converters.network.node import Activation
from dl4j_converters.network.types import viewed
from dl4j_converters.nodes import operations
from dl4j_converters.nodes import recurrent as dl4j
from dl4j_converters.nodes.activations import ActivationIdentity
from dl4j_converters.nodes.dropout import Dropout
from dl4j_converters.nodes.wrappers import Bidirectional

RECURRENT = ("Recurrent", "InternalRecurrent")
# BigDL's gates in the order of the node's blocks of columns.
_GATES = {"LSTM": (1, 2, 3, 0), "LSTMPeephole": (2, 1, 3, 0), "GRU": (1, 0, 2), "RnnCell": (0,)}
_MERGES = {"CAddTable": "ADD", "CMulTable": "MUL", "CAveTable": "AVERAGE"}


@translates(*RECURRENT)
def recurrent(trace: Trace, module: Module, x: Array) -> Activity:
    if (topology := module.module("topology")).kind in CONVOLUTIONAL_CELLS:
        return _unrolled(trace, module, topology.module("cell"), x)
    node, weights = _layer(trace, module, x)
    viewed(x.type, 1, channels_last=True, channels=node.n_in)
    return trace.add(module, node, x, shape=(x.shape[0], node.n_out), weights=weights)


def _unrolled(trace: Trace, module: Module, cell: Module, x: Array) -> Array:
    """Runs the cell's modules once for each step, and so calls the same Keras layers again."""
    x.require_rank(5, 6)
    steps = [selected(trace, module, x, 0, index) for index in range(x.size(0))]
    first = next((each for each in descendants(cell) if each.name == "Hidden_i2h"), None)
    if first is None:
        raise FileFormatError("its attribute cell is not the tree that BigDL builds for this class")
    # The state has the shape of what the input's convolutions give.
    zero = operations.Function(name="constant", constants={"value": 0.0})
    start = trace.add(module, zero, as_array(trace.run(first, steps[0])), role="start")
    state: Activity = [start, start]
    outputs = []
    for step in steps:
        y, state = as_table(trace.run(cell, [step, state]), 2)[:2]
        outputs.append(unsqueezed(trace, module, as_array(y), 0, "step"))
    return joined(trace, module, outputs, 0)


@translates("BiRecurrent")
def both_ways(trace: Trace, module: Module, x: Array) -> Activity:
    parts = module.module("birnn")
    pair, mode = _directions(parts), _merge_mode(parts)
    if not pair or not mode:
        return trace.run(parts, x)
    (forward, first), (backward, second) = (_layer(trace, each, x) for each in pair)
    if forward != backward:
        return trace.run(parts, x)
    viewed(x.type, 1, channels_last=True, channels=forward.n_in)
    cls = operations.BidirectionalGRU if isinstance(forward, operations.GRU) else Bidirectional
    weights = {f"f{k}": v for k, v in first.items()} | {f"b{k}": v for k, v in second.items()}
    shape = (x.shape[0], forward.n_out * (2 if mode == "CONCAT" else 1))
    return trace.add(
        module, cls(fwd=forward, bwd=backward, mode=mode), x, shape=shape, weights=weights
    )


def _directions(parts: Module) -> tuple[Module, Module] | None:
    """The two Recurrents, if both are given the whole input."""

    def kinds(module: Module) -> list[str]:
        return [child.kind for child in module.children]

    if len(parts.children) != 3 or kinds(parts.children[0]) != ["Identity"] * 2:
        return None
    ways = parts.children[1]
    if kinds(ways) != ["Recurrent", "Sequential"]:
        return None
    forward, backward = ways.children
    is_reversed = kinds(backward) == ["Reverse", "Recurrent", "Reverse"]
    return (forward, backward.children[1]) if is_reversed else None


def _merge_mode(parts: Module) -> Any:
    merge = parts.children[-1] if parts.children else parts
    if merge.kind != "JoinTable":
        return _MERGES.get(merge.kind)
    dimension = merge.integer("dimension")
    dimension += dimension > 0 and merge.integer("nInputDims") == 2
    return "CONCAT" if dimension in (3, -1) else None


def _activation(trace: Trace, module: Module) -> Activation:
    if module.kind == "Identity":
        return ActivationIdentity()
    with inside(module):
        is_known = module.kind in activations.ELEMENT_WISE
        node = activations.operation(module, trace.dtype) if is_known else None
        if not isinstance(node, Activation):
            raise UnsupportedError(
                "a recurrent cell cannot take this activation; docs/bigdl.md lists those it can"
            )
    return node


def _layer(trace: Trace, module: Module, x: Array) -> tuple[Any, dict[str, Computed]]:
    with inside(module):
        if module.get("preTopology", Module, None):
            # That is a TimeDistributed.
            x.require_contiguous()
        topology = module.module("topology")
        if topology.kind not in CELLS:
            raise FileFormatError(f"it holds a {topology.simple_name}, which is not a cell")
        with inside(topology):
            cell = read_cell(topology)
            node = _node(trace, topology, cell)
        return node, _weights(trace, module, cell, _GATES[topology.kind], node.n_in, node.n_out)


def _overwrites_state(module: Module, cell: Cell) -> bool:
    """An LSTM applies its activation to its state, which ReLU and sigmoids keep at 0 or more."""
    gates = cell.gate_activation and cell.gate_activation.kind
    is_harmless = cell.activation.kind == "ReLU" and gates in ("Sigmoid", "HardSigmoid")
    return module.kind == "LSTM" and activations.is_in_place(cell.activation) and not is_harmless


def _node(trace: Trace, module: Module, cell: Cell) -> Any:
    if _overwrites_state(module, cell):
        raise UnsupportedError(
            f"its {cell.activation.simple_name} works in place, and so overwrites the cell's "
            "state; turn the in-place option off and save the model again"
        )
    n_in, n_out = module.sizes("inputSize", "outputSize" if module.kind == "GRU" else "hiddenSize")
    options: dict[str, Any] = {"n_in": n_in, "n_out": n_out}
    options["activation_fn"] = _activation(trace, cell.activation)
    if cell.gate_activation:
        options["gate_activation_fn"] = _activation(trace, cell.gate_activation)
    rate = 0.0 if module.kind == "RnnCell" else activations.rate(module, "p")
    if module.kind == "GRU":
        return operations.GRU(dropout=rate, **options)
    cls = {"LSTM": dl4j.LSTM, "LSTMPeephole": dl4j.GravesLSTM, "RnnCell": dl4j.SimpleRnn}[
        module.kind
    ]
    return cls(rnn_data_format="NWC", i_dropout=Dropout(p=1 - rate) if rate else None, **options)


def _input_side(module: Module) -> tuple[list[Module], Module | None]:
    """The Linear that runs before the cell, if any, and the batch norm after it."""
    before = module.get("preTopology", Module, None)
    if before is None:
        return [], None
    steps = before.children if before.kind == "Sequential" else [before]
    if any(step.flag("maskZero", False) for step in steps):
        raise UnsupportedError(
            "with maskZero, which steps BigDL skips depends on the other sequences of the batch; "
            "save the model without it"
        )
    inner = [wrapped(step) for step in steps]
    if [each.kind for each in inner] not in (["Linear"], ["Linear", "BatchNormalization"]):
        raise FileFormatError("its attribute preTopology is not the one that BigDL builds")
    return inner[:1], inner[1] if len(inner) > 1 else None


def _weights(
    trace: Trace, module: Module, cell: Cell, gates: Sequence[int], n_in: int, n_out: int
) -> dict[str, Computed]:
    width = len(gates) * n_out
    before, norm = _input_side(module)
    kernels, biases = linear_tensors(before + cell.inputs, n_in, width)
    recurrent_kernels, recurrent_biases = linear_tensors(cell.recurrent, n_out, width)
    peepholes = tuple(each.tensors((n_out,))[0] for each in cell.peepholes)
    norm_tensors, gain_and_shift = _folded_norm(trace, module, norm, width)

    def stacked(tensors: Sequence[StoredTensor], columns: int) -> Any:
        parts = [np.reshape(values_of(each), (-1, columns)) for each in tensors]
        return np.concatenate(parts, dtype=np.float64) if parts else np.zeros((width, columns))

    def as_columns(rows: Any) -> Any:
        return rows.reshape(len(gates), n_out, -1)[list(gates)].reshape(width, -1).T

    def kernel(*_: Any) -> Any:
        return as_columns(stacked(kernels, n_in) * gain_and_shift()[0])

    def recurrent_kernel(*_: Any) -> Any:
        # DL4J keeps the peepholes of the forget, output and input gate as three more columns.
        extra = [stacked([peepholes[gate]], 1) for gate in (1, 2, 0) if peepholes]
        return np.hstack([as_columns(stacked(recurrent_kernels, n_out)), *extra])

    def bias(*_: Any) -> Any:
        gain, shift = gain_and_shift()
        return as_columns(stacked(biases, 1) * gain + shift + stacked(recurrent_biases, 1))

    return {
        "W": Computed(kernel, kernels + norm_tensors),
        "RW": Computed(recurrent_kernel, recurrent_kernels + peepholes),
        "b": Computed(bias, biases + recurrent_biases),
    }


def _folded_norm(
    trace: Trace, module: Module, norm: Module | None, width: int
) -> tuple[tuple[StoredTensor, ...], Callable[[], tuple[Any, Any]]]:
    """The norm's tensors, and what gives its gain and shift as columns."""
    if norm is None:
        return (), lambda: (1.0, 0.0)
    weights, eps = batch_norm_weights(norm), norm.number("eps")
    if norm.integer("nOutput") != width:
        raise FileFormatError(f"its batch normalization must have {width} features")
    trace.warn(module, "its batch normalization is folded into its weights, so training lacks it")

    def gain_and_shift() -> tuple[Any, Any]:
        arrays = {k: values_of(v).astype(np.float64).reshape(-1, 1) for k, v in weights.items()}
        gain = arrays.get("gamma", 1.0) / np.sqrt(arrays["var"] + eps)
        return gain, arrays.get("beta", 0.0) - arrays["mean"] * gain

    return tuple(each for source in weights.values() for each in tensors_of(source)), gain_and_shift
