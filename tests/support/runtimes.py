"""Runs an exported model in its own runtime."""

import numpy as np
import onnxruntime
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter


def run_export(path, arrays):
    """As a user would, by position, with nothing from this project."""
    if path.suffix == ".onnx":
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        types = {"tensor(float16)": "f2", "tensor(float)": "f4", "tensor(double)": "f8"}
        pairs = zip(session.get_inputs(), arrays, strict=True)
        return session.run(None, {port.name: x.astype(types[port.type]) for port, x in pairs})
    served = tf.saved_model.load(path)
    specs = tf.nest.flatten(served.serve.concrete_functions[0].structured_input_signature)
    feed = [tf.cast(x, spec.dtype) for x, spec in zip(arrays, specs, strict=True)]
    return served.serve(feed if feed[1:] else feed[0])


def run_litert(path, **arrays):
    interpreter = Interpreter(str(path))
    names = {operation["op_name"] for operation in interpreter._get_ops_details()}
    assert not [name for name in names if name.startswith("Flex") or name == "CUSTOM"]
    return interpreter.get_signature_runner()(**{k: np.float32(x) for k, x in arrays.items()})
