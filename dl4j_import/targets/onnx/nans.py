"""Keeps a NaN from becoming a plausible number in ONNX Runtime's LSTM.

It clips each gate's sum, which turns NaN into the bound. In DL4J and Keras, a NaN in a sequence
reaches every later step.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from dl4j_import.targets.onnx.weights import names_read

# Where the initial states are among the operation's inputs.
_STATES = slice(5, 7)
# By the operation's direction, whether each of its passes runs backwards.
_BACKWARDS = {b"forward": (0,), b"reverse": (1,), b"bidirectional": (0, 1)}


def pass_nans_on(graph: Any) -> None:
    read = set(names_read(graph))
    for index, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "LSTM":
            for added in reversed(_nodes_after(node, read)):
                graph.node.insert(index + 1, added)


def _nodes_after(node: Any, read: set[str]) -> list[Any]:
    """Adds 0 or NaN to the outputs that are `read`. The sums take over the outputs' names."""
    nodes: list[Any] = []

    def made(kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{node.name}/nans_{len(nodes)}"
        nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def constant(value: Any) -> str:
        return made("Constant", value=numpy_helper.from_array(np.asarray(value)))

    def axis(index: int) -> str:
        return constant(np.array([index], np.int64))

    zero = constant(np.int64(0))

    def nan_or_zero(values: str) -> str:
        """One number for each row. An infinity only saturates the gates, so it counts as 0."""
        total = made("ReduceSum", values, axis(-1))
        return made("Where", made("IsNaN", total), total, made("CastLike", zero, total))

    # The axes are time, direction, batch and units. A state has only the last three.
    steps = made("Unsqueeze", nan_or_zero(node.input[0]), axis(1))
    direction = next((each.s for each in node.attribute if each.name == "direction"), b"forward")
    passes = [made("CumSum", steps, zero, reverse=back) for back in _BACKWARDS[direction]]
    states = [nan_or_zero(name) for name in node.input[_STATES] if name]
    at_each_step = made("Sum", made("Concat", *passes, axis=1), *states)
    for index, name in enumerate(node.output):
        if name and name in read:
            node.output[index] = f"{name}/clipped"
            # The first output has every step, and the others only the last.
            nans = made("ReduceSum", at_each_step, axis(0), keepdims=0) if index else at_each_step
            made("Add", node.output[index], nans, name=name)
    return nodes
