"""How much arithmetic a network's matrix products take, and how fast this machine multiplies."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import keras
import numpy as np
import onnxruntime
import tensorflow as tf
from onnx import TensorProto, helper, numpy_helper

_SIZES = (512, 1024, 2048)


def operation_count(model: Any, x: Any, task: str) -> int:
    """Multiplications and additions with the kernels, each used once at each place of its output.

    Training takes two more products for a kernel, but needs no gradient for the network's input.
    """
    kernels = [
        (each, w) for each in model.layers for w in each.weights if w.name.endswith("kernel")
    ]
    # An example is run, because a model can leave its time or image size open.
    outputs = keras.Model(model.input, [layer.output for layer, _ in kernels])(x[:1])
    counts = [
        2 * len(x) * math.prod(output.shape[1:-1]) * math.prod(kernel.shape)
        for (_, kernel), output in zip(kernels, outputs, strict=True)
    ]
    return sum(counts) if task == "inference" else 3 * sum(counts) - counts[0]


@dataclass(frozen=True)
class Product:
    """Of two square float32 matrices."""

    library: str
    size: int
    call: Callable[[], Any]

    @property
    def operations(self) -> int:
        return 2 * self.size**3


def candidates(threads: int) -> Iterator[Product]:
    for size in _SIZES:
        a, b = np.random.default_rng(0).random((2, size, size), np.float32)
        yield Product("NumPy", size, partial(np.matmul, a, b, np.empty_like(a)))
        yield Product("TensorFlow", size, partial(tf.matmul, tf.constant(a), tf.constant(b)))
        yield Product("ONNX Runtime", size, partial(_session(b, threads).run, None, {"a": a}))


def _session(b: Any, threads: int) -> Any:
    """`b` is a constant, which ONNX Runtime packs once, as it does a network's weights."""
    a, c = (helper.make_tensor_value_info(name, TensorProto.FLOAT, b.shape) for name in "ac")
    node = helper.make_node("MatMul", ["a", "b"], ["c"])
    graph = helper.make_graph([node], "product", [a], [c], [numpy_helper.from_array(b, "b")])
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model.SerializeToString(), options)
