"""Makes a loop's weights constants of its body, where ONNX Runtime's quantizer looks for them.

tf2onnx hands them from one step to the next, as if they were a state.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

import onnx

from dl4j_import.targets.onnx.weights import names_read


def move_weights_into_loops(graph: Any) -> None:
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for loop in (node for node in graph.node if node.op_type == "Loop"):
        body, readers = loop.attribute[0].g, Counter(names_read(graph))
        # The first two inputs are the count and the condition; the body returns only the second.
        for index in reversed(range(2, len(loop.input))):
            tensor, inner = constants.get(loop.input[index]), body.input[index].name
            if tensor is None or tensor.data_type != onnx.TensorProto.FLOAT:
                continue
            if len(tensor.dims) < 2 or readers[loop.output[index - 2]]:
                continue
            if _before_copies(body, body.output[index - 1].name) == inner:
                body.initializer.append(tensor)
                body.initializer[-1].name = inner
                del loop.input[index], loop.output[index - 2]
                del body.input[index], body.output[index - 1]
        _drop_unread(body)
        move_weights_into_loops(body)
    _drop_unread(graph)


def _before_copies(graph: Any, name: str) -> str:
    copies = {node.output[0]: node.input[0] for node in graph.node if node.op_type == "Identity"}
    while name in copies:
        name = copies[name]
    return name


def _drop_unread(graph: Any) -> None:
    readers = Counter(names_read(graph))
    for index, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "Identity" and not readers[node.output[0]]:
            readers.subtract(node.input)
            del graph.node[index]
    for index, tensor in reversed(list(enumerate(graph.initializer))):
        if not readers[tensor.name]:
            del graph.initializer[index]
