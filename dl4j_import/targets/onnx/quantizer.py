"""Quantization by ONNX Runtime's tools, which work on the float32 file."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_tensor_float_to_float16

from dl4j_converters.errors import ExportError
from dl4j_import.targets.onnx.nan_guard import guard_against_nans
from dl4j_import.targets.onnx.quantized_loops import move_weights_into_loops
from dl4j_import.targets.quantization.calibration import Batch


def quantize_onnx(path: Path, kind: str, data: Sequence[Batch], per_example: bool) -> None:
    if kind == "float16":
        model = onnx.load(path)
        _halve_weights(model.graph)
        onnx.save(model, path)
        return
    if onnxruntime.__version__.startswith("1.16.") and _has_loop(path):
        raise ExportError(
            "ONNX Runtime 1.16 fails on loops, such as a recurrent layer's. Choose float16, or "
            "run: pip install --upgrade onnxruntime"
        )
    _quantize_to_int8(path, data)
    model = onnx.load(path)
    guard_against_nans(model.graph, per_example)
    onnx.save(model, path)


def _quantize_to_int8(path: Path, data: Sequence[Batch]) -> None:
    with _quiet():
        if not data:
            _quantize_weights(path, ["Conv", "MatMul", "Gather"])
            return
        quantization.quantize_static(
            path,
            path,
            _Reader(data),
            # Not the rest, which would round word indices, masks and the final scores.
            op_types_to_quantize=["Conv", "ConvTranspose", "MatMul", "Gemm", "Gather"],
            per_channel=True,
            # With all eight bits, sums overflow on x86 processors that lack VNNI.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
        )
        if _has_loop(path):
            # Calibration does not look into loops.
            _quantize_weights(path, ["MatMul"])


def _has_loop(path: Path) -> bool:
    return any(node.op_type in ("Loop", "If", "LSTM") for node in onnx.load(path).graph.node)


def _quantize_weights(path: Path, operations: list[str]) -> None:
    """Those of these operations, and of every LSTM."""
    model = onnx.load(path)
    move_weights_into_loops(model.graph)
    onnx.save(model, path)
    del model
    quantize = partial(
        quantization.quantize_dynamic,
        path,
        path,
        per_channel=True,
        # Older runtimes convolve only with unsigned weights, and these overflow nowhere.
        weight_type=quantization.QuantType.QUInt8,
        extra_options={"EnableSubgraph": True},
    )
    quantize(operations)
    if _has_loop(path):
        # An LSTM's weights are always signed, so with all eight bits its sums would overflow.
        quantize(["LSTM"], reduce_range=True)


def _halve_weights(graph: Any) -> None:
    """The runtime's converter for whole graphs would also round word indices above 2048."""
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _halve_weights(attribute.g)
    for tensor in graph.initializer:
        # A vector saves little, and may hold a normalizer's statistics.
        if tensor.data_type != onnx.TensorProto.FLOAT or sum(n > 1 for n in tensor.dims) < 2:
            continue
        if np.abs(onnx.numpy_helper.to_array(tensor)).max() <= np.finfo(np.float16).max:
            name, tensor.name = tensor.name, f"{tensor.name}/float16"
            convert_tensor_float_to_float16(tensor)
            cast = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)


class _Reader(quantization.CalibrationDataReader):
    def __init__(self, data: Sequence[Batch]) -> None:
        self._batches = iter(data)

    def get_next(self) -> Batch | None:
        return next(self._batches, None)


@contextmanager
def _quiet() -> Iterator[None]:
    """The tools log advice through the root logger, which would gain a handler for good."""
    handler, disabled = logging.NullHandler(), logging.root.manager.disable
    logging.root.addHandler(handler)
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(disabled)
        logging.root.removeHandler(handler)
