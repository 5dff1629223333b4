"""Keeps an int8 LiteRT file from answering with a number where its float32 form gives NaN.

Eight bits cannot hold NaN or infinity, so the file looks for them itself. The operations are added
to the finished file, because the converter would quantize them too.
"""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

_OP, _TYPE = schema.BuiltinOperator, schema.TensorType
# These can make a NaN of finite numbers, or hold a constant one.
_MAY_MAKE_NAN = frozenset(
    {_OP.DIV, _OP.IF, _OP.LOG, _OP.POW, _OP.RSQRT, _OP.SELECT, _OP.SELECT_V2, _OP.SQRT, _OP.WHILE}
)


def guard_against_nans(file: Any, per_example: bool) -> None:
    """An input that is not finite gives NaN, for its own example if `per_example`.

    A NaN that arises on the way gives NaN for the batch.
    """
    graph = _Graph(file)
    verdicts = [graph.all_finite(index, first_axis=0) for index in graph.at_risk()]
    for port in graph.signature.inputs:
        if graph.is_float(port.tensorIndex):
            verdicts.append(graph.all_finite(port.tensorIndex, first_axis=int(per_example)))
    if not verdicts:
        return
    is_fine = reduce(lambda *both: graph.add(_OP.LOGICAL_AND, _TYPE.BOOL, *both), verdicts)
    for port in graph.signature.outputs:
        if graph.is_float(port.tensorIndex):
            graph.guard_output(port, is_fine)


def rounds_indices(file: Any) -> bool:
    """Whether a value has been through eight bits just before it is cast to an integer."""
    graph = _Graph(file)
    restored = {step.outputs[0] for step in graph.steps if graph.kind(step) == _OP.DEQUANTIZE}
    casts = (step for step in graph.steps if graph.kind(step) == _OP.CAST)
    return any(step.inputs[0] in restored and not graph.is_float(step.outputs[0]) for step in casts)


class _Graph:
    """The graph of a file's signature. A tensor is known by its index."""

    def __init__(self, file: Any) -> None:
        self._file, self.signature = file, file.signatureDefs[0]
        self._graph = file.subgraphs[self.signature.subgraphIndex]
        self._graph.operators = self.steps = self._graph.operators or []
        self._tensors = self._graph.tensors

    def kind(self, step: Any) -> int:
        code = self._file.operatorCodes[step.opcodeIndex]
        return int(max(code.builtinCode, code.deprecatedBuiltinCode))

    def is_float(self, index: int) -> bool:
        return bool(self._tensors[index].type == _TYPE.FLOAT32)

    def at_risk(self) -> list[int]:
        """The values that are about to be rounded, and can have become NaN since the last time."""
        tainted, found = set[int](), set[int]()
        for step in self.steps:
            # An optional input that is left out has the index -1.
            operands = [index for index in (*step.inputs, *step.outputs) if index >= 0]
            rounds = any(self._tensors[index].type == _TYPE.INT8 for index in operands)
            if rounds and self.kind(step) != _OP.WHILE:
                found |= tainted.intersection(step.inputs)
            elif self.kind(step) in _MAY_MAKE_NAN or tainted.intersection(step.inputs):
                tainted.update(filter(self.is_float, step.outputs))
        return sorted(found)

    def all_finite(self, index: int, first_axis: int) -> int:
        """One verdict over the axes from `first_axis` on."""
        # LiteRT compares with a single number only up to four axes.
        zeros = self.add(_OP.ZEROS_LIKE, _TYPE.FLOAT32, index)
        difference = self.add(_OP.SUB, _TYPE.FLOAT32, index, index)
        is_finite = self.add(_OP.EQUAL, _TYPE.BOOL, difference, zeros)
        axes = np.arange(first_axis, self._rank(index), dtype="<i4")
        if not len(axes):
            return is_finite
        verdict = self.add(_OP.REDUCE_ALL, _TYPE.BOOL, is_finite, self._constant(axes, _TYPE.INT32))
        self.steps[-1].builtinOptionsType = schema.BuiltinOptions.ReducerOptions
        self.steps[-1].builtinOptions = schema.ReducerOptionsT()
        return verdict

    def guard_output(self, port: Any, is_fine: int) -> None:
        old, rank = port.tensorIndex, self._rank(port.tensorIndex)
        shape = self._constant(np.array([-1, *[1] * (rank - 1)], "<i4"), _TYPE.INT32)
        condition = self.add(_OP.RESHAPE, _TYPE.BOOL, is_fine, shape) if rank else is_fine
        nan = self._constant(np.array(np.nan, "<f4"), _TYPE.FLOAT32)
        port.tensorIndex = new = self.add(_OP.SELECT_V2, _TYPE.FLOAT32, condition, old, nan)
        before, after = self._tensors[old], self._tensors[new]
        after.shape, after.shapeSignature = before.shape, before.shapeSignature
        after.name, before.name = before.name, after.name
        outputs = list(self._graph.outputs)
        outputs[outputs.index(old)] = new
        self._graph.outputs = outputs

    def add(self, kind: int, dtype: int, *inputs: int) -> int:
        """Adds an operation and returns its result, whose shape the runtime works out."""
        code, step = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = kind
        code.deprecatedBuiltinCode = min(kind, _OP.PLACEHOLDER_FOR_GREATER_OP_CODES)
        step.opcodeIndex, step.inputs = len(self._file.operatorCodes), list(inputs)
        step.outputs = [self._tensor(dtype, ())]
        self._file.operatorCodes.append(code)
        self.steps.append(step)
        return int(step.outputs[0])

    def _constant(self, values: Any, dtype: int) -> int:
        index, buffer = self._tensor(dtype, values.shape), schema.BufferT()
        buffer.data = np.frombuffer(values.tobytes(), np.uint8)
        self._tensors[index].buffer = len(self._file.buffers)
        self._file.buffers.append(buffer)
        return index

    def _tensor(self, dtype: int, shape: tuple[int, ...]) -> int:
        tensor = schema.TensorT()
        tensor.type, tensor.shape = dtype, list(shape)
        tensor.name = f"nan_guard/{len(self._tensors)}"
        self._tensors.append(tensor)
        return len(self._tensors) - 1

    def _rank(self, index: int) -> int:
        shape = self._tensors[index].shape
        return 0 if shape is None else len(shape)
