"""Keeps an int8 ONNX file from answering with a number where its float32 form gives NaN.

Eight bits cannot hold NaN or infinity, so the file looks for them itself before it rounds.
"""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

_QUANTIZERS = ("QuantizeLinear", "DynamicQuantizeLinear", "DynamicQuantizeLSTM")
# These can make a NaN of finite numbers, or hold a constant one.
_MAY_MAKE_NAN = ("Div", "If", "Log", "Loop", "Pow", "Reciprocal", "Sqrt", "Where")


def guard_against_nans(graph: Any, per_example: bool) -> None:
    """An input that is not finite gives NaN, for its own example if `per_example`.

    A NaN that arises on the way gives NaN for the batch.
    """
    first, last = _Nodes("finite_inputs"), _Nodes("nan_outputs")
    verdicts = [last.all_finite(name, None) for name in _at_risk(graph)]
    for port in filter(_is_float, graph.input):
        verdicts.append(last.all_finite(port.name, _rank(port) if per_example else None))
        # One scale serves the whole batch, so a bad number would spoil the other examples.
        clean = first.add("Where", first.is_finite(port.name), port.name, first.number(0))
        _rename(graph, port.name, clean)
    if not verdicts:
        return
    is_fine = reduce(lambda one, other: last.add("And", one, other), verdicts)
    for port in filter(_is_float, graph.output):
        _rename(graph, port.name, unguarded := f"{port.name}/unguarded")
        shape = [-1, *[1] * (_rank(port) - 1)] if _rank(port) else []
        condition = last.add("Reshape", is_fine, last.constant(np.array(shape, np.int64)))
        last.add("Where", condition, unguarded, last.number(np.nan), name=port.name)
    for node in reversed(first.nodes):
        graph.node.insert(0, node)
    graph.node.extend(last.nodes)


def _at_risk(graph: Any) -> list[str]:
    """The values that are about to be rounded, and can have become NaN since the last rounding."""
    tainted, found = set[str](), list[str]()
    for node in graph.node:
        if node.op_type in _QUANTIZERS:
            found += tainted.intersection(node.input[:1])
        elif node.op_type in _MAY_MAKE_NAN or tainted.intersection(node.input):
            tainted.update(node.output)
    # An output is renamed later, and shows its own NaN.
    return [name for name in found if all(name != port.name for port in graph.output)]


class _Nodes:
    def __init__(self, prefix: str) -> None:
        self.nodes: list[Any] = []
        self._prefix = prefix

    def add(self, kind: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        own = f"{self._prefix}/{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name or own], own, **attributes))
        return name or own

    def constant(self, value: Any) -> str:
        return self.add("Constant", value=numpy_helper.from_array(value))

    def number(self, value: float) -> str:
        return self.constant(np.array(value, np.float32))

    def is_finite(self, values: str) -> str:
        return self.add("Less", self.add("Abs", values), self.number(np.inf))

    def all_finite(self, values: str, rank: int | None) -> str:
        """A verdict for each row of an array of this rank, or without one a single verdict."""
        # Each difference is 0 or NaN, so the sum cannot overflow.
        total = self.add("Sub", values, values)
        if rank != 1:
            axes = [self.constant(np.arange(1, rank, dtype=np.int64))] if rank else []
            total = self.add("ReduceSum", total, *axes, keepdims=0)
        return self.is_finite(total)


def _is_float(port: Any) -> bool:
    return bool(port.type.tensor_type.elem_type == TensorProto.FLOAT)


def _rank(port: Any) -> int:
    return len(port.type.tensor_type.shape.dim)


def _rename(graph: Any, old: str, new: str) -> None:
    """In the nodes, those inside loops too, but not among the graph's inputs and outputs."""
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [new if name == old else name for name in names]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _rename(attribute.g, old, new)
