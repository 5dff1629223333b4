"""Takes large weights round tf2onnx, which copies each constant many times, and into the file."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from dl4j_converters.errors import ExportError
from dl4j_import.targets.tracing.frozen import Frozen, weight_bytes

Weights = dict[str, NDArray[Any]]

# A protocol buffer ends at 2 GiB, and the graph needs some of that.
_MOST_BYTES = 2**31
_MOST_WEIGHT_BYTES = _MOST_BYTES - 2**26
# In elements. Above it, a weight goes round whatever reads it.
_HUGE_WEIGHT = 1 << 22
# What tf2onnx makes of these does not depend on a weight's values. Of a loop it makes ONNX's own
# LSTM only if it sees constants.
_PLAIN_READERS = frozenset(
    {
        "BatchMatMulV2",
        "Conv2D",
        "Conv2DBackpropInput",
        "Conv3D",
        "Conv3DBackpropInputV2",
        "GatherV2",
        "MatMul",
    }
)
_REARRANGING = frozenset({"Cast", "ExpandDims", "Identity", "Reshape", "Transpose"})
_FOLDED = frozenset({"Cast", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"})
# A runtime can map external data into memory where it starts at a multiple of this.
_ALIGNMENT = 1 << 16


def needs_data_file(model: Any, float32: bool) -> bool:
    return weight_bytes([model], float32) >= _MOST_WEIGHT_BYTES


def held_back(frozen: Frozen) -> Weights:
    """By tensor name, the weights that stay inputs for tf2onnx. The rest return to the graph."""
    readers = defaultdict(list)
    for node in frozen.graph.node:
        for name in node.input:
            if not name.startswith("^"):
                readers[name.partition(":")[0]].append(node)

    def is_plain(node: Any) -> bool:
        return all(
            is_plain(reader) if reader.op in _REARRANGING else reader.op in _PLAIN_READERS
            for reader in readers[node.name]
        )

    weights = {}
    for node in [node for node in frozen.graph.node if node.name in frozen.weights]:
        weight = frozen.weights[node.name]
        if weight.shape.num_elements() > _HUGE_WEIGHT or is_plain(node):
            weights[_input_without_sizes(node, frozen.graph)] = np.asarray(weight)
        else:
            frozen.put_back(node)
    return weights


def _input_without_sizes(node: Any, graph: Any) -> str:
    """Feeds the node from a new placeholder of open sizes, and returns that tensor's name."""
    # TensorFlow's optimizer would fill an array for a placeholder that states its sizes.
    source = graph.node.add(name=f"{node.name}/values", op="Placeholder")
    source.attr["dtype"].CopyFrom(node.attr["dtype"])
    for _ in node.attr["shape"].shape.dim:
        source.attr["shape"].shape.dim.add(size=-1)
    node.op = "EnsureShape"
    node.input.insert(0, source.name)
    node.attr["T"].CopyFrom(source.attr["dtype"])
    del node.attr["dtype"]
    return f"{source.name}:0"


def fold(graph: GraphProto, weights: Weights) -> None:
    """Rearranges weights now, as tf2onnx does with those that it sees. Most become mere views."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    outputs, folded = {port.name for port in graph.output}, []
    for index, node in enumerate(graph.node):
        if node.op_type not in _FOLDED or node.input[0] not in weights or node.output[0] in outputs:
            continue
        if all(name in constants for name in node.input[1:]):
            feed = {name: numpy_helper.to_array(constants[name]) for name in node.input[1:]}
            feed[node.input[0]] = weights[node.input[0]]
            (weights[node.output[0]],) = ReferenceEvaluator(node).run(None, feed)
            folded.append(index)
    for index in reversed(folded):
        del graph.node[index]
    read = set(names_read(graph))
    for name in weights.keys() - read:
        del weights[name]
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in read:
            del graph.initializer[index]


def names_read(graph: GraphProto) -> Iterator[str]:
    yield from (port.name for port in graph.output)
    for node in graph.node:
        yield from node.input
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from names_read(attribute.g)


def save(model: ModelProto, weights: Weights, path: Path, data: str | None) -> None:
    """Writes the model with `weights` as initializers, inside it or in the file named `data`."""
    if data:
        with path.with_name(data).open("wb") as file:
            for name, values in weights.items():
                model.graph.initializer.append(_external_tensor(file, data, name, values))
        weights = {}
    # onnx and onnx-ir would copy each weight several times, so its field is opened here.
    headers = []
    for name, values in weights.items():
        tensor = _empty_tensor(name, values).SerializeToString()
        tensor += _field_header(TensorProto.RAW_DATA_FIELD_NUMBER, values.nbytes)
        length = len(tensor) + values.nbytes
        headers.append(_field_header(GraphProto.INITIALIZER_FIELD_NUMBER, length) + tensor)
    graph = model.graph.SerializeToString()
    model.ClearField("graph")
    length = len(graph) + sum(map(len, headers)) + sum(x.nbytes for x in weights.values())
    if length + model.ByteSize() >= _MOST_BYTES:
        raise ExportError("its graph and constants take 2 GiB or more; export a SavedModel")
    with path.open("wb") as file:
        file.write(model.SerializeToString() + _field_header(ModelProto.GRAPH_FIELD_NUMBER, length))
        file.write(graph)
        for header, values in zip(headers, weights.values(), strict=True):
            file.write(header)
            _write_values(file, values)


def _external_tensor(file: BinaryIO, location: str, name: str, values: NDArray[Any]) -> TensorProto:
    file.write(bytes(-file.tell() % _ALIGNMENT))
    tensor = _empty_tensor(name, values)
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {
        "location": location,
        "offset": file.tell(),
        "length": values.nbytes,
    }.items():
        tensor.external_data.add(key=key, value=str(value))
    _write_values(file, values)
    return tensor


def _empty_tensor(name: str, values: NDArray[Any]) -> TensorProto:
    kind = helper.np_dtype_to_tensor_dtype(values.dtype)
    return TensorProto(name=name, data_type=kind, dims=values.shape)


def _write_values(file: BinaryIO, values: NDArray[Any]) -> None:
    file.write(np.ascontiguousarray(values, values.dtype.newbyteorder("<")).data)


def _field_header(field: int, length: int) -> bytes:
    """Encodes what precedes a field's bytes in a protocol buffer: two numbers, 7 bits a byte."""
    encoded = bytearray()
    for number in (field << 3 | 2, length):
        while number > 0x7F:
            encoded.append(number & 0x7F | 0x80)
            number >>= 7
        encoded.append(number)
    return bytes(encoded)
